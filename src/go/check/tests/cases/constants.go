package p

import "unsafe"

const (
	big         = 1 << 100
	small       = big >> 98
	third       = 1.0 / 3
	whole  int  = third * 3
	narrow int8 = 128  // ERROR overflows
	part   int  = 1.5  // ERROR truncated
	self        = self // ERROR refers to itself
)

var (
	_ [small]int = [4]int{}
	_ [whole]int = [1]int{}
	_            = big      // ERROR overflows
	_            = 1 / 0    // ERROR division by zero
	_            = uint(-1) // ERROR cannot convert
	_            = "a" + 1  // ERROR mismatched types
	_            = 1 << -1  // ERROR negative shift count
)

func shifts(n uint) {
	var _ int = (1 << n) << n
	var _ int = (1. << n) << n // ERROR must be an integer
	var _ float64 = 1 << n     // ERROR must be an integer
	_ = 1.5 << n               // ERROR must be an integer
}

var vast [1 << 40][1 << 40]int

const _ = unsafe.Sizeof(vast) // ERROR too large
