//! Random operands for an op, and what its meaning says must come of them.

use ingot_base::Pos;
use ingot_ops::{Arch, AuxIntKind, AuxKind, OpInfo, Operand};
use ingot_prove::Random;
use ingot_ssa::{Abi, Aux, BlockKind, Builder, Func, Interpreter, Memory, Op, Param, Sig, Signature, Symbol, Ty};

#[derive(Clone, Copy, Debug)]
pub enum Subject {
    Op(Op),
    Branch(BlockKind),
}

impl Subject {
    pub fn info(self) -> &'static OpInfo {
        match self {
            Subject::Op(op) => op.info(),
            Subject::Branch(kind) => kind.info(),
        }
    }

    /// A branch's result is whether it is taken.
    pub fn results(self) -> Vec<Operand> {
        match (self, self.info().pair) {
            (Subject::Branch(_), _) => vec![Operand::Bool],
            (_, Some(pair)) => pair.to_vec(),
            _ if self.info().result == Operand::Mem => Vec::from_iter(self.info().yields),
            _ => vec![self.info().result],
        }
    }
}

pub fn register_type(operand: Operand) -> Ty {
    match operand {
        Operand::F32 | Operand::F64 | Operand::Vec => Ty::F64,
        Operand::Vector => Ty::V128,
        Operand::Mem => Ty::Mem,
        Operand::Flags => Ty::Flags,
        Operand::Tuple => Ty::Tuple,
        _ => Ty::I64,
    }
}

#[derive(Debug)]
pub struct Operands {
    pub aux_int: i64,
    /// Each with whether it is an offset from the start of `memory`.
    pub args: Vec<(u64, bool)>,
}

pub struct Expectation {
    /// Each with the bits of it that are specified.
    pub results: Vec<(u64, u64)>,
    pub memory: Vec<u8>,
}

fn is_block(info: &OpInfo) -> bool {
    info.meaning.is_some_and(|meaning| meaning.contains("move(") || meaning.contains("clear("))
}

pub fn memory_size(info: &OpInfo) -> usize {
    if is_block(info) { 8192 } else { 512 * usize::from(info.takes_memory) }
}

pub fn draw(info: &OpInfo, flag_count: usize, random: &mut Random) -> Operands {
    let size = [random.below(300), random.below(3000)][random.below(2)] as i64;
    let aux_int = match info.aux_int {
        AuxIntKind::None => 0,
        AuxIntKind::Bool => random.below(2) as i64,
        AuxIntKind::Int8 => (random.integer(8) as i8).into(),
        AuxIntKind::Uint8 => (random.integer(8) as u8).into(),
        AuxIntKind::Int16 if random.one_in(2) => (random.below(64) << 8 | random.below(65)) as i64,
        AuxIntKind::Int16 => (random.integer(16) as i16).into(),
        AuxIntKind::Int32 => (random.integer(32) as i32).into(),
        AuxIntKind::Float32 => f64::from(f32::from_bits(random.float(32) as u32)).to_bits() as i64,
        AuxIntKind::Float64 => random.float(64) as i64,
        // The rules keep the end of such a block within reach of an offset.
        AuxIntKind::ValAndOff if is_block(info) => {
            size.min(256) << 32 | i64::from((random.integer(32) as i32 >> 1) as u32)
        }
        AuxIntKind::ValAndOff => (random.integer(32) << 32 | random.integer(32) & 0xffff_ffff) as i64,
        _ if is_block(info) => size,
        _ => random.integer(64) as i64,
    };
    let offset = if info.aux == AuxKind::Sym { aux_int as i32 } else { 0 };
    let mut args: Vec<(u64, bool)> = Vec::new();
    for (index, &operand) in info.args.iter().enumerate().filter(|(_, operand)| **operand != Operand::Mem) {
        let role = info
            .attribute("in")
            .map_or(Some(b'b'), |roles| roles.as_bytes().get(index).copied())
            .filter(|_| info.takes_memory)
            // On ARM a base and an index are in the fields of ordinary operands.
            .map(|role| {
                if info.arch == Arch::Arm && role == b'n' {
                    b'b'
                } else if info.arch == Arch::Arm && role == b'm' {
                    b'x'
                } else {
                    role
                }
            });
        let above =
            |random: &mut Random, bits: u32| if random.one_in(2) { random.word().unbounded_shl(bits) } else { 0 };
        let value = match (operand, role) {
            (_, Some(b'b')) => {
                let place = 128 + random.below(64) + if is_block(info) { 4096 * index } else { 0 };
                let is_vfp = info.arch == Arch::Arm && ["MOVF", "MOVD"].iter().any(|it| info.name.starts_with(it));
                let place = if info.atomic && !info.name.ends_with('8') || is_vfp || is_block(info) && random.one_in(3)
                {
                    place & !7
                } else {
                    place
                };
                (place as u64).wrapping_sub(offset as u64)
            }
            (_, Some(b'x')) => (random.below(17) as u64).wrapping_sub(8),
            (Operand::Flags, _) => random.below(1 << flag_count) as u64,
            _ if index > 0 && random.one_in(8) => random.near(args[index - 1].0),
            (Operand::F32, _) if info.arch == Arch::Riscv64 => random.float(32) | u64::MAX << 32,
            (Operand::F32, _) => random.float(32) | above(random, 32),
            (Operand::F64 | Operand::Vec, _) => random.float(64),
            _ => {
                let bits = operand.ty().map_or(64, |ty| 8 * ty.size() as u32);
                random.integer(bits) ^ above(random, bits)
            }
        };
        args.push((value, role == Some(b'b')));
    }
    Operands { aux_int, args }
}

