// What reflection reads from type descriptors.
package main

import (
	"reflect"
	"unsafe"
)

type pair[K comparable, V any] struct {
	Key   K `json:"key"`
	value V
}

func (p pair[K, V]) First() K { return p.Key }
func (p *pair[K, V]) Reset()  { *p = pair[K, V]{} }

type alias = int

type mixed interface {
	Exported(...string) (int, error)
	hidden()
}

func local[T any]() any {
	type inner[U any] struct{}
	return inner[bool]{}
}

func main() {
	type own struct{}
	for _, value := range []any{
		pair[string, own]{}, &pair[int, error]{}, local[int](), unsafe.Pointer(nil), new(mixed),
		new(interface{ mixed }), map[[2]string]chan<- func(){}, make(chan (<-chan int)), [3]complex64{},
		struct {
			alias
			own
			*pair[int, int] "tag\n"
		}{},
		struct{ int }{},
	} {
		t := reflect.TypeOf(value)
		println(t.String(), t.Kind().String(), t.PkgPath(), t.Size(), t.NumMethod(), t.Comparable())
	}

	p := pair[string, int]{"k", 1}
	t := reflect.TypeOf(p)
	println(t.Field(0).Tag.Get("json"), t.Field(1).PkgPath, t.Field(1).Offset)
	println(reflect.ValueOf(p).MethodByName("First").Call(nil)[0].String())
	reflect.ValueOf(&p).Method(1).Call(nil)
	println(p.Key == "")

	// Reflection finds the compiler's descriptors instead of building twins.
	println(reflect.SliceOf(t) == reflect.TypeOf([]pair[string, int]{}), reflect.PointerTo(t) == reflect.TypeOf(&p))
	println(reflect.MapOf(t, t) == reflect.TypeOf(map[pair[string, int]]pair[string, int]{}))
	println(reflect.PointerTo(reflect.TypeOf([]int{})) == reflect.TypeOf(new([]int)))
}
