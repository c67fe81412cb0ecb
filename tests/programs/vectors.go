// Each loop is compiled twice, once with a call that keeps it scalar. The two must agree on the result, on any panic and on
// all of memory: at every short length, with slices that overlap, and next to pages that cannot be touched.
// The comment on a loop is what -m says of it.
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"syscall"
	"unsafe"
)

type pace interface{ step() }
type fast struct{}
type slow struct{}

func (fast) step() {}

//go:noinline
func (slow) step() {}

type integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

type buffer struct {
	bytes []byte
	key   byte
}

//go:noinline
func hide(b *buffer) *buffer { return b }

//go:noinline
func asString(b []byte) string { return string(b) }

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func add[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		d[i] = x[i] + y[i]
	}
	return 0
}

func scale[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] += v*T(k) - 3
	}
	return 0
}

func shifts[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	n := uint(k) & 127
	for i, v := range x { // vectorised
		p.step()
		d[i] = v>>3 ^ v<<2 ^ y[i]>>n
	}
	return 0
}

func limit[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	low := T(k)
	for i, v := range x { // vectorised
		p.step()
		d[i] = min(max(v, low), y[i])
	}
	return 0
}

func choose[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		if v < y[i] {
			d[i] = v ^ 5
		} else {
			d[i] = y[i] &^ v
		}
	}
	return 0
}

func falling[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i := len(x) - 1; i >= 0; i-- { // vectorised
		p.step()
		d[i] = x[i] - T(i)
	}
	return 0
}

func neighbours[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i := 1; i+1 < len(x); i++ { // vectorised
		p.step()
		d[i] = x[i-1] | x[i+1]
	}
	return 0
}

func sum[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	var total T
	for _, v := range x { // vectorised
		p.step()
		total += v
	}
	return int64(total)
}

func wideSum[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	total := k
	for _, v := range x { // vectorised
		p.step()
		total -= int64(v)
	}
	return total
}

func extremes[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	least, most := T(k), T(k>>3)
	for _, v := range x { // vectorised
		p.step()
		if v < least {
			least = v
		}
		most = max(most, v)
	}
	return int64(least) ^ int64(most)<<1
}

func count[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	var n int64
	for i, v := range x { // vectorised
		p.step()
		if v > y[i] || v == T(k) {
			n++
		}
	}
	return n
}

func parity[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	var odd T
	all := true
	for _, v := range x { // vectorised
		p.step()
		odd ^= v
		all = all && v != 7
	}
	return int64(odd) ^ bit(all)
}

func find[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	wanted := T(k)
	for i, v := range x { // vectorised
		p.step()
		if v == wanted {
			return int64(i)
		}
	}
	return -1
}

func findLast[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i := len(x) - 1; i >= 0; i-- { // vectorised
		p.step()
		if x[i] == 1 {
			return int64(i)
		}
	}
	return -1
}

func prefix[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	i := 0
	for ; i < len(x) && i < len(y) && x[i]&y[i] != 1; i++ { // vectorised
		p.step()
	}
	return int64(i)
}

func copyUntil[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	most := T(0)
	for i, v := range x { // vectorised
		p.step()
		if v == 1 {
			break
		}
		d[i], most = v, max(most, v)
	}
	return int64(most)
}

func pairs[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		d[i] = x[2*i] + x[2*i+1]
	}
	return 0
}

func interleave[P pace, T integer](d, x, y []T, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[2*i], d[2*i+1] = v, y[i]
	}
	return 0
}

func saturate[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		v := int(x[i]) + int(y[i])
		if v > 255 {
			v = 255
		}
		d[i] = uint8(v)
	}
	return 0
}

func mix[P pace](d []int16, x []int16, y []int16, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		v := int32(x[i]) - int32(y[i])
		if v < -32768 {
			v = -32768
		} else if v > 32767 {
			v = 32767
		}
		d[i] = int16(v)
	}
	return 0
}

func clip[P pace](d []uint8, x []int32, y []uint8, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = uint8(max(0, min(v>>4, 255)))
	}
	return 0
}

func mean[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		d[i] = uint8((uint(x[i]) + uint(y[i]) + 1) / 2)
	}
	return 0
}

func blend[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	a := uint32(uint8(k))
	for i := range d { // vectorised
		p.step()
		d[i] = uint8((uint32(x[i])*a + uint32(y[i])*(255-a)) / 255)
	}
	return 0
}

func grey[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		d[i] = uint8((77*uint32(x[4*i]) + 150*uint32(x[4*i+1]) + 29*uint32(x[4*i+2]) + 128) >> 8)
	}
	return 0
}

