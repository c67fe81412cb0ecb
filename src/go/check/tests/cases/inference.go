package p

import "lib"

type list []int

func same[T any](a, b T) T               { return a }
func convert[From, To any](From) (to To) { return }
func apply[A, B any](func(A) B, A) (b B) { return }
func deref[T any, P *T](P) (value T)     { return }
func identity[T any](value T) T          { return value }

func valid(l list, in <-chan int, both chan int) {
	var _ list = same([]int{}, l)
	var _ <-chan int = same(both, in)
	var _ rune = same(1, 'a')
	var _ string = apply(identity, "")
	var _ int = deref(new(int))
	var _ func(int) string = convert[int]
	var _ func(*int) int = (deref[int])
	lib.Sort(l)
}

func wrong[F ~func(int) int]() {
	same(1, "")                          // ERROR mismatched types
	convert(1)                           // ERROR cannot infer To
	deref(1.5)                           // ERROR cannot infer T
	_ = identity                         // ERROR without instantiation
	(identity)(1)                        // ERROR without instantiation
	var _ func(int) int = (convert[int]) // ERROR cannot infer To
	_ = identity[int, int]               // ERROR too many type arguments
	var _ lib.Box                        // ERROR without instantiation
	var _ list[int]                      // ERROR not a generic type
}
