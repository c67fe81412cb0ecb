// go 1.22
package p

type list[T any] = []T // ERROR requires go1.23

func f(ticks func(func() bool)) {
	for range 3 {
	}
	for range ticks { // ERROR requires go1.23
	}
}
