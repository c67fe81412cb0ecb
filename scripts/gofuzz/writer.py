"""What the generator of each kind of case starts from."""
import random
from typing import ClassVar, TypeVar

Item = TypeVar("Item")


class Writer:
    """Writes one case: declarations whose names start with `name`, among them the function `name` that runs it."""

    # Go that all cases of the kind share.
    SUPPORT: ClassVar[str] = ""

    def __init__(self, name: str) -> None:
        self.name = name
        self.random = random.Random(name)

    def text(self) -> str:
        raise NotImplementedError

    def pick(self, *items: Item) -> Item:
        return self.random.choice(items)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe_noinline(self) -> str:
        return self.pick("", "//go:noinline\n")


def block(head: str, *statements: str) -> str:
    """Each statement starts a line, for the reducer."""
    return "\n".join([head + " {", *filter(None, statements), "}\n"])
