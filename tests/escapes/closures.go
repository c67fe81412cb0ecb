// A closure and the variables that it shares.
package p

//go:noinline
func call(f func()) { f() }

func Called() int {
	n := 0               // frame
	call(func() { n++ }) // frame
	return n
}

func Returned() func() int {
	n := 0                              // heap: held by
	return func() int { n++; return n } // heap: returned
}

func Started() {
	n := 0              // heap: held by
	go func() { n++ }() // heap: runtime.newproc keeps it
}

func DeferredInLoop(count int) {
	n := 0 // heap: held by
	for range count {
		defer func() { n++ }() // heap: runtime.deferproc keeps it
	}
}