func third[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		p := x[3*i : 3*i+3]
		d[i] = uint8((int(p[0]) + int(p[1]) + int(p[2])) / 3)
	}
	return 0
}

func swapChannels[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i := 0; i+3 < len(x); i += 4 { // vectorised
		p.step()
		d[i], d[i+1], d[i+2], d[i+3] = x[i+2], x[i+1], x[i], 255
	}
	return 0
}

func triple[P pace](d []uint16, x []uint16, y []uint16, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[3*i], d[3*i+1], d[3*i+2] = v, v+y[i], v-y[i]
	}
	return 0
}

func lower[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i, c := range x { // vectorised
		p.step()
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		d[i] = c
	}
	return 0
}

func hex[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		high, low := v>>4+'0', v&15+'0'
		if high > '9' {
			high += 39
		}
		if low > '9' {
			low += 39
		}
		d[2*i], d[2*i+1] = high, low
	}
	return 0
}

func distance[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	total := 0
	for i, v := range x { // vectorised
		p.step()
		e := int(v) - int(y[i])
		if e < 0 {
			e = -e
		}
		total += e
	}
	return int64(total)
}

func dot16[P pace](d []uint8, x []int16, y []int16, k int64) int64 {
	var p P
	var narrow int32
	var wide int64
	for i, v := range x { // vectorised
		p.step()
		narrow += int32(v) * int32(y[i])
		wide += int64(v) * int64(y[i])
	}
	return wide ^ int64(narrow)
}

func dot32[P pace](d []uint8, x []int32, y []int32, k int64) int64 {
	var p P
	var total int64
	for i, v := range x { // vectorised
		p.step()
		total += int64(v) * int64(y[i])
	}
	return total
}

func widen[P pace](d []int64, x []int8, y []uint16, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = int64(v) * int64(y[i])
	}
	return 0
}

func narrow[P pace](d []uint8, x []uint64, y []int32, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = uint8(v>>40) + uint8(y[i])
	}
	return 0
}

func ones[P pace](d []uint8, x []uint64, y []uint64, k int64) int64 {
	var p P
	n := 0
	for i, v := range x { // vectorised
		p.step()
		n += bits.OnesCount64(v & y[i])
	}
	return int64(n)
}

func onesEach[P pace](d []uint32, x []uint32, y []uint8, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = uint32(bits.OnesCount32(v)) + bits.RotateLeft32(v, 5) ^ bits.ReverseBytes32(v)
	}
	return 0
}

func words[P pace](d []uint32, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i := range d { // vectorised
		p.step()
		d[i] = binary.LittleEndian.Uint32(x[4*i:]) + 1
	}
	return 0
}

func smallCounter[P pace](d []int32, x []int32, y []int32, k int64) int64 {
	var p P
	for i := int32(k & 3); i < int32(len(x)); i++ { // vectorised
		p.step()
		d[i] = x[i] * i
	}
	return 0
}

func sumWhere[P pace](d []uint8, x []int32, y []int32, k int64) int64 {
	var p P
	total := 0
	for i, v := range x { // vectorised
		p.step()
		if v > 100 {
			total += int(y[i])
		}
	}
	return int64(total)
}

func fields[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	s := hide(&buffer{d, uint8(k)})
	for i := 0; i < len(s.bytes); i++ { // vectorised
		p.step()
		s.bytes[i] ^= s.key
	}
	return 0
}

func array[P pace](d []uint16, x []uint16, y []uint16, k int64) int64 {
	var p P
	a := (*[100]uint16)(d)
	for i := range a { // vectorised
		p.step()
		a[i] += x[i]
	}
	return 0
}

func text[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	s, n := asString(x), int64(0)
	for _, c := range s { // vectorised
		p.step()
		if c == ' ' {
			n++
		}
	}
	return n
}

func axpy[P pace](d []float32, x []float32, y []float32, k int64) int64 {
	var p P
	a := float32(k)
	for i, v := range x { // vectorised
		p.step()
		d[i] += a * v
	}
	return 0
}

func norm[P pace](d []float64, x []float64, y []float64, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = math.Sqrt(math.Abs(v)) / -y[i]
	}
	return 0
}

func relu[P pace](d []float32, x []float32, y []float32, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		if v < 0 {
			v = 0
		}
		d[i] = max(v, y[i])
	}
	return 0
}

func toFloat[P pace](d []float64, x []int16, y []float32, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = float64(v) * float64(y[i])
	}
	return 0
}

func toSample[P pace](d []int16, x []float32, y []float64, k int64) int64 {
	var p P
	for i, v := range x { // vectorised
		p.step()
		d[i] = int16(int32(v*8)) + int16(int32(float32(y[i])))
	}
	return 0
}

