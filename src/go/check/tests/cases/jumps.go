package p

func valid(n int) int {
	goto start
	const skipped = 1
start:
	for {
		switch n {
		case 1:
			continue start
		case 2:
			goto next
		next:
			fallthrough
		default:
			break
		}
	}
}

func left() int {
outer:
	for {
		select {
		default:
			break outer
		}
	}
} // ERROR missing return

func wrong(boxed any) {
	break        // ERROR break is not in a loop
	goto nowhere // ERROR label nowhere not defined
twice:
	for {
		func() {
			continue // ERROR continue is not in a loop
		}()
		goto twice
	}
twice: // ERROR already defined
choice:
	switch {
	case true:
		if true {
			fallthrough // ERROR must be the last statement
		}
		continue choice // ERROR invalid continue label
	default:
		fallthrough // ERROR from the last case
	}
	switch boxed.(type) {
	case int:
		fallthrough // ERROR in a type switch
	default:
	}
}
