// On riscv64 from rva22u64 on, a byte swap of 32 bits gives 0 if it is spilled halfway. That takes many of them on one line.
package main

import "math/bits"

//go:noinline
func sum(p *[4][10]uint32) uint32 {
	a0, a1, a2, a3, a4, a5, a6, a7, a8, a9 := p[0][0], p[0][1], p[0][2], p[0][3], p[0][4], p[0][5], p[0][6], p[0][7], p[0][8], p[0][9]
	b0, b1, b2, b3, b4, b5, b6, b7, b8, b9 := p[1][0], p[1][1], p[1][2], p[1][3], p[1][4], p[1][5], p[1][6], p[1][7], p[1][8], p[1][9]
	c0, c1, c2, c3, c4, c5, c6, c7, c8, c9 := p[2][0], p[2][1], p[2][2], p[2][3], p[2][4], p[2][5], p[2][6], p[2][7], p[2][8], p[2][9]
	d0, d1, d2, d3, d4, d5, d6, d7, d8, d9 := p[3][0], p[3][1], p[3][2], p[3][3], p[3][4], p[3][5], p[3][6], p[3][7], p[3][8], p[3][9]
	return bits.ReverseBytes32(a0) + bits.ReverseBytes32(a1) + bits.ReverseBytes32(a2) + bits.ReverseBytes32(a3) + bits.ReverseBytes32(a4) + bits.ReverseBytes32(a5) + bits.ReverseBytes32(a6) + bits.ReverseBytes32(a7) + bits.ReverseBytes32(a8) + bits.ReverseBytes32(a9) + bits.ReverseBytes32(b0) + bits.ReverseBytes32(b1) + bits.ReverseBytes32(b2) + bits.ReverseBytes32(b3) + bits.ReverseBytes32(b4) + bits.ReverseBytes32(b5) + bits.ReverseBytes32(b6) + bits.ReverseBytes32(b7) + bits.ReverseBytes32(b8) + bits.ReverseBytes32(b9) + bits.ReverseBytes32(c0) + bits.ReverseBytes32(c1) + bits.ReverseBytes32(c2) + bits.ReverseBytes32(c3) + bits.ReverseBytes32(c4) + bits.ReverseBytes32(c5) + bits.ReverseBytes32(c6) + bits.ReverseBytes32(c7) + bits.ReverseBytes32(c8) + bits.ReverseBytes32(c9) + bits.ReverseBytes32(d0) + bits.ReverseBytes32(d1) + bits.ReverseBytes32(d2) + bits.ReverseBytes32(d3) + bits.ReverseBytes32(d4) + bits.ReverseBytes32(d5) + bits.ReverseBytes32(d6) + bits.ReverseBytes32(d7) + bits.ReverseBytes32(d8) + bits.ReverseBytes32(d9)
}

func main() {
	var table [4][10]uint32
	for i := range 40 {
		table[i/10][i%10] = 1 << 24
	}
	println("got", sum(&table), "want", 40)
}
