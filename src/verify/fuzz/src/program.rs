//! Turns a list of choices into functions of the shapes that a front end makes. Once the list runs out every choice is
//! the simplest, so a shorter list gives a smaller program.

use ingot_base::Pos;
use ingot_ssa::Op::*;
use ingot_ssa::{
    Abi, Aux, BlockId, BlockKind, BoundsKind, Builder, Func, Layout, LayoutData, Likely, Op, Param, Sig, Signature,
    Slot, Sym, Symbol, Ty, ValueId, Var,
};

/// Every object has this size, and the first parameter points to two.
pub const OBJECT: u64 = 32;
pub const WORDS: u64 = OBJECT / 8;

const CONSTANTS: [i64; 14] = [0, 1, 2, 3, 4, 5, 8, -1, -2, 63, 255, i32::MAX as i64, i64::MAX, i64::MIN];
const NARROW: [(Ty, Op, Op, Op); 3] = [
    (Ty::I8, Trunc64to8, ZeroExt8to64, SignExt8to64),
    (Ty::I16, Trunc64to16, ZeroExt16to64, SignExt16to64),
    (Ty::I32, Trunc64to32, ZeroExt32to64, SignExt32to64),
];

pub fn global() -> Sym {
    Symbol::data("global")
}

fn object() -> Layout {
    LayoutData::plain(OBJECT, Ty::I64.align())
}

/// As an index, an offset or a length.
fn word(b: &mut Builder, number: ValueId) -> ValueId {
    if Ty::word() == Ty::I64 { number } else { b.op(Trunc64to32, Ty::I32, &[number]) }
}

fn extended(b: &mut Builder, word: ValueId) -> ValueId {
    if Ty::word() == Ty::I64 { word } else { b.op(SignExt32to64, Ty::I64, &[word]) }
}

/// A callee also takes an object by value, and gives one back. Numbers are passed as words, since only the calling
/// convention could split a wider one.
fn signature(is_callee: bool) -> Sig {
    let by_value = is_callee.then(|| Param::memory(object()));
    let params =
        [Ty::Ptr, Ty::Ptr, Ty::word(), Ty::word(), Ty::word()].map(Param::scalar).into_iter().chain(by_value.clone());
    let results = [Param::scalar(Ty::word())].into_iter().chain(by_value);
    Sig::new(Signature { abi: Abi::Registers, params: params.collect(), results: results.collect() })
}

/// A function, and those that it may call.
pub fn module(choices: &[u8]) -> (Func, Vec<Func>) {
    let (own, rest) = choices.split_at(choices.len() * 3 / 4);
    (Generator::function(own, false), vec![Generator::function(rest, true)])
}

struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    b: Builder,
    is_callee: bool,
    /// Of the first parameter's array.
    length: ValueId,
    numbers: Vec<Var>,
    flag: Var,
    /// It points to an object, or is nil.
    pointer: Var,
    objects: Vec<ValueId>,
    /// Where `break`, `continue` and `goto` may go.
    targets: Vec<BlockId>,
}