func above[P pace](d []uint8, x []float64, y []float64, k int64) int64 {
	var p P
	var n int64
	for i, v := range x { // vectorised
		p.step()
		if v >= y[i] {
			n++
		}
	}
	return n
}

func elseExtremes[P pace](d []uint8, x []uint16, y []uint16, k int64) int64 {
	var p P
	least, most := uint16(k), uint16(k>>4)+1
	for _, v := range x { // vectorised
		p.step()
		if v < least {
			least = v
		} else if v > most {
			most = v
		}
	}
	return int64(least)<<16 | int64(most)
}

func advancing[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	var total uint32
	for len(x) >= 2 { // vectorised
		p.step()
		total += uint32(binary.BigEndian.Uint16(x)) + uint32(bits.OnesCount8(x[0]))
		x = x[2:]
	}
	return int64(total) + int64(len(x))<<32
}

func findSmall[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i, n := int32(0), int32(len(y)); i < n; i++ { // vectorised
		p.step()
		if c := x[i]; c == '"' || c == '\\' {
			return int64(i)
		}
	}
	return -1
}

func maybeNil[P pace](d []uint8, x []int32, y []int32, k int64) int64 {
	var p P
	var a *[100]int32
	if len(y) >= 100 {
		a = (*[100]int32)(y)
	}
	total, exists := 0, a != nil
	for i, v := range x { // it would read what may not be there
		p.step()
		if exists && v > 0 {
			total += int(a[i])
		}
	}
	return int64(total)
}

func running[P pace](d []int32, x []int32, y []int32, k int64) int64 {
	var p P
	var total int32
	for i, v := range x { // an iteration needs a value from the one before
		p.step()
		total += v
		d[i] = total
	}
	return 0
}

func chained[P pace](d []int32, x []int32, y []int32, k int64) int64 {
	var p P
	for i := 3; i < len(d); i++ { // an iteration uses memory that a recent one wrote
		p.step()
		d[i] = d[i-3] + d[i-1]>>1
	}
	return 0
}

func floatSum[P pace](d []uint8, x []float32, y []float32, k int64) int64 {
	var p P
	var total float32
	for _, v := range x { // it would reorder float arithmetic
		p.step()
		total += v
	}
	return int64(math.Float32bits(total))
}

func someStores[P pace](d []int32, x []int32, y []int32, k int64) int64 {
	var p P
	for i, v := range x { // it stores to only some elements
		p.step()
		if v > 0 {
			d[i] = v
		}
	}
	return 0
}

func lookUp[P pace](d []uint8, x []uint8, y []uint8, k int64) int64 {
	var p P
	for i, v := range x { // a check depends on the data
		p.step()
		d[i] = y[v]
	}
	return 0
}

const page = 1 << 16

var arena, before, expected []byte
var seed uint64

func random(limit int) int {
	seed = seed*6364136223846793005 + 1442695040888963407
	return int(seed>>33) % limit
}

// place gives a slice at either end of the arena, or so near its middle that others overlap it.
func place[T any](length int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	start := []int{0, len(arena) - length*size, 1<<13 + size*random(40), 1 << 13, 1 << 15}[random(5)]
	start = min(start, len(arena)-length*size)
	return unsafe.Slice((*T)(unsafe.Pointer(&arena[min(start, len(arena)-size)])), length)
}

// tame makes floats ordinary numbers, since the bits of a NaN are open, and says whether they are floats.
func tame[T any](items []T) bool {
	for i := range items {
		switch item := any(&items[i]).(type) {
		case *float32:
			*item = float32(random(4000)-2000)/8 + 0.01
		case *float64:
			*item = float64(random(4000)-2000)/8 + 0.01
		}
	}
	switch any(items).(type) {
	case []float32, []float64:
		return true
	}
	return false
}

func outcome(run func() int64) (result any) {
	defer func() {
		if problem := recover(); problem != nil {
			result = problem.(error).Error()
		}
	}()
	return run()
}

