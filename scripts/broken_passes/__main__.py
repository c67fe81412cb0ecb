"""Breaks the passes in small ways, one at a time, and counts how many of them `ingot validate` catches.

Usage: python3 scripts/broken_passes [NUMBER...]

It builds one copy of ingot that has every fault of faults.txt behind a switch. It needs z3, as `ingot validate` does.
"""

import argparse
import collections
import enum
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from planting import VARIABLE, Fault, copy_project, read_faults

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = "strconv unicode/utf8 bytes sort math/big compress/flate encoding/base64 go/scanner"
ALARM = re.compile(r"ingot: (.*): [a-z-]+: (refuted|invalid)")
LEAST_CAUGHT = 0.9


class Outcome(enum.Enum):
    REFUTED = "refuted"
    INVALID = "malformed"
    MISSED = "missed: some change is not decided"
    HARMLESS = "changes code, and every change is proved"
    IDLE = "changes no code"
    CRASHED = "stops the compiler"


class Trial:
    def __init__(self, ingot: Path, cache: Path, packages: list[str]) -> None:
        self.command = [str(ingot), "validate", "--json"]
        self.packages = packages
        self.environment = {**os.environ, "INGOT_CACHE": str(cache)}
        self.verdicts = cache / "verdicts"
        self.clean_verdicts = cache / "verdicts-without-faults"
        clean = subprocess.run([*self.command, *packages], env=self.environment, stdout=subprocess.DEVNULL, check=False)
        if clean.returncode != 0:
            raise SystemExit("the packages do not validate even without a fault")
        shutil.rmtree(self.clean_verdicts, ignore_errors=True)
        shutil.copytree(self.verdicts, self.clean_verdicts)

    def new_verdicts(self) -> list[str]:
        """The cache's lines for the steps that the fault has changed."""
        return [
            line
            for it in self.verdicts.iterdir()
            for line in it.read_bytes()[(self.clean_verdicts / it.name).stat().st_size :].decode().splitlines()
            if line
        ]

    def run(self, fault: Fault) -> tuple[Outcome, str]:
        """Stops at the first alarm, and names its function."""
        command = [*self.command, "--pass", fault.step, *self.packages]
        environment = {**self.environment, VARIABLE: str(fault.number)}
        try:
            with subprocess.Popen(
                command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as process:
                for line in process.stderr or []:
                    if alarm := ALARM.match(line):
                        process.kill()
                        return Outcome.REFUTED if alarm[2] == "refuted" else Outcome.INVALID, alarm[1]
                status = process.wait()
                verdicts = self.new_verdicts()
                if any('["proved",' not in line for line in verdicts):
                    return Outcome.MISSED, ""
                if status != 0:
                    return Outcome.CRASHED, ""
                return Outcome.HARMLESS if verdicts else Outcome.IDLE, ""
        finally:
            shutil.copytree(self.clean_verdicts, self.verdicts, dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="only these faults")
    parser.add_argument("--packages", default=PACKAGES, help="separated by spaces")
    parser.add_argument("--folder", type=Path, default=ROOT / "target/broken-passes", help="for the copy and its cache")
    options = parser.parse_args()

    faults, copy = read_faults(), options.folder / "tree"
    copy_project(ROOT, copy, faults)
    subprocess.run(["cargo", "build", "--quiet", "--bin", "ingot", "--target-dir", "target"], cwd=copy, check=True)
    trial = Trial(copy / "target/debug/ingot", options.folder.resolve() / "cache", options.packages.split())

    counts: collections.Counter[Outcome] = collections.Counter()
    for fault in (fault for fault in faults if not options.numbers or fault.number in options.numbers):
        outcome, function = trial.run(fault)
        counts[outcome] += 1
        print(f"{fault.number:3} {fault.step}: {fault.name}: {outcome.value} {function}", flush=True)
    for outcome, count in counts.most_common():
        print(f"{count:3} {outcome.value}")
    # An undecided step may be right, but it counts against the validator.
    caught = counts[Outcome.REFUTED] + counts[Outcome.INVALID]
    print(f"caught {caught} of the {caught + counts[Outcome.MISSED]} that may change behaviour")
    sys.exit(caught < LEAST_CAUGHT * (caught + counts[Outcome.MISSED]))


if __name__ == "__main__":
    main()
