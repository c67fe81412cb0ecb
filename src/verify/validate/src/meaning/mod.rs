//! The meaning of an op, from its row of the op table: as a term of its operands, and on numbers.

mod idioms;

use dashmap::DashMap;
use ingot_base::{PerSession, keep};
use ingot_ops::{AuxKind, OpInfo, Operand};
use ingot_rulegen::meaning::{self as table, Binary, Elaborator, Item, NoHost, Node, Sort, Unary};
use ingot_ssa::{Ty, language_of};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::term::{Operator, Rounding, Term, Terms, word_bits};

/// The address of a row, and the types of its arguments and of its result.
type Key = (usize, SmallVec<[Ty; 4]>, Ty);

static KNOWN: PerSession<DashMap<Key, Option<&Meaning>, FxBuildHasher>> = PerSession::new(DashMap::default);

pub struct Meaning {
    pub info: &'static OpInfo,
    pub terms: table::Terms,
    /// What each input of the terms stands for.
    inputs: SmallVec<[Source; 6]>,
    pub requirement: Option<table::Term>,
    pub results: SmallVec<[table::Term; 2]>,
    pub touches_memory: bool,
}

#[derive(Clone, Copy)]
pub enum Source {
    AuxInt(Sort),
    /// An operand other than memory. The address of a symbol or a slot comes first.
    Operand(usize),
    Memory,
}

/// A truth value is a byte wherever a row leaves the type open, so that a copy keeps all its bits.
fn sort_of(ty: Ty) -> Sort {
    match ty {
        Ty::Void => Sort::Bool,
        Ty::Mem => Sort::Mem,
        _ => Sort::unsigned(width_of_type(ty)),
    }
}

/// Flags take a byte, and a wider vector takes two registers.
pub fn width_of_type(ty: Ty) -> u32 {
    8 * if ty.is_vector() { Ty::V128.vector_size() } else { ty.size().max(1) } as u32
}

fn width_of(sort: Sort) -> u32 {
    if sort == Sort::Bool { 1 } else { sort.bits() }
}

/// Where the meaning of an op reads and writes.
pub trait Machine {
    fn terms(&mut self) -> &mut Terms;
    fn load(&mut self, address: Term, width: u32) -> Term;
    fn store(&mut self, address: Term, value: Term);
    /// With no source, it writes zeros.
    fn copy(&mut self, to: Term, from: Option<Term>, size: u64);
}

