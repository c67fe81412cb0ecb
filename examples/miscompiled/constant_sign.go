// On arm64 and arm, a test of the sign of a sum of constants that are found late is folded to false if the sum overflows.
package main

import "math"

// Each byte is read only while instructions are chosen.
func next(i int) int { return int("\x01\x02\x03\x04"[i&3]) }

//go:noinline
func wraps() bool { return next(next(next(0)))+math.MaxInt < 0 }

//go:noinline
func yes() bool { return true }

//go:noinline
func branches() bool { return next(next(next(0)))+math.MaxInt < 0 && yes() }

func main() {
	println("got", wraps(), "want", true)
	println("got", branches(), "want", true)
}
