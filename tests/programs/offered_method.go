// The library offers some methods by a //go:linkname on a declaration without a body.
package main

import (
	"reflect"
	"unsafe"
)

//go:linkname bits reflect.(*rtype).Bits
func bits(unsafe.Pointer) int

func main() {
	t := reflect.TypeFor[int16]()
	println(bits((*[2]unsafe.Pointer)(unsafe.Pointer(&t))[1]))
}
