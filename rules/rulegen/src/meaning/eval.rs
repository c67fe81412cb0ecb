//! Evaluates terms on concrete inputs.

use std::rc::Rc;

use super::{Binary, Node, Sort, Term, Terms, Unary};

/// A copy or a clear of more bytes than this is treated as a fault.
const MAX_BLOCK: u128 = 1 << 24;

/// What the terms do not say.
pub trait World {
    fn input(&mut self, index: u32) -> u128;
    fn unspecified(&mut self, index: u32) -> u128;
    /// A byte of the memory that is input `mem`, or `None` for a fault.
    fn byte(&mut self, mem: u32, address: u64) -> Option<u8>;
}

#[derive(Clone, Debug)]
pub enum Datum {
    Bits(u128),
    /// An input, and the bytes written over it, in order.
    Mem(u32, Rc<Vec<(u64, u8)>>),
}

/// Evaluates each term at most once, and only the arm of an `ite` that is chosen. `None` is a fault.
pub struct Evaluator<'a> {
    terms: &'a Terms,
    world: &'a mut dyn World,
    known: Vec<Option<Datum>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(terms: &'a Terms, world: &'a mut dyn World) -> Self {
        Evaluator { terms, world, known: vec![None; terms.count()] }
    }

    pub fn bits(&mut self, term: Term) -> Option<u128> {
        if let Datum::Bits(bits) = self.datum(term)? { Some(bits) } else { None }
    }

    pub fn datum(&mut self, term: Term) -> Option<Datum> {
        if self.known[term.0 as usize].is_none() {
            self.known[term.0 as usize] = Some(self.compute(term)?);
        }
        self.known[term.0 as usize].clone()
    }

    fn compute(&mut self, term: Term) -> Option<Datum> {
        let (terms, sort) = (self.terms, self.terms.sort(term));
        let bits = match terms[term] {
            Node::Const(bits) => bits,
            Node::Input(index) if sort == Sort::Mem => return Some(Datum::Mem(index, Rc::default())),
            Node::Input(index) => self.world.input(index),
            Node::Unspecified(index) => self.world.unspecified(index),
            Node::Unary(op, x) => unary(op, self.bits(x)?, terms.sort(x), sort),
            Node::Binary(op, x, y) => binary(op, self.bits(x)?, self.bits(y)?, terms.sort(x)),
            Node::Ite(condition, x, y) => {
                let chosen = if self.bits(condition)? != 0 { x } else { y };
                return self.datum(chosen);
            }
            Node::Fma(x, y, z) => fma([self.bits(x)?, self.bits(y)?, self.bits(z)?], sort),
            Node::Load(mem, address) => {
                let bytes = self.read(mem, address, u128::from(sort.bits() / 8))?;
                bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
            }
            Node::Store { mem, address, value } => {
                let bytes = self.bits(value)?.to_le_bytes();
                return self.write(mem, address, &bytes[..terms.sort(value).bits() as usize / 8]);
            }
            Node::Copy { mem, to, from, size } => {
                let size = self.bits(size).filter(|&size| size <= MAX_BLOCK)?;
                let bytes = self.read(mem, from, size)?;
                return self.write(mem, to, &bytes);
            }
            Node::Clear { mem, address, size } => {
                let size = self.bits(size).filter(|&size| size <= MAX_BLOCK)?;
                return self.write(mem, address, &vec![0; size as usize]);
            }
            Node::Extern(..) => return None,
        };
        Some(Datum::Bits(bits & sort.mask()))
    }

    fn read(&mut self, mem: Term, address: Term, size: u128) -> Option<Vec<u8>> {
        let (Datum::Mem(input, writes), start) = (self.datum(mem)?, self.bits(address)? as u64) else { return None };
        let byte = |address| match writes.iter().rfind(|(written, _)| *written == address) {
            Some(&(_, byte)) => Some(byte),
            None => self.world.byte(input, address),
        };
        (0..size as u64).map(|offset| start.wrapping_add(offset)).map(byte).collect()
    }

    fn write(&mut self, mem: Term, address: Term, bytes: &[u8]) -> Option<Datum> {
        let (Datum::Mem(input, mut writes), start) = (self.datum(mem)?, self.bits(address)? as u64) else {
            return None;
        };
        Rc::make_mut(&mut writes)
            .extend(bytes.iter().zip(0..).map(|(&byte, offset)| (start.wrapping_add(offset), byte)));
        Some(Datum::Mem(input, writes))
    }
}

