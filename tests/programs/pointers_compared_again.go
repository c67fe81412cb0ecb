// A pointer that is loaded only to be compared, before and after the stack moves.
package main

var levels int

//go:noinline
func descend(n int) int {
	var filler [128]int
	if n > 0 {
		filler[n%128] = descend(n - 1)
	}
	return filler[levels%128]
}

func move() {
	levels = 4*levels + 16
	descend(levels)
}

//go:noinline
func twice(p **int, q *int) (before, after int) {
	loaded := *p
	if loaded == q {
		before = descend(0) + 1
	}
	move()
	if loaded == q {
		after = descend(0) + 1
	}
	return
}

//go:noinline
func inLoop(list []*int, i int, q *int) (count int) {
	loaded := list[i]
	for range i + 2 {
		if q == loaded {
			count++
		}
		move()
	}
	return
}

func main() {
	x := 1
	p := &x
	println(twice(&p, &x))
	println(inLoop([]*int{nil, &x}, 1, &x))
}
