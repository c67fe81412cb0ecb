// The patterns of package unsafe, with a move of the stack or a collection at the worst moment.
package main

import (
	"reflect"
	"runtime"
	"syscall"
	"unsafe"
	"weak"
)

//go:noinline
func deepen(n int) int {
	var pad [64]int
	if n > 0 {
		pad[n%64] = deepen(n - 1)
	}
	return pad[1]
}

// Runs f at many depths of a new stack, so that at some depth each call in it has to move the stack.
func everywhere(f func() bool) bool {
	done, all := make(chan bool), true
	for depth := range 300 {
		go func() { done <- below(depth, f) }()
		all = <-done && all
	}
	return all
}

//go:noinline
func below(depth int, f func() bool) bool {
	if depth == 0 {
		return f()
	}
	return below(depth-1, f)
}

var offsets = map[string]uintptr{"second": 8}

//go:noinline
func rest(s string) (b []byte) {
	from, to := (*reflect.StringHeader)(unsafe.Pointer(&s)), (*reflect.SliceHeader)(unsafe.Pointer(&b))
	to.Len, to.Data, to.Cap = from.Len-1, from.Data, from.Len-1
	to.Data++
	return b
}

//go:noinline
func tail(name string) []byte { return rest("<" + name) }

//go:noinline
func last(s []int) *int {
	return (*int)(unsafe.Pointer((*reflect.SliceHeader)(unsafe.Pointer(&s)).Data + uintptr(len(s)-1)*8))
}

//go:noinline
func nine() *int { return last([]int{7, 8, 9}) }

var watch weak.Pointer[[4]int]

//go:noinline
func fresh() reflect.Value {
	object := new([4]int)
	watch = weak.Make(object)
	return reflect.ValueOf(object)
}

func survives() bool {
	runtime.GC()
	return watch.Value() != nil
}

//go:noinline
func second(_ unsafe.Pointer, is bool) bool { return is }

type procedure struct{}

//go:uintptrescapes
func (procedure) call(args ...uintptr) {
	deepen(500)
	*(*int)(unsafe.Pointer(args[0])) = len(args)
}

type holder struct {
	flag  float64
	links [2]*int
}

func main() {
	word, number := tail("word"), nine()
	deepen(3)
	println(string(word), *number)

	println(second(unsafe.Pointer(fresh().Pointer()+8), survives()))
	var list []int
	header, alive := (*reflect.SliceHeader)(unsafe.Pointer(&list)), false
	header.Data, alive = fresh().Pointer(), survives()
	println(alive, list != nil)

	println(everywhere(func() bool {
		var pair [2]int
		*(*int)(unsafe.Pointer(uintptr(unsafe.Pointer(&pair)) + offsets["second"])) = 1
		return pair[1] == 1
	}))
	println(everywhere(func() bool {
		var now syscall.Timespec
		syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, 0, uintptr(unsafe.Pointer(&now)), offsets["none"])
		return now.Sec != 0
	}))

	var a, b int
	procedure{}.call(uintptr(unsafe.Pointer(&a)), 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3)
	procedure.call(procedure{}, uintptr(unsafe.Pointer(&b)))
	println(a, b)

	println(everywhere(func() bool {
		var x, y int
		held := holder{1, [2]*int{&x, &y}}
		return unchanged(&held)
	}))
}

//go:noinline
func unchanged(p *holder) bool {
	whole, links := *p, p.links
	deepen(20)
	return whole == *p && links == p.links
}
