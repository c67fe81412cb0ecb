//! Guesses which way each branch goes, and how often each block runs for one call of its function.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, BlockKind, Func, Op, Ty, ValueId};
use smallvec::SmallVec;

use crate::flow::Flow;
use crate::lir::Lir;

const TURNS_OF_A_LOOP: f32 = 8.0;
/// The odds of a branch's going to a cold block, and to a block that calls, against an ordinary one.
const COLD_ODDS: f32 = 0.01;
const CALL_ODDS: f32 = 0.5;
const RARE_CALL_ODDS: f32 = 0.08;
/// The odds that two numbers are equal, that one is negative, that a call fails, and that a character is not ASCII.
const EQUAL_ODDS: f32 = 0.55;
const NEGATIVE_ODDS: f32 = 0.3;
const ERROR_ODDS: f32 = 0.15;
const WIDE_CHARACTER_ODDS: f32 = 0.15;
const FIRST_WIDE_CHARACTER: i64 = 0x80;
/// A long chain of branches would otherwise make all that follows it seem free.
const LEAST: f32 = 0.001;
const GREATEST: f32 = 1e9;

/// What the conditions of branches suggest, which is plain only while the ops are generic: for some blocks, a
/// successor and its odds against the other.
#[derive(Default)]
pub(crate) struct Hunches(SecondaryMap<BlockId, Option<(BlockId, f32)>>);

impl Hunches {
    pub fn new(func: &Func) -> Hunches {
        let mut hunches = func.block_map();
        for &id in func.order.iter().filter(|&&id| func[id].kind == BlockKind::If) {
            hunches[id] = odds_of_truth(func, func[id].controls[0]).map(|odds| (func[id].succ(0), odds));
        }
        Hunches(hunches)
    }

    /// Since then the edge may have been split.
    fn odds(&self, func: &Func, from: BlockId, to: BlockId) -> f32 {
        let is_split = |to: BlockId| func[to].kind == BlockKind::Plain && func[to].values.is_empty();
        match self.0[from] {
            Some((favoured, odds)) if favoured == to || (is_split(to) && func[to].succ(0) == favoured) => odds,
            _ => 1.0,
        }
    }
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

/// Go's programmers name the slow paths that they move out of line, and the functions that deal with failure.
fn call_odds(func: &Func, block: BlockId) -> f32 {
    let is_rare = |name: &str| {
        let last = name.rsplit('.').next().unwrap_or(name);
        last.ends_with("Slow") || ["slow", "grow", "error", "Error"].iter().any(|start| last.starts_with(start))
    };
    let mut callees =
        func[block].values.iter().filter(|&&id| func[id].op == Op::StaticCall).filter_map(|&id| func[id].aux.sym());
    if callees.any(|callee| is_rare(&callee.name)) { RARE_CALL_ODDS } else { CALL_ODDS }
}

/// A constant of one byte is held sign-extended.
fn is_first_wide(constant: i64) -> bool {
    constant.wrapping_abs() == FIRST_WIDE_CHARACTER
}

pub(crate) struct Frequencies {
    blocks: SecondaryMap<BlockId, f32>,
    /// How often the one edge into a block is taken, if it comes from a branch. It escapes the limits on blocks.
    edges: SecondaryMap<BlockId, f32>,
}

impl std::ops::Index<BlockId> for Frequencies {
    type Output = f32;

    fn index(&self, block: BlockId) -> &f32 {
        &self.blocks[block]
    }
}

impl Frequencies {
    /// The function must have no critical edge.
    pub fn new(func: &Func, flow: &Flow, lir: &Lir, hunches: &Hunches) -> Frequencies {
        let mut blocks = func.block_map();
        let mut edges = func.block_map();
        blocks[func.entry()] = 1f32;
        for &id in &flow.order {
            let inside = flow.loops.of(id);
            let is_header = flow.loops.is_header(id);
            // The exits of an inner loop may add up to more than its entries.
            let around = if is_header { inside.and_then(|inner| flow.loops.loops[inner].parent) } else { inside };
            let most = around.map_or(1.0, |around| blocks[flow.loops.loops[around].header]);
            let turns = if is_header { TURNS_OF_A_LOOP } else { 1.0 };
            let frequency = (blocks[id].clamp(LEAST, most) * turns).min(GREATEST);
            blocks[id] = frequency;

            let odds = |succ: BlockId| match () {
                () if flow.is_cold(succ) && !flow.is_cold(id) => COLD_ODDS,
                () if inside.is_some_and(|inside| !flow.loops.contains(inside, succ)) => 1.0 / (TURNS_OF_A_LOOP - 1.0),
                () if lir.block(succ).calls && !is_header => call_odds(func, succ) * hunches.odds(func, id, succ),
                () => hunches.odds(func, id, succ),
            };
            let odds: SmallVec<[f32; 2]> = func[id].succs.iter().map(|edge| odds(edge.block)).collect();
            let total: f32 = odds.iter().sum();
            for (edge, odds) in func[id].succs.iter().zip(odds) {
                if lir.positions[edge.block] > lir.positions[id] {
                    edges[edge.block] = frequency * odds / total;
                    blocks[edge.block] += edges[edge.block];
                }
            }
        }
        Frequencies { blocks, edges }
    }

    pub fn of_edge(&self, func: &Func, from: BlockId, to: BlockId) -> f32 {
        if func[from].kind == BlockKind::Plain { self.blocks[from] } else { self.edges[to] }
    }
}
