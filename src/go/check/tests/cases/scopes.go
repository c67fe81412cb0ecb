package main

import (
	. "lib"
	"lib"
	other "idle" // ERROR imported as other and not used
	"absent"     // ERROR could not import
)

var _ = Point{X: lib.RuneLen('a') + absent.Anything}

func init() {}
func init() {}

var Sort int // ERROR already declared by the import
var init int // ERROR it must be a function

func main(int) {} // ERROR must have no type parameters, parameters or results

func shadows(len int) {
	var len string // ERROR redeclared
	{
		len, int := "", len
		_, _ = len, int
	}
	_ = lib  // ERROR without selector
	_ = init // ERROR undefined: init
	_ = _    // ERROR cannot use _
}
