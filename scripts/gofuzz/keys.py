"""Maps that are used both in loops, where code is made for their type, and through reflection, where it is not."""
from writer import Writer, block

# A type, and its value for the number `i`.
LEAVES = [
    *((name, f"{name}(i)") for name in ["int", "int8", "uint8", "uint16", "int32", "uint64"] * 2), ("bool", "i&1 == 1"),
    ("string", "strconv.Itoa(i)"), ("float64", "float64(i) / 2"), ("float32", "float32(i)"), ("any", "any(i)"),
    ("complex128", "complex(float64(i), 1)"), ("*int", "&keyTargets[i%len(keyTargets)]"), ("struct{}", "struct{}{}"),
    ("[20]int", "[20]int{19: i}"),
]


class Keys(Writer):
    SUPPORT = "\nvar keyTargets [50]int\n"

    def key(self, depth: int) -> tuple[str, str]:
        if depth == 0:
            return self.pick(*LEAVES)
        if self.chance(0.3):
            (name, value), length = self.key(depth - 1), self.pick(1, 2, 3, 5)
            return f"[{length}]{name}", f"[{length}]{name}{{{', '.join([value] * length)}}}"
        parts = [self.key(self.random.randrange(depth)) for _ in range(self.pick(1, 2, 2, 3, 4))]
        name = f"struct{{ {'; '.join(f'f{index} {part}' for index, (part, _) in enumerate(parts))} }}"
        return name, f"{name}{{{', '.join(value for _, value in parts)}}}"

    def text(self) -> str:
        (key, value), size = self.key(self.pick(0, 1, 1, 1, 2)), self.pick(3, 8, 9, 40, 1100)
        element, of = self.pick("[1]int", "[3]int", "[17]int"), f"{self.name}key"
        uses = [
            f"m[{of}(i)] = {element}{{i}}", f"m[{of}(2*i)] = {element}{{-i}}", f"mix(m[{of}(i)][0])",
            f"if e, ok := m[{of}(i+2)]; ok {{ mix(e[0]) }}", f"if i%3 == 0 {{ delete(m, {of}(i)) }}",
            f"reflect.ValueOf(m).SetMapIndex(reflect.ValueOf(&[]{key}{{{of}(3*i)}}[0]).Elem(), "
            f"reflect.ValueOf({element}{{7}}))",
            f"mix(count(reflect.ValueOf(m).MapIndex(reflect.ValueOf(&[]{key}{{{of}(i)}}[0]).Elem()).IsValid()))",
        ]
        loops = [block(f"for i := range {size}", self.pick(*uses), self.pick(*uses)) + "mix(len(m))" for _ in range(5)]
        return f"{self.maybe_noinline()}func {of}(i int) {key} {{ return {value} }}\n" + block(
            f"func {self.name}()", f"m := map[{key}]{element}{{}}", *loops)
