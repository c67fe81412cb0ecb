#!/usr/bin/env python3
"""Measures ingot against the stock Go compiler, both in one run. docs/performance.md has the figures."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from suites import LOOPBACK_ONLY

ROOT = Path(__file__).resolve().parent.parent
BENCHMARKS = ROOT / "scripts/benchmarks"
TIMING = re.compile(r"^Benchmark(\S+)\s+\d+\s+([\d.]+) ns/op", re.MULTILINE)
REMARK = re.compile(r"^(\S+?\.go):(\d+):\d+: (.*)$", re.MULTILINE)
LARGE_PROGRAM = "github.com/caddyserver/caddy/v2/cmd/caddy@v2.11.9"
LARGE_LIBRARY = "github.com/caddyserver/caddy/v2"
INLINED_FROM = re.compile(r"\(inlined from (\S+?\.go):(\d+)")


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float


@dataclass
class Bench:
    ingot: Path
    scratch: Path
    rounds: int

    def cold(self) -> dict[str, str]:
        """An environment with empty build caches."""
        cache = tempfile.mkdtemp(dir=self.scratch)
        return os.environ | {"CGO_ENABLED": "0", "GOCACHE": f"{cache}/go", "INGOT_CACHE": f"{cache}/ingot"}

    def warm(self, tool: Path | str, *arguments: str, folder: Path | None = None, profile: str = "off") -> Path:
        """The program that a command builds with the user's own caches."""
        program = Path(tempfile.mkdtemp(dir=self.scratch), "program")
        command = [str(tool), *arguments[:-1], f"-pgo={profile}", "-o", str(program), arguments[-1]]
        subprocess.run(command, cwd=folder, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        return program

    def best_times(
        self, package: str, pattern: str, folder: Path, duration: str = "60ms", profile: str = "off"
    ) -> list[dict[str, float]]:
        """For ingot and for the stock compiler, the least ns/op of each matching benchmark over alternating runs."""
        arguments = ("test", "-c", "-vet=off", package)
        programs = [self.warm(tool, *arguments, folder=folder, profile=profile) for tool in (self.ingot, "go")]
        flags = ["-test.run=^$", "-test.cpu=1", f"-test.benchtime={duration}", f"-test.bench={pattern}"]
        best: list[dict[str, float]] = [{}, {}]
        for _ in range(3 * self.rounds):
            for times, program in zip(best, programs):
                report = subprocess.check_output([*LOOPBACK_ONLY, str(program), *flags], cwd=folder, text=True)
                for name, nanoseconds in TIMING.findall(report):
                    times[name] = min(float(nanoseconds), times.get(name, float("inf")))
        if not best[1]:
            sys.exit(f"{package} has no benchmark {pattern}")
        return best

    def build(self, tool: Path | str, target: str, *flags: str) -> tuple[Path, Cost]:
        program = Path(tempfile.mkdtemp(dir=self.scratch), "program")
        output = [] if target == "std" else ["-o", str(program)]
        return program, measure([str(tool), "build", "-pgo=off", *flags, *output, target], self.cold())


def goroot() -> Path:
    return Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())


def measure(command: list[str], env: dict[str, str] | None = None) -> Cost:
    """The peak is that of the largest single process."""
    start = time.monotonic()
    child = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def compare(title: str, rounds: int, ours: Callable[[], Cost], stock: Callable[[], Cost]) -> None:
    pairs = [(ours(), stock()) for _ in range(rounds)]
    mine, theirs = (min(costs, key=lambda cost: cost.cpu_seconds) for costs in zip(*pairs))
    print(
        f"{title}: CPU {mine.cpu_seconds:.1f} s against {theirs.cpu_seconds:.1f} s"
        f" ({mine.cpu_seconds / theirs.cpu_seconds:.2f}), wall {mine.wall_seconds:.1f} s against"
        f" {theirs.wall_seconds:.1f} s, peak {mine.peak_mib:.0f} MiB against {theirs.peak_mib:.0f} MiB"
    )


def cold_build(bench: Bench, target: str) -> None:
    """CPU time and memory of a build from empty caches, assembling and linking included."""
    ours, stock = (lambda: bench.build(bench.ingot, target)[1]), (lambda: bench.build("go", target)[1])
    compare(f"cold build of {target}", bench.rounds, ours, stock)


