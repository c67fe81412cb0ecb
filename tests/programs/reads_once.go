// What one read of shared memory gave must not change, though another goroutine keeps writing there.
package main

import "runtime"

var level int

// The flags of the comparison do not last to its second reader.
//
//go:noinline
func twoChoices(shared *int, a, b, c int) (int, int) {
	low := *shared < 50
	first := a
	if low {
		first = b
	}
	second := (first*a ^ b) * first
	c += second >> 40
	if low {
		second = c
	}
	return first, second
}

// The load's only use is in a cycle that has two entries.
//
//go:noinline
func inTangle(turns int) int {
	seen := level
	sum := 0
	if turns&1 == 0 {
		goto count
	}
look:
	sum += seen
count:
	if turns--; turns > 0 {
		goto look
	}
	return sum
}

//go:noinline
func set(shared *int, n int) { *shared = n }

func main() {
	runtime.GOMAXPROCS(2)
	shared := &level
	started := make(chan bool)
	go func() {
		close(started)
		for {
			set(shared, 7)
			set(shared, 700)
		}
	}()
	<-started
	choices, tangle := true, true
	for range 3_000_000 {
		first, second := twoChoices(shared, 3, 4, 5)
		choices = choices && (first == 4) == (second == 5)
		sum := inTangle(21)
		tangle = tangle && (sum == 0 || sum == 21*7 || sum == 21*700)
	}
	println(choices, tangle)
}
