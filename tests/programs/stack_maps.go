// The collector finds every pointer that a frame needs, and none that it is done with, while stacks move.
package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"weak"
)

type node struct {
	value int
	next  *node
}

//go:noinline
func fresh(value int) *node { return &node{value: value} }

// churn grows the stack, and fills freed memory with something else.
//
//go:noinline
func churn(depth int) int {
	var pad [64]int
	if depth == 0 {
		runtime.GC()
		for range 200 {
			fresh(-1)
		}
		return 0
	}
	pad[depth%64] = depth
	return churn(depth-1) + pad[0]
}

// More pointers than registers change places on each turn.
func rotate(turns int) int {
	a, b, c, d, e, f, g, h := fresh(1), fresh(2), fresh(3), fresh(4), fresh(5), fresh(6), fresh(7), fresh(8)
	i, j, k, l, m, n, o, p := fresh(9), fresh(10), fresh(11), fresh(12), fresh(13), fresh(14), fresh(15), fresh(16)
	sum := 0
	for turn := range turns {
		if turn%3 == 0 {
			churn(turn * 20)
		}
		sum = sum*3%1000003 + a.value + i.value
		a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p = b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, a
	}
	return sum
}

type bundle struct {
	nodes [3]*node
	name  string
}

//go:noinline
func onTheStack(in bundle, a, b, c, d, e, f, g, h, i, j *node) (out bundle, last *node) {
	churn(300)
	in.nodes[0] = fresh(a.value + b.value + c.value + d.value + e.value + f.value + g.value + h.value + i.value)
	return in, j
}

// Each link is in a frame, and only the next frame's points to it.
//
//go:noinline
func chain(depth int, above *node) int {
	if depth == 0 {
		churn(500)
		sum := 0
		for ; above != nil; above = above.next {
			sum += above.value
		}
		return sum
	}
	link := node{depth, above}
	return chain(depth-1, &link)
}

//go:noinline
func isAlive[T any](watch weak.Pointer[T]) bool { return watch.Value() != nil }

//go:noinline
func forgets() (whileNeeded, afterwards bool) {
	big := new([1 << 16]int)
	watch := weak.Make(big)
	runtime.GC()
	whileNeeded = isAlive(watch)
	big[1]++
	runtime.GC()
	return whileNeeded, isAlive(watch)
}

//go:noinline
func recovers(from *node) (result *node) {
	defer func() {
		recover()
		churn(400)
	}()
	result = fresh(77)
	result.value += from.value
	return nil
}

// The loop calls nothing, so only a signal can stop it, with its one pointer in a register.
func preempted() int {
	var stop atomic.Bool
	var done sync.WaitGroup
	got := 0
	done.Go(func() {
		held := fresh(42)
		for !stop.Load() {
			held.next = nil
		}
		got = held.value
	})
	for range 3 {
		runtime.Gosched()
		churn(0)
	}
	stop.Store(true)
	done.Wait()
	return got
}

func main() {
	debug.SetGCPercent(1)
	fmt.Println(rotate(20))
	out, last := onTheStack(bundle{[3]*node{nil, fresh(20), fresh(30)}, fmt.Sprint("b", 1)},
		fresh(1), fresh(2), fresh(3), fresh(4), fresh(5), fresh(6), fresh(7), fresh(8), fresh(9), fresh(10))
	churn(600)
	fmt.Println(out.nodes[0].value, out.nodes[1].value, out.nodes[2].value, out.name, last.value)
	fmt.Println(chain(100, fresh(1000)))
	fmt.Println(forgets())
	fmt.Println(recovers(nil).value)
	fmt.Println(preempted())
}
