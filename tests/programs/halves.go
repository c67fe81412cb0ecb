// 64-bit integers, which a 32-bit processor keeps in two registers, and arguments that go on the stack.
package main

import (
	"math"
	"math/bits"
	"runtime"
	"sync/atomic"
)

var edges = []uint64{
	0, 1, 2, 31, 32, 33, 63, 64, 65, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 32, 1<<32 + 5,
	1<<53 + 1, 1<<63 - 1, 1 << 63, 1<<64 - 1, 0x0123456789abcdef, 0xfedcba9876543210, 0xffffffff00000000,
}

var hash uint64

//go:noinline
func note(x uint64) { hash = (hash^x^hash>>29)*0x9e3779b97f4a7c15 + 1 }

func noteIf(holds bool) {
	if holds {
		note(1)
	}
	note(2)
}

func report(name string, each func(x, y uint64)) {
	hash = 0
	for _, x := range edges {
		for _, y := range edges {
			each(x, y)
		}
	}
	println(name, hash)
}

func failure(f func()) (text string) {
	defer func() { text = recover().(error).Error() }()
	f()
	return
}

type mixed struct {
	small byte
	wide  int64
	text  string
	real  float64
}

// Each result is in the place that the one before it had.
//
//go:noinline
func turn(tag byte, m mixed, n int64) (bool, mixed, int64) {
	return m.wide < n, mixed{m.small + tag, n, m.text, -m.real}, m.wide
}

var counter struct {
	flag  bool
	total atomic.Int64
}

func main() {
	report("sums", func(x, y uint64) { note(x + y); note(x - y); note(-x); note(x + 1<<32); note(x - 7) })
	report("products", func(x, y uint64) {
		note(x * y)
		note(uint64(uint32(x)) * uint64(uint32(y)))
		note(uint64(int64(int32(x)) * int64(int32(y))))
		high, _ := bits.Mul64(x, y)
		note(high)
	})
	report("quotients", func(x, y uint64) {
		note(x/10 ^ x%7 ^ x/(1<<33+1))
		note(uint64(int64(x)/1000 ^ int64(x)%-9 ^ int64(x)/(1<<40)))
		noteIf(x%6 == 0)
		noteIf(int32(x)%12 == 0)
		if y != 0 {
			note(x/y ^ x%y<<1)
			note(uint64(int64(x)/int64(y) ^ int64(x)%int64(y)<<1))
		}
		if int32(y) != 0 {
			note(uint64(int32(x)/int32(y))<<32 ^ uint64(int32(x)%int32(y)) ^ uint64(uint32(x)/uint32(y)))
		}
	})
	report("shifts", func(x, y uint64) {
		note(x<<y ^ x>>y<<1 ^ uint64(int64(x)>>y)<<2)
		note(uint64(uint32(x)<<y) ^ uint64(int16(x)>>y) ^ uint64(uint8(x)>>uint32(y)))
		note(x<<1 ^ x<<32 ^ x>>47 ^ uint64(int64(x)>>35))
		note(bits.RotateLeft64(x, int(int8(y))) ^ bits.RotateLeft64(x, 32))
	})
	report("orders", func(x, y uint64) {
		noteIf(x < y)
		noteIf(x >= y)
		noteIf(int64(x) <= int64(y))
		noteIf(int64(x) < 0)
		noteIf(x == y)
		note(min(x, y) ^ uint64(max(int64(x), int64(y))))
	})
	report("bits", func(x, y uint64) {
		note(uint64(bits.Len64(x)<<16 | bits.TrailingZeros64(y)<<8 | bits.OnesCount64(x^y)))
		note(bits.ReverseBytes64(x) &^ y)
	})
	report("floats", func(x, y uint64) {
		note(math.Float64bits(float64(x)) ^ math.Float64bits(float64(int64(y)))<<1)
		note(uint64(math.Float32bits(float32(x))) ^ math.Float64bits(float64(uint32(y))))
		note(uint64(float64(x>>1)) ^ uint64(int64(-float64(y>>2))) ^ uint64(uint32(float64(uint32(y)))))
	})
	report("calls", func(x, y uint64) {
		less, m, n := turn(1, mixed{2, int64(x), "a", 0.5}, int64(y))
		again, m, n := turn(3, m, n)
		noteIf(less != again)
		runtime.KeepAlive(n + 1)
		note(uint64(m.wide) ^ uint64(n)<<1 ^ uint64(m.small))
		note(uint64(counter.total.Add(int64(x))))
	})

	cells, far := make([]byte, 4), edges[13]
	println(failure(func() { cells[far]++ }))
	println(failure(func() { _ = cells[:-int64(far)] }))
	println(failure(func() { _ = make([]byte, far<<30) }))
}
