package p

type large [1 << 29]byte

func one(large)           {}
func two(large) (r large) { return } // ERROR stack frame too large

const count float32 = 2

var _ = 1 << count
