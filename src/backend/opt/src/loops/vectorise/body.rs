//! Sorts a loop's values by how they change, and lists its accesses and the conditions under which it goes round again.

use ingot_ssa::{Attrs, BlockId, BoundsKind, Func, Op, Ty, Value, ValueId};
use rustc_hash::FxHashMap;

use super::affine::{Affine, MAX_STEP};
use super::paths::Paths;
use super::refusal::{Attempt, Refusal, require};
use super::scalars::extension;
use crate::edit::phis;
use crate::loops::Loop;
use crate::relation::{Comparison, Relation};
use crate::rules::is_division;

/// An array this long is likely to be C's memory of some other length.
pub(super) const HUGE: i64 = 1 << 24;

/// What a branch could have told the pass that removes checks. A load that lost its check must stay behind such a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Telling {
    NoBranch,
    /// It compares elements with each other or with constants.
    Nothing,
    /// It looks at a counter, or at a value from outside, which may be a length or a pointer.
    Anything,
}

enum Class {
    Linear(Affine),
    Varying(Telling),
}

/// `value + offset`, on the first iteration and on each after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side {
    pub value: Option<ValueId>,
    pub offset: i64,
    pub step: i64,
}

/// `low < high`, or `low <= high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub low: Side,
    pub high: Side,
    pub is_strict: bool,
    pub signed: bool,
    /// It must also hold for every low side that is up to this much less.
    pub spread: i64,
}

/// What must hold on each iteration that the vector loop does.
#[derive(Clone, Copy, Debug)]
pub(super) enum Guard {
    Is(ValueId, bool),
    NonNil(ValueId),
    Bound(Bound),
}

/// A load or a store.
#[derive(Clone, Debug)]
pub(super) struct Access {
    pub value: ValueId,
    pub address: Affine,
    pub size: i64,
    pub is_store: bool,
    /// Every iteration makes it, whatever the data.
    is_sure: bool,
}

pub(super) struct Body {
    pub paths: Paths,
    classes: FxHashMap<ValueId, Class>,
    /// The header's phis that count, with their steps.
    pub counters: Vec<(ValueId, i64)>,
    /// Its other phis, memory apart.
    pub carried: Vec<ValueId>,
    /// In running order, so each value is computed only where the loop would compute it. So are the accesses.
    pub guards: Vec<Guard>,
    pub accesses: Vec<Access>,
    /// The blocks whose exits depend on the data.
    pub data_exits: Vec<BlockId>,
    /// Roughly the instructions of one iteration.
    pub cost: u32,
}

impl Body {
    pub fn new(func: &Func, body: &Loop) -> Attempt<Body> {
        let paths = Paths::new(func, body)?;
        let (classes, counters, carried, guards, accesses, data_exits) = Default::default();
        let mut body = Body { paths, classes, counters, carried, guards, accesses, data_exits, cost: 1 };
        for phi in phis(func, body.paths.header).filter(|&phi| func[phi].ty != Ty::Mem) {
            let step = body.paths.step(func, phi);
            body.classes
                .insert(phi, step.map_or(Class::Varying(Telling::Anything), |it| Class::Linear(Affine::of(phi, it))));
            match step {
                Some(step) => body.counters.push((phi, step)),
                None => body.carried.push(phi),
            }
        }
        require(!body.counters.is_empty(), Refusal::Uncounted)?;
        body.walk(func)?;
        let counts = |&(phi, step): &(ValueId, i64)| {
            let added = |input| body.affine(func, input)?.above(&Affine::of(phi, step));
            !func[phi].ty.is_address() || body.paths.inputs(func, phi).iter().all(|input| added(input.1) == Some(step))
        };
        require(body.counters.iter().all(counts), Refusal::Scattered)?;
        let bounds =
            || body.guards.iter().filter_map(|guard| if let Guard::Bound(it) = guard { Some(it) } else { None });
        require(bounds().any(|bound| bound.low.step > bound.high.step), Refusal::Uncounted)?;
        let is_huge = |bound: &Bound| bound.high.value.and_then(|limit| func[limit].as_const()) >= Some(HUGE);
        let trusts_lengths = func.attrs.contains(Attrs::TYPED_MEMORY) && !bounds().any(is_huge);
        require(!body.reads_ahead() || trusts_lengths, Refusal::MayFault)?;
        Ok(body)
    }

