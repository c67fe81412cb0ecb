// The word before an object that is cleared or overwritten is taken to be part of it. Each access stays within the slice.
package main

import "unsafe"

type row struct{ first, b, c, d, e, f, g, last int64 }

func before(p *int64) *int64 { return (*int64)(unsafe.Add(unsafe.Pointer(p), -8)) }

//go:noinline
func load(rows []row, i int) int64 {
	p := &rows[i]
	*p = row{}
	return *before(&p.first)
}

//go:noinline
func store(rows []row, i int) {
	p := &rows[i]
	*before(&p.first) = 5
	*p = row{}
}

//go:noinline
func fill(p *row) { p.first = 1 }

//go:noinline
func storeThenCopy(p *row) {
	var local row
	fill(&local)
	*before(&p.first) = 6
	*p = local
}

//go:noinline
func copyAfterStore(rows []row, to *row, i int) {
	p := &rows[i]
	*p = row{}
	*before(&p.first) = 9
	*to = *p
}

func main() {
	rows := []row{{last: 7}, {}}
	println("got", load(rows, 1), "want", 7)
	store(rows, 1)
	println("got", rows[0].last, "want", 5)
	storeThenCopy(&rows[1])
	println("got", rows[0].last, "want", 6)
	others := make([]row, 2)
	copyAfterStore(rows, &others[1], 1)
	println("got", others[0].last, "want", 0)
}
