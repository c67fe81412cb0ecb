// Floats that are copied to and from bytes at odd addresses, where not every processor can load or store one.
package main

import "unsafe"

type pair struct{ x, y float64 }

type large struct {
	x    float64
	rest [26]float32
}

//go:noinline
func writePair(b []byte, x float64) {
	p := pair{x + 1, x + 2}
	*(*[16]byte)(b) = *(*[16]byte)(unsafe.Pointer(&p))
}

//go:noinline
func readPair(b []byte) float64 {
	var p pair
	*(*[16]byte)(unsafe.Pointer(&p)) = [16]byte(b)
	return p.x + p.y
}

//go:noinline
func readLarge(b []byte) float64 {
	var l large
	*(*[112]byte)(unsafe.Pointer(&l)) = [112]byte(b)
	return l.x + 1
}

var bytes = make([]byte, 128)

func main() {
	writePair(bytes[1:], 10)
	println(int(readPair(bytes[1:])), int(readLarge(bytes[1:])))
}
