package p

import (
	"idle" // ERROR imported and not used
	"lib"
)

var twice int
var twice string // ERROR redeclared

type Loop struct{ inner [1]Loop } // ERROR invalid recursive type
type List struct{ next *List }

var first = second() // ERROR initialization cycle

func second() int { return first }

type Broken struct {
	field missing // ERROR undefined: missing
}

func (Broken) method(x Broken.method) {} // ERROR not a type
func (int) foreign()                  {} // ERROR invalid receiver type

// With other errors in the package, this one would only distract.
func elsewhere()

func uses(b Broken) {
	_ = b.field + 1
	b.absent()            // ERROR has no field or method absent
	_ = lib.limit // ERROR not exported
	idle := 1             // ERROR declared and not used
	var _ map[[]int]int   // ERROR invalid map key type
}

//go:nowritebarrier // ERROR only allowed in the runtime
func barrier() {}

//go:cgo_ldflag "-lm" // ERROR only allowed in code that cgo generates
