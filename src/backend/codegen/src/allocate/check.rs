//! Judges an allocation by following which virtual registers each place holds.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, Func};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Allocation, Home, Step};
use crate::lir::{Instruction, Lir, LirBlock, Role, VirtualReg, indices};

/// A place holds several where a phi has the value of its argument.
type Contents = FxHashMap<Home, SmallVec<[VirtualReg; 2]>>;

/// Panics unless every operand finds its value in a place that suits it, on every path.
pub(super) fn check(func: &Func, lir: &Lir, allocation: &Allocation) {
    let mut entries: SecondaryMap<BlockId, Option<Contents>> = SecondaryMap::new();
    let mut stale: SecondaryMap<BlockId, bool> = SecondaryMap::with_default(true);
    entries[func.entry()] = Some(Contents::default());
    // What is known only shrinks, so a fault that shows on the way is a fault at the end.
    while lir.blocks.iter().any(|block| stale[block.id]) {
        for block in &lir.blocks {
            if !std::mem::take(&mut stale[block.id]) {
                continue;
            }
            let mut contents = entries[block.id].clone().expect("a block follows one of its predecessors");
            run_block(lir, allocation, block, &mut contents);
            for succ in func[block.id].succs.iter().map(|edge| edge.block) {
                rename(&mut contents, lir.passed(block), lir.params(lir.block(succ)));
                stale[succ] |= intersect(entries[succ].get_or_insert_with(|| contents.clone()), &contents);
            }
        }
    }
}

fn run_block(lir: &Lir, allocation: &Allocation, block: &LirBlock, contents: &mut Contents) {
    for &step in allocation.steps_of(block.id) {
        match step {
            Step::Dropped => {}
            Step::Move { from, to } => {
                assert!(matches!(from, Home::Reg(_)) || matches!(to, Home::Reg(_)), "a move within the stack");
                contents.insert(to, contents.get(&from).cloned().unwrap_or_default());
            }
            Step::Remake { inst, to } => {
                contents.insert(Home::Reg(to), smallvec![lir.operands(&lir.insts[inst as usize])[0].vreg]);
            }
            Step::Inst(index) => {
                let inst = &lir.insts[index as usize];
                run_instruction(lir, inst, &allocation.homes[indices(&inst.operands)], contents);
            }
        }
    }
}

fn run_instruction(lir: &Lir, inst: &Instruction, homes: &[Home], contents: &mut Contents) {
    let operands = || lir.operands(inst).iter().zip(homes.iter().copied());
    for (index, (operand, home)) in operands().enumerate() {
        let others =
            || operands().enumerate().filter(|other| other.0 != index && other.1.1 == home).map(|other| other.1.0);
        let is_clobbered = matches!(home, Home::Reg(reg) if inst.clobbers.contains(reg));
        let in_class = matches!(home, Home::Reg(reg) if reg.class() == lir.info(operand.vreg).class);
        let suits = match operand.role {
            Role::AnyUse => true,
            Role::Use => in_class,
            Role::LateUse => in_class && !is_clobbered && others().all(|other| other.role.is_use()),
            Role::FixedUse(reg) | Role::FixedDef(reg) => home == Home::Reg(reg),
            Role::Def => in_class && !is_clobbered && others().all(|other| other.role.is_use()),
            Role::EarlyDef => in_class && !is_clobbered && others().next().is_none(),
            Role::ReuseDef(input) => home == homes[usize::from(input)],
        };
        assert!(suits, "{home:?} does not suit {operand:?} of {inst:?}");
        let is_there = contents.get(&home).is_some_and(|held| held.contains(&operand.vreg));
        assert!(is_there || !operand.role.is_use(), "{home:?} does not hold {operand:?} of {inst:?}");
    }
    for reg in inst.clobbers.iter() {
        contents.remove(&Home::Reg(reg));
    }
    // No place can hold an earlier value of the same name: that would have to be so on the path from the entry too.
    for (operand, home) in operands().filter(|(operand, _)| !operand.role.is_use()) {
        contents.insert(home, smallvec![operand.vreg]);
    }
}

fn rename(contents: &mut Contents, passed: &[VirtualReg], params: &[VirtualReg]) {
    if params.is_empty() {
        return;
    }
    for held in contents.values_mut() {
        let gained: SmallVec<[VirtualReg; 2]> =
            passed.iter().zip(params).filter(|(arg, _)| held.contains(arg)).map(|(_, &param)| param).collect();
        held.retain(|vreg| !params.contains(vreg));
        held.extend(gained);
    }
}

/// Says whether anything was lost.
fn intersect(known: &mut Contents, other: &Contents) -> bool {
    let mut changed = false;
    known.retain(|home, held| {
        let before = held.len();
        held.retain(|vreg| other.get(home).is_some_and(|also| also.contains(vreg)));
        changed |= held.len() != before;
        !held.is_empty()
    });
    changed
}
