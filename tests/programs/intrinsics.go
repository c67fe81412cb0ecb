// Each function that becomes an op agrees with its Go code, which a func value reaches.
package main

import (
	"math"
	"math/bits"
	"sync/atomic"
)

var words = []uint64{0, 1, 0x80, 0x100, 0x8000, 0x12345678, 1 << 32, 0xfedcba9876543210, math.MaxUint64}
var floats = []float64{0, math.Copysign(0, -1), 0.5, -0.5, 2.5, -3.5, 1e300, math.Inf(1)}
var checks int

//go:noinline
func same[T, R comparable](name string, direct R, code func(T) R, x T) {
	checks++
	if direct != code(x) {
		println(name, "differs")
	}
}

//go:noinline
func hide[F any](f F) F { return f }

func pair(a, b uint64) [2]uint64 { return [2]uint64{a, b} }

func divide(hi, lo, y uint64) (message string) {
	defer func() { message = recover().(error).Error() }()
	bits.Div64(hi, lo, y)
	return
}

func main() {
	for _, x := range words {
		same("TrailingZeros64", bits.TrailingZeros64(x), bits.TrailingZeros64, x)
		same("TrailingZeros16", bits.TrailingZeros16(uint16(x)), bits.TrailingZeros16, uint16(x))
		same("Len32", bits.Len32(uint32(x)), bits.Len32, uint32(x))
		same("Len8", bits.Len8(uint8(x)), bits.Len8, uint8(x))
		same("OnesCount64", bits.OnesCount64(x), bits.OnesCount64, x)
		same("ReverseBytes32", bits.ReverseBytes32(uint32(x)), bits.ReverseBytes32, uint32(x))
		for _, y := range words {
			k := -int(y % 100)
			if bits.RotateLeft16(uint16(x), k) != hide(bits.RotateLeft16)(uint16(x), k) ||
				pair(bits.Add64(x, y, y&1)) != pair(hide(bits.Add64)(x, y, y&1)) ||
				pair(bits.Sub64(x, y, y&1)) != pair(hide(bits.Sub64)(x, y, y&1)) ||
				pair(bits.Mul64(x, y)) != pair(hide(bits.Mul64)(x, y)) ||
				x < y && pair(bits.Div64(x, ^x, y)) != pair(hide(bits.Div64)(x, ^x, y)) {
				println(x, y, "differ")
			}
		}
	}
	for _, x := range floats {
		same("Floor", math.Floor(x), math.Floor, x)
		same("Ceil", math.Ceil(x), math.Ceil, x)
		same("RoundToEven", math.RoundToEven(x), math.RoundToEven, x)
		same("Float64bits", math.Float64bits(math.Trunc(x)), math.Float64bits, hide(math.Trunc)(x))
	}
	println(checks, math.FMA(hide(0.1), 10, -1) > 0)
	println(divide(1, 0, 0))
	println(divide(1, 0, 1))

	var n int32 = 12
	println(atomic.AddInt32(&n, -2), atomic.OrInt32(&n, 5), atomic.AndInt32(&n, 6), atomic.SwapInt32(&n, 9))
	println(atomic.CompareAndSwapInt32(&n, 8, 1), atomic.CompareAndSwapInt32(&n, 9, 2), atomic.LoadInt32(&n))
}
