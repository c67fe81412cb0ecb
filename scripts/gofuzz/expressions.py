"""Random expressions. They change nothing, so the order in which Go evaluates them does not matter."""
import random
from collections.abc import Callable

from model import BOOL, FLOATS, INT, INTEGERS, SCALARS, STRING, Kind, Type, Variable

Maker = Callable[[], str]


class Expressions:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.types = list(SCALARS)
        self.scope: list[Variable] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def any_type(self, *kinds: Kind) -> Type | None:
        suitable = [type_ for type_ in self.types if type_.kind in kinds]
        return self.random.choice(suitable) if suitable else None

    def number(self, type_: Type) -> int:
        bits = type_.size
        edge = 1 << self.random.randrange(bits + 1)
        value = self.random.choice([self.random.randint(-3, 12), self.random.randint(0, 100), self.random.getrandbits(bits),
                                    edge, edge - 1, -edge, edge + 1]) % (1 << bits)
        return value - (1 << bits) if type_.is_signed and value >> (bits - 1) else value

    def literal(self, type_: Type, depth: int) -> str:
        """A constant if the type has any."""
        def some(part: Type, count: int) -> str:
            return ", ".join(self.operand(part, depth - 1) for _ in range(count))

        match type_.kind:
            case Kind.INTEGER:
                return f"{type_.name}({self.number(type_)})"
            case Kind.FLOAT:
                return f"{type_.name}({self.random.choice(['0', '1', '-1', '2', '0.5', '3.25', '-1e-3', '1e30', '0.1'])})"
            case Kind.BOOL:
                return self.random.choice(["true", "false"])
            case Kind.STRING:
                return '"' + "".join(self.random.choices("abcé世", k=self.random.choice([0, 1, 2, 3, 4, 7, 9, 17]))) + '"'
            case Kind.ARRAY:
                return f"({type_.name}{{{some(type_.elem, min(self.random.randint(0, type_.size), 4))}}})"
            case Kind.SLICE:
                return f"({type_.name}{{{some(type_.elem, self.random.randint(1, 5))}}})"
            case Kind.STRUCT:
                fields = (f"f{index}: {some(part, 1)}" for index, part in enumerate(type_.parts))
                return f"({type_.name}{{{', '.join(fields)}}})"
            case Kind.POINTER:
                return f"new({some(type_.elem, 1)})"
            case Kind.MAP:
                return f"({type_.name}{{{some(type_.parts[0], 1)}: {some(type_.elem, 1)}}})"
            case Kind.FUNC:
                # It calls no other func value, which might be itself.
                outer, self.scope = self.scope, [variable for variable in self.scope if variable.type in SCALARS]
                body, self.scope = some(type_.elem, 1), outer
                return f"(func() {type_.elem.name} {{ return {body} }})"
            case Kind.INTERFACE:
                return f"{type_.name}({some(self.random.choice(type_.parts), 1)})"

    def index(self, base: str, type_: Type, depth: int) -> str:
        """Now and then out of range."""
        if type_.kind == Kind.ARRAY and self.chance(0.5):
            return str(self.random.randrange(type_.size))
        number = self.value(self.random.choice(INTEGERS), depth - 1)
        return f"{number}&3" if self.chance(0.03) else f"uint({number})%uint(len({base}))"

    def place(self, type_: Type, depth: int, to_assign: bool = False) -> str | None:
        """A variable of the type, or an addressable part of one."""
        def holds(outer: Type) -> bool:
            return outer == type_ or outer.kind in (Kind.ARRAY, Kind.STRUCT, Kind.POINTER, Kind.SLICE) and any(map(holds, outer.parts))

        roots = [variable for variable in self.scope if holds(variable.type) and not (to_assign and variable.is_fixed)]
        if not roots:
            return None
        root = self.random.choice(roots[-6:] if self.chance(0.6) else roots)
        text, outer = root.name, root.type
        while outer != type_:
            index = self.random.choice([index for index, part in enumerate(outer.parts) if holds(part)])
            match outer.kind:
                case Kind.STRUCT:
                    text += f".f{index}"
                case Kind.POINTER:
                    text = f"(*{text})"
                case Kind.SLICE if depth <= 0:
                    text += f"[len({text})-1]"
                case Kind.ARRAY if depth <= 0:
                    text += f"[{self.random.randrange(outer.size)}]"
                case _:
                    text += f"[{self.index(text, outer, depth)}]"
            outer = outer.parts[index]
        return text

    def operand(self, type_: Type, depth: int) -> str:
        return self.literal(type_, depth) if self.chance(0.3) else self.value(type_, depth)

    def value(self, type_: Type, depth: int) -> str:
        """Never a constant, which could overflow at compile time."""
        if depth <= 0 or self.chance(0.15):
            return self.place(type_, depth) or f"same({self.literal(type_, depth)})"
        makers = self.general(type_, depth - 1) if self.chance(0.2) else self.particular(type_, depth - 1)
        return self.random.choice(makers)()

    def general(self, type_: Type, depth: int) -> list[Maker]:
        def value(of: Type = type_) -> str:
            return self.value(of, depth)

        other = self.random.choice(self.types)
        makers: list[Maker] = [
            lambda: f"opaque({value()})",
            lambda: f"choose({value(BOOL)}, {value()}, {self.operand(type_, depth)})",
            lambda: f"(pair[{type_.name}, {other.name}]{{{value()}, {self.value(other, 0)}}}).swapped().second",
            lambda: f"any({value()}).({type_.name})",
        ]
        for source in self.types:
            if source.kind == Kind.FUNC and source.elem == type_:
                makers.append(lambda source=source: f"{value(source)}()")
            if source.kind == Kind.MAP and source.elem == type_ and type_ in SCALARS:
                makers.append(lambda source=source: f"{value(source)}[{value(source.parts[0])}]")
        return makers

    def binary(self, type_: Type, operators: str, depth: int) -> str:
        operands = [self.value(type_, depth), self.operand(type_, depth)]
        self.random.shuffle(operands)
        return f"({operands[0]} {self.random.choice(operators.split())} {operands[1]})"

    def particular(self, type_: Type, depth: int) -> list[Maker]:
        def value(of: Type = type_) -> str:
            return self.value(of, depth)

        pick, name = self.random.choice, type_.name
        match type_.kind:
            case Kind.INTEGER:
                return self.integer(type_, depth)
            case Kind.FLOAT:
                # The conversion forbids fusing.
                return [lambda: f"{name}{self.binary(type_, '+ - *', depth)}", lambda: f"({value()} / {value()})",
                        lambda: f"{name}({value(pick(INTEGERS + FLOATS))})", lambda: f"(-{value()})",
                        lambda: f"{pick(['min', 'max'])}({value()}, {value()})",
                        lambda: f"{name}(math.{pick(['Abs', 'Sqrt', 'Floor', 'Trunc'])}(float64({value()})))"]
            case Kind.BOOL:
                comparable = [other for other in self.types if other.is_comparable]
                return [lambda: self.binary(pick(INTEGERS + FLOATS + [STRING]), "< <= > >= == !=", depth)] * 3 + [
                        lambda: self.binary(pick(comparable), "== !=", depth), lambda: f"!{value()}",
                        lambda: f"({value()} {pick(['&&', '||'])} {value()})", lambda: self.divisible(depth)]
            case Kind.STRING:
                return [lambda: f"clip{self.binary(type_, '+', depth)}", lambda: f"string(rune({value(pick(INTEGERS))}))",
                        lambda: f"string([]{pick(['byte', 'rune'])}({value()}))", lambda: self.tail(type_, depth)]
            case Kind.SLICE:
                return [lambda: self.literal(type_, depth), lambda: self.tail(type_, depth)]
            case Kind.POINTER:
                return [lambda: f"(&{place})" if (place := self.place(type_.elem, depth, True)) else self.literal(type_, depth)]
            case _:
                return [lambda: self.literal(type_, depth), lambda: self.value(type_, 0)]

    def tail(self, type_: Type, depth: int) -> str:
        base = self.value(type_, 0)
        return f"{base}[uint({self.value(INT, depth)})%max(uint(len({base})), 1):]"

    def divisible(self, depth: int) -> str:
        type_ = self.random.choice(INTEGERS)
        return f"({self.value(type_, depth)}%{self.number(type_) or 3} {self.random.choice(['==', '!='])} 0)"

    def integer(self, type_: Type, depth: int) -> list[Maker]:
        def value(of: Type = type_) -> str:
            return self.value(of, depth)

        def count() -> str:
            if self.chance(0.5):
                return str(self.random.randrange(bits + 2))
            return f"({value(pick(INTEGERS))} & {pick([7, 15, 31, 63, 127])})"

        def divisor() -> str:
            return str(self.number(type_) or 7) if self.chance(0.7) else f"({value()} | {int(self.chance(0.95))})"

        def rotation() -> str:
            operand, left = self.value(type_, 0), self.random.randrange(1, bits)
            return f"({operand}<<{left} {pick('|^+')} {operand}>>{bits - left})"

        pick, name, bits = self.random.choice, type_.name, type_.size
        counter = pick(["Len", "OnesCount", "LeadingZeros", "TrailingZeros", "Reverse"])
        makers: list[Maker] = [lambda: self.binary(type_, "+ + - * & | ^ &^", depth)] * 6 + [
            lambda: f"({value()} {pick('/%')} {divisor()})", lambda: f"({value()} {pick(['<<', '>>'])} {count()})",
            lambda: f"({self.literal(type_, 0)} << ({value(pick(INTEGERS))} & 127))",
            lambda: f"({pick('-^')}{value()})", lambda: f"{pick(['min', 'max'])}({value()}, {self.operand(type_, depth)})",
            rotation, lambda: f"{name}(bits.{counter}{bits}(uint{bits}({value()})))",
            lambda: f"{name}(bits.RotateLeft{bits}(uint{bits}({value()}), {self.operand(INT, depth)}))",
            lambda: f"{name}(truncate(float64({value(pick(FLOATS))})))",
            lambda: f"{name}(len({value(self.any_type(Kind.STRING, Kind.SLICE, Kind.MAP) or STRING)}))",
        ] + [lambda: f"{name}({value(pick(INTEGERS))})"] * 3
        if shape := self.any_type(Kind.INTERFACE):
            makers.append(lambda: f"{name}({value(shape)}.measure())")
        return makers
