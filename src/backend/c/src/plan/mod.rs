//! The C calling conventions: where each argument and result goes on a platform.

mod aapcs;
mod riscv;
mod system_v;
mod windows;

use ingot_native::{Format, Platform, Processor};
use ingot_ssa::{CType, Prototype, Record, RecordData, Ty};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    /// By the hardware's number, in the class of the piece's type.
    Register(u8),
    /// The next free place that has this alignment.
    Stack { align: u64 },
}

/// The unit in which each of these conventions is defined.
const EIGHTBYTE: u64 = 8;
const STACK_WORD: Spot = Spot::Stack { align: EIGHTBYTE };

/// A scalar that carries an argument, or the bytes at an offset in one.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: u64,
    /// For a scalar argument: its own type, a wider integer, or an integer that holds a float's bits.
    pub ty: Ty,
    pub spot: Spot,
}

#[derive(Clone, Debug)]
pub enum Passed {
    Pieces(Vec<Piece>),
    /// As the address of a copy. For a result, the caller passes the address at which it wants it.
    ByAddress(Spot),
    /// A record, whole, on the stack.
    Copied,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub params: Vec<Passed>,
    pub result: Option<Passed>,
    /// Where a function hands back the address of its result.
    pub returns_address_in: Option<u8>,
    /// What the caller leaves free on the stack, below the arguments.
    pub home_size: u64,
    /// A register, and the number of vector registers that it reports to a variadic function.
    pub vector_count: Option<(u8, u8)>,
}

impl Plan {
    pub fn new(prototype: &Prototype, platform: Platform) -> Plan {
        let fixed = prototype.fixed.unwrap_or(usize::MAX);
        let params =
            prototype.params.iter().enumerate().map(|(index, &ty)| Argument { ty, is_variadic: index >= fixed });
        let (params, result) = (params.collect::<Vec<_>>(), result_type(prototype));
        match (platform.processor, platform.format) {
            (Processor::Amd64, Format::Coff) => windows::plan(&params, result),
            (Processor::Amd64, _) => system_v::plan(&params, result, prototype.fixed.is_some()),
            (Processor::Arm64, format) => aapcs::plan(&params, result, format == Format::MachO),
            (Processor::Riscv64, _) => riscv::plan(&params, result),
        }
    }
}

#[derive(Clone, Copy)]
struct Argument {
    ty: CType,
    is_variadic: bool,
}

/// Several results are one struct.
pub fn result_type(prototype: &Prototype) -> Option<CType> {
    if prototype.results.len() < 2 {
        return prototype.results.first().copied();
    }
    let members: Vec<_> = prototype.results.iter().map(|&ty| (ty, 1)).collect();
    Some(CType::Record(RecordData::lay_out("results".into(), false, &members).expect("their size has been checked")))
}

/// The argument registers of one class that are still free.
#[derive(Clone, Copy)]
struct Free(&'static [u8]);

/// The first eight registers of a class.
const FIRST_EIGHT: Free = Free(&[0, 1, 2, 3, 4, 5, 6, 7]);

impl Free {
    fn count(self) -> usize {
        self.0.len()
    }

    /// A register while they last, and then a word of the stack.
    fn take(&mut self) -> Spot {
        self.0.split_off_first().map_or(STACK_WORD, |&number| Spot::Register(number))
    }
}

fn whole(ty: Ty, spot: Spot) -> Passed {
    Passed::Pieces(vec![Piece { offset: 0, ty, spot }])
}

/// The type that carries a scalar, if integers are extended to at least `least`.
fn extended(ty: Ty, least: Ty) -> Ty {
    match ty {
        _ if ty.is_address() => Ty::RawPtr,
        _ if ty.is_float() || ty.size() >= least.size() => ty,
        _ => least,
    }
}

fn integer_for(size: u64) -> Ty {
    Ty::int(size.min(EIGHTBYTE).next_power_of_two()).expect("a power of two up to a word")
}

/// The offset of each word of a record, and the integer that covers what the record has of it.
fn words(record: Record) -> impl Iterator<Item = (u64, Ty)> {
    (0..record.size).step_by(EIGHTBYTE as usize).map(move |offset| (offset, integer_for(record.size - offset)))
}

/// The scalars of a small record, with their offsets, and whether any is in a union.
fn scalars(record: Record) -> (Vec<(u64, Ty)>, bool) {
    let (mut scalars, mut has_union) = (Vec::new(), false);
    // Unions of unions reach one member in very many ways.
    let mut seen = FxHashSet::default();
    let mut pending = vec![(0, CType::Record(record))];
    while let Some((start, ty)) = pending.pop() {
        match ty {
            _ if !seen.insert((start, ty)) => {}
            CType::Scalar(ty) | CType::Unsigned(ty) => scalars.push((start, ty)),
            CType::Record(inner) => {
                has_union |= inner.is_union;
                for field in &inner.fields {
                    pending.extend(
                        (0..field.count).map(|index| (start + field.offset + index * field.ty.size(), field.ty)),
                    );
                }
            }
        }
    }
    scalars.sort_unstable();
    (scalars, has_union)
}
