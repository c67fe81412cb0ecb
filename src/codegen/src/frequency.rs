//! Guesses how often each block runs for one call of its function.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, Func};
use smallvec::SmallVec;

use crate::flow::Flow;
use crate::lir::Lir;

pub(crate) type Frequencies = SecondaryMap<BlockId, f32>;

const TURNS_OF_A_LOOP: f32 = 8.0;
/// The odds of a branch's going to a cold block, and to a block that calls, against an ordinary one.
const COLD_ODDS: f32 = 0.01;
const CALL_ODDS: f32 = 0.5;
/// A long chain of branches would otherwise make all that follows it seem free.
const LEAST: f32 = 0.001;
const GREATEST: f32 = 1e9;

pub(crate) fn estimate(func: &Func, flow: &Flow, lir: &Lir) -> Frequencies {
    let mut frequencies = Frequencies::with_capacity(func.blocks.len());
    frequencies[func.entry()] = 1.0;
    for &id in &flow.order {
        let inside = flow.loops.of(id);
        let is_header = flow.loops.is_header(id);
        // The exits of an inner loop may add up to more than its entries.
        let around = if is_header { inside.and_then(|inner| flow.loops.loops[inner].parent) } else { inside };
        let most = around.map_or(1.0, |around| frequencies[flow.loops.loops[around].header]);
        let turns = if is_header { TURNS_OF_A_LOOP } else { 1.0 };
        let frequency = (frequencies[id].clamp(LEAST, most) * turns).min(GREATEST);
        frequencies[id] = frequency;

        let odds = |succ: BlockId| match () {
            () if flow.is_cold(succ) && !flow.is_cold(id) => COLD_ODDS,
            () if inside.is_some_and(|inside| !flow.loops.contains(inside, succ)) => 1.0 / (TURNS_OF_A_LOOP - 1.0),
            () if lir.block(succ).calls && !flow.loops.is_header(id) => CALL_ODDS,
            () => 1.0,
        };
        let odds: SmallVec<[f32; 2]> = func[id].succs.iter().map(|edge| odds(edge.block)).collect();
        let total: f32 = odds.iter().sum();
        for (edge, odds) in func[id].succs.iter().zip(odds) {
            if lir.positions[edge.block] > lir.positions[id] {
                frequencies[edge.block] += frequency * odds / total;
            }
        }
    }
    frequencies
}
