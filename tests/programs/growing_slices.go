// Slices that start in the frame and leave it, or that grow once for a whole loop.
package main

import (
	"fmt"
	"runtime"
	"testing"
)

var kept []*int
var numbers []int

// Overwrites what a frame has left, and moves the stack.
//
//go:noinline
func churn(depth int) byte {
	var junk [200]byte
	for i := range junk {
		junk[i] = 0xa5
	}
	if depth == 0 {
		runtime.GC()
		return junk[3]
	}
	return churn(depth-1) + junk[depth%200]
}

//go:noinline
func returned(n int) (s []int) {
	for i := range n {
		s = append(s, i+1)
	}
	return s
}

//go:noinline
func stored(n int) {
	var s []*int
	for i := range n {
		s = append(s, new(i*i))
		churn(40)
	}
	kept = s
}

//go:noinline
func words(text ...string) []string {
	var s []string
	for _, word := range text {
		if word != "" {
			s = append(s, word)
		}
	}
	return s
}

// The older slice must not see what is written to the newer.
//
//go:noinline
func branched(n int) (older, newer []int) {
	for i := range n {
		older = newer
		newer = append(newer, i)
		newer[0] = 10 * i
	}
	return older, newer
}

//go:noinline
func elementKept(n int) ([]int, int) {
	var s []int
	var first *int
	for i := range n {
		s = append(s, i)
		if i == 0 {
			first = &s[0]
		}
	}
	s[0] = 7
	return s, *first
}

// What lies past the length after a growth is zero, whatever was there before.
//
//go:noinline
func cut(n, keep int) []byte {
	var s []byte
	for i := range n {
		s = append(s, 9)
		if i == n-2 {
			s = s[:keep:keep]
		}
	}
	return s
}

//go:noinline
func twice(n int) (a, b []int) {
	var s []int
	for i := range n {
		s = append(s, i)
	}
	numbers = s
	s[0] = 5
	return s, s
}

//go:noinline
func rows(n int) (all [][]int) {
	for i := range n {
		var row []int
		for j := range i {
			row = append(row, 10*i+j)
		}
		all = append(all, row)
	}
	return all
}

//go:noinline
func counted(n int) (sum int) {
	var s []int
	for i := range n {
		s = append(s, i, -1)
	}
	for _, v := range s {
		sum += v
	}
	return sum
}

type link struct {
	next *link
	n    int
}

//go:noinline
func ring(n int) (s []link) {
	for i := range n {
		s = append(s, link{n: i})
	}
	s[len(s)-1].next = &s[0]
	return s
}

// The slice that is appended to never gets longer, so no turn needs room for the others.
//
//go:noinline
func variants(prefix []byte, n int) (all []string) {
	for i := range n {
		all = append(all, string(append(prefix, byte(i))))
	}
	return all
}

func main() {
	closed := ring(3)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	variants(make([]byte, 40), 5000)
	runtime.ReadMemStats(&after)
	fmt.Println(closed[2].next == &closed[0], after.TotalAlloc-before.TotalAlloc < 2<<20)
	for _, n := range []int{0, 1, 2, 4, 5, 9} {
		s := returned(n)
		churn(50)
		fmt.Println(s == nil, s[:cap(s)], testing.AllocsPerRun(3, func() { numbers = returned(n) }))
	}
	stored(4)
	churn(300)
	fmt.Println(*kept[0], *kept[1], *kept[2], *kept[3])
	three := words("a", "", "b", "c")
	churn(50)
	fmt.Printf("%q\n", three[:cap(three)])
	fmt.Println(branched(2))
	fmt.Println(branched(3))
	fmt.Println(elementKept(2))
	for _, keep := range []int{0, 2} {
		s := cut(7, keep)
		fmt.Println(s[:cap(s)])
	}
	a, b := twice(3)
	a[1], b[2] = 6, 7
	fmt.Println(a, b, numbers)
	fmt.Println(rows(6))
	for _, n := range []int{-3, 2, 1000, 100000} {
		fmt.Println(counted(n), testing.AllocsPerRun(3, func() { counted(n) }) <= 4)
	}
	fmt.Println(testing.AllocsPerRun(3, func() { counted(2) }), testing.AllocsPerRun(3, func() { counted(1000) }))
}
