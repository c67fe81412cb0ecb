//! Chooses the constants and addresses that are worth a register for the whole of a tight loop.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use ingot_ssa::{Aux, BlockId, BlockKind, Func, LoopId, Op, Ty, Value, ValueId};
use smallvec::SmallVec;

use crate::flow::Flow;
use crate::{In, Out, RegClass, Target};

/// The registers that are left for what a loop computes within one turn.
const WORKING_REGISTERS: u32 = 3;

#[derive(Clone, Default)]
pub(super) struct Invariants {
    /// Computed at the end of the block before the loop.
    pub values: SmallVec<[ValueId; 4]>,
    /// By class, how many values it carries round or reads from outside.
    held: [u32; 2],
    calls: bool,
}

pub(super) fn is_same_constant(first: &Value, second: &Value) -> bool {
    (first.op, first.ty, first.aux_int, first.aux) == (second.op, second.ty, second.aux_int, second.aux)
}

/// The innermost loop that a block is the one way into.
pub(super) fn entered_from(func: &Func, flow: &Flow, block: BlockId) -> Option<LoopId> {
    let header = Some(&func[block]).filter(|block| block.kind == BlockKind::Plain)?.succ(0);
    flow.loops.of(header).filter(|_| flow.loops.is_header(header) && flow.dom.parent(header) == Some(block))
}

pub(super) fn choose(func: &Func, flow: &Flow, target: &dyn Target) -> SecondaryMap<LoopId, Invariants> {
    let mut loops: SecondaryMap<LoopId, Invariants> = SecondaryMap::new();
    let (mut counted, mut counted_for) = (EntitySet::new(), None);
    for &block in flow.order.iter().filter(|&&block| !flow.is_cold(block)) {
        let Some(inside) = flow.loops.of(block).filter(|&id| flow.loops.loops[id].is_innermost) else { continue };
        if counted_for.replace(inside) != Some(inside) {
            counted.clear();
        }
        let facts = &mut loops[inside];
        let mut hold = |facts: &mut Invariants, id: ValueId| {
            if let Some(class) = RegClass::of(func[id].ty) {
                facts.held[class as usize] += u32::from(counted.insert(id));
            }
        };
        for &id in &func[block].values {
            let value = &func[id];
            facts.calls |= value.op.info().is_call;
            if value.op == Op::Phi {
                if flow.loops.is_header(block) {
                    hold(facts, id);
                }
                continue;
            }
            for (index, &arg) in value.args.iter().enumerate() {
                if !func[arg].op.info().rematerialisable {
                    if flow.loops.of(func[arg].block) != Some(inside) {
                        hold(facts, arg);
                    }
                } else if facts.values.len() < target.machine().allocatable.len() as usize
                    && is_worth_keeping(func, target, value, index)
                    && !facts.values.iter().any(|&known| is_same_constant(&func[known], &func[arg]))
                {
                    facts.values.push(arg);
                }
            }
        }
        // With no flags, a branch compares registers itself.
        for &control in func[block].controls.iter().filter(|_| func[block].controls.len() > 1) {
            if !func[control].op.info().rematerialisable {
                if flow.loops.of(func[control].block) != Some(inside) {
                    hold(facts, control);
                }
            } else if facts.values.len() < target.machine().allocatable.len() as usize
                && !facts.values.iter().any(|&known| is_same_constant(&func[known], &func[control]))
            {
                facts.values.push(control);
            }
        }
    }
    for index in 0..flow.loops.loops.len() {
        let Invariants { values, held, calls } = &mut loops[LoopId::new(index)];
        values.retain(|&mut id| {
            let class = RegClass::of(func[id].ty).expect("a constant has a register");
            held[class as usize] += 1;
            !*calls && held[class as usize] + WORKING_REGISTERS <= target.machine().allocatable.of_class(class).len()
        });
    }
    loops
}

/// Zero costs next to nothing, and an argument that is overwritten or moved would have to be copied.
fn is_worth_keeping(func: &Func, target: &dyn Target, user: &Value, index: usize) -> bool {
    let constant = &func[user.args[index]];
    let is_zero = constant.aux_int == 0 && constant.aux == Aux::None && !constant.ty.is_vector();
    let is_encoded = !user.op.info().is_generic() || user.op == Op::BoundsCheck;
    if is_zero || !is_encoded || user.op.info().rematerialisable || constant.ty == Ty::Flags {
        return false;
    }
    let constraints = target.constraints(func, user);
    matches!(constraints.ins.get(index), None | Some(In::Reg)) && !constraints.outs.contains(&Out::Reuse(index as u8))
}
