//! The nest of natural loops.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{BlockId, DomTree, Func};

/// An inner loop has a lower index than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The one block through which the loop is entered.
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
}

pub struct LoopNest {
    pub loops: PrimaryMap<LoopId, Loop>,
    /// Some cycle has several entries. Such a cycle is not among `loops`, so depth 0 does not mean "runs once".
    pub irreducible: bool,
    innermost: SecondaryMap<BlockId, PackedOption<LoopId>>,
}

impl LoopNest {
    pub fn new(func: &Func, dom: &DomTree) -> LoopNest {
        let mut nest = LoopNest { loops: PrimaryMap::new(), irreducible: false, innermost: func.block_map() };
        let (mut pending, mut outer) = (Vec::new(), SecondaryMap::new());
        for &header in dom.reverse_postorder().iter().rev() {
            for edge in &func[header].preds {
                if dom.dominates(header, edge.block) {
                    pending.push(edge.block);
                } else if dom.is_reachable(edge.block) && dom.rank(edge.block) >= dom.rank(header) {
                    nest.irreducible = true;
                }
            }
            if !pending.is_empty() {
                nest.add_loop(func, dom, header, &mut pending, &mut outer);
            }
        }
        for id in nest.loops.keys().rev() {
            nest.loops[id].depth = nest.loops[id].parent.map_or(0, |parent| nest.loops[parent].depth) + 1;
        }
        nest
    }

    /// Walks back from the sources of the back edges to the header, stepping over each inner loop at once.
    fn add_loop(&mut self, func: &Func, dom: &DomTree, header: BlockId, pending: &mut Vec<BlockId>, outer: &mut Outer) {
        let id = self.loops.push(Loop { header, parent: None, depth: 0, is_innermost: true });
        self.innermost[header] = id.into();
        while let Some(mut block) = pending.pop() {
            match self.of(block).map(|inner| outermost(outer, inner)) {
                None => self.innermost[block] = id.into(),
                Some(outermost) if outermost == id => continue,
                Some(outermost) => {
                    self.loops[outermost].parent = Some(id);
                    outer[outermost] = id.into();
                    self.loops[id].is_innermost = false;
                    block = self.loops[outermost].header;
                }
            }
            pending.extend(func[block].preds.iter().map(|edge| edge.block).filter(|&pred| dom.is_reachable(pred)));
        }
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn of(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].expand()
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.of(block).map_or(0, |id| self.loops[id].depth)
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.of(block).is_some_and(|id| self.loops[id].header == block)
    }

    /// Whether `block` is in `outer`, or in a loop inside it.
    pub fn contains(&self, outer: LoopId, block: BlockId) -> bool {
        self.of(block).and_then(|inner| self.enclosing(inner).find(|&id| id >= outer)) == Some(outer)
    }

    /// A loop and those around it, from the inside out.
    pub fn enclosing(&self, inner: LoopId) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(Some(inner), |&id| self.loops[id].parent)
    }
}

/// For each loop, some loop around it.
type Outer = SecondaryMap<LoopId, PackedOption<LoopId>>;

/// It halves the way for the next search, so that a deep nest is not climbed again and again.
fn outermost(outer: &mut Outer, mut id: LoopId) -> LoopId {
    while let Some(above) = outer[id].expand() {
        let further = outer[above].expand().unwrap_or(above);
        outer[id] = further.into();
        id = further;
    }
    id
}
