// release 1.26
package p

func identity[T any](x T) T { return x }

type step func(int) int

type inner struct{ x int }

type counted [len([2]counted{})]int // ERROR counted refers to itself

func f[F ~func(int) int](steps chan step) {
	var _ step = identity
	var _ F = identity             // ERROR without instantiation
	_ = []step{identity}           // ERROR without instantiation
	_ = map[int]step{0: identity}  // ERROR without instantiation
	_ = struct{ s step }{identity} // ERROR without instantiation
	_ = step(identity)             // ERROR without instantiation
	steps <- identity              // ERROR without instantiation
	_ = struct{ inner }{x: 1}      // ERROR requires go1.27
}
