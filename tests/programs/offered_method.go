// The library offers some methods by a //go:linkname on a declaration without a body.
package main

import (
	"reflect"
	"unsafe"
)

//go:linkname bits reflect.(*rtype).Bits
func bits(unsafe.Pointer) int

type count int

func (c count) doubled() int { return 2 * int(c) }

// Nothing else needs this wrapper.
//
//go:linkname doubled main.(*count).doubled
func doubled(*count) int

func main() {
	t := reflect.TypeFor[int16]()
	println(bits((*[2]unsafe.Pointer)(unsafe.Pointer(&t))[1]))
	println(doubled(new(count(21))))
}
