// What escapes from one field leaves the others alone, unless pointers may move between them.
package p

import "unsafe"

type pair struct{ a, b *int }

type list struct {
	head *list
	data []int
	name *int
}

var global *int

//go:noinline
func keepFirst(p *pair) { global = p.a }

//go:noinline
func second(p *pair) *int { return p.b }

//go:noinline
func (p *pair) setSecond(b *int) { p.b = b }

//go:noinline
func (p *pair) swap() { p.a, p.b = p.b, p.a }

//go:noinline
func assign(to, from **int) { *to = *from }

//go:noinline
func either(p, q *pair) *pair {
	if global == nil {
		return p
	}
	return q
}

//go:noinline
func keepInInstance[T any](p *pair, _ T) { global = p.a }

//go:noinline
func (l *list) advance() {
	l.head, l.data = l.head.head, l.data[1:]
	global = l.name
}

//go:noinline
func keepFirstAtLast(p *pair, n int) {
	if n == 0 {
		global = p.a
		return
	}
	keepFirstAtLast(p, n-1)
}

//go:noinline
func keepThroughCast(p *pair) { global = *(**int)(unsafe.Pointer(p)) }

func OneField() {
	x := 1            // heap: command-line-arguments.keepFirst keeps it
	y := 2            // frame
	p := pair{&x, &y} // frame
	keepFirst(&p)
}

func Returned() *int {
	x := 1            // frame
	y := 2            // heap: returned
	p := pair{&x, &y} // frame
	return second(&p)
}

func SetByCallee() {
	var p pair // frame
	y := 2     // frame
	p.setSecond(&y)
	keepFirst(&p)
}

func Inner() {
	x := 1             // frame
	y := 2             // heap: command-line-arguments.keepFirst keeps it
	var outer struct { // frame
		before *int
		inner  pair
	}
	outer.before, outer.inner.a = &x, &y
	keepFirst(&outer.inner)
}

func Swapped() {
	y := 2             // heap: command-line-arguments.keepFirst keeps it
	p := pair{nil, &y} // frame
	p.swap()
	keepFirst(&p)
}

func MovedByCallee() {
	y := 2             // heap: command-line-arguments.keepFirst keeps it
	p := pair{nil, &y} // frame
	assign(&p.a, &p.b)
	keepFirst(&p)
}

func MovedThroughAlias(q *pair) {
	y := 2             // heap: command-line-arguments.keepFirst keeps it
	p := pair{nil, &y} // frame
	alias := either(&p, q)
	alias.a = alias.b
	keepFirst(&p)
}

func StaysInItsField() {
	var data [4]int                       // frame
	var last list                         // frame
	l := list{head: &last, data: data[:]} // frame
	l.advance()
}

func RoundACycle() {
	y := 2             // frame
	p := pair{nil, &y} // frame
	keepFirstAtLast(&p, 3)
}

func InAnInstance() {
	y := 2             // heap: command-line-arguments.keepInInstance
	p := pair{nil, &y} // frame
	keepInInstance(&p, 0)
}

func Cast() {
	y := 2             // heap: command-line-arguments.keepThroughCast keeps it
	p := pair{nil, &y} // frame
	keepThroughCast(&p)
}
