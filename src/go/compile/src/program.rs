//! The functions and data of a package, made as they turn out to be needed.

use std::sync::Arc;

use ingot_base::{Diagnostic, Name};
use ingot_lower::{Definition, Lowerer};
use ingot_object::go::{Data, Kept};
use ingot_opt::{InlineBody, Step};
use ingot_runtime::escape::Summary;
use ingot_ssa::{Abi, Func, Sym};
use ingot_types::Package;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::heat::Heat;
use crate::imports::Imports;
use crate::maps::{self, MapCopy};
use crate::{Failure, Options, Request, escapes, inlining, instances, references, specialising};

/// A few lines without any cycle can double the number of instances each.
const MAX_INSTANCES: usize = 100_000;

/// A function on its way through the first half.
pub(crate) struct Draft {
    pub func: Func,
    pub is_literal: bool,
    pub notes: Notes,
    pub survey: Survey,
}

/// What the next stage must know of all functions before it starts. Each stage notes it while the function is in the
/// processor's cache, which a package as a whole does not fit.
#[derive(Default)]
pub(crate) struct Survey {
    /// Its edges in the next stage's graph of calls.
    pub callees: Vec<Sym>,
    pub may_recurse_indirectly: bool,
    /// Once it is expanded: what it refers to, and what only the later stages will.
    pub named: Vec<Sym>,
    pub named_later: Vec<Sym>,
}

impl Draft {
    pub fn new(func: Func, is_literal: bool, survey: impl FnOnce(&Func) -> Survey) -> Draft {
        Draft { survey: survey(&func), func, is_literal, notes: Notes::default() }
    }
}

/// What is said about a function if it ends up in the object.
#[derive(Default)]
pub(crate) struct Notes {
    pub errors: Vec<Diagnostic>,
    /// For `-m`.
    pub remarks: Vec<Diagnostic>,
}

/// What the callers of this package's functions know of them.
pub(crate) struct Knowledge<'a> {
    pub package: Name,
    pub imports: &'a Imports<'a>,
    pub heat: Heat<'a>,
    pub own: FxHashMap<Sym, OwnFacts>,
}

pub(crate) struct OwnFacts {
    pub escapes: Summary,
    pub body: Option<Arc<InlineBody>>,
    pub is_literal: bool,
}

impl Knowledge<'_> {
    pub fn body(&self, func: Sym) -> Option<&Arc<InlineBody>> {
        self.own.get(&func).map_or_else(|| self.imports.facts(func)?.body(), |own| own.body.as_ref())
    }

    pub fn summary(&self, func: Sym) -> Option<&Summary> {
        self.own.get(&func).map(|own| &own.escapes).or_else(|| Some(&self.imports.facts(func)?.escapes))
    }
}

enum Made {
    /// With no Go-level op left.
    Func(Box<Draft>),
    Data(Data),
}

pub(crate) struct Program<'a> {
    pub lowerer: &'a Lowerer<'a>,
    pub options: &'a Options,
    pub knowledge: Knowledge<'a>,
    roots: FxHashSet<Sym>,
    /// The symbols that have been looked up, here or elsewhere.
    seen: FxHashSet<Sym>,
    /// How many of them are instances of generic functions and types.
    instances: usize,
    /// What nothing is yet known to need.
    spare: FxHashMap<Sym, Made>,
    /// The copies that calls have been pointed at.
    map_copies: FxHashMap<Sym, MapCopy>,
    /// What the importers of this package make such copies of.
    pub map_parts: Vec<(Sym, Arc<InlineBody>)>,
    /// What the object must have.
    pub funcs: Vec<Draft>,
    pub data: Vec<Data>,
}

