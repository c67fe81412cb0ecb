// A pointer that reaches the heap from a field survives its frame, by whichever way it came into that field.
package main

import (
	"reflect"
	"runtime"
	"runtime/debug"
	"testing"
	"unsafe"
)

type pair struct{ a, b *int }

type wide struct {
	first pair
	_     [70]int
	last  pair
	next  *wide
}

var held []*int

//go:noinline
func keepFirst(p *pair) { held = append(held, p.a) }

//go:noinline
func keepLast(w wide) { held = append(held, w.last.b) }

//go:noinline
func assign(to, from **int) { *to = *from }

//go:noinline
func shift(p *pair) { assign(&p.a, &p.b) }

//go:noinline
func shiftBehind(w *wide) { w.next.first.a = w.next.first.b }

//go:noinline
func pull(w *wide) { w.first.a = w.next.last.b }

//go:noinline
func shiftAtLast(p *pair, n int) {
	if n > 0 {
		shiftAtLast(p, n-1)
		return
	}
	p.a = p.b
}

//go:noinline
func shiftAsIntegers(words *[2]uintptr) { words[0] = words[1] }

//go:noinline
func keepBefore(b **int) { keepFirst((*pair)(unsafe.Add(unsafe.Pointer(b), -8))) }

//go:noinline
func call(f func()) { f() }

//go:noinline
func opaque(n int) int { return n }

var ways = []func(int){
	func(n int) { p := pair{nil, &n}; shift(&p); keepFirst(&p) },
	func(n int) { p := pair{nil, &n}; shiftAtLast(&p, 3); keepFirst(&p) },
	func(n int) { p := pair{nil, &n}; call(func() { p.a = p.b }); keepFirst(&p) },
	func(n int) { w := wide{first: pair{nil, &n}}; shiftBehind(&wide{next: &w}); keepFirst(&w.first) },
	func(n int) { w := wide{next: &wide{last: pair{nil, &n}}}; pull(&w); keepFirst(&w.first) },
	func(n int) { keepLast(wide{last: pair{nil, &n}}) },
	func(n int) { var row [3]pair; row[opaque(2)].a = &n; keepFirst(&row[2]) },
	func(n int) { row := [3]pair{2: {&n, nil}}; keepFirst(&row[opaque(2)]) },
	func(n int) { row := [3]pair{2: {&n, nil}}; s := row[opaque(0):]; s[0] = s[2]; keepFirst(&row[0]) },
	func(n int) { p := pair{nil, &n}; shiftAsIntegers((*[2]uintptr)(unsafe.Pointer(&p))); keepFirst(&p) },
	func(n int) { p := pair{&n, nil}; keepBefore(&p.b) },
	func(n int) {
		m := map[pair]bool{}
		reflect.ValueOf(m).SetMapIndex(reflect.ValueOf(pair{nil, &n}), reflect.ValueOf(true))
		for key := range m {
			held = append(held, key.b)
		}
	},
}

//go:noinline
func scribble(depth int) int {
	var filler [100]int
	for i := range filler {
		filler[i] = -1
	}
	if depth > 0 {
		return scribble(depth-1) + filler[depth%100]
	}
	runtime.GC()
	return 0
}

func main() {
	debug.SetGCPercent(1)
	for i, way := range ways {
		done := make(chan bool)
		go func() {
			way(100 + i)
			scribble(50)
			close(done)
		}()
		<-done
	}
	for _, p := range held {
		print(*p, " ")
	}
	kept := new(int)
	held = make([]*int, 0, 100)
	println(int(testing.AllocsPerRun(10, func() { n := 1; keepFirst(&pair{kept, &n}) })))
}
