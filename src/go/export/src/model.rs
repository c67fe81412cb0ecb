//! Export data as it is held in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use ingot_base::Name;
use ingot_base::pool::Lazy;
use ingot_opt::InlineBody;
use ingot_runtime::escape::Summary;
use ingot_ssa::Sym;
use ingot_types::Package;
use ingot_types::written::Declaration;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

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
    pub shared_data: FxHashSet<Sym>,
    /// For Go's own tools, if the package was compiled for them.
    pub written: BTreeMap<Name, Lazy<Declaration>>,
}

/// What callers may rely on.
#[derive(Default, Serialize, Deserialize)]
pub struct FuncFacts {
    pub escapes: Summary,
    /// Present if it is small enough to inline.
    pub body: Option<Lazy<Arc<InlineBody>>>,
}

impl FuncFacts {
    pub fn without_body(escapes: Summary) -> FuncFacts {
        FuncFacts { escapes, body: None }
    }

    pub fn body(&self) -> Option<&Arc<InlineBody>> {
        self.body.as_ref().map(Lazy::get)
    }
}

/// These imports, and theirs in turn.
pub(crate) fn imported(imports: &[Arc<Export>]) -> FxHashMap<Package, &Export> {
    let mut found = FxHashMap::default();
    let mut pending: Vec<_> = imports.iter().collect();
    while let Some(export) = pending.pop() {
        if found.insert(export.package, &**export).is_none() {
            pending.extend(&export.imports);
        }
    }
    found
}
