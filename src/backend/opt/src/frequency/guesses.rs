//! What the condition of a branch suggests of the way that it goes.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, BlockKind, Func, Op, Ty, ValueId};

/// The odds of a branch's going to a block that calls, against an ordinary one: in general, and after an atomic.
const CALL_ODDS: f32 = 0.5;
const SLOW_PATH_ODDS: f32 = 0.08;
/// The odds that two numbers are equal, that one is negative, that a call fails, and that a character is not ASCII.
const EQUAL_ODDS: f32 = 0.55;
const NEGATIVE_ODDS: f32 = 0.3;
const ERROR_ODDS: f32 = 0.15;
const WIDE_CHARACTER_ODDS: f32 = 0.15;
const FIRST_WIDE_CHARACTER: i64 = 0x80;

/// Conditions are plain only while the ops are generic, so these are taken before selection and kept.
#[derive(Default)]
pub struct Guesses {
    /// For some blocks, a successor and its odds against the other.
    favoured: SecondaryMap<BlockId, Option<(BlockId, f32)>>,
    /// The blocks that branch on what an atomic has found.
    synchronising: EntitySet<BlockId>,
}

impl Guesses {
    pub fn new(func: &Func) -> Guesses {
        let (mut favoured, mut synchronising) = (func.block_map(), EntitySet::new());
        for &id in func.order.iter().filter(|&&id| func[id].kind == BlockKind::If) {
            let condition = func[id].controls[0];
            favoured[id] = odds_of_truth(func, condition).map(|odds| (func[id].succ(0), odds));
            if tests_atomic(func, condition) {
                synchronising.insert(id);
            }
        }
        Guesses { favoured, synchronising }
    }

    /// The odds of a successor of `from` that calls. A lock tries an atomic first, and calls only if it must wait.
    pub(super) fn call_odds(&self, from: BlockId) -> f32 {
        if self.synchronising.contains(from) { SLOW_PATH_ODDS } else { CALL_ODDS }
    }

    /// Since then the edge may have been split.
    pub(super) fn odds(&self, func: &Func, from: BlockId, to: BlockId) -> f32 {
        let is_split = |to: BlockId| func[to].kind == BlockKind::Plain && func[to].values.is_empty();
        match self.favoured[from] {
            Some((favoured, odds)) if favoured == to || (is_split(to) && func[to].succ(0) == favoured) => odds,
            _ => 1.0,
        }
    }
}

fn tests_atomic(func: &Func, condition: ValueId) -> bool {
    use Op::*;
    let is_found = |value: ValueId| {
        func[value].op == SelectN
            && matches!(
                func[func[value].args[0]].op,
                AtomicLoad32
                    | AtomicLoad64
                    | AtomicAdd32
                    | AtomicAdd64
                    | AtomicCompareAndSwap32
                    | AtomicCompareAndSwap64
            )
    };
    is_found(condition) || func[condition].args.iter().any(|&arg| is_found(arg))
}

fn odds_of_truth(func: &Func, condition: ValueId) -> Option<f32> {
    use Op::*;
    let value = &func[condition];
    let constant = |index: usize| func[value.args[index]].as_const();
    // The first word of an interface that a call has returned, which is usually an error.
    let is_error = |word: ValueId| func[word].ty == Ty::RawPtr && func[word].op == SelectN;
    let has_error = || value.args.iter().any(|&arg| is_error(arg));
    let has_nil = || value.args.iter().any(|&arg| func[arg].op == ConstNil);
    match value.op {
        Not => odds_of_truth(func, value.args[0]).map(f32::recip),
        IsNonNil if has_error() => Some(ERROR_ODDS),
        NeqPtr if has_error() && has_nil() => Some(ERROR_ODDS),
        EqPtr if has_error() && has_nil() => Some(ERROR_ODDS.recip()),
        Eq8 | Eq16 | Eq32 | Eq64 | Eq32F | Eq64F => Some(EQUAL_ODDS),
        Neq8 | Neq16 | Neq32 | Neq64 | Neq32F | Neq64F => Some(EQUAL_ODDS.recip()),
        Less32 | Less64 if constant(1) == Some(0) => Some(NEGATIVE_ODDS),
        Leq32 | Leq64 if constant(0) == Some(0) => Some(NEGATIVE_ODDS.recip()),
        Less8U | Less32 | Less32U if constant(1).is_some_and(is_first_wide) => Some(WIDE_CHARACTER_ODDS.recip()),
        Leq8U | Leq32 | Leq32U if constant(0).is_some_and(is_first_wide) => Some(WIDE_CHARACTER_ODDS),
        _ => None,
    }
}

/// A constant of one byte is held sign-extended.
fn is_first_wide(constant: i64) -> bool {
    constant.wrapping_abs() == FIRST_WIDE_CHARACTER
}
