// After a recovered fault, all that came before it has happened and nothing that comes after.
package main

import (
	"runtime/debug"
	"syscall"
	"unsafe"
)

type reader struct {
	step  int
	name  *string
	bytes []byte
}

//go:noinline
func (r *reader) load(page []byte, name *string) byte {
	if len(page) == 0 {
		return 0
	}
	r.name = name
	b := page[0]
	r.name = nil
	return b
}

//go:noinline
func (r *reader) store(page []byte) {
	if len(page) == 0 {
		return
	}
	r.step = 1
	page[0] = 1
	r.step = 2
}

var stage int

//go:noinline
func storeTwice(page []byte) {
	stage = 1
	page[0] = 1
	stage = 2
	page[0] = 2
}

//go:noinline
func (r *reader) gather(page []byte) { r.bytes = append(r.bytes, page...) }

type segment struct {
	isBusy byte
	bytes  [1 << 16]byte
}

//go:noinline
func (s *segment) last() byte {
	s.isBusy = 1
	b := s.bytes[len(s.bytes)-1]
	s.isBusy = 0
	return b
}

func faults(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return
}

func main() {
	debug.SetPanicOnFault(true)
	mapped, _ := syscall.Mmap(-1, 0, 4096, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	r, name := &reader{bytes: make([]byte, 1, 100)}, "index"
	println(faults(func() { r.load(mapped, &name) }), r.name != nil)
	println(faults(func() { r.store(mapped) }), r.step)
	println(faults(func() { storeTwice(mapped) }), stage)
	println(faults(func() { r.gather(mapped[:50]) }), len(r.bytes))

	whole, _ := syscall.Mmap(-1, 0, 2<<16, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	syscall.Mprotect(whole[1<<16:], syscall.PROT_NONE)
	cut := (*segment)(unsafe.Pointer(&whole[0]))
	println(faults(func() { cut.last() }), cut.isBusy)
}
