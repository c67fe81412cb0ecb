//! Chooses the lanes in which each node is computed, and its instructions.

use ingot_ssa::Op::{self, *};

use super::{Inst, Lanes, Reg};
use crate::loops::vectorise::graph::{Binary, Count, Node, NodeId, Order, Shift};
use crate::loops::vectorise::range::Range;
use crate::loops::vectorise::scalars::by_size;

pub(super) const ADD: [Op; 4] = [VAdd8, VAdd16, VAdd32, VAdd64];
const SUB: [Op; 4] = [VSub8, VSub16, VSub32, VSub64];
const LEFT: [Op; 4] = [VLsh8, VLsh16, VLsh32, VLsh64];
// In each of these pairs the ops without a sign come first.
pub(super) const RIGHT: [[Op; 4]; 2] = [[VRsh8u, VRsh16u, VRsh32u, VRsh64u], [VRsh8, VRsh16, VRsh32, VRsh64]];
const LESS: [[Op; 4]; 2] = [[VLess8u, VLess16u, VLess32u, VLess64u], [VLess8, VLess16, VLess32, VLess64]];
pub(super) const MIN: [[Op; 4]; 2] = [[VMin8u, VMin16u, VMin32u, VMin64u], [VMin8, VMin16, VMin32, VMin64]];
pub(super) const MAX: [[Op; 4]; 2] = [[VMax8u, VMax16u, VMax32u, VMax64u], [VMax8, VMax16, VMax32, VMax64]];

#[derive(Clone, Copy)]
pub(super) struct Method {
    /// Of the lanes.
    pub size: u64,
    /// All their bytes are right, and not only those that were asked for.
    pub is_exact: bool,
    shortcut: Option<Shortcut>,
}

/// An instruction that does the work of several nodes.
#[derive(Clone, Copy)]
enum Shortcut {
    /// With the bits by which its result is shifted right, and whether with the sign.
    Op(Op, [NodeId; 2], u64, bool),
    /// To lanes with a sign, or without.
    Saturate(NodeId, bool),
}

