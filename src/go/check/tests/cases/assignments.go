package p

type point struct{ x int }

func pair() (int, string) { return 0, "" }

func valid(m map[string]point, ch chan int, boxed any) (n int) {
	a, b := pair()
	a, c := 1, 2.5
	type truth bool
	var ok truth
	_, ok = m[b]
	n, ok = <-ch
	n, ok = boxed.(int)
	m[b], _, _ = point{a}, c, ok
	n <<= 2
	return
}

func wrong(text string, f float64) (n int) {
	a, b := 1       // ERROR 2 variables but 1 value
	text := "again" // ERROR no new variables
	c, c := 1, 2    // ERROR is repeated
	point{}.x = 1   // ERROR cannot assign
	text++          // ERROR operator ++ is not defined
	f %= 2          // ERROR operator % is not defined
	d := nil        // ERROR use of untyped nil
	var written int // ERROR declared and not used
	written = 1
	_, _, _, _ = a, b, c, d
	if n := 1; n > 0 {
		return // ERROR result n is shadowed
	}
	return 1, 2 // ERROR too many return values
}
