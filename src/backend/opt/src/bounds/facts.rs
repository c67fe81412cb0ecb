//! What is known at one point of a function: a range for each integer, and orderings between integers.
//!
//! A fact is about a value as the signed number that it is, so `x <= y + 1` never wraps. Facts that a branch or a check
//! gives are undone when the walk leaves the code that it dominates.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Func, Op, Ty, ValueId};

use super::range::{Range, is_tracked};
use crate::relation::{Comparison, Relation};

/// How many levels of `&&`, `||` and arithmetic a fact is passed down through.
const MAX_DEPTH: u32 = 3;

/// How a value stands to `other`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// At most `other` plus this.
    AtMost(i64),
    /// As unsigned numbers, at most `other` plus this, which is 0 or -1.
    UnsignedAtMost(i64),
    /// This value, which is not negative, is `other` minus it. That says nothing until it is known not to wrap.
    ShortBy(ValueId),
    /// Recorded only from a capacity to its length. Other orderings are followed from their lesser side.
    AtLeast,
    Differs,
}

#[derive(Clone, Copy)]
struct Linked {
    value: ValueId,
    link: Link,
    other: ValueId,
    /// The value's previous link, counted from 1.
    previous: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    ranges: usize,
    links: usize,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    range: Option<Range>,
    /// The newest link, counted from 1.
    newest_link: u32,
    /// It is a sum or a difference that never wraps, or a phi whose inputs all come before it.
    is_exact: bool,
}

pub(super) struct Facts<'a> {
    pub func: &'a Func,
    entries: SecondaryMap<ValueId, Entry>,
    older_ranges: Vec<(ValueId, Range)>,
    links: Vec<Linked>,
}

impl<'a> Facts<'a> {
    pub fn new(func: &'a Func) -> Self {
        let mut entries = SecondaryMap::new();
        entries.resize(func.values.len());
        Facts { func, entries, older_ranges: Vec::new(), links: Vec::new() }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { ranges: self.older_ranges.len(), links: self.links.len() }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        for (value, range) in self.older_ranges.drain(checkpoint.ranges..).rev() {
            self.entries[value].range = Some(range);
        }
        for linked in self.links.drain(checkpoint.links..).rev() {
            self.entries[linked.value].newest_link = linked.previous;
        }
    }

    #[inline]
    pub fn range(&self, value: ValueId) -> Range {
        self.entries[value].range.unwrap_or_else(|| {
            let value = &self.func[value];
            value.as_const().map_or(Range::all(value.ty), |number| Range::exactly(value.ty, number))
        })
    }

    /// The range gathered so far for a phi whose block is yet to be visited.
    pub fn gathered(&self, phi: ValueId) -> Option<Range> {
        self.entries[phi].range
    }

    /// Records what holds wherever the value is defined.
    pub fn define(&mut self, value: ValueId, range: Range, is_exact: bool) {
        (self.entries[value].range, self.entries[value].is_exact) = (Some(range), is_exact);
    }

    pub fn is_exact(&self, value: ValueId) -> bool {
        self.entries[value].is_exact
    }

