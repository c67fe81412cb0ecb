"""Compares ingot with the stock compiler on random Go programs.

    python3 scripts/gofuzz --seconds 60
    python3 scripts/gofuzz --first 1234 --count 1 --kinds reads --reduce

A program's seed decides its text. Each case that fails is saved as fuzz-CASE.go in the current folder.
"""
import argparse
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import Case, CaseKind, cases_of, source
from judge import InvalidProgramError, Judge, Verdict
from running import MACHINES, BuildError

# Linking costs more than compiling, so many programs share an executable.
BATCH = 200


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    target = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parents[2] / "target"))
    parser.add_argument("--ingot", type=Path, default=os.environ.get("INGOT", target / "release/ingot"))
    parser.add_argument("--arch", choices=list(MACHINES), default="amd64")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=1000)
    names = [kind.value for kind in CaseKind]
    parser.add_argument("--kinds", nargs="+", choices=names, default=names, metavar="KIND", help=", ".join(names))
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no batch after this time")
    parser.add_argument("--jobs", type=int, default=1, help="batches at a time")
    parser.add_argument("--answers", type=Path, default=target / "gofuzz", metavar="FOLDER",
                        help="keeps the stock compiler's results for later runs")
    parser.add_argument("--reduce", action="store_true", help="shrink each case that fails")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    judge = Judge(options.ingot.resolve(), options.arch, options.answers)
    kinds = [kind for kind in CaseKind if kind.value in options.kinds]
    seeds, deadline = range(options.first, options.first + options.count), time.monotonic() + options.seconds

    unjudged: list[range] = []

    def try_batch(start: int) -> tuple[int, list[Case], Verdict]:
        batch = seeds[start:start + BATCH] if time.monotonic() < deadline else range(0)
        cases = [case for seed in batch for case in cases_of(seed, kinds)]
        try:
            return len(batch), cases, judge.verdict(cases) if cases else Verdict()
        except InvalidProgramError as error:
            print(f"seeds {batch[0]} to {batch[-1]} not judged, for the stock compiler fails: {error}", flush=True)
            unjudged.append(batch)
            return 0, [], Verdict()

    programs = 0
    tried, wrong, unsettled = Counter[CaseKind](), Counter[CaseKind](), Counter[CaseKind]()
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for count, cases, verdict in pool.map(try_batch, range(0, len(seeds), BATCH)):
            programs += count
            tried.update(case.kind for case in cases)
            wrong.update(fault.case.kind for fault in verdict.faults)
            unsettled.update(case.kind for case in verdict.unsettled)
            for fault in verdict.faults:
                case = judge.reduced(fault.case) if options.reduce else fault.case
                Path(f"fuzz-{case.name}.go").write_text(source([case]), encoding="utf-8")
                print(f"seed {case.seed}, {case.name} differs: {fault.outcome[:300].strip()}", flush=True)
    except BuildError as error:
        sys.exit(f"ingot cannot build a program with empty cases: {error}")
    finally:
        pool.shutdown(cancel_futures=True)
    for kind in kinds:
        print(f"{kind.value}: {tried[kind]} cases, {wrong[kind]} faults, {unsettled[kind]} not counted")
    print(f"{programs} programs, {wrong.total()} faults" + f", {len(unjudged)} batches not judged" * bool(unjudged))
    return 1 if wrong or unjudged else 0
