// Code that an array's length mentions is checked before types are known, and must still run as written.
package main

import "unsafe"

type table [len(handlers)]int

var handlers = [...]func() int{func() int { return len(table{}) }, func() int { return count + 1 }}

var count = 6

func words() (r [unsafe.Sizeof(alias)]int) {
	r[7] = 5
	return
}

var alias = words

func main() {
	step := 3
	type local [unsafe.Sizeof(func(l local) { step += l[0] })]int
	step++
	println(handlers[0](), handlers[1](), alias()[7], len(local{}), step)

	const huge = 1e600000000
	println(int(huge / 1e599999998))
	switch c := complex(float64(step), 0); c {
	case 4, 4:
		println("four")
	}
}