    /// The newest first.
    pub fn links(&self, value: ValueId) -> impl Iterator<Item = (Link, ValueId)> + '_ {
        let at = |number: u32| self.links.get((number as usize).wrapping_sub(1));
        let links = std::iter::successors(at(self.entries[value].newest_link), move |linked| at(linked.previous));
        links.map(|linked| (linked.link, linked.other))
    }

    pub fn link(&mut self, value: ValueId, link: Link, other: ValueId) {
        // A range says all that there is to say about a constant.
        if value != other && self.func[value].as_const().is_none() && self.func[other].as_const().is_none() {
            self.links.push(Linked { value, link, other, previous: self.entries[value].newest_link });
            self.entries[value].newest_link = self.links.len() as u32;
        }
    }

    /// A contradiction means that this code cannot run, and teaches nothing.
    pub fn narrow(&mut self, value: ValueId, range: Option<Range>) {
        self.narrow_within(value, range, MAX_DEPTH);
    }

    fn narrow_within(&mut self, id: ValueId, range: Option<Range>, depth: u32) {
        use Op::*;
        let (func, old) = (self.func, self.range(id));
        let value = &func[id];
        let Some(new) = range.and_then(|range| old.meet(value.ty, range)).filter(|&new| new != old) else { return };
        self.older_ranges.push((id, old));
        self.entries[id].range = Some(new);
        let Some(depth) = depth.checked_sub(1) else { return };
        let ((min, max), (umin, umax)) = (new.bounds(), new.unsigned_bounds());
        match value.op {
            ZeroExt8to16 | ZeroExt8to32 | ZeroExt8to64 | ZeroExt16to32 | ZeroExt16to64 | ZeroExt32to64 => {
                self.narrow_within(value.args[0], Range::unsigned(func[value.args[0]].ty, umin, umax), depth);
            }
            SignExt8to16 | SignExt8to32 | SignExt8to64 | SignExt16to32 | SignExt16to64 | SignExt32to64 => {
                self.narrow_within(value.args[0], Range::signed(func[value.args[0]].ty, min, max), depth);
            }
            Add8 | Add16 | Add32 | Add64 if let Some((operand, addend)) = self.constant_sum(id) => {
                let bounds = (min - i128::from(addend), max - i128::from(addend));
                if self.is_exact(id) || Range::all(value.ty).holds(bounds) {
                    self.narrow_within(operand, Range::signed(value.ty, bounds.0, bounds.1), depth);
                }
            }
            Sub8 | Sub16 | Sub32 | Sub64 if new.min >= 0 => {
                let link = if self.never_wraps(id) { Link::AtMost(-new.min) } else { Link::ShortBy(id) };
                self.link(value.args[1], link, value.args[0]);
            }
            Not => self.narrow_within(value.args[0], Range::signed(Ty::Bool, 1 - max, 1 - min), depth),
            AndB | OrB if new.constant() == Some((value.op == AndB).into()) => {
                value.args.iter().for_each(|&operand| self.narrow_within(operand, Some(new), depth));
            }
            op if let Some(comparison) = Comparison::of(op) => match new.min {
                0 => self.assume(comparison.opposite(), value.args[1], value.args[0]),
                _ => self.assume(comparison, value.args[0], value.args[1]),
            },
            _ => {}
        }
    }

    pub fn assume_condition(&mut self, condition: ValueId, holds: bool) {
        self.narrow(condition, Some(Range::exactly(Ty::Bool, holds.into())));
    }

    pub fn assume(&mut self, Comparison { relation, signed }: Comparison, x: ValueId, y: ValueId) {
        debug_assert!(is_tracked(self.func[x].ty));
        let slack = -i64::from(relation == Relation::Less);
        match relation {
            Relation::Equal => {
                self.narrow(x, Some(self.range(y)));
                self.narrow(y, Some(self.range(x)));
                self.assume_at_most(x, y, 0);
                self.assume_at_most(y, x, 0);
            }
            Relation::NotEqual => self.assume_different(x, y),
            _ if signed => self.assume_at_most(x, y, slack),
            _ => {
                let (ty, wide_slack) = (self.func[x].ty, i128::from(slack));
                self.narrow(x, Range::unsigned(ty, 0, i128::from(self.range(y).umax) + wide_slack));
                self.narrow(y, Range::unsigned(ty, i128::from(self.range(x).umin) - wide_slack, i128::MAX));
                if self.range(y).min >= 0 {
                    self.assume_at_most(x, y, slack);
                } else {
                    self.link(x, Link::UnsignedAtMost(slack), y);
                }
            }
        }
    }

    fn assume_different(&mut self, x: ValueId, y: ValueId) {
        for (x, y) in [(x, y), (y, x)] {
            if self.range(y).constant().is_some() {
                return self.narrow(x, Some(self.range(x).without(self.func[x].ty, self.range(y))));
            }
        }
        for (x, y) in [(x, y), (y, x)] {
            if self.is_at_most(x, y, 0) {
                return self.assume_at_most(x, y, -1);
            }
        }
        self.link(x, Link::Differs, y);
    }

    /// Records `x <= y + slack`.
    pub fn assume_at_most(&mut self, x: ValueId, y: ValueId, slack: i64) {
        let (ty, wide_slack) = (self.func[x].ty, i128::from(slack));
        self.narrow(x, Range::signed(ty, i128::MIN, i128::from(self.range(y).max) + wide_slack));
        self.narrow(y, Range::signed(ty, i128::from(self.range(x).min) - wide_slack, i128::MAX));
        self.link(x, Link::AtMost(slack), y);
        if let Some((operand, addend)) = self.constant_sum(x).filter(|_| self.never_wraps(x)) {
            slack.checked_sub(addend).into_iter().for_each(|slack| self.link(operand, Link::AtMost(slack), y));
        }
    }

    /// The operands of the sum of a value and a constant.
    pub fn constant_sum(&self, id: ValueId) -> Option<(ValueId, i64)> {
        let value = &self.func[id];
        let (Op::Add8 | Op::Add16 | Op::Add32 | Op::Add64, &[x, y]) = (value.op, &value.args[..]) else { return None };
        self.func[y].as_const().map(|addend| (x, addend)).or_else(|| Some((y, self.func[x].as_const()?)))
    }

    /// For a sum or a difference.
    pub fn never_wraps(&self, id: ValueId) -> bool {
        let value = &self.func[id];
        self.is_exact(id) || {
            let ((min, max), (y_min, y_max)) = (self.range(value.args[0]).bounds(), self.range(value.args[1]).bounds());
            let adds = matches!(value.op, Op::Add8 | Op::Add16 | Op::Add32 | Op::Add64);
            Range::all(value.ty).holds(if adds { (min + y_min, max + y_max) } else { (min - y_max, max - y_min) })
        }
    }
}
