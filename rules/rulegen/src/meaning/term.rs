//! A graph of typed terms, shared and folded as it is built.

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

use super::eval;
use crate::table::AuxIntKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    Mem,
    /// Something of the graph, such as a value or a type, that only a [`super::Host`] understands.
    Opaque(&'static str),
}

impl Sort {
    pub const U8: Sort = Sort::unsigned(8);
    pub const U64: Sort = Sort::unsigned(64);
    pub const I64: Sort = Sort::signed(64);
    pub const VECTOR: Sort = Sort::unsigned(128);

    pub const fn signed(bits: u32) -> Sort {
        Sort::Int { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Sort {
        Sort::Int { bits, signed: false }
    }

    /// The sort of a Go type.
    pub fn named(name: &str) -> Option<Sort> {
        let width = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits));
        match name {
            "bool" => Some(Sort::Bool),
            "int" | "ValAndOff" => Some(Sort::I64),
            "uint" | "uintptr" => Some(Sort::U64),
            "byte" => Some(Sort::U8),
            "float32" => Some(Sort::Float { bits: 32 }),
            "float64" => Some(Sort::Float { bits: 64 }),
            _ => width("int").map(Sort::signed).or_else(|| width("uint").map(Sort::unsigned)),
        }
    }

    pub fn of_aux_int(kind: AuxIntKind) -> Sort {
        match kind {
            AuxIntKind::Bool => Sort::Bool,
            AuxIntKind::Int8 => Sort::signed(8),
            AuxIntKind::Int16 => Sort::signed(16),
            AuxIntKind::Int32 => Sort::signed(32),
            AuxIntKind::Int64 | AuxIntKind::ValAndOff => Sort::I64,
            AuxIntKind::Uint8 => Sort::U8,
            AuxIntKind::Uint64 => Sort::U64,
            AuxIntKind::Float32 => Sort::Float { bits: 32 },
            AuxIntKind::Float64 => Sort::Float { bits: 64 },
        }
    }

    /// The bits that it takes in memory.
    pub fn bits(self) -> u32 {
        match self {
            Sort::Bool => 8,
            Sort::Int { bits, .. } | Sort::Float { bits } => bits,
            Sort::Mem | Sort::Opaque(_) => 0,
        }
    }

    /// The bits that a value of this sort may have set.
    pub fn mask(self) -> u128 {
        if self == Sort::Bool { 1 } else { u128::MAX >> ((128 - self.bits()) % 128) }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Sort::Int { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Sort::Int { signed: true, .. })
    }

    pub fn is_float(self) -> bool {
        matches!(self, Sort::Float { .. })
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sort::Bool => f.write_str("bool"),
            Sort::Int { bits, signed } => write!(f, "{}int{bits}", if *signed { "" } else { "u" }),
            Sort::Float { bits } => write!(f, "float{bits}"),
            Sort::Mem => f.write_str("memory"),
            Sort::Opaque(name) => f.write_str(name),
        }
    }
}

/// A term's operands have lower numbers than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    /// Of a `bool` or of each bit.
    Not,
    Ctz,
    Clz,
    Popcount,
    Bswap,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    IsNan,
    /// Go's conversion to the term's sort. A float must fit its integer.
    Convert,
    /// Between a float and the unsigned integer of its bits.
    Reinterpret,
}

/// Both operands have one sort. Integer division by zero gives zero; a shift count is unsigned and may be large.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Less,
    Leq,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits, zero-extended.
    Const(u128),
    Input(u32),
    /// Any value. The number tells it from the others.
    Unspecified(u32),
    Unary(Unary, Term),
    Binary(Binary, Term, Term),
    Ite(Term, Term, Term),
    Fma(Term, Term, Term),
    /// An unsigned integer, from memory and an address.
    Load(Term, Term),
    Store {
        mem: Term,
        address: Term,
        value: Term,
    },
    /// Reads all of the source before it writes.
    Copy {
        mem: Term,
        to: Term,
        from: Term,
        size: Term,
    },
    Clear {
        mem: Term,
        address: Term,
        size: Term,
    },
    /// A host's own: Rust in which `#0`, `#1` stand for the operands.
    Extern(String, Vec<Term>),
}

