// Methods reached through pointers, embedded fields, interfaces and method values.
package main

type sizer interface{ size(extra [12]int) [12]int }

type big struct{ cells [12]int }

func (b big) size(extra [12]int) [12]int {
	b.cells[0] += extra[11]
	return b.cells
}

type counter struct{ n int }

func (c *counter) next() int { c.n++; return c.n }
func (c counter) peek() int  { return c.n }

type (
	viaPointer   struct{ *counter }
	viaInterface struct {
		pad byte
		sizer
	}
	deep struct {
		pad [3]int
		viaPointer
		big
	}
	stepper interface {
		next() int
		peek() int
	}
)

type guard struct{}

func (guard) rescue() { println(recover().(error).Error()) }

//go:noinline
func call(s stepper) {
	defer interface{ rescue() }(&guard{}).rescue()
	s.peek()
}

func main() {
	c := &counter{}
	d := deep{viaPointer: viaPointer{c}, big: big{[12]int{40}}}
	for _, s := range []stepper{c, viaPointer{c}, d, &d, struct{ stepper }{c}} {
		println(s.next(), stepper.peek(s), deep.peek(d))
	}
	extra := [12]int{11: 2}
	for _, s := range []sizer{d.big, &d.big, d, viaInterface{sizer: &d}} {
		println(s.size(extra)[0])
	}
	bound, peek := d.size, c.peek
	d.cells[0], c.n = 0, 0
	println(bound(extra)[0], peek())
	call((*counter)(nil))
}
