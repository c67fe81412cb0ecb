//! Both allocators on random instructions, for a machine with very few registers, judged by the checker.

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_base::Pos;
use ingot_opt::Guesses;
use ingot_ssa::{Abi, BlockId, BlockKind, Func, Likely, Sig, Signature, Symbol, ValueId};
use proptest::prelude::{Just, Rng, Strategy, any, proptest};
use proptest::test_runner::{Config, RngSeed, TestRng};

use super::{check, greedy, ion};
use crate::flow::{Flow, split_critical_edges};
use crate::lir::{Action, Instruction, Lir, LirBlock, Operand, Origin, Role, VirtualInfo, VirtualReg};
use crate::{Machine, Reg, RegClass, RegSet};

const REGS: [Reg; 5] = [Reg::int(0), Reg::int(1), Reg::int(2), Reg::int(3), Reg::int(4)];

const MACHINE: Machine = Machine {
    dwarf_number: Reg::number,
    allocatable: RegSet::of(&REGS),
    avoided: RegSet::EMPTY,
    stack_pointer: Reg::int(5),
    int_args: &[],
    float_args: &[],
    tail_target: Reg::NONE,
    check_scratch: None,
    context: Reg::NONE,
    link_bytes: 0,
    frame_pointer_bytes: 8,
    stack_align: 8,
    frame_pointer_reach: 0,
    pc_unit: 1,
    function_align: 1,
    fetch_size: 1,
};

fn below(random: &mut TestRng, limit: usize) -> usize {
    random.next_u32() as usize % limit
}

/// Any graph at all, irreducible ones included.
fn graph(random: &mut TestRng, size: usize) -> Func {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: Vec::new(), results: Vec::new() });
    let mut func = Func::new(Symbol::func("random"), sig, Pos { file: "random".into(), line: 1, col: 1 });
    let blocks: Vec<BlockId> = [func.entry()].into_iter().chain((0..size).map(|_| func.add_block(func.loc))).collect();
    for pair in blocks.windows(2) {
        func.add_edge(pair[0], pair[1]);
        if below(random, 2) == 0 {
            func.add_edge(pair[0], blocks[1 + below(random, size)]);
            func[pair[0]].kind = BlockKind::If;
            func[pair[0]].likely = [Likely::Unknown, Likely::First, Likely::Second][below(random, 3)];
        }
    }
    func[blocks[size]].kind = BlockKind::Ret;
    split_critical_edges(&mut func);
    func
}

struct Writer<'a> {
    random: TestRng,
    func: &'a Func,
    lir: Lir,
    /// The values whose definitions dominate this point.
    visible: Vec<VirtualReg>,
}

impl Writer<'_> {
    fn new_value(&mut self) -> VirtualReg {
        self.lir.vregs.push(VirtualInfo { class: RegClass::Int, is_pointer: false, origin: Origin::Computed });
        VirtualReg::new(self.lir.vregs.len() - 1)
    }

    fn old_value(&mut self) -> VirtualReg {
        let reach = self.visible.len().min(if below(&mut self.random, 4) == 0 { usize::MAX } else { 8 });
        self.visible[self.visible.len() - 1 - below(&mut self.random, reach)]
    }

    fn handed_value(&mut self) -> VirtualReg {
        if below(&mut self.random, 4) != 0 {
            return self.old_value();
        }
        self.push(Action::Nothing, &[Role::Def], &[]);
        let vreg = self.visible.pop().unwrap();
        self.lir.vregs[vreg.index()].origin = Origin::Handed(self.lir.insts.len() as u32 - 1);
        vreg
    }

    fn push(&mut self, action: Action, roles: &[Role], clobbers: &[Reg]) {
        let operand = |&role: &Role| match role {
            Role::FixedUse(_) if action != Action::Nothing => Operand { vreg: self.handed_value(), role },
            _ => Operand { vreg: if role.is_use() { self.old_value() } else { self.new_value() }, role },
        };
        let operands: Vec<Operand> = roles.iter().map(operand).collect();
        let inputs = roles.iter().filter(|role| role.is_use()).count();
        self.visible.extend(operands[inputs..].iter().map(|operand| operand.vreg));
        let start = self.lir.operands.len() as u32;
        self.lir.operands.extend(operands);
        self.lir.insts.push(Instruction {
            action,
            loc: self.func.loc,
            operands: start..self.lir.operands.len() as u32,
            inputs: (1 << inputs) - 1,
            outputs: (roles.len() - inputs) as u8,
            clobbers: RegSet::of(clobbers),
            flags_live: false,
            checks_nil: false,
        });
    }

    fn instruction(&mut self) -> bool {
        use Role::*;
        let ([a, b, c, ..], call) = (REGS, Action::Call(ValueId::new(0)));
        let (action, roles, clobbers): (_, &[Role], &[Reg]) = match below(&mut self.random, 14) {
            0 => (call, &[FixedUse(a), FixedUse(b), FixedUse(c), FixedDef(a), FixedDef(b)], &REGS[2..]),
            1 => (call, &[Use, FixedUse(c), FixedUse(b), FixedUse(a)], &REGS),
            2 => (Action::Nothing, &[FixedUse(a), LateUse, FixedDef(a), FixedDef(c)], &[]),
            3 => (Action::Nothing, &[FixedUse(a), Use, FixedDef(c)], &REGS[..1]),
            13 => (call, &[FixedUse(a), FixedDef(a)], &REGS[1..3]),
            4 => (Action::Nothing, &[Use, FixedUse(b), ReuseDef(0)], &[]),
            5 => (Action::Nothing, &[Use, Use, EarlyDef], &[]),
            6 => (Action::Nothing, &[AnyUse], &[]),
            7 | 8 => (Action::Nothing, &[Use, Use, Use], &[]),
            9 | 10 => (Action::Nothing, &[Use, Use, ReuseDef(0)], &[]),
            _ => (Action::Nothing, &[Use, Use, Def], &[]),
        };
        self.push(action, roles, clobbers);
        action == call
    }
}

