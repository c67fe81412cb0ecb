//! Expressions that take their type from where they are used, as Go's constants do.

use std::rc::Rc;

use super::{Binary, Elaborator, Node, Problem, Sort, Term, Unary};

#[derive(Clone, Debug)]
pub enum Untyped {
    Int(i128),
    Float(f64),
    Unary(Unary, Rc<Untyped>),
    Binary(Binary, Rc<Untyped>, Rc<Untyped>),
    /// A constant shifted by a count that is not one.
    Shift(Binary, Rc<Untyped>, Term),
    Ite(Term, Rc<Untyped>, Rc<Untyped>),
    Load(Term, Term),
}

impl Untyped {
    pub fn default_sort(&self) -> Sort {
        if matches!(self, Untyped::Float(_)) { Sort::Float { bits: 64 } } else { Sort::I64 }
    }

    pub fn unary(op: Unary, x: Untyped) -> Untyped {
        match (op, x) {
            (Unary::Neg, Untyped::Int(x)) => Untyped::Int(x.wrapping_neg()),
            (Unary::Neg, Untyped::Float(x)) => Untyped::Float(0.0 - x),
            (Unary::Not, Untyped::Int(x)) => Untyped::Int(!x),
            (_, x) => Untyped::Unary(op, x.into()),
        }
    }

    /// Arithmetic, not a comparison.
    pub fn binary(op: Binary, x: Untyped, y: Untyped) -> Result<Untyped, Problem> {
        let (&Untyped::Int(a), &Untyped::Int(b)) = (&x, &y) else { return Ok(Untyped::Binary(op, x.into(), y.into())) };
        let count = u32::try_from(b).ok();
        let value = match op {
            Binary::Add => a.checked_add(b),
            Binary::Sub => a.checked_sub(b),
            Binary::Mul => a.checked_mul(b),
            Binary::Div => a.checked_div(b),
            Binary::Rem => a.checked_rem(b),
            Binary::And => Some(a & b),
            Binary::Or => Some(a | b),
            Binary::Xor => Some(a ^ b),
            Binary::Shl => count.and_then(|count| a.checked_mul(2i128.checked_pow(count)?)),
            Binary::Shr => count.map(|count| a >> count.min(127)),
            Binary::Eq | Binary::Less | Binary::Leq => None,
        };
        value.map(Untyped::Int).ok_or_else(|| "a constant overflows, or is divided by zero".into())
    }
}

impl Elaborator<'_> {
    pub(super) fn settle(&mut self, untyped: &Untyped, sort: Sort) -> Result<Term, Problem> {
        self.spend()?;
        Ok(match (untyped, sort) {
            (&Untyped::Int(value), Sort::Int { signed, .. }) => {
                if sort.extend(value as u128 & sort.mask()) != value || (value < 0 && !signed) {
                    return Err(format!("{value} does not fit {sort}").into());
                }
                self.terms.constant(value as u128, sort)
            }
            (&Untyped::Int(value), Sort::Float { .. }) => self.terms.constant(sort.float_bits(value as f64), sort),
            (&Untyped::Float(value), Sort::Float { .. }) => self.terms.constant(sort.float_bits(value), sort),
            (Untyped::Unary(op, x), Sort::Int { .. }) => {
                let x = self.settle(x, sort)?;
                self.terms.unary(*op, x)
            }
            (Untyped::Binary(op, x, y), _) => {
                let (x, y) = (self.settle(x, sort)?, self.settle(y, sort)?);
                self.checked_binary(*op, x, y)?
            }
            (Untyped::Shift(op, x, count), Sort::Int { .. }) => {
                let x = self.settle(x, sort)?;
                self.terms.shift(*op, x, *count)
            }
            (Untyped::Ite(condition, x, y), _) => {
                let (x, y) = (self.settle(x, sort)?, self.settle(y, sort)?);
                self.terms.ite(*condition, x, y)
            }
            (&Untyped::Load(mem, address), _) if sort.bits() > 0 => {
                let bits = self.access(Node::Load(mem, address), Sort::unsigned(sort.bits()));
                self.terms.scalar_in(bits, sort)
            }
            _ => return Err(format!("expected {sort}, found a number").into()),
        })
    }
}