def rebuild(bench: Bench, _: str) -> None:
    """The wall time of building the Caddy server again after edits, and its size."""
    folder, program = bench.scratch / "module", LARGE_PROGRAM.partition("@")[0]
    folder.mkdir()
    for command in ("mod init user", f"get -tool {LARGE_PROGRAM}", "mod vendor"):
        subprocess.run(["go", *command.split()], cwd=folder, check=True, capture_output=True)
    os.chdir(folder)
    env, tools = bench.cold(), {"ingot": str(bench.ingot), "stock": "go"}

    def build(*flags: str) -> list[Cost]:
        return [measure([tool, "build", *flags, "-o", f"../{name}", program], env) for name, tool in tools.items()]

    def edit(package: str, name: str, declaration: str = "") -> None:
        source = f"package {name}\n{declaration}\nfunc init() {{ println({time.time_ns()}) }}\n"
        (folder / "vendor" / package / "edited.go").write_text(source)

    edits: dict[str, Callable[[], None]] = {
        "nothing": lambda: None,
        "main": lambda: edit(program, "main"),
        "a body in a much-imported package": lambda: edit(LARGE_LIBRARY, "caddy"),
        "a new function there": lambda: edit(LARGE_LIBRARY, "caddy", f"func F{time.time_ns()}() {{}}"),
    }
    ours, stock = build()
    compare("cold build", 1, lambda: ours, lambda: stock)
    for change, make in edits.items():
        rounds = []
        for _round in range(bench.rounds):
            make()
            rounds.append(build())
        mine, theirs = (statistics.median(cost.wall_seconds for cost in costs) for costs in zip(*rounds))
        print(f"{change}: {mine:.2f} s against {theirs:.2f} s ({mine / theirs:.3f})")
    build("-ldflags=-s")
    print_sizes("Caddy", bench.scratch / "ingot", bench.scratch / "stock")


def print_sizes(name: str, ours: Path, stock: Path) -> None:
    print(f"size of {name}, stripped: {ours.stat().st_size} bytes against {stock.stat().st_size}")


def gofmt(bench: Bench, _: str) -> None:
    """The time that each compiler's gofmt takes over Go's source tree."""
    ours, stock = (bench.warm(tool, "build", "-ldflags=-s", "cmd/gofmt") for tool in (bench.ingot, "go"))
    files = [str(path) for path in sorted((goroot() / "src").rglob("*.go")) if "testdata" not in path.parts]
    title = f"gofmt on {len(files)} files"
    compare(title, bench.rounds, lambda: measure([str(ours), *files]), lambda: measure([str(stock), *files]))
    print_sizes("gofmt", ours, stock)


def compiler(bench: Bench, _: str) -> None:
    """The time that Go's compiler takes over std, when each compiler has built it."""
    programs = (bench.warm(tool, "build", "-ldflags=-s", "cmd/compile") for tool in (bench.ingot, "go"))
    # The go command checks the name that the compiler gives for itself.
    ours, stock = (program.rename(program.with_name("compile")) for program in programs)

    def compile_std(program: Path) -> Cost:
        # The go command runs `sh -c SCRIPT TOOL ARGUMENTS`, and the script puts our program in the compiler's place.
        script = 'case $0 in */compile) exec "$COMPILER" "$@";; *) exec "$0" "$@";; esac'
        return measure(["go", "build", f"-toolexec=sh -c '{script}'", "std"], bench.cold() | {"COMPILER": str(program)})

    compare("cmd/compile on std", bench.rounds, lambda: compile_std(ours), lambda: compile_std(stock))
    print_sizes("cmd/compile", ours, stock)


