package p

import "lib"

type plain struct{ field int }
type generic[T any] struct{}

type (
	alias   = plain
	pointer = *(alias)
)

func (alias) first()       {}
func (pointer) second()    {}
func (*generic[_]) third() {}

var _, _, _ = plain.first, (*plain).second, (*generic[int]).third

type (
	labelled[T any] = plain
	throughAlias    = labelled[string]
	throughPointer  = *labelled[int]
	throughImport   = lib.Pointer[plain]
	instance        = generic[int]
	defined         *plain
	_Ctype_int      int32
)

func (throughAlias) m()   {} // ERROR instance of a generic type
func (throughPointer) m() {} // ERROR instance of a generic type
func (throughImport) m()  {} // ERROR instance of a generic type
func (instance) m()       {} // ERROR instance of a generic type
func (labelled[T]) m()    {} // ERROR on generic alias
func (generic) m()        {} // ERROR without instantiation
func (generic[A, B]) m()  {} // ERROR names 2 type parameters
func (generic[*T]) n()    {} // ERROR must be a name
func (*pointer) m()       {} // ERROR a pointer or an interface
func (defined) m()        {} // ERROR a pointer or an interface
func (lib.Point) m()      {} // ERROR another package
func (_Ctype_int) m()     {} // ERROR a type of C
func (plain) first()      {} // ERROR already declared
func (plain) field()      {} // ERROR both a field and a method

var _ = plain{}.m // ERROR has no field or method m
