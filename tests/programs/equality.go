// Structs and arrays that are not plain memory, as operands of == and as map keys.
package main

type key struct {
	flag  bool
	id    int64
	_     int32
	words [9]uint16
	name  string
	scale float64
	extra any
}

func recovered(f func()) (failed bool) {
	defer func() { failed = recover() != nil }()
	f()
	return
}

func main() {
	zero := 0.0
	text := string([]byte{'a', 'b'})
	base := key{true, 1, 2, [9]uint16{8: 3}, "ab", zero, 4}
	same := key{true, 1, 9, [9]uint16{8: 3}, text, -zero, 4}
	variants := []key{same, base, base, base, base, base, base}
	variants[1].flag = false
	variants[2].id = 1 << 40
	variants[3].words[8] = 0
	variants[4].name = "ac"
	variants[5].scale = zero / zero
	variants[6].extra = uint(4)
	seen := map[[2]key]int{{base, base}: 1}
	for _, v := range variants {
		println(v == base, any(v) == any(base), [2]key{base, v} == [2]key{base, base}, seen[[2]key{base, v}])
	}

	// Comparison stops at the first difference, before it reaches a value that cannot be compared.
	base.extra, same.extra = []int{}, []int{}
	println(recovered(func() { _ = base == same }), recovered(func() { _ = seen[[2]key{base}] }))
	same.id++
	println(recovered(func() { _ = base == same }))
}
