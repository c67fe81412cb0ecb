// Types, methods and control flow that meet generics and iterators at odd angles.
package main

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"runtime"
	"unsafe"
)

type box[T any] struct{ v T }

func (b box[T]) Get() T   { return b.v }
func (b *box[U]) Set(v U) { b.v = v }

type alias[T any] = box[[]T]

type outer struct {
	*alias[int]
	fmt.Stringer
}

type name string

var nameless fmt.Stringer = (*name)(nil)

func (n name) String() string { return "<" + string(n) + ">" }

func kind[T, U any](x any) string {
	switch x.(type) {
	case T:
		return "T"
	case U, []T:
		return "U"
	case int:
		return "int"
	case nil:
		return "nil"
	}
	return "other"
}

func local[T any]() any {
	type inner struct{ box[T] }
	return func() any { type deep []inner; return box[deep]{} }()
}

func shadowed() (any, any) {
	type t int
	first := box[t]{}
	{
		type t int
		return first, box[t]{}
	}
}

func sizes[T any]() (uintptr, uintptr) {
	var s struct {
		a byte
		t T
		z struct{}
	}
	return unsafe.Sizeof(s), unsafe.Offsetof(s.t)
}

func convert[From int8 | float64 | uint64, To uint8 | float32 | int64](x From) To {
	return To(x) + 100/3
}
func half[T int | float64]() T                                 { return T(7) / 2 }
func head[S string | []byte](s S) (S, byte, []byte)            { return s[:1], s[1], append([]byte("x"), s...) }
func length[A [2]int | *[3]int | []int | map[int]int](a A) int { return len(a) }
func same[T comparable](a, b T) (equal bool, err any) {
	defer func() { err = recover() }()
	return a == b, nil
}
func methods[T fmt.Stringer](x T) string {
	bound, free := x.String, T.String
	return bound() + free(x) + fmt.Stringer(x).String()
}
func setter[T any, P interface {
	*T
	Set(int)
}]() (t T) {
	P(&t).Set(3)
	return
}
func isNil[T any](x T) bool { return any(x) == nil }

func count(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		defer fmt.Print("done", n, " ")
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func stubborn(yield func(int) bool) { yield(1); yield(2) }

func swallowing(yield func(int) bool) {
	defer func() { recover() }()
	yield(1)
}

func report(f func()) {
	defer func() { fmt.Println(recover()) }()
	f()
}

func returns() (r int, err error) {
	defer func() { r *= 2 }()
	for i := range count(3) {
		for j := range count(4) {
			defer func() { r += j }()
			switch {
			case j == 1 && i == 0:
				break
			case j == 2:
				return i + 10, errors.ErrUnsupported
			}
		}
	}
	return
}

type rescuer struct{ _ [40]int }

func (rescuer) rescue() { fmt.Print("rescued ", recover(), " ") }

func helper() any { return recover() }

func rescue[T any]() { fmt.Print("generic ", recover(), " ") }

func main() {
	o := outer{&alias[int]{}, name("n")}
	interface{ Set([]int) }(o).Set([]int{1})
	fmt.Println(outer.Get(o), (*outer).String(&o), reflect.TypeOf(o).Field(0).Name, reflect.TypeOf(o).NumMethod())
	fmt.Println(kind[int, int](1), kind[any, int](nil), kind[fmt.Stringer, name](name("")), kind[error, any](1), kind[int8, bool]([]int8{}))
	a, b := shadowed()
	fmt.Println(a == b, local[int]() == nil, reflect.TypeOf(local[int]()) == reflect.TypeOf(local[uint]()))
	fmt.Printf("%T %T %T\n", box[box[name]]{}, box[struct{ x int }]{}, box[func(...int) error]{})
	fmt.Println(sizes[int32]())
	fmt.Println(sizes[[0]int64]())
	fmt.Println(convert[int8, uint8](-3), convert[float64, int64](-2.7), convert[uint64, float32](1<<63), half[int](), half[float64]())
	fmt.Println(head("ab"))
	fmt.Println(length([2]int{}), length((*[3]int)(nil)), length(map[int]int(nil)))
	fmt.Println(same[any](func() {}, func() {}))
	fmt.Println(same([2]any{1, []int{}}, [2]any{2, []int{}}))
	fmt.Println(methods(name("a")), methods[fmt.Stringer](name("b")), methods(new(name("c"))), methods(o), setter[box[int]]())
	fmt.Println(isNil[error](nil), isNil[*int](nil))

	fmt.Println(returns())
	report(func() {
		for range stubborn {
			break
		}
	})
	report(func() {
		for range swallowing {
			panic("lost")
		}
	})
	var saved func(int) bool
	report(func() {
		for range func(yield func(int) bool) { saved = yield } {
		}
		saved(1)
	})
	next, stop := iter.Pull(count(2))
	fmt.Println(next())
	stop()

	report(func() { defer rescuer{}.rescue(); panic(1) })
	report(func() { defer interface{ rescue() }(&struct{ rescuer }{}).rescue(); panic(2) })
	report(func() { f := rescuer{}.rescue; defer f(); panic(3) })
	report(func() { defer func() { helper() }(); panic(4) })
	report(func() { defer recover(); panic(5) })
	report(func() { defer func() { defer recover() }(); panic(6) })
	report(func() { defer rescue[int](); panic(7) })
	report(func() { defer (*rescuer).rescue(new(rescuer)); panic(8) })
	report(func() { defer panic(10); panic(9) })
	report(func() {
		defer func() {
			for range count(1) {
				recover()
			}
		}()
		panic(11)
	})
	report(func() { _ = nameless.String() })
	report(func() { _ = any(box[int]{}).(box[int8]) })
	report(func() { _ = a.(fmt.Stringer) })
	exited := make(chan bool)
	go func() {
		defer close(exited)
		for range count(5) {
			defer fmt.Println("exit")
			runtime.Goexit()
		}
	}()
	<-exited
}
