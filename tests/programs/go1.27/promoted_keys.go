// Keys that go in and out of embedded structs, in registers, in memory and in static data.
package main

import "fmt"

type Point struct{ x, y int8 }

type Small struct {
	Point
	z int8
}

type Numbers struct{ a, b, c, d, e, f int }

type Label[T any] struct {
	text  string
	value T
}

type Large[T any] struct {
	head byte
	Numbers
	Label[T]
	Small
}

var calls int

func next() int { calls++; return calls }

var static = Large[bool]{f: 6, y: 2, a: 1, text: "static", b: next(), value: true}

//go:noinline
func small(n int8) Small { return Small{y: n, z: n + 1, x: n + 2} }

//go:noinline
func large[T any](value T) *Large[T] {
	return &Large[T]{c: next(), value: value, x: int8(next()), a: next()}
}

func main() {
	fmt.Println(static, small(1), *large(1.5), *large([2]string{"p", "q"}))
	constant := Large[int]{a: 1, z: 2, b: 3, text: "image", c: 4, x: 5, value: 6}
	constant = Large[int]{a: constant.b, head: byte(constant.z), b: constant.a, text: constant.text}
	fmt.Println(constant, any(Small{y: 1, z: 2}) == Small{Point{0, 1}, 2})
}
