package p

import "unsafe"

// A function value is one word, whatever its signature and its body need.
func own(words [unsafe.Sizeof(own)]int)                 {}
func generic[T any](words [unsafe.Sizeof(generic[T])]T) {}
func viaVariable() (words [unsafe.Sizeof(variable)]int) { return }

var variable = viaVariable

type queue chan [unsafe.Sizeof(func(q queue) { _ = (<-q)[7] })]int

type table [len(handlers)]int

var handlers = [...]func(){func() { _ = table{1: 0} }, nil}

// What is behind a pointer may be defined later.
type padded struct{ pad [unsafe.Sizeof(header{})]byte }
type header struct{ next *copied }
type copied padded

type block struct {
	link
	data [room]byte
}
type link struct{ next *block }

const room = 64 - unsafe.Sizeof(link{})

var (
	_ func([8]int)  = own
	_ func([8]bool) = generic[bool]
	_ [8]int        = variable()
	_ [8]byte       = copied{}.pad
)

func local() {
	last := 7
	type words [unsafe.Sizeof(func(w words) { _ = w[last] })]int
	var _ [8]int = words{}
}

// A value may hold the type being declared, as long as nothing needs its layout.
type counted [len([2]counted{})]int
type pointed [unsafe.Sizeof(&holder{})]int
type holder struct{ pointed }

var _ [2]int = counted{}
var _ [8]int = holder{}.pointed

// What was put off is still checked.
type checked [unsafe.Sizeof(func(c checked) { _ = c[8] })]int   // ERROR out of bounds
func constrained[T ~int]([unsafe.Sizeof(constrained[string])]T) {} // ERROR does not satisfy

// These do need what is being declared.
type whole [unsafe.Sizeof(whole{})]int         // ERROR whole refers to itself
type sliced [unsafe.Sizeof(new(sliced)[:])]int // ERROR sliced refers to itself

type measured [unsafe.Sizeof([2]measured{})]int                     // ERROR measured refers to itself
type compared [unsafe.Sizeof([1]compared{} == [1]compared{})]func() // ERROR compared refers to itself

type outer struct{ part part } // ERROR outer refers to part
type part [unsafe.Sizeof(outer{})]int

func called() [unsafe.Sizeof(called())]int { panic(0) } // ERROR called refers to itself

func (header) method([unsafe.Sizeof(header.method)]int) {} // ERROR method refers to itself
