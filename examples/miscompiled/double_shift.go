// On amd64, two shifts become one SHRD, which for a count of 0 leaves out hi.
package main

//go:noinline
func joined(lo, hi uint64, n uint) uint64 { return lo>>(n&63) | hi<<(-n&63) }

func main() {
	println("got", joined(64, 1, 0), "want", 65)
}
