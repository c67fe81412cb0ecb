//! Scalar arithmetic at whatever width its operands have, and the blocks where ways meet.

use ingot_ssa::{BlockId, Editor, Likely, Op, Ty, ValueId};

/// The op for 1, 2, 4 or 8 bytes.
pub(super) fn by_size(ops: [Op; 4], size: u64) -> Op {
    ops[size.ilog2() as usize]
}

/// Whether an op extends with the sign, if it extends.
pub(super) fn extension(op: Op) -> Option<bool> {
    use Op::*;
    match op {
        SignExt8to16 | SignExt8to32 | SignExt8to64 | SignExt16to32 | SignExt16to64 | SignExt32to64 => Some(true),
        ZeroExt8to16 | ZeroExt8to32 | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64 => Some(false),
        _ => None,
    }
}

/// The bits of a number or a truth value, cut or extended to an integer of `size` bytes.
pub(super) fn resize(at: &mut Editor, value: ValueId, size: u64, signed: bool) -> ValueId {
    use Op::*;
    let value = match at.ty(value) {
        Ty::Bool => at.op(CvtBoolToUint8, Ty::I8, &[value]),
        Ty::F32 => at.op(F32AsI32, Ty::I32, &[value]),
        Ty::F64 => at.op(F64AsI64, Ty::I64, &[value]),
        _ => value,
    };
    let extensions = if signed {
        [SignExt8to64, SignExt16to64, SignExt32to64, Copy]
    } else {
        [ZeroExt8to64, ZeroExt16to64, ZeroExt32to64, Copy]
    };
    match at.ty(value).size() {
        own if own == size => value,
        8 => {
            at.op(by_size([Trunc64to8, Trunc64to16, Trunc64to32, Copy], size), Ty::int(size).expect("a lane"), &[value])
        }
        own => {
            let word = at.op(by_size(extensions, own), Ty::I64, &[value]);
            resize(at, word, size, signed)
        }
    }
}

/// An op on a word and a constant.
pub(super) fn with_constant(at: &mut Editor, op: Op, x: ValueId, number: i64) -> ValueId {
    let y = at.constant(Ty::I64, number);
    binary(at, op, x, y)
}

pub(super) fn binary(at: &mut Editor, op: Op, x: ValueId, y: ValueId) -> ValueId {
    at.op(op, op.info().result.ty().unwrap_or(at.ty(x)), &[x, y])
}

pub(super) fn at_least(at: &mut Editor, x: ValueId, least: i64) -> ValueId {
    let least = at.constant(Ty::I64, least);
    binary(at, Op::Leq64, least, x)
}

pub(super) fn lesser(at: &mut Editor, x: ValueId, y: ValueId) -> ValueId {
    let is_less = binary(at, Op::Less64, x, y);
    at.op(Op::CondSelect, Ty::I64, &[x, y, is_less])
}

/// A counter after this many steps.
pub(super) fn advanced(at: &mut Editor, start: ValueId, step: i64, count: ValueId) -> ValueId {
    let (ty, distance) = (at.ty(start), with_constant(at, Op::Mul64, count, step));
    let distance = resize(at, distance, ty.size(), true);
    let add =
        if ty.is_address() { Op::AddPtr } else { by_size([Op::Add8, Op::Add16, Op::Add32, Op::Add64], ty.size()) };
    binary(at, add, start, distance)
}

/// A block that several ways lead to, each with its own values for the same variables.
pub(super) struct Junction {
    pub block: BlockId,
    arrivals: Vec<Vec<ValueId>>,
}

impl Junction {
    pub fn new(at: &mut Editor) -> Junction {
        Junction { block: at.new_block(), arrivals: Vec::new() }
    }

    pub fn jump(&mut self, at: &mut Editor, values: Vec<ValueId>) {
        at.jump(self.block);
        self.arrivals.push(values);
    }

    /// Goes on in a new block if `condition` holds, and else comes here.
    pub fn unless(&mut self, at: &mut Editor, condition: ValueId, likely: Likely, values: Vec<ValueId>) {
        let next = at.new_block();
        at.branch(condition, likely, [next, self.block]);
        self.arrivals.push(values);
        at.enter(next);
    }

    /// Goes on here, with the variables' values.
    pub fn enter(self, at: &mut Editor) -> Vec<ValueId> {
        at.enter(self.block);
        let merged = |index: usize| {
            let inputs: Vec<ValueId> = self.arrivals.iter().map(|values| values[index]).collect();
            if inputs.iter().all(|&it| it == inputs[0]) { inputs[0] } else { at.op(Op::Phi, at.ty(inputs[0]), &inputs) }
        };
        (0..self.arrivals[0].len()).map(merged).collect()
    }
}

/// The top of a loop with one way round.
pub(super) struct Top {
    pub block: BlockId,
    pub phis: Vec<ValueId>,
}

impl Top {
    pub fn enter(at: &mut Editor, values: &[ValueId]) -> Top {
        let block = at.new_block();
        at.jump(block);
        at.enter(block);
        Top { block, phis: values.iter().map(|&value| at.op(Op::Phi, at.ty(value), &[value])).collect() }
    }

    /// Goes round again with these values if `condition` holds, and else on in a new block.
    pub fn repeat_if(&self, at: &mut Editor, condition: ValueId, likely: Likely, values: &[ValueId]) {
        let next = at.new_block();
        at.branch(condition, likely, [self.block, next]);
        self.phis.iter().zip(values).for_each(|(&phi, &value)| at.func[phi].args.push(value));
        at.enter(next);
    }
}
