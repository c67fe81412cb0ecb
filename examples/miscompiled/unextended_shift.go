// On 386, a narrow constant that is found late is shifted right without its sign being extended first.
package main

// The byte is read only while instructions are chosen.
func next(i int) int { return int("\x01\x02\x03\x04"[i&3]) }

//go:noinline
func eighth() int8 { return int8(next(0)+200) >> 3 }

func main() {
	println("got", eighth(), "want", -7)
}
