#!/usr/bin/env python3
"""Runs the tests of an installed Go with ingot: its test/ folder, and the standard library's own.

    scripts/suites.py run compile errorcheck dir    # or any of them
    scripts/suites.py std --every 10                # a fixed sample
    scripts/suites.py run --match typeparam/ -v     # show why each fails
    scripts/suites.py std --results /tmp/std        # a second run tries only what has not passed
    scripts/suites.py collector                     # some of std again, with the garbage collector stressed

tests/known_failures.txt lists the files that may fail, and the tests of packages that are skipped. The exit status is
1 if anything else fails.
"""
import argparse
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
KNOWN_FAILURES = {line.split(" ")[0] for line in (PROJECT / "tests/known_failures.txt").read_text().splitlines()}

# The actions on a test's first line, by the suite that they belong to.
# What runs each processor's programs. Those of the 386 run on amd64 as they are.
MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "riscv64": "riscv64", "386": "x86_64", "arm": "arm"}
ACTIONS = {
    "run": ["run", "runoutput", "buildrun"],
    "compile": ["compile", "build", "asmcheck"],
    "errorcheck": ["errorcheck"],
    "dir": ["rundir", "compiledir", "runindir"],
}
# The packages of the `collector` suite, and the settings that each runs under.
COLLECTOR_PACKAGES = ["encoding/json", "reflect", "sync"]
COLLECTOR_SETTINGS = [{"GOGC": "1"}, {"GODEBUG": "gccheckmark=1,clobberfree=1"}]
# Tests that drive the stock toolchain themselves, or need what is off by default.
FOREIGN = re.compile(r'"os/exec"|import "C"|"runtime/cgo"|"internal/runtime/|//go:build.*goexperiment')

# The flags of a test that change what it means. The others steer the stock optimiser, and are dropped.
FOREIGN_FLAG = re.compile(r"-(lang|std|\+|race|goexperiment|gomodversion|tags|ldflags|p=|e=|.*(checkptr|maymorestack|converthash))")

