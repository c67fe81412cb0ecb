//! Which code runs most: what the profile says, if there is one, and what is known of the runtime without one.

use ingot_base::{Name, PerSession};
use ingot_lower::{Guess, Sampled};
use ingot_profile::{Declared, FunctionProfile, LineOffset, Profile, plain_name};
use ingot_release::runtime::HOT_CALLS;
use ingot_ssa::{Attrs, Func, Loc, Sym, Symbol, ValueId};
use ingot_types::{Object, Package};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::imports::Imports;

/// A callee of an indirect call is worth a test if it has this share of the samples that the likelier ones leave.
const LEAST_SHARE: f32 = 0.1;
const MAX_TESTS: usize = 6;
/// The source may have changed since the profile, so a method's call is sought this many lines round its own.
const MAX_DRIFT: u32 = 8;
/// For the same reason a function with no more calls of one callee than this has them all taken for the hot one.
const FEW_CALLS: u32 = 2;

/// The callers of each.
static HOT_IN_RUNTIME: PerSession<FxHashMap<Sym, FxHashSet<Sym>>> = PerSession::new(|| {
    let read = |names: &str| Vec::from_iter(names.split_whitespace().map(Symbol::read_func));
    let mut callers_of = FxHashMap::<Sym, FxHashSet<Sym>>::default();
    for (callers, callees) in HOT_CALLS.map(|(callers, callees)| (read(callers), read(callees))) {
        callees.into_iter().for_each(|callee| callers_of.entry(callee).or_default().extend(&callers));
    }
    callers_of
});

pub(crate) struct Heat<'a> {
    pub profile: Option<&'a Profile>,
    pub package: Package,
    pub imports: &'a Imports<'a>,
}

fn name_of(sym: Sym) -> String {
    plain_name(&sym.to_string()).into_owned()
}

fn offset(line: u32, start: u32) -> LineOffset {
    LineOffset(line.wrapping_sub(start) as i32)
}

/// The function in whose source a call is, then those into which that has been inlined, each with the line there.
/// Profiles leave wrappers out.
fn callers(func: &Func, call: ValueId) -> impl Iterator<Item = (Sym, LineOffset)> {
    let inline_at = |loc: Loc| func.sites[loc.site].inline.map(|inline| func.inlines[inline]);
    let locs = std::iter::successors(Some(func[call].loc), move |&loc| Some(inline_at(loc)?.call));
    locs.filter_map(move |loc| match inline_at(loc) {
        Some(inline) => (!inline.wrapper).then(|| (inline.callee, offset(loc.line, inline.start_line))),
        None => (!func.attrs.contains(Attrs::WRAPPER)).then(|| (func.sym, offset(loc.line, func.loc.line))),
    })
}

/// Whether a call is among those of the runtime that are hot in nearly every program.
fn is_always_hot(func: &Func, call: ValueId, callee: Sym) -> bool {
    let caller = callers(func, call).next();
    HOT_IN_RUNTIME.get(&callee).zip(caller).is_some_and(|(listed, (caller, _))| listed.contains(&caller))
}

