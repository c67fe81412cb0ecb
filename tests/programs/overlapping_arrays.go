// Arrays that are views of one slice may overlap in any way, and an assignment copies the whole old value.
package main

import "fmt"

type row [40]int

func numbered() []int {
	s := make([]int, 42)
	for i := range s {
		s[i] = i
	}
	return s
}

func show(s []int) { fmt.Println(s[:7], s[38:]) }

//go:noinline
func views(s []int) (*[40]int, *[40]int) { return (*[40]int)(s[1:]), (*[40]int)(s) }

func main() {
	for _, shift := range []func([]int){
		func(s []int) { p, q := views(s); *p = *q },
		func(s []int) { p, _ := views(s); *p = [40]int(s) },
		func(s []int) { p, q := views(s); *p = row(*q) },
		func(s []int) { p, q := views(s); *p, s[41] = *q, -1 },
		func(s []int) { *(*[5]int)(s[1:]) = [5]int(s) },
		func(s []int) { *(*[5]int)(s), s[41] = [5]int(s[1:]), -1 },
	} {
		s := numbered()
		shift(s)
		show(s)
	}
	words := []string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"}
	*(*[9]string)(words[1:]) = [9]string(words)
	fmt.Println(words)
}
