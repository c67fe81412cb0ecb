// Where an address can go from one function.
package p

var global *int

//go:noinline
func look(p *int) int { return *p }

func Local() int {
	x := 1 // frame
	return look(&x)
}

func Returned() *int {
	x := 1 // heap: returned
	return &x
}

func Stored() {
	global = new(int) // heap: stored
}

func HandedOut(out **int) {
	*out = new(int) // heap: stored where the caller
}

func Unknown(f func(*int)) {
	f(new(int)) // heap: passed to an unknown function
}

func Sent(c chan *int) {
	c <- new(int) // frame; heap: runtime.chansend1 keeps it
}

func InMap(m map[int]*int) {
	m[0] = new(int) // heap: stored
}

func Held() **int {
	inner := new(int) // heap: held by
	outer := inner    // heap: returned
	return &outer
}

func EitherOne(first bool) int {
	x := 1 // frame
	y := 2 // frame
	p := &x
	if first {
		p = &y
	}
	return look(p)
}
