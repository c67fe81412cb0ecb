//! The values that a rule matches or makes.

use std::rc::Rc;

use ingot_rulegen::meaning::{Binary, Problem, Sort, Term, Terms};
use ingot_rulegen::table::Operand;

use crate::claim::identical;

const VALUE: Sort = Sort::Opaque("Value");

/// The term by which expressions name a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueId(pub Term);

impl ValueId {
    pub fn new(terms: &mut Terms) -> ValueId {
        ValueId(terms.input(VALUE))
    }
}

#[derive(Clone, Debug)]
pub struct Value {
    pub id: ValueId,
    /// The bits that are defined.
    pub term: Term,
    /// What the rest of its register holds.
    pub junk: Term,
    /// Encoded as `model/graph.ops` says.
    pub ty: Term,
    /// What a guard is told of its type.
    pub seen_ty: Term,
    pub kind: Operand,
    /// It comes from a generic op, or is first used by one.
    pub is_generic: bool,
    pub parts: Option<Rc<[Value; 2]>>,
    /// What `SelectN` reads of it.
    pub yielded: Option<Rc<Value>>,
    /// `None` for a variable.
    pub op: Option<Rc<str>>,
    pub aux_int: Option<Term>,
    pub aux: Option<Term>,
}

impl Value {
    pub fn new(terms: &mut Terms, term: Term, ty: Term, kind: Operand, is_generic: bool) -> Value {
        let (id, junk) = (ValueId::new(terms), terms.input(Sort::U64));
        let (parts, yielded, op, aux_int, aux) = Default::default();
        Value { id, term, junk, ty, seen_ty: ty, kind, is_generic, parts, yielded, op, aux_int, aux }
    }

    /// Its sort, if its type leaves no choice.
    pub fn exact_sort(&self, terms: &Terms) -> Option<Sort> {
        (self.is_generic && self.kind != Operand::Any).then(|| terms.sort(self.term))
    }

    /// What an op that takes an operand of this sort finds in its register.
    pub fn read(&self, terms: &mut Terms, sort: Sort) -> Result<Term, Problem> {
        let own = terms.sort(self.term);
        if self.parts.is_some() {
            return Err(format!("a pair stands where {sort} is needed").into());
        } else if own == sort {
            return Ok(self.term);
        } else if own.bits() == 0 || sort.bits() == 0 {
            return Err(format!("{own} stands where {sort} is needed").into());
        }
        let mut bits = terms.bits_of(self.term);
        if sort.bits() > own.bits() {
            bits = padded(terms, bits, self.junk);
        }
        Ok(terms.scalar_in(bits, sort))
    }

    /// Whether the two hold the same.
    pub fn equals(&self, terms: &mut Terms, other: &Value) -> Result<Term, Problem> {
        let theirs = other.read(terms, terms.sort(self.term))?;
        Ok(identical(terms, self.term, theirs))
    }
}

/// A whole register, with junk above the bits of `low`.
pub fn padded(terms: &mut Terms, low: Term, junk: Term) -> Term {
    let (width, bits) = (terms.sort(low).bits(), terms.bits_of(low));
    if width == 64 {
        return bits;
    }
    let (low, high) = (terms.convert(bits, Sort::U64), terms.with_constant(Binary::Shl, junk, width.into()));
    terms.binary(Binary::Or, low, high)
}
