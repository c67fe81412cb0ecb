//! Which of a unit's functions cannot wait for the linker to ask for their code, and which need not.

use ingot_object::go::{Data, RelocKind};
use ingot_ssa::{Attrs, Func, Sym, Symbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Options, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// Generating its code may find a mistake, or print something.
    Checked,
    /// Any program that has the package has it, so storing it would be a waste.
    Reached,
    Deferred,
}

pub(crate) struct Triage {
    has_listing: bool,
    without_barriers: FxHashSet<Sym>,
    reached: FxHashSet<Sym>,
}

impl Triage {
    pub fn new(unit: &Unit, options: &Options) -> Triage {
        let keeps = unit.data.iter().flat_map(|data| &data.relocs).filter(|reloc| reloc.kind == RelocKind::Keep);
        let graph = Graph {
            funcs: unit.funcs.iter().map(|func| (func.sym, func)).collect(),
            data: unit.data.iter().map(|data| (data.sym, data)).collect(),
            weakly_called: keeps.map(|reloc| reloc.target).collect(),
        };
        let with = |attrs| unit.funcs.iter().filter(move |func| func.attrs.contains(attrs)).map(|func| func.sym);
        // No later pass adds a call that the check of barriers follows.
        let without_barriers = graph.reach(with(Attrs::NO_WRITE_BARRIER_REC).collect());
        let mut roots: Vec<Sym> = with(Attrs::PACKAGE_INIT).collect();
        roots.extend(unit.data.iter().map(|data| data.sym).filter(|sym| sym.kind == SymbolKind::InitTask));
        roots.push(Symbol::read_func("main.main"));
        Triage { has_listing: options.listing, without_barriers, reached: graph.reach(roots) }
    }

    pub fn urgency(&self, func: &Func) -> Urgency {
        let forbids_barriers =
            func.attrs.contains(Attrs::NO_WRITE_BARRIER) || self.without_barriers.contains(&func.sym);
        if self.has_listing || forbids_barriers || ingot_codegen::may_exceed_frame_limit(func) {
            Urgency::Checked
        } else if self.reached.contains(&func.sym) && !func.attrs.contains(Attrs::DUPLICABLE) {
            // The linker might choose another package's copy of a duplicable one.
            Urgency::Reached
        } else {
            Urgency::Deferred
        }
    }
}

struct Graph<'a> {
    funcs: FxHashMap<Sym, &'a Func>,
    data: FxHashMap<Sym, &'a Data>,
    /// By the package's initialiser.
    weakly_called: FxHashSet<Sym>,
}

impl Graph<'_> {
    /// The symbols that the linker keeps for these, methods apart, as far as the unit tells.
    fn reach(&self, mut pending: Vec<Sym>) -> FxHashSet<Sym> {
        let mut reached = FxHashSet::default();
        while let Some(sym) = pending.pop() {
            if !reached.insert(sym) {
                continue;
            }
            if let Some(&func) = self.funcs.get(&sym) {
                let is_weak = |sym: &Sym| func.attrs.contains(Attrs::PACKAGE_INIT) && self.weakly_called.contains(sym);
                pending.extend(func.live_values().filter_map(|id| func[id].aux.sym()).filter(|sym| !is_weak(sym)));
            } else if let Some(data) = self.data.get(&sym) {
                let strong = data.relocs.iter().filter(|it| matches!(it.kind, RelocKind::Address | RelocKind::Keep));
                pending.extend(strong.map(|reloc| reloc.target));
            }
        }
        reached
    }
}
