// A closure and its variables share an allocation, but only where that keeps nothing alive for longer.
package main

import (
	"runtime"
	"testing"
	"weak"
)

type thing struct{ words [8]int }

var (
	escaped func() int
	other   func() int
	count   *int
)

//go:noinline
func counter(start int) func() int {
	n, flips, text := start, false, ""
	return func() int {
		n++
		flips = !flips
		if flips {
			text = "odd"
		}
		return n + len(text)
	}
}

//go:noinline
func twoClosures() {
	sum, last := 0, int8(0)
	escaped = func() int { sum++; last = 1; return sum }
	other = func() int { sum += 10; last += 2; return sum + int(last) }
}

//go:noinline
func oneVariableManyClosures() (all []func() int) {
	shared := 0
	for i := range 3 {
		own := i
		all = append(all, func() int { own += 10; shared++; return 100*own + shared })
	}
	return all
}

//go:noinline
func newThing() (*thing, weak.Pointer[thing]) {
	t := new(thing)
	return t, weak.Make(t)
}

//go:noinline
func isFreed(w weak.Pointer[thing]) bool {
	escaped = nil
	runtime.GC()
	return w.Value() == nil
}

//go:noinline
func makerGoesOnWithOne() bool {
	t, w := newThing()
	n := 0
	escaped = func() int { n += t.words[0]; t = nil; return n }
	return isFreed(w) && n == 0
}

//go:noinline
func makerGoesOnWithoutRecord() bool {
	t, w := newThing()
	n := 0
	escaped = func() int { n++; return t.words[0] }
	return isFreed(w) && n == 0
}

//go:noinline
func closureGoesOnWithOne() {
	t, w := newThing()
	n := 0
	escaped = func() int {
		if t.words[0]++; n < 0 {
			t = nil
		}
		if isFreed(w) {
			n++
		}
		return n
	}
}

//go:noinline
func closureGoesOnWithoutRecord() {
	t, w := newThing()
	n := 0
	escaped = func() int {
		if t.words[0]++; isFreed(w) {
			n++
		}
		return n
	}
}

//go:noinline
func addressOutlivesClosure() weak.Pointer[thing] {
	t, w := newThing()
	n := 0
	escaped = func() int { count = &n; return t.words[0] }
	return w
}

var cleaned = make(chan bool)

// AddCleanup refuses a function whose record points to the object.
//
//go:noinline
func cleanupSeesVariable() {
	t := new(thing)
	runtime.AddCleanup(t, func(int) { cleaned <- t == nil }, 0)
	t = nil
}

func main() {
	next := counter(5)
	runtime.GC()
	println(next(), next(), int(testing.AllocsPerRun(10, func() { escaped = counter(1) })))
	println(int(testing.AllocsPerRun(10, twoClosures)), escaped(), other(), escaped())
	for _, f := range oneVariableManyClosures() {
		print(f(), " ")
	}
	println(makerGoesOnWithOne(), makerGoesOnWithoutRecord())
	closureGoesOnWithOne()
	println(escaped())
	closureGoesOnWithoutRecord()
	println(escaped())
	w := addressOutlivesClosure()
	escaped()
	println(isFreed(w), *count)
	cleanupSeesVariable()
	runtime.GC()
	println(<-cleaned)
}