impl Meaning {
    /// `None` if the row has none, or one that is beyond the validator.
    pub fn of(info: &'static OpInfo, is_block: bool, args: &[Ty], ty: Ty) -> Option<&'static Meaning> {
        let key = (std::ptr::from_ref(info).addr(), SmallVec::from_slice(args), ty);
        let known = KNOWN.get(&key).map(|known| *known);
        known.unwrap_or_else(|| *KNOWN.entry(key).or_insert_with(|| Meaning::new(info, is_block, args, ty).map(keep)))
    }

    fn new(info: &'static OpInfo, is_block: bool, args: &[Ty], ty: Ty) -> Option<Meaning> {
        let language = language_of(info);
        let row = if is_block { language.block(info.name) } else { language.op(info.name) }?;
        let (mut terms, mut host) = (table::Terms::default(), NoHost);
        let mut elaborator = Elaborator::new(language, &mut terms, &mut host);
        let operands = elaborator.inputs(row, |index| args.get(index).map_or(Sort::U64, |&ty| sort_of(ty)));
        let results = match elaborator.apply(row, &operands, Some(sort_of(ty))).ok()? {
            Item::Pair(first, second) => SmallVec::from([first, second]),
            item => SmallVec::from_slice(&[elaborator.term(&item).ok()?]),
        };
        let requirements = elaborator.requirements;
        let requirement = (!requirements.is_empty()).then(|| terms.all(&requirements));
        let mut inputs = SmallVec::from_iter(operands.aux_int.map(|term| Source::AuxInt(terms.sort(term))));
        for (index, &operand) in operands.aux.iter().chain(&operands.args).enumerate() {
            inputs.push(if terms.sort(operand) == Sort::Mem { Source::Memory } else { Source::Operand(index) });
        }
        let used = terms.reachable(&results);
        let is_plain = |&term: &table::Term| terms.sort(term).bits() <= 128 && !matches!(terms[term], Node::Extern(..));
        let touches_memory = used.iter().any(|&term| terms.sort(term) == Sort::Mem);
        used.iter().all(is_plain).then_some(Meaning { info, terms, inputs, requirement, results, touches_memory })
    }

    /// Whether a broken precondition leaves only the result unspecified. An element at nil counts as undefined.
    pub fn may_be_speculated(&self) -> bool {
        self.info.has("speculative") && self.info.result != Operand::Ptr
    }

    /// Whether a broken precondition may stop the program, as a division by zero does.
    pub fn may_trap(&self) -> bool {
        let divides = |index| matches!(self.terms[table::Term(index)], Node::Binary(Binary::Div | Binary::Rem, ..));
        (0..self.terms.count() as u32).any(divides)
    }

    pub fn writes(&self) -> bool {
        self.results.iter().any(|&result| self.terms.sort(result) == Sort::Mem)
    }

    /// An atomic op has a meaning for one thread, but other threads see it in its place.
    pub fn is_seen_by_other_threads(&self) -> bool {
        self.info.has("atomic") || self.info.has("yields")
    }

    /// Whether its first operand is the address that its aux stands for.
    pub fn takes_address(&self) -> bool {
        self.info.aux != AuxKind::None
    }

    pub fn source(&self, input: u32) -> Source {
        self.inputs[input as usize]
    }

    pub fn aux_bits(sort: Sort, aux_int: i64) -> u128 {
        if sort.is_float() { sort.float_bits(f64::from_bits(aux_int as u64)) } else { aux_int as u128 }
    }

    /// The precondition and the results other than memory, unless a size is not constant. Makes the op's accesses.
    pub fn instantiate(
        &self,
        machine: &mut dyn Machine,
        aux_int: i64,
        operands: &[Term],
    ) -> Option<(Option<Term>, SmallVec<[Term; 2]>)> {
        let known = SmallVec::from_elem(None, self.terms.count());
        let mut instance = Instance { meaning: self, machine, aux_int, operands, known };
        let requirement = match self.requirement {
            Some(requirement) => Some(instance.term(requirement)?),
            None => None,
        };
        let mut results = SmallVec::new();
        for &result in &self.results {
            if self.terms.sort(result) == Sort::Mem {
                instance.write(result)?
            } else {
                results.push(instance.term(result)?)
            }
        }
        Some((requirement, results))
    }
}

/// A name for bits that nothing specifies.
const UNSPECIFIED: u64 = 1 << 63;

/// A register at another width. The bits above those that are defined are unknown.
pub fn resize(terms: &mut Terms, register: Term, width: u32) -> Term {
    let Some(missing @ 1..) = width.checked_sub(terms.width(register)) else {
        return terms.extract(register, 0, width);
    };
    let upper = terms.apply(Operator::Opaque(UNSPECIFIED), &[register], missing);
    terms.concat(&[register, upper])
}

struct Instance<'a> {
    meaning: &'a Meaning,
    machine: &'a mut dyn Machine,
    aux_int: i64,
    operands: &'a [Term],
    known: SmallVec<[Option<Term>; 24]>,
}

