// What callers learn from the summaries of their callees.
package p

type box struct{ p *int }

var global *int

//go:noinline
func look(p *int) int { return *p }

//go:noinline
func same(p *int) *int { return p }

//go:noinline
func keepContents(b *box) { global = b.p }

//go:noinline
func (b *box) set(p *int) { b.p = p }

//go:noinline
func ping(p *int, n int) {
	if n > 0 {
		pong(p, n-1)
	}
}

//go:noinline
func pong(p *int, n int) {
	if n == 7 {
		global = p
	}
	ping(p, n)
}

func ThroughResult() *int {
	look(same(new(int)))  // frame
	return same(new(int)) // heap: returned
}

func ContentsOnly() {
	x := 1       // heap: command-line-arguments.keepContents keeps it
	b := box{&x} // frame
	keepContents(&b)
}

func IntoLocalBox() int {
	var b box // frame
	x := 1    // frame
	b.set(&x)
	return *b.p
}

func IntoCallersBox(b *box) {
	b.set(new(int)) // heap: stored where the caller
}

func RoundACycle() {
	ping(new(int), 3) // heap: command-line-arguments.ping keeps it
}