impl Lanes<'_> {
    /// How to compute a node of which the low `wanted` bytes are needed.
    pub(super) fn method(&self, node: NodeId, wanted: u64) -> Method {
        let (graph, exact) = (self.graph, |size| Method { size, is_exact: true, shortcut: None });
        if let Some((size, shortcut)) = self.saturation(node).or_else(|| self.shifted_shortcut(node)) {
            return Method { shortcut: Some(shortcut), ..exact(size) };
        }
        match graph[node] {
            Node::Load { stream, size, .. } => exact(self.piece_size(stream, wanted).max(size)),
            Node::Binary(
                Binary::Equal | Binary::Less(_) | Binary::Min(_) | Binary::Max(_) | Binary::Distance,
                x,
                y,
            ) => exact(self.fit(graph.range(x).union(graph.range(y)))),
            Node::Shift(Shift::Right(order), x, count) => {
                let whole = if order == Order::Signed { self.fit(graph.range(x)) } else { 8 };
                match count {
                    Count::Constant(bits)
                        if let size = (wanted + u64::from(bits).div_ceil(8)).next_power_of_two()
                            && size < whole =>
                    {
                        Method { is_exact: false, ..exact(size) }
                    }
                    _ => exact(whole),
                }
            }
            Node::PopCount(x) if graph.range(x).low < 0 => exact(8),
            Node::PopCount(x) => exact(self.fit(graph.range(x))),
            Node::Float { to, .. } => exact(to),
            _ => exact(self.fit(graph.range(node)).min(wanted)),
        }
    }

    /// Whether these all fit lanes of `size` bytes without a sign, or else with one.
    pub(super) fn common_sign(&self, nodes: [NodeId; 2], size: u64) -> Option<bool> {
        let range = self.graph.range(nodes[0]).union(self.graph.range(nodes[1]));
        [false, true].into_iter().find(|&signed| range.fits(size, signed) && size >= self.narrowest)
    }

    /// A value that is held to the range of a byte or of two.
    fn saturation(&self, node: NodeId) -> Option<(u64, Shortcut)> {
        let (graph, mut inner, mut limits) = (self.graph, node, Range::FULL);
        for _ in 0..2 {
            if let Some((rest, high)) = graph.beside_constant(Binary::Min(Order::Signed), inner) {
                (inner, limits.high) = (rest, limits.high.min(high));
            } else if let Some((rest, low)) = graph.beside_constant(Binary::Max(Order::Signed), inner) {
                (inner, limits.low) = (rest, limits.low.max(low));
            }
        }
        let free = Some(graph.range(inner)).filter(|_| inner != node && limits.low <= limits.high)?;
        let held = |to: Range| (free.low.max(to.low), free.high.min(to.high));
        let types = [(1, false), (1, true), (2, false), (2, true)].into_iter();
        let mut fitting = types
            .filter(|&(size, signed)| size >= self.narrowest && held(Range::of_type(size, signed)) == held(limits));
        fitting.find_map(|(size, signed)| {
            let ops = match graph[inner] {
                Node::Binary(Binary::Add, x, y) => Some(([[VAddSat8u, VAddSat16u], [VAddSat8, VAddSat16]], [x, y])),
                Node::Binary(Binary::Sub, x, y) => Some(([[VSubSat8u, VSubSat16u], [VSubSat8, VSubSat16]], [x, y])),
                _ => None,
            };
            match ops.filter(|(_, operands)| operands.iter().all(|&it| graph.range(it).fits(size, signed))) {
                Some((ops, operands)) => {
                    Some((size, Shortcut::Op(ops[usize::from(signed)][size as usize - 1], operands, 0, signed)))
                }
                None => (free.size() > size && free.fits(4, true) && (signed || size == 1))
                    .then_some((size, Shortcut::Saturate(inner, signed))),
            }
        })
    }

    /// A rounded mean, or the high half of a product.
    fn shifted_shortcut(&self, node: NodeId) -> Option<(u64, Shortcut)> {
        let Node::Shift(Shift::Right(Order::Signed), whole, Count::Constant(bits)) = self.graph[node] else {
            return None;
        };
        let rounded = self.graph.beside_constant(Binary::Add, whole).filter(|&(_, half)| half == 1 && bits == 1);
        match (rounded.map(|(sum, _)| self.graph[sum]), self.graph[whole]) {
            (Some(Node::Binary(Binary::Add, x, y)), _) => {
                let size = [1, 2].into_iter().find(|&size| self.common_sign([x, y], size) == Some(false))?;
                Some((size, Shortcut::Op([VAvg8u, VAvg16u][size as usize - 1], [x, y], 0, false)))
            }
            (_, Node::Binary(Binary::Mul, x, y)) if bits >= 16 => {
                let signed = self.common_sign([x, y], 2)?;
                Some((
                    2,
                    Shortcut::Op([VMulHigh16u, VMulHigh16][usize::from(signed)], [x, y], u64::from(bits - 16), signed),
                ))
            }
            _ => None,
        }
    }

    pub(super) fn parts<const N: usize>(&mut self, nodes: [NodeId; N], size: u64, index: u64) -> [Reg; N] {
        nodes.map(|node| self.part(node, size, index))
    }

    fn apply<const N: usize>(&mut self, op: Op, nodes: [NodeId; N], size: u64, index: u64) -> Reg {
        let args = self.parts(nodes, size, index);
        self.op(op, &args)
    }

    pub(super) fn compute(&mut self, node: NodeId, Method { size, shortcut, .. }: Method, index: u64) -> Reg {
        match (shortcut, self.graph[node]) {
            (Some(Shortcut::Op(op, operands, bits, signed)), _) => {
                let result = self.apply(op, operands, size, index);
                self.shift(RIGHT[usize::from(signed)], size, result, bits)
            }
            (Some(Shortcut::Saturate(inner, signed)), _) => self.saturated(inner, size, signed, index),
            (_, Node::Load { stream, offset, size: field }) => self.field(stream, offset, field, size, index),
            (_, Node::Counter(phi, step)) => {
                let steps = Inst::Steps { step: step * self.direction, size, first: index * super::VECTOR / size };
                let addends = [self.add(Inst::Counter { phi, size }), self.add(steps)];
                self.op(by_size(ADD, size), &addends)
            }
            (_, Node::Wrap { x, size: kept, signed }) => {
                let low = self.part(x, size, index);
                if size <= kept {
                    return low;
                } else if !signed {
                    return self.masked(low, kept, size);
                }
                let high = self.shift(LEFT, size, low, 8 * (size - kept));
                self.shift(RIGHT[1], size, high, 8 * (size - kept))
            }
            (_, Node::Binary(op, x, y)) => self.binary(op, [x, y], size, index),
            (_, Node::Shift(shift, x, count)) => {
                let signed = shift == Shift::Right(Order::Signed) && self.graph.range(x).low < 0;
                let (ops, x) =
                    (if shift == Shift::Left { LEFT } else { RIGHT[usize::from(signed)] }, self.part(x, size, index));
                self.add(Inst::Shift(by_size(ops, size), x, count))
            }
            (_, Node::Select(x, y, mask)) => self.apply(VSelect, [x, y, mask], size, index),
            (_, Node::PopCount(x)) => self.pop_count(x, size, index),
            (_, Node::Float { op, x, y, from, to }) => self.float(op, [x, y], from, to, index),
            (_, Node::Const(_) | Node::Uniform(..) | Node::Carried(..)) => unreachable!("it is not computed"),
        }
    }

    /// Of a node that fits in four bytes.
    fn saturated(&mut self, node: NodeId, size: u64, signed: bool, index: u64) -> Reg {
        let wide = [2 * index, 2 * index + 1].map(|index| match self.graph.range(node).fits(2 * size, true) {
            true => self.part(node, 2 * size, index),
            false => self.saturated(node, 2 * size, true, index),
        });
        self.op(if size == 2 { VPack32 } else { [VPack16u, VPack16][usize::from(signed)] }, &wide)
    }

    /// Of the op with a sign and the one without, the cheaper that orders these lanes rightly.
    pub(super) fn ordering(&self, ops: [[Op; 4]; 2], order: Order, range: Range, size: u64) -> Op {
        let [unsigned, signed] = ops.map(|ops| by_size(ops, size));
        match range.low < 0 {
            true if order == Order::Signed => signed,
            false if range.fits(size, true) => self.cheaper(signed, unsigned),
            _ => unsigned,
        }
    }

    fn binary(&mut self, op: Binary, operands @ [x, y]: [NodeId; 2], size: u64, index: u64) -> Reg {
        let range = self.graph.range(x).union(self.graph.range(y));
        let op = match op {
            Binary::Add => by_size(ADD, size),
            Binary::Sub => by_size(SUB, size),
            Binary::Mul => return self.product(operands, size, index),
            Binary::And if let Some(cleared) = self.graph.complemented(y) => {
                return self.apply(VAndNot, [x, cleared], size, index);
            }
            Binary::And if let Some(cleared) = self.graph.complemented(x) => {
                return self.apply(VAndNot, [y, cleared], size, index);
            }
            Binary::And => VAnd,
            Binary::Or => VOr,
            Binary::Xor => VXor,
            Binary::Equal => by_size([VEq8, VEq16, VEq32, VEq64], size),
            Binary::Less(order) => self.ordering(LESS, order, range, size),
            Binary::Min(order) => self.ordering(MIN, order, range, size),
            Binary::Max(order) => self.ordering(MAX, order, range, size),
            Binary::Distance => {
                let ends = [Binary::Max(Order::Signed), Binary::Min(Order::Signed)];
                let ends = ends.map(|end| self.binary(end, operands, size, index));
                return self.op(by_size(SUB, size), &ends);
            }
        };
        self.apply(op, operands, size, index)
    }

    fn product(&mut self, operands: [NodeId; 2], size: u64, index: u64) -> Reg {
        if size == 4
            && let Some(signed) = self.common_sign(operands, 2)
        {
            let high = [VMulHigh16u, VMulHigh16][usize::from(signed)];
            let halves = [VMul16, high].map(|op| self.apply(op, operands, 2, index / 2));
            return self.zip(halves, 2, index % 2);
        } else if size < 8 {
            return self.apply([VMul8, VMul16, VMul32][size.ilog2() as usize], operands, size, index);
        }
        let [is_unsigned, is_signed] =
            [false, true].map(|signed| operands.map(|it| self.graph.range(it).fits(4, signed)));
        if is_signed == [true; 2] && is_unsigned != [true; 2] && (self.costs)(VMulLow32).is_some() {
            // Only the low half of each lane is read, so it need not be extended.
            let lows = operands.map(|operand| match self.narrowest {
                8 => self.part(operand, 8, index),
                _ => {
                    let narrow = self.part(operand, 4, index / 2);
                    self.zip([narrow; 2], 4, index % 2)
                }
            });
            return self.op(VMulLow32, &lows);
        }
        let words = self.parts(operands, 8, index);
        let crossed = [0, 1].into_iter().filter(|&side| !is_unsigned[side]).map(|side| {
            let high = self.shift(RIGHT[0], 8, words[side], 32);
            self.op(VMulLow32u, &[high, words[1 - side]])
        });
        let (crossed, low): (Vec<Reg>, _) = (crossed.collect(), self.op(VMulLow32u, &words));
        let Some(sum) = crossed.into_iter().reduce(|first, second| self.op(VAdd64, &[first, second])) else {
            return low;
        };
        let high = self.shift(LEFT, 8, sum, 32);
        self.op(VAdd64, &[low, high])
    }

    fn pop_count(&mut self, x: NodeId, size: u64, index: u64) -> Reg {
        let mut counts = self.apply(VPopCount8, [x], size, index);
        if size == 8 {
            return self.op(VSum8, &[counts]);
        }
        for bits in [8, 16].into_iter().filter(|&bits| bits < 8 * size) {
            let above = self.shift(RIGHT[0], size, counts, bits);
            counts = self.op(VAdd8, &[counts, above]);
        }
        if size == 1 { counts } else { self.masked(counts, 1, size) }
    }

    fn float(&mut self, op: Op, operands @ [x, _]: [NodeId; 2], from: u64, to: u64, index: u64) -> Reg {
        if from < to {
            let four = self.part(x, from, index / 2);
            let two = if index.is_multiple_of(2) { four } else { self.zip([four; 2], 8, 1) };
            self.op(op, &[two])
        } else if from > to {
            let halves = [0, 1].map(|half| self.apply(op, [x], from, 2 * index + half));
            self.zip(halves, 8, 0)
        } else {
            let args = self.parts(operands, from, index);
            self.op(op, &args[..op.info().args.len()])
        }
    }
}