impl Sort {
    /// The number that the bits of an integer stand for, modulo 2^128.
    pub fn extend(self, bits: u128) -> i128 {
        let spare = if self.is_signed() { 128 - self.bits() } else { 0 };
        ((bits << spare) as i128) >> spare
    }

    pub fn float(self, bits: u128) -> f64 {
        if self.bits() == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
    }

    pub fn float_bits(self, value: f64) -> u128 {
        if self.bits() == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
    }
}

// Arithmetic on 32-bit floats is done in 64 bits and rounded again. That is exact for `+ - * /` and `sqrt`, since
// 53 >= 2*24 + 2, but not for `fma` or for conversions from integers.

fn fma(operands: [u128; 3], sort: Sort) -> u128 {
    let [x, y, z] = operands.map(|bits| sort.float(bits));
    sort.float_bits(if sort.bits() == 32 { (x as f32).mul_add(y as f32, z as f32).into() } else { x.mul_add(y, z) })
}

pub(super) fn unary(op: Unary, x: u128, from: Sort, to: Sort) -> u128 {
    let spare = 128 - from.bits();
    let float = |f: fn(f64) -> f64| to.float_bits(f(from.float(x)));
    match op {
        Unary::Neg if from.is_float() => x ^ 1 << (from.bits() - 1),
        Unary::Neg => x.wrapping_neg(),
        Unary::Not => !x,
        Unary::Ctz => x.trailing_zeros().min(from.bits()).into(),
        Unary::Clz => (x.leading_zeros() - spare).into(),
        Unary::Popcount => x.count_ones().into(),
        Unary::Bswap => x.swap_bytes() >> spare,
        Unary::Sqrt => float(f64::sqrt),
        Unary::Floor => float(f64::floor),
        Unary::Ceil => float(f64::ceil),
        Unary::Trunc => float(f64::trunc),
        Unary::RoundEven => float(f64::round_ties_even),
        Unary::IsNan => from.float(x).is_nan().into(),
        Unary::Reinterpret => x,
        Unary::Convert => match (from, to) {
            (Sort::Float { .. }, Sort::Float { .. }) => float(|x| x),
            (Sort::Float { .. }, _) => from.float(x) as i128 as u128,
            (_, Sort::Float { bits: 32 }) => to.float_bits((from.extend(x) as f32).into()),
            (_, Sort::Float { .. }) => to.float_bits(from.extend(x) as f64),
            _ => from.extend(x) as u128,
        },
    }
}

pub(super) fn binary(op: Binary, x: u128, y: u128, sort: Sort) -> u128 {
    if sort.is_float() {
        return float_binary(op, sort.float(x), sort.float(y), sort);
    }
    let (signed, a, b) = (sort.is_signed(), sort.extend(x), sort.extend(y));
    match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div | Binary::Rem if y == 0 => 0,
        Binary::Div if signed => a.wrapping_div(b) as u128,
        Binary::Rem if signed => a.wrapping_rem(b) as u128,
        Binary::Div => x / y,
        Binary::Rem => x % y,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shr if signed => (a >> y.min(127)) as u128,
        Binary::Shl | Binary::Shr if y > 127 => 0,
        Binary::Shl => x << y,
        Binary::Shr => x >> y,
        Binary::Eq => (x == y).into(),
        Binary::Less => if signed { a < b } else { x < y }.into(),
        Binary::Leq => if signed { a <= b } else { x <= y }.into(),
    }
}

fn float_binary(op: Binary, x: f64, y: f64, sort: Sort) -> u128 {
    match op {
        Binary::Add => sort.float_bits(x + y),
        Binary::Sub => sort.float_bits(x - y),
        Binary::Mul => sort.float_bits(x * y),
        Binary::Div => sort.float_bits(x / y),
        Binary::Eq => (x == y).into(),
        Binary::Less => (x < y).into(),
        Binary::Leq => (x <= y).into(),
        _ => unreachable!("the elaborator allows no {op:?} on floats"),
    }
}
