//! Random loops over arrays, in the shapes that the vectoriser looks for and in near misses of them.

use ingot_base::Pos;
use ingot_ops::Arch;
use ingot_prove::Random;
use ingot_ssa::{
    Abi, Attrs, BlockId, BoundsKind, Builder, Likely, Op, Param, Sig, Signature, Symbol, Ty, ValueId, Var,
};

use crate::Case;

/// The bytes in which the arrays lie.
pub const ARENA: u64 = 4096;
const INTEGERS: [Ty; 4] = [Ty::I8, Ty::I16, Ty::I32, Ty::I64];
const CONSTANTS: [i64; 14] = [0, 1, 2, 3, 7, 10, 127, 128, 255, 256, 32767, -1, -128, -32768];
const ARRAYS: usize = 3;
const RUNS: usize = 3;

/// Its address and its length are parameters. Each iteration has a record of some elements.
#[derive(Clone, Copy)]
struct Array {
    ty: Ty,
    fields: i64,
}

struct Generator<'a> {
    b: Builder,
    random: &'a mut Random,
    arrays: [Array; ARRAYS],
    counter: ValueId,
    /// What the iteration has computed on every way to here.
    values: Vec<ValueId>,
    totals: Vec<(Var, Ty)>,
    exit: BlockId,
}

/// `f(a, len, b, len, c, len, count, number)`, with arrays that may overlap or be too short.
pub fn case(random: &mut Random) -> Case {
    let params = [[Ty::Ptr, Ty::I64]; ARRAYS].into_iter().flatten().chain([Ty::I64; 2]).map(Param::scalar).collect();
    let sig = Sig::new(Signature { abi: Abi::Registers, params, results: vec![Param::scalar(Ty::I64)] });
    let mut b = Builder::new(Symbol::func("subject"), sig, Pos { file: "random".into(), line: 1, col: 1 });
    b.func.attrs |= Attrs::TYPED_MEMORY;
    let usual = random.pick(&INTEGERS);
    let arrays = [(); ARRAYS].map(|()| {
        let ty = if random.one_in(3) { random.pick(&INTEGERS) } else { usual };
        Array { ty, fields: if random.one_in(4) { random.pick(&[2, 3, 4]) } else { 1 } }
    });
    let inputs = (0..RUNS).map(|_| arguments(&arrays, random)).collect();
    let (counter, exit) = (b.args()[2 * ARRAYS], b.open_block());
    let generator = Generator { b, random, arrays, counter, values: Vec::new(), totals: Vec::new(), exit };
    Case { func: generator.function(), callees: Vec::new(), inputs, is_boundless: false, buffer_size: ARENA }
}

fn arguments(arrays: &[Array], random: &mut Random) -> Vec<u64> {
    let largest = arrays.iter().map(|array| array.ty.size() * array.fields as u64).max().unwrap_or(1);
    let count = random.pick(&[40, 75, 170]).min(ARENA / ARRAYS as u64 / largest - 4) - random.below(9) as u64;
    let mut args = Vec::new();
    for (index, array) in arrays.iter().enumerate() {
        let length = array.fields as u64 * (count + 2) - if random.one_in(6) { random.below(12) as u64 } else { 0 };
        let last = ARENA - length * array.ty.size();
        let near_start = random.below(40) as u64 * array.ty.size();
        let start = if random.one_in(4) { near_start } else { [0, ARENA / 3, last][index] };
        args.extend([Case::buffer() + start, length]);
    }
    [args, vec![count, random.integer(64)]].concat()
}

