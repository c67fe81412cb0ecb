// go 1.26
package p

import "lib"

type inner struct{ x int }

func (inner) m[P any]() {} // ERROR a generic method requires go1.27 or later (this file is go1.26)

var _ = struct{ inner }{x: 1} // ERROR promoted field x in a struct literal requires go1.27

func identity[T any](x T) T { return x }

// An older file may use a generic method, and has the wider inference.
var _ lib.Box[string] = lib.Box[int]{}.With("")
var _ = []func(int) int{identity}
