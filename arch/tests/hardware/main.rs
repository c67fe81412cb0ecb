//! Each machine op and branch, encoded and run on the processor or under qemu, must do what its meaning says: to its
//! results, to the bits above them, to memory and to the flags. It must leave alone what it does not declare.
//! `INGOT_SEED` chooses the operands.

#![cfg(target_os = "linux")]

mod executable;
mod meaning;
mod vectors;

use ingot_base::{Pos, Session};
use ingot_codegen::{Branch, Constraints, Emitter, Frame, In, Inst, Out, Place, Reg, RegClass, RegSet, Target};
use ingot_ops::{Arch, OpInfo, Operand};
use ingot_processor::Processor;
use ingot_prove::Random;
use ingot_ssa::{Abi, BlockKind, Func, Interpreter, Op, Sig, Signature, Symbol, ValueId};

use self::executable::{Cpu, DATA};
use self::meaning::{Expectation, Operands, Subject, register_type};

const CASES: usize = 100;

/// The data of a case is a word to push onto, these words from the stack pointer up, and the memory that the op uses.
const BELOW: usize = 16;
const FLAGS: usize = 0;
const TAKEN: usize = 8;
const REGISTERS: usize = 16;
const MEMORY: usize = 256;

#[derive(Debug)]
struct Registers {
    ins: Vec<Reg>,
    outs: Vec<Reg>,
    temps: Vec<Reg>,
    /// Those that are loaded before the op and stored after it.
    watched: Vec<Reg>,
    destroyed: RegSet,
    keeps_flags: bool,
}

struct Case {
    /// Of the stack pointer, in the data.
    offset: usize,
    operands: Operands,
    registers: Registers,
    expected: Expectation,
}

/// Any assignment that the constraints allow.
fn assign(target: &dyn Target, constraints: &Constraints, subject: Subject, random: &mut Random) -> Registers {
    let fixed_ins =
        constraints.ins.iter().filter_map(|place| if let In::Fixed(reg) = place { Some(*reg) } else { None });
    let fixed_outs =
        constraints.outs.iter().filter_map(|place| if let Out::Fixed(reg) = place { Some(*reg) } else { None });
    let named = fixed_ins.chain(fixed_outs).fold(constraints.clobbers, RegSet::with);
    let mut free = target.machine().allocatable.without(named);
    let mut fresh = |class, random: &mut Random| {
        let reg = random.pick(&free.of_class(class).iter().collect::<Vec<_>>());
        free = free.except(reg);
        reg
    };
    let (mut ins, mut outs, mut reusable) = (Vec::new(), Vec::new(), Vec::new());
    for (index, &operand) in subject.info().args.iter().enumerate() {
        let place = constraints.ins.get(index).copied().unwrap_or(In::Reg);
        ins.push(match (place, RegClass::of(register_type(operand))) {
            (In::Fixed(reg), _) => reg,
            (In::Unused, _) | (_, None) => Reg::NONE,
            (_, Some(class)) => fresh(class, random),
        });
        reusable.extend((place == In::Reg && ins[index] != Reg::NONE).then_some(ins[index]));
    }
    let results = if let Subject::Op(_) = subject { subject.results() } else { Vec::new() };
    // An atomic op that yields nothing may still need a register for what it has read.
    let scratch = subject.info().atomic.then_some(Operand::I64);
    for (&place, result) in constraints.outs.iter().zip(results.into_iter().chain(scratch)) {
        outs.push(match (place, RegClass::of(register_type(result))) {
            (Out::Fixed(reg), _) => reg,
            (Out::Reuse(index), _) => ins[usize::from(index)],
            (Out::Flags, _) | (_, None) => Reg::NONE,
            (_, Some(class)) => {
                reusable.retain(|reg| reg.class() == class && !outs.contains(reg));
                let shares = place == Out::Reg && !reusable.is_empty() && random.one_in(2);
                if shares { random.pick(&reusable) } else { fresh(class, random) }
            }
        });
    }
    let temps: Vec<Reg> = constraints.temps.iter().map(|&class| fresh(class, random)).collect();
    let real = |set: RegSet, reg: &Reg| if *reg == Reg::NONE { set } else { set.with(*reg) };
    let destroyed = outs.iter().chain(&temps).fold(constraints.clobbers, real);
    let bystanders = target.machine().avoided.with(fresh(RegClass::Int, random)).with(fresh(RegClass::Float, random));
    let watched = ins.iter().chain(&outs).fold(bystanders, real).iter().collect();
    let may_keep = !constraints.clobbers_flags && !subject.results().contains(&Operand::Flags);
    let keeps_flags = may_keep && (!subject.info().rematerialisable || random.one_in(2));
    Registers { ins, outs, temps, watched, destroyed, keeps_flags }
}

