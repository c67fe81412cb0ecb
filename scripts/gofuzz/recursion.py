"""Deep recursion beside large buffers, which fits its stack only if they stay out of the frames that recur."""
from writer import Writer, block

KIB = 1024
# The stock compiler takes far less than this for each level.
LEVEL_BYTES = 512


class Recursion(Writer):
    SUPPORT = """
//go:noinline
func stamp(buffer []byte, n int) int { buffer[n%len(buffer)] = byte(n); return n%len(buffer) + 1 }

//go:noinline
func lastByte(buffer []byte) int { return int(buffer[len(buffer)-1]) }
"""

    def text(self) -> str:
        declarations, work, size = self.pick(self.helper, self.helper, self.large_allocation)()
        depth = self.pick(300, 1000, 3000)
        # Clearing the buffer is slow, and a frame holds it whether or not it is used.
        step = f"if n%{depth // 3} == 1 {{ total += {work} }}"
        # Stacks double, so the limit is twice what is needed.
        limit = 2 * (depth * LEVEL_BYTES + 2 * size + 16 * KIB)
        recursion, start = self.recursion(step)
        return declarations + recursion + block(
            f"func {self.name}()", f"defer debug.SetMaxStack(debug.SetMaxStack({limit}))", f"mix({start}({depth}))")

    def helper(self) -> tuple[str, str, int]:
        """Two calls are more than the stock compiler inlines."""
        size, name = self.pick(4, 8, 16, 32, 60, 100) * KIB, f"{self.name}helper"
        buffer = self.pick(f"var buffer [{size}]byte", f"buffer := new([{size}]byte)",
                           f"buffer := make([]byte, {size})")
        head, call = self.pick((f"func {name}(n int) int", f"{name}(n)"),
                               (f"func {name}[T ~int](n T) int", f"{name}(n)"),
                               (f"type {name} int\nfunc (n {name}) work() int", f"{name}(n).work()"))
        text = block(head, buffer, "return lastByte(buffer[:stamp(buffer[:], int(n))])")
        if self.chance(0.3):
            return text + f"func {name}Outer(n int) int {{ return {call} + 1 }}\n", f"{name}Outer(n)", size
        return text, call, size

    def large_allocation(self) -> tuple[str, str, int]:
        """The stock compiler puts these on the heap."""
        size = self.pick(65, 80, 100, 127, 200) * KIB
        buffer = self.pick(f"new([{size}]byte)[:]", f"make([]byte, {size})", f"(&[{size}]byte{{1}})[:]",
                           f"(&struct{{ n int; bytes [{size}]byte }}{{n: n}}).bytes[:]", f"make([]byte, n+1, {size})")
        return "", f"stamp({buffer}, n)", 0

    def recursion(self, step: str) -> tuple[str, str]:
        """Declarations, and the function that starts it."""
        name = f"{self.name}walk"

        def walker(head: str, callee: str) -> str:
            steps = [step, f"total += {callee}(n-1)"]
            self.random.shuffle(steps)
            return block(f"{head}(n int) (total int)", "if n == 0 { return }", *steps, "return total + 1")

        return self.pick(
            (walker(f"func {name}", name), name),
            (walker(f"func {name}", f"{name}Back") + f"func {name}Back(n int) int {{ return {name}(n) ^ 1 }}\n", name),
            (f"type {name} struct{{}}\n" + walker(f"func (w {name}) walk", "any(w).(interface{ walk(int) int }).walk"),
             f"{name}{{}}.walk"),
            (block(f"func {name}(n int) int", "var walk func(int) int", walker("walk = func", "walk"),
                   "return walk(n)"),
             name))
