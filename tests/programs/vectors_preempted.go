// Goroutines that never leave their vector loops are stopped for each collection, and go on with all their lanes intact.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

//go:noinline
func work(d, x []int32, k int32) (total int64) {
	for i, v := range x {
		d[i] = v*k + 1
		total += int64(v ^ k)
	}
	return total
}

func spin(n int, k int32, stop *atomic.Bool) {
	d, x := make([]int32, n), make([]int32, n)
	for i := range x {
		x[i] = 8
	}
	for !stop.Load() {
		if work(d, x, k) != int64(n)*int64(8^k) || d[n/2+5] != 8*k+1 {
			panic("a lane was lost")
		}
	}
}

func main() {
	runtime.GOMAXPROCS(2)
	var stop atomic.Bool
	var group sync.WaitGroup
	for k, n := range []int{100, 4000, 300000} {
		group.Go(func() { spin(n, int32(k), &stop) })
	}
	for range 12 {
		runtime.GC()
	}
	stop.Store(true)
	group.Wait()
	println("done")
}
