// Assertions on a type that the compiler can see give what they would at run time, and allocate nothing.
package main

import (
	"bytes"
	"io"
	"runtime"
	"unique"
)

type counter struct{ n int }

func (c *counter) Write(p []byte) (int, error) { c.n += len(p); return len(p), nil }
func (c *counter) Len() int                    { return c.n }

type sized interface{ Len() int }

func newWriter() io.Writer { return &counter{} }

func classify(x any) string {
	switch x.(type) {
	case io.Closer:
		return "closer"
	case sized:
		return "sized"
	case io.Writer:
		return "writer"
	}
	return "other"
}

//go:noinline
func hide(x any) any { return x }

//go:noinline
func allocations(f func()) uint64 {
	var before, after runtime.MemStats
	f()
	runtime.ReadMemStats(&before)
	for range 100 {
		f()
	}
	runtime.ReadMemStats(&after)
	return (after.Mallocs - before.Mallocs) / 100
}

var (
	total  int
	sink   any
	handle unique.Handle[string]
)

func main() {
	println(classify(newWriter()), classify(hide(newWriter())), classify(1), classify(hide(1)))
	println(classify(bytes.NewReader(nil)), classify(io.NopCloser(nil)), classify(hide(io.Discard)))
	c := &counter{}
	_, closes := io.Writer(c).(io.Closer)
	println(closes, any(c).(sized) == hide(c).(sized))

	println(allocations(func() {
		w := newWriter()
		w.Write(make([]byte, 3))
		total += w.(sized).Len()
	}), total)
	number, text := 2000, "abc"
	println(allocations(func() { sink = number; sink = text }), sink.(string))
	long := make([]byte, 100)
	println(allocations(func() { handle = unique.Make(string(long)) }))
	long[0] = 1
	println(handle.Value()[0])

	defer func() { println(recover().(error).Error()) }()
	newWriter().(io.Closer).Close()
}
