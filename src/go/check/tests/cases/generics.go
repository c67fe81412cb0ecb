package p

import "lib"

type Number interface{ ~int | ~float64 }

func sum[T Number](values ...T) (total T) { return }
func zero[T any]() (none T)               { return }

type Test[T any] func(T) bool
type Marker[T any] interface{}

func match[T any](T, Test[T])  {}
func mark[T any](Marker[T], T) {}

type Strict interface {
	comparable
	int | [2]any
}

func strict[T Strict]() {}

func calls(ch chan int, test Test[<-chan int], marker Marker[int], e error) {
	var _ float64 = sum(1, 2.5)
	var _ func(...int) int = sum
	match(ch, test)
	mark(marker, "any type will do")
	lib.Sort([]string{})

	sum("a")             // ERROR does not satisfy Number
	zero()               // ERROR cannot infer T
	lib.Sort([]error{e}) // ERROR does not satisfy
	strict[[2]any]()     // ERROR does not satisfy Strict
	var _ Number         // ERROR outside a type constraint
}

func operations[T any, Empty interface {
	int
	string
}](x T, y Empty, e error) {
	_ = e.(T)
	_ = x == x  // ERROR not defined
	_ = y == y  // ERROR not defined
	_ = x.(int) // ERROR not an interface
}
