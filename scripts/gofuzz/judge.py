"""Decides which cases ingot gets wrong, by what the stock compiler makes of them."""
import hashlib
import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cases import Case, CaseKind, source
from running import BuildError, Compiler

# The language leaves these open, so only what both of the stock compiler's builds do can be relied on.
OPEN_KINDS = {CaseKind.READS, CaseKind.FAULTS, CaseKind.RECURSION}


class InvalidProgramError(Exception):
    """The fuzzer's own mistake: the stock compiler refuses a case, or its program dies."""


@dataclass(frozen=True)
class Fault:
    case: Case
    outcome: str


@dataclass
class Verdict:
    faults: list[Fault] = field(default_factory=list)
    # Cases on which the stock compiler's two builds disagree.
    unsettled: list[Case] = field(default_factory=list)


class Judge:
    def __init__(self, ingot: Path, arch: str, answers: Path) -> None:
        self.ingot = Compiler((str(ingot), "build"), arch)
        self.plain = Compiler(("go", "build", "-gcflags=-N -l -dwarf=false"), arch)
        self.optimising = Compiler(("go", "build", "-gcflags=-dwarf=false"), arch)
        self.go_version = subprocess.check_output(["go", "version"], text=True)
        self.answers = answers

    def verdict(self, cases: Sequence[Case]) -> Verdict:
        expected = dict(zip(cases, self.stock_outcomes(self.plain, cases), strict=True))
        suspects = [Fault(case, outcome) for case, outcome in zip(cases, self.ingot_outcomes(cases), strict=True)
                    if outcome != expected[case]]
        # The optimising build is slow, so it sees only the cases whose verdict it can change.
        doubtful = [fault.case for fault in suspects if fault.case.kind in OPEN_KINDS]
        second = dict(zip(doubtful, self.stock_outcomes(self.optimising, doubtful), strict=True))
        verdict = Verdict()
        for fault in suspects:
            stock_agrees = second.get(fault.case, expected[fault.case]) == expected[fault.case]
            # Whatever the order of its reads and stores, a case builds and runs to its end.
            if stock_agrees or not is_checksum(fault.outcome):
                verdict.faults.append(fault)
            else:
                verdict.unsettled.append(fault.case)
        return verdict

    def stock_outcomes(self, compiler: Compiler, cases: Sequence[Case]) -> list[str]:
        if not cases:
            return []
        key = hashlib.sha256(f"{self.go_version}{compiler}{source(cases)}".encode()).hexdigest()
        kept = self.answers / f"{key}.json"
        if kept.exists():
            return list(json.loads(kept.read_text()))
        try:
            outcomes = compiler.outcomes(cases)
        except BuildError as error:
            raise InvalidProgramError(error) from error
        for case, outcome in zip(cases, outcomes, strict=True):
            if not is_checksum(outcome):
                raise InvalidProgramError(f"{case.name} {outcome}")
        self.answers.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self.answers, delete=False) as draft:
            json.dump(outcomes, draft)
        Path(draft.name).replace(kept)
        return outcomes

    def ingot_outcomes(self, cases: Sequence[Case]) -> list[str]:
        try:
            return self.ingot.outcomes(cases)
        except BuildError as error:
            refusal = f"not built: {error}"
        if len(cases) == 1:
            # If ingot cannot build the code that the cases share, this ends the search.
            self.ingot.outcomes([replace(cases[0], text=f"func {cases[0].name}() {{}}\n")])
            return [refusal]
        half = len(cases) // 2
        outcomes = self.ingot_outcomes(cases[:half]) + self.ingot_outcomes(cases[half:])
        # A refusal that needs both halves is put down to the first case.
        return outcomes if any(outcome.startswith("not built") for outcome in outcomes) else [refusal, *outcomes[1:]]

    def reduced(self, case: Case) -> Case:
        """Drops statements, from the last, for as long as the case still shows a fault."""
        lines = case.text.split("\n")
        for start in reversed(range(len(lines))):
            shorter = lines[:start] + lines[statement_end(lines, start):]
            try:
                if self.verdict([replace(case, text="\n".join(shorter) + "\n")]).faults:
                    lines = shorter
            except InvalidProgramError:
                continue
        return replace(case, text="\n".join(lines) + "\n")


def is_checksum(outcome: str) -> bool:
    return outcome.startswith("checksum")


def statement_end(lines: list[str], start: int) -> int:
    depth = 0
    for index in range(start, len(lines)):
        depth += lines[index].count("{") - lines[index].count("}")
        if depth <= 0:
            return index + 1
    return len(lines)
