// Objects that may live in the frame keep their identity and their contents, however the code loops.
package main

import (
	"fmt"
	"iter"
	"runtime"
	"slices"
)

type node struct {
	next *node
	v    int
}

//go:noinline
func churn(n int) int {
	var pad [64]int
	for i := range pad {
		pad[i] = -n
	}
	if n == 0 {
		runtime.GC()
		return 0
	}
	return churn(n-1) + pad[n%64]*0
}

func byGoto() (sum int) {
	var head *node
	i := 0
again:
	n := node{head, i}
	head = &n
	if i++; i < 4 {
		goto again
	}
	for k := 0; head != nil && k < 9; head, k = head.next, k+1 {
		sum = sum*10 + head.v
	}
	return
}

func twoEntries(flag bool) int {
	var a, b *int
	i := 0
	if flag {
		goto second
	}
first:
	b, a = a, new(i)
second:
	i++
	if i < 4 {
		goto first
	}
	return *a*10 + *b
}

func previous() (out []int) {
	var last []int
	for i := range 3 {
		var s []int
		s = append(s, i, i)
		if last != nil {
			out = append(out, last[0])
		}
		last = s
	}
	return
}

func forks() (int, int) {
	var base []int
	grow := func(v int) []int { return append(base, v) }
	a, b := grow(1), grow(2)
	return a[0], b[0]
}

func texts(b []byte) string {
	var kept [3]string
	for i := range kept {
		b[0]++
		kept[i] = string(b) + "!"
	}
	return kept[0] + kept[1] + kept[2]
}

func boxes() int {
	var kept [3]any
	for i := range kept {
		kept[i] = [2]int{i, i + 1000}
	}
	return kept[0].([2]int)[1] + kept[2].([2]int)[0]
}

func deferred() (out int) {
	for i := range 3 {
		v := new(int)
		*v = i + 1
		defer func(p *int) { churn(50); out = out*10 + *p }(v)
	}
	return
}

func throughMap() int {
	m := map[int]*int{}
	for i := range 3 {
		m[i] = &i
	}
	churn(100)
	return *m[0]*100 + *m[1]*10 + *m[2]
}

func throughCopy() []*int {
	x, y := 1, 2
	from := []*int{&x, &y}
	to := make([]*int, 2)
	copy(to, from)
	return to
}

func throughPanic() (p *int) {
	defer func() { p = recover().(*int) }()
	x := 42
	panic(&x)
}

func throughSelect(c chan *int) {
	x := 43
	select {
	case c <- &x:
	default:
	}
}

func throughKey() map[*int]bool {
	x := 44
	m := map[*int]bool{}
	m[&x] = true
	return m
}

func throughRange() (p *int) {
	x := 45
	for _, p = range map[int]*int{1: &x} {
	}
	return
}

func (n *node) link(other *node) { n.next = other }
func (n node) value() int        { return n.v }

func throughMethodValue(n *node) {
	link := n.link
	link(&node{v: 46})
}

func swap(a, b **int) { *a, *b = *b, *a }

func throughSwap(out **int) {
	x := 47
	p := &x
	swap(&p, out)
}

func even(n int, p, q *int) *int {
	if n == 0 {
		return p
	}
	local := n
	return odd(n-1, &local, p)
}

func odd(n int, p, q *int) *int {
	if n == 0 {
		return p
	}
	return even(n-1, p, q)
}

func pointers(n int) iter.Seq[*int] {
	return func(yield func(*int) bool) {
		for i := range n {
			v := i * i
			if !yield(&v) {
				return
			}
		}
	}
}

func lastTwo() (int, int) {
	var a, b *int
	for p := range pointers(5) {
		a, b = b, p
	}
	return *a, *b
}

func counters() (int, int) {
	fresh := func() func() int {
		n := 0
		return func() int { n++; return n }
	}
	var all [2]func() int
	for i := range all {
		all[i] = fresh()
	}
	all[0]()
	return all[0](), all[1]()
}

func freshEachTurn(n int) (sum int) {
	for i := range n {
		s := make([]int, n)
		m := map[int]int{}
		var a [9]int
		s[i]++
		m[i]++
		a[i]++
		sum += s[0] + len(m) + a[0]
	}
	return
}

func snapshots() string {
	b := []byte("abc")
	m := map[string]int{"abc": 1, "xbc": 2}
	change := func() string { b[0] = 'x'; return "" }
	key := string(b)
	change()
	out := fmt.Sprint(m[key])
	b[0] = 'a'
	switch string(b) {
	case change() + "xbc":
		out += " changed"
	case "abc":
		out += " kept"
	}
	for _, r := range string(b) {
		b[2] = 'z'
		out += string(r)
	}
	s := "hello"
	own := []byte(s)
	own[0] = 'j'
	n := node{v: 1}
	value, boxed := n.value, any(n)
	n.v = 2
	array := [3]int{1, 2, 3}
	for i, v := range array {
		array[2] = 9
		out += fmt.Sprint(i, v)
	}
	return fmt.Sprint(out, s, string(own), value(), boxed.(node).v)
}

func main() {
	fmt.Println(byGoto(), twoEntries(false), twoEntries(true), previous())
	fmt.Println(forks())
	fmt.Println(texts([]byte("ab")), boxes(), deferred(), throughMap())
	c := make(chan *int, 1)
	throughSelect(c)
	var n node
	throughMethodValue(&n)
	var swapped *int
	throughSwap(&swapped)
	copied, thrown, keyed, ranged, deep := throughCopy(), throughPanic(), throughKey(), throughRange(), even(6, nil, nil)
	churn(200)
	for key := range keyed {
		fmt.Println(*copied[0], *copied[1], *thrown, *<-c, *key, *ranged, n.next.v, *swapped, *deep)
	}
	fmt.Println(lastTwo())
	fmt.Println(counters())
	fmt.Println(freshEachTurn(3), *slices.Collect(pointers(3))[1])
	fmt.Println(snapshots())
}
