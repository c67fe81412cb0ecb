//! How often each block runs. The inliner, the passes and the code generator all ask here.
//!
//! A branch's weights decide, where a profile has given it some. Otherwise its hint, loops, panics, calls and what it
//! compares make a guess. Most users need only the [`Estimate`]; [`Frequencies`] puts numbers on it.

mod guesses;
mod samples;

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Likely, LoopId, LoopNest};
use smallvec::SmallVec;

pub use guesses::Guesses;
pub use samples::weigh_branches;

const GUESSED_TURNS: f32 = 8.0;
/// The odds of a branch's going to a cold block, against an ordinary one. An edge that weighs less is rare.
const COLD_ODDS: f32 = 0.01;
/// A long chain of branches would otherwise make all that follows it seem free.
const LEAST: f32 = 0.001;
const GREATEST: f32 = 1e9;

/// Which blocks rarely run, and how long loops go on.
pub struct Estimate {
    cold: EntitySet<BlockId>,
    /// For a loop's header, the chance that a turn is the last, if weights tell.
    exit_chances: SecondaryMap<BlockId, Option<f32>>,
}

impl Estimate {
    pub fn new(func: &Func, dom: &DomTree, nest: &LoopNest) -> Estimate {
        Estimate { cold: cold_blocks(func, dom, nest), exit_chances: exit_chances(func, dom, nest) }
    }

    /// Whether it leads only to a panic, or is reached only along rare edges.
    pub fn is_cold(&self, block: BlockId) -> bool {
        self.cold.contains(block)
    }

    /// How often a loop's header runs each time that the loop is entered.
    pub fn turns(&self, header: BlockId) -> f32 {
        self.exit_chances[header].map_or(GUESSED_TURNS, |chance| chance.recip().clamp(1.0, GREATEST))
    }

    /// Whether the loop usually comes back to its header at least twice, so that what is saved in it is saved again.
    pub fn repeats(&self, header: BlockId) -> bool {
        self.turns(header) >= 3.0
    }
}

/// The successor that a branch's hint or its weights say is seldom taken.
pub(crate) fn rare_succ(func: &Func, block: BlockId) -> Option<usize> {
    match func[block].likely {
        _ if func[block].kind == BlockKind::Defer => Some(1),
        Likely::First => Some(1),
        Likely::Second => Some(0),
        Likely::Unknown => None,
        weights @ Likely::Weights(_) => (0..2).find(|&index| weights.chance(index).is_some_and(|it| it < COLD_ODDS)),
    }
}

/// The blocks from which every path ends in a call that does not return.
pub(crate) fn doomed_blocks(func: &Func, reverse_postorder: &[BlockId]) -> EntitySet<BlockId> {
    let mut doomed = EntitySet::with_capacity(func.blocks.len());
    for &id in reverse_postorder.iter().rev() {
        let succs = &func[id].succs;
        if func[id].kind == BlockKind::Exit || !succs.is_empty() && succs.iter().all(|edge| doomed.contains(edge.block))
        {
            doomed.insert(id);
        }
    }
    doomed
}

fn cold_blocks(func: &Func, dom: &DomTree, nest: &LoopNest) -> EntitySet<BlockId> {
    let doomed = doomed_blocks(func, dom.reverse_postorder());
    let (mut warm, mut cold) =
        (EntitySet::with_capacity(func.blocks.len()), EntitySet::with_capacity(func.blocks.len()));
    warm.insert(func.entry());
    for &id in dom.reverse_postorder() {
        if !warm.contains(id) {
            cold.insert(id);
            continue;
        }
        let (rare, is_weighed) = (rare_succ(func, id), func[id].likely.chance(0).is_some());
        for (index, edge) in func[id].succs.iter().enumerate() {
            // However unlikely each time round, some way out of a loop is taken.
            let is_rare = rare == Some(index) && !leaves_loop(nest, id, edge.block);
            if !is_rare && (is_weighed || doomed.contains(edge.block) == doomed.contains(id)) {
                warm.insert(edge.block);
            }
        }
    }
    cold
}

fn leaves_loop(nest: &LoopNest, from: BlockId, to: BlockId) -> bool {
    nest.of(from).is_some_and(|inner| !nest.contains(inner, to))
}