/// Half of the time, makes a compare-and-swap find what it expects.
pub fn plant(info: &OpInfo, operands: &Operands, memory: &mut [u8], random: &mut Random) {
    if info.yields == Some(Operand::Bool) && random.one_in(2) {
        let place = operands.args[0].0.wrapping_add(operands.aux_int as u64) as usize;
        let size = if info.args[1] == Operand::I32 { 4 } else { 8 };
        memory[place..][..size].copy_from_slice(&operands.args[1].0.to_le_bytes()[..size]);
    }
}

/// A function that applies the subject to its parameters, and gives whole registers.
fn function(subject: Subject, operands: &Operands) -> Func {
    let words = |count| vec![Param::scalar(Ty::I64); count];
    let sig =
        Signature { abi: Abi::Registers, params: words(operands.args.len()), results: words(subject.results().len()) };
    let mut b = Builder::new(Symbol::func("f"), Sig::new(sig), Pos::generated());
    let (args, info) = (b.args().to_vec(), subject.info());
    match subject {
        Subject::Op(op) => {
            let add = if info.takes_memory { Builder::memory_op } else { Builder::op_aux };
            let value = add(&mut b, op, register_type(info.result), operands.aux_int, Aux::None, &args);
            let value =
                if info.yields.is_some() { b.op_aux(Op::SelectN, Ty::I64, 0, Aux::None, &[value]) } else { value };
            let parts = info.pair.map(|_| [Op::Select0, Op::Select1].map(|select| b.op(select, Ty::I64, &[value])));
            b.ret(&parts.unwrap_or([value; 2])[..subject.results().len()]);
        }
        Subject::Branch(kind) => {
            let arms = [b.block(), b.block()];
            let block = b.end(kind, &args, &arms);
            b.func[block].aux_int = operands.aux_int;
            for (arm, taken) in arms.into_iter().zip([1, 0]) {
                b.switch_to(arm);
                let taken = b.int(Ty::I64, taken);
                b.ret(&[taken]);
            }
        }
    }
    b.finish()
}

/// `None` if the operands break a precondition.
pub fn expect(
    interpreter: &mut Interpreter,
    subject: Subject,
    operands: &Operands,
    memory: &[u8],
) -> Option<Expectation> {
    let func = function(subject, operands);
    let [zeros, ones] = [0, u64::MAX].map(|junk| {
        (interpreter.memory, interpreter.junk) = (Memory::default(), junk);
        let start = interpreter.memory.allocate(memory.len());
        interpreter.memory.bytes(start, memory.len())?.copy_from_slice(memory);
        let args: Vec<u64> = operands
            .args
            .iter()
            .map(|&(value, is_offset)| value.wrapping_add(if is_offset { start } else { 0 }))
            .collect();
        let results = interpreter.call(&func, &args).ok()?;
        Some((results, interpreter.memory.bytes(start, memory.len())?.to_vec()))
    });
    let ((zeros, memory), (ones, _)) = (zeros?, ones?);
    Some(Expectation { results: zeros.iter().zip(ones).map(|(&zero, one)| (zero, !(zero ^ one))).collect(), memory })
}
