//! Copies of the runtime's functions for maps, each for one type of map.
//!
//! A key that is neither a string nor a word is hashed and compared through its type's descriptor. A copy is the
//! runtime's own code with that descriptor known, so these calls become direct or go, and sizes fold. It is a wrapper
//! with the original inlined into it, so tracebacks and profiles show only the original.

mod folding;
mod staging;

use std::sync::Arc;

use ingot_base::{Name, Pos};
use ingot_lower::Lowerer;
use ingot_opt::{Estimate, InlineBody, Step, run_optional_pass, run_pass, run_step};
use ingot_release::runtime::{MAP_HELPERS, MAPS_PACKAGE};
use ingot_runtime::Runtime;
use ingot_ssa::{Abi, Args, Attrs, Aux, Builder, DomTree, Func, LoopNest, Op, Sym, Symbol, Ty, ValueId};

pub(crate) use self::staging::stage_short_keys;
use crate::program::{Draft, Knowledge};
use crate::{Options, inlining};

/// A copy of one of these often takes half the time, so a loop is reason enough for it.
const GENERAL: [Runtime; 3] = [Runtime::MapAccess1, Runtime::MapAccess2, Runtime::MapAssign];
/// Most maps use these, and a copy saves a sixth of the time, so only a profile asks for one.
const FAST: [Runtime; 10] = [
    Runtime::MapAccess1Fast32,
    Runtime::MapAccess1Fast64,
    Runtime::MapAccess1FastStr,
    Runtime::MapAccess2Fast32,
    Runtime::MapAccess2Fast64,
    Runtime::MapAccess2FastStr,
    Runtime::MapAssignFast32,
    Runtime::MapAssignFast64,
    Runtime::MapAssignFast64Ptr,
    Runtime::MapAssignFastStr,
];

/// Each uncovers the next level of calls: to the runtime's helpers, to the routines of the key, and to those of its parts.
const MAX_ROUNDS: usize = 8;
/// In values. A longer comparison or hash gains little by losing its call.
const MAX_INLINED_ROUTINE: usize = 80;

pub(crate) struct MapCopy {
    pub sym: Sym,
    original: Runtime,
    descriptor: Sym,
}

/// The name under which export data has the whole body of a function.
fn part_key(func: Sym) -> Sym {
    func.followed_by("·whole").intern()
}

/// The bodies that copies are made of, if this is their package, each with its key.
pub(crate) fn parts(package: Name, drafts: &[Draft]) -> Vec<(Sym, Arc<InlineBody>)> {
    if package.as_str() != MAPS_PACKAGE {
        return Vec::new();
    }
    let helpers = MAP_HELPERS.map(|name| Symbol::declared(package, name, Abi::Registers).intern());
    let wanted = Vec::from_iter(GENERAL.into_iter().chain(FAST).map(Runtime::sym).chain(helpers));
    let funcs = drafts.iter().map(|draft| &draft.func).filter(|func| wanted.contains(&func.sym));
    funcs.filter_map(|func| Some((part_key(func.sym), Arc::new(InlineBody::whole(func)?)))).collect()
}

/// There is none where the runtime is not among the imports.
fn part(func: Sym, knowledge: &Knowledge) -> Option<Arc<InlineBody>> {
    knowledge.imports.facts(part_key(func))?.body().cloned()
}

/// Points the accesses that run often at copies, and gives those.
pub(crate) fn redirect(func: &mut Func, knowledge: &Knowledge, lowerer: &Lowerer, options: &Options) -> Vec<MapCopy> {
    // The race detector is told who called the runtime's function.
    let is_plain = options.no_inline || options.race;
    if is_plain || func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT | Attrs::PACKAGE_INIT) {
        return Vec::new();
    }
    let copied = GENERAL.iter().chain(if options.profile.is_some() { &FAST[..] } else { &[] });
    let calls = func.live_values().filter(|&call| func[call].op == Op::RuntimeCall);
    let site = |call: ValueId| {
        let original = *copied.clone().find(|function| function.aux() == func[call].aux)?;
        let table = &func[func.arg(call, 0)];
        Some((call, original, table.aux.sym().filter(|_| table.op == Op::Addr)?))
    };
    let mut sites = Vec::from_iter(calls.filter_map(site));
    if sites.is_empty() {
        return Vec::new();
    }
    let dom = DomTree::new(func);
    let nest = LoopNest::new(func, &dom);
    let (estimate, count) = (Estimate::new(func, &dom, &nest), sites.len() as u32);
    sites.retain(|&(call, original, descriptor)| {
        let block = func[call].block;
        let repeats = GENERAL.contains(&original) && nest.of(block).is_some() && !estimate.is_cold(block);
        (repeats || knowledge.heat.of_call(func, call, original.sym(), count).is_some())
            && lowerer.can_define(descriptor)
            && part(original.sym(), knowledge).is_some()
    });
    let point = |func: &mut Func| {
        let mut copies = Vec::new();
        for (call, original, descriptor) in sites {
            let sym = original.sym().applied_to(descriptor.subject().to_string()).intern();
            func[call].aux = Aux::Call(sym, original.sig());
            copies.push(MapCopy { sym, original, descriptor });
        }
        copies
    };
    run_optional_pass(func, Step::MapCopies, point).unwrap_or_default()
}

impl MapCopy {
    pub fn build(&self, knowledge: &Knowledge, lowerer: &Lowerer, options: &Options) -> Func {
        let bodies = |callee: Sym| part(callee, knowledge).or_else(|| short_routine(callee, lowerer));
        let mut func = run_step(self.sym, Step::MapCopies, || self.wrapper(knowledge));
        for _ in 0..MAX_ROUNDS {
            let step = |func: &mut Func| folding::fold(func, lowerer) | ingot_opt::inline_every_call(func, &bodies);
            if run_pass(&mut func, Step::MapCopies, step) {
                inlining::simplify(&mut func);
            } else if !inlining::inline_into(&mut func, knowledge, lowerer, options) {
                break;
            }
        }
        func
    }

    /// It ignores the descriptor that it is given.
    fn wrapper(&self, knowledge: &Knowledge) -> Func {
        let body = part(self.original.sym(), knowledge).expect("no call is redirected without it");
        let mut builder = Builder::new(self.sym, self.original.sig(), Pos::generated());
        builder.func.attrs = Attrs::WRAPPER | Attrs::NO_INLINE | Attrs::DUPLICABLE | Attrs::RUNTIME;
        let mut args = Args::from_slice(builder.args());
        args[0] = builder.address(Ty::Ptr, self.descriptor);
        let results = builder.call(body.func().sym, body.func().sig, &args);
        builder.ret(&results);
        builder.finish()
    }
}

fn short_routine(callee: Sym, lowerer: &Lowerer) -> Option<Arc<InlineBody>> {
    let mut routine = lowerer.routine(callee)?;
    inlining::simplify(&mut routine);
    if routine.live_values().count() > MAX_INLINED_ROUTINE {
        return None;
    }
    InlineBody::whole(&routine).map(Arc::new)
}