impl Instance<'_> {
    fn write(&mut self, memory: table::Term) -> Option<()> {
        match self.meaning.terms[memory] {
            Node::Input(_) => {}
            Node::Store { mem, address, value } => {
                let (address, value) = (self.address(address)?, self.term(value)?);
                self.write(mem)?;
                self.machine.store(address, value);
            }
            Node::Copy { mem, to, from, size } => {
                let (to, from, size) = (self.address(to)?, self.address(from)?, self.size(size)?);
                self.write(mem)?;
                self.machine.copy(to, Some(from), size);
            }
            Node::Clear { mem, address, size } => {
                let (address, size) = (self.address(address)?, self.size(size)?);
                self.write(mem)?;
                self.machine.copy(address, None, size);
            }
            _ => return None,
        }
        Some(())
    }

    /// A meaning extends an address to 64 bits, whatever the size of a word.
    fn address(&mut self, address: table::Term) -> Option<Term> {
        let extended = self.term(address)?;
        Some(self.machine.terms().extract(extended, 0, word_bits()))
    }

    fn size(&mut self, size: table::Term) -> Option<u64> {
        let size = self.term(size)?;
        u32::try_from(self.machine.terms().as_const(size)?).ok().map(u64::from)
    }

    fn term(&mut self, term: table::Term) -> Option<Term> {
        if self.known[term.0 as usize].is_none() {
            self.known[term.0 as usize] = Some(self.build(term)?);
        }
        self.known[term.0 as usize]
    }

    fn build(&mut self, term: table::Term) -> Option<Term> {
        let table = &self.meaning.terms;
        let (to, width) = (table.sort(term), width_of(table.sort(term)));
        if let Some((idiom, operands)) = idioms::flag(table, term) {
            let operands = [self.term(operands[0])?, self.term(operands[1])?, self.term(operands[2])?];
            if let flag @ Some(_) = idiom.term(self.machine.terms(), operands) {
                return flag;
            }
        }
        Some(match table[term] {
            Node::Const(bits) => self.machine.terms().constant(bits, width),
            Node::Input(index) => match self.meaning.source(index) {
                Source::AuxInt(sort) => self.machine.terms().constant(Meaning::aux_bits(sort, self.aux_int), width),
                Source::Operand(index) => resize(self.machine.terms(), self.operands[index], width),
                Source::Memory => return None,
            },
            Node::Unspecified(index) => {
                let name = std::ptr::from_ref(self.meaning.info).addr() as u64 + (u64::from(index) << 48);
                self.machine.terms().apply(Operator::Opaque(UNSPECIFIED | name), self.operands, width)
            }
            Node::Unary(op, x) => {
                let operand = self.term(x)?;
                unary(self.machine.terms(), op, operand, table.sort(x), to)
            }
            Node::Binary(op, x, y) => {
                let y =
                    if matches!(op, Binary::Shl | Binary::Shr) { idioms::unclamped(table, y).unwrap_or(y) } else { y };
                let operands = [self.term(x)?, self.term(y)?];
                binary(self.machine.terms(), op, operands, table.sort(x))
            }
            Node::Ite(condition, yes, no) => {
                let condition = self.term(condition)?;
                match self.machine.terms().as_const(condition) {
                    Some(holds) => self.term(if holds == 1 { yes } else { no })?,
                    None => {
                        let (yes, no) = (self.term(yes)?, self.term(no)?);
                        self.machine.terms().ite(condition, yes, no)
                    }
                }
            }
            Node::Fma(x, y, z) => {
                let (x, y, z) = (self.term(x)?, self.term(y)?, self.term(z)?);
                let operator = Operator::Float { rounding: Rounding::Fma, from: to, to };
                self.machine.terms().apply(operator, &[x.min(y), x.max(y), z], width)
            }
            Node::Load(memory, address) if matches!(table[memory], Node::Input(_)) => {
                let address = self.address(address)?;
                self.machine.load(address, width)
            }
            _ => return None,
        })
    }
}

