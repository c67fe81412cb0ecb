// Range analysis must allow for variables that wrap, and folding for the values at the edges.
package main

import (
	"fmt"
	"math"
	"math/bits"
)

type integer interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64
}

//go:noinline
func hide[T any](x T) T { return x }

func upward[T integer](from, to, step T) (signs string) {
	for i := from; i <= to && len(signs) < 5; i += step {
		signs += fmt.Sprint(i >= from)[:1]
	}
	for i := from; i < to && len(signs) < 10; i += 3 {
		signs += fmt.Sprint(i < from)[:1]
	}
	return
}

func downward[T integer](from, to T) (signs string) {
	for i := from; i >= to && len(signs) < 5; i-- {
		signs += fmt.Sprint(i <= from)[:1]
	}
	for i := from; i > to && len(signs) < 10; i -= 2 {
		signs += fmt.Sprint(i > from)[:1]
	}
	return
}

func facts[T integer](x, y T) (out []bool) {
	if x < y {
		out = append(out, y-x > 0, x+1 <= y, x-1 < y, x < y+1, -x > -y, x*2 < y*2, x/2 <= y/2, (x+y)/2 >= x)
	}
	if x+1 > y {
		out = append(out, x >= y, x-y >= 0)
	}
	if x < 0 {
		out = append(out, -x > 0, x%4 <= 0, x>>1 < 0, x/-x < 0)
	}
	return append(out, x&y <= x, x|y >= x, x<<1>>1 == x, x*3/3 == x, x%8 == x&7, T(uint8(x)) == x, x%6 == 0, x%7 == 3)
}

func edges[T integer](least, most T) {
	fmt.Println(upward(most-2, most, 1), upward(hide(most-4), hide(most), hide[T](3)), downward(least+3, least))
	sum := uint32(0)
	for _, x := range []T{least, least + 1, 0, 1, most/2 + 1, most - 1, most} {
		for _, y := range []T{least, 0, 2, most - 1, most} {
			for _, fact := range facts(x, y) {
				sum *= 31
				if fact {
					sum++
				}
			}
		}
	}
	fmt.Println(sum)
}

func guarded(s []int, i, n int) (v int) {
	defer func() {
		if recover() != nil {
			v = -1
		}
	}()
	if i+n < len(s) && i >= 0 && n >= 0 {
		return s[i+n]
	}
	if i < len(s) {
		return s[i%len(s)]
	}
	return 0
}

func shrinking(s []int) (sum int) {
	defer func() { recover() }()
	for i := range s {
		sum += s[i]
		s = s[:len(s)-1]
	}
	return -1
}

func floats[F float32 | float64](zero, nan F) {
	minus := -zero
	sign := func(x F) bool { return math.Signbit(float64(x)) }
	fmt.Println(sign(minus+0), sign(minus*1), sign(0-zero), sign(minus-0), sign(zero*-1), sign(-(zero - zero)))
	fmt.Println(sign(min(zero, minus)), sign(max(minus, zero)), min(nan, 1), max(1, nan), nan*0, nan-nan)
	fmt.Println(!(nan < 1), nan >= 1, nan == nan, nan != nan, any(nan) == any(nan), [1]F{nan} == [1]F{nan})
	pick := zero
	if minus <= zero {
		pick = minus
	}
	m := map[F]int{zero: 1}
	m[minus]++
	m[nan]++
	m[nan]++
	fmt.Println(sign(pick), len(m), m[0])
	clear(m)
	fmt.Println(len(m))
}

func main() {
	edges[int8](math.MinInt8, math.MaxInt8)
	edges[uint8](0, math.MaxUint8)
	edges[int16](math.MinInt16, math.MaxInt16)
	edges[uint16](0, math.MaxUint16)
	edges[int32](math.MinInt32, math.MaxInt32)
	edges[uint32](0, math.MaxUint32)
	edges[int64](math.MinInt64, math.MaxInt64)
	edges[uint64](0, math.MaxUint64)
	s := []int{1, 2, 3, 4}
	fmt.Println(guarded(s, hide(math.MaxInt), hide(2)), guarded(s, hide(-1), 0), guarded(s, 1, 2), shrinking(s))
	floats[float32](0, float32(math.NaN()))
	floats(0, math.NaN())
	big := hide(uint64(1<<63 + 1<<39 + 1))
	fmt.Println(float32(big), float32(float64(big)), float32(int64(big>>1)), uint64(hide(1.5e19)), uint32(hide(float32(4e9))))
	fmt.Println(bits.RotateLeft8(hide[uint8](0x81), hide(-9)), bits.Len16(uint16(hide(1<<16))), bits.TrailingZeros8(uint8(hide(256))))
	x, n := hide(uint32(0x80000001)), hide(uint(32))
	fmt.Println(x<<n|x>>(32-n), x<<(n+1)|x>>(31-n), x<<(n&63), int32(x)>>(n<<27), x>>uint8(n*8), uint64(x+x)>>1, int64(int8(x>>24))>>n)
}
