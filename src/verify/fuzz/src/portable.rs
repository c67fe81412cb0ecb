//! Random functions that a processor can run, with loops, switches, memory, calls and more live values than registers.
//!
//! Unlike those of `program`, they need no runtime and always return: they use every pure op, and steer clear of
//! whatever is undefined or unspecified.

use std::sync::LazyLock;

use ingot_base::Pos;
use ingot_ops::{OpInfo, Operand};
use ingot_ssa::{
    Aux, BlockKind, Builder, CType, Data, Declaration, Declared, Item, LayoutData, Likely, Linkage, Module, Op,
    Prototype, Sig, Slot, Storage, Sym, Symbol, Ty, ValueId, Var,
};

use crate::Choices;

/// The size of each region of memory: the caller's buffer, a slot and a variable.
pub const REGION: i64 = 256;

const TYPES: [Ty; 7] = [Ty::I64, Ty::I32, Ty::I16, Ty::I8, Ty::Bool, Ty::F64, Ty::F32];
const INTEGERS: [i64; 16] = [0, 1, 2, 3, 7, 8, 10, 31, 32, 63, 255, -1, -128, 1 << 31, i64::MAX, i64::MIN];
const FLOATS: [f64; 9] = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 1e10, -3e38, f64::INFINITY];

/// Without the two that some processor lacks.
static PURE_OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let is_scalar = |operand: &Operand| operand.ty().is_some_and(|ty| ty.size() != 0);
    let is_pure = |info: &OpInfo| info.meaning.is_some() && !info.args.is_empty() && info.args.iter().all(is_scalar);
    let is_portable = |info: &OpInfo| info.is_generic() && !info.on_vectors && !info.has("halves");
    let is_everywhere = |op: &Op| is_portable(op.info()) && !matches!(op, Op::FMA | Op::Div128u);
    Op::ALL.iter().copied().filter(is_everywhere).filter(|op| is_pure(op.info())).collect()
});

fn signature(params: &[Ty], result: Ty) -> Sig {
    Prototype {
        params: params.iter().copied().map(CType::Scalar).collect(),
        results: vec![CType::Scalar(result)],
        fixed: None,
    }
    .signature()
}

/// Adds the export `name(buffer: ptr, i64, i64, f64) -> i64`, with this many statements, and what it calls.
pub fn add_function(module: &mut Module, name: &str, statements: usize, choices: &mut Choices) {
    let declare = |module: &mut Module, name: String, linkage, kind| {
        let sym = Symbol::func(name);
        module.declare(Declaration { sym, pos: Pos::generated(), linkage, kind }).expect("each name is new");
        sym
    };
    let data = Data { storage: Storage::Variable, align: 8, items: vec![Item::Zeros(REGION as u64)] };
    let variable = declare(module, format!("{name}_variable"), Linkage::Local, Declared::Data(data));
    let mut callees = Vec::new();
    for rest in (0..=choices.below(3)).rev() {
        let (name, linkage, sig, statements) = if rest == 0 {
            (name.into(), Linkage::Export, signature(&[Ty::Ptr, Ty::I64, Ty::I64, Ty::F64], Ty::I64), statements)
        } else {
            let params: Vec<Ty> =
                [Ty::Ptr].into_iter().chain((0..choices.pick(&[1, 3, 20])).map(|_| choices.pick(&TYPES))).collect();
            (format!("{name}_{rest}"), Linkage::Local, signature(&params, choices.pick(&TYPES)), choices.below(8))
        };
        let sym = declare(module, name, linkage, Declared::Function(sig));
        let b = Builder::new(sym, sig, Pos::generated());
        let generator =
            Generator { b, choices, callees: &callees, variables: Vec::new(), regions: Vec::new(), left: statements };
        module.funcs.push(generator.function(variable));
        callees.push((sym, sig));
    }
}

