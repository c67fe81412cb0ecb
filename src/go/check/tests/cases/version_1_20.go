// go 1.20
package p

func convert[From, To any](From) (to To) { return }
func address[T any, P *T](T) (p P)       { return }
func identity[T any](value T) T          { return value }
func take(func(int) *int)                {}

func f(s []int, g func(int) int) func(int) *int {
	g = identity[int]
	_ = address[int]
	take(address[int])

	g = identity        // ERROR requires go1.21
	g = convert[int]    // ERROR requires go1.21
	take(address)       // ERROR requires go1.21
	take(convert[int])  // ERROR cannot infer To
	clear(s)            // ERROR requires go1.21
	_ = max(1, 2)       // ERROR requires go1.21
	return address[int] // ERROR requires go1.21
}
