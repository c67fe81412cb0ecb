// go 1.17
package p

import (
	"lib"
	"unsafe"
)

type (
	generic[T interface{}] struct{} // ERROR requires go1.18

	_ any                      // ERROR requires go1.18
	_ lib.Box[int]             // ERROR requires go1.18
	_ lib.Ordered              // ERROR requires go1.18
	_ interface{ lib.Ordered } // ERROR requires go1.18
	_ interface{ int }         // ERROR requires go1.18
	_ interface{ error }
)

func (generic[T]) method() {} // ERROR requires go1.18

func f(s []int) {
	_ = (*[1]int)(s)
	_ = unsafe.Slice(&s[0], 1)
	lib.Sort(s)              // ERROR requires go1.18
	_ = lib.Sort[[]int, int] // ERROR requires go1.18
}
