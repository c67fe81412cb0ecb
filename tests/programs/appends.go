// Appends, copies and small allocations, each in the forms that get special code.
package main

import "runtime"

type tree struct {
	pad  [10]int
	kids []tree
}

type buffer struct{ bytes []byte }

type mixed struct {
	a, b string
	n    int
}

var sink [][]byte

//go:noinline
func padded(s []byte, n int) []byte {
	out := make([]byte, n)
	copy(out, s)
	return out
}

func shift(b []byte, n int) { copy(b[1:][:n], b[:n]) }

func is(a, b string) bool { return a == b }

func dirty() {
	for size := range 100 {
		b := make([]byte, size)
		for i := range b {
			b[i] = 0xff
		}
		sink = append(sink[:0], b)
	}
	sink = nil
	runtime.GC()
}

func main() {
	t := &tree{}
	t.kids = append(t.kids, *t)
	t.kids[0].kids = append(t.kids[0].kids, t.kids...)
	println(len(t.kids), len(t.kids[0].kids), len(t.kids[0].kids[0].kids))

	b := &buffer{}
	b.bytes = append(b.bytes, "seven b"...)
	b.bytes = append(b.bytes, b.bytes...)
	b.bytes = append(b.bytes, make([]byte, 2)...)
	println(string(b.bytes[:14]), len(b.bytes), b.bytes[15])

	groups := map[int][]int{}
	for i := range 5 {
		groups[i%2] = append(groups[i%2], groups[0]...)
		groups[i%2] = append(groups[i%2], i)
	}
	println(len(groups[0]), len(groups[1]))

	dirty()
	sum := 0
	for n := range 100 {
		for _, c := range padded([]byte{1, 2, 3}, n) {
			sum += int(c)
		}
	}
	println(sum)

	text := []byte("abcdefghijklmnopqrstuvwxyz")
	shift(text, 3)
	shift(text, 19)
	println(string(text), is(string(text[:11]), "aaabcefghij"), is(string(text[:11]), "aaabcefghiJ"))
	println(mixed{"x", "y", 1} == mixed{"x", string(text[24:25]), 1}, any(mixed{"x", "y", 1}) == any(mixed{"x", "z", 1}))

	var list *[9]*int
	for i := range 200000 {
		next := new([9]*int)
		if i%1000 != 0 {
			next[8] = list[8]
		} else {
			next[8] = new(i)
		}
		list = next
	}
	println(*list[8])

	defer func() { println(recover().(error).Error()) }()
	padded(nil, sum-1000)
}
