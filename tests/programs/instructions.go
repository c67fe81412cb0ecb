// The shapes that each processor has instructions for. Every group prints a hash of its results.
package main

import (
	"math"
	"math/bits"
	"sync/atomic"
)

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

var numbers = []uint64{0, 1, 2, 7, 8, 31, 32, 63, 64, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 1<<31 - 1, 1 << 31, 1<<32 - 1,
	1<<63 - 1, 1 << 63, 1<<64 - 1, 0x0123456789abcdef, 0xfedcba9876543210}

var floats = []float64{0, math.Copysign(0, -1), 0.5, -1.5, 2.5, 0.1, 100, 1 << 24, -1e9, math.Inf(1), math.NaN()}

var hash uint64

//go:noinline
func note[T integer](results ...T) {
	for _, result := range results {
		hash = (hash^uint64(result))*0x100000001b3 ^ hash>>29
	}
}

//go:noinline
func noteTruths(truths ...bool) {
	for _, truth := range truths {
		if truth {
			note[uint8](1)
		} else {
			note[uint8](2)
		}
	}
}

//go:noinline
func noteFloats(results ...float64) {
	for _, result := range results {
		if result != result {
			result = 42
		}
		note(math.Float64bits(result))
	}
}

func report(name string) {
	println(name, hash)
	hash = 0
}

//go:noinline
func arithmetic[T integer](x, y T) {
	note(x+y, x-y, x*y, -x, ^x, x&^y, x|^y, x^^y, x+1, x-100, 5-x, x*3, x*24, x*17, x*100, x&0x3c, x|0x70, x^0x55, x&(x-1), x&-x)
	note(x+y<<2, x-y>>3, x&(y<<1), x^y>>5, x+x*y, y-x*y, x>>2&7, x&7<<3, x<<3>>5, x/7, x%7, x/8, x%8, min(x, y), max(x, y))
	note(x<<uint64(y), x>>uint64(y), x<<(uint64(y)&7), x>>(uint8(y)&31), x|1<<(uint64(y)&7), x&^(1<<(uint64(y)&63)))
	note(int64(x)+int64(y)<<2, int64(x)-int64(y), int64(x)*int64(y), int64(x+y), int64(x>>1), int64(x)<<7, int64(x)>>3, int64(uint8(x>>4)))
	noteTruths(x == y, x < y, y <= x, x < 0, 77 < x, x >= 100, x&4 != 0, x&y == 0, x&0x30 == 0, x%6 == 0, x>>(uint64(y)&7)&1 != 0)
	if y != 0 {
		note(x/y, x%y)
	}
	a, b, c := x, y, x
	if x < y {
		a++
		b = -b
	}
	if x&0x40 != 0 {
		c = ^y
	}
	note(a, b, c)
}

//go:noinline
func words(x, y uint64) {
	note(x+0xfff000, x-0x1001, x&0xff00ff00ff00ff00, x|1<<40, x&^(1<<40), x^0x123456789, x&0xffffffff, x&0xfffffff0)
	note(x<<13|y>>51, x&^0xff00|(y&0xff)<<8, x&^0xfff|y>>20&0xfff, x^bits.RotateLeft64(y, 9), uint64(int64(x)<<20>>40))
	noteTruths(x&(1<<40) != 0, x == 1<<40, int64(x) > -4096, uint32(x) == 0x80000000)
	n := int(y)
	note(bits.RotateLeft64(x, n), uint64(bits.RotateLeft32(uint32(x), -n)), uint64(bits.RotateLeft16(uint16(x), n)), uint64(bits.RotateLeft8(uint8(x), 3)))
	note(bits.ReverseBytes64(x), uint64(bits.ReverseBytes32(uint32(x))), uint64(bits.ReverseBytes16(uint16(x))))
	for _, count := range []int{bits.Len64(x), bits.Len32(uint32(x)), bits.Len16(uint16(x)), bits.Len8(uint8(x)),
		bits.TrailingZeros64(x), bits.TrailingZeros32(uint32(x)), bits.TrailingZeros16(uint16(x)), bits.TrailingZeros8(uint8(x)),
		bits.OnesCount64(x), bits.OnesCount32(uint32(x)), bits.OnesCount16(uint16(x)), bits.LeadingZeros64(x)} {
		note(int64(count))
	}
	high, low := bits.Mul64(x, y)
	sum, carry := bits.Add64(x, y, 0)
	more, carry := bits.Add64(high, 0, carry)
	rest, borrow := bits.Sub64(x, y, carry)
	less, borrow := bits.Sub64(0, low, borrow)
	note(high, low, sum, more, carry, rest, less, borrow)
	if x < y {
		quotient, remainder := bits.Div64(x, low, y)
		note(quotient, remainder)
	}
	noteFloats(float64(x), float64(float32(x)), float64(int64(x)), float64(float32(int32(x))), float64(uint32(x)))
}