impl Node {
    pub fn operands(&self) -> Vec<Term> {
        match *self {
            Node::Const(_) | Node::Input(_) | Node::Unspecified(_) => Vec::new(),
            Node::Unary(_, x) => vec![x],
            Node::Binary(_, x, y) | Node::Load(x, y) => vec![x, y],
            Node::Ite(x, y, z) | Node::Fma(x, y, z) => vec![x, y, z],
            Node::Store { mem, address, value: last } | Node::Clear { mem, address, size: last } => {
                vec![mem, address, last]
            }
            Node::Copy { mem, to, from, size } => vec![mem, to, from, size],
            Node::Extern(_, ref operands) => operands.clone(),
        }
    }

    pub fn map(&self, mut f: impl FnMut(Term) -> Term) -> Node {
        match *self {
            Node::Const(_) | Node::Input(_) | Node::Unspecified(_) => self.clone(),
            Node::Unary(op, x) => Node::Unary(op, f(x)),
            Node::Binary(op, x, y) => Node::Binary(op, f(x), f(y)),
            Node::Ite(x, y, z) => Node::Ite(f(x), f(y), f(z)),
            Node::Fma(x, y, z) => Node::Fma(f(x), f(y), f(z)),
            Node::Load(mem, address) => Node::Load(f(mem), f(address)),
            Node::Store { mem, address, value } => Node::Store { mem: f(mem), address: f(address), value: f(value) },
            Node::Copy { mem, to, from, size } => Node::Copy { mem: f(mem), to: f(to), from: f(from), size: f(size) },
            Node::Clear { mem, address, size } => Node::Clear { mem: f(mem), address: f(address), size: f(size) },
            Node::Extern(ref code, ref operands) => {
                Node::Extern(code.clone(), operands.iter().map(|&x| f(x)).collect())
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Terms {
    nodes: Vec<(Node, Sort)>,
    known: HashMap<(Node, Sort), Term>,
    inputs: u32,
}

impl Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].0
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.0 as usize].1
    }

    pub fn as_const(&self, term: Term) -> Option<u128> {
        if let Node::Const(bits) = self[term] { Some(bits) } else { None }
    }

    /// The terms that `roots` are made of, operands first.
    pub fn reachable(&self, roots: &[Term]) -> Vec<Term> {
        let mut seen = vec![false; self.count()];
        let mut stack = roots.to_vec();
        while let Some(term) = stack.pop() {
            if !std::mem::replace(&mut seen[term.0 as usize], true) {
                stack.extend(self[term].operands());
            }
        }
        (0..self.count() as u32).map(Term).filter(|term| seen[term.0 as usize]).collect()
    }

    pub fn add(&mut self, node: Node, sort: Sort) -> Term {
        if let Some(simpler) = self.simplified(&node, sort) {
            return simpler;
        }
        let next = Term(self.nodes.len() as u32);
        let term = *self.known.entry((node.clone(), sort)).or_insert(next);
        if term == next {
            self.nodes.push((node, sort));
        }
        term
    }

    fn simplified(&mut self, node: &Node, sort: Sort) -> Option<Term> {
        match *node {
            Node::Unary(Unary::Convert, x) if self.sort(x) == sort => Some(x),
            Node::Unary(op, x) => match self[x] {
                Node::Const(bits) => Some(self.constant(eval::unary(op, bits, self.sort(x), sort), sort)),
                Node::Unary(Unary::Reinterpret, y) if op == Unary::Reinterpret => Some(y),
                // Narrowing an integer that was widened, or whose sign was changed, skips that step.
                Node::Unary(Unary::Convert, y)
                    if op == Unary::Convert
                        && [sort, self.sort(x), self.sort(y)].iter().all(|sort| sort.is_int())
                        && sort.bits() <= self.sort(x).bits() =>
                {
                    Some(self.convert(y, sort))
                }
                _ => None,
            },
            Node::Binary(op, x, y) => match (op, self.as_const(x), self.as_const(y)) {
                (_, Some(a), Some(b)) => Some(self.constant(eval::binary(op, a, b, self.sort(x)), sort)),
                (Binary::And, Some(0), _) | (Binary::Or | Binary::Xor, _, Some(0)) => Some(x),
                (Binary::And, _, Some(0)) | (Binary::Or | Binary::Xor, Some(0), _) => Some(y),
                (Binary::Or, Some(1), _) | (Binary::And, _, Some(1)) if sort == Sort::Bool => Some(x),
                (Binary::Or, _, Some(1)) | (Binary::And, Some(1), _) if sort == Sort::Bool => Some(y),
                (Binary::Add | Binary::Sub | Binary::Shl | Binary::Shr, _, Some(0)) if sort.is_int() => Some(x),
                (Binary::Eq, ..) if x == y && !self.sort(x).is_float() => Some(self.truth(true)),
                _ => None,
            },
            Node::Ite(_, x, y) if x == y => Some(x),
            Node::Ite(condition, x, y) => self.as_const(condition).map(|holds| if holds != 0 { x } else { y }),
            _ => None,
        }
    }

