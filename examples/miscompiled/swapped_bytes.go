// On arm64, this becomes a 32-bit REV16, though the second mask keeps higher bits too.
package main

//go:noinline
func swapped(x uint64) uint64 { return uint64(uint32(x&0xff00ff00)>>8) | (x&0xffff000000ff00ff)<<8 }

func main() {
	println("got", swapped(1<<48), "want", 1<<56)
}
