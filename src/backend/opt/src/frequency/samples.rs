//! Gives branches weights, from the samples that a profile has on each line.
//!
//! Samples tell time, not runs, and there are few. So the guesses stand until the samples contradict them: each way of
//! a branch is expected to have a share of the samples below that branch, and its odds move by how far it is from that.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Likely, LoopNest, ValueId};
use rustc_hash::FxHashMap;

use super::{Estimate, Frequencies, Guesses, leaves_loop};
use crate::inline::size_of;

/// Added to what is found and to what is expected, so that a sample or two decide nothing.
const DOUBT: f32 = 1.0;
/// Smaller changes of the odds are left to the guesses, which the code generator makes with more to go by.
const LEAST_CHANGE: f32 = 2.0;
/// A call's own cost, in instructions.
const CALL_COST: f32 = 8.0;
const SCALE: f32 = 1e6;

/// For a block with all that it dominates.
#[derive(Clone, Copy, Default)]
struct Time {
    guessed: f32,
    sampled: f32,
}

/// `samples` takes a line of the function itself, in which nothing has yet been inlined.
pub fn weigh_branches(func: &mut Func, samples: &dyn Fn(u32) -> f32) {
    let dom = DomTree::new(func);
    let nest = LoopNest::new(func, &dom);
    let estimate = Estimate::new(func, &dom, &nest);
    let calls = |block: BlockId| func[block].values.iter().any(|&value| func[value].op.info().is_call);
    let guessed = Frequencies::new(func, &nest, dom.reverse_postorder(), &estimate, &Guesses::new(func), calls);
    let times = times(func, &dom, &guessed, samples);
    for &block in dom.reverse_postorder() {
        let &[first, second] = &func[block].succs[..] else { continue };
        let ways = [first.block, second.block];
        let is_open = func[block].kind == BlockKind::If && func[block].likely == Likely::Unknown;
        if !is_open || ways.iter().any(|&way| estimate.is_cold(way) || leaves_loop(&nest, block, way)) {
            continue;
        }
        let all = times[block];
        let surprise = |part: Time| (part.sampled + DOUBT) / (part.guessed / all.guessed * all.sampled + DOUBT);
        // A way that has no block of its own is judged by all that is not the other way.
        let is_own = ways.map(|way| func[way].preds.len() == 1 && !nest.is_header(way));
        let Some(own) = is_own.iter().position(|&it| it).filter(|_| all.guessed > 0.0) else { continue };
        let part = times[ways[own]];
        let rest = Time { guessed: all.guessed - part.guessed, sampled: all.sampled - part.sampled };
        let change = surprise(part) / surprise(if is_own[1 - own] { times[ways[1 - own]] } else { rest });
        if change.max(change.recip()) >= LEAST_CHANGE {
            let chance = (guessed[ways[own]] / guessed[block]).clamp(0.05, 0.95);
            let odds = chance / (1.0 - chance) * change;
            let mut weights = [1.0 / (1.0 + odds); 2];
            weights[own] = odds / (1.0 + odds);
            func[block].likely = Likely::Weights(weights.map(|weight| (weight * SCALE) as u32 + 1));
        }
    }
}

/// A line's samples are shared among its blocks as the guesses would share them.
fn times(
    func: &Func,
    dom: &DomTree,
    guessed: &Frequencies,
    samples: &dyn Fn(u32) -> f32,
) -> SecondaryMap<BlockId, Time> {
    let cost = |id: ValueId| size_of(func, &func[id]) as f32 + if func[id].op.info().is_call { CALL_COST } else { 0.0 };
    let pieces = |block: BlockId| {
        let values = func[block].values.iter().map(move |&id| (func[id].loc.line, cost(id)));
        values.chain([(func[block].loc.line, 1.0)]).map(move |(line, cost)| (line, cost * guessed[block]))
    };
    let mut of_lines = FxHashMap::<u32, f32>::default();
    for (line, time) in dom.reverse_postorder().iter().flat_map(|&block| pieces(block)) {
        *of_lines.entry(line).or_default() += time;
    }
    let mut times: SecondaryMap<BlockId, Time> = func.block_map();
    for &block in dom.reverse_postorder().iter().rev() {
        for (line, time) in pieces(block).filter(|&(_, time)| time > 0.0) {
            times[block].guessed += time;
            times[block].sampled += samples(line) * time / of_lines[&line];
        }
        if let Some(parent) = dom.parent(block) {
            times[parent].guessed += times[block].guessed;
            times[parent].sampled += times[block].sampled;
        }
    }
    times
}

#[cfg(test)]
mod tests {
    use ingot_base::Pos;
    use ingot_ssa::{Abi, Builder, Param, Sig, Signature, Symbol, Ty};

    use super::*;

    /// The chance of the first way, if the ways have these samples and cost the same.
    fn chance(samples: [f32; 2]) -> Option<f32> {
        let at = |line| Pos { file: "f.go".into(), line, col: 1 };
        let sig = Sig::new(Signature { abi: Abi::Registers, params: vec![Param::scalar(Ty::Bool)], results: vec![] });
        let mut b = Builder::new(Symbol::func("f"), sig, at(9));
        let (condition, ways) = (b.args()[0], [b.block(), b.block()]);
        b.branch(condition, ways[0], ways[1], Likely::Unknown);
        for (line, way) in (0..).zip(ways) {
            b.switch_to(way);
            b.set_pos(at(line));
            b.call(Symbol::func("g"), sig, &[condition]);
            b.ret(&[]);
        }
        let mut func = b.finish();
        weigh_branches(&mut func, &|line| samples.get(line as usize).copied().unwrap_or(0.0));
        func[func.entry()].likely.chance(0)
    }

    #[test]
    fn only_clear_samples_move_a_branch() {
        assert_eq!([chance([0.0, 0.0]), chance([30.0, 28.0]), chance([0.5, 0.0])], [None; 3]);
        assert!(chance([9.0, 0.0]).is_some_and(|chance| (0.85..0.95).contains(&chance)));
        assert!(chance([0.0, 500.0]).is_some_and(|chance| chance < 0.01));
    }
}
