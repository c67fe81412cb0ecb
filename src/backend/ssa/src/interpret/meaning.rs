//! Runs one op by evaluating the meaning in its row.

use dashmap::DashMap;
use ingot_base::{PerSession, keep};
use ingot_ops::OpInfo;
use ingot_rulegen::meaning::{Datum, Elaborator, Evaluator, Item, NoHost, Sort, Term, Terms, World};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Memory, Register, Stop, language_of};
use crate::Ty;

/// The address of a row, and the types of its arguments and of its result.
type Key = (usize, SmallVec<[Ty; 4]>, Ty);

/// Making a meaning takes far longer than running it.
static KNOWN: PerSession<DashMap<Key, Option<&Meaning>, FxBuildHasher>> = PerSession::new(DashMap::default);

/// The meaning of an op at certain types.
pub struct Meaning {
    terms: Terms,
    has_aux: bool,
    aux_int: Option<Sort>,
    defined: Term,
    results: Vec<Term>,
}

fn sort_of(ty: Ty) -> Sort {
    match ty {
        Ty::Bool | Ty::Void => Sort::Bool,
        Ty::Mem => Sort::Mem,
        Ty::V128 | Ty::V256 => Sort::VECTOR,
        Ty::F32 | Ty::F64 => Sort::Float { bits: 8 * ty.size() as u32 },
        _ => Sort::unsigned(8 * ty.size().max(1) as u32),
    }
}

impl Meaning {
    pub fn of(info: &'static OpInfo, is_block: bool, args: &[Ty], ty: Ty) -> Result<&'static Meaning, Stop> {
        let key = (std::ptr::from_ref(info).addr(), SmallVec::from_slice(args), ty);
        let known = KNOWN.get(&key).map(|known| *known);
        let make = || Meaning::new(info, is_block, args, ty).map(keep);
        known.unwrap_or_else(|| *KNOWN.entry(key).or_insert_with(make)).ok_or(Stop::Unsupported(info.name))
    }

    fn new(info: &OpInfo, is_block: bool, args: &[Ty], ty: Ty) -> Option<Meaning> {
        let language = language_of(info);
        let row = if is_block { language.block(info.name) } else { language.op(info.name) }?;
        let (mut terms, mut host) = (Terms::default(), NoHost);
        let mut elaborator = Elaborator::new(language, &mut terms, &mut host);
        let operands = elaborator.inputs(row, |index| args.get(index).map_or(Sort::U64, |&ty| sort_of(ty)));
        let results = match elaborator.apply(row, &operands, Some(sort_of(ty))).ok()? {
            Item::Pair(first, second) => vec![first, second],
            item => vec![elaborator.term(&item).ok()?],
        };
        let requirements = elaborator.requirements;
        let (defined, aux_int) = (terms.all(&requirements), operands.aux_int.map(|term| terms.sort(term)));
        Some(Meaning { terms, has_aux: operands.aux.is_some(), aux_int, defined, results })
    }

    /// Gives each result as a register would hold it, and makes the op's stores.
    pub fn run(
        &self,
        aux_int: i64,
        address: u64,
        args: impl Iterator<Item = u128>,
        memory: &mut Memory,
        junk: u64,
    ) -> Result<Register, Stop> {
        self.run_displaced(0, aux_int, address, args, memory, junk)
    }

    /// The same, with each access `displacement` bytes further on.
    pub fn run_displaced(
        &self,
        displacement: u64,
        aux_int: i64,
        address: u64,
        args: impl Iterator<Item = u128>,
        memory: &mut Memory,
        junk: u64,
    ) -> Result<Register, Stop> {
        let aux_int = self.aux_int.map(|sort| match sort {
            Sort::Float { .. } => sort.float_bits(f64::from_bits(aux_int as u64)) as u64,
            _ => aux_int as u64,
        });
        let mut inputs = Inputs {
            words: aux_int.into_iter().chain(self.has_aux.then_some(address)).map(u128::from).chain(args).collect(),
            displacement,
            memory,
            junk,
        };
        let mut evaluator = Evaluator::new(&self.terms, &mut inputs);
        if evaluator.bits(self.defined) != Some(1) {
            return Err(Stop::Undefined);
        }
        let data: Option<Vec<Datum>> = self.results.iter().map(|&result| evaluator.datum(result)).collect();
        let mut registers = [0; 2];
        for ((register, datum), &result) in registers.iter_mut().zip(data.ok_or(Stop::Fault)?).zip(&self.results) {
            match datum {
                Datum::Bits(bits) => *register = bits | u128::from(junk.unbounded_shl(self.terms.sort(result).bits())),
                Datum::Mem(_, writes) => {
                    let write =
                        |&(address, byte): &(u64, u8)| memory.set_byte(address.wrapping_add(displacement), byte);
                    writes.iter().try_for_each(write).ok_or(Stop::Fault)?;
                }
            }
        }
        Ok(registers)
    }
}

struct Inputs<'a> {
    words: Vec<u128>,
    displacement: u64,
    memory: &'a mut Memory,
    junk: u64,
}

impl World for Inputs<'_> {
    fn input(&mut self, index: u32) -> u128 {
        self.words.get(index as usize).copied().unwrap_or(0)
    }

    fn unspecified(&mut self, _: u32) -> u128 {
        u128::from(self.junk) << 64 | u128::from(self.junk)
    }

    fn byte(&mut self, _: u32, address: u64) -> Option<u8> {
        self.memory.byte(address.wrapping_add(self.displacement))
    }
}
