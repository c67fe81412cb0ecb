"""Addresses of variables that move among fields, of which only some escape."""
from writer import Writer, block

# Each is a *int, if `@` is a record or points to one.
PLACES = [
    "@.a", "@.a", "@.b", "@.b", "@.c", "@.inner.a", "@.inner.b", "@.row[0]", "@.row[1]", "@.row[reach&1]", "@.far",
]

# `?` is a place, `@` a pointer to a record, and `$` a *int.
MOVES = [
    *["? = $"] * 6, *["? = ?"] * 4, "@.a, @.b = @.b, @.a", "swapFields(&?, &?)", "setField(&?, $)", "? = sameField(?)",
    "? = firstField(@)", "@.inner = @.inner", "@.inner = fieldPair{?, $}", "@.inner = turned(@.inner)",
    "@.row = [2]*int{@.row[1], @.row[0]}", "*@ = *@", "@.next = @",
    "{ alias := choose(reach > 0, @, @); alias.a = alias.b }",
    "if n := @.next; n != nil { n.b = n.c }", "if n := @.next; n != nil { ? = n.a }", "func() { ? = ? }()",
    "apply(func() { ? = ? })", "copy(@.row[:], @.row[1:])", "{ pair := &@.inner; pair.a = pair.b }", "rotate(@, 2)",
    "for range 2 { z := 40; ? = &z; mixField(?) }",
    "{ var previous *int; for i := range 3 { z := i; mixField(previous); "
    "held := fieldPair{&z, nil}; swapFields(&held.a, &held.b); previous = held.b } }",
]
UNSAFE_MOVES = ["{ words := (*[2]*int)(unsafe.Pointer(@)); words[0] = words[1] }", "swapUnseen(@)"]
LEAKS = [
    *["holdField(?)"] * 6, "holdSecond(@)", "holdInner(&@.inner)", "holdCopy(*@)", "holdField(turned(@.inner).a)",
    "holdGeneric(&@.inner.a)", "if n := @.next; n != nil { holdField(n.a) }", "{ c := @.inner; heldPair = &c }",
]


class Fields(Writer):
    SUPPORT = """
type fieldPair struct{ a, b *int }
type record struct {
	a, b, c *int
	inner   fieldPair
	row     [2]*int
	next    *record
	_       [60]int
	far     *int
}

var heldFields []*int
var heldPair *fieldPair

func mixField(p *int) {
	if p != nil {
		mix(*p)
	}
}
func holdField(p *int) { heldFields = append(heldFields, p) }
func releaseFields() {
	descend(8)
	for _, p := range heldFields {
		mixField(p)
	}
	if heldPair != nil {
		mixField(heldPair.a)
		mixField(heldPair.b)
	}
	heldFields, heldPair = nil, nil
}
""" + "".join(f"\n//go:noinline\nfunc {text}\n" for text in [
        "swapFields(p, q **int) { *p, *q = *q, *p }", "setField(p **int, to *int) { *p = to }",
        "sameField(p *int) *int { return p }", "firstField(r *record) *int { return r.a }",
        "turned(p fieldPair) fieldPair { return fieldPair{p.b, p.a} }", "apply(f func()) { f() }",
        "rotate(r *record, n int) { if n > 0 { rotate(r, n-1); r.a, r.b, r.c = r.b, r.c, r.a } }",
        "swapUnseen(r *record) { w := (*[2]uintptr)(unsafe.Pointer(r)); w[0], w[1] = w[1], w[0] }",
        "holdSecond(r *record) { holdField(r.b) }", "holdInner(p *fieldPair) { holdField(p.a) }",
        "holdCopy(r record) { holdField(r.c) }", "holdGeneric[T *int](p *T) { holdField(*p) }"])

    def statement(self, form: str, records: list[str], pointers: list[str]) -> str:
        """Each placeholder is filled anew, though most of those for a record get the same one."""
        def fill(letter: str) -> str:
            match letter:
                case "?":
                    return self.pick(*PLACES).replace("@", self.pick(*records))
                case "@":
                    return same if self.chance(0.7) else self.pick(*records)
                case "$":
                    return self.pick(*pointers)
            return letter

        same = self.pick(*records)
        return "".join(map(fill, form))

    def statements(self, callees: list[str], pointers: list[str]) -> list[str]:
        forms = MOVES + UNSAFE_MOVES * self.chance(0.15) + LEAKS + [f"? = {callee}(@, @, $)" for callee in callees] * 8
        records = self.pick(["p"], ["p", "p", "q"], ["p", "q"])
        return [self.statement(self.pick(*forms), records, pointers) for _ in range(self.random.randint(1, 4))]

    def text(self) -> str:
        text = ""
        callees: list[str] = []
        for index in range(self.random.randint(0, 2)):
            name = f"{self.name}f{index}"
            text += self.pick("", "//go:noinline\n", "//go:noinline\n") + block(
                f"func {name}(p, q *record, v *int) *int", *self.statements(callees, ["v"]),
                self.statement(self.pick("return ?", "return nil", "return v"), ["p", "q"], []))
            callees.append(name)
        names = [f"x{index}" for index in range(9)]
        addresses = [f"&{name}" for name in names]
        text += "//go:noinline\n" + block(
            f"func {self.name}owner() *int", f"{', '.join(names)} := {', '.join(str(11 + n) for n in range(9))}",
            "p := &record{a: &x0, b: &x1, c: &x2, inner: fieldPair{&x3, &x4}}; q := &record{a: &x5, b: &x6, far: &x7}",
            "p.row[1] = &x8; _ = q", self.pick("", "p.next = q", "q.next = p"), *self.statements(callees, addresses),
            self.statement(self.pick(*LEAKS), ["p", "p", "q"], addresses), self.pick("", "", "move()", "collect()"),
            self.statement("mixField(?); return " + self.pick("nil", "nil", "?"), ["p", "q"], []))
        return text + block(f"func {self.name}()", f"holdField({self.name}owner())", "releaseFields()")
