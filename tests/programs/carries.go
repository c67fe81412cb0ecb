// Carries that outlast the flags: across multiplications, calls and branches.
package main

import "math/bits"

//go:noinline
func same(x uint64) uint64 { return x }

// The references find each carry by comparing.
func add(x, y, carry uint64) (uint64, uint64) {
	if sum := x + y + carry; sum < x || sum == x && carry == 1 {
		return sum, 1
	}
	return x + y + carry, 0
}

func sub(x, y, borrow uint64) (uint64, uint64) {
	if x < y || x == y && borrow == 1 {
		return x - y - borrow, 1
	}
	return x - y - borrow, 0
}

//go:noinline
func chain(x, y uint64) (uint64, uint64) {
	a, c := bits.Add64(x, y, 0)
	a, c = bits.Add64(a*3, y, c)
	a, c = bits.Add64(a*x, y, c)
	a, c = bits.Add64(same(a), x, c)
	if a&1 == 0 {
		a, _ = bits.Add64(a, a, c)
	}
	a, c = bits.Sub64(a, y, c)
	a, c = bits.Sub64(a*5, x, c)
	a, c = bits.Sub64(same(a), y, c)
	if same(a)&2 == 0 && c == 1 {
		a ^= 9
	}
	return bits.Sub64(a*y, x, c)
}

func reference(x, y uint64) (uint64, uint64) {
	a, c := add(x, y, 0)
	a, c = add(a*3, y, c)
	a, c = add(a*x, y, c)
	a, c = add(a, x, c)
	if a&1 == 0 {
		a, _ = add(a, a, c)
	}
	a, c = sub(a, y, c)
	a, c = sub(a*5, x, c)
	a, c = sub(a, y, c)
	if a&2 == 0 && c == 1 {
		a ^= 9
	}
	return sub(a*y, x, c)
}

func main() {
	wrong, x, y := 0, uint64(1), ^uint64(0)
	for range 10000 {
		a, c := chain(x, y)
		if b, d := reference(x, y); a != b || c != d {
			wrong++
		}
		x, y = y*6364136223846793005+1, x^y>>7
	}
	println(wrong, "wrong")
}
