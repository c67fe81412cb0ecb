// Tracebacks name inlined calls and their lines, and show the arguments that are still known.
package main

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"unsafe"
)

//go:noinline
func where() {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	var places []string
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if name, ok := strings.CutPrefix(frame.Function, "main."); ok {
			places = append(places, fmt.Sprint(name, ":", frame.Line))
		}
	}
	fmt.Println(places)
}

func inner()  { where() }
func middle() { inner() }
func outer()  { middle() }

type cell struct{ next *cell }

func follow(c *cell) *cell    { return c.next }
func at(s []int, i int) int   { return s[i] }
func second(s []int) int      { return at(s, 1) }
func twoOn(first *cell) *cell { return follow(follow(first)) }

//go:noinline
func failing(f func()) {
	defer func() {
		fmt.Println(recover())
		where()
	}()
	f()
}

//go:noinline
func shown(a, b int, s []byte) int {
	fmt.Println(regexp.MustCompile(`main\.shown\(.*\)`).FindString(string(debug.Stack())))
	sink = s
	return a + b
}

var sink any
var leaf = twoOn

func main() {
	outer()
	failing(func() { sink = twoOn(&cell{}) })
	failing(func() { sink = second(make([]int, 1)) })
	shown(1, 255, nil)
	// Its first instruction is that of an inlined call, and can fault.
	fmt.Println(runtime.FuncForPC(**(**uintptr)(unsafe.Pointer(&leaf))).Name())
}
