//! Lists the instructions of selected, scheduled SSA. On the way it recomputes flags, rematerialises constants and
//! addresses, and merges nil checks into accesses that fault.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ingot_ssa::{Aux, BlockId, BlockKind, Func, Loc, LoopId, Op, Ty, Value, ValueId, VariableId, VariableRole};
use smallvec::SmallVec;

use super::reloads::reloaded_params;
use super::{Action, Instruction, Lir, LirBlock, Operand, Origin, Role, VirtualInfo, VirtualReg, invariants};
use crate::abi::{ArgRegisters, Convention};
use crate::flow::Flow;
use crate::tails::tail_call_of;
use crate::{Constraints, In, Machine, Out, RegClass, RegSet, Target};

/// No more nil checks than this wait for an access at once, which keeps the search linear.
const MAX_OPEN_CHECKS: usize = 8;
const MAX_RECENT_CONSTANTS: usize = 4;

pub(crate) fn build(func: &Func, flow: &Flow, convention: &Convention, target: &dyn Target) -> Lir {
    let mut builder = Builder {
        func,
        target,
        machine: target.machine(),
        lir: Lir { reloaded: reloaded_params(func, flow, convention, target), ..Lir::default() },
        vregs: func.value_map(),
        next_select: func.value_map(),
        flags: None,
        open_checks: SmallVec::new(),
        kept: SmallVec::new(),
        kept_for: None,
        recent: SmallVec::new(),
    };
    let size = func.size();
    builder.lir.blocks.reserve(flow.order.len());
    builder.lir.insts.reserve(size + size / 2);
    builder.lir.operands.reserve(3 * size);
    builder.lir.vregs.reserve(size);
    builder.lir.definitions.reserve(size);
    builder.lir.widest_vector = crate::vectors::widest(func);
    builder.link_selects();
    let invariants = invariants::choose(func, flow, target);
    for &block in &flow.order {
        if flow.loops.of(block) != builder.kept_for {
            builder.kept.clear();
        }
        let entered = invariants::entered_from(func, flow, block);
        builder.block(block, entered.map(|id| (id, &invariants[id].values[..])));
    }
    builder.lir
}

/// The operands of the instruction being built.
#[derive(Default)]
struct Pending {
    operands: SmallVec<[Operand; 8]>,
    inputs: u64,
    outputs: u8,
    clobbers: RegSet,
    checks_nil: bool,
}

struct HeldFlags {
    source: ValueId,
    /// The first instruction that is not yet known to lie between the source and a reader.
    unread_from: usize,
}

struct Builder<'a> {
    func: &'a Func,
    target: &'a dyn Target,
    machine: &'a Machine,
    lir: Lir,
    vregs: SecondaryMap<ValueId, Option<VirtualReg>>,
    /// Chains each op that has several results to the values that select them.
    next_select: SecondaryMap<ValueId, PackedOption<ValueId>>,
    flags: Option<HeldFlags>,
    /// The pointers whose checks a later access may still replace, with the index of each check.
    open_checks: SmallVec<[(ValueId, usize); MAX_OPEN_CHECKS]>,
    /// The constants that stay in registers throughout this loop.
    kept: SmallVec<[(ValueId, VirtualReg); 8]>,
    kept_for: Option<LoopId>,
    /// The last few that were made in this block since its last call.
    recent: SmallVec<[(ValueId, VirtualReg); MAX_RECENT_CONSTANTS]>,
}

fn selected_index(value: &Value) -> Option<usize> {
    match value.op {
        Op::Select0 => Some(0),
        Op::Select1 => Some(1),
        Op::SelectN => Some(value.aux_int as usize),
        _ => None,
    }
}