impl Heat<'_> {
    fn of(&self, func: Sym) -> Option<&FunctionProfile> {
        self.profile?.function(&name_of(func))
    }

    /// Whether a profile may find any call of it hot.
    pub fn guides(&self, func: &Func) -> bool {
        self.profile.is_some() && func.attrs.contains(Attrs::WRAPPER) || self.of(func.sym).is_some()
    }

    /// For a function that has just been lowered.
    pub fn annotate(&self, func: &mut Func) {
        let is_hot = func.attrs.contains(Attrs::RUNTIME) && HOT_IN_RUNTIME.contains_key(&func.sym)
            || self.profile.is_some_and(|profile| profile.has_hot_call_of(&name_of(func.sym)));
        func.attrs.set(Attrs::HOT, is_hot);
        let Some(FunctionProfile { lines, .. }) = self.of(func.sym).filter(|it| !it.lines.is_empty()) else { return };
        let start = func.loc.line;
        // A long call says little about how often it is made.
        let samples = |line| {
            lines
                .get(&offset(line, start))
                .map_or(0.0, |samples| samples.own as f32 + (samples.in_callees as f32).sqrt())
        };
        ingot_opt::run_optional_pass(func, ingot_opt::Step::Weights, |func| ingot_opt::weigh_branches(func, &samples));
    }

    /// How hot a call is, as the inliner asks. `count` is how many calls of the callee the function has.
    pub fn of_call(&self, func: &Func, call: ValueId, callee: Sym, count: u32) -> Option<f32> {
        if is_always_hot(func, call, callee) {
            return Some(f32::INFINITY);
        }
        // The runtime forbids write barriers in places, and counts on that not being checked in these callees.
        let may_bring_barriers = func.attrs.contains(Attrs::NO_WRITE_BARRIER) || callee.package != func.sym.package;
        let profile = self.profile.filter(|_| !(func.attrs.contains(Attrs::RUNTIME) && may_bring_barriers))?;
        // A call in an inlined body is no hotter here than the call of that body was.
        let (mut callee, mut drift) = (callee, if count <= FEW_CALLS { u32::MAX } else { 0 });
        let mut least = f32::INFINITY;
        for (caller, line) in callers(func, call) {
            let name = name_of(callee);
            let is_this = |(at, called): &(LineOffset, String)| at.0.abs_diff(line.0) <= drift && *called == name;
            let weight =
                self.of(caller)?.calls.iter().filter(|(call, _)| is_this(call)).map(|(_, &weight)| weight).max()?;
            least = least.min(profile.heat(weight)?);
            (callee, drift) = (caller, MAX_DRIFT);
        }
        Some(least)
    }

    /// The object that a package declares, with the whole of a sampled name taken apart.
    fn declared<T>(&self, name: &str, read: impl FnOnce(Declared, &dyn Fn(&str) -> Option<Object>) -> T) -> Option<T> {
        let sym = Symbol::read_func(name);
        let path = sym.package?;
        let object = |name: &str| match path == self.package.path() {
            true => self.package.lookup(name.into()),
            false => self.imports.object(path, name.into()),
        };
        Some(read(Declared::read(&sym.name), &object))
    }

    /// The callees at one line that are worth a test each, among those that `counts`.
    fn usual_callees(&self, caller: Sym, line: LineOffset, counts: impl Fn(&str) -> bool) -> Vec<Guess<&str>> {
        let Some((profile, FunctionProfile { calls, .. })) = self.profile.zip(self.of(caller)) else {
            return Vec::new();
        };
        let here = calls.range((line, String::new())..).take_while(|((at, _), _)| *at == line);
        let mut callees = Vec::from_iter(here.map(|((_, name), &weight)| (weight, &**name)).filter(|it| counts(it.1)));
        callees.sort_unstable_by(|a, b| b.cmp(a));
        let total: f32 = callees.iter().map(|&(weight, _)| weight as f32).sum();
        let hot = callees.into_iter().take(MAX_TESTS).filter(|&(weight, _)| profile.is_hot(weight));
        let guesses = hot.map(|(weight, callee)| Guess { callee, share: weight as f32 / total });
        // A test costs every call that has failed the earlier ones.
        let mut rest = 1.0;
        let pays = |guess: &Guess<&str>| {
            let reached = rest;
            rest -= guess.share;
            guess.share >= LEAST_SHARE * reached
        };
        guesses.take_while(pays).collect()
    }
}

impl Sampled for Heat<'_> {
    fn receivers(&self, caller: Sym, line: i32, method: Name) -> Vec<Guess<ingot_types::Type>> {
        let is_method = |name: &str| name.strip_suffix(&*method).is_some_and(|rest| rest.ends_with('.'));
        let lines = self.of(caller).into_iter().flat_map(|it| it.calls.keys()).filter(|(_, name)| is_method(name));
        let nearest = lines.map(|&(at, _)| (at.0.abs_diff(line), at)).min().filter(|&(drift, _)| drift <= MAX_DRIFT);
        let receiver = |declared: Declared, object: &dyn Fn(&str) -> Option<Object>| {
            let Declared::Method { receiver, is_pointer, .. } = declared else { return None };
            let Object::Type(decl) = object(receiver)? else { return None };
            (!decl.is_generic()).then(|| if is_pointer { decl.ty().pointer_to() } else { decl.ty() })
        };
        let names = nearest.into_iter().flat_map(|(_, line)| self.usual_callees(caller, line, is_method));
        names
            .filter_map(|Guess { callee, share }| Some(Guess { callee: self.declared(callee, receiver)??, share }))
            .collect()
    }

    fn funcs(&self, caller: Sym, line: i32) -> Vec<Guess<ingot_types::Func>> {
        let func = |declared: Declared, object: &dyn Fn(&str) -> Option<Object>| match declared {
            Declared::Func(name) if let Some(Object::Func(func)) = object(name) => Some(func),
            _ => None,
        };
        let names = self.usual_callees(caller, LineOffset(line), |_| true);
        names
            .into_iter()
            .filter_map(|Guess { callee, share }| Some(Guess { callee: self.declared(callee, func)??, share }))
            .collect()
    }
}