# The standard library's tests open sockets, so they run where loopback is the only network.
LOOPBACK_ONLY = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net", sys.executable, "-c", """
import fcntl, os, signal, socket, struct, sys
SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack('16sH22x', b'lo', UP_AND_RUNNING))
for ignored in (signal.SIGPIPE, signal.SIGINT, signal.SIGQUIT):
    signal.signal(ignored, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])"""]

Command = Sequence[str | Path]


class Failed(Exception):
    """The message says why."""


@dataclass
class Case:
    name: str
    check: Callable[[Path], None]  # takes a scratch folder


def execute(command: Command, folder: Path, timeout: int = 600, **settings: str) -> tuple[int, str]:
    """The exit status, and both outputs as one."""
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings | {"PWD": str(folder)},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          start_new_session=True) as process:
        try:
            output = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise Failed(f"no answer in {timeout} s") from None
    return process.returncode, output.decode(errors="replace")


def succeed(command: Command, folder: Path, timeout: int = 600, **settings: str) -> str:
    status, output = execute(command, folder, timeout, **settings)
    if status != 0:
        raise Failed(output or f"exit status {status}")
    return output


@dataclass
class Runner:
    ingot: Path
    goroot: Path
    arch: str

    def build(self, folder: Path, *arguments: str | Path, **settings: str) -> None:
        command: Command = [self.ingot, "build", "-ldflags=-w -checklinkname=0", *arguments]
        succeed(command, folder, 600, GOARCH=self.arch, **settings)

    def launcher(self) -> list[str]:
        machine = MACHINES[self.arch]
        return [] if os.uname().machine == machine else [f"qemu-{machine}"]

    def output_of(self, folder: Path, sources: Command, arguments: Command, scratch: Path) -> str:
        self.build(folder, "-o", scratch / "program", *sources)
        return succeed([*self.launcher(), scratch / "program", *arguments], self.goroot / "test", 300)

    def admits(self, text: str) -> bool:
        """Whether the file's //go:build line holds."""
        line = re.search(r"(?m)^//go:build (.*)", text.split("\npackage ")[0])
        if not line:
            return True
        tags = {"linux", "unix", "gc", self.arch}
        values = re.sub(r"[\w.]+", lambda tag: str(tag[0] in tags or tag[0].startswith("go1.")), line[1])
        return bool(eval(values.replace("&&", " and ").replace("||", " or ").replace("!", " not ")))

    def folder_cases(self, suite: str) -> Iterator[Case]:
        root = self.goroot / "test"
        for path in sorted(root.rglob("*.go")):
            text = path.read_text(errors="replace")
            first = next((line for line in text.splitlines() if line and not line.startswith("//go:build")), "")
            action, *words = first.removeprefix("//").split() or [""]
            # With -0, a test expects remarks of the stock optimiser, and no error.
            action = "compile" if action == "errorcheck" and "-0" in words else action
            if action not in ACTIONS[suite] or ".dir/" in str(path) or FOREIGN.search(text) or not self.admits(text):
                continue
            if not any(FOREIGN_FLAG.match(word) for word in words):
                arguments = [word for word in shlex.split(" ".join(words)) if not word.startswith("-")]
                yield Case(str(path.relative_to(root)), partial(self.check_file, path, action, arguments))

    def check_file(self, path: Path, action: str, words: list[str], scratch: Path) -> None:
        sources = [path.name, *(word for word in words if word.endswith(".go"))]
        arguments = [word for word in words if not word.endswith(".go")]
        match action:
            case "errorcheck":
                return self.check_errors(path)
            case "compile" | "build" | "asmcheck":
                (scratch / "input.go").write_text(as_library(path))
                (scratch / "go.mod").write_text("module test\ngo 1.26\n")
                permit_missing_bodies(scratch)
                return self.build(scratch, "-o", scratch / "output", ".")
            case "compiledir":
                module = module_of(path.with_suffix(".dir"), scratch)
                for source in module.rglob("*.go"):
                    source.write_text(as_library(source))
                # For its own linker, ingot would generate no code that no program reaches.
                return self.build(module, "-o", os.devnull, "./...", INGOT_LINKER="go")
            case "rundir":
                printed = self.output_of(module_of(path.with_suffix(".dir"), scratch), ["./main"], arguments, scratch)
            case "runindir":
                module = shutil.copytree(path.with_suffix(".dir"), scratch / "module")
                (module / "go.mod").write_text(f"module {path.stem}.dir\ngo 1.26\n")
                printed = self.output_of(module, ["."], arguments, scratch)
            case _:
                printed = self.output_of(path.parent, sources, arguments, scratch)
        if action == "runoutput":
            (scratch / "generated.go").write_text(printed)
            printed = self.output_of(scratch, ["generated.go"], [], scratch)
        golden = path.with_suffix(".out")
        if printed != (golden.read_text() if golden.exists() else ""):
            raise Failed(f"wrong output:\n{printed}")

    def check_errors(self, path: Path) -> None:
        lines = enumerate(path.read_text(errors="replace").split("\n"), 1)
        marked = {number for number, line in lines if re.search(r"// (GC_)?ERROR ", line) and "////" not in line}
        status, output = execute([self.ingot, "check", path.name], path.parent, 60)
        named = {int(number) for number in re.findall(rf"(?m)^\S*{re.escape(path.name)}:(\d+)", output)}
        if named != marked or status != bool(marked):
            raise Failed(f"missed lines {sorted(marked - named)}, wrongly named {sorted(named - marked)}\n{output}")

    def package_cases(self, pattern: str) -> Iterator[Case]:
        for name in succeed([self.ingot, "list", pattern], self.goroot).split():
            if any((self.goroot / "src" / name).glob("*_test.go")):
                yield Case(name, partial(self.check_package, name, {}))

    def collector_cases(self) -> Iterator[Case]:
        for name, settings in product(COLLECTOR_PACKAGES, COLLECTOR_SETTINGS):
            yield Case(f"{name}:{','.join(settings)}", partial(self.check_package, name, settings))

    def cases(self, suite: str) -> Iterator[Case]:
        match suite:
            case "std" | "cmd":
                return self.package_cases(suite)
            case "collector":
                return self.collector_cases()
            case _:
                return self.folder_cases(suite)

    def check_package(self, name: str, settings: dict[str, str], scratch: Path) -> None:
        binary = scratch / "test"
        succeed([self.ingot, "test", "-c", "-o", binary, name], scratch, GOARCH=self.arch)
        # Build constraints may have excluded all the tests.
        if binary.exists():
            flags = ["-test.short", f"-test.skip=^({'|'.join(skipped_tests(name))})$"]
            succeed([*LOOPBACK_ONLY, *self.launcher(), binary, *flags], self.goroot / "src" / name, 1200,
                    GOROOT=str(self.goroot), **settings)


