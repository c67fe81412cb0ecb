package p

import "unsafe"

type celsius float64

type tagged struct {
	a int `tag`
}

type numbers []int

func valid(c celsius, t *tagged, s []int, both chan int) {
	_ = float64(c)
	_ = (*struct{ a int })(t)
	_ = [2]int(s)
	_ = []rune("text")
	_ = uintptr(unsafe.Pointer(t))
	var _ numbers = s
	var _ <-chan int = both
	const _ float32 = 1e38
}

func wrong(c celsius, t tagged, s []int, in <-chan int, boxed any) {
	var _ float64 = c         // ERROR as float64 value
	var _ struct{ a int } = t // ERROR cannot use t
	var _ chan int = in       // ERROR cannot use in
	var _ int = boxed         // ERROR need type assertion
	var _ int = nil           // ERROR cannot use nil
	_ = string(s)             // ERROR cannot convert
	_ = [2]uint(s)            // ERROR cannot convert
	_ = complex128(c)         // ERROR cannot convert
	_ = int(1.5)              // ERROR truncated
	_ = float32(1e39)         // ERROR overflows
}
