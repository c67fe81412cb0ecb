"""Statements in the shapes that optimisers look for, and near misses of them, which random code would rarely hit."""
from collections.abc import Callable

from model import BOOL, INT, INTEGERS, STRING, UINT8, Kind, Type, Variable
from program import Program

COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


class ProgramWithIdioms(Program):
    def simple_statements(self) -> list[Callable[[], None]]:
        return [*super().simple_statements(), self.packed_bytes, self.through_channel, self.through_methods, self.kept_variable]

    def compound_statements(self) -> list[Callable[[int], None]]:
        return [*super().compound_statements(), self.indexing_loop, self.wrapping_loop, self.related_tests,
                self.goto_loop, self.string_loop, self.appending_loop, self.chosen_method]

    def sample(self, elem: Type) -> str:
        """Declares a short slice of integers."""
        length = self.random.randint(1, 12)
        self.declare([Type(Kind.SLICE, f"[]{elem.name}", (elem,))], self.random.choice([
            f"sample[{elem.name}]({self.value(INT, 1)})", f"sample[{elem.name}]({length})", f"make([]{elem.name}, {length})"]))
        return self.scope[-1].name

    def indexing_loop(self, depth: int) -> None:
        elem, step = self.random.choice(INTEGERS), self.random.randint(1, 3)
        items, counter = self.sample(elem), Variable(self.fresh("i"), INT, True)
        i, end = counter.name, f"len({items})"
        head = self.random.choice([
            f"{i} := range {items}", f"{i} := 0; {i} < {end}; {i} += {step}", f"{i} := 1; {i} <= {end}; {i}++",
            f"{i} := 0; {i}+{step} < {end}; {i} += {step}", f"{i} := 0; {i} < {end}-{step}; {i}++",
            f"{i} := {end}-1; {i} >= 0; {i} -= {step}", f"{i} := {end}; {i} > 0; {i}--"])

        def element() -> str:
            return f"{items}[{self.random.choice([i, i, i, f'{i}+1', f'{i}-1', f'{i}/2', f'{end}-1-{i}', '0'])}]"

        with self.recovering(), self.braces(f"for {head}", variables=[counter]):
            self.emit(f"{element()} {self.random.choice(['', '+', '^'])}= {self.operand(elem, 1)}; mix({i})")
            self.statements(depth, 1)
            self.emit(self.random.choice([f"mix({element()})", f"mix(len({items}[{i}:]))", f"{items} = {items}[1:]"]))

    def wrapping_loop(self, depth: int) -> None:
        """Its counter starts near a limit, and may overflow."""
        type_, left = self.random.choice(INTEGERS), self.fresh("n")
        counter, limit = Variable(self.fresh("i"), type_, True), self.operand(type_, 0)
        i, step = counter.name, f"{self.random.choice('+-')}= {self.random.choice([1, 1, 2, 3, 100])}"
        self.emit(f"{left} := 6")
        with self.braces(f"for {i} := {self.operand(type_, 0)}; {i} {self.random.choice(COMPARISONS)} {limit}; {i} {step}", variables=[counter]):
            self.emit(f"if {left}--; {left} < 0 {{ break }}")
            self.emit(f"if {i} {self.random.choice(COMPARISONS)} {self.random.choice([limit, '0', self.literal(type_, 0)])} {{ mix({i} / 4) }}")
            self.statements(depth // 2, 1)

    def related_tests(self, depth: int) -> None:
        """Nested comparisons of a few numbers, from some of which the others follow."""
        type_, items, pick = self.random.choice(INTEGERS), self.sample(UINT8), self.random.choice
        self.declare([type_] * 2, ", ".join(f"{self.value(type_, 1)}{pick(['', ' % 8', ' & 15'])}" for _ in range(2)))
        names = [variable.name for variable in self.scope[-2:]]

        def term() -> str:
            name, small = pick(names), self.random.randint(1, 5)
            return pick([name] * 4 + [f"({name} {pick(['+', '-', '*', '/', '%', '&', '|', '>>', '<<'])} {small})"] * 3 + [
                f"({names[0]} {pick('+-')} {names[1]})", f"{type_.name}(len({items}))", f"{type_.name}({pick(INTEGERS).name}({name}))"])

        def test() -> str:
            return f"{term()} {pick(COMPARISONS)} {pick([term(), str(self.random.randint(0, 9))])}"

        def nest(levels: int) -> None:
            with self.braces(f"if {test()}{pick(['', f' && {test()}', f' || {test()}'])}"):
                self.emit(pick([f"mix({term()})", f"mix({items}[{term()}])", f"mix(len({items}[{term()}:{term()}]))"]))
                if levels > 0:
                    nest(levels - 1)
            self.emit(f"if {test()} {{ mix({levels}) }}")

        with self.recovering():
            nest(depth + 1)

    def packed_bytes(self) -> None:
        """Reads or writes a wide integer byte by byte."""
        items, width, start = self.sample(UINT8), self.random.choice([2, 4, 8]), self.random.randint(0, 2)
        wide = next(type_ for type_ in INTEGERS if type_.name == f"uint{8 * width}")
        shifts = [8 * index for index in range(width)][::self.random.choice([1, -1])]
        if self.chance(0.2):
            shifts[self.random.randrange(width)] = self.random.choice(shifts)
        places = [(f"{items}[{start + index}]", shift) for index, shift in enumerate(shifts)]
        with self.recovering():
            self.lines += [f"_ = {places[-1][0]}"] * self.chance(0.7)
            self.declare([wide], self.value(wide, 1))
            if self.chance(0.6):
                self.emit("; ".join(f"{place} = uint8({self.scope[-1].name} >> {shift})" for place, shift in places))
            self.emit(f"mix({' | '.join(f'{wide.name}({place})<<{shift}' for place, shift in places)})")

    def goto_loop(self, depth: int) -> None:
        """A loop with two entries."""
        left, first, second = self.fresh("n"), self.fresh("first"), self.fresh("second")
        with self.braces(""):
            self.emit(f"{left} := 3; if {self.value(BOOL, 1)} {{ goto {second} }}")
            for label in (first, second):
                with self.braces(f"{label}:"):
                    self.statements(depth // 2)
            self.emit(f"if {left}--; {left} > 0 {{ goto {first} }}")

    def string_loop(self, depth: int) -> None:
        index, built = Variable(self.fresh("i"), INT, True), self.fresh("b")
        self.emit(f"var {built} []byte")
        with self.braces(f"for {index.name}, r := range clip({self.value(STRING, 1)})", variables=[index]):
            self.emit(f"{built} = append({built}, {self.random.choice(['byte(r)', 'string(r)...'])}); mix({index.name})")
            self.statements(depth // 2, 1)
        self.declare([STRING], f"string({built})")

    def appending_loop(self, depth: int) -> None:
        """Builds a slice that may then leave the function. Only a full slice is shared, so no capacity shows."""
        elem, built, old, pick = self.random.choice(self.types), self.fresh("b"), self.fresh("b"), self.random.choice
        counter = Variable(self.fresh("i"), INT, True)
        i, full = counter.name, f"{built}[:len({built}):len({built})]"
        self.emit(f"var {built}, {old} []{elem.name}")
        with self.braces(f"for {i} := range {pick([0, 1, 2, 3, 5, 9, 40])}", variables=[counter]):
            added = ", ".join(self.operand(elem, 1) for _ in range(pick([1, 1, 1, 2])))
            self.emit(f"mix({i}); {pick(['', '', f'if {i}%3 != 1 '])}{{ {built} = append({built}, {added}) }}")
            change = pick([f"{built} = nil", f"{built} = {built}[:0]", f"{built} = {full}", f"{old} = {full}", "break", "", "", ""])
            self.emit(f"if {i} == {self.random.randint(0, 4)} {{ {change} }}")
            self.statements(depth // 2, 1)
        self.emit(pick(["", f"{built} = opaque({built})"]))
        show = "; ".join(f"for _, e := range {name} {{ {self.mixing('e', elem)} }}" for name in (built, old))
        self.emit(pick([show, f"func({built} []{elem.name}) {{ keep(func() {{ {show} }}) }}({built})"]))

    def chosen_method(self, depth: int) -> None:
        """Calls through an interface that holds one of two known types."""
        type_, holder, other = self.random.choice(self.types), self.fresh("h"), self.fresh("h")
        plain = f"cell[{type_.name}]{{{self.operand(type_, 1)}}}"
        self.emit(f"{other} := wrapper[{type_.name}]{{1, {plain}}}; var {holder} store[{type_.name}] = &{plain}")
        with self.braces(f"if {self.value(BOOL, 1)}"):
            self.emit(f"{holder} = &{other}")
            self.statements(depth // 2, 1)
        self.emit(f"{holder}.set({self.operand(type_, 1)})")
        self.declare([type_] * 2, f"{holder}.get(), {other}.get()")

    def through_channel(self) -> None:
        type_, channel = self.random.choice(self.types), self.fresh("c")
        self.emit(f"{channel} := make(chan {type_.name}, 1)")
        send = f"{channel} <- {self.operand(type_, 1)}"
        self.emit(self.random.choice([send, f"select {{ case {send}: case <-(chan int)(nil): }}"]))
        self.declare([type_], f"<-{channel}")

    def through_methods(self) -> None:
        """A method value copies a value receiver when it is made, and shares a pointer receiver."""
        type_, holder, getter = self.random.choice(self.types), self.fresh("h"), self.fresh("m")
        self.emit(f"{holder} := wrapper[{type_.name}]{{1, cell[{type_.name}]{{{self.operand(type_, 1)}}}}}")
        receiver = self.random.choice([holder, f"store[{type_.name}](&{holder})", f"opaque(store[{type_.name}](&{holder}))"])
        self.emit(f"{getter} := {receiver}.get; {receiver}.set({self.operand(type_, 1)})")
        self.declare([type_] * 2, f"{getter}(), {holder}.get()")

    def kept_variable(self) -> None:
        """Lets a variable outlive its function, or its iteration."""
        variable = self.random.choice(self.scope[-4:])
        self.emit(f"keep(func() {{ {self.mixing(variable.name, variable.type)} }})")
