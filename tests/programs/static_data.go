// Package variables: what is data, what must run, and in which order.
package main

type point struct {
	x, y int
	_    int
	name string
}

type namer interface{ Name() string }

func (p point) Name() string { return p.name }

func note(n int) int {
	println("note", n)
	return n
}

func bump() int {
	counter++
	return counter
}

var (
	table    = [4]point{1: {x: 1, name: "one"}, 3: {note(1), 4, 2, "three"}}
	third    = &table[3].y
	nested   = [][]*point{{{x: 5}, nil}, 2: {{y: note(3)}}}
	boxed    = namer(point{x: note(4), name: "boxed"})
	pointer  = any(&point{name: "pointer"})
	bytes    = []byte("abc")
	double   = func(n int) int { return 2 * n }
	method   = point.Name
	numbers  = [...]complex64{1 + 2i, 0.5}
	counter  = 10
	before   = counter
	bumped   = bump()
	after    = counter
	_        = note(5)
	original = []int{1, 2}
	shared   = original
)

func init() { println("first init", len(nested)) }
func init() { println("second init") }

func main() {
	println(table[1].name, table[3].x, *third, table[3] == point{1, 4, 9, "three"})
	println(nested[0][0].x, nested[1] == nil, nested[2][0].y)
	println(boxed.Name(), boxed.(point).x, pointer.(namer).Name())
	bytes[0] = 'x'
	println(string(bytes), double(4), method(table[1]), int(imag(numbers[0])), int(real(numbers[1])*2))
	shared[0] = 7
	println(before, bumped, after, original[0])
}
