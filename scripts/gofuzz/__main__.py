"""Compares ingot with the stock compiler, whose optimiser is turned off, on random Go programs.

    python3 scripts/gofuzz --seconds 60
    python3 scripts/gofuzz --first 1234 --count 1 --reduce

A program's seed decides its text. Each one that fails is saved as fuzz-SEED.go in the current folder.
"""
import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from idioms import ProgramWithIdioms
from model import PRELUDE

# Linking costs more than compiling, so many programs share an executable.
BATCH = 100
RUN_SECONDS = 60


def source(seeds: Iterable[int]) -> str:
    """One file that runs the program of each seed, and prints its checksum."""
    programs = {seed: ProgramWithIdioms(seed).text() for seed in seeds}
    calls = "".join(f"run({seed}, p{seed}main)\n" for seed in programs)
    return f"{PRELUDE}\n{''.join(programs.values())}func main() {{\n{calls}}}\n"


class InvalidProgram(Exception):
    """The stock compiler refused it, or it did not finish."""


@dataclass
class Compilers:
    ingot: Path
    arch: str
    folder: Path

    def outcome(self, *build: str | Path) -> tuple[bool, str]:
        """Whether the program was built and ran to its end, and what was printed."""
        settings = os.environ | {"GOARCH": self.arch, "CGO_ENABLED": "0", "GOFLAGS": ""}
        machine = {"amd64": "x86_64", "arm64": "aarch64"}[self.arch]
        emulator = [] if os.uname().machine == machine else [f"qemu-{machine}"]
        for command in [[*build, "-ldflags=-s -w", "-o", "program", "program.go"], [*emulator, "./program"]]:
            try:
                result = subprocess.run(command, cwd=self.folder, env=settings, text=True, errors="replace",
                                        capture_output=True, timeout=RUN_SECONDS if "./program" in command else None)
            except subprocess.TimeoutExpired:
                return False, "no end"
            if result.returncode != 0:
                return False, result.stderr
        return True, result.stderr

    def difference(self, text: str) -> str | None:
        (self.folder / "program.go").write_text(text)
        is_valid, expected = self.outcome("go", "build", "-gcflags=-N -l -dwarf=false")
        if not is_valid:
            raise InvalidProgram(expected)
        _, printed = self.outcome(self.ingot, "build")
        return "\n".join(line for line in printed.split("\n") if line not in expected.split("\n")) if printed != expected else None

    def faulty_seeds(self, seeds: range) -> list[int]:
        if (difference := self.difference(source(seeds))) is None:
            return []
        if checksums := re.fullmatch(r"(\d+ \d+\n?)+", difference):
            return [int(line.split()[0]) for line in checksums[0].splitlines()]
        half = len(seeds) // 2
        # A fault that needs both halves is put down to the first seed.
        return half and self.faulty_seeds(seeds[:half]) + self.faulty_seeds(seeds[half:]) or [seeds[0]]

    def reduced(self, text: str) -> str:
        """Drops statements, from the last, for as long as the compilers still disagree."""
        lines = text.removeprefix(PRELUDE).split("\n")
        for start in reversed(range(len(lines))):
            shorter = lines[:start] + lines[statement_end(lines, start):]
            try:
                lines = lines if self.difference(PRELUDE + "\n".join(shorter)) is None else shorter
            except InvalidProgram:
                continue
        return PRELUDE + "\n".join(lines)


def statement_end(lines: list[str], start: int) -> int:
    depth = 0
    for index in range(start, len(lines)):
        depth += lines[index].count("{") - lines[index].count("}")
        if depth <= 0:
            return index + 1
    return len(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default_ingot = Path(__file__).resolve().parents[2] / "target/release/ingot"
    parser.add_argument("--ingot", type=Path, default=os.environ.get("INGOT", default_ingot))
    parser.add_argument("--arch", choices=["amd64", "arm64"], default="amd64")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no batch after this time")
    parser.add_argument("--reduce", action="store_true", help="shrink each program that fails")
    options = parser.parse_args()

    seeds, deadline = range(options.first, options.first + options.count), time.monotonic() + options.seconds
    tried = faults = 0
    with tempfile.TemporaryDirectory() as folder:
        compilers = Compilers(options.ingot.resolve(), options.arch, Path(folder))
        while (batch := seeds[tried:tried + BATCH]) and time.monotonic() < deadline:
            for seed in compilers.faulty_seeds(batch):
                text = source([seed])
                Path(f"fuzz-{seed}.go").write_text(compilers.reduced(text) if options.reduce else text)
                print(f"seed {seed} differs: {(compilers.difference(text) or 'only in its batch')[:300].strip()}", flush=True)
                faults += 1
            tried += len(batch)
    print(f"{tried} programs, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