/// The function's entry ends in the subject if that is a branch. Otherwise the value is the subject.
fn holder(subject: Subject) -> (Func, ValueId) {
    let sig = Sig::new(Signature { abi: Abi::Registers, params: vec![], results: vec![] });
    let mut func = Func::new(Symbol::func("f"), sig, Pos::generated());
    let (entry, loc, info) = (func.entry(), func.loc, subject.info());
    let args: Vec<_> =
        info.args.iter().map(|&arg| func.new_value(entry, loc, Op::Arg, register_type(arg), &[])).collect();
    let value = func.new_value(entry, loc, Op::Invalid, register_type(info.result), &args);
    match subject {
        Subject::Op(op) => func[value].op = op,
        Subject::Branch(kind) => func[entry].set_exit(kind, &args),
    }
    (func, value)
}

fn emit(emitter: &mut Emitter, target: &dyn Target, subject: Subject, case: &Case, random: &mut Random) {
    let Registers { ins, outs, temps, watched, keeps_flags, .. } = &case.registers;
    let homes = || {
        watched.iter().enumerate().map(|(index, &reg)| (Place::Reg(reg), Place::Stack((REGISTERS + 8 * index) as i32)))
    };
    homes().for_each(|(reg, home)| target.copy(emitter, home, reg));
    emitter.seal();
    let (mut func, value) = holder(subject);
    let entry = func.entry();
    (func[value].aux_int, func[entry].aux_int) = (case.operands.aux_int, case.operands.aux_int);
    if let Subject::Op(_) = subject {
        target.instruction(emitter, &Inst { value: &func[value], ins, outs, temps, flags_live: *keeps_flags });
    } else {
        let (targets, done) = ([emitter.new_label(), emitter.new_label()], emitter.new_label());
        let order = random.pick(&[[0, 1], [1, 0]]);
        let next = Some(targets[order[0]]).filter(|_| !random.one_in(3));
        target.branch(emitter, &Branch { block: &func[entry], ins, temps, targets: &targets, next });
        for arm in order {
            emitter.bind(targets[arm]);
            if arm == 0 {
                target.copy(emitter, Place::Reg(watched[0]), Place::Stack(TAKEN as i32));
            }
            target.jump(emitter, done);
        }
        emitter.bind(done);
    }
    emitter.seal();
    homes().for_each(|(reg, home)| target.copy(emitter, reg, home));
}

fn word(record: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(record[offset..offset + 8].try_into().unwrap())
}

/// Says how the record that a case has left differs from what is expected.
fn judge(cpu: Cpu, subject: Subject, case: &Case, before: &[u8], after: &[u8]) -> Option<String> {
    let Registers { outs, watched, destroyed, keeps_flags, .. } = &case.registers;
    let register = |record, reg| word(record, REGISTERS + 8 * watched.iter().position(|&other| other == reg).unwrap());
    let flags =
        |record| cpu.flag_places().iter().rev().fold(0, |flags, place| flags << 1 | word(record, FLAGS) >> place & 1);
    for (index, (kind, &(expected, specified))) in subject.results().into_iter().zip(&case.expected.results).enumerate()
    {
        let found = match subject {
            Subject::Branch(_) => u64::from(word(after, TAKEN) != word(before, TAKEN)),
            _ if kind == Operand::Flags => flags(after),
            _ => register(after, outs[index]),
        };
        let is_nan = |bits: u64| match kind {
            Operand::F32 => f32::from_bits(bits as u32).is_nan(),
            _ => kind == Operand::F64 && f64::from_bits(bits).is_nan(),
        };
        if (found ^ expected) & specified != 0 && !(is_nan(found) && is_nan(expected)) {
            return Some(format!("result {index} is {found:#x}, not {expected:#x} under the mask {specified:#x}"));
        }
    }
    if let Some(reg) =
        watched.iter().find(|&&reg| !destroyed.contains(reg) && register(before, reg) != register(after, reg))
    {
        return Some(format!("it changes {reg:?}"));
    } else if *keeps_flags && flags(before) != flags(after) {
        return Some("it changes the flags".into());
    }
    (after[MEMORY..][..case.expected.memory.len()] != case.expected.memory).then(|| "memory differs".into())
}