def library(bench: Bench, _: str) -> None:
    """The run time of the standard library's benchmarks that benchmarks/library.txt lists."""
    ratios = []
    for line in (BENCHMARKS / "library.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        package, pattern = line.split()
        ours, stock = bench.best_times(package, pattern, goroot() / "src" / package)
        for name in stock:
            ratios.append(ours[name] / stock[name])
            print(f"| `{package}` {name} | {ratios[-1]:.2f} |", flush=True)
    print(f"| geometric mean | {statistics.geometric_mean(ratios):.2f} |")


def applications(bench: Bench, _: str) -> None:
    """The run time of the real programs in benchmarks/applications, without a profile and with one."""
    folder, profile = BENCHMARKS / "applications", bench.scratch / "cpu.pprof"
    plain = bench.best_times(".", ".", folder, duration="20x")
    stock = bench.warm("go", "test", "-c", "-vet=off", ".", folder=folder)
    flags = ["-test.run=^$", "-test.cpu=1", "-test.bench=.", "-test.benchtime=2s", f"-test.cpuprofile={profile}"]
    subprocess.run([*LOOPBACK_ONLY, str(stock), *flags], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    guided = bench.best_times(".", ".", folder, duration="20x", profile=str(profile))
    columns = [{name: ours[name] / theirs[name] for name in theirs} for ours, theirs in (plain, guided)]
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]:.2f} | {columns[1][name]:.2f} |")
    print("| geometric mean |", *(f"{statistics.geometric_mean(column.values()):.2f} |" for column in columns))


def idioms(bench: Bench, _: str) -> None:
    """The run time of code that uses abstractions, over that of hand-tuned code from the stock compiler."""
    sides = bench.best_times(".", ".", BENCHMARKS / "idioms")
    jobs = [name.removesuffix("/Plain") for name in sides[1] if name.endswith("/Plain")]
    ours, stock = ([side[f"{job}/Plain"] / sides[1][f"{job}/Tuned"] for job in jobs] for side in sides)
    means = ("geometric mean", statistics.geometric_mean(ours), statistics.geometric_mean(stock))
    for job, mine, theirs in [*zip(jobs, ours, stock), means]:
        print(f"| {job} | {mine:.2f} | {theirs:.2f} |")


def same_bytes(bench: Bench, target: str) -> None:
    """Whether builds with one thread and with many give the same program."""
    programs = {bench.build(bench.ingot, target, "-p", threads)[0].read_bytes() for threads in ("1", "2", "8")}
    if len(programs) > 1:
        sys.exit(f"{target}: the programs differ")
    print(f"{target}: the same bytes with 1, 2 and 8 threads")


def escapes(bench: Bench, target: str) -> None:
    """The lines on which ingot allocates in the heap and the stock compiler does not."""

    def heap_lines(tool: Path | str) -> dict[tuple[str, int], str]:
        command = [str(tool), "build", "-gcflags=all=-m", "-o", str(bench.scratch / "program"), target]
        report = subprocess.run(command, env=bench.cold(), cwd=bench.scratch, capture_output=True, text=True, check=True)
        lines = {}
        for file, line, remark in REMARK.findall(report.stderr):
            if "escapes to heap" in remark or "moved to heap" in remark:
                if origin := INLINED_FROM.search(remark):
                    file, line = origin.groups()
                lines[str((bench.scratch / file).resolve()), int(line)] = remark
        return lines

    ours, stock = heap_lines(bench.ingot), heap_lines("go")
    extra = sorted(ours.keys() - stock.keys())
    for file, line in extra:
        print(f"{file}:{line}: {ours[file, line]}")
    print(f"{target}: {len(ours)} lines allocate against {len(stock)}; {len(extra)} only with ingot")


def main() -> None:
    functions = (cold_build, rebuild, gofmt, compiler, applications, library, idioms, same_bytes, escapes)
    benches = {bench.__name__.replace("_", "-"): bench for bench in functions}
    listing = "\n".join(f"  {name:14}{bench.__doc__}" for name, bench in benches.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", choices=benches)
    parser.add_argument("target", nargs="?", default="cmd/gofmt")
    parser.add_argument("--ingot", type=Path, help="a built binary (default: build this checkout)")
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many counts")
    arguments = parser.parse_args()
    if shutil.which("go") is None:
        sys.exit("the go command is not on PATH")
    if arguments.ingot is None:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    ingot = (arguments.ingot or ROOT / "target/release/ingot").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        benches[arguments.bench](Bench(ingot, Path(scratch), arguments.rounds), arguments.target)


if __name__ == "__main__":
    main()