fn instructions(random: TestRng, func: &Func, flow: &Flow) -> Lir {
    let mut writer = Writer { random, func, lir: Lir::default(), visible: Vec::new() };
    let mut visible: SecondaryMap<BlockId, Vec<VirtualReg>> = SecondaryMap::new();
    let phis = |block: BlockId| if func[block].preds.len() > 1 { block.index() * 5 % 7 } else { 0 };
    for (position, &id) in flow.order.iter().enumerate() {
        let (first_inst, first_param) = (writer.lir.insts.len() as u32, writer.lir.edge_regs.len() as u32);
        match flow.dom.parent(id) {
            Some(parent) => writer.visible = visible[parent].clone(),
            None => writer.push(Action::Nothing, &REGS.map(Role::FixedDef), &[]),
        }
        for _ in 0..phis(id) {
            let phi = writer.new_value();
            writer.visible.push(phi);
            writer.lir.edge_regs.push(phi);
        }
        let calls = (0..below(&mut writer.random, 6)).filter(|_| writer.instruction()).count() > 0;
        let first_passed = writer.lir.edge_regs.len() as u32;
        match func[id].kind {
            BlockKind::Ret => writer.push(Action::Return, &REGS.map(Role::FixedUse), &[]),
            BlockKind::If => writer.push(Action::Branch, &[Role::Use], &[]),
            _ => {
                let passed: Vec<VirtualReg> = (0..phis(func[id].succ(0))).map(|_| writer.handed_value()).collect();
                writer.lir.edge_regs.extend(passed);
                writer.push(Action::Jump, &[], &[]);
            }
        }
        let (insts, passed) =
            (first_inst..writer.lir.insts.len() as u32, first_passed..writer.lir.edge_regs.len() as u32);
        writer.lir.blocks.push(LirBlock { id, insts, params: first_param..first_passed, passed, calls });
        writer.lir.positions[id] = position;
        visible[id] = writer.visible.clone();
    }
    writer.lir
}

fn allocate_and_check(mut random: TestRng, size: usize) {
    let func = &graph(&mut random, size);
    let flow = &Flow::new(func);
    let lir = &instructions(random, func, flow);
    let frequencies = &flow.frequencies(func, lir, &Guesses::default());
    for max_live in [usize::MAX, 6, 1] {
        check::check(func, lir, &greedy::allocate(func, flow, lir, frequencies, &MACHINE, max_live));
    }
    check::check(func, lir, &ion::allocate(func, flow, lir, &MACHINE));
}

fn random() -> impl Strategy<Value = TestRng> {
    any::<()>().prop_perturb(|(), random| random)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn every_operand_finds_its_value(random in random(), size in 1..16usize) {
        allocate_and_check(random, size);
    }
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn a_long_function_hands_its_slots_on(random in random(), size in Just(600)) {
        allocate_and_check(random, size);
    }
}
