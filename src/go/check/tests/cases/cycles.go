package p

import "unsafe"

type (
	tree                  struct{ children []tree }
	link                  *link
	nested[T any]         struct{ next *nested[T] }
	ordered[T ordered[T]] interface{ less(T) bool }
	box[T any]            struct{ value T }
)

type first [1]second // ERROR first refers to second refers to third refers to first
type second [1]third
type third first

type boxed box[boxed] // ERROR invalid recursive type

type growing[T any] struct {
	inner growing[*T] // ERROR growing refers to itself
}

type loop = []loop // ERROR loop refers to itself

type embeds interface{ embeds } // ERROR embeds refers to itself

type choice interface{ int | holder } // ERROR choice refers to holder
type holder struct{ choice }

const a = b + 1 // ERROR a refers to b refers to c refers to a
const b = c     // ERROR b refers to c refers to b
const c = a + b

var viaMethod = tree.size // ERROR initialization cycle

func (tree) size() { _ = viaMethod }

const viaSize = unsafe.Sizeof(measured) // ERROR viaSize refers to measured

func measured() { _ = viaSize }