func check[D, X, Y any](name string, vector, scalar func([]D, []X, []Y, int64) int64) {
	for round := range 260 {
		n := []int{round, round, round % 70, 900 + round}[round%4]
		length := func() int { return []int{n, n, n, n + 1, n - n/5, 2 * n, 3 * n, 4 * n, max(4*n-1, 0)}[random(9)] }
		for range 40 {
			word := []uint64{0, 1, 0x8000800080008000, 0x7fffffff7fffffff, 1<<64 - 1, seed}[random(6)]
			binary.LittleEndian.PutUint64(arena[8*random(len(arena)/8):], word)
		}
		d, x, y, k := place[D](length()), place[X](length()), place[Y](length()), []int64{1, 3, 200, int64(seed)}[random(4)]
		if tame(x) {
			x = slices.Clone(x)
		}
		if tame(y) {
			y = slices.Clone(y)
		}
		tame(d)
		copy(before, arena)
		want := outcome(func() int64 { return scalar(d, x, y, k) })
		copy(expected, arena)
		copy(arena, before)
		if got := outcome(func() int64 { return vector(d, x, y, k) }); got != want || !bytes.Equal(arena, expected) {
			fmt.Printf("%s of %T, lengths %d %d %d: %v, want %v\n", name, x, len(d), len(x), len(y), got, want)
			return
		}
		copy(arena, before)
	}
	checked++
}

var checked int

func checkEach[T integer]() {
	check("add", add[fast, T], add[slow, T])
	check("scale", scale[fast, T], scale[slow, T])
	check("shifts", shifts[fast, T], shifts[slow, T])
	check("limit", limit[fast, T], limit[slow, T])
	check("choose", choose[fast, T], choose[slow, T])
	check("falling", falling[fast, T], falling[slow, T])
	check("neighbours", neighbours[fast, T], neighbours[slow, T])
	check("sum", sum[fast, T], sum[slow, T])
	check("wideSum", wideSum[fast, T], wideSum[slow, T])
	check("extremes", extremes[fast, T], extremes[slow, T])
	check("count", count[fast, T], count[slow, T])
	check("parity", parity[fast, T], parity[slow, T])
	check("find", find[fast, T], find[slow, T])
	check("findLast", findLast[fast, T], findLast[slow, T])
	check("prefix", prefix[fast, T], prefix[slow, T])
	check("copyUntil", copyUntil[fast, T], copyUntil[slow, T])
	check("pairs", pairs[fast, T], pairs[slow, T])
	check("interleave", interleave[fast, T], interleave[slow, T])
}

func main() {
	pages, err := syscall.Mmap(-1, 0, 3*page, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	arena, before, expected = pages[page:2*page], make([]byte, page), make([]byte, page)
	if err := syscall.Mprotect(arena, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		panic(err)
	}
	for i := range arena {
		arena[i] = byte(random(256))
	}
	checkEach[int8]()
	checkEach[uint8]()
	checkEach[int16]()
	checkEach[uint16]()
	checkEach[int32]()
	checkEach[uint32]()
	checkEach[int64]()
	checkEach[uint64]()
	check("saturate", saturate[fast], saturate[slow])
	check("mix", mix[fast], mix[slow])
	check("clip", clip[fast], clip[slow])
	check("mean", mean[fast], mean[slow])
	check("blend", blend[fast], blend[slow])
	check("grey", grey[fast], grey[slow])
	check("third", third[fast], third[slow])
	check("swapChannels", swapChannels[fast], swapChannels[slow])
	check("triple", triple[fast], triple[slow])
	check("lower", lower[fast], lower[slow])
	check("hex", hex[fast], hex[slow])
	check("distance", distance[fast], distance[slow])
	check("dot16", dot16[fast], dot16[slow])
	check("dot32", dot32[fast], dot32[slow])
	check("widen", widen[fast], widen[slow])
	check("narrow", narrow[fast], narrow[slow])
	check("ones", ones[fast], ones[slow])
	check("onesEach", onesEach[fast], onesEach[slow])
	check("words", words[fast], words[slow])
	check("smallCounter", smallCounter[fast], smallCounter[slow])
	check("sumWhere", sumWhere[fast], sumWhere[slow])
	check("fields", fields[fast], fields[slow])
	check("array", array[fast], array[slow])
	check("text", text[fast], text[slow])
	check("axpy", axpy[fast], axpy[slow])
	check("norm", norm[fast], norm[slow])
	check("relu", relu[fast], relu[slow])
	check("toFloat", toFloat[fast], toFloat[slow])
	check("toSample", toSample[fast], toSample[slow])
	check("above", above[fast], above[slow])
	check("elseExtremes", elseExtremes[fast], elseExtremes[slow])
	check("advancing", advancing[fast], advancing[slow])
	check("findSmall", findSmall[fast], findSmall[slow])
	check("maybeNil", maybeNil[fast], maybeNil[slow])
	check("running", running[fast], running[slow])
	check("chained", chained[fast], chained[slow])
	check("floatSum", floatSum[fast], floatSum[slow])
	check("someStores", someStores[fast], someStores[slow])
	check("lookUp", lookUp[fast], lookUp[slow])
	fmt.Println(checked, "loops agree")
}
