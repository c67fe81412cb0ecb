"""Closures that outlive their function, and share variables that may come to share an allocation."""
from dataclasses import dataclass

from writer import Writer, block


@dataclass(frozen=True)
class Cell:
    """`@` is the variable."""
    type: str
    change: str
    read: str


CELLS = [
    Cell("int", "@ += 3", "mix(@)"), Cell("uint8", "@++", "mix(@)"), Cell("int32", "@ -= 7", "mix(@)"),
    Cell("bool", "@ = !@", "mix(count(@))"), Cell("string", '@ += "ab"', "mixString(@)"),
    Cell("[]int", "@ = append(@, len(@))", "mixList(@)"), Cell("*int", "@ = new(reach)", "if @ != nil { mix(*@) }"),
    Cell("[3]uint16", "@[reach%3]++", "mix(@[0] + @[1] + @[2])"), Cell("spot", "@ = spot{@.y + 1, @.x}", "mixSpot(@)"),
    Cell("any", "@ = new(reach)", "if @ != nil { mix(*@.(*int)) }"),
]


class Captures(Writer):
    def uses(self, variables: dict[str, Cell]) -> list[str]:
        chosen = [(name, cell) for name, cell in variables.items() if self.chance(0.85)]
        pause = self.pick("", "", "move()", "collect()")
        return [*(cell.change.replace("@", name) for name, cell in chosen), pause,
                *(cell.read.replace("@", name) for name, cell in chosen)]

    def scope(self, outer: dict[str, Cell], depth: int) -> list[str]:
        statements, variables = [], dict(outer)
        for index in range(self.random.randint(1, 3)):
            name, cell = f"v{depth}{index}", self.pick(*CELLS)
            variables[name] = cell
            change = self.pick("", cell.change.replace("@", name), "scribble()")
            statements += [f"var {name} {cell.type}; _ = {name}", change]
        if depth > 0 and self.chance(0.6):
            head = self.pick("for range 2", "if reach > 0", "for i := 0; i < 3; i++")
            statements.append(block(head, *self.scope(variables, depth - 1)))
        for _ in range(self.pick(1, 1, 1, 2)):
            closure = "keep(" + block("func()", *self.uses(variables)).rstrip() + ")"
            nested = [block("for range 2", closure), block("if reach > 0", closure)]
            statements.append(self.pick(closure, closure, *nested))
        return statements + self.uses(variables) * self.chance(0.4)

    def text(self) -> str:
        return block(f"func {self.name}()", *self.scope({}, 2), "for _, observer := range kept { observer() }")