impl Generator<'_> {
    fn function(mut self) -> ingot_ssa::Func {
        let (count, number, falls) = (self.counter, self.b.args()[2 * ARRAYS + 1], self.random.one_in(6));
        for _ in 0..self.random.pick(&[0, 0, 1, 1, 2]) {
            let ty = self.random.pick(&INTEGERS);
            let (total, start) = (self.b.declare(ty), self.resized(number, ty));
            self.b.assign(total, start);
            self.totals.push((total, ty));
        }
        let (index, one, header) = (self.b.declare(Ty::I64), self.b.int(Ty::I64, 1), self.b.open_block());
        self.b.assign(index, if falls { count } else { one });
        self.b.switch_to(header);
        self.counter = self.b.read(index);
        let goes_on = self.named("Leq#", &if falls { [one, self.counter] } else { [self.counter, count] });
        self.go_on_if(goes_on);
        self.body();
        let step = self.b.int(Ty::I64, if falls { -1 } else { 1 });
        let next = self.named("Add#", &[self.counter, step]);
        self.b.assign(index, next);
        self.b.jump(header);

        self.b.switch_to(self.exit);
        let mut result = self.b.read(index);
        for (total, _) in self.totals.clone() {
            let (total, factor) = (self.b.read(total), self.b.int(Ty::I64, 1021));
            let (word, scaled) = (self.resized(total, Ty::I64), self.named("Mul#", &[result, factor]));
            result = self.named("Add#", &[scaled, word]);
        }
        self.b.ret(&[result]);
        self.b.finish()
    }

    fn go_on_if(&mut self, condition: ValueId) {
        let next = self.b.block();
        self.b.branch(condition, next, self.exit, Likely::Unknown);
        self.b.switch_to(next);
    }

    fn body(&mut self) {
        for _ in 0..1 + self.random.below(3) {
            let array = if self.random.one_in(5) { 0 } else { 1 + self.random.below(ARRAYS - 1) };
            let Array { ty, fields } = self.arrays[array];
            let offset = self.random.below(fields as usize + 1) as i64 - self.random.pick(&[0, 0, 0, 1]);
            let address = self.element(array, offset);
            let value = self.b.load(ty, address, 0);
            self.values.push(value);
        }
        for _ in 0..self.random.below(6) {
            let value = self.computed();
            self.values.push(value);
        }
        if self.random.one_in(4) {
            let (value, bits) = (self.latest(), self.random.pick(&[0x1f, 0x7f, -1]));
            let (mask, rare) = (self.b.int(self.b.ty(value), bits), self.b.int(self.b.ty(value), 5));
            let masked = self.named("And#", &[value, mask]);
            let differs = self.named("Neq#", &[masked, rare]);
            self.go_on_if(differs);
        }
        self.totals.clone().into_iter().for_each(|(total, ty)| self.reduce(total, ty));
        if self.totals.is_empty() || self.random.one_in(3) {
            for field in 0..self.arrays[0].fields {
                let value = if field == 0 { self.latest() } else { self.random.pick(&self.values) };
                let (value, address) = (self.resized(value, self.arrays[0].ty), self.element(0, field));
                self.b.store(address, 0, value);
            }
        }
    }

    /// Its checked address.
    fn element(&mut self, array: usize, offset: i64) -> ValueId {
        let (Array { ty, fields }, [base, length]) =
            (self.arrays[array], [0, 1].map(|at| self.b.args()[2 * array + at]));
        let [fields, offset, size] = [fields, offset, ty.size() as i64].map(|number| self.b.int(Ty::I64, number));
        let record = self.named("Mul#", &[self.counter, fields]);
        let index = self.named("Add#", &[record, offset]);
        self.b.bounds_check(BoundsKind::Index, true, index, length);
        let bytes = self.named("Mul#", &[index, size]);
        self.b.op(Op::AddPtr, Ty::Ptr, &[base, bytes])
    }

    fn reduce(&mut self, total: Var, ty: Ty) {
        let (old, value) = (self.b.read(total), self.latest());
        let share = self.resized(value, ty);
        let mut new = match self.random.pick(&["Add#", "Add#", "Add#", "Sub#", "And#", "Or#", "Xor#", "Less#", "Leq#U"])
        {
            name @ ("Less#" | "Leq#U") => self.extreme(name, old, share),
            name => self.named(name, &[old, share]),
        };
        if self.random.one_in(4) {
            let condition = self.condition(value);
            new = self.choice(new, old, condition);
        }
        self.b.assign(total, new);
    }

    fn latest(&self) -> ValueId {
        self.values[self.values.len() - 1]
    }

    /// `#` in the name stands for the width of the first operand.
    fn named(&mut self, name: &str, args: &[ValueId]) -> ValueId {
        let name = name.replace('#', &(8 * self.b.ty(args[0]).size()).to_string());
        let op = Op::by_name(Arch::Generic, &name).unwrap_or_else(|| panic!("there is no op {name}"));
        self.b.op(op, op.info().result.ty().expect("it gives a scalar"), args)
    }

    fn resized(&mut self, value: ValueId, to: Ty) -> ValueId {
        let verb = match self.b.ty(value).size() {
            size if size == to.size() => return value,
            size if size > to.size() => "Trunc",
            _ => self.random.pick(&["ZeroExt", "SignExt"]),
        };
        self.named(&format!("{verb}#to{}", 8 * to.size()), &[value])
    }

    fn operand(&mut self, ty: Ty) -> ValueId {
        let value = match self.random.below(12) {
            0..4 => return self.b.int(ty, self.random.pick(&CONSTANTS)),
            4 => self.counter,
            5 => {
                let narrow = self.random.pick(&INTEGERS);
                self.resized(self.b.args()[2 * ARRAYS + 1], narrow)
            }
            _ => self.random.pick(&self.values),
        };
        self.resized(value, ty)
    }

    fn condition(&mut self, x: ValueId) -> ValueId {
        let (y, name) =
            (self.operand(self.b.ty(x)), self.random.pick(&["Eq#", "Neq#", "Less#", "Leq#", "Less#U", "Leq#U"]));
        self.named(name, &[x, y])
    }

    /// By a branch, or without one.
    fn choice(&mut self, yes: ValueId, no: ValueId, condition: ValueId) -> ValueId {
        let ty = self.b.ty(yes);
        if self.random.one_in(2) {
            return self.b.op(Op::CondSelect, ty, &[yes, no, condition]);
        }
        let (chosen, side, join) = (self.b.declare(ty), self.b.block(), self.b.open_block());
        self.b.assign(chosen, no);
        self.b.branch(condition, side, join, Likely::Unknown);
        self.b.switch_to(side);
        self.b.assign(chosen, yes);
        self.b.switch_to(join);
        self.b.read(chosen)
    }

    fn extreme(&mut self, comparison: &str, x: ValueId, y: ValueId) -> ValueId {
        let operands = self.random.pick(&[[x, y], [y, x]]);
        let condition = self.named(comparison, &operands);
        self.choice(x, y, condition)
    }

    fn computed(&mut self) -> ValueId {
        let x = if self.random.one_in(4) { self.random.pick(&self.values) } else { self.latest() };
        let ty = if self.random.one_in(3) { self.random.pick(&INTEGERS) } else { self.b.ty(x) };
        let (x, y) = (self.resized(x, ty), self.operand(ty));
        match self.random.below(16) {
            0..5 => {
                let name = self.random.pick(&["Add#", "Add#", "Sub#", "Sub#", "Mul#", "Mul#", "And#", "Or#", "Xor#"]);
                self.named(name, &[x, y])
            }
            5 | 6 => {
                let name = self.random.pick(&["Lsh#x64", "Rsh#x64", "Rsh#Ux64", "Rsh#Ux64", "RotateLeft#"]);
                let count = self.b.int(Ty::I64, self.random.pick(&[1, 1, 3, 7, 8, 15, 16, 17, 31, 33, 63]));
                let count = if self.random.one_in(8) { self.b.args()[2 * ARRAYS + 1] } else { count };
                self.named(name, &[x, count])
            }
            7 | 8 => {
                let name = self.random.pick(&["Less#", "Leq#", "Less#U"]);
                self.extreme(name, x, y)
            }
            9 => {
                let (low, high) = self.random.pick(&[(0, 255), (-128, 127), (-32768, 32767), (0, 65535), (1, 100)]);
                let [low, high] = [low, high].map(|limit| self.b.int(ty, limit));
                let [is_low, is_high] = [[x, low], [high, x]].map(|operands| self.named("Less#", &operands));
                let held = self.choice(high, x, is_high);
                self.choice(low, held, is_low)
            }
            10 => {
                let ([up, down], is_less) =
                    ([[y, x], [x, y]].map(|it| self.named("Sub#", &it)), self.named("Less#", &[x, y]));
                self.choice(up, down, is_less)
            }
            11 => {
                let (divisor, name) =
                    (self.random.pick(&[2, 3, 7, 10, 100]), self.random.pick(&["Div#", "Div#u", "Mod#u"]));
                let divisor = self.b.int(ty, divisor);
                self.named(name, &[x, divisor])
            }
            12 => {
                let name =
                    self.random.pick(&["Neg#", "Com#", "PopCount#", if ty == Ty::I8 { "Neg#" } else { "Bswap#" }]);
                self.named(name, &[x])
            }
            13 => self.through_floats(x, y),
            _ => {
                let (condition, other) = (self.condition(y), self.operand(ty));
                self.choice(x, other, condition)
            }
        }
    }

    /// The numbers stay small, so that no conversion is left unspecified.
    fn through_floats(&mut self, x: ValueId, y: ValueId) -> ValueId {
        let conversion = self.random.pick(&["Cvt32to32F", "Cvt32to64F"]);
        let floats = [x, y].map(|value| {
            let short = self.resized(value, Ty::I8);
            let int = self.resized(short, Ty::I32);
            self.named(conversion, &[int])
        });
        let name = self.random.pick(&["Add#F", "Sub#F", "Mul#F", "Min#F", "Max#F"]);
        let result = self.named(name, &floats);
        self.named("Cvt#Fto32", &[result])
    }
}
