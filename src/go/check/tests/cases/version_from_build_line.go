//go:build go1.21

package p

func f() {
	for range 10 { // ERROR requires go1.22
	}
	_ = new(1) // ERROR requires go1.26
	_ = min(1, 2)
}
