// A goroutine that recovers from a fault in the middle of a slice finds every iteration before it done.
package main

import (
	"runtime/debug"
	"syscall"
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

func main() {
	page := syscall.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil || syscall.Mprotect(memory[page:], syscall.PROT_NONE) != nil {
		panic("no pages")
	}
	debug.SetPanicOnFault(true)
	println(done(memory[page-7:]), done(memory[page-1003:]))
}
