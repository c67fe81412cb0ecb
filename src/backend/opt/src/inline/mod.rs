//! Replaces calls by the bodies of their callees.

mod body;
mod callbacks;
mod frame;
mod policy;
mod specialise;
mod splice;

use std::sync::Arc;

use ingot_ssa::{Aux, Func, Layout, Op, Sig, Sym, Ty, ValueId};
use rustc_hash::FxHashMap;

pub use body::InlineBody;
pub(crate) use body::size_of;
pub use frame::MAX_FRAME_OBJECT;
use policy::Policy;
pub use specialise::{Specialisation, specialise};

use crate::{Step, run_optional_pass};

/// Each round may make calls direct for the next. An iterator built from a few adapters needs two rounds for each.
const MAX_ROUNDS: usize = 24;

/// The body of a function, if it has been kept.
pub type Bodies<'a> = dyn Fn(Sym) -> Option<Arc<InlineBody>> + 'a;

/// If a call in a function runs very often, how many times the least that counts as that. It is told the callee, which is
/// [`Attrs::HOT`](ingot_ssa::Attrs::HOT), and how many calls of that the function has.
pub type HotCalls<'a> = dyn Fn(&Func, ValueId, Sym, u32) -> Option<f32> + 'a;

/// A call whose callee's body is at hand.
struct Call {
    value: ValueId,
    /// The `MakeClosure` whose result is called.
    closure: Option<ValueId>,
    body: Arc<InlineBody>,
}

impl Call {
    /// The values of the callee's parameters.
    fn args<'a>(&self, caller: &'a Func) -> &'a [ValueId] {
        let args = &caller[self.value].args;
        &args[usize::from(self.closure.is_some())..args.len() - 1]
    }

    /// The values of the callee's captured variables.
    fn captures<'a>(&self, caller: &'a Func) -> &'a [ValueId] {
        self.closure.map_or(&[], |maker| &caller[maker].args[..caller[maker].args.len() - 1])
    }

    /// A `//go:linkname` or a cast of a func value can make the two sides disagree on types.
    fn fits(&self, caller: &Func, sig: Sig) -> bool {
        let callee = &self.body.func;
        let shape = |(ty, layout): (Ty, Option<Layout>)| (ty, layout.map(|layout| layout.size));
        let same_params = || sig.param_values().map(shape).eq(callee.sig.param_values().map(shape));
        let same_results = || sig.result_values().map(shape).eq(callee.sig.result_values().map(shape));
        (sig == callee.sig || same_params() && same_results()) && self.captures(caller).len() == callee.captures.len()
    }
}

/// Inlines into one function until a round changes nothing, and says whether any did. Functions are to take their turns
/// in the order of [`callees_first`](crate::callees_first).
///
/// Each round starts with `uncover`, which makes what changes a front end knows of, and says whether it made any. It
/// ends with `simplify`, which runs the early stage.
pub fn inline_in_rounds(
    func: &mut Func,
    bodies: &Bodies,
    heat: &HotCalls,
    uncover: impl Fn(&mut Func) -> bool,
    simplify: impl Fn(&mut Func),
) -> bool {
    for round in 0..MAX_ROUNDS {
        let uncovered = uncover(func);
        let inlined = run_optional_pass(func, Step::Inline, |func| inline_knowing(func, bodies, heat)) == Some(true);
        if !uncovered && !inlined {
            return round > 0;
        }
        simplify(func);
    }
    true
}

/// Inlines the calls that are worth it, and says whether anything changed. Calls inside the inlined bodies are left for
/// the next round, when folding has shown what they are.
pub fn inline(func: &mut Func, bodies: &Bodies) -> bool {
    inline_knowing(func, bodies, &|_, _, _, _| None)
}

fn inline_knowing(func: &mut Func, bodies: &Bodies, heat: &HotCalls) -> bool {
    let sites: Vec<ValueId> =
        func.live_values().filter(|&value| matches!(func[value].op, Op::StaticCall | Op::ClosureCall)).collect();
    let mut calls = Vec::new();
    let mut counts = FxHashMap::<Sym, u32>::default();
    let mut made_direct = false;
    for value in sites {
        made_direct |= func[value].op == Op::ClosureCall && make_direct(func, value);
        let closure = if func[value].op == Op::ClosureCall { closure_maker(func, func.arg(value, 0)) } else { None };
        let body = func[closure.unwrap_or(value)].aux.sym().and_then(bodies);
        let Some(body) = body.filter(|body| body.is_inlinable()) else { continue };
        let call = Call { value, closure, body };
        if func[value].aux.sig().is_some_and(|sig| call.fits(func, sig)) {
            *counts.entry(call.body.func.sym).or_default() += 1;
            calls.push(call);
        }
    }
    let mut policy = Policy::new(func, heat);
    calls.retain(|call| policy.accepts(call, counts[&call.body.func.sym]));
    splice::splice_calls(func, &calls);
    made_direct || !calls.is_empty()
}

/// Inlines each direct call whose callee has a body, whatever that costs, and says whether there was one.
pub fn inline_every_call(func: &mut Func, bodies: &Bodies) -> bool {
    let with_body = |value: ValueId| {
        let (Op::StaticCall, Aux::Call(callee, sig)) = (func[value].op, func[value].aux) else { return None };
        Some(Call { value, closure: None, body: bodies(callee)? }).filter(|call| call.fits(func, sig))
    };
    let calls: Vec<Call> = func.live_values().filter_map(with_body).collect();
    splice::splice_calls(func, &calls);
    !calls.is_empty()
}

/// Inlines a small function into its own calls, once, which halves the depth of its recursion.
pub fn inline_recursion(func: &mut Func) -> bool {
    let is_own =
        |&value: &ValueId| func[value].op == Op::StaticCall && func[value].aux == Aux::Call(func.sym, func.sig);
    let sites: Vec<ValueId> = func.live_values().filter(is_own).collect();
    let body = (!sites.is_empty()).then(|| InlineBody::of_recursive(func)).flatten().map(Arc::new);
    let Some(body) = body else { return false };
    let calls: Vec<Call> = sites.into_iter().map(|value| Call { value, closure: None, body: body.clone() }).collect();
    splice::splice_calls(func, &calls);
    true
}

/// The `MakeClosure` that `value` is the result of.
fn closure_maker(func: &Func, value: ValueId) -> Option<ValueId> {
    (func[value].op == Op::SelectN).then(|| func[value].args[0]).filter(|&source| func[source].op == Op::MakeClosure)
}

/// Turns the call of a func value that captures nothing into a direct one.
fn make_direct(func: &mut Func, call: ValueId) -> bool {
    let callee = &func[func.arg(call, 0)];
    let (Op::FuncValue, Aux::Sym(code), Aux::Sig(sig)) = (callee.op, callee.aux, func[call].aux) else { return false };
    let call = &mut func[call];
    call.args.remove(0);
    (call.op, call.aux) = (Op::StaticCall, Aux::Call(code, sig));
    true
}
