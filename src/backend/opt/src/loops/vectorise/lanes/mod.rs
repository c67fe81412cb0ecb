//! Turns a graph into the instructions of one batch, on vectors of 128 bits.
//!
//! A batch has as many iterations as a vector has lanes of the narrowest element. A node of wider lanes takes several
//! vectors, its *parts*. With 256 bits the same instructions do two batches, one in each half.

mod arithmetic;
mod records;
mod shares;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use ingot_ssa::{Op, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use self::shares::Share;
use super::Costs;
use super::graph::{Count, Graph, Node, NodeId};
use super::range::Range;
use super::reduction::Reduction;
use super::scalars::by_size;
use super::streams::Stream;

pub(super) const VECTOR: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Reg(u32);
entity_impl!(Reg, "r");

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Inst {
    Op(Op, SmallVec<[Reg; 3]>),
    Shift(Op, Reg, Count),
    Const(i64),
    Splat {
        value: ValueId,
        size: u64,
        signed: bool,
    },
    /// Each lane has this step times its place in the batch, the first lane being at `first`.
    Steps {
        step: i64,
        size: u64,
        first: u64,
    },
    /// Each lane has the counter as it is for the batch's first lane.
    Counter {
        phi: ValueId,
        size: u64,
    },
    /// The batch's records, 16 bytes at a time.
    Chunk {
        stream: usize,
        index: u64,
    },
}

/// What an iteration must do.
pub(super) struct Effects {
    pub graph: Graph,
    /// Whether it leaves the loop.
    pub leaves: Option<NodeId>,
    /// For each stream of stores, its fields in order.
    pub stores: Vec<(usize, Vec<NodeId>)>,
    pub reductions: Vec<Reduction>,
}

pub(super) struct Batch {
    pub insts: PrimaryMap<Reg, Inst>,
    /// Those that are the same in every batch.
    pub invariants: EntitySet<Reg>,
    /// The size of the narrowest lanes.
    pub narrowest: u64,
    /// A mask in such lanes of the iterations that leave, or with `true` of those that stay.
    pub leaves: Option<(Reg, bool)>,
    /// For each stream of stores, its chunks.
    pub stores: Vec<(usize, Vec<Reg>)>,
    pub shares: Vec<Share>,
}

impl Batch {
    pub fn new(effects: &Effects, streams: &[Stream], costs: Costs) -> Batch {
        let Effects { graph, leaves, stores, reductions } = effects;
        let elements = streams.iter().filter(|it| it.step != 0).flat_map(|it| &it.members).map(|it| it.0.size as u64);
        let floats = graph
            .nodes()
            .filter_map(|it| if let Node::Float { from, to, .. } = it { Some(from.min(to)) } else { None });
        let narrowest = elements.chain(floats).min().unwrap_or(8);
        let direction = streams.iter().map(|stream| stream.step).sum::<i64>().signum();
        let (insts, invariants, known, parts) = Default::default();
        let mut lanes = Lanes { graph, streams, costs, narrowest, direction, insts, invariants, known, parts };
        let shares = reductions.iter().map(|reduction| lanes.share(reduction, leaves.is_some())).collect();
        let leaves = leaves.map(|leaves| {
            let stays = graph.complemented(leaves);
            (lanes.part(stays.unwrap_or(leaves), narrowest, 0), stays.is_some())
        });
        let stores = stores.iter().map(|(stream, fields)| (*stream, lanes.chunks(*stream, fields))).collect();
        Batch { insts: lanes.insts, invariants: lanes.invariants, narrowest, leaves, stores, shares }
    }

    pub fn lanes(&self) -> u64 {
        VECTOR / self.narrowest
    }

    /// The instructions whose results are needed, in order.
    pub fn used(&self) -> Vec<Reg> {
        let mut used = EntitySet::new();
        used.extend(self.leaves.map(|(mask, _)| mask));
        used.extend(self.shares.iter().map(|share| share.reg));
        used.extend(self.stores.iter().flat_map(|(_, chunks)| chunks).copied());
        for (reg, inst) in self.insts.iter().rev() {
            if used.contains(reg) {
                used.extend(inst.operands().iter().copied());
            }
        }
        used.iter().collect()
    }
}

impl Inst {
    fn operands(&self) -> &[Reg] {
        match self {
            Inst::Op(_, args) => args,
            Inst::Shift(_, x, _) => std::slice::from_ref(x),
            _ => &[],
        }
    }
}

struct Lanes<'a> {
    graph: &'a Graph,
    streams: &'a [Stream],
    costs: Costs,
    narrowest: u64,
    /// -1 if later lanes hold earlier iterations.
    direction: i64,
    insts: PrimaryMap<Reg, Inst>,
    invariants: EntitySet<Reg>,
    known: FxHashMap<Inst, Reg>,
    parts: FxHashMap<(NodeId, u64, u64), Reg>,
}

