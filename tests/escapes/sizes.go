// The limits of size, at their edges.
package p

//go:noinline
func look(b []byte) int { return len(b) }

func Variables() int {
	var fits [128 << 10]byte   // frame
	var over [128<<10 + 1]byte // heap: too large
	return look(fits[:]) + look(over[:])
}

func Unnamed() int {
	fits := new([64 << 10]byte)   // frame
	over := new([64<<10 + 1]byte) // heap: too large
	return look(fits[:]) + look(over[:])
}

func Made() int {
	fits := make([]byte, 64<<10)   // frame
	over := make([]byte, 64<<10+1) // heap: too large
	return look(fits) + look(over)
}

func page() []byte {
	return make([]byte, 4096) // heap: returned
}

func Once() int {
	return look(page()) // frame
}

func Recursive(n int) int {
	if n == 0 {
		return 0
	}
	own := make([]byte, 4096)                        // frame
	return look(page()) + look(own) + Recursive(n-1) // heap: too large
}

type table struct{ rows [2000]byte }

//go:noinline
func setUp(t *table, n byte) *table {
	t.rows[n] = n
	return t
}

func NewTable(n byte) *table {
	return setUp(&table{}, n) // heap: returned
}

func UsesOutlinedConstructor(n byte) byte {
	return NewTable(n).rows[7] // frame
}
