"""One statement that reads variables beside calls that change them. The stock compiler's order is the right one."""
import re
from dataclasses import dataclass

from writer import Writer, block


@dataclass(frozen=True)
class Sort:
    """The expressions of one type. `<sort>` in a form stands for an expression, and `<&sort>` for a variable."""

    variables: str  # `$` stands for a scene
    forms: str


# Every int is from 0 to 3, every high from 4 to 7 and every length at least 4, so that nothing panics.
SORTS = {
    "int": Sort(
        "n; n; number; $.n; $.at.x; $.next.y; *$.cell; $.row[1]; $.list[2]",
        "<list>[<int>]; <row>[<int>]; <&row>[<int>]; <table>[<int>]; <spot>.x; <pointer>.y; (<int> ^ <int>); "
        "((<int> + <int>) & 3); (<int> >> (<int> & 1)); (<high> / (<int> + 2)); min(<int>, <int>); "
        "max(<int>, <int>, <int>); int(<text>[<int>] & 3); (len(<text>) & 3); (len(<list>) & 3); (cap(<&list>) & 3); "
        "<any>.(int); int(<byte>); int(<float>); int(real(complex(<float>, <float>))); <func>(<int>); "
        "<spot>.plus(<int>); <pointer>.plus(<int>); <pointer>.shifted(<int>); <adder>.plus(<int>); "
        "both(<int>, <int>); bothApart(<int>, <int>); several(<int>, <int>, <int>); both(two(<int>, <int>)); "
        "boxes(<int>, <int>); boxes(<spot>, <int>); boxes(<text>, <int>); count(<bool>); *(&<list>[<int>]); "
        "grid[<int>][<int>]; bySpot[<spot>]; byText[<text>]; *new(<int>); (len(make([]int, <int>, <high>)) & 3); "
        "(copy(make([]int, <int>), <list>) & 3); func() int { return <int> }()"),
    "high": Sort("high; $.high", "(<int> + 4); (<high> | <int>)"),
    "byte": Sort("$.small", "uint8(<int>); (<byte> ^ <byte>)"),
    "float": Sort("$.real", "float64(<int>); ((<float> + <float>) / 2)"),
    "bool": Sort(
        "$.flag",
        "(<int> == <int>); (<int> < <int>); (<text> == <text>); (<text> < <text>); (<spot> == <spot>); "
        "(<row> != <row>); (<any> == <any>); (<any> == <int>); (<pointer> == <pointer>); (<bool> && <bool>); "
        "(<bool> || <bool>); (<bool> == <bool>); !<bool>"),
    "text": Sort(
        "text; words; $.text",
        "(<text> + <text>); (<text> + <text> + <text>); <&text>[<int>:]; (<&text>[<int>:<high>] + \"wxy\"); "
        "string([]byte(<text>)); (string(<&bytes>) + <text>); (string(rune(<int> + 65)) + <text>); "
        "min(<text>, <text>)"),
    "list": Sort(
        "list; items; $.list",
        "<&list>[<int>:]; <&list>[:<high>]; <&list>[<int>:<high>+3]; <&list>[<int>:7:<high>+3]; "
        "<&list>[:<high>:<high>|7]; grid[<int>][:<high>]; grid[<int>][<int>:]; <lists>[<int>]; "
        "[]int{<int>, <int>, 2, <int>}; append(<list>[:4:4], <int>, <int>); append(<list>[:4:4], <list>...); "
        "unsafe.Slice(&<&list>[<int>], <high>)"),
    "row": Sort("$.row", "([4]int{<int>, <int>, 3: <int>}); [4]int(<list>); *(*[4]int)(<list>)"),
    "spot": Sort("$.at; *$.next", "(spot{<int>, <int>}); (spot{y: <int>, x: <int>}); *<pointer>; any(<spot>).(spot)"),
    "pointer": Sort("$.next", "(&spot{<int>, <int>}); (&<&spot>); (&spots[<int>])"),
    "table": Sort("table; $.table", "(map[int]int{<int>: <int>}); (map[int]int{0: <int>, 1: <int>, <int>: 2})"),
    "lists": Sort("$.lists", "<&lists>"),
    "bytes": Sort("$.bytes", "<&bytes>"),
    "any": Sort("$.boxed", "any(<int>)"),
    "adder": Sort("$.adder", "adder(<spot>); adder(<pointer>); scenes[<int>&1].adder"),
    "func": Sort("$.act", "<spot>.plus; <pointer>.shifted; <adder>.plus; acts[<int>]; scenes[<int>&1].act"),
    "channel": Sort("$.channel", "sets[<int>%3].channel"),
}

