// Switches of every size pick the first case that matches.
package main

type stringer interface{ String() string }
type named int

func (named) String() string { return "named" }

type other struct{ a, b, c int }

func (other) String() string { return "other" }

func dense(n int8) int {
	switch n {
	case -128, -127:
		return 1
	case -3:
		return 2
	case -2:
		fallthrough
	case -1:
		return 3
	case 0, 2, 4:
		return 4
	case 1, 3:
		return 5
	case 5:
		return 6
	default:
		return 0
	case 127:
		return 7
	}
}

// Its first cases share a table, with holes, and the rest lie far beyond it.
func mostlyDense(c rune) int {
	switch c {
	case -1:
		return 1
	case '\t', ' ', 0xa0, 0xfeff:
		return 2
	case '\n', 0x2028, 0x2029:
		return 3
	case '!', '#', '%':
		return 4
	case '(', ')':
		return 5
	case '+', '-', '/':
		return 6
	case '0', '1', '2':
		return 7
	}
	return 0
}

func sparse(n uint64) int {
	switch n {
	case 1:
		return 1
	case 1 << 20:
		return 2
	case 1 << 40:
		return 3
	case 1 << 63:
		return 4
	case 1<<64 - 1:
		return 5
	}
	return 0
}

func word(b []byte) int {
	switch string(b) {
	case "":
		return 1
	case "func", "goto", "case", "chan", "else":
		return 2
	case "cast":
		return 3
	case "a rather long case, longer than is compared inline":
		return 4
	case "interface":
		return 5
	}
	return 0
}

func kind(x any) string {
	switch x := x.(type) {
	case nil:
		return "nil"
	case int, uint:
		return "word"
	case int8, int16, int32, int64:
		return "sized"
	case string:
		return x
	case other:
		return "concrete first"
	case stringer:
		return x.String()
	case named:
		return "shadowed"
	case error:
		return "error"
	}
	return "unknown"
}

func instance[T any](x T) string {
	switch any(x).(type) {
	case int:
		return "int"
	case stringer:
		return "stringer"
	case T:
		return "itself"
	}
	return "none"
}

func main() {
	sum := 0
	for n := -128; n < 128; n++ {
		sum = sum*3%1000003 + dense(int8(n))
	}
	println(sum, sparse(0), sparse(1<<40), sparse(1<<63), sparse(1<<64-1))
	for c := rune(-3); c < 0x10000; c++ {
		if kind := mostlyDense(c); kind != 0 {
			print(c, ":", kind, " ")
		}
	}
	println(mostlyDense(-1 << 31))
	for _, s := range []string{"", "chan", "cast", "cask", "interface", "interfacE", "a rather long case, longer than is compared inline"} {
		print(word([]byte(s)))
	}
	println()
	// Enough rounds for the runtime to fill its caches.
	for round := range 5000 {
		for _, x := range []any{nil, 1, int16(1), "text", other{}, named(1), 1.5} {
			if k := kind(x); round == 4999 {
				println(k)
			}
		}
	}
	println(instance(1), instance(named(1)), instance(1.5), instance[any](nil), instance[any](2))
}