impl Builder<'_> {
    fn link_selects(&mut self) {
        for id in self.func.live_values().filter(|&id| selected_index(&self.func[id]).is_some()) {
            let source = self.func[id].args[0];
            self.next_select[id] = std::mem::replace(&mut self.next_select[source], id.into());
        }
    }

    fn new_vreg(&mut self, ty: Ty) -> VirtualReg {
        let class = RegClass::of(ty).unwrap_or_else(|| panic!("no register holds a value of type {ty:?}"));
        self.lir.vregs.push(VirtualInfo { class, is_pointer: ty == Ty::Ptr, origin: Origin::Computed });
        VirtualReg(self.lir.vregs.len() as u32 - 1)
    }

    /// Makes `vreg` hold a value, or makes one to hold it.
    fn define(&mut self, id: ValueId, vreg: Option<VirtualReg>) -> VirtualReg {
        let ty = self.func[id].ty;
        let vreg = vreg.unwrap_or_else(|| self.new_vreg(ty));
        self.lir.vregs[vreg.0 as usize].is_pointer |= ty == Ty::Ptr;
        self.vregs[id] = Some(vreg);
        self.lir.definitions.push((id, vreg));
        vreg
    }

    /// The register for one of an op's several results, if anything selects it.
    fn define_result(&mut self, source: ValueId, index: usize) -> Option<VirtualReg> {
        let (mut vreg, mut next) = (None, self.next_select[source]);
        while let Some(select) = next.expand() {
            if selected_index(&self.func[select]) == Some(index) {
                vreg = Some(self.define(select, vreg));
            }
            next = self.next_select[select];
        }
        vreg
    }

    /// The register that holds a value for a use by the next instruction.
    fn fetch(&mut self, id: ValueId, loc: Loc) -> VirtualReg {
        let value = &self.func[id];
        if value.op.info().rematerialisable || self.lir.reloaded.contains(id) {
            assert!(!matches!(value.op, Op::SP | Op::SB), "{} is used as a value", value.op);
            self.machine_op(id, loc);
        }
        self.vregs[id].unwrap_or_else(|| panic!("{id} = {} is used before it is defined", value.op))
    }

    /// As `fetch`, and tells the allocator how a constant is used.
    fn fetch_as(&mut self, id: ValueId, loc: Loc, origin: fn(u32) -> Origin) -> VirtualReg {
        let vreg = self.fetch(id, loc);
        let last = self.lir.insts.len() - 1;
        let inst = &self.lir.insts[last];
        let is_plain = matches!(self.lir.operands(inst), [Operand { role: Role::Def, .. }]) && inst.clobbers.is_empty();
        if self.func[id].op.info().rematerialisable && is_plain {
            self.lir.vregs[vreg.0 as usize].origin = origin(last as u32);
        }
        vreg
    }

    /// As `fetch`, for a use that leaves its register as it is. A constant or an argument that is at hand serves again.
    fn fetch_to_read(&mut self, id: ValueId, loc: Loc) -> VirtualReg {
        let value = &self.func[id];
        let is_constant = value.op.info().rematerialisable;
        if !is_constant && !self.lir.reloaded.contains(id) {
            return self.fetch(id, loc);
        }
        let is_same = |known| known == id || is_constant && invariants::is_same_constant(&self.func[known], value);
        if let Some(&(_, vreg)) = self.kept.iter().chain(&self.recent).find(|known| is_same(known.0)) {
            return vreg;
        }
        let vreg = self.fetch_as(id, loc, Origin::Shared);
        if self.recent.len() == MAX_RECENT_CONSTANTS {
            self.recent.remove(0);
        }
        self.recent.push((id, vreg));
        vreg
    }

    fn push(&mut self, action: Action, loc: Loc, pending: Pending) {
        let Pending { operands, inputs, outputs, clobbers, checks_nil } = pending;
        let start = self.lir.operands.len() as u32;
        self.lir.operands.extend_from_slice(&operands);
        let operands = start..self.lir.operands.len() as u32;
        self.lir.insts.push(Instruction {
            action,
            loc,
            operands,
            inputs,
            outputs,
            clobbers,
            flags_live: false,
            checks_nil,
        });
    }

    /// `entered` is the loop that the block leads into, with the constants to compute for it.
    fn block(&mut self, id: BlockId, entered: Option<(LoopId, &[ValueId])>) {
        self.flags = None;
        self.open_checks.clear();
        self.recent.clear();
        let (first_inst, first_param) = (self.lir.insts.len() as u32, self.lir.edge_regs.len() as u32);
        if id == self.func.entry() {
            self.entry();
        }
        let tail_call = tail_call_of(self.func, id);
        for &value in self.func[id].values.iter().take_while(|&&value| Some(value) != tail_call) {
            self.value(value);
        }
        if let Some((inside, constants)) = entered {
            self.kept = constants
                .iter()
                .map(|&constant| (constant, self.fetch_as(constant, self.func[id].loc, Origin::Shared)))
                .collect();
            self.kept_for = Some(inside);
        }
        let first_passed = self.lir.edge_regs.len() as u32;
        match tail_call {
            Some(call) => self.tail_call(call),
            None => self.exit(id),
        }
        self.lir.positions[id] = self.lir.blocks.len();
        self.lir.blocks.push(LirBlock {
            id,
            insts: first_inst..self.lir.insts.len() as u32,
            params: first_param..first_passed,
            calls: self.lir.insts[first_inst as usize..].iter().any(|inst| matches!(inst.action, Action::Call(_))),
            passed: first_passed..self.lir.edge_regs.len() as u32,
        });
    }

    fn entry(&mut self) {
        let mut registers = ArgRegisters::new(self.func.sig.abi, self.machine);
        let params: SmallVec<[_; 16]> = self.func.sig.param_values().filter_map(|(ty, _)| registers.take(ty)).collect();
        let mut pending = Pending::default();
        for &id in &self.func[self.func.entry()].values {
            let role = match self.func[id].op {
                Op::Arg => Role::FixedDef(params[self.func[id].aux_int as usize]),
                Op::GetClosurePtr => Role::FixedDef(self.machine.context),
                _ => continue,
            };
            let known = pending.operands.iter().find(|operand| operand.role == role).map(|operand| operand.vreg);
            let vreg = self.define(id, known);
            if known.is_none() {
                pending.operands.push(Operand { vreg, role });
            }
        }
        self.push(Action::Nothing, self.func.loc, pending);
    }

    fn value(&mut self, id: ValueId) {
        let value = &self.func[id];
        match (value.op, value.aux) {
            (Op::InitMem | Op::Arg | Op::GetClosurePtr | Op::MakeResult, _) => {}
            (Op::Select0 | Op::Select1 | Op::SelectN, _) => {}
            (Op::Phi, _) if value.ty == Ty::Mem => {}
            (Op::Phi, _) => {
                let vreg = self.define(id, None);
                self.lir.edge_regs.push(vreg);
            }
            (Op::VarDef, Aux::Slot(slot)) => self.push(Action::Redefine(slot), value.loc, Pending::default()),
            (Op::UnsafeBegin | Op::UnsafeEnd, _) => {
                self.push(Action::SetUnsafe(value.op == Op::UnsafeBegin), value.loc, Pending::default());
            }
            (Op::WideBegin, _) => {
                self.push(Action::SetUnsafe(true), value.loc, Pending::default());
                self.push(Action::Op(id), value.loc, Pending::default());
            }
            (Op::WideEnd, _) => {
                self.push(Action::Op(id), value.loc, Pending::default());
                self.push(Action::SetUnsafe(false), value.loc, Pending::default());
            }
            (Op::KeepAlive | Op::NameVariable, _) => {
                let mut pending = Pending::default();
                pending.operands.push(Operand { vreg: self.fetch(value.args[0], value.loc), role: Role::AnyUse });
                let variable = (value.op == Op::NameVariable)
                    .then(|| self.func.debug.variables[VariableId::from_u32(value.aux_int as u32)]);
                let is_parameter = variable.is_some_and(|variable| variable.role != VariableRole::Local);
                self.push(if is_parameter { Action::EndPrologue } else { Action::Nothing }, value.loc, pending);
            }
            (Op::Convert, _) => {
                self.open_checks.retain(|check| check.0 != value.args[0]);
                let mut pending = Pending::default();
                pending.operands.push(Operand { vreg: self.fetch(value.args[0], value.loc), role: Role::Use });
                pending.operands.push(Operand { vreg: self.define(id, None), role: Role::ReuseDef(0) });
                self.push(Action::Nothing, value.loc, pending);
            }
            (Op::StaticCall | Op::ClosureCall | Op::IndirectCall, _) => self.call(id),
            _ if value.ty == Ty::Flags || value.op.info().rematerialisable || self.lir.reloaded.contains(id) => {}
            _ => self.machine_op(id, value.loc),
        }
    }

    fn machine_op(&mut self, id: ValueId, loc: Loc) {
        let value = &self.func[id];
        let constraints = self.target.constraints(self.func, value);
        let mut pending = self.inputs(&value.args, constraints, loc);
        // Only the first computation of a tuple gives its results: another is for the flags alone.
        let is_repeated = value.ty == Ty::Tuple && self.vregs[id].is_some();
        for (index, &out) in constraints.outs.iter().enumerate() {
            let role = match out {
                Out::Flags => continue,
                Out::Reg => Role::Def,
                Out::Early => Role::EarlyDef,
                Out::Fixed(reg) => {
                    pending.clobbers = pending.clobbers.without(RegSet::of(&[reg]));
                    Role::FixedDef(reg)
                }
                Out::Reuse(arg) => Role::ReuseDef((pending.inputs & ((1 << arg) - 1)).count_ones() as u8),
            };
            let vreg = match value.ty {
                Ty::Tuple | Ty::Mem if !is_repeated => self.define_result(id, index),
                Ty::Tuple | Ty::Mem | Ty::Flags | Ty::Void => None,
                _ => Some(self.define(id, None)),
            };
            let vreg = vreg.unwrap_or_else(|| self.new_vreg(Ty::I64));
            if value.ty == Ty::Tuple {
                self.vregs[id] = Some(vreg);
            }
            pending.operands.push(Operand { vreg, role });
            pending.outputs += 1;
        }
        self.add_temps(constraints, &mut pending);
        let merged = self.merge_nil_checks(value);
        pending.checks_nil = merged.is_some() || value.op == Op::NilCheck;
        let loc = merged.unwrap_or(loc);
        if value.op == Op::NilCheck && self.open_checks.len() < MAX_OPEN_CHECKS {
            self.open_checks.push((value.args[0], self.lir.insts.len()));
        }
        self.push(Action::Op(id), loc, pending);
        if value.ty == Ty::Flags || constraints.outs.contains(&Out::Flags) {
            self.flags = Some(HeldFlags { source: id, unread_from: self.lir.insts.len() });
        } else if constraints.clobbers_flags && !value.op.info().rematerialisable && !self.target.can_keep_flags(value)
        {
            self.flags = None;
        }
    }

    /// Flags come last, so that a comparison is next to its reader.
    fn inputs(&mut self, args: &[ValueId], constraints: &Constraints, loc: Loc) -> Pending {
        let mut pending = Pending { clobbers: constraints.clobbers, ..Pending::default() };
        let mut flags = None;
        for (index, &arg) in args.iter().enumerate() {
            match (self.func[arg].op, self.func[arg].ty) {
                (Op::SP | Op::SB, _) | (_, Ty::Mem) => continue,
                (_, Ty::Flags) => {
                    flags = Some(arg);
                    continue;
                }
                _ => {}
            }
            let role = match constraints.ins.get(index).copied().unwrap_or(In::Reg) {
                In::Unused => continue,
                In::Reg => Role::Use,
                In::Late => Role::LateUse,
                In::Fixed(reg) => Role::FixedUse(reg),
            };
            let is_only_read = role == Role::Use && !constraints.outs.contains(&Out::Reuse(index as u8));
            let vreg = if is_only_read { self.fetch_to_read(arg, loc) } else { self.fetch(arg, loc) };
            pending.operands.push(Operand { vreg, role });
            pending.inputs |= 1 << index;
        }
        if let Some(flags) = flags {
            self.read_flags(flags);
        }
        pending
    }

    fn add_temps(&mut self, constraints: &Constraints, pending: &mut Pending) {
        for &class in constraints.temps {
            let vreg = self.new_vreg(if class == RegClass::Float { Ty::F64 } else { Ty::I64 });
            pending.operands.push(Operand { vreg, role: Role::EarlyDef });
        }
    }

    fn read_flags(&mut self, flags: ValueId) {
        let source = crate::flags::source_of(self.func, flags);
        match &mut self.flags {
            Some(held) if held.source == source => {
                self.lir.insts[held.unread_from..].iter_mut().for_each(|inst| inst.flags_live = true);
                held.unread_from = self.lir.insts.len();
            }
            _ => self.machine_op(source, self.func[source].loc),
        }
    }

    /// Drops the check that `value` makes needless, and returns its position for the fault to report.
    fn merge_nil_checks(&mut self, value: &Value) -> Option<Loc> {
        if self.open_checks.is_empty() {
            return None;
        }
        let merged = self.open_checks.iter().find(|check| self.target.faults_if_nil(value, check.0));
        let loc = merged.map(|&(_, index)| {
            let check = &mut self.lir.insts[index];
            (check.action, check.operands.end) = (Action::Nothing, check.operands.start);
            check.loc
        });
        if value.ty == Ty::Mem || (value.op != Op::NilCheck && (value.ty == Ty::Void || is_division(value))) {
            self.open_checks.clear();
        } else {
            // Whatever else is made from the pointer may count on its check.
            self.open_checks.retain(|check| !value.args.contains(&check.0));
        }
        loc
    }

    fn call(&mut self, id: ValueId) {
        let value = &self.func[id];
        let sig = value.aux.sig().expect("a call has a signature");
        let loc = self.merge_nil_checks(value).unwrap_or(value.loc);
        self.flags = None;
        self.recent.clear();
        let preserved = self.target.c_convention().map_or(RegSet::EMPTY, |_| self.machine.avoided);
        // A callee may keep only the low half of a vector.
        let preserved = if self.lir.widest_vector == 0 { preserved } else { preserved.of_class(RegClass::Int) };
        let mut pending = Pending { clobbers: self.machine.allocatable.without(preserved), ..Pending::default() };
        let callee_role = match value.op {
            Op::ClosureCall => Some(Role::FixedUse(self.machine.context)),
            Op::IndirectCall => Some(Role::Use),
            _ => None,
        };
        if let Some(role) = callee_role {
            pending.operands.push(Operand { vreg: self.fetch(value.args[0], loc), role });
        }
        let args = &value.args[pending.operands.len()..value.args.len() - 1];
        self.pass_in_registers(args, ArgRegisters::new(sig.abi, self.machine), loc, &mut pending);
        pending.inputs = (1 << pending.operands.len()) - 1;
        let mut registers = ArgRegisters::for_results(sig.abi, self.machine);
        for (index, (ty, _)) in sig.result_values().enumerate() {
            if let (Some(reg), Some(vreg)) = (registers.take(ty), self.define_result(id, index)) {
                pending.operands.push(Operand { vreg, role: Role::FixedDef(reg) });
                pending.clobbers = pending.clobbers.without(RegSet::of(&[reg]));
                pending.outputs += 1;
            }
        }
        self.push(Action::Call(id), loc, pending);
    }

    fn tail_call(&mut self, id: ValueId) {
        let (value, mut pending) = (&self.func[id], Pending::default());
        if value.op == Op::IndirectCall {
            let role = Role::FixedUse(self.machine.tail_target);
            pending.operands.push(Operand { vreg: self.fetch(value.args[0], value.loc), role });
        }
        let args = &value.args[pending.operands.len()..value.args.len() - 1];
        let abi = value.aux.sig().expect("a call has a signature").abi;
        self.pass_in_registers(args, ArgRegisters::new(abi, self.machine), value.loc, &mut pending);
        self.push(Action::TailCall(id), value.loc, pending);
    }

    fn pass_in_registers(&mut self, args: &[ValueId], mut registers: ArgRegisters, loc: Loc, pending: &mut Pending) {
        for &arg in args {
            let reg = registers.take(self.func[arg].ty).expect("only register arguments are left");
            pending.operands.push(Operand { vreg: self.fetch_as(arg, loc, Origin::Handed), role: Role::FixedUse(reg) });
        }
    }

    fn exit(&mut self, id: BlockId) {
        let block = &self.func[id];
        let mut pending = Pending::default();
        let action = match block.kind {
            BlockKind::Plain => {
                let edge = block.succs[0];
                let values = self.func[edge.block].values.iter().map(|&value| &self.func[value]);
                for phi in values.take_while(|value| value.op == Op::Phi).filter(|phi| phi.ty != Ty::Mem) {
                    let vreg = self.fetch_as(phi.args[edge.index as usize], block.loc, Origin::Handed);
                    self.lir.edge_regs.push(vreg);
                }
                Action::Jump
            }
            BlockKind::Defer => Action::Jump,
            BlockKind::Exit => Action::Trap,
            BlockKind::Ret => {
                let results = &self.func[block.controls[0]].args;
                let registers = ArgRegisters::for_results(self.func.sig.abi, self.machine);
                self.pass_in_registers(&results[..results.len() - 1], registers, block.loc, &mut pending);
                Action::Return
            }
            _ => {
                let constraints = self.target.branch_constraints(block);
                pending = self.inputs(&block.controls, constraints, block.loc);
                self.add_temps(constraints, &mut pending);
                Action::Branch
            }
        };
        self.push(action, block.loc, pending);
    }
}

/// It can fault with no access to memory.
fn is_division(value: &Value) -> bool {
    value.op.info().may_fault && !value.op.info().takes_memory
}
