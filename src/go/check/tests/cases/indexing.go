package p

func array() [2]int { return [2]int{} }

func valid[Text ~string | ~[]byte](p *[2]int, s []int, text Text) {
	p[1] = s[uint8(1)] + s[2.0]
	var _ []int = p[:2:2]
	var _ Text = text[1:]
	var _ byte = text[0]
}

func wrong(p *[2]int, s []int, m map[string]int, f float64) {
	_ = p[2]        // ERROR out of bounds
	_ = "ab"[2]     // ERROR out of bounds
	_ = s[-1]       // ERROR must not be negative
	_ = s[f]        // ERROR must be an integer
	_ = m[1]        // ERROR in map index
	_ = f[0]        // ERROR cannot index
	_ = s[f, f]     // ERROR more than one index
	_ = array()[:]  // ERROR not addressable
	_ = "ab"[0:1:2] // ERROR with three indices
	_ = &m[""]      // ERROR cannot take the address
}
