// A closure made for one case sees what the body of an earlier clause assigns later.
package main

var kept func() int

func keep(f func() int) int {
	kept = f
	return 1
}

func inSwitch(tag int) int {
	x := 1
	switch tag {
	default:
		x = 2
	case keep(func() int { return x }):
	}
	return kept()
}

func inSelect() int {
	x := 1
	ready, never := make(chan int), chan int(nil)
	close(ready)
	select {
	case <-ready:
		x = 3
	case never <- keep(func() int { return x }):
	}
	return kept()
}

func main() { println(inSwitch(0), inSelect()) }
