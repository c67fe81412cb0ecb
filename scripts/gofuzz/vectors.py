"""One loop over slices of numbers that a vectoriser may take, run at many lengths and overlaps."""
from writer import Writer, block

TYPES = ["int8", "uint8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "int"]


class Vectors(Writer):
    SUPPORT = """
func noise[T integer](n, seed int) []T {
	items, state := make([]T, n), int64(seed)
	for i := range items {
		state = state*6364136223846793005 + 1442695040888963407
		items[i] = T(state >> (state >> 20 & 63))
	}
	return items
}

// withSlices gives work slices that are apart, that overlap if their types allow it, and that are too short.
func withSlices[D, X integer](work func([]D, []X, []X, int) int) {
	for round, n := range []int{0, 1, 15, 16, 33, 64, 97, 130, 131, 200, 301, 302, 303} {
		whole, x, y := noise[D](4*n+50, n), noise[X](4*n+2, n+1), noise[X](n+2, n+2)
		d := whole[9:]
		if same, ok := any(whole).([]X); ok && round%2 == 1 {
			x = same[round*round%40:]
		}
		if round%4 == 3 {
			y = y[:n-n/3]
		}
		func() {
			defer func() { caught(recover()) }()
			mix(work(d, x, y, n))
		}()
		for _, item := range whole {
			mix(item)
		}
	}
}
"""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.source = self.pick(*TYPES)
        self.target = self.pick(self.source, self.pick(*TYPES))
        self.inner = self.pick(self.source, "int", self.pick(*TYPES))
        self.fields = self.pick(1, 1, 1, 2, 3, 4)

    def value(self, depth: int) -> str:
        if depth == 0:
            element = f"x[{self.fields}*i+{self.random.randint(0, self.fields)}]"
            return f"{self.inner}({self.pick(element, element, element, 'y[i]', 'y[i]', 'n', 'i')})"
        x, y, small = self.value(depth - 1), self.value(self.random.randrange(depth)), self.pick(1, 2, 3, 7, 100)
        return self.pick(f"({x} {self.pick(*'++--*&|^')} {self.pick(y, y, str(small))})",
                         f"({x} {self.pick('>>', '<<', '/')} {small})",
                         f"{self.pick('min', 'max')}({x}, {self.pick(y, str(small))})",
                         f"{self.inner}({self.pick(*TYPES)}({x}))", f"{self.inner}(max(0, min(int({x}), 255)))",
                         f"{self.inner}(bits.OnesCount64(uint64({x})))",
                         f"{self.inner}(int32(float32(int8({x})) * 1.5))")

    def condition(self) -> str:
        test = f"v {self.pick('<', '<=', '>', '==', '!=')} {self.pick(self.value(0), '0', '100')}"
        return self.pick(test, test, f"{test} {self.pick('&&', '||')} v&3 != 0")

    def effect(self) -> str:
        step = self.pick(1, 1, 2, 3)
        stores = "; ".join(f"d[{step}*i+{field}] = {self.target}(v + {field})" for field in range(step))
        return self.pick(stores, stores, f"d[i] += {self.target}(v)", "total += int(v)",
                         f"if {self.condition()} {{ total++ }}", "least = min(least, v)", "if v > most { most = v }",
                         "least ^= v", "if v&63 == 5 { return i }",
                         "if v < least { least = v } else if v > most { most = v }",
                         f"if {self.condition()} {{ d[i] = 1 }} else {{ d[i] = {self.target}(v) }}",
                         f"if {self.condition()} {{ continue }}")

    def text(self) -> str:
        head = self.pick("i := range n", "i := 0; i < n; i++", "i := 1; i <= n; i++", "i := n - 1; i >= 0; i--")
        change = self.pick("", "", f"if {self.condition()} {{ v = {self.value(1)} }}")
        loop = block(f"for {head}", f"v := {self.value(self.random.randint(0, 3))}; _, _ = v, i", change,
                     *(self.effect() for _ in range(self.pick(1, 1, 2))))
        work = block(f"func {self.name}work(d []{self.target}, x, y []{self.source}, n int) int",
                     f"total, least, most := 0, {self.inner}(n), {self.inner}(n ^ 64)", loop,
                     "return total + 3*int(least) + 5*int(most)")
        return work + block(f"func {self.name}()", f"withSlices({self.name}work)")
