// Pointers that pass through integers.
package p

import (
	"reflect"
	"unsafe"
)

//go:uintptrescapes
func grow(uintptr) {}

//go:noinline
func show(uintptr) {}

func Arithmetic() *int {
	var pair [2]int // heap: returned
	return (*int)(unsafe.Pointer(uintptr(unsafe.Pointer(&pair)) + 8))
}

func OnlyANumber() {
	var x int // frame
	show(uintptr(unsafe.Pointer(&x)))
}

func ForACallThatMayGrow() {
	var x int // heap: stored
	grow(uintptr(unsafe.Pointer(&x)))
}

func IntoHeader(h *reflect.StringHeader) {
	var text [4]byte // heap: stored where the caller
	h.Len, h.Data = 4, uintptr(unsafe.Pointer(&text))
}

func OutOfHeader(i uintptr) *byte {
	bytes := make([]byte, 8) // heap: returned
	return (*byte)(unsafe.Pointer((*reflect.SliceHeader)(unsafe.Pointer(&bytes)).Data + i))
}

func IntoDereferencedHeader(h *reflect.StringHeader) {
	var text [4]byte // heap: stored where the caller
	(*h).Len, (*h).Data = 4, uintptr(unsafe.Pointer(&text))
}
