// An op has one slot, however often it runs.
package p

//go:noinline
func look(p *int) int { return *p }

func EachIteration(n int) (sum int) {
	for i := range n {
		x := i // frame
		sum += look(&x)
	}
	return sum
}

func Carried(n int, last *int) (sum int) {
	for i := range n {
		x := i // heap: outlives its iteration
		sum += look(&x) + look(last)
		last = &x
	}
	return sum
}

func ThroughMemory(n int) int {
	var all [4]*int // frame
	for i := range n {
		all[i&3] = new(int) // heap: outlives its iteration
	}
	return look(all[n&3])
}

func ByGoto(n int, last *int) int {
again:
	x := n // heap: outlives its iteration
	n -= look(last) + look(&x)
	last = &x
	if n > 0 {
		goto again
	}
	return n
}
