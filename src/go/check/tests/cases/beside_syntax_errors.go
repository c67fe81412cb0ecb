package p

var _ int = "types are not checked in a file with a syntax error"

import "lib" // ERROR imports must appear before
import "idle"

func broken() {
	for ; ; n := 1 { // ERROR cannot declare in post statement
	}
	break
}

func whole(a ...int, b int) { // ERROR only use ... with the final parameter
	break // ERROR break is not in a loop
}
