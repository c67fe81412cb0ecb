// Objects that stay in the frame behave as if they were on the heap.
package main

import "runtime"

type node struct {
	next  *node
	value int
}

//go:noinline
func opaque(n int) int { return n }

//go:noinline
func deepen(n int) int {
	var pad [64]int
	if n == 0 {
		runtime.GC()
		return 0
	}
	pad[n%64] = n
	return deepen(n-1) + pad[0]
}

func zeroedEachTime() (sum int) {
	for i := 0; i < 3; i++ {
		s := make([]int, opaque(2))
		var a [40]int
		m := map[int]int{}
		s[1]++
		a[opaque(7)]++
		m[1]++
		sum += s[1] + a[7] + m[1]
	}
	return sum
}

func appendsDoNotShare() (int, int) {
	var first, second []int
	for i := 1; i <= 2; i++ {
		var s []int
		s = append(s, i)
		if i == 1 {
			first = s
		} else {
			second = s
		}
	}
	return first[0], second[0]
}

func survivesStackGrowth(hint int) int {
	m := make(map[string]*node, hint)
	s := make([]*node, hint)
	m["a"] = &node{value: 1}
	s[0] = &node{next: m["a"], value: 2}
	get := func() int { return s[0].next.value + s[0].value + len(m) }
	deepen(500)
	return get()
}

func makePanics(n, c int) (message string) {
	defer func() { message = recover().(error).Error() }()
	println(len(make([]byte, n, c)))
	return
}

var sink []any

func main() {
	println(zeroedEachTime())
	println(appendsDoNotShare())
	println(survivesStackGrowth(opaque(1)), survivesStackGrowth(opaque(100)))
	println(makePanics(-1, 4))
	println(makePanics(5, 4))
	sink = []any{int8(-opaque(3)), opaque(1) == 1, int16(-opaque(3)), float32(opaque(3)), float32(1.5), "ab"[:opaque(1)]}
	println(sink[0].(int8), sink[1].(bool), sink[2].(int16), sink[3] == float32(3), sink[4] == float32(1.5), sink[5].(string))
}
