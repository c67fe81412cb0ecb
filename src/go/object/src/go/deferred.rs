//! Functions whose code is made later, if the linker finds that the program can reach them.

use ingot_ssa::{Func, Sym};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::function::{flags, marks};
use super::{Encoded, Flags, Reloc, RelocKind};

/// What an object has for one function.
#[derive(Debug)]
pub enum Text {
    Code(Box<Encoded>),
    Deferred(Deferred),
}

/// A symbol of no size and with no auxiliary ones, which keeps about what the function's code will.
#[derive(Debug)]
pub struct Deferred {
    pub sym: Sym,
    pub(super) flags: Flags,
    pub(super) relocs: Vec<Reloc>,
}

impl Deferred {
    /// Not for a package's initialiser, whose calls may be weak.
    pub fn new(func: &Func) -> Deferred {
        let flags = flags(func.attrs, &func.marks);
        assert!(!flags.contains(Flags::PACKAGE_INIT), "{} cannot be deferred", func.sym);
        let (mut relocs, mut seen) = (marks(&func.marks), FxHashSet::with_capacity_and_hasher(28, FxBuildHasher));
        for target in func.live_values().filter_map(|value| func[value].aux.sym()) {
            if seen.insert(target) {
                relocs.push(Reloc { offset: 0, kind: RelocKind::Keep, target, addend: 0 });
            }
        }
        Deferred { sym: func.sym, flags, relocs }
    }

    /// Whether it is among the definitions that are merged by name, which follow the others in the symbol table.
    pub fn is_merged(func: &Func) -> bool {
        flags(func.attrs, &[]).is_merged()
    }
}

impl Text {
    pub(super) fn definition(&self) -> (Sym, Flags) {
        match self {
            Text::Code(function) => (function.sym, function.flags),
            Text::Deferred(deferred) => (deferred.sym, deferred.flags),
        }
    }
}
