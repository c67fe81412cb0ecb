//! Register allocation, by regalloc2.

use std::cell::RefCell;

use cranelift_entity::SecondaryMap;
use ingot_ssa::Func;
use regalloc2 as ra;

use super::{Allocation, Home, Step};
use crate::flow::Flow;
use crate::lir::{Action, Lir, Operand, Role, VirtualReg, indices};
use crate::{Machine, Reg, RegClass, RegSet};

thread_local! {
    static CONTEXT: RefCell<ra::Ctx> = RefCell::default();
}

pub(super) fn allocate(func: &Func, flow: &Flow, lir: &Lir, machine: &Machine) -> Allocation {
    let problem = Problem::new(func, flow, lir);
    let of_class = |set: RegSet, class| physical_set(set.iter().filter(|reg| reg.class() == class));
    let by_class = |set| [of_class(set, RegClass::Int), of_class(set, RegClass::Float), ra::PRegSet::empty()];
    let env = ra::MachineEnv {
        preferred_regs_by_class: by_class(machine.allocatable.without(machine.avoided)),
        non_preferred_regs_by_class: by_class(machine.avoided),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = ra::RegallocOptions { validate_ssa: ingot_opt::verifying(), ..Default::default() };
    CONTEXT.with_borrow_mut(|context| {
        let output = ra::run_with_ctx(&problem, &env, &options, context)
            .unwrap_or_else(|error| panic!("registers cannot be allocated: {error}"));
        read_output(lir, output)
    })
}

fn read_output(lir: &Lir, output: &ra::Output) -> Allocation {
    let mut allocation = Allocation {
        phi_homes: Vec::new(),
        steps: Vec::with_capacity(lir.insts.len() + output.edits.len()),
        blocks: SecondaryMap::new(),
        homes: vec![Home::Reg(Reg::NONE); lir.operands.len()],
        spills: output.num_spillslots,
        argument_spills: Vec::new(),
    };
    let mut edits = output.edits.iter().peekable();
    for block in &lir.blocks {
        let start = allocation.steps.len() as u32;
        for index in indices(&block.insts) {
            let inst = ra::Inst::new(index);
            while let Some((_, ra::Edit::Move { from, to })) =
                edits.next_if(|edit| edit.0 <= ra::ProgPoint::before(inst))
            {
                if from != to {
                    allocation.steps.push(Step::Move { from: home(*from), to: home(*to) });
                }
            }
            allocation.steps.push(Step::Inst(index as u32));
            let homes = &mut allocation.homes[indices(&lir.insts[index].operands)];
            homes.iter_mut().zip(output.inst_allocs(inst)).for_each(|(slot, &allocated)| *slot = home(allocated));
        }
        allocation.blocks[block.id] = start..allocation.steps.len() as u32;
    }
    allocation
}

fn home(allocation: ra::Allocation) -> Home {
    match allocation.as_reg() {
        Some(reg) if reg.class() == ra::RegClass::Int => Home::Reg(Reg::int(reg.hw_enc() as u8)),
        Some(reg) => Home::Reg(Reg::float(reg.hw_enc() as u8)),
        None => Home::Spill(allocation.index() as u32),
    }
}

fn class(class: RegClass) -> ra::RegClass {
    match class {
        RegClass::Int => ra::RegClass::Int,
        RegClass::Float => ra::RegClass::Float,
    }
}

fn physical(reg: Reg) -> ra::PReg {
    ra::PReg::new(reg.number().into(), class(reg.class()))
}

fn physical_set(regs: impl Iterator<Item = Reg>) -> ra::PRegSet {
    regs.fold(ra::PRegSet::empty(), |set, reg| set.with(physical(reg)))
}

/// The function in regalloc2's terms.
struct Problem<'a> {
    lir: &'a Lir,
    flow: &'a Flow,
    operands: Vec<ra::Operand>,
    edge_regs: Vec<ra::VReg>,
    /// Each block's predecessors, then its successors.
    neighbours: Vec<ra::Block>,
    /// Where each of those lists starts.
    starts: Vec<usize>,
}

impl<'a> Problem<'a> {
    fn new(func: &Func, flow: &'a Flow, lir: &'a Lir) -> Problem<'a> {
        let (mut neighbours, mut starts) = (Vec::new(), vec![0]);
        for edges in flow.order.iter().flat_map(|&block| [&func[block].preds, &func[block].succs]) {
            neighbours.extend(edges.iter().map(|edge| ra::Block::new(lir.positions[edge.block])));
            starts.push(neighbours.len());
        }
        let vreg = |vreg: VirtualReg| ra::VReg::new(vreg.0 as usize, class(lir.info(vreg).class));
        let operand = |operand: &Operand| {
            let vreg = vreg(operand.vreg);
            match operand.role {
                Role::Use => ra::Operand::reg_use(vreg),
                Role::LateUse => ra::Operand::reg_use_at_end(vreg),
                Role::FixedUse(reg) => ra::Operand::reg_fixed_use(vreg, physical(reg)),
                Role::AnyUse => ra::Operand::any_use(vreg),
                Role::Def => ra::Operand::reg_def(vreg),
                Role::EarlyDef => ra::Operand::reg_def_at_start(vreg),
                Role::FixedDef(reg) => ra::Operand::reg_fixed_def(vreg, physical(reg)),
                Role::ReuseDef(index) => ra::Operand::reg_reuse_def(vreg, index.into()),
            }
        };
        let (operands, edge_regs) =
            (lir.operands.iter().map(operand).collect(), lir.edge_regs.iter().copied().map(vreg).collect());
        Problem { lir, flow, operands, edge_regs, neighbours, starts }
    }

    fn neighbour_list(&self, list: usize) -> &[ra::Block] {
        &self.neighbours[self.starts[list]..self.starts[list + 1]]
    }
}

impl ra::Function for Problem<'_> {
    fn num_insts(&self) -> usize {
        self.lir.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.lir.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        let insts = indices(&self.lir.blocks[block.index()].insts);
        ra::InstRange::new(ra::Inst::new(insts.start), ra::Inst::new(insts.end))
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        self.neighbour_list(2 * block.index())
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        self.neighbour_list(2 * block.index() + 1)
    }

    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.edge_regs[indices(&self.lir.blocks[block.index()].params)]
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        matches!(self.lir.insts[inst.index()].action, Action::Return | Action::TailCall(_) | Action::Trap)
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        matches!(self.lir.insts[inst.index()].action, Action::Jump | Action::Branch)
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.edge_regs[indices(&self.lir.blocks[block.index()].passed)]
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[indices(&self.lir.insts[inst.index()].operands)]
    }

    fn inst_clobbers(&self, inst: ra::Inst) -> ra::PRegSet {
        physical_set(self.lir.insts[inst.index()].clobbers.iter())
    }

    fn num_vregs(&self) -> usize {
        self.lir.vregs.len()
    }

    fn spillslot_size(&self, _: ra::RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.flow.is_cold(self.lir.blocks[block.index()].id)
    }
}
