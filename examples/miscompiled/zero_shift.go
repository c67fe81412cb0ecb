// On riscv64, a shift whose count is found late to be 0 extends the sign of an unsigned number.
package main

import "math/bits"

//go:noinline
func widen(x uint32, y uint64) uint64 {
	_, borrow := bits.Sub64(y, 0, 0)
	return uint64(x) >> (borrow & 63)
}

func main() {
	println("got", widen(1<<31, 5), "want", uint64(1<<31))
}