fn check(cpu: Cpu, target: &dyn Target, subject: Subject, random: &mut Random) -> Result<(), String> {
    let ((func, value), frame, info) = (holder(subject), Frame::default(), subject.info());
    let constraints = match subject {
        Subject::Op(_) => target.constraints(&func, &func[value]),
        Subject::Branch(_) => target.branch_constraints(&func[func.entry()]),
    };
    let (mut emitter, mut interpreter) = (Emitter::new(&func, &frame), Interpreter::new(&[]));
    let (mut data, mut cases) = (Vec::new(), Vec::new());
    for _ in 0..50 * CASES {
        let operands = meaning::draw(info, cpu.flag_places().len(), random);
        let words = (MEMORY + meaning::memory_size(info)) / 8;
        let mut record: Vec<u8> = (0..words).flat_map(|_| random.integer(64).to_le_bytes()).collect();
        meaning::plant(info, &operands, &mut record[MEMORY..], random);
        let Some(expected) = meaning::expect(&mut interpreter, subject, &operands, &record[MEMORY..]) else { continue };
        let (offset, registers) = (data.len() + BELOW, assign(target, constraints, subject, random));
        let mut set = |at: usize, value: u64| record[at..at + 8].copy_from_slice(&value.to_le_bytes());
        let mut flags = random.word();
        for (&(value, is_offset), &reg) in operands.args.iter().zip(&registers.ins) {
            let start = if is_offset { u64::from(DATA) + (offset + MEMORY) as u64 } else { 0 };
            match registers.watched.iter().position(|&other| other == reg) {
                Some(index) => set(REGISTERS + 8 * index, value.wrapping_add(start)),
                None => flags = value,
            }
        }
        set(FLAGS, cpu.flag_places().iter().enumerate().map(|(bit, place)| (flags >> bit & 1) << place).sum());
        set(TAKEN, random.word());
        data.extend([0; BELOW].into_iter().chain(record));
        let case = Case { offset, operands, registers, expected };
        emitter.put(&cpu.enter(DATA + offset as u32));
        emit(&mut emitter, target, subject, &case, random);
        emitter.put(&cpu.leave());
        cases.push(case);
        if cases.len() == CASES {
            let end = emitter.new_label();
            target.jump(&mut emitter, end);
            target.finish(&mut emitter);
            emitter.bind(end);
            let after = cpu.run(&emitter.into_buffer().finish(|bytes, length| target.nops(bytes, length)), &data)?;
            return cases.iter().try_for_each(|case| {
                let problem = judge(cpu, subject, case, &data[case.offset..], &after[case.offset..]);
                problem.map_or(Ok(()), |problem| {
                    Err(format!("{problem}, on {:x?} in {:?}", case.operands, case.registers))
                })
            });
        }
    }
    Err("too few operands satisfy its precondition".into())
}

#[test]
fn each_op_does_what_its_meaning_says() {
    let mut random = Random(std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut problems = Vec::new();
    let (amd64, arm64) = ((Cpu::Amd64, Arch::Amd64, "amd64"), (Cpu::Arm64, Arch::Arm64, "arm64"));
    let (riscv64, arm) = ((Cpu::Riscv64, Arch::Riscv64, "riscv64"), (Cpu::Arm, Arch::Arm, "arm"));
    let i386 = (Cpu::I386, Arch::I386, "386");
    // The second level has other instructions for atomics on arm64, extensions on riscv64 and constants on arm.
    let levels = [(amd64, 1), (arm64, 1), (arm64, 2), (riscv64, 1), (riscv64, 2), (i386, 1), (arm, 1), (arm, 2)];
    for ((cpu, arch, name), level) in levels {
        let session = Session::with_layout(Processor::named(name).unwrap().layout);
        let target = ingot_arch::target("linux", name, level).unwrap();
        let all = Op::ALL.iter().copied().map(Subject::Op).chain(BlockKind::ALL.iter().copied().map(Subject::Branch));
        let is_run = |info: &OpInfo| {
            let varies = match cpu {
                Cpu::Riscv64 => info.name.contains("EXT"),
                Cpu::Arm => info.name.ends_with("const"),
                _ => info.atomic,
            };
            info.arch == arch && info.meaning.is_some() && !info.pseudo && !info.on_vectors && (level == 1 || varies)
        };
        let subjects: Vec<_> = all.filter(|subject| is_run(subject.info())).collect();
        println!("{name}, level {level}: {} ops and branches", subjects.len());
        for subject in subjects {
            problems.extend(
                (session.enter(|| check(cpu, &*target, subject, &mut random)))
                    .err()
                    .map(|problem| format!("{name} {subject:?}: {problem}")),
            );
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
