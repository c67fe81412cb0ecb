// On amd64, Go 1.26.3 turns (x+x)<<63 into a shift by 64, which the processor takes as a shift by 0.
package main

//go:noinline
func shifted(x uint64) uint64 { return (x + x) << 63 }

func main() {
	println("got", shifted(1), "want", 0)
}
