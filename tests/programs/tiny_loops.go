// Loops that are unrolled, cleared at a stroke, or have a field carried in a register.
package main

const (
	most  = int(^uint(0) >> 1)
	least = -most - 1
)

//go:noinline
func mix(from, to int) (x int) {
	for i := from; i < to; i++ {
		x = x*3 + i
	}
	return x
}

//go:noinline
func rotate(n int) (a, b int) {
	b = 1
	for range n {
		a, b = b, a+b
	}
	return a, b
}

//go:noinline
func number(s []int, n int) {
	defer func() { println(recover() != nil, s[len(s)-1]) }()
	for i := range n {
		s[i] = i
	}
}

type cursor struct {
	text  string
	at    int
	alias *int
}

//go:noinline
func (c *cursor) skip() { c.at += 2 }

//go:noinline
func scan(text string) (total int) {
	c := cursor{text: text}
	c.alias = &c.at
	for c.at < len(c.text) {
		switch c.text[c.at] {
		case '>':
			c.skip()
		case '+':
			*c.alias++
		}
		total = 10*total + c.at%10
		c.at++
	}
	return total
}

//go:noinline
func (c *cursor) skipSpaces() {
	for c.at < len(c.text) && c.text[c.at] == ' ' {
		c.at++
	}
}

type tables struct {
	before   int
	counts   [100]int32
	pointers [3]*int
	after    int
}

//go:noinline
func (t *tables) reset(few *[4]byte) {
	for i := range t.counts {
		t.counts[i] = 0
	}
	for i := range t.pointers {
		t.pointers[i] = nil
	}
	for i := range 3 {
		few[i] = 0
	}
}

func main() {
	for n := range 10 {
		a, b := rotate(n)
		println(mix(0, n), mix(3, n), mix(most-n, most), mix(least, least+n), mix(most, least+n), mix(0, -n), a, b)
	}
	number(make([]int, 6), 6)
	number(make([]int, 6), 9)

	c := cursor{text: "     x"}
	c.skipSpaces()
	println(scan("a>bcd+ef>"), c.at)

	t, few := tables{before: 1, after: 2}, [4]byte{1, 2, 3, 4}
	t.counts[99], t.pointers[2] = 7, &t.after
	t.reset(&few)
	println(t.before, t.counts[99], t.pointers[2] == nil, t.after, few[2], few[3])
}
