// The word before an object that is cleared or overwritten is taken to be part of it. Each access stays within the slice.
package main

import "unsafe"

type row [8]int64

func before(p *int64) *int64 { return (*int64)(unsafe.Add(unsafe.Pointer(p), -8)) }

//go:noinline
func load(rows []row, i int) int64 {
	p := &rows[i]
	*p = row{}
	return *before(&p[0])
}

//go:noinline
func store(rows []row, i int) {
	p := &rows[i]
	*before(&p[0]) = 5
	*p = row{}
}

//go:noinline
func fill(p *row) { p[0] = 1 }

//go:noinline
func storeThenCopy(p *row) {
	var local row
	fill(&local)
	*before(&p[0]) = 6
	*p = local
}

//go:noinline
func copyAfterStore(rows []row, to *row, i int) {
	p := &rows[i]
	*p = row{}
	*before(&p[0]) = 9
	*to = *p
}

func main() {
	rows := []row{{7: 7}, {}}
	println("got", load(rows, 1), "want", 7)
	store(rows, 1)
	println("got", rows[0][7], "want", 5)
	storeThenCopy(&rows[1])
	println("got", rows[0][7], "want", 6)
	others := make([]row, 2)
	copyAfterStore(rows, &others[1], 1)
	println("got", others[0][7], "want", 0)
}