TARGETS = ["<&int>", "<&list>[<int>]", "<list>[<int>]", "<&row>[<int>]", "<table>[<int>]", "<pointer>.x",
           "spots[<int>].y", "grid[<int>][<int>]", "bySpot[<spot>]", "byText[<text>]"]

# `@` stands for something to assign to, and `#` and `~` for the same map and key throughout.
STATEMENTS = [
    *["mix(<int>)"] * 4, *["mixList(<list>)"] * 3, *["mixString(<text>)"] * 2, "mix(count(<bool>))",
    "mixSpot(<spot>)", "mixRow(<row>)", "mixTable(<table>)",
    "@ = <int>", "@ = <int>", "@ ^= <int>", "@ += <int>", "@++", "<&text> += <text>", "<&spot> = <spot>",
    "<&row> = <row>", "<&list> = <list>", "<&any> = <int>", "<&list> = append(<list>[:4:4], <int>)",
    "list = append(list, <int>)", "p.list = append(p.list, <int>, <int>)", "#[~] = append(#[~], <int>)",
    "#[~] = append(#[~], <int>, <int>)", "#[~] = append(#[~], <list>...)", "<lists>[<int>] = <list>",
    "@, @ = <int>, <int>", "@, @, @ = <int>, <int>, <int>", "@, @ = two(<int>, <int>)",
    "@, <&bool> = <table>[<int>]", "@, <&bool> = <any>.(int)", "@, <&bool> = <-filled(<int>)",
    "a, b := <int>, <int>; mix(a); mix(b)", "var a, b = <spot>, <text>; mixSpot(a); mixString(b)",
    "var a, b any = <int>, <int>; boxes(a, b)", "a, b := <list>, <row>; mixList(a); mixRow(b)",
    "<channel> <- <int>", "select { case <channel> <- <int>: case <-idle(<int>): }",
    "select { case idle(<int>) <- <int>: case <channel> <- <int>: }", "select { case @ = <-filled(<int>): default: }",
    "both(func() (int, int) { return <int>, <int> }())",
    "a, b := func() (spot, any) { return <spot>, <int> }(); boxes(a, b)",
    "func() { defer both(<int>, <int>) }()", "func() { defer <func>(<int>) }()",
    "func() { defer <spot>.plus(<int>) }()", "func() { defer <adder>.plus(<int>) }()",
    "func() { defer boxes(<int>, <int>) }()", "go report(<int>, <int>); <-reported",
    "go <spot>.report(<int>); <-reported", "delete(<table>, <int>)", "copy(<list>, <list>)",
    "switch <int> { case <int>: mix(1); case <int>, <int>: mix(2) }",
    "switch <spot> { case <spot>: mix(1); case <spot>: mix(2) }", "switch { case <bool>: mix(1); case <bool>: mix(2) }",
    "switch <text> { case <text>: mix(1) }", "switch a := any(<int> + <int>).(type) { case int: mix(a) }",
    "if <bool> { mix(1) }", "for i := 0; i < <int>+<int>; i++ { mix(i) }",
    "for _, a := range <list> { mix(a ^ <int>) }", "for _, a := range <row> { mix(a ^ <int>) }",
    "for _, a := range <text> { mix(int(a) ^ <int>) }", "for @ = range <int> {}",
    "for @, @ = range ([2]int(<list>)) {}",
]

