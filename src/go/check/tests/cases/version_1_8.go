// go 1.8
package p

type alias = int // ERROR requires go1.9

const (
	_ = 0x10 + 017 + 1e3
	_ = 1_000 // ERROR requires go1.13
	_ = 0b1   // ERROR requires go1.13
	_ = 0o7   // ERROR requires go1.13
	_ = 0x1p4 // ERROR requires go1.13
)

type closer interface{ close() }

type _ interface {
	closer
	closer // ERROR duplicate method
}

func f(n int, s []int) {
	_ = n << uint(n) << int(1)
	_ = n << n       // ERROR requires go1.13
	_ = (*[1]int)(s) // ERROR requires go1.17
}
