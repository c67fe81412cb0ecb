// Functions whose fast paths run without their frames, caught on those paths and between them.
package main

import "runtime"

type node struct {
	next  *node
	items []int
	count int
}

//go:noinline
func deep(n int) int {
	var room [64]int
	if n == 0 {
		runtime.GC()
		return 0
	}
	room[n%64] = deep(n - 1)
	return room[n%64] + 1
}

// The slow path moves the stack and rejoins the fast one, with the arguments saved in the caller's frame.
//
//go:noinline
func bump(n *node, by *int) int {
	if n.count%64 == 63 {
		n.count += deep(n.count) - n.count
	}
	n.count += *by
	return n.items[n.count%4]
}

//go:noinline
func link(n, next *node) { n.next = next }

//go:noinline
func push(n *node, item int) { n.items = append(n.items, item) }

//go:noinline
func divide(n *node, by int) int { return n.count / by }

func fails(what string, work func()) {
	defer func() {
		deep(500)
		var callers [8]uintptr
		frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
		for {
			frame, more := frames.Next()
			if frame.Function[0] == 'm' || !more {
				println(what, "in", frame.Function, "-", recover().(error).Error())
				return
			}
		}
	}()
	work()
}

func main() {
	local, one := node{items: []int{1, 2, 3, 4}}, 1
	sum := 0
	for range 1000 {
		sum += bump(&local, &one)
	}
	println(sum, local.count)

	done := make(chan bool)
	go func() {
		for range 20 {
			runtime.GC()
		}
		close(done)
	}()
	for running := true; running; {
		var list *node
		for i := range 1000 {
			head := new(node)
			link(head, list)
			push(head, i)
			list = head
		}
		for sum = 0; list != nil; list = list.next {
			sum += list.items[0]
		}
		select {
		case <-done:
			running = false
		default:
			running = sum == 499500
		}
	}
	println(sum)

	fails("nil", func() { bump(nil, &one) })
	fails("nil after the frame", func() { bump(&node{count: 63}, nil) })
	fails("bounds", func() { bump(&node{}, &one) })
	fails("zero", func() { divide(&local, 0) })
}
