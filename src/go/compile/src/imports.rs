//! What is known of the symbols that a package does not define. Each question is noted, with its answer: the package is
//! compiled again only if one of those changes, so after the checker nothing may look into an import in another way.

use ingot_base::Name;
use ingot_export::{FuncFacts, Question, Use, Uses, Visible, key_of};
use ingot_lower::Lowerer;
use ingot_runtime::escape::Summary;
use ingot_ssa::Sym;
use ingot_types::{Consulted, Object, key_in_scope};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Request;

pub(crate) struct Imports<'a> {
    /// The facts that the package's own declarations of foreign functions state.
    pub declared: FxHashMap<Sym, FuncFacts>,
    visible: Visible<'a>,
    facts: Answers<Sym, Option<&'static FuncFacts>>,
    defined: Answers<Sym, bool>,
    objects: Answers<(Name, Name), Option<Object>>,
}

struct Answers<K, V>(RwLock<FxHashMap<K, (V, Use)>>);

impl<K: Eq + std::hash::Hash, V: Copy> Answers<K, V> {
    fn new() -> Self {
        Answers(RwLock::default())
    }

    fn get(&self, subject: K, ask: impl FnOnce() -> (V, Use)) -> V {
        if let Some(&(known, _)) = self.0.read().get(&subject) {
            return known;
        }
        let answer = ask();
        self.0.write().insert(subject, answer);
        answer.0
    }

    fn uses(&self) -> Vec<Use> {
        self.0.read().values().map(|&(_, used)| used).collect()
    }
}

impl<'a> Imports<'a> {
    pub fn new(request: &'a Request, lowerer: &Lowerer) -> Imports<'a> {
        // Code that reaches a function by `//go:linkname` relies on the declaration alone: the runtime's side often
        // hides what it keeps, and counts on its callers' arguments escaping.
        let opaque = || FuncFacts::without_body(Summary::opaque());
        let mut declared = FxHashMap::from_iter(lowerer.linknamed_references().into_iter().map(|it| (it, opaque())));
        let no_escape = || FuncFacts::without_body(Summary::no_escape());
        declared.extend(lowerer.no_escape_funcs().into_iter().map(|sym| (sym, no_escape())));
        let visible = Visible::new(&request.imports);
        Imports { declared, visible, facts: Answers::new(), defined: Answers::new(), objects: Answers::new() }
    }

    /// What the package with this path declares under this name.
    pub fn object(&self, path: Name, name: Name) -> Option<Object> {
        self.objects.get((path, name), || {
            let used = self.ask_for_object(path, name);
            (self.visible.source(used).and_then(|export| export.package.lookup(name)), used)
        })
    }

    fn ask_for_object(&self, path: Name, name: Name) -> Use {
        self.visible.ask_package(path, Question::Object(key_in_scope(path, name)))
    }

    pub fn facts(&self, func: Sym) -> Option<&FuncFacts> {
        self.declared.get(&func).or_else(|| {
            self.facts.get(func, || {
                let key = key_of(func);
                let used = self.visible.ask(Question::Facts(key));
                (self.visible.source(used).and_then(|export| export.facts(key)), used)
            })
        })
    }

    /// Whether the linker will find the symbol in an import, so that a duplicable one need not be made again.
    pub fn define(&self, sym: Sym) -> bool {
        self.defined.get(sym, || {
            let used = self.visible.ask(Question::Defined(key_of(sym)));
            (self.visible.source(used).is_some(), used)
        })
    }

    /// All that has been asked, here and by the checker.
    pub fn uses(&self, consulted: &[Consulted]) -> Uses {
        let of_checker = FxHashSet::from_iter(consulted).into_iter().map(|&consulted| match consulted {
            Consulted::Name(package, name) => self.ask_for_object(package.path(), name),
            Consulted::Scope(package) => self.visible.ask(Question::about_scope(package.path())),
        });
        let of_checker = of_checker.collect();
        self.visible.uses(Some([of_checker, self.objects.uses(), self.facts.uses(), self.defined.uses()].concat()))
    }
}
