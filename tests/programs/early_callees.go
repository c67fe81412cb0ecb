// What is called is read before the arguments' calls if it holds a call itself, and after them otherwise.
package main

type shower interface{ show(int) }
type pair struct{ x, y int }
type number int

func (p pair) show(int)   { print(p.x) }
func (n number) show(int) { print(n) }

type holder struct {
	act    func(int)
	inner  shower
	pair   pair
	at     *pair
	number int
	shower
}

var (
	held holder
	acts []func(int)
)

func set(n int) {
	p := pair{n, 0}
	held = holder{p.show, p, p, &p, n, p}
	acts = []func(int){p.show}
}

//go:noinline
func change() int  { set(1); return 0 }
func get() *holder { return &held }
func zero() int    { return 0 }

func generic[T shower](p *T) { shower(*p).show(change()) }

func each(cases ...func()) {
	for _, it := range cases {
		set(0)
		it()
	}
	println()
}

func main() {
	each(
		func() { get().act(change()) },
		func() { get().inner.show(change()) },
		func() { get().show(change()) },
		func() { acts[zero()](change()) },
		func() { acts[len(acts)-1](change()) },
		func() { shower(get().at).show(change()) },
		func() { defer get().act(change()) },
		func() { defer shower(get().pair).show(change()) },
		func() { shower(held.pair).show(change()) },
		func() { shower(number(held.number)).show(change()) },
	)
	each(
		func() { held.act(change()) },
		func() { held.inner.show(change()) },
		func() { get().pair.show(change()) },
		func() { (get().pair.show)(change()) },
		func() { shower.show(get().inner, change()) },
		func() { shower(held.at).show(change()) },
		func() { defer shower(held.pair).show(change()) },
		func() { generic(&held.pair) },
	)
}
