// A function that gets a copy for a known func value or itab behaves, and shows in tracebacks, as it did.
package main

import "runtime"

type sequence interface {
	less(i, j int) bool
	swap(i, j int)
}

type numbers []int

func (n numbers) less(i, j int) bool { return n[i] < n[j] }
func (n numbers) swap(i, j int)      { n[i], n[j] = n[j], n[i] }

func split(s sequence, low, high int) int {
	for i := low; i < high-1; i++ {
		if s.less(i, high-1) {
			s.swap(i, low)
			low++
		}
	}
	s.swap(low, high-1)
	return low
}

func order(s sequence, low, high int) {
	if high-low > 1 {
		middle := split(s, low, high)
		order(s, low, middle)
		order(s, middle+1, high)
	}
}

type tree struct {
	left, right *tree
	value       int
}

func grow(low, high int) *tree {
	if low == high {
		return nil
	}
	middle := (low + high) / 2
	return &tree{grow(low, middle), grow(middle+1, high), middle}
}

func walk(t *tree, before, after func(int)) {
	if t != nil {
		before(t.value)
		walk(t.left, before, after)
		walk(t.right, before, after)
		if after != nil {
			after(t.value)
		}
	}
}

// Its two callbacks change places, so neither stays the same.
func alternate(n int, first, second func(int) int) int {
	if n == 0 {
		return 0
	}
	return first(n) + alternate(n-1, second, first)
}

var kept func(int)

func keep(t *tree, f func(int)) {
	if t != nil {
		f(t.value)
		kept = f
		keep(t.left, f)
	}
}

func fibonacci(n int) int {
	if n < 2 {
		if n < 0 {
			printCallers()
		}
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func descend(n int) int {
	if n == 0 {
		printCallers()
		return 0
	}
	return descend(n-1) + 1
}

//go:noinline
func printCallers() {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	for {
		frame, _ := frames.Next()
		print(frame.Function, ":", frame.Line, " ")
		if frame.Function == "main.main" {
			break
		}
	}
	println()
}

func atThree(value int) {
	if value == 3 {
		printCallers()
	}
}

func main() {
	n := numbers{5, 2, 8, 1, 9, 3}
	order(n, 0, len(n))
	println(n[0], n[1], n[2], n[3], n[4], n[5])

	t, sum, scale, digits := grow(0, 7), 0, float64(len(n)), 0
	walk(t, func(v int) { sum += int(scale) * v }, func(v int) { digits = 10*digits + v })
	println(sum, digits)
	walk(grow(2, 9), atThree, nil)

	println(alternate(5, func(n int) int { return n }, func(n int) int { return 100 * n }))
	count := 0
	keep(t, func(v int) { count += v })
	kept(10)
	println(count, fibonacci(20), descend(3))
}
