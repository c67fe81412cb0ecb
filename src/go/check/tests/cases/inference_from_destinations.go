package p

import "lib"

func identity[T any](x T) T { return x }
func pair[A, B any](A, B)   {}

type step func(int) int

func f[F ~func(int) int, Either func(int) int | func(uint) uint](steps chan step, box lib.Box[int]) F {
	_ = []step{identity}
	_ = [...]F{2: identity}
	_ = map[int]step{0: identity}
	_ = struct{ s step }{identity}
	_ = struct{ s F }{s: identity}
	_ = []func([]int){lib.Sort}
	_ = []func(bool) lib.Box[bool]{box.With}
	_ = step(identity)
	_ = F(identity)
	_ = (func(int, bool))(pair[int])
	steps <- identity
	select {
	case steps <- identity:
	}

	_ = []any{identity}              // ERROR without instantiation
	_ = any(identity)                // ERROR without instantiation
	_ = []Either{identity}           // ERROR without instantiation
	_ = []step{(identity)}           // ERROR without instantiation
	_ = append([]step{}, identity)   // ERROR without instantiation
	_ = []func(int, bool){pair[int]} // ERROR cannot infer B
	_ = []func(int) string{identity} // ERROR does not match
	_ = (func(int) string)(identity) // ERROR does not match
	return identity
}
