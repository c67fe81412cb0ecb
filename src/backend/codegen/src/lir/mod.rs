//! The function as a list of instructions over virtual registers: what the allocator works on.
//!
//! Flags and rematerialisable values have no place of their own in it. They are computed where they are needed.

mod build;
mod invariants;
mod reloads;

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap, entity_impl};
use ingot_ssa::{BlockId, Loc, SlotId, ValueId};

pub(crate) use build::build;

use crate::{Reg, RegClass, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct VirtualReg(pub u32);
entity_impl!(VirtualReg, "r");

#[derive(Clone, Copy, Debug)]
pub(crate) struct VirtualInfo {
    pub class: RegClass,
    pub is_pointer: bool,
    pub origin: Origin,
}

/// What an allocator may do with a constant or an address. Each holds the instruction that makes it from nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Computed,
    /// Its one use is to be handed to a call, a caller or a phi. The flags are dead there, so it may be put off.
    Handed(u32),
    /// It is only ever read in a register, and may be made again instead of being spilled.
    Shared(u32),
}

impl VirtualInfo {
    pub fn handed(self) -> Option<u32> {
        if let Origin::Handed(inst) = self.origin { Some(inst) } else { None }
    }

    pub fn shared(self) -> Option<u32> {
        if let Origin::Shared(inst) = self.origin { Some(inst) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub vreg: VirtualReg,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Use,
    LateUse,
    FixedUse(Reg),
    /// In a register or on the stack.
    AnyUse,
    Def,
    EarlyDef,
    FixedDef(Reg),
    /// In the register of the instruction's operand of this index.
    ReuseDef(u8),
}

impl Role {
    pub fn is_use(self) -> bool {
        matches!(self, Role::Use | Role::LateUse | Role::FixedUse(_) | Role::AnyUse)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Takes no bytes. Its operands, if any, say where something is or how long it lives.
    Nothing,
    /// The target encodes it.
    Op(ValueId),
    /// The target encodes it, and the collector may run or the stack move during it.
    Call(ValueId),
    Redefine(SlotId),
    SetUnsafe(bool),
    /// A parameter or a result is now in its variable.
    EndPrologue,
    /// This and the rest end a block.
    Jump,
    Branch,
    Return,
    TailCall(ValueId),
    Trap,
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub action: Action,
    pub loc: Loc,
    /// Inputs, then outputs, then temporaries.
    pub operands: Range<u32>,
    /// Which arguments or controls have an operand.
    pub inputs: u64,
    pub outputs: u8,
    pub clobbers: RegSet,
    pub flags_live: bool,
    /// It is where a nil pointer is found out.
    pub checks_nil: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LirBlock {
    pub id: BlockId,
    pub insts: Range<u32>,
    /// Its phis, in `Lir::edge_regs`.
    pub params: Range<u32>,
    /// What it gives to the phis of its one successor, in `Lir::edge_regs`.
    pub passed: Range<u32>,
    pub calls: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Lir {
    /// In the order of `Flow::order`. The first instruction of all defines the registers that the function receives.
    pub blocks: Vec<LirBlock>,
    /// The index in `blocks` of each block.
    pub positions: SecondaryMap<BlockId, usize>,
    pub insts: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub edge_regs: Vec<VirtualReg>,
    pub vregs: Vec<VirtualInfo>,
    /// The value that each register holds. A constant may have many.
    pub definitions: Vec<(ValueId, VirtualReg)>,
    /// In bytes, or 0 if there is none.
    pub widest_vector: u64,
    /// The loads of parameters that are made anew wherever they are used.
    pub reloaded: EntitySet<ValueId>,
}

pub(crate) fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Lir {
    pub fn block(&self, id: BlockId) -> &LirBlock {
        &self.blocks[self.positions[id]]
    }

    pub fn operands(&self, inst: &Instruction) -> &[Operand] {
        &self.operands[indices(&inst.operands)]
    }

    pub fn params(&self, block: &LirBlock) -> &[VirtualReg] {
        &self.edge_regs[indices(&block.params)]
    }

    pub fn passed(&self, block: &LirBlock) -> &[VirtualReg] {
        &self.edge_regs[indices(&block.passed)]
    }

    pub fn info(&self, vreg: VirtualReg) -> VirtualInfo {
        self.vregs[vreg.0 as usize]
    }
}
