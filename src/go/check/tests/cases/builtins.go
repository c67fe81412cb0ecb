package p

func array() [3]int { return [3]int{} }

func valid(s []byte, m map[int]int, ch chan<- int, p *[4]int) {
	s = append(s, "text"...)
	copy(s, "text")
	delete(m, 1)
	clear(m)
	close(ch)
	var _ [len(p)]int = [4]int{}
	var _ [int(max(1, 2.0))]int = [2]int{}
	var _ complex64 = complex(float32(1), 2)
	var _ *float64 = new(1.5)
	_ = make([]int, 1.0, 2)
}

func wrong(s []int, m map[int]int, ch <-chan int, f float32, d float64) {
	_ = append(1, 2)       // ERROR is not a slice
	_ = append(s, "a")     // ERROR in argument to append
	_ = cap(m)             // ERROR with a capacity
	_ = len(s, s)          // ERROR too many arguments
	copy(s, "text")        // ERROR is not a slice of int
	delete(s, 1)           // ERROR is not a map
	close(ch)              // ERROR a channel that can be sent to
	clear(1)               // ERROR a map or a slice
	_ = complex(f, d)      // ERROR mismatched types
	_ = real(f)            // ERROR is not a complex number
	_ = min(s)             // ERROR is not ordered
	_ = make(int)          // ERROR cannot make int
	_ = make([]int)        // ERROR needs 2 or 3 arguments
	_ = make([]int, 2, 1)  // ERROR larger than capacity
	_ = len                // ERROR must be called
	const _ = len(array()) // ERROR is not constant
}
