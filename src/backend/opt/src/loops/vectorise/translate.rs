//! Puts a loop's values in a graph, and turns its branches into choices.

use ingot_ssa::{BlockId, Edge, Func, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::graph::{Binary, Count, Graph, Node, NodeId, Order, Shift, binary_range};
use super::range::Range;
use super::refusal::{Attempt, Refusal, require};
use super::scalars::extension;
use super::streams::Stream;
use crate::relation::{Comparison, Relation};

/// How far back the range of a value from outside is followed.
const UNIFORM_DEPTH: u32 = 3;

/// A variable that some edges assign.
struct Assignments<'a> {
    edges: &'a [(Edge, NodeId)],
    /// What it has on a way that assigns nothing. `Ok(None)` if that does not matter.
    otherwise: Attempt<Option<NodeId>>,
    size: u64,
    known: FxHashMap<(BlockId, Option<NodeId>), Option<NodeId>>,
}

pub(super) struct Translator<'a> {
    pub graph: Graph,
    func: &'a Func,
    body: &'a Body,
    nodes: FxHashMap<ValueId, NodeId>,
}

impl<'a> Translator<'a> {
    pub fn new(func: &'a Func, body: &'a Body, streams: &[Stream]) -> Translator<'a> {
        let mut this = Translator { graph: Graph::default(), func, body, nodes: FxHashMap::default() };
        for (stream, loads) in streams.iter().enumerate().filter(|(_, it)| !it.is_store && it.step != 0) {
            for (load, offset) in &loads.members {
                let node = this.graph.add(Node::Load { stream, offset: *offset as u64, size: load.size as u64 });
                let node = if func[load.value].ty == Ty::Bool { this.truth(node) } else { node };
                this.nodes.insert(load.value, node);
            }
        }
        for (index, &phi) in body.carried.iter().enumerate() {
            let range = if func[phi].ty == Ty::Bool { Range::MASK } else { Range::of_type(func[phi].ty.size(), true) };
            this.nodes.insert(phi, this.graph.add(Node::Carried(index, range)));
        }
        this
    }

    /// The mask of a number that is 0 or 1.
    fn truth(&mut self, number: NodeId) -> NodeId {
        let zero = self.graph.constant(0);
        let is_false = self.graph.binary(Binary::Equal, number, zero);
        self.graph.not(is_false)
    }

    /// What the ways bring to a phi.
    pub fn merged(&mut self, phi: ValueId) -> Attempt<NodeId> {
        let inputs = self.body.paths.inputs(self.func, phi).into_iter();
        let edges: Vec<_> = inputs.map(|(edge, input)| Ok((edge, self.node(input)?))).collect::<Attempt<_>>()?;
        self.last_assigned(&edges, Ok(None), needed_size(self.func[phi].ty))
    }

    /// What stores to one place, which are in running order, leave there. Every way must have one.
    pub fn stored(&mut self, stores: impl Iterator<Item = ValueId>, size: u64) -> Attempt<NodeId> {
        let (func, mut edges) = (self.func, Vec::new());
        for store in stores.map(|store| &func[store]) {
            let node = self.node(store.args[1])?;
            let node =
                if func[store.args[1]].ty == Ty::Bool { self.graph.with_constant(Binary::And, node, 1) } else { node };
            edges.extend(
                (0..func[store.block].succs.len() as u32).map(|index| (Edge { block: store.block, index }, node)),
            );
        }
        self.last_assigned(&edges, Err(Refusal::PartialStore), size)
    }

    /// Whether an iteration takes one of the exits that depend on the data.
    pub fn leaves(&mut self) -> Attempt<NodeId> {
        let (stays, mut leaves) = (self.graph.constant(0), self.graph.constant(0));
        for &block in &self.body.data_exits {
            let (index, condition) = (self.body.paths.exit(block), self.node(self.func[block].controls[0])?);
            let taken = if index == Some(0) { condition } else { self.graph.not(condition) };
            let way_on = Edge { block, index: u32::from(index == Some(0)) };
            let taken = self.last_assigned(&[(way_on, taken)], Ok(Some(stays)), 8)?;
            leaves = self.graph.binary(Binary::Or, leaves, taken);
        }
        Ok(leaves)
    }

    fn last_assigned(
        &mut self,
        edges: &[(Edge, NodeId)],
        otherwise: Attempt<Option<NodeId>>,
        size: u64,
    ) -> Attempt<NodeId> {
        let mut assignments = Assignments { edges, otherwise, size, known: FxHashMap::default() };
        Ok(self.follow(self.body.paths.header, None, &mut assignments)?.expect("some way assigns it"))
    }

    /// What the variable has at the end of the iteration, if it has `so_far` in `block`.
    fn follow(&mut self, block: BlockId, so_far: Option<NodeId>, all: &mut Assignments) -> Attempt<Option<NodeId>> {
        if let Some(&known) = all.known.get(&(block, so_far)) {
            return Ok(known);
        }
        let (func, paths, mut ends) = (self.func, &self.body.paths, [None; 2]);
        for index in (0..func[block].succs.len()).filter(|&index| paths.exit(block) != Some(index)) {
            let is_this = |edge: Edge| edge.block == block && edge.index as usize == index;
            let value = all.edges.iter().rfind(|assigned| is_this(assigned.0)).map(|assigned| assigned.1).or(so_far);
            ends[index] = match func[block].succ(index) {
                next if next != paths.header => self.follow(next, value, all)?,
                _ if value.is_some() => value,
                _ => all.otherwise?,
            };
        }
        let end = match ends {
            [Some(yes), Some(no)] if yes != no => {
                let condition = self.node(func[block].controls[0])?;
                Some(self.graph.select(yes, no, condition, all.size))
            }
            [yes, no] => yes.or(no),
        };
        all.known.insert((block, so_far), end);
        Ok(end)
    }

    fn node(&mut self, id: ValueId) -> Attempt<NodeId> {
        let id = self.body.paths.resolve(id);
        if let Some(&known) = self.nodes.get(&id) {
            return Ok(known);
        }
        let value = &self.func[id];
        require(!value.ty.is_address(), Refusal::Pointers)?;
        let node = match (value.op, value.ty) {
            (Op::ConstBool, _) => self.graph.constant(-value.aux_int),
            (Op::Const32F, _) => self.graph.constant((f64::from_bits(value.aux_int as u64) as f32).to_bits().into()),
            (Op::Const8 | Op::Const16 | Op::Const32 | Op::Const64 | Op::Const64F, _) => {
                self.graph.constant(value.aux_int)
            }
            (_, Ty::Bool) if self.body.paths.is_uniform(id) => {
                let number = self.graph.add(Node::Uniform(id, Range { low: 0, high: 1 }));
                self.truth(number)
            }
            _ if self.body.paths.is_uniform(id) => {
                self.graph.add(Node::Uniform(id, self.uniform_range(id, UNIFORM_DEPTH)))
            }
            (Op::Phi, _) => match self.body.counters.iter().find(|counter| counter.0 == id) {
                Some(&(_, step)) => self.graph.add(Node::Counter(id, step)),
                None => self.merged(id)?,
            },
            (op, _) => self.operation(id)?.ok_or(Refusal::Unsupported(op))?,
        };
        self.nodes.insert(id, node);
        Ok(node)
    }

    /// With its sign extended.
    fn uniform_range(&self, id: ValueId, depth: u32) -> Range {
        let (value, whole) = (&self.func[id], Range::of_type(self.func[id].ty.size(), true));
        let arg = |index: usize| self.uniform_range(value.args[index], depth - 1);
        let range = match (extension(value.op), arithmetic(value.op)) {
            _ if let Some(number) = value.as_const() => Range::of(number),
            _ if depth == 0 || value.ty == Ty::Bool => whole,
            (Some(signed), _) => Range::of_type(self.func[value.args[0]].ty.size(), signed),
            (_, Some(op)) => binary_range(op, arg(0), arg(1)),
            _ => whole,
        };
        if range.is_within(whole) { range } else { whole }
    }

    /// `None` if vectors cannot do it.
    fn operation(&mut self, id: ValueId) -> Attempt<Option<NodeId>> {
        use Op::*;
        let (func, value) = (self.func, &self.func[id]);
        let (size, from) = (value.ty.size(), func[value.args[0]].ty.size());
        let x = self.node(value.args[0])?;
        if let Some(shift) = shift_of(value.op) {
            return Ok(self.shift(shift, x, value.args[1], size));
        }
        let y = value.args.get(1).map_or(Ok(x), |&y| self.node(y))?;
        let condition = value.args.get(2).map_or(Ok(x), |&condition| self.node(condition))?;
        let graph = &mut self.graph;
        Ok(Some(match value.op {
            op if let Some(op) = arithmetic(op) => graph.binary(op, x, y),
            op if let Some(signed) = extension(op) => graph.wrap(x, from, signed),
            op if let Some(comparison) = Comparison::of(op) => compare(graph, comparison, x, y, from),
            Trunc16to8 | Trunc32to8 | Trunc64to8 | Trunc32to16 | Trunc64to16 | Trunc64to32 => x,
            I32AsF32 | I64AsF64 | F32AsI32 | F64AsI64 => x,
            Neg8 | Neg16 | Neg32 | Neg64 => graph.negated(x),
            Com8 | Com16 | Com32 | Com64 | Not => graph.not(x),
            EqB => {
                let differ = graph.binary(Binary::Xor, x, y);
                graph.not(differ)
            }
            CvtBoolToUint8 => graph.with_constant(Binary::And, x, 1),
            CondSelect => graph.select(x, y, condition, needed_size(value.ty)),
            PopCount8 | PopCount16 | PopCount32 | PopCount64 => {
                let bits = graph.wrap(x, from, false);
                graph.add(Node::PopCount(bits))
            }
            RotateLeft8 | RotateLeft16 | RotateLeft32 | RotateLeft64 if let Some(count) = graph.as_const(y) => {
                rotated(graph, x, size, count as u64 % (8 * size))
            }
            Bswap16 | Bswap32 | Bswap64 => bytes_swapped(graph, x, size),
            Hmul64 | Hmul64u => {
                return Ok(high_product(graph, x, y, value.op).or_else(|| high_product(graph, y, x, value.op)));
            }
            Avg64u if graph.range(x).union(graph.range(y)).fits(4, false) => {
                let sum = graph.binary(Binary::Add, x, y);
                graph.shift_by(Shift::Right(Order::Signed), sum, 1)
            }
            op => return Ok(on_floats(graph, op, x, y, from, size)),
        }))
    }

    fn shift(&mut self, shift: Shift, x: NodeId, count: ValueId, size: u64) -> Option<NodeId> {
        let x = if let Shift::Right(order) = shift { self.graph.wrap(x, size, order == Order::Signed) } else { x };
        let shift =
            if shift != Shift::Left && self.graph.range(x).low >= 0 { Shift::Right(Order::Signed) } else { shift };
        match self.func[count].as_const() {
            Some(count) => Some(self.graph.shift_by(shift, x, count as u64)),
            None => {
                self.body.paths.is_uniform(count).then(|| self.graph.add(Node::Shift(shift, x, Count::Uniform(count))))
            }
        }
    }
}

