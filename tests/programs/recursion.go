// Large objects that are dead before a recursive call do not weigh on each of its levels.
package main

import "runtime/debug"

type page [8 << 10]byte

//go:noinline
func mark(b []byte, n int) int { b[n%len(b)] = 1; return int(b[n%len(b)]) }

//go:noinline
func zero() int { return 0 }

func scratch(n int) int {
	var p page
	return mark(p[zero():], n)
}

func even(n int) int {
	if n == 0 {
		return 0
	}
	total := 0
	for range 1 + zero() {
		total += scratch(n)
	}
	return total + odd(n-1)
}

func odd(n int) int { return even(n) + zero() }

type walker interface{ walk(n int) int }
type self struct{}

var next walker = self{}

func (self) walk(n int) int {
	if n == 0 {
		return 0
	}
	total := 0
	for range 1 + zero() {
		total += scratch(n)
	}
	return total + next.walk(n-1)
}

func huge(n int) int {
	if n == 0 {
		return 0
	}
	return mark(new([65 << 10]byte)[:], n) + huge(n-1)
}

type window struct{ bytes []byte }

//go:noinline
func (w *window) show(b []byte) { w.bytes = b }

func stored(n int) int {
	if n == 0 {
		return 0
	}
	var w window
	w.show(make([]byte, 8<<10))
	return mark(w.bytes, n) + stored(n-1)
}

var blank page

//go:noinline
func isPage(x any) int {
	if _, is := x.(page); is {
		return 1
	}
	return 0
}

func boxed(n int) int {
	if n == 0 {
		return 0
	}
	return isPage(blank) + boxed(n-1)
}

func closure(depth int) int {
	var visit func(n int) int
	visit = func(n int) int {
		if n == 0 {
			return 0
		}
		var w window
		w.show(make([]byte, 4<<10))
		return mark(w.bytes, n) + visit(n-1)
	}
	return visit(depth)
}

type node struct{ parent walker }

func (it *node) walk(n int) int {
	if n == 0 {
		return 0
	}
	var w window
	w.show(make([]byte, 4<<10))
	return mark(w.bytes, n) + it.parent.walk(n-1)
}

//go:noinline
func (p *page) touch(n int) int { return mark(p[:], n) }

type toucher interface{ touch(n int) int }

func touch(it toucher, n int) int { return it.touch(n) + zero() }

func devirtualised(n int) int {
	if n == 0 {
		return 0
	}
	return touch(new(page), n) + devirtualised(n-1)
}

func apply(p *page, f func(*page) int) int { return f(p) + zero() + zero() }

func calledBack(n int) int {
	if n == 0 {
		return 0
	}
	var p page
	return apply(&p, func(p *page) int { return p.touch(1) }) + calledBack(n-1)
}

func pages(count int) int { return count * len(page{}) }

func folded(n int) int {
	if n == 0 {
		return 0
	}
	return mark(make([]byte, pages(2)), n) + folded(n-1)
}

func main() {
	debug.SetMaxStack(1 << 20)
	println(even(1000), next.walk(1000), huge(1000), stored(1000), boxed(1000))
	root := new(node)
	root.parent = root
	println(closure(1000), root.walk(1000))
	println(devirtualised(1000), calledBack(1000), folded(1000))
}
