//! Answers questions from the facts, by a bounded search through orderings and definitions.

use ingot_ssa::{Func, Op, Value, ValueId};

use super::facts::{Facts, Link};
use crate::relation::{Comparison, Relation};

/// How many steps one question may take, and how long a chain of them may be.
const BUDGET: u32 = 40;
const MAX_DEPTH: u32 = 6;
/// How many of a value's links are searched, the newest first.
const MAX_LINKS: usize = 8;

/// A value, or zero.
type Term = Option<ValueId>;

impl Facts<'_> {
    /// Whether `x <= y + slack` is known.
    pub fn is_at_most(&self, x: ValueId, y: ValueId, slack: i64) -> bool {
        Search { facts: self, budget: BUDGET }.at_most(Some(x), Some(y), slack.into(), MAX_DEPTH)
    }

    pub fn is_at_least(&self, x: ValueId, least: i64) -> bool {
        Search { facts: self, budget: BUDGET }.at_most(None, Some(x), -i128::from(least), MAX_DEPTH)
    }

    pub fn is_between(&self, x: ValueId, least: i64, most: i64) -> bool {
        self.is_at_least(x, least)
            && Search { facts: self, budget: BUDGET }.at_most(Some(x), None, most.into(), MAX_DEPTH)
    }

    pub fn holds(&self, Comparison { relation, signed }: Comparison, x: ValueId, y: ValueId) -> bool {
        let slack = -i64::from(relation == Relation::Less);
        let is_unsigned_at_most = |x, y, slack: i64| {
            let mut links = self.links(x).take(MAX_LINKS);
            i128::from(self.range(x).umax) <= i128::from(self.range(y).umin) + i128::from(slack)
                || links
                    .any(|(link, other)| other == y && matches!(link, Link::UnsignedAtMost(known) if known <= slack))
        };
        match relation {
            Relation::Equal => self.is_at_most(x, y, 0) && self.is_at_most(y, x, 0),
            Relation::NotEqual => [(x, y), (y, x)].into_iter().any(|(x, y)| {
                self.links(x).take(MAX_LINKS).any(|link| link == (Link::Differs, y))
                    || is_unsigned_at_most(x, y, -1)
                    || self.is_at_most(x, y, -1)
            }),
            _ if signed => self.is_at_most(x, y, slack),
            _ => is_unsigned_at_most(x, y, slack) || self.is_at_least(x, 0) && self.is_at_most(x, y, slack),
        }
    }

    pub fn decide(&self, comparison: Comparison, x: ValueId, y: ValueId) -> Option<bool> {
        if self.holds(comparison, x, y) { Some(true) } else { self.holds(comparison.opposite(), y, x).then_some(false) }
    }
}

struct Search<'a> {
    facts: &'a Facts<'a>,
    budget: u32,
}

