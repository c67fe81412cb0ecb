// Instances of generic methods: their names, their wrappers, and their absence from method sets.
package main

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

type Pile[T any] struct{ items []T }

func (p *Pile[T]) Push[U any](u U, convert func(U) T) { p.items = append(p.items, convert(u)) }

func (p Pile[T]) Kinds[U any]() string {
	type local struct{}
	return fmt.Sprintf("%T %d", local{}, len(p.items))
}

//go:noinline
func (p *Pile[T]) Where[U any]() string {
	pc, _, _, _ := runtime.Caller(0)
	return runtime.FuncForPC(pc).Name()
}

func (p Pile[T]) Len() int { return len(p.items) }

// The receiver's parameter and the method's change places.
func (p Pile[T]) Turn[U any](turns int, u U) string {
	if turns == 0 {
		return fmt.Sprintf("%T %T", p, u)
	}
	return Pile[U].Turn(Pile[U]{}, turns-1, *new(T))
}

type Wide struct {
	padding [9]string
	*Pile[int]
}

func (w Wide) Last[S ~string](suffix S) S { return S(w.padding[8]) + suffix }

func (*Wide) Rescue[E any](into *E) { *into, _ = recover().(E) }

type Plain struct{}

func (Plain) Name() string { return "promoted" }

type Hider struct{ Plain }

func (Hider) Name[T any]() string { return "generic" }

var table = []func(Wide) string{Wide.Kinds[bool], Wide.Kinds[error]}

func rescued() (n int) {
	rescue := (*struct{ Wide }).Rescue[int]
	defer rescue(new(struct{ Wide }), &n)
	panic(3)
}

func failure(f func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	f()
	return
}

func main() {
	wide := Wide{padding: [9]string{8: "old"}, Pile: new(Pile[int])}
	wide.Push("four", func(s string) int { return len(s) })
	last, kinds := wide.Last[string], wide.Kinds[int8]
	wide.padding[8] = "new"
	Wide.Push(wide, 2.5, func(f float64) int { return int(f) })
	fmt.Println(wide.items, last("!"), wide.Last("?"), kinds(), table[0](wide), table[1](wide))
	fmt.Println(wide.Where[string](), wide.Turn(3, "x"), wide.Turn(4, "x"), rescued())
	fmt.Println(failure(func() { (*Wide).Last(nil, "") }))

	for _, value := range []any{wide, &wide, Hider{}} {
		var names []string
		for method := range reflect.TypeOf(value).Methods() {
			names = append(names, method.Name)
		}
		fmt.Printf("%T: %s\n", value, strings.Join(names, " "))
	}
	named, ok := any(Hider{}).(interface{ Name() string })
	fmt.Println(ok && named.Name() == "promoted", Hider{}.Name[int]())
}
