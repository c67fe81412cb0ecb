package p

import "lib"

type pair struct{ a, b int }

var (
	_        = []*pair{{1, 2}, {b: 1}}
	_        = map[pair][]int{{1, 2}: {3}}
	_ [6]int = [...]int{4: 1, 2}
	_        = map[any]int{1: 1, int8(1): 2}
	_        = lib.Point{X: 1}
)

var variable int

var (
	_ = pair{1}                 // ERROR too few values
	_ = pair{1, 2, 3}           // ERROR too many values
	_ = pair{a: 1, 2}           // ERROR mixture
	_ = pair{a: 1, a: 2}        // ERROR duplicate field a
	_ = lib.Point{1, 2}         // ERROR unexported field hidden
	_ = [1]int{1, 2}            // ERROR out of bounds
	_ = []int{1, 0: 2}          // ERROR duplicate index
	_ = []int{variable: 1}      // ERROR must be constant
	_ = map[int]int{1: 1, 1: 2} // ERROR duplicate key 1
	_ = map[int]int{1}          // ERROR missing key
	_ = int{}                   // ERROR invalid composite literal type
)
