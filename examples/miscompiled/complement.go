// On arm64, a conditional complement whose condition is found late flips only the lowest bit.
package main

//go:noinline
func choose(x, y int) int {
	text, i := "\x01", 0
	if int(text[i]) == 1 {
		x = ^y
	}
	return x
}

func main() {
	println("got", choose(0, 9), "want", ^9)
}
