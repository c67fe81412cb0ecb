// The word before an object that is cleared is taken to be cleared too. Both accesses stay within the slice.
package main

import "unsafe"

type row [8]int64

func before(p *row) *int64 { return (*int64)(unsafe.Add(unsafe.Pointer(p), -8)) }

//go:noinline
func load(rows []row, i int) int64 {
	p := &rows[i]
	*p = row{}
	return *before(p)
}

//go:noinline
func store(rows []row, i int) {
	p := &rows[i]
	*before(p) = 5
	*p = row{}
}

//go:noinline
func storeThenCopy(rows []row, i int) {
	p := &rows[i]
	*before(p) = 6
	*p = row{1, 2, 3, 4, 5, 6, 7, 8}
}

func main() {
	rows := []row{{7: 7}, {}}
	println("got", load(rows, 1), "want", 7)
	store(rows, 1)
	println("got", rows[0][7], "want", 5)
	storeThenCopy(rows, 1)
	println("got", rows[0][7], "want", 6)
}
