//! Calls of functions and methods.

use ingot_base::{Name, name};
use ingot_runtime::{Nature, Runtime};
use ingot_ssa::{Args, Aux, Mark, Op, Ty};
use ingot_types::tree::{BoundMethod, Call, Callee, Expr, ExprKind, MethodTarget};
use ingot_types::{FuncRef, Member, Type};

use super::addresses::Care;
use super::expr::Operands;
use super::operand::{Access, Operand};
use super::{Lowering, intrinsics};

/// A larger result is moved to a temporary at once, since that can go on the heap and the frame must stay small.
const MAX_KEPT_RESULT_BYTES: u64 = 1 << 20;

fn static_callee(callee: &Callee) -> Option<&FuncRef> {
    match callee {
        Callee::Func(func) | Callee::Method(BoundMethod { target: MethodTarget::Concrete(func), .. }) => Some(func),
        _ => None,
    }
}

/// The names of the methods by which reflection finds methods.
fn finds_methods(name: Name) -> bool {
    name == name!("Method") || name == name!("MethodByName")
}

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, expr: &'a Expr, call: &'a Call) -> Operands {
        let ty = self.ty(expr);
        if let Callee::Method(method) = &call.callee {
            self.note_method_lookup(method.target.member(), ty, call.args.exprs.first());
        }
        let care = self.care_for_pointers(call);
        let pointers = if care == Care::None { Args::new() } else { self.prepare_address_arguments(call) };
        if care == Care::Escape {
            pointers.iter().for_each(|&pointer| _ = self.ssa.memory_op(Op::Escape, Ty::Mem, 0, Aux::None, &[pointer]));
        }
        let results = match (static_callee(&call.callee), &call.callee) {
            (Some(func), _) => self.static_call(&self.subst.apply_func(func), expr, call),
            (None, Callee::Method(method)) => self.method_call(method, expr, call),
            (None, Callee::Value(func)) => {
                let args = self.arguments(call);
                self.ssa.set_pos(expr.pos);
                self.call_func_value(self.ty(func).underlying(), &args, expr.pos.line)
            }
            (None, Callee::Func(_)) => unreachable!("a declared function is a static callee"),
        };
        pointers.into_iter().for_each(|pointer| self.keep_alive(pointer));
        let mut results = &results[..];
        let values: Operands = ty.values().iter().map(|&ty| self.receive(ty, &mut results)).collect();
        values.iter().for_each(|value| self.keep_for_benchmark(value));
        let settle = |value: Operand| match value.ty.size() > MAX_KEPT_RESULT_BYTES {
            true => Operand::at(value.ty, self.copy_of(&value), Access::Owned),
            false => value,
        };
        values.into_iter().map(settle).collect()
    }

    /// The SSA values of the receiver or the func value, if there is one, and of the arguments.
    pub(super) fn arguments(&mut self, call: &'a Call) -> Args {
        let mut args = Args::new();
        for operand in super::walk::callee_operand(&call.callee).into_iter().chain(&call.args.exprs) {
            let value = self.value(operand);
            self.keep_for_benchmark(&value);
            self.pass(&value, &mut args);
        }
        args
    }

    fn static_call(&mut self, func: &FuncRef, expr: &'a Expr, call: &'a Call) -> Args {
        if let Some(code) = self.source.lowerer.code_address(call, self.subst) {
            let address = self.ssa.address(Ty::RawPtr, code);
            return Args::from_slice(&[self.retype(address, Ty::word())]);
        }
        // `unique.Make` copies a string if it keeps it, and runs none of its caller's code.
        if func.func.name() == name!("Make") && func.func.package().path() == name!("unique") {
            let value = self.borrowed(&call.args.exprs[0]);
            self.ready.insert(&call.args.exprs[0], value);
        }
        let args = self.arguments(call);
        self.ssa.set_pos(expr.pos);
        if let Some(results) = intrinsics::lower(self.source.lowerer, &mut self.ssa, func, &args) {
            return results;
        }
        let (callee, sig) = self.symbols.callee(func);
        let results = self.ssa.call(callee, sig, &args);
        if Runtime::nature_of(callee) == Nature::Throws {
            self.ssa.exit();
        }
        results
    }

    /// A method of an interface, or of what a type parameter stands for.
    fn method_call(&mut self, method: &'a BoundMethod, expr: &'a Expr, call: &'a Call) -> Args {
        let (receiver, member) = (self.ty(&method.receiver), method.target.member());
        let args = self.arguments(call);
        self.ssa.set_pos(expr.pos);
        if !receiver.is_interface() {
            let signature = receiver.method(member).expect("the argument satisfies its constraint").signature;
            let sig = self.symbols.method_sig(receiver, signature);
            return self.ssa.call(self.symbols.method(receiver, member), sig, &args);
        }
        let index = receiver.member_index(member).expect("the interface has the method");
        self.ssa.nil_check(args[0]);
        self.ssa.func.marks.push(self.symbols.interface_method_mark(receiver, index));
        self.call_interface(receiver, index, &args, expr.pos.line)
    }

    /// Tells the linker to keep what reflection may find, if this method is one by which it finds methods. `ty` is the
    /// type of the call, or of the method as a function.
    pub(super) fn note_method_lookup(&mut self, member: Member, ty: Type, argument: Option<&Expr>) {
        if !finds_methods(member.name) {
            return;
        }
        let results = ty.signature().map_or(ty.values(), |signature| &signature.results);
        let gives_method = results.first().and_then(|result| result.named()).is_some_and(|(decl, _)| {
            decl.package().path() == name!("reflect") && matches!(decl.name().as_str(), "Method" | "Value")
        });
        // Those methods call each other, and every program that uses reflection links them.
        let is_own = self.source.package.path() == name!("reflect") && self.source.name.is_some_and(finds_methods);
        if gives_method && !is_own {
            self.ssa.func.marks.push(match argument.map(|argument| &argument.kind) {
                Some(ExprKind::Const(text)) if member.name == name!("MethodByName") => {
                    self.symbols.named_method_mark(text.as_bytes())
                }
                _ => Mark::UsesAnyMethod,
            });
        }
    }
}
