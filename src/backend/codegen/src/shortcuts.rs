//! Finds the blocks that need no code of their own, and the jumps that a copy of their target replaces.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{Aux, BlockId, BlockKind, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::allocate::{Home, Step};
use crate::emit::Program;
use crate::lir::{Action, Lir};

/// A jump that runs this often is replaced by a copy of the block that it goes to, if that has so few instructions.
const OFTEN: f32 = 0.5;
const MAX_COPIED_STEPS: usize = 4;

/// All that a block does which only moves values and makes constants. Nothing in it can fault, so one such block can
/// stand for another whatever their lines.
#[derive(PartialEq, Eq, Hash)]
struct Shuffle {
    moves: SmallVec<[(Source, Home); 8]>,
    /// `None` if it returns.
    to: Option<BlockId>,
    is_bare: bool,
    enters_frame: bool,
    is_cold: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    At(Home),
    Constant(Op, i64, Aux),
}

/// Where a branch to each block really goes: past it if it is empty, or to another that does the same.
pub(crate) fn destinations(program: Program, fixed: &EntitySet<BlockId>) -> SecondaryMap<BlockId, Option<BlockId>> {
    let Program { func, flow, .. } = program;
    let mut destinations: SecondaryMap<BlockId, Option<BlockId>> = func.block_map();
    let mut shuffles = ingot_opt::is_enabled(func, ingot_opt::Step::Twins).then(FxHashMap::default);
    for &block in flow.order[1..].iter().rev() {
        // A block that closes a cycle stays, or an empty loop would vanish.
        let closes_cycle =
            func[block].preds.iter().any(|edge| edge.block == block || destinations[edge.block].is_some());
        let next = func[block].succs.first().map(|edge| destinations[edge.block].unwrap_or(edge.block));
        destinations[block] = if closes_cycle || fixed.contains(block) {
            Some(block)
        } else if is_empty(program, block) {
            next
        } else if let Some(shuffles) = &mut shuffles
            && let Some(shuffle) = as_shuffle(program, block, next)
        {
            let twin = *shuffles.entry(shuffle).or_insert(block);
            Some(if is_off_the_way(program, block) { twin } else { block })
        } else {
            Some(block)
        };
    }
    destinations
}

fn is_empty(Program { func, lir, allocation, plan, .. }: Program, block: BlockId) -> bool {
    func[block].kind == BlockKind::Plain
        && allocation.steps_of(block).iter().all(|step| is_silent(lir, step))
        && !plan.bare.enters_frame(func, block)
        && !plan.bare.leaves_frame(func, block)
}

fn is_silent(lir: &Lir, step: &Step) -> bool {
    match *step {
        Step::Inst(index) => matches!(
            lir.insts[index as usize].action,
            Action::Nothing | Action::Redefine(_) | Action::SetUnsafe(_) | Action::Jump
        ),
        Step::Move { .. } | Step::Remake { .. } => false,
        Step::Dropped => true,
    }
}

fn as_shuffle(program: Program, block: BlockId, to: Option<BlockId>) -> Option<Shuffle> {
    let Program { func, flow, lir, allocation, plan, .. } = program;
    if lir.block(block).calls || !matches!(func[block].kind, BlockKind::Plain | BlockKind::Ret) {
        return None;
    }
    let mut moves = SmallVec::new();
    for &step in allocation.steps_of(block) {
        match step {
            Step::Dropped => {}
            Step::Move { from, to } => moves.push((Source::At(from), to)),
            Step::Inst(inst) | Step::Remake { inst, .. } => match &lir.insts[inst as usize] {
                inst if matches!(inst.action, Action::Nothing | Action::Jump | Action::Return) => {}
                inst if let Action::Op(id) = inst.action
                    && func[id].op.info().rematerialisable =>
                {
                    let first = allocation.homes[inst.operands.start as usize];
                    let to = if let Step::Remake { to, .. } = step { Home::Reg(to) } else { first };
                    moves.push((Source::Constant(func[id].op, func[id].aux_int, func[id].aux), to));
                }
                _ => return None,
            },
        }
    }
    let (is_bare, enters_frame) = (plan.bare.contains(block), plan.bare.enters_frame(func, block));
    Some(Shuffle { moves, to, is_bare, enters_frame, is_cold: flow.is_cold(block) })
}

/// Whether only branches that usually go elsewhere lead to the block, so that little is lost if none falls into it.
fn is_off_the_way(Program { func, frequencies, .. }: Program, block: BlockId) -> bool {
    let is_aside = |from: BlockId| match func[from].preds[..] {
        _ if func[from].kind != BlockKind::Plain => 2.0 * frequencies.of_edge(func, from, block) <= frequencies[from],
        [only] => func[from].values.is_empty() && func[only.block].kind != BlockKind::Plain,
        _ => false,
    };
    func[block].preds.iter().all(|edge| is_aside(edge.block))
}

/// Whether `to` is a short test, which a frequent jump from `from` might be replaced by.
pub(crate) fn is_worth_copying(program: Program, from: BlockId, to: BlockId) -> bool {
    let Program { func, lir, frequencies, allocation, .. } = program;
    let mut steps = allocation.steps_of(to).iter().filter(|step| !is_silent(lir, step));
    frequencies[from] >= OFTEN
        && func[to].succs.len() == 2
        && !matches!(func[to].kind, BlockKind::Defer | BlockKind::JumpTable)
        && !lir.block(to).calls
        && steps.nth(MAX_COPIED_STEPS).is_none()
        && ingot_opt::is_enabled(func, ingot_opt::Step::Copies)
}
