//! Indirect calls that first test for the callees that they are likely to have, and call those directly.

use ingot_base::Name;
use ingot_ssa::{Args, Attrs, Aux, Likely, Op, Sig, Sym, Ty, ValueId};
use ingot_types::tree::{Stmt, StmtKind};
use ingot_types::{Func, FuncRef, Member, Object, Type};

use super::Lowering;

/// Without a profile, an interface's types are tested for if its package has no more than this many.
const FEW_TYPES: usize = 2;
/// And if the method has no more statements than this, so that it will be inlined.
const FEW_STATEMENTS: usize = 4;
/// The share of the calls that those types are then taken to have.
const OWN_SHARE: f32 = 0.85;
/// The least odds that a test fails.
const LEAST_DOUBT: f32 = 0.1;

/// What a profile has found at the calls of one line, the likeliest first. The line counts from its function's first.
pub trait Sampled: Sync {
    fn receivers(&self, caller: Sym, line: i32, method: Name) -> Vec<Guess<Type>>;
    fn funcs(&self, caller: Sym, line: i32) -> Vec<Guess<Func>>;
}

/// A callee, with its share of all the calls.
#[derive(Clone, Copy)]
pub struct Guess<T> {
    pub callee: T,
    pub share: f32,
}

impl Lowering<'_> {
    fn may_guard(&self, sig: Sig) -> bool {
        // The address of a result that is passed in memory cannot go through a phi.
        !self.ssa.func.attrs.intersects(Attrs::UNOPTIMISED | Attrs::NO_SPLIT)
            && sig.result_values().all(|(_, layout)| layout.is_none())
    }

    fn line_offset(&self, line: u32) -> i32 {
        line.wrapping_sub(self.ssa.func.loc.line) as i32
    }

    /// `args` start with the two words of the interface, which is not nil.
    pub(super) fn call_interface(&mut self, interface: Type, index: usize, args: &[ValueId], line: u32) -> Args {
        let method = &interface.interface().expect("the receiver is an interface").methods[index];
        let (member, sig) = (method.member, self.symbols.interface_sig(method.signature));
        let mut types = Vec::new();
        if self.may_guard(sig) {
            types = self.source.sampled.receivers(self.ssa.func.sym, self.line_offset(line), member.name);
            types.retain(|it| !it.callee.is_interface() && it.callee.implements(interface));
            if types.is_empty() && self.loop_depth > 0 && !self.subst.has_arguments() {
                let few = self.few_small_implementations(interface, member);
                types.extend(few.iter().map(|&callee| Guess { callee, share: OWN_SHARE / few.len() as f32 }));
            }
        }
        let holds = |this: &mut Self, ty| {
            let expected = this.type_word(ty, interface);
            this.scalars_equal(args[0], expected)
        };
        let direct = |this: &mut Self, ty| {
            let (receiver, mut passed) = (this.unbox(ty, args[1]), Args::new());
            this.pass(&receiver, &mut passed);
            passed.extend_from_slice(&args[2..]);
            this.ssa.call(this.symbols.method(ty, member), this.symbols.method_sig(ty, method.signature), &passed)
        };
        let indirect = |this: &mut Self| this.ssa.call_op(Op::InterCall, index as i64, Aux::Sig(sig), args);
        self.first_that_holds(&types, sig, holds, direct, indirect)
    }

    /// `args` start with the func value.
    pub(super) fn call_func_value(&mut self, ty: Type, args: &[ValueId], line: u32) -> Args {
        let (sig, mut funcs) = (self.symbols.sig(ty), Vec::new());
        if self.may_guard(sig) {
            funcs = self.source.sampled.funcs(self.ssa.func.sym, self.line_offset(line));
            funcs.retain(|&Guess { callee: func, .. }| func.has_body() && !func.is_generic() && func.ty() == ty);
        }
        let code = |this: &Self, func: Func| this.symbols.func(&FuncRef::from(func));
        let holds = |this: &mut Self, func| {
            let expected = this.ssa.op_aux(Op::FuncValue, Ty::Ptr, 0, Aux::Sym(code(this, func)), &[]);
            this.scalars_equal(args[0], expected)
        };
        let direct = |this: &mut Self, func| this.ssa.call(code(this, func), sig, &args[1..]);
        let indirect = |this: &mut Self| this.ssa.call_op(Op::ClosureCall, 0, Aux::Sig(sig), args);
        self.first_that_holds(&funcs, sig, holds, direct, indirect)
    }

    fn first_that_holds<T: Copy>(
        &mut self,
        guesses: &[Guess<T>],
        sig: Sig,
        holds: impl Fn(&mut Self, T) -> ValueId,
        direct: impl Fn(&mut Self, T) -> Args,
        indirect: impl FnOnce(&mut Self) -> Args,
    ) -> Args {
        if guesses.is_empty() {
            return indirect(self);
        }
        let (results, done) =
            (Vec::from_iter(sig.result_values().map(|(ty, _)| self.ssa.declare(ty))), self.ssa.block());
        let finish = |this: &mut Self, values: Args| {
            results.iter().zip(values).for_each(|(&result, value)| this.ssa.assign(result, value));
            this.ssa.jump(done);
        };
        let mut rest = 1.0;
        for &Guess { callee, share } in guesses {
            let (condition, right, wrong) = (holds(self, callee), self.ssa.block(), self.ssa.block());
            rest -= share;
            // No profile shows that the other callees are rare enough to be treated as cold.
            let odds = [share, rest.max(LEAST_DOUBT * share)].map(|weight| (1000.0 * weight) as u32 + 1);
            self.ssa.branch(condition, right, wrong, Likely::Weights(odds));
            self.ssa.switch_to(right);
            let values = direct(self, callee);
            finish(self, values);
            self.ssa.switch_to(wrong);
        }
        let values = indirect(self);
        finish(self, values);
        self.ssa.switch_to(done);
        results.iter().map(|&result| self.ssa.read(result)).collect()
    }

    /// Of an interface that this package declares, and so has most likely made for its own types.
    fn few_small_implementations(&self, interface: Type, member: Member) -> Vec<Type> {
        let lowerer = self.source.lowerer;
        let package = lowerer.package.package;
        if interface.named().is_none_or(|(decl, _)| decl.package() != package) {
            return Vec::new();
        }
        let find = || {
            let declared = package.scope().iter().filter_map(|&object| match object {
                Object::Type(decl) if !decl.is_generic() && decl.ty().named()?.0 == decl => Some(decl.ty()),
                _ => None,
            });
            let concrete = declared.filter(|ty| !ty.is_interface());
            let implementing =
                concrete.filter_map(|ty| [ty, ty.pointer_to()].into_iter().find(|it| it.implements(interface)));
            implementing.take(FEW_TYPES + 1).collect()
        };
        let mut types: Vec<Type> = lowerer.implementations.lock().entry(interface).or_insert_with(find).clone();
        let is_small = |ty: Type| {
            let func = ty.method(member).and_then(|selection| selection.func);
            let body = func.and_then(|func| lowerer.declared_body(self.symbols.func(&func)));
            body.and_then(|body| statements(&body.function.block)).is_some_and(|count| count <= FEW_STATEMENTS)
        };
        let are_few = types.len() <= FEW_TYPES;
        types.retain(|&ty| are_few && is_small(ty));
        types
    }
}

/// `None` if there is a loop, or anything else that is long.
fn statements(block: &[Stmt]) -> Option<usize> {
    let count = |stmt: &Stmt| match &stmt.kind {
        StmtKind::If { then, otherwise, .. } => Some(1 + statements(then)? + statements(otherwise)?),
        StmtKind::Declare(_) | StmtKind::Assign { .. } | StmtKind::Update { .. } | StmtKind::Return(_) => Some(1),
        _ => None,
    };
    block.iter().map(count).sum()
}
