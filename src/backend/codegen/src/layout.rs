//! The final order of the blocks. It is chosen after allocation, when it is known which of them are empty.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_opt::Frequencies;
use ingot_ssa::{BlockId, BlockKind, Func, LoopId};

use crate::emit::Program;
use crate::flow::Flow;
use crate::shortcuts;

pub(crate) struct BlockLayout {
    /// The blocks that have code. Cold ones are last.
    pub order: Vec<BlockId>,
    links: SecondaryMap<BlockId, Links>,
    /// Where a branch to each block really goes.
    pub destinations: SecondaryMap<BlockId, Option<BlockId>>,
    /// The positions in `order` of the blocks of each tight loop, rising.
    pub tight_loops: Vec<Range<usize>>,
}

/// What a jump costs against a branch that is taken: it is one more instruction, and makes the code longer.
const JUMP_COST: f32 = 2.2;
const MAX_TIGHT_BLOCKS: usize = 16;

impl BlockLayout {
    /// The `fixed` blocks keep their code, even if they only jump.
    pub fn new(program: Program, fixed: &EntitySet<BlockId>) -> BlockLayout {
        let Program { func, flow, frequencies, .. } = program;
        let destinations = shortcuts::destinations(program, fixed);
        let mut layout =
            BlockLayout { order: Vec::new(), links: SecondaryMap::new(), destinations, tight_loops: Vec::new() };
        let kept: Vec<BlockId> =
            flow.order.iter().copied().filter(|&block| layout.destination(block) == block).collect();
        let links = layout.link(func, flow, frequencies, &kept);
        let mut placed = EntitySet::with_capacity(func.blocks.len());
        for wanted_cold in [false, true] {
            for &block in kept.iter().filter(|&&block| flow.is_cold(block) == wanted_cold) {
                if !placed.contains(block) {
                    let head = std::iter::successors(Some(block), |&block| links[block].previous).last();
                    let chain = std::iter::successors(head, |&block| links[block].next);
                    layout.order.extend(chain.inspect(|&block| _ = placed.insert(block)));
                }
            }
        }
        layout.links = links;
        if !flow.loops.loops.is_empty() {
            layout.tight_loops = layout.find_tight_loops(program);
        }
        layout
    }

    pub fn destination(&self, block: BlockId) -> BlockId {
        self.destinations[block].unwrap_or(block)
    }

    /// Whether the likelier way out of a block that branches is a branch taken.
    pub fn usually_branches(&self, Program { func, frequencies, .. }: Program, block: BlockId) -> bool {
        let frequency = |succ| frequencies.of_edge(func, block, succ);
        let succs = || func[block].succs.iter().map(|edge| edge.block);
        let falling = succs().find(|&succ| self.links[block].next == Some(self.destination(succ)));
        falling.is_none_or(|falling| succs().any(|succ| frequency(succ) > frequency(falling)))
    }

    /// Joins blocks into chains that fall through, along the edges that save most. A loop that tests at its top thereby
    /// comes to test at its bottom.
    fn link(
        &self,
        func: &Func,
        flow: &Flow,
        frequencies: &Frequencies,
        kept: &[BlockId],
    ) -> SecondaryMap<BlockId, Links> {
        let mut edges: Vec<(f32, BlockId, BlockId)> = Vec::with_capacity(2 * kept.len());
        for &from in kept.iter().filter(|&&from| func[from].kind != BlockKind::JumpTable) {
            let jumps = matches!(func[from].kind, BlockKind::Plain | BlockKind::Defer);
            for succ in func[from].succs.iter().map(|edge| edge.block).take(if jumps { 1 } else { 2 }) {
                let (to, saving) = (self.destination(succ), frequencies.of_edge(func, from, succ));
                if flow.is_cold(from) == flow.is_cold(to) {
                    edges.push((if jumps { saving * JUMP_COST } else { saving }, from, to));
                }
            }
        }
        edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut links: SecondaryMap<BlockId, Links> = func.block_map();
        for (_, from, to) in edges {
            let (head, tail) = (links[from].far_end.unwrap_or(from), links[to].far_end.unwrap_or(to));
            if links[from].next.is_none() && links[to].previous.is_none() && head != to {
                (links[from].next, links[to].previous) = (Some(to), Some(from));
                (links[head].far_end, links[tail].far_end) = (Some(tail), Some(head));
            }
        }
        links
    }

    /// Alignment pays only in an innermost loop that calls nothing.
    fn find_tight_loops(&self, program: Program) -> Vec<Range<usize>> {
        let Program { flow, lir, .. } = program;
        let calling = lir.blocks.iter().filter(|block| block.calls && !flow.is_cold(block.id));
        let mut passed_over: EntitySet<LoopId> = EntitySet::new();
        passed_over.extend(calling.filter_map(|block| flow.loops.of(block.id)));
        let (mut tight_loops, mut start) = (Vec::new(), 0);
        for run in self.order.chunk_by(|&a, &b| flow.loops.of(a) == flow.loops.of(b)) {
            let inside = flow.loops.of(run[0]).filter(|_| !flow.is_cold(run[0]));
            if inside.is_some_and(|id| flow.loops.loops[id].is_innermost && !passed_over.contains(id)) {
                tight_loops.extend(self.usual_turn(program, run).map(|turn| start + turn.start..start + turn.end));
            }
            start += run.len();
        }
        tight_loops
    }

    /// The blocks of `run` that its most frequent backward branch spans, if they are few.
    fn usual_turn(&self, Program { func, frequencies, .. }: Program, run: &[BlockId]) -> Option<Range<usize>> {
        let edges = run
            .iter()
            .enumerate()
            .flat_map(|(last, &from)| func[from].succs.iter().map(move |edge| (last, edge.block)));
        let turns = edges.filter_map(|(last, succ)| {
            let back =
                run[..=last].iter().rev().take(MAX_TIGHT_BLOCKS).position(|&block| block == self.destination(succ))?;
            Some((frequencies.of_edge(func, run[last], succ), last - back..last + 1))
        });
        turns.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, turn)| turn)
    }
}

/// A block's neighbours in its chain.
#[derive(Clone, Copy, Default)]
struct Links {
    previous: Option<BlockId>,
    next: Option<BlockId>,
    /// For the first or the last of a chain, the other.
    far_end: Option<BlockId>,
}