/// How many bytes of a node must be right. A truth value is a whole mask.
fn needed_size(ty: Ty) -> u64 {
    if ty == Ty::Bool { 8 } else { ty.size() }
}

/// The ops whose low bytes depend only on those of their operands.
fn arithmetic(op: Op) -> Option<Binary> {
    use Op::*;
    Some(match op {
        Add8 | Add16 | Add32 | Add64 => Binary::Add,
        Sub8 | Sub16 | Sub32 | Sub64 => Binary::Sub,
        Mul8 | Mul16 | Mul32 | Mul64 => Binary::Mul,
        And8 | And16 | And32 | And64 | AndB => Binary::And,
        Or8 | Or16 | Or32 | Or64 | OrB => Binary::Or,
        Xor8 | Xor16 | Xor32 | Xor64 | NeqB => Binary::Xor,
        _ => return None,
    })
}

fn shift_of(op: Op) -> Option<Shift> {
    use Op::*;
    match op {
        Lsh8x64 | Lsh16x64 | Lsh32x64 | Lsh64x64 => Some(Shift::Left),
        Rsh8x64 | Rsh16x64 | Rsh32x64 | Rsh64x64 => Some(Shift::Right(Order::Signed)),
        Rsh8Ux64 | Rsh16Ux64 | Rsh32Ux64 | Rsh64Ux64 => Some(Shift::Right(Order::Unsigned)),
        _ => None,
    }
}

