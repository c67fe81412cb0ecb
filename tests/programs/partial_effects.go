// What a panic leaves behind: effects before it are seen, and none after it.
package main

import (
	"encoding/binary"
	"fmt"
)

func try(name string, show func() any, f func()) {
	defer func() { fmt.Println(name, recover() != nil, show()) }()
	f()
}

type pair struct{ a, b int }

type far struct {
	_    [1 << 20]byte
	last int
}

//go:noinline
func spread(b []byte, v uint32) {
	b[0] = byte(v)
	b[1] = byte(v >> 8)
	b[2] = byte(v >> 16)
	b[3] = byte(v >> 24)
}

//go:noinline
func smear(to, from []byte) {
	_, _ = to[3], from[3]
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
	to[3] = from[3]
}

//go:noinline
func overwrite(p *int, q *pair, d int) {
	*p = 1
	_ = q.b
	*p = 2
	_ = 1 / d
	*p = 3
}

//go:noinline
func fill(s []int, n int, count *int) {
	for i := 0; i < n; i++ {
		*count++
		s[i] = 7
	}
}

//go:noinline
func zero(s []int, n int) {
	for i := range n {
		s[i] = 0
	}
}

//go:noinline
func invariant(p *int, n, d int, out *int) {
	for i := 0; i < n; i++ {
		*out += 10
		*out += *p / d
	}
}

//go:noinline
func shift(p *int, by int) {
	*p = 5
	_ = *p << by
	*p = 6
}

func fail() int { panic("fail") }

func counted() (n int, s [3]string) {
	defer func() { recover() }()
	for {
		n++
		s[n] = "x"
	}
}

func halfReturned() (p pair, q int) {
	defer func() { recover() }()
	p.a = 1
	return pair{2, 3}, fail()
}

func main() {
	b := make([]byte, 3)
	try("spread", func() any { return b }, func() { spread(b, 0x04030201) })
	try("put", func() any { return b }, func() { binary.BigEndian.PutUint32(b, 0x09090909) })
	c := []byte{1, 2, 3, 4, 5}
	try("smear", func() any { return c }, func() { smear(c[1:], c) })

	var x int
	showX := func() any { return x }
	try("nil", showX, func() { overwrite(&x, nil, 1) })
	try("divide", showX, func() { overwrite(&x, &pair{}, 0) })
	try("shift", showX, func() { shift(&x, -1) })
	s := []int{1, 2, 3}
	x = 0
	try("fill", func() any { return fmt.Sprint(s, x) }, func() { fill(s, 5, &x) })
	try("zero", func() any { return s }, func() { zero(s[:2], 3) })
	x = 0
	try("no turn", showX, func() { invariant(nil, 0, 0, &x) })
	try("one turn", showX, func() { invariant(nil, 1, 1, &x) })
	try("aliased", showX, func() { invariant(&x, 3, 2, &x) })

	m := map[int]int{}
	showM := func() any { return m }
	var none *int
	d := 0
	try("map value", showM, func() { m[1] = *none })
	try("map quotient", showM, func() { m[2] /= d })
	lists := map[int][]int{}
	try("map append", func() any { return lists }, func() { lists[1] = append(lists[1], s[d+9]) })
	try("unhashable", showX, func() { _ = map[any]int(nil)[s] })
	try("delete unhashable", showX, func() { delete(map[any]int{}, any(s)) })

	var p *pair
	try("tuple", showX, func() { x, p.a = 100, 1 })
	whole := pair{1, 2}
	try("literal", func() any { return whole }, func() { whole = pair{3, s[d+9]} })
	grown := make([]int, 0, 4)
	try("append", func() any { return fmt.Sprint(grown, grown[:2]) }, func() { grown = append(grown, 1, s[d+9]) })
	var f *far
	try("far", showX, func() { x = f.last })
	try("far address", showX, func() { none = &f.last })
	var empty *struct{}
	try("empty", showX, func() { _ = *empty })
	try("empty store", showX, func() { *empty = struct{}{} })
	try("empty equal", showX, func() { _ = *empty == *empty })
	var array *[4]int
	try("range index", showX, func() {
		for x = range array {
		}
	})
	try("range value", showX, func() {
		for _, x = range array {
		}
	})
	try("slice of nil", showX, func() { _ = array[:0] })
	try("to array", showX, func() { _ = [4]int(s) })
	try("to empty array", showX, func() { _ = [0]int([]int(nil)) })
	try("make", showX, func() { _ = make([]int, d-1) })
	try("make cap", showX, func() { _ = make([]int, d+3, 2) })
	try("extend", showX, func() { _ = append(s, make([]int, d-1)...) })
	try("compare", showX, func() { _ = any(s) == any(s) })
	var stringer fmt.Stringer
	try("method value", showX, func() { _ = stringer.String })
	try("defer nil", showX, func() {
		var g func()
		defer g()
		x = 55
	})
	try("defer method", showX, func() {
		defer stringer.String()
		x = 56
	})
	fmt.Println(counted())
	fmt.Println(halfReturned())
}
