//! Which code runs most: what the profile says, if there is one, and what is known of the runtime without one.

use ingot_base::{Name, PerSession};
use ingot_lower::Sampled;
use ingot_profile::{Declared, FunctionProfile, LineOffset, Profile, Weight, plain_name};
use ingot_release::runtime::HOT_CALLS;
use ingot_ssa::{Attrs, Func, Sym, Symbol, ValueId};
use ingot_types::{Object, Package};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::imports::Imports;

/// A callee of an indirect call is worth a test if it has this share of that call's samples.
const LEAST_SHARE: f64 = 0.35;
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

impl Heat<'_> {
    fn of(&self, func: Sym) -> Option<&FunctionProfile> {
        self.profile?.function(&name_of(func))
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

    /// `count` is how many calls of the callee the function has.
    pub fn is_hot_call(&self, func: &Func, call: ValueId, callee: Sym, count: u32) -> bool {
        // Profiles leave wrappers out.
        let mut loc = func[call].loc;
        let written_in = loop {
            match func.sites[loc.site].inline.map(|inline| func.inlines[inline]) {
                Some(inline) if inline.wrapper => loc = inline.call,
                Some(inline) => break Some((inline.callee, inline.start_line)),
                None => break (!func.attrs.contains(Attrs::WRAPPER)).then_some((func.sym, func.loc.line)),
            }
        };
        let is_listed = |(caller, _)| HOT_IN_RUNTIME.get(&callee).is_some_and(|callers| callers.contains(&caller));
        if written_in.is_some_and(is_listed) {
            return true;
        }
        // The runtime forbids write barriers in places, and counts on that not being checked in these callees.
        let may_bring_barriers = func.attrs.contains(Attrs::NO_WRITE_BARRIER) || callee.package != func.sym.package;
        if func.attrs.contains(Attrs::RUNTIME) && may_bring_barriers {
            return false;
        }
        let Some((caller, start)) = written_in else { return self.profile.is_some() };
        let Some((profile, FunctionProfile { calls, .. })) = self.profile.zip(self.of(caller)) else { return false };
        let (line, callee) = (offset(loc.line, start), name_of(callee));
        let mut hot = calls.iter().filter(|&((_, name), &weight)| *name == callee && profile.is_hot(weight));
        hot.any(|(&(at, _), _)| at == line || count <= FEW_CALLS)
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

    /// The callees at one line that have most of its samples, among those that `counts`.
    fn usual_callees(&self, caller: Sym, line: LineOffset, counts: impl Fn(&str) -> bool) -> Vec<&str> {
        let Some((profile, FunctionProfile { calls, .. })) = self.profile.zip(self.of(caller)) else {
            return Vec::new();
        };
        let here = calls.range((line, String::new())..).take_while(|((at, _), _)| *at == line);
        let mut callees = Vec::from_iter(here.map(|((_, name), &weight)| (weight, &**name)).filter(|it| counts(it.1)));
        let total = callees.iter().map(|&(weight, _)| weight).fold(0, Weight::saturating_add);
        callees.retain(|&(weight, _)| profile.is_hot(weight) && weight as f64 >= LEAST_SHARE * total as f64);
        callees.sort_unstable_by(|a, b| b.cmp(a));
        callees.into_iter().map(|(_, name)| name).collect()
    }
}

impl Sampled for Heat<'_> {
    fn receivers(&self, caller: Sym, line: i32, method: Name) -> Vec<ingot_types::Type> {
        let is_method = |name: &str| name.strip_suffix(&*method).is_some_and(|rest| rest.ends_with('.'));
        let lines = self.of(caller).into_iter().flat_map(|it| it.calls.keys()).filter(|(_, name)| is_method(name));
        let nearest = lines.map(|&(at, _)| (at.0.abs_diff(line), at)).min().filter(|&(drift, _)| drift <= MAX_DRIFT);
        let receiver = |declared: Declared, object: &dyn Fn(&str) -> Option<Object>| {
            let Declared::Method { receiver, is_pointer, .. } = declared else { return None };
            let Object::Type(decl) = object(receiver)? else { return None };
            (!decl.is_generic()).then(|| if is_pointer { decl.ty().pointer_to() } else { decl.ty() })
        };
        let names = nearest.into_iter().flat_map(|(_, line)| self.usual_callees(caller, line, is_method));
        names.filter_map(|name| self.declared(name, receiver)?).collect()
    }

    fn funcs(&self, caller: Sym, line: i32) -> Vec<ingot_types::Func> {
        let func = |declared: Declared, object: &dyn Fn(&str) -> Option<Object>| match declared {
            Declared::Func(name) if let Some(Object::Func(func)) = object(name) => Some(func),
            _ => None,
        };
        let names = self.usual_callees(caller, LineOffset(line), |_| true);
        names.into_iter().filter_map(|name| self.declared(name, func)?).collect()
    }
}