def skipped_tests(package: str) -> list[str]:
    return sorted(name.removeprefix(f"{package}.") for name in KNOWN_FAILURES if name.startswith(f"{package}.Test"))


def as_library(source: Path) -> str:
    """Not all the programs that must compile would link."""
    return re.sub(r"(?m)^package main\b", "package p", source.read_text())


def permit_missing_bodies(package: Path) -> None:
    (package / "empty.s").touch()


def module_of(folder: Path, scratch: Path) -> Path:
    """Makes a module of a folder whose files belong to several packages, which import each other as "./name"."""
    module = scratch / "module"
    homes: dict[str, str] = {}
    for path in sorted(folder.glob("*.go")):
        text = path.read_text()
        name = re.findall(r"(?m)^package (\w+)", text)[0]
        if name not in homes or f'"./{homes[name]}"' in text:
            homes[name] = "main" if name == "main" else path.stem
        home = module / homes[name]
        home.mkdir(parents=True, exist_ok=True)
        permit_missing_bodies(home)
        (home / path.name.replace("_test.go", "_tests.go")).write_text(re.sub(r'(?m)^((?:import|\s).*)"\./(\w+)"', r'\1"test/\2"', text))
    (module / "go.mod").write_text("module test\ngo 1.26\n")
    return module


def failure_of(case: Case) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            case.check(Path(scratch))
        except Failed as failure:
            return str(failure)
    return None


def recorded_failure_of(results: Path, case: Case) -> str | None:
    """Keeps a file for each case, which is empty once the case has passed."""
    record = results / case.name.replace("/", "_")
    if record.exists() and not record.read_text():
        return None
    failure = failure_of(case)
    results.mkdir(parents=True, exist_ok=True)
    record.write_text(failure or "")
    return failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="+", choices=[*ACTIONS, "std", "cmd", "collector"])
    parser.add_argument("--ingot", type=Path, default=os.environ.get("INGOT", PROJECT / "target/release/ingot"))
    parser.add_argument("--arch", choices=list(MACHINES), default="amd64")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth case")
    parser.add_argument("--match", default="", metavar="REGEXP", help="run the cases with such a name")
    parser.add_argument("--results", type=Path, metavar="FOLDER", help="keep outcomes there, and skip what has passed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("-v", dest="verbose", action="store_true", help="show all the output of a failure")
    options = parser.parse_args()

    os.environ |= {"CGO_ENABLED": "0", "GOFLAGS": "", "GOTOOLCHAIN": "local"}
    ingot = options.ingot.resolve()
    runner = Runner(ingot, Path(succeed([ingot, "env", "GOROOT"], PROJECT).strip()), options.arch)
    attempt = partial(recorded_failure_of, options.results) if options.results else failure_of
    all_well = True
    for suite in options.suites:
        chosen = [case for case in runner.cases(suite) if re.search(options.match, case.name)][::options.every]
        passed = 0
        with ThreadPoolExecutor(options.jobs) as pool:
            for case, failure in zip(chosen, pool.map(attempt, chosen)):
                skipped = skipped_tests(case.name.split(":")[0])
                passed += failure is None and not skipped
                if failure is None and skipped:
                    print(f"known {case.name}: passes without {', '.join(skipped)}", flush=True)
                if failure is not None:
                    all_well &= case.name in KNOWN_FAILURES
                    reason = failure if options.verbose else failure.strip().split("\n")[0][:200]
                    print("known" if case.name in KNOWN_FAILURES else "FAIL", f"{case.name}: {reason}", flush=True)
        print(f"{suite}: {passed} of {len(chosen)} pass")
        all_well &= bool(chosen)
    return 0 if all_well else 1


if __name__ == "__main__":
    sys.exit(main())
