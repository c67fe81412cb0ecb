//! The patterns in which an integer stands for a pointer.
//!
//! While a pointer is an integer, the collector does not see it and a move of the stack does not adjust it. Any call
//! may do either, and calls hide in map lookups, concatenations and allocations. So an expression that converts
//! pointers is evaluated in two steps: first its *terms*, with the pointers left as they are, and then the conversions
//! and the arithmetic, which call nothing.

use ingot_base::{Pos, name};
use ingot_ssa::{Args, Attrs, Aux, Op, Ty, ValueId};
use ingot_types::tree::{BinaryOp, Call, Callee, Expr, ExprKind, MethodTarget};
use ingot_types::{Basic, Func, Pragmas, Type};
use smallvec::SmallVec;

use super::Lowering;
use super::convert::is_unsafe_pointer;
use super::operand::Operand;
use super::walk::callee_operand;

/// The terms that are addresses, each with its pointer.
type Addresses<'a> = SmallVec<[(&'a Expr, ValueId); 2]>;

/// What a call owes the pointers that its argument list converts to integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    None,
    /// They stay alive and in place until it returns.
    KeepAlive,
    /// They point into the heap too, since the callee may move the stack.
    Escape,
}

impl Care {
    fn of(func: Func) -> Care {
        if func.pragmas().contains(Pragmas::UINTPTRESCAPES) {
            Care::Escape
        } else if func.pragmas().contains(Pragmas::UINTPTRKEEPALIVE) || !func.has_body() {
            Care::KeepAlive
        } else {
            Care::None
        }
    }
}

pub(super) fn is_uintptr(ty: Type) -> bool {
    ty.basic() == Some(Basic::Uintptr)
}

fn is_integer(ty: Type) -> bool {
    ty.basic().is_some_and(Basic::is_integer)
}

