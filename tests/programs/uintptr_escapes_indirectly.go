// A function that is marked uintptrescapes may be called through a local variable.
package main

import "unsafe"

//go:noinline
func deepen(n int) int {
	var pad [64]int
	if n > 0 {
		pad[n%64] = deepen(n - 1)
	}
	return pad[1]
}

//go:uintptrescapes
func set(address uintptr, depth int) {
	deepen(depth)
	*(*int)(unsafe.Pointer(address)) = depth
}

type procedure struct{}

//go:uintptrescapes
func (procedure) call(address uintptr, depth int) { set(address, depth) }

func main() {
	var a, b int
	function := set
	function(uintptr(unsafe.Pointer(&a)), 100)
	var caller interface{ call(uintptr, int) } = procedure{}
	caller.call(uintptr(unsafe.Pointer(&b)), 2000)
	println(a, b)
}
