"""Pointers that are made by the patterns of package unsafe, and must then be pointers like any other."""
from writer import Writer, block

WORD = "unsafe.Sizeof(i)"
HEADER = "h := (*reflect.SliceHeader)(unsafe.Pointer(&items))"
TEXT_HEADER = ("s := unsafe.String((*byte)(unsafe.Pointer(&items[0])), 32); "
               "h := (*reflect.StringHeader)(unsafe.Pointer(&s))")

# Statements that leave the unsafe.Pointer `@` in `r`. `#` is a call that moves the stack or collects garbage.
POSITIONS = [
    "r = (*int)(@)", "return (*int)(@)", "u := @; #; r = (*int)(u)", "var n int; r, n = (*int)(@), #; mix(n)",
    "u, n := @, #; r = (*int)(u); mix(n)", "var n, u = #, @; r = (*int)(u); mix(n)", "r = firstOf(@, #)",
    "r = firstApart(@, #)", "r = leading((*int)(@), #)", "r = (*int)(carrier{@, #}.pointer)",
    "r = (*int)(opaque(&carrier{@, #}).pointer)", "r = (*int)([]unsafe.Pointer{@, none(#)}[0])",
    "r = (*int)(append([]unsafe.Pointer(nil), @, none(#))[0])",
    "r = (*int)(map[int]unsafe.Pointer{0: @, 1: none(#)}[0])",
    "r = (*int)([]any{@, #}[0].(unsafe.Pointer))", "r = firstOf(func() (unsafe.Pointer, int) { return @, # }())",
    "func() { defer func(u unsafe.Pointer, _ int) { r = (*int)(u) }(@, #); # }()",
    "c := make(chan *int); go func(u unsafe.Pointer, _ int) { c <- (*int)(u) }(@, #); r = <-c",
    "c := make(chan unsafe.Pointer, 1); select { case c <- @: case (chan int)(nil) <- #: }; r = (*int)(<-c)",
    "r = (*int)(unsafe.Add(@, #))", "r = &unsafe.Slice((*int)(@), 1+#)[0]", "r = &(*[1]int)(@)[#]",
    "*(*int)(@) += 1 + #; r = &items[i]", "r = (*word)(@).self(#)", "parked = @; #; r, parked = (*int)(parked), nil",
    "switch u := @; # { case 0: r = (*int)(u) }",
]

# Operands that are 0, and call the runtime though the source has no call.
HIDDEN_CALLS = ['zeros["none"]', "zeros[blank+blank]", "uintptr(len([]rune(blank)))", "nothing.(uintptr)",
                "uintptr(len(blank+blank))", "offsets[nothing]", "offsets[blank == blank+blank]"]


