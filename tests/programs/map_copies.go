// Code that is made for one type of map agrees with the runtime's own, and shows in no traceback.
package main

import (
	"math"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"strconv"
	"strings"
)

type point struct{ x, y int }

type named struct {
	name string
	n    int8
}

// agree adds half of the keys in a loop and half by reflection, and looks all of them up in both ways.
func agree[K comparable, E any](key func(int) K) {
	for _, size := range []int{0, 4, 8, 9, 200} {
		m := map[K]E{}
		var element E
		mirror := reflect.ValueOf(m)
		for i := range size {
			if k := key(i); i%2 == 0 {
				m[k] = element
			} else {
				mirror.SetMapIndex(reflect.ValueOf(&k).Elem(), reflect.ValueOf(element))
			}
		}
		runtime.GC()
		for i := range size + 20 {
			k := key(i)
			if _, ok := m[k]; ok != (i < size) || mirror.MapIndex(reflect.ValueOf(&k).Elem()).IsValid() != ok {
				println(mirror.Type().String(), "of", size, "is wrong about", i)
			}
		}
		print(len(m), " ")
	}
	println()
}

func floats() {
	m := map[float64]int{}
	for _, key := range []float64{0, math.NaN(), math.NaN(), math.Copysign(0, -1)} {
		m[key]++
	}
	for key, count := range m {
		if key == 0 {
			println(len(m), count, math.Signbit(key))
		}
	}
}

func unhashable(m map[any]int, writes bool) {
	defer func() {
		println(recover() != nil)
		callers := make([]uintptr, 20)
		frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
		for more := true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); strings.Contains(frame.Function, "[") {
				println("shown:", frame.Function)
			} else if frame.Function == "runtime.mapassign" {
				println(frame.Function)
			}
		}
	}()
	for _, key := range []any{1, []int{}} {
		if writes {
			m[key] = 1
		} else {
			_ = m[key]
		}
	}
}

func race(writes bool) {
	runtime.GOMAXPROCS(4)
	m := map[point]int{}
	for i := range 64 {
		m[point{i, 0}] = 0
	}
	go func() {
		for i := 0; ; i++ {
			m[point{i & 63, 0}] = i
		}
	}()
	for i, sum := 0, 0; ; i++ {
		if writes {
			m[point{i & 63, 0}] = i
		} else if sum += m[point{i & 63, 0}]; sum == -1 {
			return
		}
	}
}

func main() {
	if len(os.Args) > 1 {
		race(os.Args[1] == "writes")
	}
	targets := make([]int, 300)
	agree[uint8, int](func(i int) uint8 { return uint8(i) })
	agree[int16, string](func(i int) int16 { return int16(-i) })
	agree[[3]byte, bool](func(i int) [3]byte { return [3]byte{1, 2, byte(i)} })
	agree[[3]int32, int](func(i int) [3]int32 { return [3]int32{-1, 2, int32(i)} })
	agree[point, [40]int](func(i int) point { return point{i % 7, i / 7} })
	agree[[3]int, struct{}](func(i int) [3]int { return [3]int{2: i} })
	agree[[2]*int, *int](func(i int) [2]*int { return [2]*int{1: &targets[i]} })
	agree[named, int](func(i int) named { return named{strconv.Itoa(i / 2), int8(i % 2)} })
	agree[[20]string, int](func(i int) [20]string { return [20]string{19: strconv.Itoa(i)} })
	agree[any, int](func(i int) any { return point{i, i} })
	floats()
	unhashable(nil, false)
	unhashable(map[any]int{}, true)
	for _, mode := range []string{"writes", "reads"} {
		output, _ := exec.Command(os.Args[0], mode).CombinedOutput()
		first, _, _ := strings.Cut(string(output), "\n")
		println(first, strings.Contains(string(output), "mapa"))
	}
}
