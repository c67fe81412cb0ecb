//! The same for the ops on vectors, at each width that the processor has.

use ingot_base::Pos;
use ingot_codegen::{Emitter, Frame, Inst, Place, Reg, Target};
use ingot_ops::{Arch, AuxIntKind, AuxKind, OpInfo, Operand};
use ingot_prove::Random;
use ingot_ssa::{Abi, Aux, Builder, Func, Interpreter, Memory, Op, Param, Sig, Signature, Symbol, Ty};

use crate::executable::{Cpu, DATA};
use crate::meaning::Subject;
use crate::{BELOW, CASES, Registers, assign, holder};

/// A case's record has room of this size for the flags, for each argument, for the result and for each watched register.
/// The memory that the op uses comes last.
const ROOM: usize = 32;
const ARGS: usize = ROOM;
const RESULT: usize = ARGS + 3 * ROOM;
const WATCHED: usize = RESULT + ROOM;
const MEMORY: usize = WATCHED + 16 * ROOM;
const RECORD: usize = MEMORY + 256;

fn role(info: &OpInfo, index: usize) -> Option<u8> {
    info.attribute("in").filter(|_| info.takes_memory)?.as_bytes().get(index).copied()
}

fn draw_aux(info: &OpInfo, random: &mut Random) -> i64 {
    match info.aux_int {
        AuxIntKind::None => 0,
        AuxIntKind::Uint8 => [random.below(4), random.below(66), random.below(256)][random.below(3)] as i64,
        AuxIntKind::Int32 => (random.integer(32) as i32).into(),
        _ => random.integer(64) as i64,
    }
}

/// A base is left as an offset from the start of the record.
fn draw_record(info: &OpInfo, aux_int: i64, random: &mut Random) -> Vec<u8> {
    let mut record: Vec<u8> = (0..RECORD / 16).flat_map(|_| random.vector().to_le_bytes()).collect();
    let offset = if info.aux == AuxKind::Sym { aux_int } else { 0 };
    for (index, &operand) in info.args.iter().enumerate() {
        let at = ARGS + index * ROOM;
        let word = match (operand, role(info, index)) {
            (Operand::Vector, _) if index > 0 && random.one_in(4) => {
                record.copy_within(at - ROOM..at - random.below(ROOM), at);
                continue;
            }
            (Operand::Vector | Operand::Mem, _) => continue,
            (_, Some(b'b')) => ((MEMORY + 64 + random.below(64)) as i64 - offset) as u64,
            (_, Some(b'x')) => (random.below(17) as u64).wrapping_sub(8),
            _ => random.integer(64),
        };
        record[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }
    record
}

/// A function that applies the op to the arguments in a record, and stores the result there.
fn function(op: Op, ty: Ty, aux_int: i64) -> Func {
    let sig = Signature { abi: Abi::Registers, params: vec![Param::scalar(Ty::Ptr)], results: Vec::new() };
    let mut b = Builder::new(Symbol::func("f"), Sig::new(sig), Pos::generated());
    let (record, info, mut args) = (b.args()[0], op.info(), Vec::new());
    for (index, &operand) in info.args.iter().enumerate().filter(|(_, operand)| **operand != Operand::Mem) {
        let arg = b.load(if operand == Operand::Vector { ty } else { Ty::I64 }, record, (ARGS + index * ROOM) as i64);
        args.push(if role(info, index) == Some(b'b') { b.op(Op::AddPtr, Ty::Ptr, &[record, arg]) } else { arg });
    }
    let add = if info.takes_memory { Builder::memory_op } else { Builder::op_aux };
    let value = add(&mut b, op, info.result.ty().unwrap_or(ty), aux_int, Aux::None, &args);
    if info.result != Operand::Mem {
        b.store(record, RESULT as i64, value);
    }
    b.ret(&[]);
    b.finish()
}

/// The record afterwards, with the unspecified bits clear and with them set. `None` if a precondition fails.
fn expect(func: &Func, record: &[u8]) -> Option<[Vec<u8>; 2]> {
    let [zeros, ones] = [0, u64::MAX].map(|junk| {
        let mut interpreter = Interpreter::new(&[]);
        (interpreter.memory, interpreter.junk) = (Memory::default(), junk);
        let start = interpreter.memory.allocate(RECORD);
        interpreter.memory.bytes(start, RECORD)?.copy_from_slice(record);
        interpreter.call(func, &[start]).ok()?;
        Some(interpreter.memory.bytes(start, RECORD)?.to_vec())
    });
    Some([zeros?, ones?])
}

/// Which NaN an op gives is open. The width of the floats that this one computes, if it does.
fn float_size(name: &str) -> Option<usize> {
    let computes = ["ADD", "SUB", "MUL", "DIV", "SQRT"].iter().any(|verb| {
        [format!("V{verb}P"), format!("VF{verb}")].iter().any(|start| name.starts_with(start)) && name != "VADDP32"
    });
    match name {
        "VCVTPS2PD" | "VFCVTL32" => Some(8),
        "VCVTPD2PS" | "VFCVTN64" => Some(4),
        _ => computes.then_some(if name.ends_with("PS") || name.ends_with("32") { 4 } else { 8 }),
    }
}

fn agrees(op: Op, found: &[u8], zeros: &[u8], ones: &[u8]) -> bool {
    let size = float_size(op.name());
    let is_nan = |lane: &[u8]| match size {
        Some(4) => f32::from_le_bytes(lane.try_into().unwrap()).is_nan(),
        Some(_) => f64::from_le_bytes(lane.try_into().unwrap()).is_nan(),
        None => false,
    };
    let lanes = |bytes| <[u8]>::chunks(bytes, size.unwrap_or(8));
    lanes(found).zip(lanes(zeros).zip(lanes(ones))).all(|(found, (zeros, ones))| {
        is_nan(found) && is_nan(zeros)
            || (0..found.len()).all(|at| (found[at] ^ zeros[at]) & !(zeros[at] ^ ones[at]) == 0)
    })
}

struct Case {
    start: usize,
    aux_int: i64,
    registers: Registers,
    expected: [Vec<u8>; 2],
}

fn home(registers: &Registers, reg: Reg) -> usize {
    WATCHED + ROOM * registers.watched.iter().position(|&other| other == reg).unwrap()
}

fn judge(op: Op, ty: Ty, case: &Case, before: &[u8], after: &[u8]) -> Option<&'static str> {
    let (Case { registers, expected: [zeros, ones], .. }, size) = (case, ty.vector_size() as usize);
    if let [out] = registers.outs[..] {
        let size = if op.info().result == Operand::Vector { size } else { 8 };
        if !agrees(op, &after[home(registers, out)..][..size], &zeros[RESULT..][..size], &ones[RESULT..][..size]) {
            return Some("the result differs");
        }
    }
    let mut kept = registers.watched.iter().filter(|&&reg| !registers.destroyed.contains(reg));
    if kept.any(|&reg| before[home(registers, reg)..][..size] != after[home(registers, reg)..][..size]) {
        return Some("it changes another register");
    }
    (after[MEMORY..RECORD] != zeros[MEMORY..]).then_some("memory differs")
}

