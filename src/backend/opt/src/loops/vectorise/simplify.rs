//! Makes nodes in their simplest form, and finds the minimums, clamps and distances that branches have spelled out.

use ingot_ssa::Op;

use super::graph::{Binary, Count, Graph, Node, NodeId, Order, Shift};
use super::range::Range;

const SIGNED: Order = Order::Signed;
const RIGHT: Shift = Shift::Right(SIGNED);
/// A product with a reciprocal is shortened only if that can be checked at every value up to this.
const MAX_DIVIDEND: i64 = 0xffff;

impl Graph {
    pub fn with_constant(&mut self, op: Binary, x: NodeId, number: i64) -> NodeId {
        let y = self.constant(number);
        self.binary(op, x, y)
    }

    pub fn not(&mut self, x: NodeId) -> NodeId {
        self.with_constant(Binary::Xor, x, -1)
    }

    pub fn negated(&mut self, x: NodeId) -> NodeId {
        let zero = self.constant(0);
        self.binary(Binary::Sub, zero, x)
    }

    /// What `x` is the complement of.
    pub fn complemented(&self, x: NodeId) -> Option<NodeId> {
        self.beside_constant(Binary::Xor, x).filter(|&(_, number)| number == -1).map(|(inner, _)| inner)
    }

    /// The operands of `x`, if it is this op on a constant.
    pub fn beside_constant(&self, op: Binary, x: NodeId) -> Option<(NodeId, i64)> {
        let Node::Binary(found, inner, other) = self[x] else { return None };
        self.as_const(other).filter(|_| found == op).map(|number| (inner, number))
    }

    pub fn wrap(&mut self, x: NodeId, size: u64, signed: bool) -> NodeId {
        let (spare, range) = (64 - 8 * size, Range::of_type(size, signed));
        let x = if self.range(x).is_within(range) { return x } else { self.unwrapped(x, size) };
        match self[x] {
            _ if self.range(x).is_within(range) => x,
            Node::Const(number) => self.constant(if signed { number << spare >> spare } else { number & range.high }),
            _ if self.range(x) == Range::MASK => self.with_constant(Binary::And, x, range.high),
            _ => self.add(Node::Wrap { x, size, signed }),
        }
    }

    /// A node with the same low `size` bytes.
    pub fn unwrapped(&self, x: NodeId, size: u64) -> NodeId {
        match self[x] {
            Node::Wrap { x: inner, size: kept, .. } if kept >= size => self.unwrapped(inner, size),
            _ => x,
        }
    }

    fn agree(&self, x: NodeId, y: NodeId, size: u64) -> bool {
        let (x, y) = (self.unwrapped(x, size), self.unwrapped(y, size));
        x == y || self.as_const(x).zip(self.as_const(y)).is_some_and(|(x, y)| (x ^ y) << (64 - 8 * size) == 0)
    }

    pub fn binary(&mut self, op: Binary, x: NodeId, y: NodeId) -> NodeId {
        use Binary::*;
        let are_natural = self.range(x).low >= 0 && self.range(y).low >= 0;
        let is_commutative = !matches!(op, Sub | Less(_));
        match (op, self.as_const(x), self.as_const(y)) {
            (Less(Order::Unsigned), ..) if are_natural => self.binary(Less(SIGNED), x, y),
            (Min(Order::Unsigned), ..) if are_natural => self.binary(Min(SIGNED), x, y),
            (Max(Order::Unsigned), ..) if are_natural => self.binary(Max(SIGNED), x, y),
            (_, Some(_), None) if is_commutative => self.binary(op, y, x),
            (And, Some(x), Some(y)) => self.constant(x & y),
            (Or, Some(x), Some(y)) => self.constant(x | y),
            (Xor, Some(x), Some(y)) => self.constant(x ^ y),
            (Add | Sub | Or | Xor, _, Some(0)) | (Mul, _, Some(1)) | (And, _, Some(-1)) => x,
            (Or, _, Some(-1)) | (Min(Order::Unsigned), Some(-1), _) => y,
            (Min(Order::Unsigned), _, Some(-1)) | (Max(Order::Unsigned), _, Some(0)) => x,
            (Min(Order::Signed), ..) if self.range(x).high <= self.range(y).low => x,
            (Max(Order::Signed), ..) if self.range(x).low >= self.range(y).high => x,
            (Xor, _, Some(-1)) if let Some(inner) = self.complemented(x) => inner,
            (Add, ..) if let Some(rest) = self.sum_undone(x, y).or(self.sum_undone(y, x)) => rest,
            _ => self.add(Node::Binary(op, x, y)),
        }
    }

