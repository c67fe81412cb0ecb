// On arm, the complement of a shifted constant that is found late is left out.
package main

// Each byte is read only while instructions are chosen.
func next(i int) int { return int("\x01\x02\x03\x04"[i&3]) }

//go:noinline
func complement() int { return ^((next(next(0)) - 9) >> 1) }

func main() {
	println("got", complement(), "want", 3)
}
