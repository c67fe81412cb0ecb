package p

type truth bool
type yielder func(int, string) bool

func valid(pairs func(yielder), slices func(func([]int) bool), ticks func(func() bool), small uint8) {
	for number, text := range pairs {
		_ = text[number]
	}
	for slice := range slices {
		_ = slice[0]
	}
	for range ticks {
	}
	for small = range 255 {
	}
}

func wrong(
	variadic func(func(...int) bool),
	triples func(func(int, int, int) bool),
	named func(func() truth),
	returns func(func() bool) int,
	many func(...func() bool),
	ticks func(func() bool),
	out chan<- int,
	small uint8,
	f float64,
) {
	for range variadic { // ERROR cannot be variadic
	}
	for range triples { // ERROR more than two parameters
	}
	for range named { // ERROR must return bool
	}
	for range returns { // ERROR return nothing
	}
	for range many { // ERROR take only a yield function
	}
	for _ = range ticks { // ERROR no iteration variable
	}
	for range out { // ERROR cannot range over
	}
	for range 1.5 { // ERROR cannot range over
	}
	for small = range 256 { // ERROR overflows
	}
	for f = range 10 { // ERROR iteration variable of type float64
	}
	var written int // ERROR declared and not used
	for written = range 10 {
	}
}
