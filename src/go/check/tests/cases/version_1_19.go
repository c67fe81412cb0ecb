// go 1.19
package p

import "unsafe"

func equal[T comparable]() {}

func f(s []int) {
	equal[int]()
	equal[error]()          // ERROR requires go1.20
	_ = [1]int(s)           // ERROR requires go1.20
	_ = unsafe.SliceData(s) // ERROR requires go1.20
}
