// A search in a slice of a false length reads nothing past what it finds. A goroutine that recovers from a fault in the
// middle of a slice finds every iteration before it done.
package main

import (
	"runtime/debug"
	"syscall"
	"unsafe"
)

//go:noinline
func increment(d, x []byte) {
	for i, v := range x {
		d[i] = v + 1
	}
}

func done(x []byte) (count int) {
	d := make([]byte, len(x))
	defer func() {
		recover()
		for d[count] == 1 {
			count++
		}
	}()
	increment(d, x)
	return -1
}

//go:noinline
func terminator(text []byte) int {
	for i, c := range text {
		if c == 0 {
			return i
		}
	}
	return -1
}

// searchEach looks for the last byte of a page from each of the 200 places before it.
func searchEach(page []byte) (found int) {
	for i := range page {
		page[i] = 'x'
	}
	page[len(page)-1] = 0
	for length := range 200 {
		if terminator((*[1 << 30]byte)(unsafe.Pointer(&page[len(page)-1-length]))[:]) == length {
			found++
		}
	}
	clear(page)
	return found
}

func main() {
	page := syscall.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil || syscall.Mprotect(memory[page:], syscall.PROT_NONE) != nil {
		panic("no pages")
	}
	println(searchEach(memory[:page]))
	debug.SetPanicOnFault(true)
	println(done(memory[page-7:]), done(memory[page-1003:]))
}
