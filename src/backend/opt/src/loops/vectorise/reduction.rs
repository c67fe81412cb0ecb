//! Finds the variables that only take in each iteration's share, by an op for which order does not matter.

use ingot_ssa::{Editor, Op, Ty, ValueId};

use super::graph::{Binary, Graph, Node, NodeId, Order};
use super::range::Range;
use super::scalars::{binary, by_size};

#[derive(Clone, Copy, Debug)]
pub(super) struct Reduction {
    /// `Add`, `And`, `Or`, `Xor`, `Min` or `Max`, on numbers of the variable's type.
    pub op: Binary,
    pub ty: Ty,
    pub share: NodeId,
}

impl Reduction {
    /// `next` is what the variable of this index has after an iteration.
    pub fn find(graph: &mut Graph, index: usize, ty: Ty, next: NodeId) -> Option<Reduction> {
        use Binary::*;
        let orders = [Order::Signed, Order::Unsigned].into_iter().flat_map(|order| [Min(order), Max(order)]);
        let ops = [And, Or, Xor].into_iter().chain(orders.chain([Add]).filter(|_| ty != Ty::Bool));
        ops.filter(|_| graph.carried(next) == 1 << index).collect::<Vec<_>>().into_iter().find_map(|op| {
            let reduction = Reduction { op, ty, share: next };
            Some(Reduction { share: reduction.share_in(graph, next)?, ..reduction })
        })
    }

    /// For `if v < least { least = v } else if v > most { most = v }`, either way round. The `else` changes nothing if
    /// `least <= most`, which then stays so. Gives the second reduction, and the index of the first.
    pub fn find_after_else(graph: &mut Graph, index: usize, ty: Ty, nexts: &[NodeId]) -> Option<(Reduction, usize)> {
        let Node::Select(kept, updated, mask) = graph[nexts[index]] else { return None };
        let (Node::Binary(Binary::Less(order), low, high), Node::Binary(op, lesser, greater)) =
            (graph[mask], graph[updated])
        else {
            return None;
        };
        let variable = |node| {
            if let Node::Carried(index, _) = graph[graph.unwrapped(node, ty.size())] { Some(index) } else { None }
        };
        let (first_op, first, second) = match op {
            Binary::Max(_) if low == greater => (Binary::Min(order), variable(high)?, lesser),
            Binary::Min(_) if high == lesser => (Binary::Max(order), variable(low)?, greater),
            _ => return None,
        };
        let is_pair = graph[nexts[first]] == Node::Binary(first_op, low, high)
            && [kept, second].map(variable) == [Some(index); 2];
        let (reduction, other) =
            (Reduction::find(graph, index, ty, updated)?, Reduction::find(graph, first, ty, nexts[first])?);
        (is_pair && reduction.order() == other.order()).then_some((reduction, first))
    }

    pub fn order(self) -> Option<Order> {
        if let Binary::Min(order) | Binary::Max(order) = self.op { Some(order) } else { None }
    }

    /// The numbers that are compared.
    fn range(self) -> Range {
        Range::of_type(self.ty.size(), self.order() == Some(Order::Signed))
    }

    /// The share that changes nothing.
    fn identity(self) -> i64 {
        match self.op {
            Binary::And => -1,
            Binary::Min(Order::Unsigned) if self.ty == Ty::I64 => -1,
            Binary::Min(_) => self.range().high,
            Binary::Max(Order::Signed) => self.range().low,
            _ => 0,
        }
    }

    /// The node `share` such that `node` is the variable combined with `share`.
    fn share_in(self, graph: &mut Graph, node: NodeId) -> Option<NodeId> {
        let size = self.ty.size();
        // Unsigned numbers below a word are compared as signed words.
        let in_graph = match self.op {
            Binary::Min(_) if size < 8 => Binary::Min(Order::Signed),
            Binary::Max(_) if size < 8 => Binary::Max(Order::Signed),
            op => op,
        };
        match graph[node] {
            Node::Carried(..) => Some(graph.constant(self.identity())),
            Node::Wrap { x, size: kept, .. }
                if self.order().map_or(kept >= size, |_| graph.range(node) == self.range()) =>
            {
                self.share_in(graph, x)
            }
            Node::Select(x, y, mask) if graph.carried(mask) == 0 => {
                let (x, y) = (self.share_in(graph, x)?, self.share_in(graph, y)?);
                Some(graph.select(x, y, mask, 8))
            }
            Node::Binary(Binary::Sub, rest, taken) if self.op == Binary::Add && graph.carried(taken) == 0 => {
                let share = self.share_in(graph, rest)?;
                Some(graph.binary(Binary::Sub, share, taken))
            }
            Node::Binary(op, x, y) if op == in_graph && (graph.carried(x) == 0 || graph.carried(y) == 0) => {
                let (rest, added) = if graph.carried(x) == 0 { (y, x) } else { (x, y) };
                let is_comparable = graph.range(x).union(graph.range(y)).is_within(self.range());
                let share = self.share_in(graph, rest).filter(|_| self.order().is_none() || is_comparable)?;
                Some(graph.binary(op, added, share))
            }
            _ => None,
        }
    }

    /// The op on two scalars of the variable's type.
    pub fn combine(self, at: &mut Editor, x: ValueId, y: ValueId) -> ValueId {
        use Op::*;
        let ops = match (self.op, self.ty) {
            (Binary::And, Ty::Bool) => [AndB; 4],
            (Binary::Or, Ty::Bool) => [OrB; 4],
            (_, Ty::Bool) => [NeqB; 4],
            (Binary::And, _) => [And8, And16, And32, And64],
            (Binary::Or, _) => [Or8, Or16, Or32, Or64],
            (Binary::Xor, _) => [Xor8, Xor16, Xor32, Xor64],
            _ if self.order() == Some(Order::Signed) => [Less8, Less16, Less32, Less64],
            _ if self.order().is_some() => [Less8U, Less16U, Less32U, Less64U],
            _ => [Add8, Add16, Add32, Add64],
        };
        let result = binary(at, by_size(ops, self.ty.size()), x, y);
        match self.op {
            Binary::Min(_) => at.op(CondSelect, self.ty, &[x, y, result]),
            Binary::Max(_) => at.op(CondSelect, self.ty, &[y, x, result]),
            _ => result,
        }
    }
}