impl<'a> Lowering<'a> {
    /// The operands of integer arithmetic, if that is what the expression is.
    fn arithmetic_operands<'e>(&self, expr: &'e Expr) -> Option<SmallVec<[&'e Expr; 2]>> {
        match &expr.kind {
            _ if !is_integer(self.ty(expr)) => None,
            ExprKind::Binary(_, x, y) => Some(SmallVec::from_buf([x, y])),
            ExprKind::Unary(_, x) | ExprKind::Convert(x) if is_integer(self.ty(x)) => {
                Some(SmallVec::from_slice(&[&**x]))
            }
            _ => None,
        }
    }

    /// The first step.
    fn evaluate_terms(&mut self, expr: &'a Expr, addresses: &mut Addresses<'a>) {
        match &expr.kind {
            _ if self.is_ready(expr) => {}
            ExprKind::Const(_) => {}
            ExprKind::Convert(pointer) if is_unsafe_pointer(self.ty(pointer)) && is_integer(self.ty(expr)) => {
                addresses.push((expr, self.scalar(pointer)));
            }
            _ if self.is_header_data(expr) => addresses.push((expr, self.load_header_data(expr).1)),
            _ if let Some(operands) = self.arithmetic_operands(expr) => {
                operands.into_iter().for_each(|operand| self.evaluate_terms(operand, addresses));
            }
            _ => self.prepare(expr),
        }
    }

    /// Starts the second step, and gives the pointers.
    fn convert_addresses(&mut self, addresses: Addresses<'a>) -> Args {
        for &(term, pointer) in &addresses {
            let integer = self.integer_from_pointer(pointer);
            self.ready.insert(term, Operand::of(self.ty(term), &[integer]));
        }
        addresses.into_iter().map(|(_, pointer)| pointer).collect()
    }

    pub(super) fn integer_from_pointer(&mut self, pointer: ValueId) -> ValueId {
        self.bypass_types();
        self.retype(pointer, Ty::word())
    }

    /// The result points into one of the objects whose addresses this same expression turned into integers.
    pub(super) fn pointer_from_integer(&mut self, integer: &'a Expr) -> ValueId {
        let (pointer, origins) = self.pointer_and_origins(integer);
        // A result of `reflect`, or a header's field, is an address that no pointer in sight accounts for.
        if !matches!(integer.kind, ExprKind::Call(_)) && !self.is_header_data(integer) {
            self.check_arithmetic(pointer, &origins);
        }
        pointer
    }

    fn pointer_and_origins(&mut self, integer: &'a Expr) -> (ValueId, Args) {
        let mut addresses = Addresses::new();
        self.evaluate_terms(integer, &mut addresses);
        if let [(term, pointer)] = addresses[..]
            && std::ptr::eq(term, integer)
            && self.is_header_data(term)
        {
            return (pointer, Args::new());
        }
        let origins = self.convert_addresses(addresses);
        let integer = self.integer(integer);
        (self.pointer_into(integer, &origins), origins)
    }

    fn pointer_into(&mut self, integer: ValueId, origins: &[ValueId]) -> ValueId {
        self.bypass_types();
        self.ssa.memory_op(Op::PtrFromInt, Ty::Ptr, 0, Aux::None, &[&[integer], origins].concat())
    }

    /// Whether an integer is made of a call's result and constants, as `v.Pointer()` is. It must be a pointer again
    /// before the next call runs.
    pub(super) fn is_returned_address(&self, integer: &Expr) -> bool {
        let (mut pending, mut has_call) = (vec![integer], false);
        while let Some(term) = pending.pop() {
            match &term.kind {
                ExprKind::Call(_) if is_integer(self.ty(term)) => has_call = true,
                ExprKind::Const(_) => {}
                _ if let Some(operands) = self.arithmetic_operands(term) => pending.extend(operands),
                _ => return false,
            }
        }
        has_call
    }

    /// Whether this is the `Data` of a `reflect.SliceHeader` or `StringHeader` that may lie over a real slice or
    /// string, which is so if a pointer leads to it.
    pub(super) fn is_header_data(&self, expr: &Expr) -> bool {
        let ExprKind::Field { base, index: 0 } = &expr.kind else { return false };
        let is_header = self.ty(base).named().is_some_and(|(decl, _)| {
            decl.package().path() == name!("reflect") && matches!(decl.name().as_str(), "SliceHeader" | "StringHeader")
        });
        is_header && self.is_behind_pointer(base)
    }

    fn is_behind_pointer(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Deref(_) => true,
            ExprKind::Field { base, .. } => self.is_behind_pointer(base),
            ExprKind::Index { base, .. } => self.ty(base).pointee().is_some() || self.is_behind_pointer(base),
            _ => false,
        }
    }

    /// The field's address, and the pointer in it.
    fn load_header_data(&mut self, field: &'a Expr) -> (ValueId, ValueId) {
        self.bypass_types();
        let field = self.locate(field);
        let address = self.address_of_value(&field);
        (address, self.load_shared(Ty::Ptr, address, 0))
    }

    /// What to store in a header's `Data`. The field is declared as an integer, but the collector and escape analysis
    /// must see a pointer go in.
    pub(super) fn header_pointer(&mut self, value: &'a Expr) -> Operand {
        let is_converted = self.ready.get(&std::ptr::from_ref(value)).is_some_and(|it| is_unsafe_pointer(it.ty));
        let pointer = if is_converted { self.scalar(value) } else { self.pointer_and_origins(value).0 };
        Operand::of(Basic::UnsafePointer.ty(), &[pointer])
    }

    /// `header.Data += offset`.
    pub(super) fn update_header_data(&mut self, field: &'a Expr, op: BinaryOp, value: &'a Expr, pos: Pos) {
        let mut addresses = Addresses::new();
        self.evaluate_terms(value, &mut addresses);
        let (address, old) = self.load_header_data(field);
        addresses.push((field, old));
        let origins = self.convert_addresses(addresses);
        let (old, operand) = (self.value(field), self.value(value));
        self.ssa.set_pos(pos);
        let new = self.arithmetic(op, &old, &operand).scalar();
        let new = self.pointer_into(new, &origins);
        self.ssa.store(address, 0, new);
    }

    pub(super) fn care_for_pointers(&self, call: &Call) -> Care {
        let is_integers = |arg: &Expr| match &arg.kind {
            ExprKind::SliceLit { .. } => self.ty(arg).elem().is_some_and(is_uintptr),
            _ => is_uintptr(self.ty(arg)),
        };
        if !call.args.exprs.iter().any(is_integers) {
            return Care::None;
        }
        let declared = |receiver: Type, method: &MethodTarget| match method {
            MethodTarget::Concrete(func) => Some(func.func),
            MethodTarget::OfTypeParam(member) => Some(self.subst.apply(receiver).method(*member)?.func?.func),
            MethodTarget::Interface(_) => None,
        };
        let func = match &call.callee {
            Callee::Func(func) | Callee::Value(Expr { kind: ExprKind::Func(func), .. }) => Some(func.func),
            Callee::Method(method) => declared(method.receiver.ty, &method.target),
            Callee::Value(Expr { kind: ExprKind::MethodExpr { receiver, method }, .. }) => declared(*receiver, method),
            Callee::Value(_) => None,
        };
        func.map_or_else(|| self.care_for_unknown(&call.callee), Care::of)
    }

    /// It may turn out to be a system call. The stock compiler also sees through a local variable or a conversion to an
    /// interface, and obeys the `//go:uintptrescapes` that it finds there.
    fn care_for_unknown(&self, callee: &Callee) -> Care {
        let may_be_known =
            callee_operand(callee).is_some_and(|it| matches!(it.kind, ExprKind::Local(_) | ExprKind::Convert(_)));
        let may_allocate = !self.ssa.func.attrs.intersects(Attrs::RUNTIME | Attrs::NO_SPLIT);
        if may_be_known && may_allocate { Care::Escape } else { Care::KeepAlive }
    }

    /// Evaluates the operands of a call that takes care of pointers, and gives the pointers. No call comes between
    /// their conversions and this one.
    pub(super) fn prepare_address_arguments(&mut self, call: &'a Call) -> Args {
        let mut addresses = Addresses::new();
        let mut lists = SmallVec::<[_; 1]>::new();
        for operand in callee_operand(&call.callee).into_iter().chain(&call.args.exprs) {
            match &operand.kind {
                ExprKind::SliceLit { len, elements }
                    if !self.is_ready(operand) && self.ty(operand).elem().is_some_and(is_uintptr) =>
                {
                    elements.iter().for_each(|(_, element)| self.evaluate_terms(element, &mut addresses));
                    lists.push((self.literal_array(operand, *len), operand, *len, elements));
                }
                _ => self.evaluate_terms(operand, &mut addresses),
            }
        }
        let pointers = self.convert_addresses(addresses);
        for (array, literal, len, elements) in lists {
            let list = self.fill_slice_literal(array, literal, len, elements);
            self.ready.insert(literal, list);
        }
        pointers
    }
}
