//! Evaluates terms at many inputs at once, in loops that the processor's vector unit can run.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms, Unary};

/// Enough to hide the cost of choosing an operation, and few enough to stay in the cache.
pub const LANES: usize = 1024;

/// An unsigned integer that holds the bits of any term in the columns, zero-extended.
pub trait Lane {
    type Bits: Copy
        + Ord
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + Mul<Output = Self::Bits>
        + Div<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;

    fn truncate(bits: u64) -> Self::Bits;
    fn widen(bits: Self::Bits) -> u64;
}

macro_rules! lanes {
    ($($lane:ty)*) => {$(
        impl Lane for $lane {
            type Bits = Wrapping<$lane>;

            #[inline(always)]
            fn truncate(bits: u64) -> Self::Bits {
                Wrapping(bits as $lane)
            }

            #[inline(always)]
            fn widen(bits: Self::Bits) -> u64 {
                bits.0.into()
            }
        }
    )*};
}
lanes!(u16 u32 u64);

/// Whether [`Columns::compute`] can. The `running` terms are those that differ from lane to lane.
pub fn can_compute(terms: &Terms, term: Term, running: &[Term]) -> bool {
    let is_float = |term| terms.sort(term).is_float();
    match terms[term] {
        Node::Input(_) if is_float(term) => return true,
        Node::Unary(Unary::Sqrt | Unary::IsNan | Unary::Reinterpret, _) => return true,
        Node::Unary(Unary::Convert, x) if is_float(x) && is_float(term) => return true,
        _ => {}
    }
    let fits = |term| matches!(terms.sort(term), Sort::Bool | Sort::Int { bits: ..=64, .. });
    let is_known = match terms[term] {
        Node::Binary(Binary::Shl | Binary::Shr, _, count) => !running.contains(&count),
        Node::Input(_) | Node::Binary(..) | Node::Ite(..) => true,
        Node::Unary(op, _) => matches!(op, Unary::Neg | Unary::Not | Unary::Convert),
        _ => false,
    };
    is_known && fits(term) && terms[term].operands().into_iter().all(fits)
}

/// A column of values for each term.
pub struct Columns<'a, T: Lane> {
    terms: &'a Terms,
    columns: Vec<[T::Bits; LANES]>,
}

impl<'a, T: Lane> Columns<'a, T> {
    pub fn new(terms: &'a Terms) -> Self {
        Columns { terms, columns: vec![[T::truncate(0); LANES]; terms.count()] }
    }

    pub fn get(&self, term: Term, lane: usize) -> u64 {
        T::widen(self.columns[term.0 as usize][lane])
    }

    pub fn fill(&mut self, term: Term, bits: u64) {
        self.columns[term.0 as usize].fill(T::truncate(bits));
    }

    pub fn count_from(&mut self, term: Term, start: u64) {
        let (start, mask) = (T::truncate(start), T::truncate(self.terms.sort(term).mask() as u64));
        for (lane, bits) in self.columns[term.0 as usize].iter_mut().enumerate() {
            *bits = (start + T::truncate(lane as u64)) & mask;
        }
    }

    /// Of a term that is true or false.
    pub fn first_zero(&self, term: Term) -> Option<usize> {
        let (column, zero) = (&self.columns[term.0 as usize], T::truncate(0));
        // Unlike a search, this has no branch for each lane.
        if column.iter().fold(T::truncate(1), |all, &bits| all & bits) != zero {
            return None;
        }
        column.iter().position(|&bits| bits == zero)
    }

