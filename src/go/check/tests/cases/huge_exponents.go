package p

// A duplicate key shows that two conditions are equal, so each map asserts its second one.
var (
	_ = map[bool]int{false: 0, 1e600000000/1e599999999 == 10: 0}
	_ = map[bool]int{false: 0, 1e-100000*1e100002 == 100: 0}
	_ = map[bool]int{false: 0, 1e-600000000 > 0 && -1e600000000 < -1e599999999: 0}
	_ = map[bool]int{false: 0, 1e600000000+1 == 1e600000000: 0}
	_ = map[bool]int{false: 0, 0x1p16384*2 == 0x1p16385 && 0x1p16385/2 == 0x1p16384: 0}
	_ = map[bool]int{false: 0, 0x3p100000-0x1p100000 == 0x1p100001: 0}
	_ = map[bool]int{false: 0, float64(1e-100000) == 0: 0}
	_ = map[bool]int{false: 0, 1e-1000000000 == 0: 0}
	_ = map[bool]int{false: 0, imag(0x1p100001i/(0x1p100000+0x1p100000i)) == 1: 0}
	_ = map[bool]int{false: 0, 1e100000 == 1e100001: 0} // ERROR duplicate key
)

const (
	largest     = 0x1p2147483646
	_           = largest * 2   // ERROR overflows
	_           = 1e1000000000  // ERROR too large
	_       int = 1e-100000     // ERROR truncated
	_           = 1e100000 << 1 // ERROR must be an integer
)

var _ = 1e100000 // ERROR overflows