fn check(cpu: Cpu, target: &dyn Target, op: Op, ty: Ty, random: &mut Random) -> Result<(), String> {
    let ((mut func, value), frame, info) = (holder(Subject::Op(op)), Frame::default(), op.info());
    func.values.values_mut().filter(|value| value.ty.is_vector()).for_each(|value| value.ty = ty);
    let (constraints, mut emitter) = (target.constraints(&func, &func[value]), Emitter::new(&func, &frame));
    emitter.float_bytes = ty.vector_size();
    let (mut data, mut cases) = (Vec::new(), Vec::new());
    for _ in 0..50 * CASES {
        let aux_int = draw_aux(info, random);
        let mut record = draw_record(info, aux_int, random);
        let Some(expected) = expect(&function(op, ty, aux_int), &record) else { continue };
        let (start, registers) = (data.len() + BELOW, assign(target, constraints, Subject::Op(op), random));
        for (index, &reg) in registers.ins.iter().enumerate().filter(|(_, reg)| **reg != Reg::NONE) {
            let at = home(&registers, reg);
            record.copy_within(ARGS + index * ROOM..ARGS + (index + 1) * ROOM, at);
            if role(info, index) == Some(b'b') {
                let address = crate::word(&record, at).wrapping_add(u64::from(DATA) + start as u64);
                record[at..at + 8].copy_from_slice(&address.to_le_bytes());
            }
        }
        record[..8].fill(0);
        data.extend([0; BELOW].into_iter().chain(record));

        let Registers { ins, outs, temps, watched, .. } = &registers;
        let places = || watched.iter().map(|&reg| (Place::Reg(reg), Place::Stack(home(&registers, reg) as i32)));
        emitter.put(&cpu.enter(DATA + start as u32));
        places().for_each(|(reg, home)| target.copy(&mut emitter, home, reg));
        emitter.seal();
        let value = ingot_ssa::Value { aux_int, ..func[value].clone() };
        target.instruction(&mut emitter, &Inst { value: &value, ins, outs, temps, flags_live: false });
        emitter.seal();
        places().for_each(|(reg, home)| target.copy(&mut emitter, reg, home));
        cases.push(Case { start, aux_int, registers, expected });
        if cases.len() == CASES {
            let after = cpu.run(&emitter.into_buffer().finish(|bytes, length| target.nops(bytes, length)), &data)?;
            return cases.iter().try_for_each(|case| {
                let (before, after) = (&data[case.start..], &after[case.start..]);
                let shown = |problem| format!("{problem}, on [{}] {:x?}", case.aux_int, &before[ARGS..RESULT]);
                judge(op, ty, case, before, after).map(shown).map_or(Ok(()), Err)
            });
        }
    }
    Err("too few operands satisfy its precondition".into())
}

#[test]
fn each_op_on_vectors_does_what_its_meaning_says() {
    let mut random = Random(std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut problems = Vec::new();
    let amd64 = |ty| (Cpu::Amd64, Arch::Amd64, "amd64", ty);
    for (cpu, arch, name, ty) in [amd64(Ty::V128), amd64(Ty::V256), (Cpu::Arm64, Arch::Arm64, "arm64", Ty::V128)] {
        let target = ingot_arch::target("linux", name, 1).unwrap();
        let has_width = |info: &OpInfo| info.on_vectors && (ty == Ty::V256 || !info.has("gathers"));
        let ops = Vec::from_iter(Op::ALL.iter().copied().filter(|op| op.info().arch == arch && has_width(op.info())));
        println!("{name}: {} ops on {ty:?}", ops.len());
        for op in ops {
            let outcome = check(cpu, &*target, op, ty, &mut random);
            problems.extend(outcome.err().map(|problem| format!("{name} {op} on {ty:?}: {problem}")));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
