//! Export data as it is held in memory.

use std::sync::Arc;

use ingot_base::Name;
use ingot_goruntime::escape::Summary;
use ingot_ssa::{Func, Sym};
use ingot_types::Package;
use rustc_hash::FxHashMap;

/// All that an importer needs of a package.
pub struct Export {
    /// The prefix of its symbols.
    pub path: Name,
    pub package: Package,
    /// Its direct imports, sorted by path.
    pub imports: Vec<Arc<Export>>,
    /// The functions that its object defines, and its bodyless ones whose arguments do not escape.
    pub funcs: FxHashMap<Sym, FuncFacts>,
    /// The duplicable data that its object defines, which importers therefore need not.
    pub shared_data: Vec<Sym>,
}

/// What callers may rely on.
#[derive(Clone, Default)]
pub struct FuncFacts {
    pub escapes: Summary,
    /// Present if it is small enough to inline. It will become `ingot_opt::InlineBody`.
    pub body: Option<Arc<Func>>,
}
