// On amd64, subtracting -1<<31 twice subtracts nothing: the guard negates the constant in 32 bits.
package main

import "unsafe"

// The word is read only while instructions are chosen.
func late() int {
	return *(*int)(unsafe.Pointer(unsafe.StringData("\x00\x00\x00\x80\xff\xff\xff\xff")))
}

//go:noinline
func twice(x int) int { return x - late() - late() }

func main() {
	println("got", twice(0), "want", 1<<32)
}
