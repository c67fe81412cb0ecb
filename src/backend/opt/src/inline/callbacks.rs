//! The parameters that a function does nothing with but call through: func values, and the itabs of interfaces.

use ingot_ssa::{BlockId, DomTree, Func, LoopNest, Op, Value, ValueId};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Bodies;

/// A parameter value that is only called through, in its function and in those that it is handed to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Callback {
    pub param: usize,
    /// A bit for each of an itab's methods that is called.
    pub methods: u64,
    /// It is called in a loop or a recursion.
    pub repeats: bool,
}

struct Candidate {
    callback: Callback,
    /// Where it is called or handed on.
    sites: SmallVec<[BlockId; 4]>,
    has_other_use: bool,
}

pub(super) fn find(func: &Func, bodies: &Bodies) -> Vec<Callback> {
    let new_candidate = |param| Candidate {
        callback: Callback { param, methods: 0, repeats: false },
        sites: SmallVec::new(),
        has_other_use: false,
    };
    let mut candidates: SmallVec<[Candidate; 8]> = (0..func.sig.param_values().count()).map(new_candidate).collect();
    for user in func.live_values().map(|user| &func[user]) {
        for (position, param) in user.args.iter().enumerate().filter_map(|(at, &arg)| Some((at, param(func, arg)?))) {
            let candidate = &mut candidates[param];
            candidate.has_other_use = candidate.has_other_use || candidate.note(func, user, position, bodies).is_none();
        }
    }
    candidates.retain(|candidate| !candidate.has_other_use && !candidate.sites.is_empty());
    if candidates.is_empty() {
        return Vec::new();
    }
    let nest = LoopNest::new(func, &DomTree::new(func));
    let finish = |Candidate { callback, sites, .. }| Callback {
        repeats: callback.repeats || sites.iter().any(|&site| nest.depth(site) > 0),
        ..callback
    };
    candidates.into_iter().map(finish).collect()
}

fn param(func: &Func, value: ValueId) -> Option<usize> {
    (func[value].op == Op::Arg && func[value].ty.is_address()).then(|| func[value].index())
}

impl Candidate {
    /// Gives nothing if a callback may not be argument `position` of `user`.
    fn note(&mut self, func: &Func, user: &Value, position: usize, bodies: &Bodies) -> Option<()> {
        let own = &mut self.callback;
        match user.op {
            Op::NilCheck | Op::IsNonNil => return Some(()),
            Op::ClosureCall if position == 0 => {}
            Op::InterCall if position == 0 => own.methods |= 1u64.checked_shl(user.aux_int as u32)?,
            Op::StaticCall if user.aux.sym() == Some(func.sym) && position == own.param => own.repeats = true,
            Op::StaticCall => {
                let inner = *bodies(user.aux.sym()?)?.callbacks.iter().find(|inner| inner.param == position)?;
                own.methods |= inner.methods;
                own.repeats |= inner.repeats;
            }
            _ => return None,
        }
        self.sites.push(user.block);
        Some(())
    }
}