    /// Whether a vector loop may read elements that this one would not come to.
    pub fn reads_ahead(&self) -> bool {
        !self.data_exits.is_empty() || self.accesses.iter().any(|it| !it.is_store && !it.is_sure)
    }

    fn walk(&mut self, func: &Func) -> Attempt<()> {
        // The ways that have left a block and reached none yet. A block that no way passes by runs on every iteration.
        let mut open_ways = 0;
        let (mut of_exits, mut after_block) = (Telling::NoBranch, FxHashMap::default());
        for block in self.paths.blocks.clone() {
            let mut telling = of_exits;
            if block != self.paths.header {
                let ways = || self.paths.ways_into(func, block);
                open_ways -= ways().count();
                if open_ways > 0 {
                    telling = ways().map(|(_, edge)| after_block[&edge.block]).fold(telling, Telling::max);
                }
            }
            for &value in &func[block].values {
                self.visit(func, value, telling)?;
            }
            let exit = self.paths.exit(block);
            open_ways += func[block].succs.len() - usize::from(exit.is_some());
            if let [condition] = func[block].controls[..] {
                let known = self.guards.len();
                let of_branch = self.telling(func, condition);
                if exit.is_none() {
                    (telling, self.cost) = (telling.max(of_branch), self.cost + 2);
                } else if !self.add_guard(func, condition, exit == Some(1)) {
                    self.guards.truncate(known);
                    self.data_exits.push(block);
                    (of_exits, self.cost) = (of_exits.max(telling).max(of_branch), self.cost + 1);
                }
            }
            after_block.insert(block, telling);
        }
        Ok(())
    }

    fn telling(&self, func: &Func, value: ValueId) -> Telling {
        match self.classes.get(&self.paths.resolve(value)) {
            Some(&Class::Varying(telling)) => telling,
            Some(Class::Linear(_)) => Telling::Anything,
            None if func[value].as_const().is_some() || func[value].ty.is_float() => Telling::Nothing,
            None => Telling::Anything,
        }
    }

    /// `None` if it depends on the data.
    pub fn affine(&self, func: &Func, value: ValueId) -> Option<Affine> {
        let value = self.paths.resolve(value);
        match self.classes.get(&value) {
            Some(Class::Linear(affine)) => Some(affine.clone()),
            Some(Class::Varying(_)) => None,
            None if func[value].op == Op::OffPtr => {
                Some(Affine::of(func[value].args[0], 0).plus(1, &Affine::constant(func[value].aux_int)))
            }
            None => Some(func[value].as_const().map_or(Affine::of(value, 0), Affine::constant)),
        }
    }

    fn visit(&mut self, func: &Func, id: ValueId, telling: Telling) -> Attempt<()> {
        let value = &func[id];
        match value.op {
            Op::Phi if value.ty == Ty::Mem || value.block == self.paths.header || self.paths.resolve(id) != id => {}
            Op::Phi => {
                let inputs = self.paths.inputs(func, id);
                let tellings = inputs.iter().map(|input| self.telling(func, input.1));
                self.classes.insert(id, Class::Varying(tellings.fold(Telling::Nothing, Telling::max)));
            }
            Op::NilCheck => {
                require(self.paths.is_uniform(id), Refusal::Pointers)?;
                self.guards.push(Guard::NonNil(value.args[0]));
            }
            Op::BoundsCheck => {
                let is_strict = BoundsKind::decode(value.aux_int).0 == BoundsKind::Index;
                require(self.add_bound(func, value.args[0], value.args[1], is_strict, false), Refusal::DataCheck)?;
                self.cost += 1;
            }
            Op::Load | Op::Store => self.add_access(func, id, telling)?,
            op if self.paths.is_uniform(id) => {
                require(!is_division(op) || telling == Telling::NoBranch, Refusal::Unsupported(op))?;
            }
            op => {
                let linear = self.linear(func, id).filter(|it| (-MAX_STEP..MAX_STEP).contains(&it.step));
                let tellings = value.args.iter().map(|&arg| self.telling(func, arg));
                let telling = tellings.fold(Telling::Nothing, Telling::max);
                let is_free = extension(op).is_some() || value.args.iter().all(|&arg| self.affine(func, arg).is_some());
                self.cost += u32::from(!is_free);
                self.classes.insert(id, linear.map_or(Class::Varying(telling), Class::Linear));
            }
        }
        Ok(())
    }

