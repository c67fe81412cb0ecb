// On arm64, the sign of a-b is read from the flags of b-a, which is wrong if both are the least integer.
package main

//go:noinline
func one() int { return 1 }

//go:noinline
func isNegative(x, y int) int {
	if 5-x*y < 0 {
		return one()
	}
	return 0
}

func main() {
	println("got", isNegative(-1<<63+5, 1), "want", 1)
}
