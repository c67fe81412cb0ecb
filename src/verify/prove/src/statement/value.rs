//! The values that a rule matches or makes, and what guards may ask of them.

use std::collections::HashMap;
use std::rc::Rc;

use ingot_rulegen::meaning::{Binary, Host, Problem, Sort, Term, Terms};
use ingot_rulegen::table::Operand;

use super::Side;
use crate::claim::identical;

const VALUE: Sort = Sort::Opaque("Value");

#[derive(Clone, Debug)]
pub struct Value {
    /// The bits that are defined.
    pub term: Term,
    /// What the rest of its register holds.
    pub junk: Term,
    /// Encoded as `model/graph.ops` says.
    pub ty: Term,
    pub kind: Operand,
    /// It comes from a generic op, or is first used by one.
    pub is_generic: bool,
    pub parts: Option<Rc<[Value; 2]>>,
    /// `None` for a variable.
    pub op: Option<Rc<str>>,
    pub aux_int: Option<Term>,
    pub aux: Option<Term>,
}

impl Value {
    pub fn new(terms: &mut Terms, term: Term, ty: Term, kind: Operand, is_generic: bool) -> Value {
        let junk = terms.input(Sort::U64);
        Value { term, junk, ty, kind, is_generic, parts: None, op: None, aux_int: None, aux: None }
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

/// The few questions that `model/graph.ops` builds the other helpers from.
#[derive(Default)]
pub struct Graph {
    values: HashMap<Term, Value>,
    /// Of the op whose meaning is being read.
    pub result_type: Option<Term>,
    pub side: Side,
}

impl Graph {
    /// The term by which expressions name a value.
    pub fn handle(&mut self, terms: &mut Terms, value: Value) -> Term {
        let handle = terms.input(VALUE);
        self.values.insert(handle, value);
        handle
    }

    pub fn value(&self, handle: Term) -> Option<&Value> {
        self.values.get(&handle)
    }
}

impl Host for Graph {
    fn call(&mut self, terms: &mut Terms, name: &str, args: &[Term]) -> Result<Term, Problem> {
        let unknown = || Problem::Unknown(name.into());
        let values: Option<Vec<&Value>> = args.iter().map(|&arg| self.value(arg)).collect();
        if values.is_none() && name == "==" {
            return Ok(terms.unspecified(Sort::Bool));
        }
        match (name, &values.ok_or_else(unknown)?[..]) {
            ("is_matched", []) => Ok(terms.truth(self.side == Side::Left)),
            ("Type", [value]) => Ok(value.ty),
            ("AuxInt", [value]) => value.aux_int.ok_or_else(unknown),
            ("Aux", [value]) => value.aux.ok_or_else(unknown),
            ("Op", [Value { op: Some(op), .. }]) => Ok(op_number(terms, op)),
            ("Op", [_]) => Ok(terms.unspecified(Sort::I64)),
            ("contents", [value]) => {
                let sort = value.exact_sort(terms).map_or(Sort::U64, |sort| Sort::unsigned(sort.bits()));
                value.read(terms, sort)
            }
            ("==", [x, y]) => {
                let facts = [terms.unspecified(Sort::Bool), x.equals(terms, y)?];
                Ok(terms.all(&facts))
            }
            ("clobber", _) => Ok(terms.truth(true)),
            ("result_type", []) => self.result_type.ok_or_else(unknown),
            (_, []) => {
                let op = name.strip_prefix("Op").ok_or_else(unknown)?;
                Ok(op_number(terms, op.trim_start_matches("AMD64").trim_start_matches("ARM64")))
            }
            _ => Err(unknown()),
        }
    }
}

fn op_number(terms: &mut Terms, name: &str) -> Term {
    let hash = blake3::hash(name.as_bytes());
    terms.constant(hash.as_bytes()[..8].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)), Sort::I64)
}
