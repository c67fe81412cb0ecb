package p

import "unsafe"

type inner struct{ a, b int32 }

type outer struct {
	flag bool
	inner
}

var (
	_ [unsafe.Sizeof(outer{})]byte           = [12]byte{}
	_ [unsafe.Alignof(outer{})]byte          = [4]byte{}
	_ [unsafe.Offsetof(outer{}.b)]byte       = [8]byte{}
	_ [unsafe.Offsetof(outer{}.inner.b)]byte = [4]byte{}
	_ []int                                  = unsafe.Slice(new(int), 1)
	_ string                                 = unsafe.String(unsafe.StringData("a"), 1)
)

func wrong[T any](value T, indirect struct{ *inner }) {
	const _ = unsafe.Sizeof(&value)
	const _ = unsafe.Sizeof(value)  // ERROR is not constant
	_ = unsafe.Offsetof(value)      // ERROR the selection of a field
	_ = unsafe.Offsetof(indirect.b) // ERROR embedded through a pointer
	_ = unsafe.Slice(value, 1)      // ERROR is not a pointer
	_ = unsafe.Slice(&value, -1)    // ERROR must not be negative
	_ = unsafe.Add(&value, 1)       // ERROR in argument to unsafe.Add
}