    pub fn constant(&mut self, bits: u128, sort: Sort) -> Term {
        self.add(Node::Const(bits & sort.mask()), sort)
    }

    pub fn truth(&mut self, holds: bool) -> Term {
        self.constant(holds.into(), Sort::Bool)
    }

    /// Inputs are numbered from 0 as they are made.
    pub fn input(&mut self, sort: Sort) -> Term {
        self.inputs += 1;
        self.add(Node::Input(self.inputs - 1), sort)
    }

    pub fn unspecified(&mut self, sort: Sort) -> Term {
        self.add(Node::Unspecified(self.count() as u32), sort)
    }

    pub fn unary(&mut self, op: Unary, x: Term) -> Term {
        let sort = match (op, self.sort(x)) {
            (Unary::IsNan, _) => Sort::Bool,
            (Unary::Reinterpret, Sort::Float { bits }) => Sort::unsigned(bits),
            (Unary::Reinterpret, sort) => Sort::Float { bits: sort.bits() },
            (_, sort) => sort,
        };
        self.add(Node::Unary(op, x), sort)
    }

    pub fn binary(&mut self, op: Binary, x: Term, y: Term) -> Term {
        let sort = if matches!(op, Binary::Eq | Binary::Less | Binary::Leq) { Sort::Bool } else { self.sort(x) };
        self.add(Node::Binary(op, x, y), sort)
    }

    /// An operation with a constant on its right.
    pub fn with_constant(&mut self, op: Binary, x: Term, bits: u128) -> Term {
        let y = self.constant(bits, self.sort(x));
        self.binary(op, x, y)
    }

    pub fn negation(&mut self, x: Term) -> Term {
        self.unary(Unary::Not, x)
    }

    pub fn all(&mut self, conditions: &[Term]) -> Term {
        let start = self.truth(true);
        conditions.iter().fold(start, |so_far, &next| self.binary(Binary::And, so_far, next))
    }

    pub fn ite(&mut self, condition: Term, x: Term, y: Term) -> Term {
        self.add(Node::Ite(condition, x, y), self.sort(x))
    }

    pub fn convert(&mut self, x: Term, sort: Sort) -> Term {
        self.add(Node::Unary(Unary::Convert, x), sort)
    }

    /// The unsigned integer that memory would hold for a scalar.
    pub fn bits_of(&mut self, x: Term) -> Term {
        let sort = self.sort(x);
        if sort.is_float() { self.unary(Unary::Reinterpret, x) } else { self.convert(x, Sort::unsigned(sort.bits())) }
    }

    /// The scalar in the low bits of an integer.
    pub fn scalar_in(&mut self, bits: Term, sort: Sort) -> Term {
        let low = self.convert(bits, Sort::unsigned(sort.bits()));
        match sort {
            Sort::Float { .. } => self.unary(Unary::Reinterpret, low),
            Sort::Bool => {
                let is_zero = self.with_constant(Binary::Eq, low, 0);
                self.negation(is_zero)
            }
            _ => self.convert(low, sort),
        }
    }

    /// Go's shift: the count may have any integer sort.
    pub fn shift(&mut self, op: Binary, x: Term, count: Term) -> Term {
        let (sort, mut count) = (self.sort(x), self.bits_of(count));
        if self.sort(count).bits() > sort.bits() {
            let limit = self.constant(sort.bits().into(), self.sort(count));
            let is_small = self.binary(Binary::Less, count, limit);
            count = self.ite(is_small, count, limit);
        }
        let count = self.convert(count, sort);
        self.binary(op, x, count)
    }
}
