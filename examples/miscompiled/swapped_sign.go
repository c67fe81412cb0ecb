// On arm64 and arm, the sign of a-b is read from the flags of b-a, which is wrong if both are the least integer.
package main

import "math"

//go:noinline
func one() int { return 1 }

//go:noinline
func isNegative(x, y int) int {
	if 5-x*y < 0 {
		return one()
	}
	return 0
}

//go:noinline
func isBelow(x, y int) int {
	if difference := x - y; difference < 0 {
		return one()
	}
	return 0
}

func main() {
	println("got", isNegative(math.MinInt+5, 1), "want", 1)
	println("got", isBelow(math.MinInt, 0), "want", 1)
}
