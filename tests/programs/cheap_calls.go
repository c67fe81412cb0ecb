// Calls that are made direct, wrappers that jump, late checks of the stack, and arguments that stay where they came.
package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

type sized interface{ size() int }
type square struct{ side int }
type line int

func (s *square) size() int { return s.side * s.side }
func (l line) size() int    { return int(l) }

//go:noinline
func total(all []sized) (sum int) {
	for _, s := range all {
		sum += s.size()
	}
	return sum
}

//go:noinline
func either(which, n int) int {
	var s sized
	if which == 0 {
		s = &square{n}
	} else if which == 1 {
		s = line(n)
	}
	return s.size()
}

type inner struct{ n int }
type outer struct {
	pad [3]int
	*inner
}

//go:noinline
func (i *inner) trail(a, b int) string {
	var names []string
	callers := make([]uintptr, 2)
	for frames, more := runtime.CallersFrames(callers[:runtime.Callers(1, callers)]), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, frame.Function)
	}
	return fmt.Sprint(i.n, a, b, strings.Join(names, "<"))
}

//go:noinline
func (i *inner) rescue() { fmt.Println("recovered", recover()) }

var promoted interface {
	trail(a, b int) string
	rescue()
} = &outer{inner: &inner{7}}

type node struct {
	next  *node
	value int
}

// Its stack grows after a test that needs no frame.
func sumList(n *node, scale float64) float64 {
	if n == nil {
		return 0
	}
	return sumList(n.next, scale) + scale*float64(n.value)
}

// Here something is written first, which must happen once.
func countDown(n int, steps *int) {
	*steps++
	if n > 0 {
		countDown(n-1, steps)
		*steps++
	}
}

//go:noinline
func manyArguments(a, b, c []int, name string, p *int, depth int) int {
	if depth == 0 {
		runtime.GC()
		return 0
	}
	local := depth
	return manyArguments(a, b, c, name, &local, depth-1) + *p + len(name) + c[0]
}

//go:noinline
func asserted(values []any, turns int) (sum int) {
	for _, v := range values {
		for range turns {
			if s, ok := v.(sized); ok {
				sum += s.size()
			}
			switch v.(type) {
			case fmt.Stringer:
				sum += 1000
			case sized:
				sum += 100
			}
		}
	}
	return sum
}

func attempt(f func()) {
	defer promoted.rescue()
	f()
}

func main() {
	fmt.Println(total([]sized{&square{3}, line(4), new(line(5)), struct{ sized }{line(6)}}))
	attempt(func() { total([]sized{nil}) })
	attempt(func() { total([]sized{(*square)(nil)}) })
	fmt.Println(either(0, 5), either(1, 500), testing.AllocsPerRun(3, func() { either(0, 5); either(1, 500) }))
	attempt(func() { either(2, 0) })
	fmt.Println(promoted.trail(1, 2))

	var list *node
	for i := range 50000 {
		list = &node{list, i}
	}
	done := make(chan string)
	go func() { done <- fmt.Sprint(sumList(list, 0.5)) }()
	fmt.Println(<-done)
	go func() { steps := 0; countDown(50000, &steps); done <- fmt.Sprint(steps) }()
	fmt.Println(<-done)
	go func() { done <- fmt.Sprint(manyArguments(nil, nil, []int{2}, "abc", new(1), 3000)) }()
	fmt.Println(<-done)
	fmt.Println(asserted([]any{line(2), nil, 3, &strings.Builder{}, &square{3}}, 3))
}
