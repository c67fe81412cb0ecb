package p

func valid(boxed any, c complex128, ch chan int) int {
	switch boxed {
	case 1, int8(1), true, true:
		fallthrough
	default:
	}
	switch c {
	case 1i, 1i:
	}
	switch value := boxed.(type) {
	case int:
		return value
	case nil, string:
	}
	select {
	case n, ok := <-ch:
		_ = ok
		return n
	case ch <- 1:
		panic(0)
	}
}

func wrong[T ~int](n T, boxed any, e error, ch chan int) {
	switch n {
	case 1, 1: // ERROR duplicate case
	case "": // ERROR mismatched types
	default:
	default: // ERROR multiple defaults
	}
	switch struct{ f func() }{} { // ERROR cannot switch on
	}
	switch unused := boxed.(type) { // ERROR declared and not used
	case int, int: // ERROR duplicate case
	}
	switch e.(type) {
	case int: // ERROR impossible
	}
	select {
	case len(ch): // ERROR must send or receive
	}
}