LOCALS = "&l, &n, &text, &list"


class Reads(Writer):
    SUPPORT = """
type adder interface{ plus(int) int }
type scene struct {
	n, high int
	small   uint8
	flag    bool
	real    float64
	at      spot
	row     [4]int
	text    string
	bytes   []byte
	list    []int
	cell    *int
	next    *spot
	table   map[int]int
	lists   map[int][]int
	boxed   any
	adder   adder
	act     func(int) int
	channel chan int
}

// A turn points each variable to the next of these sets, and changes what is in all of them.
var sets [3]struct {
	cells   [12]int
	bytes   [4]byte
	spot    spot
	table   map[int]int
	lists   map[int][]int
	channel chan int
}
var (
	stage, remote       scene
	turns, number, high int
	words               string
	items               []int
	table               map[int]int
	grid                [4][]int
	spots               [4]spot
	bySpot              map[spot]int
	byText              map[string]int
	acts                [4]func(int) int
	scenes              = [2]*scene{&stage, &remote}
	reported            = make(chan bool)
)

func letters(n int) string { return "abcdefghijklmnopqrstuvwx"[n&7:][:8+n&3] }
func (s *scene) set(n int) {
	set, at := &sets[n%3], spot{n & 3, (n + 2) & 3}
	*s = scene{n & 3, 4 + n&3, uint8(n & 3), n&1 == 0, float64(n & 3), at, [4]int{at.x, at.y, 3 - at.x, 3 - at.y},
		letters(n), set.bytes[:], set.cells[: 11+n&1 : 11+n&1], &set.cells[n&3], &set.spot, set.table, set.lists, n & 3,
		at, acts[n&3], set.channel}
}

//go:noinline
func turn(l *scene, n *int, text *string, list *[]int) int {
	turns++
	for i := range sets {
		set := &sets[i]
		for j := range set.cells {
			set.cells[j] = (set.cells[j] + 1) & 3
		}
		for j := range 4 {
			set.table[j] = (set.table[j] + 1) & 3
			set.lists[j] = []int{j, i, turns & 3, set.lists[j][3]}
			grid[j] = sets[(j+turns)%3].cells[j:]
		}
		set.bytes[i]++
		set.spot = spot{set.spot.y, (set.spot.x + 1) & 3}
		spots[i].x = (spots[i].x + 1) & 3
	}
	stage.set(turns)
	remote.set(turns + 1)
	l.set(turns + 2)
	number, high, words, items, table = remote.n, l.high, remote.text, remote.list, remote.table
	*n, *text, *list = stage.n, stage.text, stage.list
	return turns * 3 & 3
}
func turnInline(l *scene, n *int, text *string, list *[]int) int {
	l.n, number, *n, *text, *list = 3-l.n, 3-number, 3-*n, words, items
	stage, remote = remote, stage
	return l.n
}
func after[T any](_ int, value T) T { return value }
func before[T any](value T, _ int) T { return value }

//go:noinline
func start() (l scene, p *scene, n int, text string, list []int) {
	turns, bySpot, byText = 0, map[spot]int{}, map[string]int{}
	for i := range sets {
		set := &sets[i]
		set.cells = [12]int{i, 3, 1 + i, 0, 2, 3 - i, 1, 1, 0, i, 3, 2}
		set.bytes = [4]byte{'k', 'm', 'p', 'A' + byte(i)}
		set.spot, set.table, set.lists, set.channel = spot{i, 3 - i}, map[int]int{}, map[int][]int{}, make(chan int, 1)
		for j := range 4 {
			set.table[j], set.lists[j], spots[j] = (i+j)&3, []int{0, 0, 0, j}, spot{j, 3 - j}
			bySpot[spot{j, (i + j) & 3}], byText[letters(i*4+j)] = (i+2*j)&3, j
			acts[j] = func(n int) int { return both(j, n) }
		}
	}
	turn(&l, &n, &text, &list)
	return l, &remote, n, text, list
}

//go:noinline
func finish(l, p *scene, n int, text string, list []int) {
	for _, s := range []*scene{l, p, &stage, {n: n, text: text, list: list}, {n: number, text: words, list: items}} {
		boxes(s.n+4*count(s.flag), s.boxed)
		boxes(s.at, s.text)
		mixRow(s.row)
		mixList(s.list)
	}
	for i := range sets {
		set := &sets[i]
		mixList(set.cells[:])
		mixSpot(set.spot)
		mixTable(set.table)
		for j := range 4 {
			mixList(set.lists[j])
			mixSpot(spots[j])
			both(bySpot[spot{j, i}], byText[letters(i*4+j)])
		}
		if len(set.channel) > 0 {
			both(i, <-set.channel)
		}
	}
	mix(turns)
}
func mixRow(row [4]int) { mixList(row[:]) }
func mixTable(table map[int]int) {
	for key := range 4 {
		value, found := table[key]
		both(value, count(found))
	}
}
func both(a, b int) int { sum = sum*31 + uint64(a*8+b); return a ^ b }

//go:noinline
func bothApart(a, b int) int  { return both(a, b) }
func several(all ...int) int  { mixList(all); return all[0] }
func two(a, b int) (int, int) { return b, a }
func boxes(a, b any) int {
	for _, box := range [...]any{a, b} {
		switch value := box.(type) {
		case int:
			mix(value)
		case spot:
			mixSpot(value)
		case string:
			mixString(value)
		}
	}
	return 1
}
func (s spot) plus(n int) int     { return both(s.x, n) ^ s.y }
func (s *spot) shifted(n int) int { return both(s.y, n) }
func (s spot) report(n int)       { report(s.x, n) }
func report(a, b int)             { both(a, b); reported <- true }
func idle(n int) chan int         { mix(n); return nil }
func filled(n int) chan int       { c := make(chan int, 1); c <- n; return c }
"""

    def text(self) -> str:
        # Most of the worth is in a call that comes after a read.
        while not re.search(r"(turn|turnInline|change)\(", (statement := self.statement())[8:]):
            pass
        closure = f"change := func() int {{ n = 3 - n; return turnInline({LOCALS}) ^ turn({LOCALS}) }}"
        return block(f"func {self.name}()", "l, p, n, text, list := start()", closure * ("change(" in statement),
                     statement, "finish(&l, p, n, text, list)")

    def statement(self) -> str:
        form = re.sub("@", lambda _: self.pick(*TARGETS), self.pick(*STATEMENTS))
        form = form.replace("#", self.variable("lists")).replace("~", self.variable("int"))
        return self.filled(form, self.pick(0, 1, 1, 1, 2))

    def filled(self, form: str, depth: int) -> str:
        def part(hole: re.Match[str]) -> str:
            return self.variable(hole[2]) if hole[1] else self.expression(hole[2], depth)

        return re.sub(r"<(&?)([a-z]+)>", part, form)

    def variable(self, sort: str) -> str:
        text = self.pick(*SORTS[sort].variables.split("; ")).replace("$", self.pick("l", "p", "stage"))
        return f"({text})" if text.startswith("*") else text

    def expression(self, sort: str, depth: int) -> str:
        if depth > 0 and self.chance(0.6):
            text = self.filled(self.pick(*SORTS[sort].forms.split("; ")), depth - 1)
            return f"({text})" if text.startswith(("*", "[]")) else text
        return self.call(sort) if self.chance(0.35) else self.variable(sort)

    def call(self, sort: str) -> str:
        call = self.pick(f"turn({LOCALS})", f"turn({LOCALS})", f"turnInline({LOCALS})", "change()")
        if sort == "int":
            return call
        if sort == "high":
            return f"({call} + 4)"
        return self.pick(f"after({call}, {self.variable(sort)})", f"before({self.variable(sort)}, {call})")
