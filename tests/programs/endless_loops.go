// The collector must be able to stop every loop, whatever it holds.
package main

import "runtime"

type pair struct{ a, b *int }
type wide struct{ words [40]*int }

var (
	one     *int
	many    [8]*int
	small   pair
	large   wide
	never   bool
	started = make(chan bool)
)

func store(p *int) {
	started <- true
	for {
		one = p
	}
}

func storeMany(p *int) {
	started <- true
	for {
		many[0], many[1], many[2], many[3], many[4], many[5], many[6], many[7] = p, p, p, p, p, p, p, p
	}
}

//go:noinline
func clearUnless(stop bool, p *wide) {
	started <- true
	for !stop {
		*p = wide{}
	}
}

func copySmall(p *pair) {
	started <- true
	for {
		small = *p
	}
}

func copyLarge(p *wide) {
	started <- true
	for {
		large = *p
	}
}

func clearLarge() {
	started <- true
	for {
		large = wide{}
	}
}

func twoEntries(p, q *int) {
	started <- true
	if never {
		goto second
	}
first:
	one = p
second:
	many[0] = q
	goto first
}

func empty() {
	started <- true
	for {
	}
}

func main() {
	runtime.GOMAXPROCS(2)
	p := new(int)
	for _, loop := range []func(){
		func() { store(p) },
		func() { storeMany(p) },
		func() { clearUnless(never, new(wide)) },
		func() { copySmall(&pair{p, p}) },
		func() { copyLarge(new(wide)) },
		clearLarge,
		func() { twoEntries(p, new(int)) },
		empty,
	} {
		go loop()
		<-started
	}
	runtime.GC()
	println("collected")
}
