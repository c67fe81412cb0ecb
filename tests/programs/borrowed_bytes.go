// []byte(s) shares the string's bytes only where nothing can tell.
package main

import "runtime"

//go:noinline
func sum(b []byte) (total int) {
	for _, c := range b {
		total += int(c)
	}
	return total
}

//go:noinline
func sumOfRest(b []byte) int { return sum(b[1:]) }

//go:noinline
func spoil(b []byte, depth int) {
	if depth > 0 {
		spoil(b[1:], depth-1)
	} else {
		b[0] = '!'
	}
}

//go:noinline
func same(b []byte) []byte { return b }

//go:noinline
func isNil(b []byte) bool { return b == nil }

//go:noinline
func fill(to, from []byte) { copy(to, from) }

//go:noinline
func letters(n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = 'a' + byte(i%26)
	}
	return string(b)
}

// The text of one iteration is still read in the next.
//
//go:noinline
func lagging() (total int) {
	var previous []byte
	for _, r := range "xyz" {
		text := string(r) + "-"
		total = 1000*total + sum(previous)
		previous = []byte(text)
	}
	return total
}

func main() {
	s, empty := letters(100), ""
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	total := sumOfRest([]byte(s))
	runtime.ReadMemStats(&after)
	println(total, after.Mallocs-before.Mallocs, isNil([]byte(empty)), isNil([]byte(letters(0))))

	spoil([]byte(s), 2)
	same([]byte(s))[3] = '!'
	fill([]byte(s), []byte("!!"))
	_ = append([]byte(s)[:4], '!')
	clear([]byte(s))
	println(s[:6], lagging())
}
