//! Terms over bit-vectors and memories, shared and normalised as they are built.
//!
//! Most of what a step changes vanishes here: both forms of a value become one term, and no solver is asked. A truth
//! value has one bit, a float is its bits, and a memory has the width 0.

mod arithmetic;
mod bits;
mod conditions;
mod evaluate;
mod memory;
#[cfg(test)]
pub mod tests;

use std::ops::Index;

use ingot_rulegen::meaning::{Binary, Sort, Unary};
use ingot_ssa::Sym;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub use self::arithmetic::Linear;
pub use self::evaluate::Sample;
pub use self::memory::{Patch, Preserved};
use crate::program::{ObjectId, Side};

/// A term's operands have lower numbers than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

pub type Operands = SmallVec<[Term; 3]>;

/// Counts the events and the loops of a proof, in the order in which it meets them. The entry is 0.
pub type Moment = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A parameter, or a result of an event. If it is passed in memory, its contents.
    Given(Moment, u32),
    /// Shared memory on entry, or after an event.
    Memory(Moment),
    /// A class of a loop's variables, on some iteration.
    Varying(Moment, u32),
    /// What nothing specifies.
    Any(Moment),
    /// The contents of a slot before they are set.
    Undefined(u32),
    /// Any address.
    Probe,
}

/// The start of an object. None is nil, and no two overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Symbol(Sym),
    /// Part of the frame that others can reach, by the name that both sides have for it, with its size.
    Frame(u32, u64),
    Heap(Moment),
    /// An object that only its own side can reach.
    Private(Side, ObjectId),
    /// Stands for any private object of this size, where only the offset matters.
    Room(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Unary(Unary),
    Binary(Binary),
    Fma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Input(Input),
    Address(Place),
    And,
    Or,
    Xor,
    Mul,
    /// By zero, both give zero.
    Div {
        signed: bool,
    },
    Rem {
        signed: bool,
    },
    Shl,
    Shr {
        signed: bool,
    },
    Eq,
    Less {
        signed: bool,
    },
    Ite,
    /// The lowest bits come first.
    Concat,
    Extract {
        low: u32,
    },
    SignExtend,
    /// `Ctz`, `Clz` or `Popcount`.
    Count(Unary),
    Float {
        rounding: Rounding,
        from: Sort,
        to: Sort,
    },
    /// Some function of its operands.
    Opaque(u64),
    /// The address of an immutable copy of its operands.
    Boxed,
    /// From a memory and an address.
    Load,
    /// The memory that is all zeros.
    Zeros,
    /// Takes a memory and an address.
    Clear {
        size: u64,
    },
    /// Takes a memory and an address, and then those of the source.
    Copy {
        size: u64,
    },
    /// What a loop has made of its operand by some iteration.
    Turning(Moment),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(u128),
    Sum(Linear),
    Apply(Operator, Operands),
    Patch(Patch),
}

impl Node {
    pub fn operands(&self) -> Operands {
        match self {
            Node::Const(_) => Operands::new(),
            Node::Sum(sum) => sum.addends.iter().map(|&(term, _)| term).collect(),
            Node::Apply(_, operands) => operands.clone(),
            Node::Patch(patch) => {
                [patch.earlier, patch.base].into_iter().chain(patch.cells.iter().map(|&(_, value)| value)).collect()
            }
        }
    }
}

struct Entry {
    node: Node,
    width: u32,
    /// The latest moment that it speaks of.
    moment: Moment,
    names_private: bool,
}

#[derive(Default)]
pub struct Terms {
    entries: Vec<Entry>,
    known: FxHashMap<(Node, u32), Term>,
    truncations: FxHashMap<(Term, u32), Term>,
    /// By memory, address, width, and whether a pointer is read.
    loads: FxHashMap<(Term, Term, u32, bool), Term>,
    frameless: FxHashMap<Term, Term>,
    pub preserved: Preserved,
    /// Writes to different objects are put in one order. No step needs that, since none reorders them.
    pub sorts_patches: bool,
}