pub fn unary(terms: &mut Terms, op: Unary, x: Term, from: Sort, to: Sort) -> Term {
    let width = width_of(to);
    match op {
        Unary::Neg if from.is_float() => {
            let sign = terms.constant(1 << (width - 1), width);
            terms.bitwise(Operator::Xor, x, sign)
        }
        Unary::Neg => terms.combine(&[(x, u128::MAX)]),
        Unary::Not => terms.not(x),
        Unary::Ctz | Unary::Clz | Unary::Popcount => terms.apply(Operator::Count(op), &[x], width),
        Unary::Bswap => {
            let bytes: SmallVec<[Term; 8]> = (0..width / 8).rev().map(|index| terms.extract(x, 8 * index, 8)).collect();
            terms.concat(&bytes)
        }
        Unary::IsNan => terms.is_nan(x),
        Unary::Reinterpret => x,
        Unary::Convert if !from.is_float() && !to.is_float() => match width <= terms.width(x) {
            true => terms.extract(x, 0, width),
            false if from.is_signed() => terms.sign_extend(x, width),
            false => terms.zero_extend(x, width),
        },
        _ => terms.apply(Operator::Float { rounding: Rounding::Unary(op), from, to }, &[x], width),
    }
}

/// That of a constant power of two. To divide by one and to multiply by the other is to round the same number.
fn exact_reciprocal(terms: &mut Terms, divisor: Term, sort: Sort) -> Option<Term> {
    let divisor = sort.float(terms.as_const(divisor)?);
    let (is_power, reciprocal) = (divisor.is_normal() && divisor.to_bits() << 12 == 0, sort.float_bits(1.0 / divisor));
    (is_power && sort.float(reciprocal) * divisor == 1.0).then(|| terms.constant(reciprocal, sort.bits()))
}

/// Only the bits of a NaN could tell these forms apart, and all NaNs count as equal.
fn float_binary(terms: &mut Terms, op: Binary, [x, y]: [Term; 2], sort: Sort) -> Term {
    let beside = |terms: &Terms, number: f64| {
        let is_number = |term| terms.as_const(term) == Some(sort.float_bits(number));
        [(x, y), (y, x)].into_iter().find(|&(_, other)| is_number(other)).map(|(own, _)| own)
    };
    match op {
        Binary::Eq | Binary::Less | Binary::Leq => {
            let (are_numbers, ranks) = terms.float_order(x, y);
            let ordered = binary(terms, op, ranks, Sort::signed(sort.bits()));
            terms.and(are_numbers, ordered)
        }
        Binary::Div if let Some(factor) = exact_reciprocal(terms, y, sort) => {
            float_binary(terms, Binary::Mul, [x, factor], sort)
        }
        Binary::Mul if let Some(other) = beside(terms, 1.0) => other,
        Binary::Mul if let Some(other) = beside(terms, 2.0) => float_binary(terms, Binary::Add, [other; 2], sort),
        Binary::Add if let Some(other) = beside(terms, -0.0) => other,
        Binary::Sub => {
            let negated = unary(terms, Unary::Neg, y, sort, sort);
            float_binary(terms, Binary::Add, [x, negated], sort)
        }
        _ => {
            let operands = if op == Binary::Div { [x, y] } else { [x.min(y), x.max(y)] };
            let operator = Operator::Float { rounding: Rounding::Binary(op), from: sort, to: sort };
            terms.apply(operator, &operands, sort.bits())
        }
    }
}

pub fn binary(terms: &mut Terms, op: Binary, [x, y]: [Term; 2], sort: Sort) -> Term {
    let signed = sort.is_signed();
    match op {
        _ if sort.is_float() => float_binary(terms, op, [x, y], sort),
        Binary::Add => terms.add(x, y),
        Binary::Sub => terms.subtract(x, y),
        Binary::Mul => terms.multiply(x, y),
        Binary::Div => terms.divide(x, y, signed),
        Binary::Rem => terms.remainder(x, y, signed),
        Binary::And => terms.and(x, y),
        Binary::Or => terms.or(x, y),
        Binary::Xor => terms.bitwise(Operator::Xor, x, y),
        Binary::Shl => terms.shift_left(x, y),
        Binary::Shr => terms.shift_right(x, y, signed),
        Binary::Eq => terms.equal(x, y),
        Binary::Less => terms.less(x, y, signed),
        Binary::Leq => terms.at_most(x, y, signed),
    }
}
