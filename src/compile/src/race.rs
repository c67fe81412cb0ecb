//! Decides which functions the race detector watches.

use ingot_goruntime::race::is_watched_package;
use ingot_lower::Lowerer;
use ingot_ssa::{Attrs, Func, Sym};
use rustc_hash::FxHashSet;

use crate::Request;

pub(crate) struct RaceScope {
    is_on: bool,
    watches_package: bool,
    hidden: FxHashSet<Sym>,
}

impl RaceScope {
    pub fn new(request: &Request, lowerer: &Lowerer) -> RaceScope {
        let is_on = request.options.race;
        let hidden = if is_on { lowerer.no_race_funcs() } else { Vec::new() };
        RaceScope { is_on, watches_package: is_watched_package(&request.path), hidden: hidden.into_iter().collect() }
    }

    pub fn watches(&self, func: &Func) -> bool {
        self.is_on && self.watches_package && !func.attrs.contains(Attrs::RUNTIME) && !self.hidden.contains(&func.sym)
    }

    /// Keeps unwatched code out of watched callers. The inliner sees to the runtime's, which may go into the runtime.
    pub fn keep_apart(&self, func: &mut Func) {
        if self.is_on && !self.watches(func) && !func.attrs.contains(Attrs::RUNTIME) {
            func.attrs |= Attrs::NO_INLINE;
        }
    }
}
