//! Guesses at what holds of a loop's variables on every iteration. The walk checks each guess on each back edge.

use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Op, ValueId};
use smallvec::SmallVec;

use crate::relation::{Comparison, Relation};

/// How many values are examined to see which way a variable moves.
const BUDGET: u32 = 16;

/// That a phi of a loop's header stays on one side of a value from outside the loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Guess {
    pub phi: ValueId,
    pub bound: ValueId,
    pub is_upper: bool,
}

impl Guess {
    /// The lesser and the greater, with `value` in the place of the phi.
    pub fn order(self, value: ValueId) -> (ValueId, ValueId) {
        if self.is_upper { (value, self.bound) } else { (self.bound, value) }
    }
}

#[derive(Clone, Copy, Default)]
struct Motion {
    rises: bool,
    falls: bool,
}

/// A variable that only moves one way stays on that side of its start. It may also stay within the limit that the
/// header compares it with. `entry` is the index of the only edge into the loop.
pub(super) fn guesses(func: &Func, dom: &DomTree, phi: ValueId, entry: usize) -> SmallVec<[Guess; 2]> {
    let mut guesses = SmallVec::new();
    let (mut motion, mut budget) = (Motion::default(), BUDGET);
    let mut updates = func[phi].args.iter().enumerate().filter(|&(index, _)| index != entry);
    if !updates.all(|(_, &update)| trace(func, phi, update, &mut motion, &mut budget)) || motion.rises == motion.falls {
        return guesses;
    }
    guesses.push(Guess { phi, bound: func[phi].args[entry], is_upper: motion.falls });
    guesses.extend(limit(func, dom, func[phi].block, phi).map(|bound| Guess { phi, bound, is_upper: motion.rises }));
    guesses
}

/// Whether `value` is `phi` plus or minus something on every path.
fn trace(func: &Func, phi: ValueId, id: ValueId, motion: &mut Motion, budget: &mut u32) -> bool {
    use Op::*;
    if id == phi {
        return true;
    }
    let Some(rest) = budget.checked_sub(1) else { return false };
    *budget = rest;
    let value = &func[id];
    let mut step = |from: ValueId, by: ValueId, subtracts: bool| {
        let found = trace(func, phi, from, motion, budget);
        let falls = subtracts != func[by].as_const().is_some_and(|by| by < 0);
        (motion.rises, motion.falls) = (motion.rises || found && !falls, motion.falls || found && falls);
        found
    };
    match (value.op, &value.args[..]) {
        (Add8 | Add16 | Add32 | Add64, &[x, y]) => step(x, y, false) || step(y, x, false),
        (Sub8 | Sub16 | Sub32 | Sub64, &[x, y]) => step(x, y, true),
        (CondSelect, &[x, y, _]) => [x, y].into_iter().all(|input| trace(func, phi, input, motion, budget)),
        (Phi, inputs) if value.block != func[phi].block => {
            // The steps of an inner loop are not followed: only the value with which it is entered.
            let is_cycle = |input: ValueId| func[input].args.contains(&id) && func[input].op != Phi;
            inputs.iter().all(|&input| is_cycle(input) || trace(func, phi, input, motion, budget))
        }
        _ => false,
    }
}

/// What the header compares the variable with, if that is computed before the loop.
fn limit(func: &Func, dom: &DomTree, header: BlockId, phi: ValueId) -> Option<ValueId> {
    let test = &func[*func[header].controls.first().filter(|_| func[header].kind == BlockKind::If)?];
    let comparison = Comparison::of(test.op).filter(|comparison| comparison.signed)?;
    let other = match test.args[..] {
        [x, other] | [other, x] if x == phi => other,
        _ => return None,
    };
    // A loop that goes on while `i <= n` passes n.
    let stops_at_limit = comparison.relation != Relation::LessOrEqual;
    (stops_at_limit && func[other].block != header && dom.dominates(func[other].block, header)).then_some(other)
}
