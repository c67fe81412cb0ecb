package p

func two() (int, int) { return 1 } // ERROR not enough return values

func falls(x bool) int {
	if x {
		return 1
	}
} // ERROR missing return

func jumps() {
	goto end // ERROR jumps over the declaration of x
	x := 1
	_ = x
end:
	goto inside // ERROR jumps into a block
	{
	inside:
	}
unused: // ERROR defined and not used
	for {
	}
_:
	for {
		break _ // ERROR invalid break label
	}
}

func misuse(s []int, text string, in <-chan int, e error) {
	a := two()   // ERROR assignment mismatch
	text[0] = 1  // ERROR cannot assign
	in <- 1      // ERROR send
	_ = s[1::2]  // ERROR middle index required
	_ = s[2:1]   // ERROR invalid slice indices
	defer (two()) // ERROR must not be parenthesized
	defer len(s) // ERROR discards the result
	_ = e.(int)  // ERROR impossible type assertion
	_ = s == s   // ERROR not defined
	switch a {
	}
	switch len(s) {
	case 1, 1: // ERROR duplicate case
	}
	for _, _ = range in { // ERROR only one iteration variable
	}
}
