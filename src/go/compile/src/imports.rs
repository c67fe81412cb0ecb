//! What is known of the symbols that a package does not define.

use ingot_base::Name;
use ingot_export::{Export, FuncFacts};
use ingot_lower::Lowerer;
use ingot_runtime::escape::Summary;
use ingot_ssa::Sym;
use ingot_types::Package;
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Request;

pub(crate) struct Imports<'a> {
    /// The facts that the package's own declarations of foreign functions state.
    pub declared: FxHashMap<Sym, FuncFacts>,
    /// Direct and indirect, each before those that it imports.
    exports: Vec<&'a Export>,
    found: RwLock<FxHashMap<Sym, Option<&'a FuncFacts>>>,
}

impl<'a> Imports<'a> {
    pub fn new(request: &'a Request, lowerer: &Lowerer) -> Imports<'a> {
        let mut direct: Vec<&Export> = request.imports.values().map(|export| &**export).collect();
        direct.sort_by_key(|export| export.path);
        let (mut exports, mut seen) = (Vec::new(), FxHashSet::default());
        direct.into_iter().for_each(|export| add_after_imports(export, &mut exports, &mut seen));
        exports.reverse();

        // Code that reaches a function by `//go:linkname` relies on the declaration alone: the runtime's side often
        // hides what it keeps, and counts on its callers' arguments escaping.
        let opaque = || FuncFacts::without_body(Summary::opaque());
        let mut declared = FxHashMap::from_iter(lowerer.linknamed_references().into_iter().map(|it| (it, opaque())));
        declared.extend(lowerer.no_escape_funcs().into_iter().map(|sym| (sym, FuncFacts::default())));
        Imports { declared, exports, found: RwLock::default() }
    }

    pub fn package(&self, path: Name) -> Option<Package> {
        self.exports.iter().find(|export| export.path == path).map(|export| export.package)
    }

    pub fn facts(&self, func: Sym) -> Option<&FuncFacts> {
        self.declared.get(&func).or_else(|| self.exported_facts(func))
    }

    /// Whether the linker will find the symbol in an import, so that a duplicable one need not be made again.
    pub fn define(&self, sym: Sym) -> bool {
        self.exported_facts(sym).is_some() || self.exports.iter().any(|export| export.shared_data.contains(&sym))
    }

    fn exported_facts(&self, func: Sym) -> Option<&'a FuncFacts> {
        if let Some(&known) = self.found.read().get(&func) {
            return known;
        }
        let facts = self.exports.iter().find_map(|export| export.funcs.get(&func));
        self.found.write().insert(func, facts);
        facts
    }
}

fn add_after_imports<'a>(export: &'a Export, order: &mut Vec<&'a Export>, seen: &mut FxHashSet<Name>) {
    if seen.insert(export.path) {
        export.imports.iter().for_each(|import| add_after_imports(import, order, seen));
        order.push(export);
    }
}