impl Search<'_> {
    /// Whether `x <= y + slack`.
    fn at_most(&mut self, x: Term, y: Term, slack: i128, depth: u32) -> bool {
        let bounds = |term: Term| term.map_or((0, 0), |value| self.facts.range(value).bounds());
        let ((x_min, x_max), (y_min, y_max)) = (bounds(x), bounds(y));
        if x == y || x_max <= y_min + slack {
            return x != y || slack >= 0;
        }
        if x_min > y_max + slack || depth == 0 || self.budget == 0 {
            return false;
        }
        self.budget -= 1;
        x.is_some_and(|x| self.through_upper_bound(x, y, slack, depth - 1))
            || y.is_some_and(|y| self.through_lower_bound(x, y, slack, depth - 1))
    }

    /// Tries each thing that `x` is known not to exceed.
    fn through_upper_bound(&mut self, x: ValueId, y: Term, slack: i128, depth: u32) -> bool {
        use Op::*;
        let facts = self.facts;
        for (link, other) in facts.links(x).take(MAX_LINKS) {
            let excess = match link {
                Link::AtMost(excess) => excess,
                Link::UnsignedAtMost(excess) if facts.range(other).min >= 0 => excess,
                Link::ShortBy(difference) if facts.never_wraps(difference) => -facts.range(difference).min,
                _ => continue,
            };
            if self.at_most(Some(other), y, slack - i128::from(excess), depth) {
                return true;
            }
        }
        let value = &facts.func[x];
        let range = |index: usize| facts.range(value.args[index]);
        let mut via = |index: usize, excess: i128| self.at_most(Some(value.args[index]), y, slack - excess, depth);
        match value.op {
            Add8 | Add16 | Add32 | Add64 if facts.never_wraps(x) => {
                via(0, range(1).max.into()) || via(1, range(0).max.into())
            }
            Sub8 | Sub16 | Sub32 | Sub64 if facts.never_wraps(x) => via(0, -i128::from(range(1).min)),
            And8 | And16 | And32 | And64 => (0..2).any(|index| range(index).min >= 0 && via(index, 0)),
            Rsh64x64 | Rsh64Ux64 | Rsh32x64 | Rsh32Ux64 if range(0).min >= 0 => {
                via(0, -i128::from(range(0).min > 0 && range(1).umin > 0))
            }
            Div64 | Div64u | Div32 | Div32u if range(0).min >= 0 && range(1).min >= 0 => {
                via(0, -i128::from(range(0).min > 0 && range(1).min > 1))
            }
            Mod64 | Mod64u | Mod32 | Mod32u => range(1).min >= 0 && via(1, -1) || range(0).min >= 0 && via(0, 0),
            SignExt8to64 | SignExt16to64 | SignExt32to64 => via(0, 0),
            ZeroExt8to64 | ZeroExt16to64 | ZeroExt32to64 => range(0).min >= 0 && via(0, 0),
            Trunc64to32 => range(0).min >= 0 && via(0, 0),
            CondSelect if is_minimum(facts.func, value) => via(0, 0) || via(1, 0),
            CondSelect => via(0, 0) && via(1, 0),
            Phi if facts.is_exact(x) => (0..value.args.len()).all(|index| via(index, 0)),
            _ => false,
        }
    }

    /// Tries each thing that the definition of `y` shows it not to fall below.
    fn through_lower_bound(&mut self, x: Term, y: ValueId, slack: i128, depth: u32) -> bool {
        use Op::*;
        let facts = self.facts;
        let length = facts.links(y).take(MAX_LINKS).find(|&(link, _)| link == Link::AtLeast);
        if x.is_none() && length.is_some_and(|(_, length)| self.at_most(x, Some(length), slack, depth)) {
            return true;
        }
        let value = &facts.func[y];
        let range = |index: usize| facts.range(value.args[index]);
        let mut via =
            |index: usize, excess: i64| self.at_most(x, Some(value.args[index]), slack + i128::from(excess), depth);
        match value.op {
            Add8 | Add16 | Add32 | Add64 if facts.never_wraps(y) => via(0, range(1).min) || via(1, range(0).min),
            // x <= a - b + slack follows from b <= a + slack - x.
            Sub8 | Sub16 | Sub32 | Sub64 if facts.never_wraps(y) => {
                let most = x.map_or(0, |x| i128::from(facts.range(x).max));
                self.at_most(Some(value.args[1]), Some(value.args[0]), slack - most, depth)
                    || self.at_most(x, Some(value.args[0]), slack - i128::from(range(1).max), depth)
            }
            SignExt8to64 | SignExt16to64 | SignExt32to64 | ZeroExt8to64 | ZeroExt16to64 | ZeroExt32to64 => via(0, 0),
            CondSelect => via(0, 0) && via(1, 0),
            Phi if facts.is_exact(y) => (0..value.args.len()).all(|index| via(index, 0)),
            _ => false,
        }
    }
}

fn is_minimum(func: &Func, select: &Value) -> bool {
    let condition = &func[select.args[2]];
    let is_order = |it: Comparison| it.signed && matches!(it.relation, Relation::Less | Relation::LessOrEqual);
    Comparison::of(condition.op).is_some_and(is_order) && condition.args[..] == select.args[..2]
}
