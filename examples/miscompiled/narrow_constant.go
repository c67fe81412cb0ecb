// On amd64, a 32-bit constant that is found late is sign-extended when a 64-bit operation absorbs it.
package main

// The byte is read only while instructions are chosen, after the zero extension has been dropped.
func late() uint64 {
	text, i := "\x80", 0
	return uint64(^uint32(text[i]) & 0xfffffff0)
}

//go:noinline
func add(x uint64) uint64 { return x + late() }

//go:noinline
func or(x uint64) uint64 { return x | late() }

//go:noinline
func scale(x uint64) uint64 { return x + 8*late() }

//go:noinline
func shift() uint64 { return late() << 4 }

func main() {
	const n = 0xffffff70
	println("got", add(0), "want", n)
	println("got", or(0), "want", n)
	println("got", scale(0), "want", 8*n)
	println("got", shift(), "want", n<<4)
}
