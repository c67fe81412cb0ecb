//! A search often ends long before its limit, so it takes its first steps in the original loop. That loop is given a nearer
//! limit, and goes to the vector loops only if it reaches that one. They come back to it with the real limit.

use ingot_ssa::{BlockKind, Editor, Func, Op, Ty, ValueId};

use super::body::Body;
use super::graph::Binary;
use super::lanes::Effects;
use super::refusal::{Attempt, Refusal};
use super::scalars::{advanced, binary, by_size};
use crate::frequency::doomed_blocks;
use crate::loops::Loop;
use crate::relation::{Comparison, Relation};

const FIRST_STEPS: i64 = 32;

/// The header's test of a counter against a limit.
#[derive(Clone, Copy)]
pub(super) struct Prelude {
    pub counter: ValueId,
    step: i64,
    pub limit: ValueId,
    /// Among the test's operands.
    pub limit_index: usize,
    /// Among the header's successors.
    pub exit: usize,
    signed: bool,
}

impl Prelude {
    /// `None` if the data can end the loop only by a panic.
    pub fn find(func: &Func, looped: &Loop, body: &Body) -> Attempt<Option<Prelude>> {
        if body.data_exits.is_empty() {
            return Ok(None);
        }
        let mut targets = body.data_exits.iter().filter_map(|&block| Some(func[block].succ(body.paths.exit(block)?)));
        if targets.all(|target| doomed_blocks(func, &[target]).contains(target)) {
            return Ok(None);
        }
        Prelude::of_header(func, looped, body).map(Some).ok_or(Refusal::LateTest)
    }

    fn of_header(func: &Func, looped: &Loop, body: &Body) -> Option<Prelude> {
        let header = Some(&func[looped.header()]).filter(|header| header.kind == BlockKind::If)?;
        // The header runs twice for the iteration on which the nearer limit is reached.
        let is_repeatable = header.values.iter().all(|&value| func[value].op != Op::Store);
        let (test, exit) = (&func[header.controls[0]], body.paths.exit(looped.header()).filter(|_| is_repeatable)?);
        let Comparison { relation: Relation::Less | Relation::LessOrEqual, signed } = Comparison::of(test.op)? else {
            return None;
        };
        (0..2).find_map(|limit_index| {
            let (limit, counter) = (test.args[limit_index], test.args[1 - limit_index]);
            let step = body.side(func, counter)?.step;
            let nears_limit = step != 0 && (step > 0) == (limit_index == exit);
            let is_given = !looped.blocks.contains(&func[limit].block);
            let is_plain = func[counter].op == Op::Phi
                || matches!(func[counter].op, Op::Add32 | Op::Add64)
                    && func[counter].args.iter().all(|&it| func[it].op == Op::Phi || func[it].as_const().is_some());
            (nears_limit && is_given && is_plain).then_some(Prelude { counter, step, limit, limit_index, exit, signed })
        })
    }

    /// Guesses, unless a profile has measured the loop, whether it is one of those that seldom get past their first steps.
    pub fn is_likely_to_end_soon(
        self,
        func: &Func,
        looped: &Loop,
        is_nested: bool,
        body: &Body,
        effects: &Effects,
    ) -> bool {
        // A scanner or a partition goes on from where it last stopped.
        let starts_anywhere = |&(phi, _): &(ValueId, i64)| func[func[phi].args[looped.entry]].as_const().is_none();
        let resumes = is_nested && body.counters.iter().all(starts_anywhere);
        // Spaces, slashes and the like come in short runs.
        let stays = effects.leaves.and_then(|leaves| effects.graph.complemented(leaves));
        let skips =
            stays.and_then(|it| effects.graph.beside_constant(Binary::Equal, it)).is_some_and(|(_, it)| it != 0);
        // One that calls on a rare way, and has another way out, is looking at runes for the end of a word.
        let scans = looped.has_call(func) && body.data_exits.len() > 1;
        func[looped.header()].likely.chance(0).is_none() && (resumes || skips || scans)
    }

    /// Any limit that is not beyond the real one is right, so it does no harm if the sum wraps.
    pub fn nearer_limit(self, at: &mut Editor, start: ValueId) -> ValueId {
        use Op::*;
        let (ty, steps) = (at.ty(start), at.constant(Ty::I64, FIRST_STEPS));
        let near = advanced(at, start, self.step, steps);
        let (low, high) = if self.step > 0 { (near, self.limit) } else { (self.limit, near) };
        let less = if self.signed { [Less8, Less16, Less32, Less64] } else { [Less8U, Less16U, Less32U, Less64U] };
        let is_nearer = binary(at, by_size(less, ty.size()), low, high);
        at.op(CondSelect, ty, &[near, self.limit, is_nearer])
    }
}
