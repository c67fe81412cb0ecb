package p

const wide int8 = 300 // ERROR overflows

// What needs its value has no error of its own, but its type still counts.
const next = wide + 1

var (
	_        = []int{wide: next}
	_ string = wide // ERROR as string value
)
