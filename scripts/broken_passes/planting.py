"""Reads faults.txt, and plants all its faults in a copy of the project."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# Chooses the one fault that a run of the copy has. A name that starts with INGOT_ would be part of every cache key.
VARIABLE = "BROKEN_PASS"

SWITCH = f"""
fn is_broken(number: u32) -> bool {{
    static CHOSEN: std::sync::LazyLock<Option<u32>> =
        std::sync::LazyLock::new(|| std::env::var("{VARIABLE}").ok()?.parse().ok());
    *CHOSEN == Some(number)
}}
"""


@dataclass(frozen=True)
class Fault:
    number: int
    file: str
    step: str
    name: str
    place: str
    wrong: str

    def plant(self, text: str) -> str:
        start, right, end = re.split("[«»]", self.place)
        if (count := text.count(start + right + end)) != 1:
            raise SystemExit(f"{self.file}: the place of the fault '{self.name}' occurs {count} times")
        choice = f"(if is_broken({self.number}) {{ {self.wrong} }} else {{ {right} }})"
        return text.replace(start + right + end, start + choice + end)


def read_faults() -> list[Fault]:
    text = Path(__file__).with_name("faults.txt").read_text()
    lines = iter(line.replace("⏎", "\n") for line in text.splitlines() if line and not line.startswith("#"))
    faults: list[Fault] = []
    file = ""
    for line in lines:
        if line.startswith("@ "):
            file = line.removeprefix("@ ")
        else:
            step, name = line.split(": ", 1)
            faults.append(Fault(len(faults) + 1, file, step, name, next(lines), next(lines)))
    return faults


def planted(root: Path, faults: list[Fault]) -> dict[str, str]:
    """The text of each file that has faults."""
    texts: dict[str, str] = {}
    for fault in faults:
        texts[fault.file] = fault.plant(texts.get(fault.file) or (root / fault.file).read_text() + SWITCH)
    return texts


def copy_project(root: Path, copy: Path, faults: list[Fault]) -> None:
    """Writes only the files that differ, so that cargo rebuilds no more than it must."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=root, check=True, capture_output=True, text=True).stdout.splitlines()
    texts = planted(root, faults)
    for name in filter(lambda name: (root / name).is_file(), names):
        contents = texts[name].encode() if name in texts else (root / name).read_bytes()
        target = copy / name
        if not target.exists() or target.read_bytes() != contents:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(contents)