    fn sum_undone(&self, difference: NodeId, added: NodeId) -> Option<NodeId> {
        if let Node::Binary(Binary::Sub, rest, taken) = self[difference] {
            (taken == added).then_some(rest)
        } else {
            None
        }
    }

    pub fn shift_by(&mut self, shift: Shift, x: NodeId, count: u64) -> NodeId {
        let shift = if shift != Shift::Left && self.range(x).low >= 0 { RIGHT } else { shift };
        let masked = self.beside_constant(Binary::And, x).filter(|&(mask, _)| self.range(mask) == Range::MASK);
        match (shift, self[x]) {
            _ if count == 0 => x,
            (RIGHT, _) if count > 63 => self.shift_by(shift, x, 63),
            _ if count > 63 => self.constant(0),
            (Shift::Right(Order::Unsigned), _) if self.range(x) == Range::MASK => {
                self.with_constant(Binary::And, x, (u64::MAX >> count) as i64)
            }
            (RIGHT, _) if let Some((mask, number)) = masked => self.with_constant(Binary::And, mask, number >> count),
            (RIGHT, Node::Shift(RIGHT, inner, Count::Constant(first))) => {
                self.shift_by(shift, inner, count + u64::from(first))
            }
            (RIGHT, _)
                if let Some((dividend, factor @ 0x1_0000..)) = self.beside_constant(Binary::Mul, x)
                    && self.range(x) != Range::FULL
                    && let Some(quotient) = self.scaled(dividend, factor as u64, count, 16) =>
            {
                quotient
            }
            _ => self.add(Node::Shift(shift, x, Count::Constant(count as u8))),
        }
    }

    /// `x * factor >> count` with a factor of only `bits` bits, if a small `x` cannot tell the difference.
    pub fn scaled(&mut self, x: NodeId, factor: u64, count: u64, bits: u32) -> Option<NodeId> {
        let most = Some(self.range(x)).filter(|it| it.low >= 0 && it.high <= MAX_DIVIDEND)?.high as u64;
        let dropped = (64 - factor.leading_zeros()).saturating_sub(bits);
        let (short, rest) = ((factor >> dropped) + 1, count.checked_sub(dropped.into()).filter(|&rest| rest < 64)?);
        let is_same = |x: u64| u128::from((x * short) >> rest) == (u128::from(x) * u128::from(factor)) >> count;
        if short >> bits != 0 || !(0..=most).all(is_same) {
            return None;
        }
        let product = self.with_constant(Binary::Mul, x, short as i64);
        Some(self.shift_by(RIGHT, product, rest))
    }

    pub fn float(&mut self, ops: [Op; 2], size: u64, x: NodeId, y: NodeId) -> NodeId {
        self.add(Node::Float { op: ops[usize::from(size == 8)], x, y, from: size, to: size })
    }

    /// Only the low `size` bytes of the result need be right.
    pub fn select(&mut self, x: NodeId, y: NodeId, mask: NodeId, size: u64) -> NodeId {
        if let Some(opposite) = self.complemented(mask) {
            return self.select(y, x, opposite, size);
        } else if x == y || self.as_const(mask).is_some() {
            return if self.as_const(mask) == Some(0) { y } else { x };
        } else if let Some(chosen) = self.by_comparison(x, y, mask, size) {
            return chosen;
        }
        let opposite = self.not(mask);
        match (self[mask], self.as_const(x), self.as_const(y)) {
            // The part that compares with a running minimum must meet its operands.
            (Node::Binary(Binary::And, first, second), ..)
                if (self.carried(first) == 0) != (self.carried(second) == 0) =>
            {
                let (outer, inner) = if self.carried(first) == 0 { (first, second) } else { (second, first) };
                let x = self.select(x, y, inner, size);
                self.select(x, y, outer, size)
            }
            (_, _, Some(0)) => self.binary(Binary::And, x, mask),
            (_, Some(0), _) => self.binary(Binary::And, y, opposite),
            (_, Some(-1), _) => self.binary(Binary::Or, y, mask),
            (_, _, Some(-1)) => self.binary(Binary::Or, x, opposite),
            _ => (self.adjusted(x, y, mask).or_else(|| self.adjusted(y, x, opposite)))
                .unwrap_or_else(|| self.add(Node::Select(x, y, mask))),
        }
    }

