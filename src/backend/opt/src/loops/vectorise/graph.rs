//! What one iteration computes, with no branches and no widths.
//!
//! Every node is a word. A narrower value of the loop is the low bytes of its node, and is wrapped only where an op looks
//! above them. A float is its bits. With each node goes its range, so that `lanes` can compute it in as few bytes as will do.

use cranelift_entity::{PrimaryMap, entity_impl};
use ingot_ssa::{Op, ValueId};
use rustc_hash::FxHashMap;

use super::range::Range;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct NodeId(u32);
entity_impl!(NodeId, "n");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Equal,
    Less(Order),
    Min(Order),
    Max(Order),
    /// How far apart the two are. Their difference does not overflow.
    Distance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Order {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shift {
    Left,
    Right(Order),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Count {
    /// Below 64.
    Constant(u8),
    Uniform(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Const(i64),
    /// A value of the function, extended with its sign if its range has negative numbers.
    Uniform(ValueId, Range),
    /// A counter and its step. Only as many bytes are right as its type has.
    Counter(ValueId, i64),
    /// What the reduction of this index has come to, with its sign extended.
    Carried(usize, Range),
    /// Extended with zeros.
    Load {
        stream: usize,
        offset: u64,
        size: u64,
    },
    /// The low bytes, extended again.
    Wrap {
        x: NodeId,
        size: u64,
        signed: bool,
    },
    Binary(Binary, NodeId, NodeId),
    Shift(Shift, NodeId, Count),
    /// The first if the third is true, else the second.
    Select(NodeId, NodeId, NodeId),
    PopCount(NodeId),
    /// An op on vectors of floats, with the sizes of its operands' lanes and of its result's. One operand may stand for two.
    Float {
        op: Op,
        x: NodeId,
        y: NodeId,
        from: u64,
        to: u64,
    },
}

struct Entry {
    node: Node,
    range: Range,
    /// A bit for each reduction that it depends on.
    carried: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    entries: PrimaryMap<NodeId, Entry>,
    known: FxHashMap<Node, NodeId>,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.entries[id].node
    }
}

impl Graph {
    pub fn range(&self, id: NodeId) -> Range {
        self.entries[id].range
    }

    pub fn carried(&self, id: NodeId) -> u32 {
        self.entries[id].carried
    }

    pub fn as_const(&self, id: NodeId) -> Option<i64> {
        if let Node::Const(number) = self[id] { Some(number) } else { None }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.entries.values().map(|entry| entry.node)
    }

    pub fn constant(&mut self, number: i64) -> NodeId {
        self.add(Node::Const(number))
    }

    /// Shares equal nodes, and makes a constant of one that has only one value. `simplify` has what does more.
    pub fn add(&mut self, node: Node) -> NodeId {
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let range = self.range_of(node);
        if range.low == range.high && !matches!(node, Node::Const(_)) {
            return self.constant(range.low);
        }
        let carried = match node {
            Node::Carried(index, _) => 1 << index,
            Node::Wrap { x, .. } | Node::Shift(_, x, _) | Node::PopCount(x) => self.carried(x),
            Node::Binary(_, x, y) | Node::Float { x, y, .. } => self.carried(x) | self.carried(y),
            Node::Select(x, y, mask) => self.carried(x) | self.carried(y) | self.carried(mask),
            Node::Const(_) | Node::Uniform(..) | Node::Counter(..) | Node::Load { .. } => 0,
        };
        let id = self.entries.push(Entry { node, range, carried });
        self.known.insert(node, id);
        id
    }

    fn range_of(&self, node: Node) -> Range {
        match node {
            Node::Const(number) => Range::of(number),
            Node::Uniform(_, range) | Node::Carried(_, range) => range,
            Node::Counter(..) => Range::FULL,
            Node::Load { size, .. } => Range::of_type(size, false),
            Node::Wrap { size, signed, .. } => Range::of_type(size, signed),
            Node::Binary(op, x, y) => binary_range(op, self.range(x), self.range(y)),
            Node::Shift(shift, x, count) => shift_range(shift, self.range(x), count),
            Node::Select(x, y, _) => self.range(x).union(self.range(y)),
            Node::PopCount(x) => {
                Range { low: 0, high: if self.range(x).low < 0 { 64 } else { 8 * self.range(x).size() as i64 } }
            }
            Node::Float { op, to, .. } => match op {
                Op::VEq32F | Op::VEq64F | Op::VLess32F | Op::VLess64F | Op::VLeq32F | Op::VLeq64F => Range::MASK,
                _ => Range::of_type(to, matches!(op, Op::VCvt32Fto32 | Op::VCvt64Fto32)),
            },
        }
    }
}

pub(super) fn binary_range(op: Binary, x: Range, y: Range) -> Range {
    match op {
        Binary::Add => x.combine(y, |x, y| x + y),
        Binary::Sub => x.combine(y, |x, y| x - y),
        Binary::Mul => x.combine(y, |x, y| x * y),
        Binary::And => x.and(y),
        Binary::Or | Binary::Xor => x.bitwise(y),
        Binary::Less(Order::Signed) if x.high < y.low => Range::of(-1),
        Binary::Less(Order::Signed) if x.low >= y.high => Range::of(0),
        Binary::Equal | Binary::Less(_) => Range::MASK,
        Binary::Min(Order::Signed) => x.combine(y, i128::min),
        Binary::Max(Order::Signed) => x.combine(y, i128::max),
        Binary::Min(Order::Unsigned) | Binary::Max(Order::Unsigned) => x.union(y),
        Binary::Distance => x.combine(y, |x, y| (x - y).abs()).union(Range::of(0)),
    }
}

fn shift_range(shift: Shift, x: Range, count: Count) -> Range {
    match (shift, count) {
        (Shift::Left, Count::Constant(count)) => x.combine(Range::of(count.into()), |x, count| x << count),
        (Shift::Right(Order::Signed), Count::Constant(count)) => Range { low: x.low >> count, high: x.high >> count },
        (Shift::Right(Order::Signed), Count::Uniform(_)) => {
            x.union(Range::of(x.low >> 63)).union(Range::of(x.high >> 63))
        }
        (Shift::Right(Order::Unsigned), Count::Constant(count @ 1..)) => {
            Range { low: 0, high: (u64::MAX >> count) as i64 }
        }
        _ => Range::FULL,
    }
}