/// A word with the low `size` bytes of a number in each lane.
pub(super) fn repeated(number: i64, size: u64) -> i64 {
    let ones = u64::MAX >> (64 - 8 * size);
    ((number as u64 & ones) * (u64::MAX / ones)) as i64
}

impl Lanes<'_> {
    fn add(&mut self, inst: Inst) -> Reg {
        if let Some(&known) = self.known.get(&inst) {
            return known;
        }
        let moves = matches!(inst, Inst::Counter { .. } | Inst::Chunk { .. });
        let reg = self.insts.push(inst.clone());
        if !moves && inst.operands().iter().all(|&arg| self.invariants.contains(arg)) {
            self.invariants.insert(reg);
        }
        self.known.insert(inst, reg);
        reg
    }

    fn op(&mut self, op: Op, args: &[Reg]) -> Reg {
        self.add(Inst::Op(op, SmallVec::from_slice(args)))
    }

    fn constant(&mut self, number: i64, size: u64) -> Reg {
        self.add(Inst::Const(repeated(number, size)))
    }

    fn shift(&mut self, ops: [Op; 4], size: u64, x: Reg, bits: u64) -> Reg {
        if bits == 0 { x } else { self.add(Inst::Shift(by_size(ops, size), x, Count::Constant(bits as u8))) }
    }

    /// Clears all but the low `kept` bytes of each lane.
    fn masked(&mut self, x: Reg, kept: u64, size: u64) -> Reg {
        let mask = self.constant(Range::of_type(kept, false).high, size);
        self.op(Op::VAnd, &[x, mask])
    }

    /// The narrowest lanes that hold every value of a range.
    fn fit(&self, range: Range) -> u64 {
        range.size().max(self.narrowest)
    }

    /// Part `index` of the lanes that hold the low `size` bytes of a node.
    fn part(&mut self, node: NodeId, size: u64, index: u64) -> Reg {
        if let Some(&known) = self.parts.get(&(node, size, index)) {
            return known;
        }
        let reg = match self.graph[node] {
            Node::Const(number) => self.constant(number, size),
            Node::Uniform(value, range) => self.add(Inst::Splat { value, size, signed: range.low < 0 }),
            Node::Wrap { x, size: kept, .. } if size <= kept => self.part(x, size, index),
            _ => {
                let method = self.method(node, size);
                self.resized(node, method, size, index)
            }
        };
        self.parts.insert((node, size, index), reg);
        reg
    }

    fn resized(&mut self, node: NodeId, method: arithmetic::Method, size: u64, index: u64) -> Reg {
        let range = self.graph.range(node);
        if method.size == size {
            self.compute(node, method, index)
        } else if method.size < size {
            let narrow = self.resized(node, method, size / 2, index / 2);
            self.widened(narrow, range, size / 2, index % 2)
        } else {
            let wide = [0, 1].map(|half| self.resized(node, method, 2 * size, 2 * index + half));
            self.narrowed(wide, if method.is_exact { range } else { Range::FULL }, size)
        }
    }

    /// One half of the lanes of `x`, which have `size` bytes, extended to twice that.
    fn widened(&mut self, x: Reg, range: Range, size: u64, half: u64) -> Reg {
        let zero = self.constant(0, 8);
        let above = match range {
            Range::MASK => x,
            Range { low: 0.., .. } => zero,
            _ => self.op(by_size([Op::VLess8, Op::VLess16, Op::VLess32, Op::VLess64], size), &[x, zero]),
        };
        self.zip([x, above], size, half)
    }

    /// The low `size` bytes of lanes of twice that.
    fn narrowed(&mut self, wide: [Reg; 2], range: Range, size: u64) -> Reg {
        let (pack, even) = match size {
            1 if range.fits(1, false) => (Op::VPack16u, Op::VEven8),
            1 if range.fits(1, true) => (Op::VPack16, Op::VEven8),
            2 if range.fits(2, true) => (Op::VPack32, Op::VEven16),
            _ => return self.unzip(wide, size, 0),
        };
        self.op(self.cheaper(even, pack), &wide)
    }

    fn cheaper(&self, first: Op, second: Op) -> Op {
        let cost = |op| (self.costs)(op).unwrap_or(u32::MAX);
        if cost(second) < cost(first) { second } else { first }
    }

    fn zip(&mut self, pair: [Reg; 2], size: u64, half: u64) -> Reg {
        use Op::*;
        let ops = [[VZipLow8, VZipLow16, VZipLow32, VZipLow64], [VZipHigh8, VZipHigh16, VZipHigh32, VZipHigh64]];
        self.op(by_size(ops[half as usize], size), &pair)
    }

    fn unzip(&mut self, pair: [Reg; 2], size: u64, parity: u64) -> Reg {
        use Op::*;
        let ops = [[VEven8, VEven16, VEven32, VZipLow64], [VOdd8, VOdd16, VOdd32, VZipHigh64]];
        self.op(by_size(ops[parity as usize], size), &pair)
    }
}