fn compare(graph: &mut Graph, Comparison { relation, signed }: Comparison, x: NodeId, y: NodeId, size: u64) -> NodeId {
    let is_equality = matches!(relation, Relation::Equal | Relation::NotEqual);
    // Equality holds under either extension, and zeros usually need no work.
    let signed = if is_equality { graph.range(x).low < 0 && graph.range(y).low < 0 } else { signed };
    let (x, y) = (graph.wrap(x, size, signed), graph.wrap(y, size, signed));
    let less = Binary::Less(if signed { Order::Signed } else { Order::Unsigned });
    let mask = match relation {
        Relation::Equal | Relation::NotEqual => graph.binary(Binary::Equal, x, y),
        Relation::Less => graph.binary(less, x, y),
        Relation::LessOrEqual => graph.binary(less, y, x),
    };
    if matches!(relation, Relation::NotEqual | Relation::LessOrEqual) { graph.not(mask) } else { mask }
}

fn rotated(graph: &mut Graph, x: NodeId, size: u64, count: u64) -> NodeId {
    let bits = graph.wrap(x, size, false);
    let high = graph.shift_by(Shift::Left, x, count);
    let low = graph.shift_by(Shift::Right(Order::Unsigned), bits, 8 * size - count);
    graph.binary(Binary::Or, high, low)
}

