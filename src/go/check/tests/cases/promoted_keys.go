package p

import "lib"

type core struct{ id, size int }

func (core) method() {}

type left struct {
	core
	twin int
}

type right struct{ twin int }

type far struct{ away int }

type whole struct {
	left
	right
	*far
	lib.Point
	size string
}

type around struct{ whole }

var (
	_ = whole{id: 1, size: "", X: 2, right: right{}}
	_ = whole{core: core{}, far: nil}
	_ = around{far: &far{}, id: 1}
	_ = whole{size: 1}                       // ERROR cannot use 1
	_ = whole{twin: 1}                       // ERROR ambiguous field twin
	_ = whole{away: 1}                       // ERROR behind the pointer far
	_ = whole{method: nil}                   // ERROR unknown field method
	_ = whole{hidden: 1}                     // ERROR unknown field hidden
	_ = whole{left.twin: 1}                  // ERROR invalid field name
	_ = whole{id: 1, id: 2}                  // ERROR duplicate field id
	_ = whole{id: 1, left: left{}}           // ERROR id is part of left
	_ = whole{left: left{}, id: 1}           // ERROR id is part of left
	_ = around{id: 1, core: core{}}          // ERROR id is part of core
	_ = around{core: core{}, whole: whole{}} // ERROR core is part of whole
)
