//! Folds what a batch gives to a reduction into one vector. Which lane takes in which iteration does not matter.

use ingot_ssa::Op::{self, *};

use super::arithmetic::{ADD, MAX, MIN, RIGHT};
use super::{Lanes, Reg};
use crate::loops::vectorise::graph::{Binary, Node, NodeId, Order};
use crate::loops::vectorise::range::Range;
use crate::loops::vectorise::reduction::Reduction;
use crate::loops::vectorise::scalars::by_size;

#[derive(Clone, Copy)]
pub(in crate::loops::vectorise) struct Share {
    pub reg: Reg,
    /// What combines two such vectors, whose lanes have `size` bytes.
    pub op: Op,
    pub size: u64,
    /// Whether the result is extended with its sign, if its variable is wider.
    pub signed: bool,
    /// The lane that changes nothing.
    pub identity: i64,
}

impl Lanes<'_> {
    /// If the loop `may_end_early`, its identity may be all that a vector has taken in, and must suit the variable.
    pub(super) fn share(&mut self, reduction: &Reduction, may_end_early: bool) -> Share {
        let (node, whole) = (reduction.share, reduction.ty.size().max(self.narrowest));
        if reduction.op == Binary::Add {
            let (terms, size) = self.terms(node, whole);
            let op = by_size(ADD, size);
            return Share { reg: self.fold(op, terms), op, size, signed: false, identity: 0 };
        }
        let range = match reduction.op {
            Binary::Min(order) | Binary::Max(order) if may_end_early => {
                Range::of_type(reduction.ty.size(), order == Order::Signed)
            }
            Binary::And if may_end_early => Range::FULL,
            _ => self.graph.range(node),
        };
        let size = self.fit(range).min(whole);
        let (op, identity) = match reduction.op {
            Binary::Min(Order::Unsigned) if range.low < 0 => (VMin64u, -1),
            Binary::Max(Order::Unsigned) if range.low < 0 => (VMax64u, 0),
            Binary::Min(order) => (self.ordering(MIN, order, range, size), range.high),
            Binary::Max(order) => (self.ordering(MAX, order, range, size), range.low),
            Binary::And => (VAnd, -1),
            Binary::Or => (VOr, 0),
            _ => (VXor, 0),
        };
        let size = if matches!(op, VMin64u | VMax64u) { 8 } else { size };
        let parts = self.all_parts(node, size);
        Share { reg: self.fold(op, parts), op, size, signed: range.low < 0, identity }
    }

    fn fold(&mut self, op: Op, vectors: Vec<Reg>) -> Reg {
        vectors.into_iter().reduce(|so_far, next| self.op(op, &[so_far, next])).expect("a node has a part")
    }

    fn all_parts(&mut self, node: NodeId, size: u64) -> Vec<Reg> {
        (0..size / self.narrowest).map(|index| self.part(node, size, index)).collect()
    }

    /// Vectors whose lanes, of the size that is given too and at least `whole`, add up to those of the node.
    fn terms(&mut self, node: NodeId, whole: u64) -> (Vec<Reg>, u64) {
        let (range, own) = (self.graph.range(node), self.fit(self.graph.range(node)));
        let (terms, range) = match self.graph[node] {
            Node::PopCount(x) => {
                let counts =
                    self.all_parts(x, self.method(node, 8).size).into_iter().map(|it| self.op(VPopCount8, &[it]));
                let counts = counts.collect();
                let sum = self.fold(VAdd8, counts);
                return (vec![self.op(VSum8, &[sum])], 8);
            }
            Node::Binary(Binary::Mul, x, y)
                if whole >= 4 && self.narrowest <= 2 && [x, y].iter().all(|&it| self.graph.range(it).fits(2, true)) =>
            {
                let pairs = (0..2 / self.narrowest).map(|index| {
                    let factors = self.parts([x, y], 2, index);
                    self.op(VMulAdd16, &factors)
                });
                (pairs.collect(), range.combine(range, |x, y| x + y))
            }
            _ if own >= whole => return (self.all_parts(node, whole), whole),
            _ if range.fits(1, false) => {
                return (self.all_parts(node, own).into_iter().map(|bytes| self.op(VSum8, &[bytes])).collect(), 8);
            }
            _ if own <= 2 && range.fits(2, true) => {
                let one = self.constant(1, 2);
                let pairs = self.all_parts(node, 2).into_iter().map(|halves| self.op(VMulAdd16, &[halves, one]));
                let pairs = pairs.collect();
                (vec![self.fold(VAdd32, pairs)], Range::of_type(4, true))
            }
            _ => (self.all_parts(node, 4), range),
        };
        if whole <= 4 { (terms, 4) } else { (terms.into_iter().map(|term| self.paired(term, range)).collect(), 8) }
    }

    /// Sums of the lanes of four bytes, in lanes of eight. Their range has at most 2^32 numbers.
    fn paired(&mut self, x: Reg, range: Range) -> Reg {
        let bias = range.low.min(0);
        let natural = if bias == 0 { x } else { self.with_constant(VAdd32, x, -bias, 4) };
        let halves = [self.masked(natural, 4, 8), self.shift(RIGHT[0], 8, natural, 32)];
        let sum = self.op(VAdd64, &halves);
        if bias == 0 { sum } else { self.with_constant(VAdd64, sum, 2 * bias, 8) }
    }

    fn with_constant(&mut self, op: Op, x: Reg, number: i64, size: u64) -> Reg {
        let constant = self.constant(number, size);
        self.op(op, &[x, constant])
    }
}
