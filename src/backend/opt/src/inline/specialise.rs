//! Gives a function that is too large to inline a copy for the func values and itabs that a call hands it, so that
//! their code can be inlined there. A sort thereby gets its comparison built in.
//!
//! The copy is a wrapper with the function inlined into it, so tracebacks show only the function. It ignores the
//! arguments that it knows, and takes what a closure captures as further parameters.

use std::sync::Arc;

use ingot_base::{Name, Pos};
use ingot_ssa::{Args, Attrs, Aux, Builder, DomTree, Func, LoopNest, Op, Param, Sig, Signature, Sym, Ty, ValueId};

use super::callbacks::Callback;
use super::policy::is_trivial;
use super::{Bodies, Call, InlineBody, closure_maker, splice};
use crate::Estimate;

/// Each is passed on at every call among the copies.
const MAX_CAPTURES: usize = 6;

/// A copy that some call has been pointed at, and that is yet to be made.
pub struct Specialisation {
    pub sym: Sym,
    sig: Sig,
    body: Arc<InlineBody>,
    bindings: Vec<Binding>,
}

/// How the copy makes the value of one parameter.
struct Binding {
    param: usize,
    op: Op,
    aux: Aux,
    captures: Vec<Ty>,
}

/// Points the calls that would gain at copies of their callees, and gives those. Each package has copies of its own.
pub fn specialise(func: &mut Func, package: Name, bodies: &Bodies) -> Vec<Specialisation> {
    if func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT | Attrs::PACKAGE_INIT) {
        return Vec::new();
    }
    let mut found: Vec<_> = func.live_values().filter_map(|call| known_callbacks(func, call, bodies)).collect();
    if !found.is_empty() {
        let dom = DomTree::new(func);
        let estimate = Estimate::new(func, &dom, &LoopNest::new(func, &dom));
        found.retain(|(call, _)| !estimate.is_cold(func[call.value].block));
    }
    found.into_iter().map(|(call, params)| redirect(func, call, &params, package)).collect()
}

/// The call, with the parameters that are worth building in, if there are any.
fn known_callbacks(func: &Func, value: ValueId, bodies: &Bodies) -> Option<(Call, Vec<usize>)> {
    let (Op::StaticCall, Aux::Call(callee, sig)) = (func[value].op, func[value].aux) else { return None };
    func[value].args.iter().any(|&arg| maker(func, arg).is_some()).then_some(())?;
    let body = bodies(callee).filter(|body| body.func.sig == sig && body.func.captures.is_empty())?;
    let is_small = |code: Sym| bodies(code).is_some_and(|body| body.is_inlinable() && is_trivial(body.weight));
    let pays = |callback: &&Callback| {
        let is_called = |index: usize| callback.methods.checked_shr(index as u32).is_some_and(|bits| bits & 1 == 1);
        let Some(source) = maker(func, func[value].args[callback.param]).filter(|_| callback.repeats) else {
            return false;
        };
        match func[source].aux {
            Aux::Itab(itab) => {
                itab.methods.iter().enumerate().all(|(index, &code)| !is_called(index) || is_small(code))
            }
            aux => captures(func, source).len() <= MAX_CAPTURES && aux.sym().is_some_and(is_small),
        }
    };
    let params: Vec<usize> = body.callbacks.iter().filter(pays).map(|callback| callback.param).collect();
    (!params.is_empty() && !body.func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT))
        .then_some((Call { value, closure: None, body }, params))
}

/// The op that shows what code a func value or an itab leads to.
fn maker(func: &Func, value: ValueId) -> Option<ValueId> {
    if matches!(func[value].op, Op::FuncValue | Op::Itab) { Some(value) } else { closure_maker(func, value) }
}

fn captures(func: &Func, maker: ValueId) -> &[ValueId] {
    func[maker].args.split_last().map_or(&[], |(_memory, captures)| captures)
}

fn redirect(func: &mut Func, Call { value: call, body, .. }: Call, params: &[usize], package: Name) -> Specialisation {
    let (mut signature, mut args) = (Signature::clone(&body.func.sig), func[call].args.clone());
    let memory = args.pop();
    let (mut bindings, mut labels) = (Vec::new(), Vec::new());
    for &param in params {
        let source = maker(func, args[param]).expect("the callback is known");
        let types: Vec<Ty> = captures(func, source).iter().map(|&capture| func[capture].ty).collect();
        args.extend_from_slice(captures(func, source));
        signature.params.extend(types.iter().map(|&ty| Param::scalar(ty)));
        let (entry, ty) = (func.entry(), func[args[param]].ty);
        args[param] = func.new_value(entry, func.loc, Op::ConstNil, ty, &[]);
        crate::edit::add_to_entry(func, vec![args[param]]);
        let (op, aux) = (func[source].op, func[source].aux);
        let target = if let Aux::Itab(itab) = aux { Some(itab.sym) } else { aux.sym() };
        labels.extend(target.map(|target| format!("{param}={target}")));
        bindings.push(Binding { param, op, aux, captures: types });
    }
    args.extend(memory);
    let (sym, sig) =
        (body.func.sym.applied_to(format!("{package}:{}", labels.join(","))).intern(), Sig::new(signature));
    (func[call].args, func[call].aux) = (args, Aux::Call(sym, sig));
    Specialisation { sym, sig, body, bindings }
}

impl Specialisation {
    /// The copy, which has yet to go through the early stage.
    pub fn build(&self) -> Func {
        let original = &self.body.func;
        let mut builder = Builder::new(self.sym, self.sig, Pos::generated());
        // The copies may come to call each other.
        builder.func.attrs = Attrs::WRAPPER | Attrs::NO_INLINE | Attrs::RECURSIVE | Attrs::TYPED_MEMORY;
        let mut args = Args::from_slice(builder.args());
        let mut captures = args.drain(original.sig.param_values().count()..).collect::<Args>().into_iter();
        for binding in &self.bindings {
            let ty = builder.ty(args[binding.param]);
            args[binding.param] = if binding.op == Op::MakeClosure {
                let captures: Args = captures.by_ref().take(binding.captures.len()).collect();
                let closure = builder.memory_op(Op::MakeClosure, Ty::Mem, 0, binding.aux, &captures);
                builder.result(closure, 0, ty)
            } else {
                builder.op_aux(binding.op, ty, 0, binding.aux, &[])
            };
        }
        let results = builder.call(original.sym, original.sig, &args);
        let value = builder.memory();
        builder.ret(&results);
        let mut func = builder.finish();
        splice::splice_calls(&mut func, &[Call { value, closure: None, body: self.body.clone() }]);
        func
    }
}
