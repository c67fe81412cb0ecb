//! Export data as it is held in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use ingot_base::pool::{self, Entry, Lazy, Pool, Row};
use ingot_base::{Digest, DigestSet, Name};
use ingot_opt::InlineBody;
use ingot_runtime::escape::Summary;
use ingot_ssa::Sym;
use ingot_types::Package;
use ingot_types::written::Declaration;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::providers::Provider;

/// For Go's own tools, if the package was compiled for them.
pub type Declarations = BTreeMap<Name, Lazy<Declaration>>;

/// What export data is made of.
pub struct Contents {
    pub package: Package,
    /// Its direct imports.
    pub imports: Vec<Arc<Export>>,
    /// The functions that its object defines, and its bodyless ones whose arguments do not escape.
    pub funcs: FxHashMap<Sym, FuncFacts>,
    /// The duplicable data that its object defines, which importers therefore need not.
    pub shared_data: Vec<Sym>,
    pub written: Declarations,
}

/// All that an importer needs of a package. It stays in its bytes, and each part is read when it is first used.
pub struct Export {
    /// The prefix of its symbols.
    pub path: Name,
    pub package: Package,
    /// Its direct imports, sorted by path.
    pub imports: Vec<Arc<Export>>,
    /// The same for the same package, whichever threads compiled it and wherever its imports came from.
    pub bytes: &'static [u8],
    /// Of the bytes.
    pub(crate) digest: Digest,
    pub(crate) path_digest: Digest,
    pub(crate) pool: &'static Pool,
    /// The keys of the functions and of the shared data.
    pub(crate) defined: DigestSet<'static>,
    pub(crate) funcs: DigestSet<'static>,
    /// In the order of `funcs`.
    pub(crate) facts: &'static [Row],
    pub(crate) written: Entry,
    /// If it was made in this `Session`.
    pub(crate) provider: Option<Provider>,
}

impl Export {
    /// Of the function with this key.
    pub fn facts(&self, key: Digest) -> Option<&'static FuncFacts> {
        Some(self.pool.value(pool::split_row(self.facts[self.funcs.position(key)?]).0, |facts| facts))
    }

    pub(crate) fn written(&self) -> &'static Declarations {
        self.pool.value(self.written, |written| written)
    }
}

/// What export data knows a symbol by.
pub fn key_of(sym: Sym) -> Digest {
    Digest::of(&sym)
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
