"""Random programs whose result the language specification fixes. Each statement starts a line, for the reducer."""
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from expressions import Expressions
from model import BOOL, INT, INTEGERS, SCALARS, STRING, Kind, Type, Variable


@dataclass
class Function:
    name: str
    params: list[Type]
    results: list[Type]


class Program(Expressions):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.prefix = f"p{seed}"
        self.lines: list[str] = []
        self.functions: list[Function] = []
        self.loops: list[str] = []
        self.names = 0

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def text(self) -> str:
        for _ in range(self.random.randint(3, 9)):
            self.add_type()
        globals_ = [Variable(self.fresh(self.prefix + "g"), self.random.choice(self.types)) for _ in range(4)]
        values = [self.literal(variable.type, 0) for variable in globals_]
        self.lines += [f"var {variable.name} {variable.type.name}" for variable in globals_]
        self.scope += globals_
        for _ in range(self.random.randint(1, 3)):
            self.add_function()
        with self.braces(f"func {self.prefix}main()"):
            self.lines += [f"{variable.name} = {value}" for variable, value in zip(globals_, values)]
            for function in self.functions * 2:
                with self.recovering():
                    self.call(function)
            self.lines += [self.mixing(variable.name, variable.type) for variable in globals_]
        return "\n".join(self.lines) + "\n"

    def add_type(self) -> None:
        pick = self.random.choice
        part, structs = pick(self.types[-12:]), tuple(type_ for type_ in self.types if type_.kind == Kind.STRUCT)
        length, key = pick([1, 1, 2, 3, 4, 9]), pick(INTEGERS + [STRING])
        fields = tuple(pick(self.types) for _ in range(pick([1, 2, 2, 3, 4, 6])))
        type_ = pick([
            Type(Kind.ARRAY, f"[{length}]{part.name}", (part,), length), Type(Kind.POINTER, f"*{part.name}", (part,)),
            Type(Kind.SLICE, f"[]{part.name}", (part,)), Type(Kind.MAP, f"map[{key.name}]{part.name}", (key, part)),
            Type(Kind.FUNC, f"func() {key.name}", (key,)), *[Type(Kind.STRUCT, self.fresh(self.prefix + "T"), fields)] * 3,
            *[Type(Kind.INTERFACE, "shape", structs)] * bool(structs)])
        if any(known.name == type_.name for known in self.types):
            return
        if type_.kind == Kind.STRUCT:
            self.emit(f"type {type_.name} struct {{ {'; '.join(f'f{n} {part.name}' for n, part in enumerate(fields))} }}")
            terms = [f"int(x.f{index})" for index, part in enumerate(fields) if part.kind == Kind.INTEGER]
            self.emit(f"func (x {type_.name}) measure() int {{ return {' + '.join([str(self.names), *terms])} }}")
        self.types.append(type_)

    def mixing(self, text: str, type_: Type) -> str:
        """A statement that adds all of a value to the checksum."""
        match type_.kind:
            case Kind.INTEGER:
                return f"mix({text})"
            case Kind.FLOAT:
                return f"mixFloat(float64({text}))"
            case Kind.BOOL:
                return f"if {text} {{ mix(2) }}"
            case Kind.STRING:
                return f"mixString({text})"
            case Kind.ARRAY | Kind.SLICE:
                return f"for _, x := range {text} {{ {self.mixing('x', type_.elem)} }}"
            case Kind.STRUCT:
                return "; ".join(self.mixing(f"{text}.f{index}", part) for index, part in enumerate(type_.parts))
            case Kind.POINTER:
                return f"if {text} != nil {{ {self.mixing(f'(*{text})', type_.elem)} }}"
            case Kind.MAP:
                return f"mix(len({text}))"
            case Kind.FUNC:
                return f"if {text} != nil {{ {self.mixing(text + '()', type_.elem)} }}"
            case Kind.INTERFACE:
                return f"if {text} != nil {{ mix({text}.measure()) }}"

    @contextmanager
    def braces(self, head: str, tail: str = "}", variables: Iterable[Variable] = ()) -> Iterator[None]:
        outer = list(self.scope)
        self.emit(head + " {")
        self.scope += variables
        yield
        self.scope = outer
        self.emit(tail)

    @contextmanager
    def closure(self, head: str, tail: str) -> Iterator[None]:
        outer, self.loops = self.loops, []
        with self.braces(head, tail):
            yield
        self.loops = outer

    @contextmanager
    def recovering(self) -> Iterator[None]:
        with self.closure("func()", "}()"):
            self.emit("defer func() { caught(recover()) }()")
            yield

    def add_function(self) -> None:
        params = [Variable(self.fresh("a"), self.random.choice(self.types)) for _ in range(self.random.choice([0, 1, 2, 3, 5, 11]))]
        results = [Variable(self.fresh("r"), self.random.choice(self.types)) for _ in range(self.random.randint(0, 3))]
        listed = [", ".join(f"{variable.name} {variable.type.name}" for variable in group) for group in (params, results)]
        name = self.fresh(self.prefix + "f")
        with self.braces(f"func {name}({listed[0]}) ({listed[1]})", variables=params):
            self.lines += [f"{result.name} = {self.operand(result.type, 1)}" for result in results]
            self.scope += results
            self.emit("if fuel--; fuel < 0 { return }")
            self.statements(self.random.randint(1, 3), self.random.randint(2, 7))
            self.emit("return")
        self.functions.append(Function(name, [param.type for param in params], [result.type for result in results]))

    def simple_statements(self) -> list[Callable[[], None]]:
        return [self.declaration] * 4 + [self.assignment] * 4 + [self.update] * 3 + [self.swap, self.observation, self.container]

    def compound_statements(self) -> list[Callable[[int], None]]:
        return [*[self.branch] * 3, *[self.counting_loop] * 2, self.range_loop, self.switch, self.type_switch,
                self.guarded, self.deferred, self.repeated_closure]

    def statements(self, depth: int, count: int = 0) -> None:
        start = len(self.scope)
        for _ in range(count or self.random.randint(1, 3)):
            if depth > 0 and self.chance(0.4):
                self.random.choice(self.compound_statements())(depth - 1)
            elif self.functions and self.chance(0.1):
                self.call(self.random.choice(self.functions))
            elif self.chance(0.08):
                self.jump()
            else:
                self.random.choice(self.simple_statements())()
        self.lines += [self.mixing(variable.name, variable.type) for variable in self.scope[start:] if self.chance(0.8)]

    def declare(self, types: list[Type], value: str) -> None:
        variables = [Variable(self.fresh("v"), type_) for type_ in types]
        names = ", ".join(variable.name for variable in variables)
        self.emit(f"{names} := {value}; {', '.join('_' * len(types))} = {names}" if types else value)
        self.scope += variables

    def declaration(self) -> None:
        type_ = self.random.choice(self.types)
        self.declare([type_], self.operand(type_, 3))

    def call(self, function: Function) -> None:
        self.declare(function.results, f"{function.name}({', '.join(self.operand(type_, 1) for type_ in function.params)})")

    def assignment(self) -> None:
        type_ = self.random.choice(self.types)
        if place := self.place(type_, 2, True):
            self.emit(f"{place} = {self.operand(type_, 3)}")

    def update(self) -> None:
        type_ = self.random.choice(INTEGERS)
        if place := self.place(type_, 2, True):
            self.emit(f"{place} {self.random.choice('+-*&|^')}= {self.operand(type_, 2)}")

    def swap(self) -> None:
        """Only of whole variables, since it is not fixed which assignments happen before a panic."""
        variables = [variable for variable in self.scope if not variable.is_fixed]
        first = self.random.choice(variables)
        second = self.random.choice([variable for variable in variables if variable.type == first.type])
        self.emit(f"{first.name}, {second.name} = {self.value(first.type, 1)}, {first.name}")

    def observation(self) -> None:
        self.emit("disturb(20)" if self.chance(0.3) else f"mix({self.value(self.random.choice(INTEGERS), 4)})")

    def container(self) -> None:
        type_ = self.any_type(Kind.SLICE, Kind.MAP)
        if not type_ or not (place := self.place(type_, 0, True)):
            return
        element = self.operand(type_.elem, 2)
        if type_.kind == Kind.MAP:
            key = self.operand(type_.parts[0], 1)
            self.emit(f"delete({place}, {key})" if self.chance(0.3) else f"{place}[{key}] = {element}")
        elif self.chance(0.3):
            self.emit(f"copy({place}, {self.value(type_, 1)})")
        else:
            # How much room append leaves is up to the compiler, so the rest is cut off.
            self.emit(f"{{ var s {type_.name}; for range {self.random.randint(1, 6)} {{ s = append(s, {element}) }}; "
                      f"{place} = s[:len(s):len(s)] }}")

    def jump(self) -> None:
        jumps = [f"{word} {label}" for label in self.loops for word in ("break", "continue")]
        jump = self.random.choice(jumps * 3 + ["return", f"panic({self.names})"])
        self.emit(f"if {self.value(BOOL, 2)} && {self.value(BOOL, 1)} {{ {jump} }}")

    def branch(self, depth: int) -> None:
        with self.braces(f"if {self.value(BOOL, 3)}"):
            self.statements(depth)
        if self.chance(0.5):
            self.lines.pop()
            with self.braces("} else"):
                self.statements(depth)

    def loop(self, head: str, variables: list[Variable], depth: int) -> None:
        label = self.fresh("loop")
        with self.braces(f"{label}: for {head}", variables=variables):
            self.emit("".join(f"_ = {variable.name}; " for variable in variables) + f"if false {{ break {label} }}")
            self.loops.append(label)
            self.statements(depth)
            self.loops.pop()

    def counting_loop(self, depth: int) -> None:
        counter = Variable(self.fresh("i"), self.random.choice(INTEGERS), True)
        name, start = counter.name, f"{counter.type.name}({self.random.randint(0, 2)})"
        end = f"{self.value(counter.type, 1)} & 7" if self.chance(0.5) else f"{counter.type.name}({self.random.randint(0, 8)})"
        self.loop(self.random.choice([
            f"{name} := range {end}", f"{name} := {start}; {name} < {end}; {name} += {self.random.randint(1, 3)}",
            f"{name} := {start}; {name} <= {end}; {name}++", f"{name} := {end}; {name} > {start}; {name}--",
        ]), [counter], depth)

    def range_loop(self, depth: int) -> None:
        if not (type_ := self.any_type(Kind.ARRAY, Kind.SLICE)):
            return
        index, item = Variable(self.fresh("i"), INT, True), Variable(self.fresh("v"), type_.elem)
        subject = self.value(type_, 1)
        subject = f"each({subject})" if type_.kind == Kind.SLICE and self.chance(0.4) else subject
        self.loop(f"{index.name}, {item.name} := range {subject}", [index, item], depth)

    def clause(self, head: str, depth: int, variables: Iterable[Variable] = ()) -> None:
        outer = list(self.scope)
        self.emit(head)
        self.scope += variables
        self.statements(depth, 1)
        self.scope = outer

    def switch(self, depth: int) -> None:
        type_ = self.random.choice(INTEGERS + [STRING] * 2)
        if type_ == STRING or self.chance(0.3):
            tag, cases = self.value(type_, 2), sorted({self.literal(type_, 0) for _ in range(8)})
        else:
            tag, cases = f"{self.value(type_, 2)} & 15", list(map(str, self.random.sample(range(16), self.random.randint(2, 10))))
        with self.braces(f"switch {tag}"):
            for case in cases:
                self.clause(f"case {case}:", depth // 2)
                self.lines += ["fallthrough"] * self.chance(0.2)
            self.clause("default:", depth)

    def type_switch(self, depth: int) -> None:
        types, name = self.random.sample([type_ for type_ in self.types if type_.kind != Kind.INTERFACE], 3), self.fresh("v")
        first, second = (f"any({self.value(type_, 1)})" for type_ in types[:2])
        with self.braces(f"switch {name} := choose({self.value(BOOL, 1)}, {first}, {second}).(type)"):
            for type_ in reversed(types):
                self.clause(f"case {type_.name}: _ = {name}", depth, [Variable(name, type_)])

    def guarded(self, depth: int) -> None:
        with self.recovering():
            self.statements(depth)

    def deferred(self, depth: int) -> None:
        argument = Variable(self.fresh("a"), self.random.choice(SCALARS))
        with self.closure(f"defer func({argument.name} {argument.type.name})", f"}}({self.operand(argument.type, 1)})"):
            self.lines += ["caught(recover())"] * self.chance(0.5)
            self.scope.append(argument)
            self.statements(depth // 2)

    def repeated_closure(self, depth: int) -> None:
        name = self.fresh("c")
        with self.closure(f"{name} := func()", f"}}; {name}()"):
            self.statements(depth)
        self.assignment()
        self.emit(f"opaque({name})()" if self.chance(0.3) else f"{name}()")