    /// Adding something or not is adding it or zero.
    fn adjusted(&mut self, changed: NodeId, plain: NodeId, mask: NodeId) -> Option<NodeId> {
        let (op, amount) = match self[changed] {
            Node::Binary(op @ (Binary::Add | Binary::Sub | Binary::Or | Binary::Xor), x, y) if x == plain => (op, y),
            Node::Binary(op @ (Binary::Add | Binary::Or | Binary::Xor), x, y) if y == plain => (op, x),
            _ => return None,
        };
        let amount = self.binary(Binary::And, amount, mask);
        Some(self.binary(op, plain, amount))
    }

    /// A choice between the things that were compared, or between ones that are made of them.
    fn by_comparison(&mut self, x: NodeId, y: NodeId, mask: NodeId, size: u64) -> Option<NodeId> {
        let (order, low, high) = match self[mask] {
            Node::Binary(Binary::Less(order), low, high) => (order, low, high),
            Node::Float { op: Op::VLess32F | Op::VLess64F, x: low, y: high, from, .. } => {
                let ops = if x == low { [Op::VLesser32F, Op::VLesser64F] } else { [Op::VGreater32F, Op::VGreater64F] };
                return (from == size && ((x, y) == (low, high) || (y, x) == (low, high)))
                    .then(|| self.float(ops, from, x, y));
            }
            _ => return None,
        };
        // Being below a constant is being at most the one before it, and where the two are equal either may be chosen.
        let mut pairs = vec![(low, high)];
        if order == SIGNED {
            pairs.extend(self.as_const(high).and_then(|it| it.checked_sub(1)).map(|it| (low, self.constant(it))));
            pairs.extend(self.as_const(low).and_then(|it| it.checked_add(1)).map(|it| (self.constant(it), high)));
        }
        for (low, high) in pairs {
            if self.agree(x, low, size) && self.agree(y, high, size) {
                return Some(self.binary(Binary::Min(order), low, high));
            } else if self.agree(x, high, size) && self.agree(y, low, size) {
                return Some(self.binary(Binary::Max(order), low, high));
            } else if order == SIGNED
                && let Some(chosen) = self.clamp(x, y, low, high, size).or_else(|| self.distance(x, y, low, high, size))
            {
                return Some(chosen);
            }
        }
        None
    }

    /// A value that is held to one limit on the way where it has not passed the other.
    fn clamp(&mut self, x: NodeId, y: NodeId, low: NodeId, high: NodeId, size: u64) -> Option<NodeId> {
        let (least, most) = (Binary::Max(SIGNED), Binary::Min(SIGNED));
        let ways =
            [(x, y, low, high, least), (y, x, low, high, most), (x, y, high, low, most), (y, x, high, low, least)];
        ways.into_iter().find_map(|(chosen, other, value, limit, op)| {
            let other = self.unwrapped(other, size);
            let (held, far) = self.beside_constant(if op == least { most } else { least }, other)?;
            let near = self.as_const(limit).filter(|_| held == value && self.agree(chosen, limit, size))?;
            (if op == least { near <= far } else { near >= far }).then(|| self.binary(op, other, limit))
        })
    }

    /// The greater less the lesser, or the same for a difference and zero.
    fn distance(&mut self, x: NodeId, y: NodeId, low: NodeId, high: NodeId, size: u64) -> Option<NodeId> {
        let is_difference = |node: NodeId, from: NodeId, taken: NodeId| match self[self.unwrapped(node, size)] {
            Node::Binary(Binary::Sub, a, b) if self.agree(a, from, size) && self.agree(b, taken, size) => true,
            _ => self.as_const(taken) == Some(0) && self.agree(node, from, size),
        };
        let (a, b) = match (self[low], self[high]) {
            (Node::Binary(Binary::Sub, a, b), Node::Const(0)) if self.range(low) != Range::FULL => (a, b),
            (Node::Const(0), Node::Binary(Binary::Sub, b, a)) if self.range(high) != Range::FULL => (a, b),
            _ => (low, high),
        };
        let spells = |low, high| is_difference(x, high, low) && is_difference(y, low, high);
        let is_small = self.range(a).combine(self.range(b), |a, b| (a - b).abs()) != Range::FULL;
        (is_small && (spells(low, high) || spells(a, b))).then(|| self.binary(Binary::Distance, a, b))
    }
}
