// On arm64, this stops the compiler, which tries to make a bit field of negative width.
package main

//go:noinline
func field(x int64) int64 { return int64(int8(x<<16)) >> 2 }

func main() {
	println("got", field(1), "want", 0)
}
