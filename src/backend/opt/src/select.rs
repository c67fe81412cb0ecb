//! If-conversion: a branch that only chooses between cheap values becomes a conditional move.

use cranelift_entity::EntitySet;
use ingot_ssa::{Args, BlockId, BlockKind, Edge, Editor, Func, Op, Ty, Value, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::edit::{is_constant, phis, same_constant};
use crate::frequency::rare_succ;
use crate::inline::size_of;
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Select,
    summary: "turns small branches into conditional moves",
    description: "Where the two sides of a branch meet again after a little arithmetic, both are computed and the \
        condition selects between them. A choice between truth values becomes logic. A value that a load's address \
        depends on keeps its branch, so that the processor can start the load early, and so does one that leads to \
        the loads of the loop's next test.",
    run,
};

/// How many computations the two sides have between them at most.
const MAX_SPECULATED: usize = 2;
const MAX_SELECTS: usize = 2;
/// How many of the values behind a condition are examined.
const BUDGET: usize = 48;

fn run(func: &mut Func) -> bool {
    let mut in_addresses = None;
    let mut changed = false;
    if func.order.len() < 3 {
        return false;
    }
    for block in func.postorder() {
        let Some(sides) = diamond(func, block) else { continue };
        let in_addresses = in_addresses.get_or_insert_with(|| address_inputs(func));
        let merges = profitable_merges(func, sides, in_addresses);
        if let Some(merges) = merges.filter(|merges| !loads_through(func, func[block].controls[0], merges)) {
            convert(func, block, sides, &merges);
            changed = true;
        }
    }
    changed
}

/// One way from a branch to the block where its sides meet.
#[derive(Clone, Copy)]
struct Side {
    middle: Option<BlockId>,
    arrival: Edge,
}

/// Whether a value is cheap, and harmless where its operands are out of range.
pub(crate) fn may_speculate(value: &Value) -> bool {
    let is_tied = matches!(value.op, Op::Phi | Op::SelectN | Op::Select0 | Op::Select1 | Op::ItabType);
    let is_scalar = value.ty.is_int() || value.ty == Ty::Bool || value.op == Op::CondSelect;
    is_scalar && !is_tied && value.op.info().may_run_early
}

fn diamond(func: &Func, block: BlockId) -> Option<[Side; 2]> {
    if func[block].kind != BlockKind::If || rare_succ(func, block).is_some() {
        return None;
    }
    let side = |index: usize| {
        let edge = func[block].succs[index];
        let middle = &func[edge.block];
        let computed = middle.values.iter().map(|&value| &func[value]).filter(|value| !is_constant(value));
        let is_light = || computed.enumerate().all(|(count, value)| count < MAX_SPECULATED && may_speculate(value));
        if middle.preds.len() == 1 && middle.kind == BlockKind::Plain && is_light() {
            Side { middle: Some(edge.block), arrival: middle.succs[0] }
        } else {
            Side { middle: None, arrival: edge }
        }
    };
    let computations = |sides: &[Side; 2]| {
        let values = sides.iter().filter_map(|side| side.middle).flat_map(|middle| &func[middle].values);
        values.map(|&value| size_of(func, &func[value]) as usize).sum::<usize>()
    };
    Some([side(0), side(1)])
        .filter(|sides @ [yes, no]| yes.arrival.block == no.arrival.block && computations(sides) <= MAX_SPECULATED)
}

/// The values that the address of some load is computed from without passing a phi.
fn address_inputs(func: &Func) -> EntitySet<ValueId> {
    use Op::*;
    let mut inputs = EntitySet::with_capacity(func.values.len());
    let loads = func.live_values().filter(|&value| func[value].op == Load);
    let mut pending: Vec<ValueId> = loads.map(|load| func[load].args[0]).collect();
    while let Some(value) = pending.pop() {
        if inputs.insert(value) && matches!(func[value].op, OffPtr | AddPtr | Add64 | Lsh64x64 | Mul64) {
            pending.extend(&func[value].args);
        }
    }
    inputs
}

/// Whether `condition` comes from a load whose address one of `merges` gave on an earlier iteration, as in a binary
/// search. Selecting would make each iteration wait for the loads of the one before.
fn loads_through(func: &Func, condition: ValueId, merges: &[ValueId]) -> bool {
    let mut seen: SmallVec<[(ValueId, bool); BUDGET]> = smallvec![(condition, false)];
    let mut next = 0;
    while let Some(&(id, is_behind_load)) = seen.get(next) {
        next += 1;
        if is_behind_load && merges.contains(&id) {
            return true;
        }
        for &arg in func[id].args.iter().filter(|&&arg| func[arg].ty != Ty::Mem && !func[arg].args.is_empty()) {
            let input = (arg, is_behind_load || func[id].op == Op::Load);
            if seen.len() < BUDGET && !seen.contains(&input) {
                seen.push(input);
            }
        }
    }
    false
}

fn inputs(func: &Func, phi: ValueId, sides: [Side; 2]) -> [ValueId; 2] {
    sides.map(|side| func[phi].args[side.arrival.index as usize])
}

/// The phis to which the sides bring different values, if it pays to select each.
fn profitable_merges(func: &Func, sides: [Side; 2], in_addresses: &EntitySet<ValueId>) -> Option<Args> {
    let mut merges = Args::new();
    for phi in phis(func, sides[0].arrival.block) {
        let [yes, no] = inputs(func, phi, sides);
        if yes == no || same_constant(&func[yes], &func[no]) {
            continue;
        }
        let is_cheap = match func[phi].ty {
            Ty::Bool => func[yes].as_const().or(func[no].as_const()).is_some(),
            ty => (ty.is_int() || ty.is_address()) && !in_addresses.contains(phi),
        };
        (is_cheap && merges.len() < MAX_SELECTS).then(|| merges.push(phi))?;
    }
    Some(merges)
}

fn convert(func: &mut Func, block: BlockId, sides: [Side; 2], merges: &[ValueId]) {
    for middle in sides.iter().filter_map(|side| side.middle) {
        for value in std::mem::take(&mut func[middle].values) {
            func[value].block = block;
            func[block].values.push(value);
        }
    }
    let (condition, loc) = (func[block].controls[0], func[block].loc);
    for &phi in merges {
        let (ty, choices) = (func[phi].ty, inputs(func, phi, sides));
        let chosen = choose(&mut Editor::new(func, block, loc), ty, condition, choices);
        func[phi].args[sides[0].arrival.index as usize] = chosen;
    }
    // Dead code finds the second side unreachable.
    func.keep_only_succ(block, 0);
}

fn choose(at: &mut Editor, ty: Ty, condition: ValueId, [yes, no]: [ValueId; 2]) -> ValueId {
    if ty != Ty::Bool {
        return at.op(Op::CondSelect, ty, &[yes, no, condition]);
    }
    let (op, other, negates) = match (at.func[yes].as_const(), at.func[no].as_const()) {
        (Some(1), _) => (Op::OrB, no, false),
        (Some(_), _) => (Op::AndB, no, true),
        (None, Some(1)) => (Op::OrB, yes, true),
        (None, _) => (Op::AndB, yes, false),
    };
    let condition = if negates { at.op(Op::Not, ty, &[condition]) } else { condition };
    at.op(op, ty, &[condition, other])
}