/// Whether a block of a loop runs before each return to the header.
pub(crate) fn runs_every_turn(func: &Func, dom: &DomTree, nest: &LoopNest, id: LoopId, block: BlockId) -> bool {
    let mut latches = func[nest.loops[id].header].preds.iter().filter(|edge| nest.contains(id, edge.block));
    latches.all(|latch| dom.dominates(block, latch.block))
}

/// Counts only the exits that every turn passes, so a loop may be shorter than this says.
fn exit_chances(func: &Func, dom: &DomTree, nest: &LoopNest) -> SecondaryMap<BlockId, Option<f32>> {
    let mut chances = SecondaryMap::<BlockId, Option<f32>>::new();
    for &block in dom.reverse_postorder().iter().filter(|&&block| matches!(func[block].likely, Likely::Weights(_))) {
        let exit = func[block].succs.iter().position(|edge| leaves_loop(nest, block, edge.block));
        if let (Some(id), Some(chance)) = (nest.of(block), exit.and_then(|exit| func[block].likely.chance(exit)))
            && runs_every_turn(func, dom, nest, id, block)
        {
            let so_far = chances[nest.loops[id].header].get_or_insert(0.0);
            *so_far += (1.0 - *so_far) * chance;
        }
    }
    chances
}

/// How often each block runs for one call of its function.
pub struct Frequencies {
    blocks: SecondaryMap<BlockId, f32>,
    /// How often the one edge into a block is taken, if it comes from a branch. It escapes the limits on blocks.
    edges: SecondaryMap<BlockId, f32>,
}

impl std::ops::Index<BlockId> for Frequencies {
    type Output = f32;

    fn index(&self, block: BlockId) -> &f32 {
        &self.blocks[block]
    }
}

impl Frequencies {
    /// The function must have no critical edge. In `order` each block follows its predecessors, except along the edges
    /// that close cycles. `calls` says whether a block makes a call.
    pub fn new(
        func: &Func,
        nest: &LoopNest,
        order: &[BlockId],
        estimate: &Estimate,
        guesses: &Guesses,
        calls: impl Fn(BlockId) -> bool,
    ) -> Frequencies {
        let (mut blocks, mut edges) = (func.block_map(), func.block_map());
        let mut passed = EntitySet::with_capacity(func.blocks.len());
        blocks[func.entry()] = 1f32;
        // What flows forward into a block is known by its turn. A header's turns stand for what flows back.
        for &id in order {
            passed.insert(id);
            let (inside, is_header) = (nest.of(id), nest.is_header(id));
            // The exits of an inner loop may add up to more than its entries.
            let around = if is_header { inside.and_then(|inner| nest.loops[inner].parent) } else { inside };
            let most = around.map_or(1.0, |around| blocks[nest.loops[around].header]);
            let turns = if is_header { estimate.turns(id) } else { 1.0 };
            let frequency = (blocks[id].clamp(LEAST, most) * turns).min(GREATEST);
            blocks[id] = frequency;

            let guess = |succ: BlockId| match () {
                () if estimate.is_cold(succ) && !estimate.is_cold(id) => COLD_ODDS,
                () if leaves_loop(nest, id, succ) => 1.0 / (GUESSED_TURNS - 1.0),
                () if calls(succ) && !is_header => guesses.call_odds(id) * guesses.odds(func, id, succ),
                () => guesses.odds(func, id, succ),
            };
            let succs = func[id].succs.iter().enumerate();
            let odds: SmallVec<[f32; 2]> =
                succs.map(|(index, edge)| func[id].likely.chance(index).unwrap_or_else(|| guess(edge.block))).collect();
            let total: f32 = odds.iter().sum();
            for (edge, odds) in func[id].succs.iter().zip(odds) {
                if !passed.contains(edge.block) {
                    edges[edge.block] = frequency * odds / total;
                    blocks[edge.block] += edges[edge.block];
                }
            }
        }
        Frequencies { blocks, edges }
    }

    pub fn of_edge(&self, func: &Func, from: BlockId, to: BlockId) -> f32 {
        if func[from].kind == BlockKind::Plain { self.blocks[from] } else { self.edges[to] }
    }
}