impl Generator<'_> {
    fn function(choices: &[u8], is_callee: bool) -> Func {
        let sym = Symbol::func(if is_callee { "callee" } else { "subject" });
        let mut b = Builder::new(sym, signature(is_callee), Pos { file: "random".into(), line: 1, col: 1 });
        let args = b.args().to_vec();
        let (flag, pointer) = (b.declare(Ty::Bool), b.declare(Ty::Ptr));
        let numbers: Vec<Var> = (0..4).map(|_| b.declare(Ty::I64)).collect();
        let given = [2, 3, 4].map(|index| extended(&mut b, args[index]));
        numbers.iter().zip(given).for_each(|(&var, number)| b.assign(var, number));
        b.assign(pointer, args[1]);
        b.op(AssumeLength, Ty::Void, &[args[2], args[2]]);
        let mut objects = vec![args[0], b.alloc(object()), b.address(Ty::Ptr, global())];
        let slot = b.func.slots.push(Slot { layout: object(), pinned: false });
        b.memory_op(VarDef, Ty::Mem, 0, Aux::Slot(slot), &[]);
        objects.push(b.slot_address(slot));
        b.clear(object(), objects[3]);
        objects.extend(args.get(5));
        let mut this = Generator {
            choices: choices.iter(),
            b,
            is_callee,
            length: given[0],
            numbers,
            flag,
            pointer,
            objects,
            targets: vec![],
        };
        while this.choices.len() > 0 {
            this.statement(3);
        }
        this.ret();
        this.b.finish()
    }

    fn below(&mut self, count: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % count)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn int(&mut self, number: i64) -> ValueId {
        self.b.int(Ty::I64, number)
    }

    fn with_constant(&mut self, op: Op, x: ValueId, number: i64) -> ValueId {
        let y = self.int(number);
        self.b.op(op, Ty::I64, &[x, y])
    }

    fn number_variable(&mut self) -> Var {
        self.pick(&self.numbers.clone())
    }

    fn ret(&mut self) {
        let mut results = vec![self.int(0)];
        for var in self.numbers.clone() {
            let (scaled, value) = (self.with_constant(Mul64, results[0], 31), self.b.read(var));
            results[0] = self.b.op(Xor64, Ty::I64, &[scaled, value]);
        }
        if Ty::word() != Ty::I64 {
            let high = self.with_constant(Rsh64Ux64, results[0], 32);
            let both = self.b.op(Xor64, Ty::I64, &[results[0], high]);
            results[0] = word(&mut self.b, both);
        }
        if self.is_callee {
            results.push(self.object());
        }
        self.b.ret(&results);
    }

    fn object(&mut self) -> ValueId {
        let choice = self.below(self.objects.len() + 1);
        self.objects.get(choice).copied().unwrap_or_else(|| {
            let pointer = self.b.read(self.pointer);
            self.b.nil_check(pointer);
            pointer
        })
    }

    fn place(&mut self, size: u64) -> ValueId {
        let kind = self.below(5);
        let base = if kind == 4 { self.objects[0] } else { self.object() };
        if kind < 3 {
            let offset = self.below(WORDS as usize) as u64 * if kind == 2 { size } else { 8 };
            return self.b.offset(base, offset as i64);
        }
        let length = if kind == 4 { self.length } else { self.int((OBJECT / size) as i64) };
        let mut index = self.number(1);
        if self.below(3) == 0 {
            index = self.with_constant(And64, index, WORDS as i64 - 1);
        }
        let offset = self.with_constant(Mul64, index, size as i64);
        let [index, length, offset] = [index, length, offset].map(|number| word(&mut self.b, number));
        self.b.bounds_check(BoundsKind::Index, true, index, length);
        self.b.op(AddPtr, Ty::Ptr, &[base, offset])
    }

    fn number(&mut self, depth: u32) -> ValueId {
        match self.below(if depth == 0 { 4 } else { 14 }) {
            0 => {
                let number = self.pick(&CONSTANTS);
                self.int(number)
            }
            1 | 2 => {
                let var = self.number_variable();
                self.b.read(var)
            }
            3 => self.length,
            4..=7 => {
                let op =
                    self.pick(&[Add64, Sub64, Add64, Sub64, Mul64, And64, Or64, Xor64, Lsh64x64, Rsh64x64, Rsh64Ux64]);
                let operands = [self.number(depth - 1), self.number(depth - 1)];
                self.b.op(op, Ty::I64, &operands)
            }
            8 => {
                let [x, y, zero] =
                    [self.number(depth - 1), self.number(0), self.int(0)].map(|it| word(&mut self.b, it));
                let (is_zero, fails, goes_on) =
                    (self.b.op(Eq64.for_words(), Ty::Bool, &[y, zero]), self.b.block(), self.b.block());
                self.b.branch(is_zero, fails, goes_on, Likely::Second);
                self.b.switch_to(fails);
                self.b.exit();
                self.b.switch_to(goes_on);
                let [wide, narrow] = self.pick(&[[Div64, Div32], [Mod64, Mod32], [Div64u, Div32u], [Mod64u, Mod32u]]);
                let result = self.b.op(if Ty::word() == Ty::I64 { wide } else { narrow }, Ty::word(), &[x, y]);
                extended(&mut self.b, result)
            }
            9 => {
                let (ty, cut, zero_extend, sign_extend) = self.pick(&NARROW);
                let operands = [self.number(depth - 1), self.number(0)].map(|wide| self.b.op(cut, ty, &[wide]));
                let ops = [[Add8, Sub8, And8], [Add16, Sub16, Mul16], [Add32, Sub32, Or32]][ty.size().ilog2() as usize];
                let (op, extend) = (self.pick(&ops), self.pick(&[zero_extend, sign_extend]));
                let narrow = self.b.op(op, ty, &operands);
                self.b.op(extend, Ty::I64, &[narrow])
            }
            10 | 11 => {
                let address = self.place(8);
                self.b.load(Ty::I64, address, 0)
            }
            12 => {
                let (ty, _, extend, _) = self.pick(&NARROW);
                let address = self.place(ty.size());
                let narrow = self.b.load(ty, address, 0);
                self.b.op(extend, Ty::I64, &[narrow])
            }
            _ => {
                let (x, y) = (self.number(0), self.number(0));
                let is_less = self.b.op(Less64, Ty::Bool, &[x, y]);
                let [yes, no] = self.pick(&[[x, y], [y, x]]);
                self.b.op(CondSelect, Ty::I64, &[yes, no, is_less])
            }
        }
    }

    fn condition(&mut self) -> ValueId {
        match self.below(7) {
            0 => self.b.read(self.flag),
            1 => {
                let pointer = self.b.read(self.pointer);
                self.b.op(IsNonNil, Ty::Bool, &[pointer])
            }
            2 => {
                let operands = [self.number(1), self.number(0)].map(|wide| self.b.op(Trunc64to8, Ty::I8, &[wide]));
                let op = self.pick(&[Less8, Leq8, Less8U, Leq8U, Eq8]);
                self.b.op(op, Ty::Bool, &operands)
            }
            _ => {
                let operands = [self.number(1), self.number(0)];
                let op = self.pick(&[Less64, Leq64, Less64U, Leq64U, Eq64, Neq64]);
                self.b.op(op, Ty::Bool, &operands)
            }
        }
    }

    fn branch(&mut self, yes: BlockId, no: BlockId) {
        let (kind, second) = (self.below(6), self.b.block());
        let condition = if kind == 5 {
            let (x, low, high) = (self.number(0), self.pick(&CONSTANTS), self.pick(&CONSTANTS));
            let (op, low, high) = (self.pick(&[Leq64, Less64, Leq64U]), self.int(low), self.int(high));
            let is_above = self.b.op(op, Ty::Bool, &[low, x]);
            self.b.branch(is_above, second, no, Likely::Unknown);
            self.b.switch_to(second);
            self.b.op(op, Ty::Bool, &[x, high])
        } else {
            self.condition()
        };
        match kind {
            3 => self.b.branch(condition, second, no, Likely::Unknown),
            4 => self.b.branch(condition, yes, second, Likely::Unknown),
            _ => return self.b.branch(condition, yes, no, Likely::Unknown),
        }
        self.b.switch_to(second);
        self.branch(yes, no);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.below(4) {
            self.statement(depth - 1);
        }
    }

    fn statement(&mut self, depth: u32) {
        match self.below(if depth == 0 { 13 } else { 21 }) {
            0..=2 => {
                let (var, value) = (self.number_variable(), self.number(2));
                self.b.assign(var, value);
            }
            3 | 4 => {
                let (value, address) = (self.number(1), self.place(8));
                self.b.store(address, 0, value);
            }
            5 => {
                let ((ty, cut, ..), wide) = (self.pick(&NARROW), self.number(1));
                let (value, address) = (self.b.op(cut, ty, &[wide]), self.place(ty.size()));
                self.b.store(address, 0, value);
            }
            6 => {
                let (to, from) = (self.object(), self.object());
                if self.below(4) == 0 { self.b.clear(object(), to) } else { self.b.copy(object(), to, from) }
            }
            7 => {
                let choice = self.below(3) as i64;
                let value = if choice == 2 { self.condition() } else { self.b.int(Ty::Bool, choice) };
                self.b.assign(self.flag, value);
            }
            8 => {
                let value = match self.below(6) {
                    0 => self.b.zero(Ty::Ptr),
                    1 => self.b.alloc(object()),
                    2 => self.b.args()[1],
                    _ => self.object(),
                };
                self.b.assign(self.pointer, value);
            }
            9 => self.bytes(),
            10 if !self.is_callee => self.call(),
            11 if !self.targets.is_empty() => {
                let (target, stays) = (self.pick(&self.targets.clone()), self.b.block());
                self.branch(target, stays);
                self.b.switch_to(stays);
            }
            10..=12 => {
                let (var, step) = (self.number_variable(), self.pick(&[1, -1, 2]));
                let old = self.b.read(var);
                let new = self.with_constant(Add64, old, step);
                self.b.assign(var, new);
            }
            13..=16 => self.choice(depth),
            _ => self.repetition(depth),
        }
    }

    /// Loads or stores a number one byte at a time.
    fn bytes(&mut self) {
        let (var, address, count) = (self.number_variable(), self.place(8), self.pick(&[2, 3, 4, 8]));
        let (is_reversed, stores, mut value) = (self.below(2) == 1, self.below(2) == 1, self.b.read(var));
        for offset in 0..count {
            let shift = 8 * if is_reversed { count - 1 - offset } else { offset };
            if stores {
                let shifted = self.with_constant(Rsh64Ux64, value, shift);
                let byte = self.b.op(Trunc64to8, Ty::I8, &[shifted]);
                self.b.store(address, offset, byte);
            } else {
                let byte = self.b.load(Ty::I8, address, offset);
                let wide = self.b.op(ZeroExt8to64, Ty::I64, &[byte]);
                let shifted = self.with_constant(Lsh64x64, wide, shift);
                value = self.b.op(Or64, Ty::I64, &[value, shifted]);
            }
        }
        self.b.assign(var, value);
    }

    fn call(&mut self) {
        let (buffer, length) = (self.objects[0], self.b.args()[2]);
        let mut args = [buffer, self.object(), length, self.number(0), self.number(0), self.object()];
        args[3..5].iter_mut().for_each(|number| *number = word(&mut self.b, *number));
        let results = self.b.call(Symbol::func("callee"), signature(true), &args);
        let (var, to) = (self.number_variable(), self.object());
        self.b.copy(object(), to, results[1]);
        let result = extended(&mut self.b, results[0]);
        self.b.assign(var, result);
    }

    fn choice(&mut self, depth: u32) {
        let (arms, join) = ([self.b.block(), self.b.block()], self.b.block());
        if self.below(8) == 7 {
            let number = self.number(1);
            let index = self.with_constant(And64, number, 3);
            let index = word(&mut self.b, index);
            self.b.end(BlockKind::JumpTable, &[index], &[arms[0], join, arms[1], arms[0]]);
        } else {
            self.branch(arms[0], arms[1]);
        }
        for arm in arms {
            self.b.switch_to(arm);
            self.statements(depth);
            if self.below(16) == 15 { self.ret() } else { self.b.jump(join) }
        }
        self.b.switch_to(join);
    }

    fn repetition(&mut self, depth: u32) {
        let (head, body, next, done) = (self.b.open_block(), self.b.block(), self.b.block(), self.b.block());
        let (counter, start, limit) = (self.b.declare(Ty::I64), self.number(0), self.number(0));
        let (op, step) = (self.pick(&[Less64, Less64, Leq64, Less64U, Neq64]), self.pick(&[1, 1, -1, 2, -3]));
        let reloaded_limit = (self.below(4) == 3).then(|| self.object());
        self.b.assign(counter, start);
        if self.below(12) == 11 {
            // A second way in.
            self.branch(head, next);
        }
        self.b.switch_to(head);
        let count = self.b.read(counter);
        let limit = reloaded_limit.map_or(limit, |object| {
            let byte = self.b.load(Ty::I8, object, 0);
            self.b.op(ZeroExt8to64, Ty::I64, &[byte])
        });
        let goes_on = self.b.op(op, Ty::Bool, &if step > 0 { [count, limit] } else { [limit, count] });
        self.b.branch(goes_on, body, done, Likely::Unknown);
        self.b.switch_to(body);
        self.numbers.extend([counter, counter]);
        self.targets.extend([next, done]);
        self.statement(depth - 1);
        self.statements(depth);
        self.numbers.truncate(self.numbers.len() - 2);
        self.targets.truncate(self.targets.len() - 2);
        self.b.switch_to(next);
        let count = self.b.read(counter);
        let stepped = self.with_constant(Add64, count, step);
        self.b.assign(counter, stepped);
        self.b.jump(head);
        self.b.switch_to(done);
    }
}
