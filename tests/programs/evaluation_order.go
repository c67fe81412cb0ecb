// Calls run from left to right, and the variables around them are read afterwards.
package main

type pair struct{ a, b int }

type table [12]int

var trace string

func note(s string, n int) int { trace += s; return n }

func set(p *int, n int) bool { *p = n; return true }

func decoded() (int, bool) {
	var v int
	return v, set(&v, 7)
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return
}

func main() {
	println(decoded())

	s := []int{0, 0, 0}
	s[note("a", 0)], s[note("b", 1)] = note("c", 5), note("d", 6)
	println(trace, s[0], s[1])

	i := 0
	i, s[i] = 2, 9
	println(i, s[0], s[2])

	var nowhere *pair
	println(panics(func() { s[1], nowhere.a = 4, 1 }), s[1])

	x, y := table{1}, table{2}
	x, y = y, x
	x = table{y[0], x[0]}
	println(x[0], x[1], y[0])

	m := map[string]int{}
	zero := 0
	println(panics(func() { m["k"] /= zero }), len(m))
	m["k"] += note("e", 3)
	m["k"] <<= 2
	println(m["k"])

	long := make([]int, 41)
	for i := range long {
		long[i] = i
	}
	*(*[40]int)(long[1:]) = *(*[40]int)(long)
	*(*[3]int)(long[1:]) = *(*[3]int)(long)
	println(long[2], long[3], long[40])

	rows := []table{{1}, {2}}
	rows = append(rows[:0], rows[1], rows[0])
	println(rows[0][0], rows[1][0])

	for i, v := range x {
		x[1] = 100
		if i == 1 {
			println(v)
		}
	}
}
