"""Arrays and structs of pointers, which are copied, compared, hashed and passed while what they point to moves."""
from dataclasses import dataclass

from writer import Writer, block


@dataclass(frozen=True)
class Shape:
    name: str
    literal: str  # each `@` is the address of an int
    pointers: tuple[str, ...] = ()  # each is a *int, if `@` is a value of the shape


POINTER = Shape("*int", "@", ("@",))
LEAVES = [*[POINTER] * 14, Shape("unsafe.Pointer", "unsafe.Pointer(@)", ("(*int)(@)",)),
          Shape("any", "any(@)", ("@.(*int)",)), Shape("*[1]int", "(*[1]int)(unsafe.Pointer(@))", ("(&@[0])",)),
          Shape("int", "7"), Shape("uint8", "3"), Shape("int32", "5"), Shape("string", '"ab"'), Shape("float64", "1.5")]

# `@` is a value that was there before, `#` a call that moves the stack or collects garbage, and T the type.
USES = [
    *["mix(count(@ == @))"] * 4, *["{ c := @; #; mix(count(c == *p)) }"] * 3,
    "if @ != @ { mix(3) }", "switch @ { case @: mix(1); case @: mix(2) }",
    "mix(count(any(@) == any(@)))", "mix(count(any(@) == @))", "mix(count(equal(@, @)))",
    "mix(count(equalAround(@, p)))", "mix(count(equalApart(@, #, @)))", "mix(count([2]T{@, @} == [2]T{@, @}))",
    "mix(count(pair[T, int]{@, #} == pair[T, int]{@, 0}))", "for range 2 { mix(count(@ == @)); # }",
    "for _, item := range [2]T{@, @} { #; mix(count(item == @)) }", "b = opaque(@)", "a, b = b, a", "b = @", "*q = @",
    "b = choose(@ == @, @, @)", "func(c T) { #; mix(count(c == @)) }(@)", "defer func(c T) { mix(count(c == *p)) }(@)",
    "mix(map[T]int(nil)[@])",
]
# These send what is pointed to to the heap.
ESCAPING_USES = ["{ m := map[T]int{@: 1}; #; m[@] += 2; mix(m[@]); mix(len(m)) }",
                 "{ m := map[any]int{@: 1}; #; mix(m[@]) }", "{ c := make(chan T, 1); c <- @; #; b = <-c }"]


class Aggregates(Writer):
    SUPPORT = """
func equal[T comparable](a, b T) bool { return a == b }
func equalAround[T comparable](a T, p *T) bool {
	move()
	return a == *p
}

//go:noinline
func equalApart[T comparable](a T, _ int, b T) bool { return a == b }
"""

    def shape(self, depth: int) -> Shape:
        if depth == 0:
            return self.pick(*LEAVES)
        if self.chance(0.55):
            part, length = self.shape(depth - 1), self.pick(1, 2, 2, 2, 3, 4, 8) if depth == 1 else self.pick(1, 2)
            name = f"[{length}]{part.name}"
            return Shape(name, f"{name}{{{', '.join([part.literal] * length)}}}",
                         tuple(path.replace("@", f"@[{index}]") for index in range(length) for path in part.pointers))
        parts = [self.shape(self.random.randrange(depth)) for _ in range(self.pick(1, 2, 2, 3, 5))]
        name = f"struct{{ {'; '.join(f'f{index} {part.name}' for index, part in enumerate(parts))} }}"
        return Shape(name, f"{name}{{{', '.join(part.literal for part in parts)}}}",
                     tuple(path.replace("@", f"@.f{index}")
                           for index, part in enumerate(parts) for path in part.pointers))

    def filled(self, form: str, *values: str) -> str:
        first, *rest = form.replace("#", self.pick("move()", "move()", "move()", "collect()")).split("@")
        return first + "".join(self.pick(*values) + piece for piece in rest)

    def text(self) -> str:
        while not (shape := self.shape(self.pick(1, 1, 1, 2))).pointers:
            pass
        type_, uses = f"{self.name}T", USES + ESCAPING_USES * self.pick(0, 0, 0, 4)
        statements = []
        for _ in range(self.random.randint(2, 4)):
            statements.append(self.filled(self.pick("#", "#", "")))
            statements.append(self.filled(self.pick(*uses).replace("T", type_), "a", "a", "b", "v", "*p", "*p", "*q"))
        # After this the copies may be all that keeps the ints alive.
        statements += [f"*p, *q = {type_}{{}}, {type_}{{}}; collect()"] * self.chance(0.15)
        path = self.pick(*shape.pointers).replace("@", self.pick("a", "b", "v"))
        work = self.maybe_noinline() + block(
            f"func {self.name}work(p, q *{type_}, v {type_})", "a, b := *p, *q; _, _ = a, b",
            *statements, f"*{path} += 10; mix(*{path})")
        addresses = self.pick(("&x", "&y"), ("&x", "&y"), ("&x", "&y", "new(3)"))
        return f"type {type_} {shape.name}\n{work}" + block(
            f"func {self.name}()", "x, y := 1, 2", f"first := {type_}({self.filled(shape.literal, *addresses)})",
            "second := " + self.pick("first", f"{type_}({self.filled(shape.literal, *addresses)})"),
            f"{self.name}work(&first, &second, first)", "mix(x); mix(y)")
