// Each iteration has its own variables, and a range over a function is left in every way.
package main

func upTo(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func search(want int) (found int) {
	defer func() { found *= 10 }()
outer:
	for i := range upTo(5) {
		for j := range upTo(5) {
			defer func() { found++ }()
			switch {
			case j > i:
				continue outer
			case i*j == want:
				return i + j
			case i == 3:
				goto missing
			}
		}
	}
missing:
	return -100
}

func main() {
	var funcs []func() int
	for i := 0; i < 3; i++ {
		funcs = append(funcs, func() int { return i })
	}
	for i := 0; i < 3; funcs, i = append(funcs, func() int { return i }), i+1 {
		i += 0
	}
	for _, f := range funcs {
		print(f(), " ")
	}
	println(search(4), search(99))

	defer func() { println(recover().(error).Error()) }()
	for i, r := range "aé\xff世" {
		print(i, ":", r, " ")
	}
	for i, b := range []byte("é") {
		print(i, ":", b, " ")
	}
	for i := range uint8(2) {
		print(i)
	}
	println()

	c := make(chan int, 3)
	for done := false; !done; {
		select {
		case c <- len(c):
		case <-(chan int)(nil):
		default:
			done = true
		}
	}
	close(c)
	for v := range c {
		print(v)
	}
	println()

	for range func(yield func() bool) { yield(); yield() } {
		break
	}
}
