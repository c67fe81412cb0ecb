"""Builds cases with one compiler, and runs them. A case that crashes or hangs costs one more start of the program."""
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cases import Case, source

MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "riscv64": "riscv64", "386": "x86_64", "arm": "arm"}
BUILD_SECONDS = 900
# A case takes milliseconds.
SILENT_SECONDS = 5
CHECKSUM = re.compile(r"^checksum \d+$", re.MULTILINE)


class BuildError(Exception):
    """What the compiler printed."""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    arch: str

    def outcomes(self, cases: Sequence[Case]) -> list[str]:
        """Each case's checksum line, or how it died."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            self.build(source(cases), folder)
            outcomes: list[str] = []
            while len(outcomes) < len(cases):
                printed = self.run(folder, len(outcomes))
                outcomes += CHECKSUM.findall(printed)
                if len(outcomes) < len(cases):
                    last_words = CHECKSUM.split(printed)[-1].strip().splitlines()
                    outcomes.append("died: " + " / ".join(last_words[:3]))
            return outcomes

    def build(self, text: str, folder: Path) -> None:
        (folder / "program.go").write_text(text, encoding="utf-8")
        # GOGC spares the stock compiler most of its collections.
        settings = {"GOARCH": self.arch, "CGO_ENABLED": "0", "GOFLAGS": "", "GOGC": "400"}
        try:
            result = subprocess.run([*self.command, "-ldflags=-s -w", "-o", "program", "program.go"], cwd=folder,
                                    env=os.environ | settings, capture_output=True, text=True, errors="replace",
                                    timeout=BUILD_SECONDS, check=False)
        except subprocess.TimeoutExpired as error:
            raise BuildError("the build does not end") from error
        if result.returncode != 0:
            raise BuildError(result.stderr)

    def run(self, folder: Path, skipped: int) -> str:
        machine = MACHINES[self.arch]
        emulator = [] if os.uname().machine == machine else [f"qemu-{machine}"]
        settings = {"GODEBUG": "clobberfree=1", "GOMAXPROCS": "1", "GOTRACEBACK": "none"}
        log = folder / "printed"
        with log.open("w") as output, subprocess.Popen([*emulator, "./program", str(skipped)], cwd=folder,
                                                       env=os.environ | settings, stderr=output) as process:
            ending = wait_while_printing(process, log, SILENT_SECONDS * (4 if emulator else 1))
        return f"{log.read_text(errors='replace')}\n{ending}"


def wait_while_printing(process: subprocess.Popen[bytes], log: Path, seconds: float) -> str:
    """How the process ended. It is killed once its log has not grown for so many seconds."""
    while True:
        size = log.stat().st_size
        try:
            return f"status {process.wait(seconds)}"
        except subprocess.TimeoutExpired:
            if log.stat().st_size == size:
                process.kill()
                return "it hangs"