/// Swaps the halves, then the halves of those, and so on.
fn bytes_swapped(graph: &mut Graph, x: NodeId, size: u64) -> NodeId {
    let mut swapped = rotated(graph, x, size, 4 * size);
    for (bits, lower) in
        [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff)].into_iter().filter(|it| it.0 < 4 * size)
    {
        let (whole, lower) = (graph.wrap(swapped, size, false), lower & i64::MAX >> (63 - 8 * size.min(7)));
        let (up, down) = (
            graph.with_constant(Binary::And, whole, lower),
            graph.shift_by(Shift::Right(Order::Unsigned), whole, bits),
        );
        let (up, down) = (graph.shift_by(Shift::Left, up, bits), graph.with_constant(Binary::And, down, lower));
        swapped = graph.binary(Binary::Or, up, down);
    }
    swapped
}

/// What is left of a small number's division by a constant.
fn high_product(graph: &mut Graph, x: NodeId, factor: NodeId, op: Op) -> Option<NodeId> {
    let factor = graph.as_const(factor)?;
    let unsigned = graph.scaled(x, factor as u64, 64, 40)?;
    Some(if op == Op::Hmul64 && factor < 0 { graph.binary(Binary::Sub, unsigned, x) } else { unsigned })
}

fn on_floats(graph: &mut Graph, op: Op, x: NodeId, y: NodeId, from: u64, to: u64) -> Option<NodeId> {
    use Op::*;
    let sign = 1 << (8 * from - 1);
    let ops = match op {
        Add32F | Add64F => [VAdd32F, VAdd64F],
        Sub32F | Sub64F => [VSub32F, VSub64F],
        Mul32F | Mul64F => [VMul32F, VMul64F],
        Div32F | Div64F => [VDiv32F, VDiv64F],
        Sqrt32 | Sqrt => [VSqrt32F, VSqrt64F],
        Eq32F | Eq64F => [VEq32F, VEq64F],
        Less32F | Less64F => [VLess32F, VLess64F],
        Leq32F | Leq64F => [VLeq32F, VLeq64F],
        Neq32F | Neq64F => return on_floats(graph, Eq64F, x, y, from, to).map(|equal| graph.not(equal)),
        Neg32F | Neg64F => return Some(graph.with_constant(Binary::Xor, x, sign)),
        Abs => return Some(graph.with_constant(Binary::And, x, !sign)),
        // Both ways round give x and y if they are equal or unordered, and the union of their bits is then -0 or a NaN.
        Min32F | Min64F => {
            let [first, second] = [(x, y), (y, x)].map(|(x, y)| graph.float([VLesser32F, VLesser64F], from, x, y));
            return Some(graph.binary(Binary::Or, first, second));
        }
        Max32F | Max64F => {
            let [x, y] = [x, y].map(|operand| graph.with_constant(Binary::Xor, operand, sign));
            return on_floats(graph, Min64F, x, y, from, to).map(|least| graph.with_constant(Binary::Xor, least, sign));
        }
        _ => {
            let (op, from) = match op {
                Cvt64to32F | Cvt64to64F if !graph.range(x).fits(4, true) => return None,
                Cvt32to32F | Cvt64to32F => (VCvt32to32F, 4),
                Cvt32to64F | Cvt64to64F => (VCvt32to64F, 4),
                Cvt32Fto32 => (VCvt32Fto32, from),
                Cvt64Fto32 => (VCvt64Fto32, from),
                Cvt32Fto64F => (VCvt32Fto64F, from),
                Cvt64Fto32F => (VCvt64Fto32F, from),
                _ => return None,
            };
            return Some(graph.add(Node::Float { op, x, y, from, to }));
        }
    };
    Some(graph.float(ops, from, x, y))
}