    fn linear(&mut self, func: &Func, id: ValueId) -> Option<Affine> {
        use Op::*;
        let Value { op, args, aux_int, .. } = &func[id];
        let arg = |index: usize| self.affine(func, args[index]);
        let times = |factor: Option<i64>, index| Some(Affine::default().plus(factor?, &arg(index)?));
        match op {
            Add8 | Add16 | Add32 | Add64 | AddPtr => Some(arg(0)?.plus(1, &arg(1)?)),
            Sub8 | Sub16 | Sub32 | Sub64 => Some(arg(0)?.plus(-1, &arg(1)?)),
            OffPtr => Some(arg(0)?.plus(1, &Affine::constant(*aux_int))),
            Neg32 | Neg64 => times(Some(-1), 0),
            Mul32 | Mul64 => times(func[args[1]].as_const(), 0).or_else(|| times(func[args[0]].as_const(), 1)),
            Lsh32x64 | Lsh64x64 => {
                times(func[args[1]].as_const().filter(|it| (0..32).contains(it)).map(|it| 1 << it), 0)
            }
            // Slicing masks its offset with the sign of minus what is left.
            And64 => (0..2).find_map(|index| {
                let mask = &func[args[index]];
                let is_sign = mask.op == Rsh64x64 && func[mask.args[1]].as_const() == Some(63);
                let low = self.side(func, *mask.args.first().filter(|_| is_sign)?)?;
                let (offset, high) = (self.affine(func, args[1 - index])?, Side { value: None, offset: 0, step: 0 });
                self.push_bound(func, Bound { low, high, is_strict: true, signed: true, spread: 0 });
                Some(offset)
            }),
            _ => {
                let (signed, narrow) = (extension(*op)?, self.side(func, args[0])?);
                self.forbid_wrapping(func, narrow, signed);
                Some(Affine::of(id, narrow.step))
            }
        }
    }

    fn add_access(&mut self, func: &Func, id: ValueId, telling: Telling) -> Attempt<()> {
        let (value, is_store) = (&func[id], func[id].op == Op::Store);
        let ty = if is_store { func[value.args[1]].ty } else { value.ty };
        let is_fixed = self.paths.is_uniform(value.args[0]);
        require(!(is_fixed && is_store), Refusal::SamePlace)?;
        require(is_fixed || !ty.is_address(), Refusal::Pointers)?;
        let address =
            self.affine(func, value.args[0]).filter(|it| is_fixed || it.step != 0).ok_or(Refusal::Scattered)?;
        let size = ty.size() as i64;
        let repeats = |earlier: &Access| earlier.is_sure && earlier.address == address && earlier.size >= size;
        let is_sure = telling == Telling::NoBranch || self.accesses.iter().any(repeats);
        require(is_store || is_sure || telling == Telling::Nothing, Refusal::MayFault)?;
        self.accesses.push(Access { value: id, address, size, is_store, is_sure });
        if !is_fixed {
            self.classes.insert(id, Class::Varying(Telling::Nothing));
        }
        self.cost += 1;
        Ok(())
    }

