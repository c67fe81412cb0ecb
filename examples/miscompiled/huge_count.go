// A constant shift count of 1<<63 or more is compared as a negative number, and so is taken to be small.
package main

//go:noinline
func signs(x int64) int64 {
	n := uint64(1<<64 - 1)
	return (x >> n & 0xff) << 1
}

func main() {
	println("got", signs(-1), "want", 510)
}
