package p

import "lib"

type person struct {
	Name string
	tags []string
}

func pair[T any](a, b T) {}

func (person) close() error { return nil }

func two() (int, error) { return 0, nil }

func methods(p person, e *error) {
	_ = two()                         // ERROR 1 variable but two returns 2 values
	_ = lib.RuneLen("a")              // ERROR in argument to lib.RuneLen
	_ = interface{ Close() error }(p) // ERROR person has no method Close, but does have close
	e.Error()                         // ERROR is a pointer to an interface
	(*e).error()                      // ERROR but does have Error
}

func mistakes(people map[int]person, text string, out chan<- int, p person) {
	people[0].Name = ""       // ERROR an element of a map can only be replaced whole
	text[0] = 'x'             // ERROR a string cannot be changed
	_ = person{name: ""}      // ERROR unknown field name in literal of type person (but there is Name)
	_ = lib.runeLen('a')      // ERROR undefined: lib.runeLen (but there is RuneLen)
	_ = <-out                 // ERROR the channel is send-only
	_ = p.tags == p.tags      // ERROR it can only be compared with nil
	_ = p == p                // ERROR field tags of type []string is not comparable
	var _ []byte = text       // ERROR as []byte value
	pair(len(text), text[:1]) // ERROR does not match int, the type inferred for its parameter
}
