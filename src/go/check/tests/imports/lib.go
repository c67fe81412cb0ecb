package lib

type Ordered interface{ ~int | ~string }

type Box[T any] struct{ Value T }

func (Box[T]) With[U any](value U) Box[U] { return Box[U]{value} }

type Pointer[T any] = *T

type Point struct{ X, hidden int }

const limit = 10

func RuneLen(r rune) int { return 1 }

func Sort[S ~[]E, E Ordered](s S) {}
