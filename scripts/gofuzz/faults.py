"""Stores among operations that fault. After `recover`, those before the fault have happened, and no others."""
from writer import Writer, block

# `@` is a small number. Each place is written several times, so that an optimiser would like to drop a store.
STORES = ["s.n = @", "s.n += @", "s.owner = &owners[@]", "s.owner = nil", "s.at = spot{@, t}", "s.at.x = @",
          "s.bytes[0] = @", "s.bytes[1] = @", "s.bytes = [4]byte{}", 's.text = "abcdefgh"[@:]', "s.row[@&3] = t",
          "s.row = [4]int{@}", "tally = @", "tally++", "books.n = @", "books.owner = &owners[@]", "r = @", "r += @",
          "local = @", "*s = ledger{n: @}"]

# What each one gives goes into `t`, which is returned: a load that nothing uses need not happen.
LOADS = ["t += *word", "t += data[0]", "t += p.y", "t += *word * data[0]", "t += peek(word)", "if *word > 0 { t++ }",
         "t += int(*(*uint8)(unsafe.Pointer(word)))", "t += int(*(*float64)(unsafe.Pointer(word)))",
         "{ copied := *p; t += copied.x }", "t += count(*p == spot{1, 2})"]
HAZARDS = [*LOADS, "t += data[index]", "t += far.last", "t += 100 / divisor", "t += 100 % divisor",
           "t += len(data[index:])", "t += 1 << (divisor - 1)", "t += [2]int(data)[1]", "_ = *p", "_ = data[index]",
           "_ = 1 / divisor", "p.x = t", "data[index] = 1", "*word = 1", "t += peekApart(word)"]

# After this a load needs no check, and only protected memory makes it fault.
GUARD = "if s == nil || p == nil || word == nil || len(data) == 0 { return }"

PARAMETERS = "s *ledger, p *spot, far *distant, word *int, data []int, index, divisor int"


class Faults(Writer):
    SUPPORT = """
type ledger struct {
	n     int
	owner *int
	at    spot
	bytes [4]byte
	text  string
	row   [4]int
}
type distant struct {
	_    [1 << 13]byte
	last int
}

var books ledger
var tally int
var owners = [8]int{1, 2, 3, 4, 5, 6, 7, 8}

// The last three of these cannot be read or written.
var edge = func() []int {
	page := syscall.Getpagesize()
	const access = syscall.PROT_READ | syscall.PROT_WRITE
	memory, err := syscall.Mmap(-1, 0, 2*page, access, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil || syscall.Mprotect(memory[page:], syscall.PROT_NONE) != nil {
		panic("no pages")
	}
	return unsafe.Slice((*int)(unsafe.Pointer(&memory[page-24])), 6)
}()

func peek(word *int) int { return *word }

//go:noinline
func peekApart(word *int) int { return *word }
func (s *ledger) mix() {
	mixList([]int{s.n, s.at.x, s.at.y, int(s.bytes[0]), int(s.bytes[1]), len(s.text)})
	mixList(s.row[:])
	if s.owner != nil {
		mix(*s.owner)
	}
}

// withEachFault runs work with good operands, and with each one bad in turn.
func withEachFault(work func(*ledger, *spot, *distant, *int, []int, int, int) int) {
	debug.SetPanicOnFault(true)
	for bad := range 9 {
		s, p, far, word, data, index, divisor := new(ledger), &spot{1, 2}, new(distant), new(3), []int{4, 5, 6}, 2, 3
		books, tally, edge[0], edge[1], edge[2] = ledger{}, 0, 1, 2, 3
		switch bad {
		case 1:
			p, far = nil, nil
		case 2:
			word = nil
		case 3:
			word, p = &edge[3], (*spot)(unsafe.Pointer(&edge[4]))
		case 4:
			data = edge[3:]
		case 5:
			data = edge[1:]
		case 6:
			data = data[:1:1]
		case 7:
			index = -1
		case 8:
			divisor = 0
		}
		func() {
			defer func() { caught(recover()) }()
			mix(work(s, p, far, word, data, index, divisor))
		}()
		s.mix()
		books.mix()
		mix(tally)
	}
}
"""

    def text(self) -> str:
        stores, is_guarded = self.random.sample(STORES, self.random.randint(1, 3)), self.chance(0.4)

        def some_stores() -> str:
            chosen = [store for store in stores if self.chance(0.8)] + [self.pick(*STORES)] * self.chance(0.2)
            return "\n".join(store.replace("@", str(self.random.randrange(8))) for store in chosen)

        statements = []
        for _ in range(self.random.randint(1, 3)):
            step = [some_stores(), self.pick(*(LOADS if is_guarded else HAZARDS))]
            head = self.pick("", "", "", "", "for range 3", "for index := range data", "if divisor != 7")
            if head.startswith("for index"):
                step.append("t += data[index]")
            statements += [block(head, *step, some_stores()).rstrip()] if head else step
        return "//go:noinline\n" + block(
            f"func {self.name}work({PARAMETERS}) (r int)", "t, local := 0, 0",
            self.pick("", "", "defer func() { caught(recover()); mix(local) }()", "defer func() { mix(r + local) }()"),
            GUARD * is_guarded, *statements, some_stores(), "return r + t + local",
        ) + f"func {self.name}() {{ withEachFault({self.name}work) }}\n"
