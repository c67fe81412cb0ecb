"""A seed's program is a few cases of each kind. Each case prints a checksum of its own."""
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from aggregates import Aggregates
from captures import Captures
from faults import Faults
from fields import Fields
from idioms import ProgramWithIdioms
from keys import Keys
from model import PRELUDE
from reads import Reads
from recursion import Recursion
from unsafe_patterns import UnsafePatterns
from vectors import Vectors
from writer import Writer


class CaseKind(Enum):
    GENERAL = "general"
    READS = "reads"
    UNSAFE = "unsafe"
    AGGREGATES = "aggregates"
    FAULTS = "faults"
    RECURSION = "recursion"
    VECTORS = "vectors"
    FIELDS = "fields"
    CAPTURES = "captures"
    KEYS = "keys"


# Each kind's writer, and how many of its cases a program has on average.
WRITERS: dict[CaseKind, tuple[type[Writer], float]] = {
    CaseKind.READS: (Reads, 3),
    CaseKind.UNSAFE: (UnsafePatterns, 1),
    CaseKind.AGGREGATES: (Aggregates, 0.6),
    CaseKind.FAULTS: (Faults, 1),
    CaseKind.RECURSION: (Recursion, 0.3),
    CaseKind.VECTORS: (Vectors, 1),
    CaseKind.FIELDS: (Fields, 1),
    CaseKind.CAPTURES: (Captures, 0.5),
    CaseKind.KEYS: (Keys, 0.2),
}

PACKAGES = ["math", "math/bits", "os", "reflect", "runtime", "runtime/debug", "strconv", "syscall", "unsafe"]

HARNESS = """
type spot struct{ x, y int }

var reach int

func mixSpot(s spot) { mix(s.x); mix(s.y) }
func mixList(list []int) {
	mix(len(list))
	for _, item := range list {
		mix(item)
	}
}
func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

//go:noinline
func descend(levels int) int {
	var filler [128]int
	for i := range filler {
		filler[i] = -1
	}
	if levels > 0 {
		return descend(levels-1) & filler[levels%128]
	}
	return filler[reach%128] + 1
}

// move goes twice as deep as the last time, so the stack moves. Like the next two, it returns 0.
func move() int {
	reach = min(2*reach, 256)
	return descend(reach)
}

// scribble overwrites the frames that have returned.
func scribble() int { return descend(1) }
func collect() int  { runtime.GC(); return 0 }

func run(program func()) {
	sum, fuel, kept, reach = 0, 200, nil, 4
	done := make(chan bool)
	go func() {
		defer close(done)
		defer func() { caught(recover()) }()
		program()
		for _, observer := range kept {
			observer()
		}
	}()
	<-done
	println("checksum", sum)
}

// An argument says how many cases to skip.
func main() {
	skipped, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	for _, program := range programs[skipped:] {
		run(program)
	}
}
"""


@dataclass(frozen=True)
class Case:
    seed: int
    kind: CaseKind
    name: str  # of the function that runs it
    text: str


def cases_of(seed: int, kinds: Iterable[CaseKind]) -> Iterator[Case]:
    """A case's text does not depend on which other kinds are chosen."""
    for kind in kinds:
        if kind is CaseKind.GENERAL:
            # One of these is twice as long as the rest of its program.
            if seed % 2 == 0:
                yield Case(seed, kind, f"p{seed}main", ProgramWithIdioms(seed).text())
            continue
        writer, average = WRITERS[kind]
        for letter in "abcdefgh"[:int(average + random.Random(f"{kind.value}{seed}").random())]:
            name = f"{kind.value}{seed}{letter}"
            yield Case(seed, kind, name, writer(name).text())


def source(cases: Sequence[Case]) -> str:
    """One file that runs the cases in order. They come first in it, for whoever reads one that failed."""
    kinds = {case.kind for case in cases}
    body = "".join([*(case.text for case in cases),
                    f"\nvar programs = []func(){{{', '.join(case.name for case in cases)}}}\n",
                    *(writer.SUPPORT for kind, (writer, _) in WRITERS.items() if kind in kinds), PRELUDE, HARNESS])
    imports = "".join(f'import "{path}"\n' for path in PACKAGES if path.split("/")[-1] + "." in body)
    advice = "// Run with GODEBUG=clobberfree=1, which overwrites what the collector frees."
    return f"{advice}\npackage main\n\n{imports}\n{body}"
