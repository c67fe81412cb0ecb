// Generic functions that take their type arguments from a literal, a channel or a conversion.
package main

import "fmt"

func kind[T any](x T) string { return fmt.Sprintf("%T", x) }

type namer[T any] func(T) string

func through[F ~func(T) string, T any]() F { return kind }

var table = map[string]namer[int8]{"static": kind}

func main() {
	queue := make(chan namer[error], 1)
	queue <- kind
	pair := struct {
		a namer[uint]
		b func([]int) string
	}{kind, kind}
	fmt.Println(table["static"](1), (<-queue)(nil), pair.a(1), pair.b(nil))
	fmt.Println(namer[float32](kind)(1), []namer[bool]{kind}[0](true), through[namer[rune]]()(1))
}
