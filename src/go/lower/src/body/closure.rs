//! Function literals, method values, and the closures that `go` and `defer` make of their calls.

use ingot_base::Pos;
use ingot_data::ssa_parts;
use ingot_ssa::{Abi, Args, Attrs, Aux, Op, Sym, Symbol, Ty, ValueId};
use ingot_types::Type;
use ingot_types::tree::{BoundMethod, Callee, Expr, ExprKind, Function};

use super::Lowering;
use super::addresses::{Care, is_uintptr};
use super::convert::is_unsafe_pointer;
use super::walk::each_operand;

/// Numbers the functions that are made for one function of the source, as tracebacks name them.
#[derive(Clone, Copy)]
pub(super) struct Names {
    parent: Symbol,
    parent_is_literal: bool,
    literals: u32,
    wrappers: u32,
    range_bodies: u32,
}

impl Names {
    pub fn of_func(sym: Sym, literals: u32) -> Names {
        Names { parent: sym.under(Abi::Registers), parent_is_literal: false, literals, wrappers: 0, range_bodies: 0 }
    }

    fn literal(&mut self) -> Sym {
        self.literals += 1;
        let stem = if self.parent_is_literal { "" } else { "func" };
        self.parent.followed_by(&format!(".{stem}{}", self.literals)).intern()
    }

    fn wrapper(&mut self, stem: &str) -> Sym {
        self.wrappers += 1;
        self.parent.followed_by(&format!(".{stem}{}", self.wrappers)).intern()
    }

    pub fn range_body(&mut self) -> Sym {
        self.range_bodies += 1;
        self.parent.followed_by(&format!("-range{}", self.range_bodies)).intern()
    }
}

impl<'a> Lowering<'a> {
    /// Starts a function inside this one.
    pub(super) fn start_nested(&self, sym: Sym, ty: Type, pos: Pos) -> Lowering<'a> {
        let attrs = self.ssa.func.attrs & (Attrs::DUPLICABLE | Attrs::RUNTIME | Attrs::UNOPTIMISED);
        let names = Names { parent_is_literal: true, ..Names::of_func(sym, 0) };
        let nested = Lowering::new(self.source, sym, self.symbols.sig(ty.underlying()), attrs, pos, names);
        Lowering { is_benchmarked: self.is_benchmarked, ..nested }
    }

    /// Finishes a nested function, and gives a func value for it.
    pub(super) fn close_over(&mut self, nested: Lowering<'a>, captures: &[ValueId]) -> ValueId {
        let (sym, fields) = (nested.ssa.func.sym, nested.ssa.func.captures.clone());
        self.nested.extend(nested.finish());
        self.closure(sym, &fields, captures)
    }

    fn closure(&mut self, code: Sym, fields: &[Ty], captures: &[ValueId]) -> ValueId {
        if captures.is_empty() {
            return self.func_value(code);
        }
        self.make(Op::MakeClosure, Aux::Closure(code, self.symbols.closure_layout(fields)), captures)
    }

    pub(super) fn function_literal(&mut self, function: &'a Function, ty: Type) -> ValueId {
        let sym = self.names.literal();
        let mut literal = self.start_nested(sym, ty, function.pos);
        self.share_constants(&mut literal, &function.captures);
        literal.function(function);
        self.ssa.set_pos(function.pos);
        let captures = self.capture_all(&function.captures);
        self.close_over(literal, &captures)
    }

    pub(super) fn method_value(&mut self, method: &'a BoundMethod, pos: Pos) -> ValueId {
        let receiver = self.value(&method.receiver);
        self.ssa.set_pos(pos);
        if receiver.ty.is_interface() {
            self.ssa.nil_check(receiver.scalar());
        }
        let (fields, captures): (Vec<Ty>, Args) = match ssa_parts(receiver.ty) {
            Some(parts) => (parts.iter().map(|part| part.ty).collect(), self.load_parts(&receiver, parts)),
            None => (vec![Ty::Ptr], Args::from_slice(&[self.copy_of(&receiver)])),
        };
        let type_args = self.subst.apply_all(method.target.own_type_args());
        self.closure(self.symbols.method_value(receiver.ty, method.target.member(), &type_args), &fields, &captures)
    }

    /// Evaluates the operands of a call, and gives a `func()` that makes it.
    pub(super) fn postponed_call(&mut self, call: &'a Expr, stem: &str, pos: Pos) -> ValueId {
        self.hoist_postponed(call);
        if let Some(func) = self.as_thunk(call) {
            self.ssa.set_pos(pos);
            return func;
        }
        let sym = self.names.wrapper(stem);
        let mut wrapper = self.start_nested(sym, Type::func(&[], &[], false), pos);
        wrapper.ssa.func.attrs |= Attrs::WRAPPER;
        let mut captures = Args::new();
        for operand in self.postponed_operands(call) {
            let value = self.value(operand);
            if is_interface_receiver(call, operand) && value.ty.is_interface() {
                self.ssa.set_pos(pos);
                self.ssa.nil_check(value.scalar());
            }
            self.capture_value(&value, &mut captures);
            let captured = wrapper.captured_value(value.ty);
            wrapper.ready.insert(operand, captured);
        }
        wrapper.compute_all(call);
        wrapper.ssa.ret(&[]);
        self.ssa.set_pos(pos);
        self.close_over(wrapper, &captures)
    }

    /// The function that is called, if it is a `func()` already.
    fn as_thunk(&mut self, expr: &'a Expr) -> Option<ValueId> {
        let ExprKind::Call(call) = &expr.kind else { return None };
        match &call.callee {
            _ if !call.args.exprs.is_empty() || !expr.ty.values().is_empty() => None,
            Callee::Value(func) => Some(self.scalar(func)),
            Callee::Func(func) if func.func.has_body() => {
                Some(self.func_value(self.symbols.func(&self.subst.apply_func(func))))
            }
            _ => None,
        }
    }

    /// What the wrapper must capture. It makes constants itself, and keeps as pointers what it will pass as integers.
    fn postponed_operands(&self, expr: &'a Expr) -> Vec<&'a Expr> {
        let keeps_pointers = matches!(&expr.kind, ExprKind::Call(call) if self.care_for_pointers(call) != Care::None);
        let mut operands = Vec::new();
        each_operand(expr, |operand| self.add_postponed(operand, keeps_pointers, &mut operands));
        operands
    }

    fn add_postponed(&self, operand: &'a Expr, keeps_pointers: bool, operands: &mut Vec<&'a Expr>) {
        match &operand.kind {
            ExprKind::Const(_) | ExprKind::Zero => {}
            ExprKind::Convert(pointer) if keeps_pointers && is_unsafe_pointer(self.ty(pointer)) => {
                operands.push(pointer)
            }
            ExprKind::SliceLit { elements, .. }
                if keeps_pointers && self.ty(operand).elem().is_some_and(is_uintptr) =>
            {
                elements.iter().for_each(|(_, element)| self.add_postponed(element, true, operands));
            }
            _ => operands.push(operand),
        }
    }
}

fn is_interface_receiver(expr: &Expr, operand: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(call)
        if matches!(&call.callee, Callee::Method(method) if std::ptr::eq(&method.receiver, operand)))
}
