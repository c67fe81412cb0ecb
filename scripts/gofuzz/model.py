"""The types of a random program, and the Go that all programs share."""
from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    INTEGER = auto()
    FLOAT = auto()
    BOOL = auto()
    STRING = auto()
    ARRAY = auto()
    STRUCT = auto()
    POINTER = auto()
    SLICE = auto()
    MAP = auto()
    FUNC = auto()  # takes nothing, changes nothing, returns its one part
    INTERFACE = auto()  # holds one of its parts, all of which are structs


@dataclass(frozen=True)
class Type:
    kind: Kind
    name: str
    parts: tuple[Type, ...] = ()
    size: int = 0  # an integer's bits, or an array's length

    @property
    def elem(self) -> Type:
        return self.parts[-1]

    @property
    def is_signed(self) -> bool:
        return self.name.startswith("int")

    @property
    def is_comparable(self) -> bool:
        """Pointers are left out: whether two are equal may depend on the compiler."""
        if self.kind in (Kind.ARRAY, Kind.STRUCT):
            return all(part.is_comparable for part in self.parts)
        return self.kind in (Kind.INTEGER, Kind.FLOAT, Kind.BOOL, Kind.STRING)


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    is_fixed: bool = False  # a loop's counter, which must reach its end


# A constant of type int or uint must fit on every target.
INTEGERS = [Type(Kind.INTEGER, f"{sign}int{bits}", size=int(bits or 32))
            for sign in ("", "u") for bits in ("", "8", "16", "32", "64")]
INT, UINT8 = INTEGERS[0], INTEGERS[6]
FLOATS = [Type(Kind.FLOAT, "float32"), Type(Kind.FLOAT, "float64")]
BOOL = Type(Kind.BOOL, "bool")
STRING = Type(Kind.STRING, "string")
SCALARS = [*INTEGERS, *FLOATS, BOOL, STRING]

PRELUDE = """
var sum uint64
var fuel int
var kept []func()

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}
type shape interface{ measure() int }
type pair[A, B any] struct {
	first  A
	second B
}
type store[T any] interface {
	get() T
	set(T)
}
type cell[T any] struct{ value T }
type wrapper[T any] struct {
	tag int8
	cell[T]
}

func (c cell[T]) get() T       { return c.value }
func (c *cell[T]) set(value T) { c.value = value }
func keep(observer func()) {
	if len(kept) < 50 {
		kept = append(kept, observer)
	}
}

//go:noinline
func sample[T integer](n int) []T {
	items := make([]T, uint(n)%13)
	for i := range items {
		items[i] = T(int64(n+i) * 0x9e3779b97f4a7c1 >> 7)
	}
	return items
}
func mix[T integer](x T) { sum = (sum ^ uint64(x)) * 1099511628211 }
func mixFloat(x float64) {
	if x == x {
		mix(math.Float64bits(x))
	}
}
func mixString(s string) {
	for i, r := range s {
		mix(i + int(r))
	}
}
func same[T any](x T) T { return x }

//go:noinline
func opaque[T any](x T) T { return x }
func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
func (p pair[A, B]) swapped() pair[B, A] { return pair[B, A]{p.second, p.first} }
func truncate(x float64) int32 {
	if x > -1e9 && x < 1e9 {
		return int32(x)
	}
	return 0
}
func clip(s string) string { return s[:min(len(s), 40)] }
func each[T any](items []T) func(func(int, T) bool) {
	return func(yield func(int, T) bool) {
		for i, item := range items {
			if !yield(i, item) {
				return
			}
		}
	}
}
func caught(failure any) {
	if _, ok := failure.(runtime.Error); ok {
		mix(1)
	} else if number, ok := failure.(int); ok {
		mix(number)
	}
}

// disturb moves the stack and collects garbage, which finds wrong pointer maps.
func disturb(depth int) int {
	if depth > 0 {
		return disturb(depth-1) + opaque([64]int{})[depth%64]
	}
	if fuel%8 == 0 {
		runtime.GC()
	}
	return 0
}
"""