struct Generator<'a> {
    b: Builder,
    choices: &'a mut Choices,
    callees: &'a [(Sym, Sig)],
    variables: Vec<(Var, Ty)>,
    regions: Vec<ValueId>,
    /// How many more statements there may be.
    left: usize,
}

impl Generator<'_> {
    fn function(mut self, variable: Sym) -> ingot_ssa::Func {
        let args = self.b.args().to_vec();
        let layout = LayoutData::plain(REGION as u64, 8);
        let slot = self.b.func.slots.push(Slot { layout, pinned: false });
        self.regions = vec![args[0], self.b.address(Ty::Ptr, variable), self.b.slot_address(slot)];
        self.b.clear(layout, self.regions[2]);
        for &arg in &args[1..] {
            self.add_variable(arg);
        }
        let extra = if self.left < 8 { 0 } else { self.choices.pick(&[0, 4, 30]) };
        for index in 0..TYPES.len() + extra {
            let ty = TYPES.get(index).copied().unwrap_or_else(|| self.choices.pick(&[Ty::I64, Ty::I32, Ty::F64]));
            let value = self.load(ty);
            self.add_variable(value);
        }
        while self.left > 0 {
            self.statement(0);
        }
        let mut hash = self.b.int(Ty::I64, 0);
        for (var, _) in self.variables.clone() {
            let (value, factor) = (self.b.read(var), self.b.int(Ty::I64, 31));
            let (word, scaled) = (self.word(value), self.op(Op::Mul64, &[hash, factor]));
            hash = self.op(Op::Add64, &[scaled, word]);
        }
        let result = match self.b.func.sig.get().result_values().next().unwrap().0 {
            Ty::I64 => hash,
            ty => self.value(ty, 2),
        };
        self.b.ret(&[result]);
        self.b.finish()
    }

    fn add_variable(&mut self, value: ValueId) {
        let ty = self.b.ty(value);
        let var = self.b.declare(ty);
        self.b.assign(var, value);
        self.variables.push((var, ty));
    }

    fn op(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        let ty = op.info().result.ty().unwrap_or(self.b.ty(args[0]));
        self.b.op(op, ty, args)
    }

    fn named(&mut self, name: &str, args: &[ValueId]) -> ValueId {
        self.op(*PURE_OPS.iter().find(|op| op.name() == name).unwrap(), args)
    }

    /// Which NaN an op gives is open, so none may show its bits.
    fn no_nan(&mut self, x: ValueId) -> ValueId {
        let ty = self.b.ty(x);
        if !ty.is_float() {
            return x;
        }
        let (is_number, other) =
            (self.op(if ty == Ty::F32 { Op::Eq32F } else { Op::Eq64F }, &[x, x]), self.b.float(ty, 7.0));
        self.op(Op::CondSelect, &[x, other, is_number])
    }

    fn word(&mut self, mut value: ValueId) -> ValueId {
        value = self.no_nan(value);
        loop {
            let op = match self.b.ty(value) {
                Ty::Bool => Op::CvtBoolToUint8,
                Ty::I8 => Op::ZeroExt8to64,
                Ty::I16 => Op::SignExt16to64,
                Ty::I32 => Op::ZeroExt32to64,
                Ty::F32 => Op::F32AsI32,
                Ty::F64 => Op::F64AsI64,
                _ => return value,
            };
            value = self.op(op, &[value]);
        }
    }

    fn masked(&mut self, mask: i64) -> ValueId {
        let (value, mask) = (self.value(Ty::I64, 0), self.b.int(Ty::I64, mask));
        self.op(Op::And64, &[value, mask])
    }

    fn address(&mut self) -> ValueId {
        let (mut base, offset) = (self.choices.pick(&self.regions), self.choices.pick(&[0, 8, 16, 4, 1, 40]));
        if self.choices.below(3) == 2 && self.variables.len() >= 3 + TYPES.len() {
            let index = self.masked(56);
            base = self.op(Op::AddPtr, &[base, index]);
        }
        self.b.offset(base, offset)
    }

    fn load(&mut self, ty: Ty) -> ValueId {
        let address = self.address();
        let loaded = self.b.load(if ty == Ty::Bool { Ty::I8 } else { ty }, address, 0);
        if ty == Ty::Bool {
            let middle = self.b.int(Ty::I8, 0);
            return self.op(Op::Less8, &[loaded, middle]);
        }
        loaded
    }

    fn variable(&mut self, ty: Ty) -> Option<Var> {
        let fitting: Vec<Var> = self.variables.iter().filter(|it| it.1 == ty).map(|it| it.0).collect();
        (!fitting.is_empty()).then(|| self.choices.pick(&fitting))
    }

    fn value(&mut self, ty: Ty, depth: u32) -> ValueId {
        match self.choices.below(if depth == 0 { 4 } else { 12 }) {
            0..=2 if let Some(var) = self.variable(ty) => self.b.read(var),
            0..=3 if ty.is_float() => self.b.float(ty, self.choices.pick(&FLOATS)),
            0..=3 if ty == Ty::Bool => self.b.int(ty, self.choices.below(2) as i64),
            0..=3 if self.choices.below(4) == 3 => {
                self.b.int(ty, (self.choices.below(1 << 31) as i64) << self.choices.pick(&[0, 12, 33]))
            }
            0..=3 => self.b.int(ty, self.choices.pick(&INTEGERS)),
            4 => self.load(ty),
            5 => {
                let args = [ty, ty, Ty::Bool].map(|ty| self.value(ty, depth - 1));
                self.op(Op::CondSelect, &args)
            }
            _ => self.operation(ty, depth - 1),
        }
    }

    fn operation(&mut self, ty: Ty, depth: u32) -> ValueId {
        let half = self.choices.below(2);
        let gives = |op: &Op| op.info().pair.map_or(op.info().result, |pair| pair[half]).ty() == Some(ty);
        let op = self.choices.pick(&PURE_OPS.iter().copied().filter(gives).collect::<Vec<_>>());
        let mut args: Vec<ValueId> = op.info().args.iter().map(|arg| self.value(arg.ty().unwrap(), depth)).collect();
        let (last, last_ty) = (args.len() - 1, self.b.ty(args[args.len() - 1]));
        let bits = 8 * last_ty.size();
        match op {
            Op::F32AsI32 | Op::F64AsI64 | Op::Copysign => args[last] = self.no_nan(args[last]),
            Op::Add64carry | Op::Sub64borrow => args[last] = self.masked(1),
            _ if last_ty.is_int() && ["Div", "Mod"].contains(&op.name().get(..3).unwrap()) => {
                let is_safe = self.b.func[args[last]].as_const().is_some_and(|divisor| divisor != 0);
                let one = self.b.int(last_ty, i64::from(!is_safe));
                args[last] = self.named(&format!("Or{bits}"), &[args[last], one]);
            }
            _ if last_ty.is_float() && ty.is_int() => {
                let (least, most) = if op.name().ends_with('U') { (0.0, 1.8e19) } else { (-2e9, 2e9) };
                let [least, most] = [least, most].map(|bound| self.b.float(last_ty, bound));
                let tests = [[least, args[0]], [args[0], most]].map(|pair| self.named(&format!("Less{bits}F"), &pair));
                let fits = self.op(Op::AndB, &tests);
                args[0] = self.op(Op::CondSelect, &[args[0], most, fits]);
            }
            _ if op.name().ends_with("x64") && self.choices.below(2) == 1 => {
                args[1] = self.masked(8 * ty.size() as i64 - 1)
            }
            _ => {}
        }
        let result = self.op(op, &args);
        if op.info().pair.is_some() { self.b.op([Op::Select0, Op::Select1][half], ty, &[result]) } else { result }
    }

    fn body(&mut self, depth: u32) {
        (0..=self.choices.below(4)).for_each(|_| self.statement(depth + 1));
    }

    fn statement(&mut self, depth: u32) {
        let Some(left) = self.left.checked_sub(1) else { return };
        self.left = left;
        match self.choices.below(if depth < 3 { 16 } else { 11 }) {
            6 | 7 => {
                let ty = self.choices.pick(&TYPES);
                let (address, value) = (self.address(), self.value(ty, 2));
                let value = self.no_nan(value);
                self.b.store(address, 0, value);
            }
            8 => self.block_of_memory(),
            9 | 10 if !self.callees.is_empty() => self.call(),
            11 | 12 => self.branch(depth),
            13 | 14 => self.repeat(depth),
            15 => self.switch(depth),
            _ => {
                let (var, ty) = self.choices.pick(&self.variables);
                let value = self.value(ty, 2);
                self.b.assign(var, value);
            }
        }
    }

    fn block_of_memory(&mut self) {
        let layout = LayoutData::plain(self.choices.pick(&[1, 3, 8, 13, 16, 24, 40, 100, 200]), 1);
        let (first, offset) = (self.choices.below(3), self.choices.pick(&[0, 8, 3]));
        let to = self.b.offset(self.regions[first], offset);
        match self.choices.below(3) {
            0 => self.b.clear(layout, to),
            step => self.b.copy(layout, to, self.regions[(first + step) % 3]),
        }
    }

    fn call(&mut self) {
        let (callee, sig) = self.choices.pick(self.callees);
        let mut args = vec![self.regions[self.choices.pick(&[0, 2])]];
        args.extend(sig.param_values().skip(1).map(|(ty, _)| self.value(ty, 0)));
        let result = if self.choices.below(3) == 2 {
            args.insert(0, self.b.address(Ty::Ptr, callee));
            self.b.call_op(Op::IndirectCall, 0, Aux::Sig(sig), &args)[0]
        } else {
            self.b.call(callee, sig, &args)[0]
        };
        let var = self.variable(self.b.ty(result)).unwrap();
        self.b.assign(var, result);
    }

    fn branch(&mut self, depth: u32) {
        let (condition, sides, after) = (self.value(Ty::Bool, 2), [self.b.block(), self.b.block()], self.b.block());
        self.b.branch(
            condition,
            sides[0],
            sides[1],
            self.choices.pick(&[Likely::Unknown, Likely::Unknown, Likely::First]),
        );
        self.arms(&sides, after, depth);
    }

    fn switch(&mut self, depth: u32) {
        let (index, arms, after) = (self.masked(3), [self.b.block(), self.b.block(), self.b.block()], self.b.block());
        self.b.end(BlockKind::JumpTable, &[index], &[arms[0], arms[1], arms[2], self.choices.pick(&[arms[0], after])]);
        self.arms(&arms, after, depth);
    }

    fn arms(&mut self, arms: &[ingot_ssa::BlockId], after: ingot_ssa::BlockId, depth: u32) {
        for &arm in arms {
            self.b.switch_to(arm);
            (0..self.choices.below(3)).for_each(|_| self.statement(depth + 1));
            self.b.jump(after);
        }
        self.b.switch_to(after);
    }

    fn repeat(&mut self, depth: u32) {
        let (counter, zero, one) = (self.b.declare(Ty::I64), self.b.int(Ty::I64, 0), self.b.int(Ty::I64, 1));
        let limit = if self.choices.below(2) == 0 { self.masked(3) } else { self.b.int(Ty::I64, 2) };
        let (head, body, after) = (self.b.open_block(), self.b.block(), self.b.block());
        self.b.assign(counter, zero);
        self.b.switch_to(head);
        let count = self.b.read(counter);
        let goes_on = self.op(Op::Less64, &[count, limit]);
        self.b.branch(goes_on, body, after, Likely::Unknown);
        self.b.switch_to(body);
        let var = self.variable(Ty::I64).unwrap();
        self.b.assign(var, count);
        self.body(depth);
        let next = self.op(Op::Add64, &[count, one]);
        self.b.assign(counter, next);
        self.b.jump(head);
        self.b.switch_to(after);
    }
}