    /// Says whether guards can make sure that a condition has this value.
    fn add_guard(&mut self, func: &Func, condition: ValueId, holds: bool) -> bool {
        let condition = self.paths.resolve(condition);
        match (func[condition].op, &func[condition].args[..]) {
            _ if self.paths.is_uniform(condition) => {
                self.guards.push(Guard::Is(condition, holds));
                true
            }
            (Op::Not, &[opposite]) => self.add_guard(func, opposite, !holds),
            (op @ (Op::AndB | Op::OrB), &[x, y]) if holds == (op == Op::AndB) => {
                self.add_guard(func, x, holds) && self.add_guard(func, y, holds)
            }
            (op, &[x, y]) if let Some(comparison) = Comparison::of(op) => {
                let (Comparison { relation, signed }, x, y) =
                    if holds { (comparison, x, y) } else { (comparison.opposite(), y, x) };
                let step = |value| self.affine(func, value).map(|it| it.step);
                match relation {
                    Relation::Equal => false,
                    // Two numbers differ for as long as the one has not caught up with the other.
                    Relation::NotEqual if step(x) < step(y) => self.add_bound(func, y, x, true, true),
                    _ => self.add_bound(func, x, y, relation != Relation::LessOrEqual, signed),
                }
            }
            _ => false,
        }
    }

    pub fn side(&self, func: &Func, value: ValueId) -> Option<Side> {
        Some(Side { value: Some(self.paths.resolve(value)), offset: 0, step: self.affine(func, value)?.step })
    }

    /// Requires of two variables that the first starts no higher than the second.
    pub fn add_order(&mut self, low: ValueId, high: ValueId, signed: bool) {
        let [low, high] = [low, high].map(|value| Side { value: Some(value), offset: 0, step: 0 });
        self.guards.push(Guard::Bound(Bound { low, high, is_strict: false, signed, spread: 0 }));
    }

    fn add_bound(&mut self, func: &Func, low: ValueId, high: ValueId, is_strict: bool, signed: bool) -> bool {
        let (Some(low), Some(high)) = (self.side(func, low), self.side(func, high)) else { return false };
        self.push_bound(func, Bound { low, high, is_strict, signed, spread: 0 });
        true
    }

    fn push_bound(&mut self, func: &Func, new: Bound) {
        if !self.merge_bound(func, new) {
            self.guards.push(Guard::Bound(new));
        }
        // Each side is held back by the other only if it moves towards it.
        if new.low.step < 0 {
            self.forbid_wrapping(func, new.low, new.signed);
        }
        if new.high.step > 0 {
            self.forbid_wrapping(func, new.high, new.signed);
        }
    }

    /// The checks of neighbouring elements become one.
    fn merge_bound(&mut self, func: &Func, new: Bound) -> bool {
        let low = |bound: &Bound| self.affine(func, bound.low.value.filter(|&it| func[it].ty == Ty::I64)?);
        let kind = |bound: &Bound| (bound.high.value, bound.high.offset, bound.is_strict, bound.signed);
        let similar = self.guards.iter().enumerate().find_map(|(index, guard)| match guard {
            Guard::Bound(old) if kind(old) == kind(&new) && new.low.step > 0 => {
                let distance = low(&new)?.above(&low(old)?)?;
                (-MAX_STEP..MAX_STEP).contains(&distance).then_some((index, *old, distance))
            }
            _ => None,
        });
        let Some((index, old, distance)) = similar else { return false };
        let (least, most) = (distance.min(old.low.offset - old.spread), distance.max(old.low.offset));
        self.guards[index] = Guard::Bound(Bound { low: Side { offset: most, ..old.low }, spread: most - least, ..old });
        true
    }

    fn forbid_wrapping(&mut self, func: &Func, side: Side, signed: bool) {
        let size = side.value.map_or(8, |value| func[value].ty.size());
        // Half the range of a word is enough, and keeps the distance to its end from overflowing.
        let bits = if size == 8 { 62 } else { 8 * size - u64::from(signed) };
        let fixed = |offset| Side { value: None, offset, step: 0 };
        let (low, high) = if side.step > 0 {
            (side, fixed((1 << bits) - 1))
        } else {
            (fixed(if signed { -1 << bits } else { 0 }), side)
        };
        self.guards.push(Guard::Bound(Bound { low, high, is_strict: false, signed, spread: 0 }));
    }
}