impl<'a> Program<'a> {
    pub fn new(
        lowerer: &'a Lowerer<'a>,
        imports: &'a Imports<'a>,
        package: Package,
        request: &'a Request,
    ) -> Program<'a> {
        let options = &*request.options;
        let heat = Heat { profile: options.profile.as_deref(), package, imports };
        let knowledge = Knowledge { package: request.path, imports, heat, own: FxHashMap::default() };
        let (seen, spare, map_copies, map_parts, funcs, data) = Default::default();
        Program {
            lowerer,
            options,
            knowledge,
            roots: lowerer.roots().into_iter().collect(),
            seen,
            instances: 0,
            spare,
            map_copies,
            map_parts,
            funcs,
            data,
        }
    }

    /// Adds to `funcs` and `data` those of these symbols that no other object defines, and all that they refer to.
    pub fn require(&mut self, mut wanted: Vec<Sym>) -> Result<(), Failure> {
        while !wanted.is_empty() {
            self.make(wanted.clone())?;
            let mut unseen = Vec::new();
            let mut next = 0;
            while let Some(&sym) = wanted.get(next) {
                next += 1;
                match self.spare.remove(&sym) {
                    Some(Made::Func(mut draft)) => {
                        wanted.extend(std::mem::take(&mut draft.survey.named));
                        self.funcs.push(*draft);
                    }
                    Some(Made::Data(data)) => {
                        wanted.extend(data.references());
                        self.data.push(data);
                    }
                    None if self.seen.contains(&sym) => {}
                    None => unseen.push(sym),
                }
            }
            wanted = unseen;
        }
        Ok(())
    }

    /// Looks again for the functions that a `//go:linkname` named before a descriptor told how to make them.
    pub fn require_linknamed_wrappers(&mut self) -> Result<(), Failure> {
        let mut late = self.lowerer.linknamed_references();
        late.retain(|sym| {
            let is_unmade = sym.abi == Abi::Registers && !self.knowledge.own.contains_key(sym);
            is_unmade && self.lowerer.can_define(*sym) && self.seen.remove(sym)
        });
        self.require(late)
    }

    /// What each instance that the package names, its own or another's, puts on the heap.
    pub fn kept_by_instances(&self) -> Vec<(Sym, Kept)> {
        let kept = |&sym: &Sym| Some((sym, instances::kept(self.knowledge.summary(sym)?)?));
        let mut all: Vec<_> = self.seen.iter().filter(|sym| sym.is_instance()).filter_map(kept).collect();
        all.sort_unstable_by_key(|&(sym, _)| sym);
        all
    }

    fn make(&mut self, wanted: Vec<Sym>) -> Result<(), Failure> {
        let mut drafts = self.lower(wanted)?;
        let copies = inlining::inline_all(&mut drafts, &mut self.knowledge, self.lowerer, self.options);
        drafts.extend(specialising::make_copies(copies, &mut self.knowledge, self.lowerer, self.options));
        self.seen.extend(drafts.iter().map(|draft| draft.func.sym));
        self.map_parts.extend(maps::parts(self.knowledge.package, &drafts));
        let copies = escapes::place_all(&mut drafts, &mut self.knowledge, self.lowerer, self.options);
        for draft in drafts.iter_mut().filter(|draft| self.map_copies.contains_key(&draft.func.sym)) {
            ingot_opt::run_optional_pass(&mut draft.func, Step::MapCopies, |func| {
                maps::stage_short_keys(func, self.options)
            });
        }
        self.map_copies.extend(copies.into_iter().map(|copy| (copy.sym, copy)));
        self.spare.extend(drafts.into_iter().map(|draft| (draft.func.sym, Made::Func(Box::new(draft)))));
        Ok(())
    }

    /// Lowers all that the symbols lead to. Some of it will have been inlined away by the time that it is needed.
    fn lower(&mut self, mut wanted: Vec<Sym>) -> Result<Vec<Draft>, Failure> {
        let (mut drafts, mut errors) = (Vec::new(), Vec::new());
        while !wanted.is_empty() {
            wanted.retain(|&sym| self.seen.insert(sym));
            self.count_instances(&wanted)?;
            let definitions: Vec<_> = wanted.par_iter().map(|&sym| self.define(sym)).collect();
            wanted.clear();
            for definition in definitions {
                match definition {
                    Err(error) => errors.push(error),
                    Ok(Lowered { funcs, data, named }) => {
                        for (draft, facts) in funcs {
                            self.seen.insert(draft.func.sym);
                            self.knowledge.own.insert(draft.func.sym, facts);
                            drafts.push(draft);
                        }
                        self.seen.extend(data.iter().map(|data| data.sym));
                        self.spare.extend(data.into_iter().map(|data| (data.sym, Made::Data(data))));
                        wanted.extend(named);
                    }
                }
            }
        }
        crate::request::sorted(errors).map(|()| drafts)
    }

    fn count_instances(&mut self, wanted: &[Sym]) -> Result<(), Failure> {
        for generic in wanted.iter().filter_map(|&sym| self.lowerer.generic_origin(sym)) {
            self.instances += 1;
            if self.instances > MAX_INSTANCES {
                let message = format!(
                    "the package needs more than {MAX_INSTANCES} generic instances, the last of {}",
                    generic.name()
                );
                return Err(vec![Diagnostic::new(generic.pos(), message)]);
            }
        }
        Ok(())
    }

    fn define(&self, sym: Sym) -> Result<Lowered, Diagnostic> {
        let mut lowered = Lowered::default();
        let copy = self.map_copies.get(&sym);
        let can_define = || copy.is_some() || self.lowerer.can_define(sym);
        if !self.roots.contains(&sym) && (!can_define() || self.knowledge.imports.define(sym)) {
            return Ok(lowered);
        }
        let definition = match copy {
            Some(copy) => Definition::Funcs(vec![copy.build(&self.knowledge, self.lowerer, self.options)]),
            None => ingot_opt::run_step(sym, Step::Lower, || self.lowerer.define(sym, &self.knowledge.heat))?,
        };
        match definition {
            Definition::External => {}
            Definition::Data(data) => {
                lowered.named.extend(data.iter().flat_map(Data::references));
                lowered.data = data;
            }
            Definition::Funcs(funcs) => {
                for (index, mut func) in funcs.into_iter().enumerate() {
                    // Callers may already trust the summary of an import's copy of this literal.
                    if index > 0 && self.knowledge.imports.define(func.sym) {
                        continue;
                    }
                    self.lowerer.keep_unwatched_apart(&mut func);
                    // Gives the verifier and dumps a look at what lowering made.
                    ingot_opt::run_pass(&mut func, Step::Lower, |_| ());
                    inlining::simplify(&mut func);
                    self.knowledge.heat.annotate(&mut func);
                    references::named(&func, &mut lowered.named);
                    let draft = Draft::new(func, index > 0, references::survey_for_inlining);
                    let body = inlining::body_of(&draft, &self.knowledge, self.options);
                    let facts = OwnFacts { escapes: Summary::default(), body, is_literal: draft.is_literal };
                    lowered.funcs.push((draft, facts));
                }
            }
        }
        Ok(lowered)
    }
}

#[derive(Default)]
struct Lowered {
    funcs: Vec<(Draft, OwnFacts)>,
    data: Vec<Data>,
    named: Vec<Sym>,
}

/// The calls among `drafts`, by position.
pub(crate) fn call_graph(drafts: &[Draft]) -> Vec<Vec<usize>> {
    let positions: FxHashMap<Sym, usize> = drafts.iter().enumerate().map(|(at, draft)| (draft.func.sym, at)).collect();
    drafts
        .par_iter()
        .map(|draft| draft.survey.callees.iter().filter_map(|sym| positions.get(sym).copied()).collect())
        .collect()
}