    /// From the columns of its operands.
    pub fn compute(&mut self, term: Term) {
        let (operands, rest) = self.columns.split_at_mut(term.0 as usize);
        let (column, node) = (&mut rest[0], &self.terms[term]);
        let (x, y) = match *node {
            Node::Unary(_, x) => (x, x),
            Node::Binary(_, x, y) | Node::Ite(_, x, y) => (x, y),
            _ => unreachable!("{node:?} has no operands"),
        };
        let (sort, mask) = (self.terms.sort(x), T::truncate(self.terms.sort(term).mask() as u64));
        let (xs, ys, zero) = (&operands[x.0 as usize], &operands[y.0 as usize], T::truncate(0));
        // Flipping this bit adds 2ⁿ⁻¹ to a signed number, which makes it an unsigned one in the same order.
        let sign = T::truncate(u64::from(sort.is_signed()) << (sort.bits() - 1));
        let (count, width) = (T::widen(ys[0]), u64::from(sort.bits()));
        let truth = |holds: bool| T::truncate(holds.into());
        let quotient = |x: T::Bits, y: T::Bits| {
            let (x_sign, y_sign) = (zero - truth(x & sign != zero), zero - truth(y & sign != zero));
            let (x, y) = (((x ^ x_sign) - x_sign) & mask, ((y ^ y_sign) - y_sign) & mask);
            if y == zero { zero } else { ((x / y) ^ x_sign ^ y_sign) - (x_sign ^ y_sign) }
        };
        macro_rules! each {
            (|$x:pat_param, $y:pat_param| $result:expr) => {
                for (bits, (&$x, &$y)) in column.iter_mut().zip(xs.iter().zip(ys)) {
                    *bits = $result & mask;
                }
            };
        }
        let (single, double) = (|x| f32::from_bits(T::widen(x) as u32), |x| f64::from_bits(T::widen(x)));
        let (of_single, of_double) = (|x: f32| T::truncate(x.to_bits().into()), |x: f64| T::truncate(x.to_bits()));
        match *node {
            Node::Unary(Unary::Reinterpret, _) => *column = *xs,
            Node::Unary(Unary::IsNan, _) if width == 32 => each!(|x, _| truth(single(x).is_nan())),
            Node::Unary(Unary::IsNan, _) => each!(|x, _| truth(double(x).is_nan())),
            Node::Unary(Unary::Sqrt, _) if width == 32 => each!(|x, _| of_single(single(x).sqrt())),
            Node::Unary(Unary::Sqrt, _) => each!(|x, _| of_double(double(x).sqrt())),
            Node::Unary(Unary::Convert, _) if sort.is_float() && width == 32 => {
                each!(|x, _| of_double(single(x).into()))
            }
            Node::Unary(Unary::Convert, _) if sort.is_float() => each!(|x, _| of_single(double(x) as f32)),
            Node::Unary(Unary::Neg, _) => each!(|x, _| zero - x),
            Node::Unary(Unary::Not, _) => each!(|x, _| x ^ mask),
            Node::Unary(Unary::Convert, _) => each!(|x, _| (x ^ sign) - sign),
            Node::Binary(Binary::Add, ..) => each!(|x, y| x + y),
            Node::Binary(Binary::Sub, ..) => each!(|x, y| x - y),
            Node::Binary(Binary::Mul, ..) => each!(|x, y| x * y),
            Node::Binary(Binary::Div, ..) if sign == zero => each!(|x, y| if y == zero { zero } else { x / y }),
            Node::Binary(Binary::Rem, ..) if sign == zero => each!(|x, y| if y == zero { zero } else { x - x / y * y }),
            Node::Binary(Binary::Div, ..) => each!(|x, y| quotient(x, y)),
            Node::Binary(Binary::Rem, ..) => each!(|x, y| if y == zero { zero } else { x - quotient(x, y) * y }),
            Node::Binary(Binary::And, ..) => each!(|x, y| x & y),
            Node::Binary(Binary::Or, ..) => each!(|x, y| x | y),
            Node::Binary(Binary::Xor, ..) => each!(|x, y| x ^ y),
            Node::Binary(Binary::Shr, ..) if sort.is_signed() => {
                let count = count.min(width - 1) as usize;
                each!(|x, _| ((x ^ sign) >> count) - (sign >> count))
            }
            Node::Binary(Binary::Shl | Binary::Shr, ..) if count >= width => column.fill(zero),
            Node::Binary(Binary::Shl, ..) => each!(|x, _| x << count as usize),
            Node::Binary(Binary::Shr, ..) => each!(|x, _| x >> count as usize),
            Node::Binary(Binary::Eq, ..) => each!(|x, y| truth(x == y)),
            Node::Binary(Binary::Less, ..) => each!(|x, y| truth(x ^ sign < y ^ sign)),
            Node::Binary(Binary::Leq, ..) => each!(|x, y| truth(x ^ sign <= y ^ sign)),
            Node::Ite(condition, ..) => {
                for (lane, &condition) in operands[condition.0 as usize].iter().enumerate() {
                    column[lane] = if condition == zero { ys[lane] } else { xs[lane] };
                }
            }
            _ => unreachable!("columns cannot compute {node:?}"),
        }
    }
}
