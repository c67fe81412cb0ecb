//! Decides which functions the race detector watches.

use ingot_release::packages::is_watched_package;
use ingot_ssa::{Attrs, Func};

use crate::Lowerer;

impl Lowerer<'_> {
    pub fn is_watched(&self, func: &Func) -> bool {
        self.options.race
            && !func.attrs.contains(Attrs::RUNTIME)
            && !self.no_race.contains(&func.sym)
            && is_watched_package(&self.package.package.path())
    }

    /// Keeps unwatched code out of watched callers. The inliner sees to the runtime's, which may go into the runtime.
    pub fn keep_unwatched_apart(&self, func: &mut Func) {
        if self.options.race && !self.is_watched(func) && !func.attrs.contains(Attrs::RUNTIME) {
            func.attrs |= Attrs::NO_INLINE;
        }
    }
}