/// Of an address, and of Go's `int`.
pub fn word_bits() -> u32 {
    8 * ingot_ssa::word_size() as u32
}

pub const fn mask(width: u32) -> u128 {
    if width == 0 { 0 } else { u128::MAX >> (128 - width) }
}

/// The number that the bits stand for if they have a sign.
pub const fn signed(bits: u128, width: u32) -> i128 {
    ((bits << (128 - width)) as i128) >> (128 - width)
}

impl Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.entry(term).node
    }
}

impl Terms {
    fn entry(&self, term: Term) -> &Entry {
        &self.entries[term.0 as usize]
    }

    pub fn width(&self, term: Term) -> u32 {
        self.entry(term).width
    }

    /// Whether the address of a private object is part of it.
    pub fn names_private(&self, term: Term) -> bool {
        self.entry(term).names_private
    }

    /// The private objects whose addresses are part of it.
    pub fn private_objects(&self, term: Term) -> Vec<(Side, ObjectId)> {
        let (mut pending, mut seen, mut found) = (vec![term], FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if !self.names_private(term) || !seen.insert(term) {
                continue;
            }
            match self.place(term) {
                Some(Place::Private(side, object)) => found.push((side, object)),
                _ => pending.extend(self[term].operands()),
            }
        }
        found
    }

    fn intern(&mut self, node: Node, width: u32) -> Term {
        let key = (node, width);
        if let Some(&term) = self.known.get(&key) {
            return term;
        }
        let (mut moment, mut names_private) = match key.0 {
            Node::Apply(
                Operator::Input(Input::Given(at, _) | Input::Memory(at) | Input::Varying(at, _) | Input::Any(at)),
                _,
            )
            | Node::Apply(Operator::Address(Place::Heap(at)) | Operator::Turning(at), _) => (at, false),
            Node::Apply(Operator::Address(Place::Private(..)), _) => (0, true),
            _ => (0, false),
        };
        for operand in key.0.operands() {
            moment = moment.max(self.entry(operand).moment);
            names_private |= self.names_private(operand);
        }
        let term = Term(self.entries.len() as u32);
        self.entries.push(Entry { node: key.0.clone(), width, moment, names_private });
        self.known.insert(key, term);
        term
    }

    /// The operator as it stands, or its value if the operands are constants.
    pub fn apply(&mut self, operator: Operator, operands: &[Term], width: u32) -> Term {
        let constants: Option<SmallVec<[u128; 3]>> = operands.iter().map(|&operand| self.as_const(operand)).collect();
        match constants.and_then(|values| self.compute(operator, operands, &values, width)) {
            Some(value) => self.constant(value, width),
            None => self.intern(Node::Apply(operator, Operands::from_slice(operands)), width),
        }
    }

    /// Its operator and operands, if it is made by one.
    pub fn applied(&self, term: Term) -> Option<(Operator, &[Term])> {
        if let Node::Apply(operator, operands) = &self[term] { Some((*operator, operands)) } else { None }
    }

    pub fn constant(&mut self, bits: u128, width: u32) -> Term {
        self.intern(Node::Const(bits & mask(width)), width)
    }

    pub fn truth(&mut self, holds: bool) -> Term {
        self.constant(holds.into(), 1)
    }

    pub fn as_const(&self, term: Term) -> Option<u128> {
        if let Node::Const(bits) = self[term] { Some(bits) } else { None }
    }

    pub fn input(&mut self, input: Input, width: u32) -> Term {
        self.intern(Node::Apply(Operator::Input(input), smallvec![]), width)
    }

    pub fn address(&mut self, place: Place) -> Term {
        self.intern(Node::Apply(Operator::Address(place), smallvec![]), word_bits())
    }

    pub fn place(&self, term: Term) -> Option<Place> {
        if let Node::Apply(Operator::Address(place), _) = self[term] { Some(place) } else { None }
    }
}