class UnsafePatterns(Writer):
    SUPPORT = """
type carrier struct {
	pointer unsafe.Pointer
	n       int
}
type word int
type device struct{}

var parked unsafe.Pointer
var blank string
var nothing any = uintptr(0)
var zeros, offsets = map[string]uintptr{"none": 0}, map[any]uintptr{1: 0}
var zeroFile = func() uintptr {
	file, err := syscall.Open("/dev/zero", syscall.O_RDONLY, 0)
	if err != nil {
		panic(err)
	}
	return uintptr(file)
}()

func firstOf(u unsafe.Pointer, _ int) *int { return (*int)(u) }

//go:noinline
func firstApart(u unsafe.Pointer, _ int) *int { return (*int)(u) }
func leading[T any](value T, _ int) T         { return value }
func none(int) unsafe.Pointer                 { return nil }
func (w *word) self(int) *int                 { return (*int)(w) }

//go:noinline
func fresh(n int) []int { return []int{n, n + 1, n + 2, n + 3} }

//go:noinline
func reflected(p *int) reflect.Value { return reflect.ValueOf(p) }

//go:uintptrescapes
func poke(addresses ...uintptr) {
	move()
	collect()
	for _, address := range addresses {
		if address != 0 {
			p := (*int)(unsafe.Pointer(address))
			mix(*p)
			*p += 5
		}
	}
}

//go:uintptrescapes
func pokeThree(a, b, c uintptr) { poke(a, b, c) }

//go:uintptrescapes
func (device) poke(addresses ...uintptr) { poke(addresses...) }

//go:uintptrescapes
func pokeAndTell(done chan bool, addresses ...uintptr) { poke(addresses...); done <- true }

// atEachDepth makes the deepest call in f, however well hidden, the one that moves the stack.
//
//go:noinline
func atEachDepth(levels int, f func()) {
	if f(); levels > 0 {
		atEachDepth(levels-1, f)
	}
}
"""

    def text(self) -> str:
        return self.pick(*[self.derived_pointer] * 6, self.system_call, self.escaping_arguments)()

    def disturbance(self) -> str:
        return self.pick("move()", "collect()")

    def pointer(self) -> tuple[str, str]:
        """Statements, and an unsafe.Pointer to items[i] that may follow them."""
        base = self.pick("uintptr(unsafe.Pointer(&items[0]))", "uintptr(unsafe.Pointer(unsafe.SliceData(items)))",
                         "uintptr(unsafe.Pointer(opaque(&items[0])))")
        offset = self.pick(f"uintptr(i)*{WORD}", f"uintptr(i)<<(1+{WORD}/4)", f"uintptr(i+{self.disturbance()})*{WORD}",
                           f"uintptr(i*int({WORD})) + {self.pick(*HIDDEN_CALLS)}")
        header = self.pick(HEADER, HEADER, TEXT_HEADER)
        reflection = self.pick(
            "reflect.ValueOf(&items[i]).Pointer()", "reflected(&items[i]).Pointer()",
            "reflect.ValueOf(items[i:]).Pointer()", "reflected(&items[i]).Elem().UnsafeAddr()",
            "reflect.ValueOf(items).Index(i).UnsafeAddr()")
        return self.pick(
            ("", "unsafe.Pointer((*[2]int16)(unsafe.Pointer(&items[i])))"),
            ("", f"unsafe.Pointer({base} + {offset})"),
            ("", self.pick(f"unsafe.Pointer(({base} + {offset} + 3) &^ 3)", f"unsafe.Pointer({offset} + {base})",
                           f"unsafe.Pointer(uintptr(unsafe.Pointer(&items[3])) - uintptr(3-i)*{WORD})")),
            ("", f"unsafe.Pointer({reflection})"), ("", f"unsafe.Pointer({reflection})"),
            (f"items, i = items[i:], 0; {HEADER}", "unsafe.Pointer(h.Data)"),
            (header, f"unsafe.Pointer(h.Data + {offset})"),
            *[(self.filled_header(), "unsafe.Pointer(&out[0])")] * 2)

    def filled_header(self) -> str:
        """Makes `out` a slice that starts at items[i]."""
        setup, data = self.pick(("", "uintptr(unsafe.Pointer(&items[i]))"),
                                (f"items, i = items[i:], 0; {HEADER}", "h.Data"),
                                (HEADER, f"h.Data + uintptr(i)*{WORD}"))
        # Not `(*o).Data`: the stock compiler does not see that the pointer escapes there, and leaves it dangling.
        store = self.pick("o.Data = @; o.Len = 1; o.Cap = 1", "o.Data, o.Len, o.Cap = @, 1, 1",
                          "o.Len, o.Data, o.Cap = 1, @, 1+#", "(o).Cap, (o).Len, (o).Data = 1, 1, (@)")
        store = store.replace("@", data).replace("#", self.disturbance())
        return f"{setup}\nvar out []int; o := (*reflect.SliceHeader)(unsafe.Pointer(&out))\n{store}".lstrip()

    def derived_pointer(self) -> str:
        setup, pointer = self.pointer()
        position = self.pick(*POSITIONS)
        statement = position.replace("#", self.disturbance()).replace("@", pointer)
        derive = self.maybe_noinline() + block(f"func {self.name}derive(items []int, i int) (r *int)",
                                               setup, statement, "return r")
        call, n = f"{self.name}derive(items[:], {self.random.randrange(4)})", self.random.randrange(100)
        storage = "items := " + self.pick(f"[4]int{{{n}, 2, 3, 4}}", f"[]int{{{n}, 2, 3, 4}}", f"fresh({n})")
        if self.chance(0.3):
            # The items may stay on the stack, and the pointer must follow them.
            return derive + block(f"func {self.name}()", storage, f"r := {call}", "move()", "*r += 9",
                                  "mixList(items[:])")
        make = "//go:noinline\n" + block(f"func {self.name}make() *int", storage, f"return {call}")
        return derive + make + block(f"func {self.name}()", f"r := {self.name}make()", "scribble()",
                                     self.pick("", "collect()"), "mix(*r)", "mix(uint(uintptr(unsafe.Pointer(r)) % 4))")

    def system_call(self) -> str:
        later = self.pick(*HIDDEN_CALLS, "uintptr(opaque(0))", "uintptr(scribble())")
        address = f"uintptr(unsafe.Pointer({self.pick('&items', '&items[1]', 'unsafe.SliceData(items[:])', 'p')}))"
        operands = f"syscall.SYS_READ, zeroFile, {address}"
        call = f"syscall.{self.pick('', 'Raw')}Syscall" + self.pick(
            f"({operands}, unsafe.Sizeof(*p)+{later})", f"6({operands}, unsafe.Sizeof(*p), 0, {later}, 0)")
        statement = self.pick("@", "n, _, _ := @; mix(int(n))", "if _, _, failure := @; failure != 0 { mix(1) }",
                              "func() { defer @ }()", "func() (_, _ uintptr, _ syscall.Errno) { return @ }()")
        read = block(f"func {self.name}read()", "items := [3]int{1, 2, 3}; p := &items[2]",
                     statement.replace("@", call), "mix(items[0] + 4*items[1] + 16**p)")
        return read + f"func {self.name}() {{ atEachDepth(300, {self.name}read) }}\n"

    def escaping_arguments(self) -> str:
        def argument() -> str:
            address = self.pick("&x", "&items[1]", "&at.y", "&fresh(7)[2]", "new(11)")
            return self.pick(f"uintptr(unsafe.Pointer({address}))", f"uintptr(unsafe.Pointer({address}))",
                             self.pick(f"uintptr({self.disturbance()})", self.pick(*HIDDEN_CALLS)))

        arguments = ["0"] * self.pick(3, 3, 5, 12, 33, 40, 70)
        for place in self.random.sample(range(len(arguments)), 3):
            arguments[place] = argument()
        callee = self.pick("poke", "device{}.poke", "pokeThree" if len(arguments) == 3 else "poke")
        listed = ", ".join(arguments)
        statement = self.pick(f"{callee}({listed})", f"{callee}({listed})",
                              f"func() {{ defer {callee}({listed}); {self.disturbance()} }}()",
                              f"done := make(chan bool); go pokeAndTell(done, {listed}); <-done")
        return block(f"func {self.name}()", "x, items, at := 1, [2]int{2, 3}, spot{4, 5}", statement,
                     "mix(x); mix(items[1]); mixSpot(at)")
