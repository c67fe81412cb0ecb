package p

import "unsafe"

var variable = 1

type pointer *int

type (
	_ [2.0]int
	_ struct{ _, _ int }
	_ map[any]chan [1<<16 - 1]byte

	_ [variable]int            // ERROR must be constant
	_ [-1]int                  // ERROR invalid array length
	_ [later]int               // ERROR is not an expression
	_ [...]int                 // ERROR outside a composite literal
	_ []variable               // ERROR is not a type
	_ struct{ a, a int }       // ERROR duplicate field a
	_ struct{ pointer }        // ERROR cannot be a pointer
	_ struct{ *error }         // ERROR a pointer to an interface
	_ struct{ unsafe.Pointer } // ERROR cannot be unsafe.Pointer
	_ func(a, a int)           // ERROR redeclared
	_ chan [1 << 16]byte       // ERROR channel element type too large
)

type later int