//go:noinline
func reals[T float32 | float64](x, y T) {
	noteFloats(float64(x+y), float64(x-y), float64(x*y), float64(x/y), float64(-x), float64(min(x, y)), float64(max(x, y)), float64(x*0.3), float64(x+100))
	noteTruths(x == y, x != y, x < y, x <= y, x > 0, x <= 0, 0 < x, !(x < y), x == 0)
	z := y
	if x < y {
		z = x
	}
	a, b := float64(x), float64(y)
	noteFloats(float64(z), math.Sqrt(a), math.Abs(a), math.Floor(a), math.Ceil(a), math.Trunc(a), math.RoundToEven(a), math.FMA(a, b, 0.1), math.Copysign(a, -1))
	if b == b {
		noteFloats(math.Copysign(a, b))
	}
	if x > -2e9 && x < 2e9 {
		note(int64(x), int64(int32(x)), int64(uint64(x*x)), int64(uint64(x*x+9.3e18)))
	}
}

type block[T any] struct {
	before byte
	inner  T
	after  byte
}

//go:noinline
func copyAndClear[T comparable](to, from *block[T]) {
	to.inner = from.inner
	var zero T
	noteTruths(to.inner == from.inner, to.inner == zero)
	from.inner = zero
	noteTruths(from.inner == zero, to.before == 1, to.after == 2, from.before == 3, from.after == 4)
}

func blocks[T comparable](bytes func(*T) []byte) {
	to, from := &block[T]{before: 1, after: 2}, &block[T]{before: 3, after: 4}
	for index := range bytes(&from.inner) {
		bytes(&from.inner)[index] = byte(index%251 + 1)
	}
	copyAndClear(to, from)
	note(bytes(&to.inner)...)
}

type far struct {
	first  int64
	_      [5000]byte
	middle [4]int16
	_      [1 << 24]byte
	last   [2]uint64
	real   float32
}

//go:noinline
func distant(p *far, index int) {
	p.first, p.middle[index], p.last[0], p.last[1], p.real = -1, -2, 3, 4, 0.5
	p.last[index&1] += 10
	noteFloats(float64(p.real))
	note(p.first, int64(p.middle[index]), int64(p.last[0]), int64(p.last[1]))
}

//go:noinline
func atomics(x, y uint64) {
	wide, narrow := x, uint32(x)
	note(atomic.AddUint64(&wide, y), atomic.SwapUint64(&wide, y), atomic.LoadUint64(&wide))
	note(atomic.AddUint32(&narrow, uint32(y)), atomic.AndUint32(&narrow, uint32(x)), atomic.OrUint32(&narrow, 6), atomic.SwapUint32(&narrow, 0))
	noteTruths(atomic.CompareAndSwapUint64(&wide, x, 0), atomic.CompareAndSwapUint32(&narrow, uint32(y), 9))
	note(wide, uint64(narrow))
}

func pairs[T integer](name string, group func(x, y T)) {
	for _, x := range numbers {
		for _, y := range numbers {
			group(T(x), T(y))
		}
	}
	report(name)
}

func main() {
	pairs("int8", arithmetic[int8])
	pairs("int16", arithmetic[int16])
	pairs("int32", arithmetic[int32])
	pairs("int64", arithmetic[int64])
	pairs("uint8", arithmetic[uint8])
	pairs("uint16", arithmetic[uint16])
	pairs("uint32", arithmetic[uint32])
	pairs("uint64", arithmetic[uint64])
	pairs("words", words)
	pairs("atomics", atomics)

	for _, x := range floats {
		for _, y := range floats {
			reals(x, y)
			reals(float32(x), float32(y))
		}
	}
	report("floats")

	blocks(func(p *[3]byte) []byte { return p[:] })
	blocks(func(p *[7]byte) []byte { return p[:] })
	blocks(func(p *[13]byte) []byte { return p[:] })
	blocks(func(p *[16]byte) []byte { return p[:] })
	blocks(func(p *[21]byte) []byte { return p[:] })
	blocks(func(p *[33]byte) []byte { return p[:] })
	blocks(func(p *[192]byte) []byte { return p[:] })
	blocks(func(p *[195]byte) []byte { return p[:] })
	blocks(func(p *[301]byte) []byte { return p[:] })
	blocks(func(p *[4099]byte) []byte { return p[:] })
	report("blocks")

	distant(new(far), 3)
	report("distant")
}
