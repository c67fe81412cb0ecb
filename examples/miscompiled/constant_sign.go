// On arm64, a test of the sign of a sum of constants that are found late is folded to false if the sum overflows.
package main

// Each byte is read only while instructions are chosen.
func next(i int) int { return int("\x01\x02\x03\x04"[i&3]) }

//go:noinline
func wraps() bool { return next(next(next(0)))+(1<<63-1) < 0 }

func main() {
	println("got", wraps(), "want", true)
}
