// The few operands that the stock compiler reads before the calls to their right, and their neighbours that it does not.
package main

type lexer struct {
	text string
	at   int
}

type spot struct{ x, y int }

var (
	l     lexer
	at    int
	key   uint64
	lines = [2]chan int{make(chan int, 1), make(chan int, 1)}
)

func reset() { l, at, key = lexer{"abcdefgh", 1}, 1, 1 }

//go:noinline
func scan() int {
	l.at, at, key = 3, 3, 3
	return 5
}

func first(x any, _ int) any { return x }

func main() {
	reset()
	println(l.text[l.at-1 : scan()])
	reset()
	println(l.text[at:scan()])

	reset()
	byInt := map[int][]int{}
	byInt[at] = append(byInt[at], scan())
	reset()
	byWord := map[uint64][]int{}
	byWord[key] = append(byWord[key], scan())
	reset()
	byWord[key+10] = append(byWord[key+10], scan())
	println(len(byInt[1]), len(byWord[3]), len(byWord[11]))

	reset()
	bySpot := map[spot]int{}
	bySpot[spot{at, 0}] = scan()
	reset()
	println(bySpot[spot{at, 0}]+scan(), bySpot[spot{3, 0}])

	reset()
	bytes := []byte("a")
	println(map[string]int{"a": 1, "b": 2}[string(bytes)] + copy(bytes, "b"))

	reset()
	println(first(spot{at, 0}, scan()).(spot).x)
	reset()
	println(first(at, scan()).(int))
	reset()
	println(spot{at, 5} == spot{1, scan()})

	reset()
	select {
	case lines[at&2>>1] <- scan():
	default:
	}
	println(len(lines[0]), len(lines[1]))

	reset()
	println([]int{at, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, scan()}[0])
}
