package p

func valid(i int, f float64, boxed any, run func(), u uint8) {
	_ = f / 0
	_ = boxed == i && run != nil
	_ = u << i
	var _ [^uint8(1)]int = [254]int{}
	var _ [-7 / 2 * -1]int = [3]int{}
}

func wrong(i int, f float64, run func(), u uint8) {
	_ = i + f      // ERROR mismatched types
	_ = i / 0      // ERROR division by zero
	_ = u + 256    // ERROR overflows
	_ = !i         // ERROR operator ! is not defined
	_ = ^f         // ERROR operator ^ is not defined
	_ = *i         // ERROR cannot dereference
	_ = ~i         // ERROR outside a constraint
	_ = run == run // ERROR only be compared with nil
	_ = nil == nil // ERROR not defined
	_ = 1i < 2i    // ERROR operator < is not defined
	_ = i << f     // ERROR shift count
	i + 1          // ERROR is not used
	_ = iota       // ERROR outside a constant declaration
}
