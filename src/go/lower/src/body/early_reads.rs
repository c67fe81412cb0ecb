//! The operands that the stock compiler reads where they stand, before the calls to their right.
//!
//! It does so as a side effect of copying an operand to a temporary, and programs have come to rely on the outcome, as
//! a lexer does in `s[l.at-1 : l.scan()]`. The operands are:
//!
//! - a bound of a slice expression, unless it is just a name;
//! - a value that the runtime takes by address, unless it is a variable: a map's key, what goes into an interface, a
//!   struct or an array that is compared;
//! - the map and the key of `m[k] = append(m[k], ...)`;
//! - a func value that is called, or an interface whose method is, if there is a call or a receive within it;
//! - the `x` of `I(x).M()`, unless an interface holds it directly, or the call is that of a `go` or `defer`.

use ingot_types::tree::{BinaryOp, BoundMethod, Builtin, Callee, Expr, ExprKind, MethodTarget};
use ingot_types::{Basic, Kind, Type};

use super::Lowering;
use super::emit::is_string;
use super::map::{KeyForm, key_form};
use super::string::is_byte_slice;
use super::walk::{callee_operand, contains, each_operand};

impl<'a> Lowering<'a> {
    /// Follows the hoisting of an expression's operands.
    pub(super) fn read_copied_operands(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Convert(operand) if self.is_boxed_early(expr) => self.prepare(operand),
            ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, x, y) if is_aggregate(self.ty(x)) => {
                self.read_unless_variable(x);
                self.read_unless_variable(y);
            }
            // A lookup whose key borrows bytes is an ordered operation as a whole.
            _ if let Some((map, key)) = self.map_operands(expr).filter(|(_, key)| !self.borrows_bytes(key)) => {
                self.read_copied_key(self.ty(map), key);
            }
            _ => {}
        }
    }

    pub(super) fn hoist_callee(&mut self, callee: &'a Callee) {
        let Some(operand) = callee_operand(callee) else { return };
        self.hoist(operand);
        let is_dynamic = matches!(callee, Callee::Value(_)) || interface_receiver(callee).is_some();
        if is_dynamic && contains(operand, &is_call_or_receive) {
            self.prepare(operand);
        }
    }

    pub(super) fn read_converted_receiver(&mut self, callee: &'a Callee) {
        let Some(receiver) = interface_receiver(callee) else { return };
        let mut held = receiver;
        while let ExprKind::Convert(operand) = &held.kind
            && held.ty.is_interface()
        {
            held = operand;
        }
        let is_generic = [receiver, held].into_iter().any(|it| self.ty(it) != it.ty);
        if !is_generic && !held.ty.is_interface() && !held.ty.is_direct_interface() {
            self.read_now(receiver);
        }
    }

    /// As `hoist_operands`, for the left side of an assignment.
    pub(super) fn hoist_place(&mut self, place: &'a Expr) {
        let Some((map, key)) = self.map_operands(place) else { return self.hoist_operands(place) };
        self.hoist(map);
        self.hoist(key);
        self.read_copied_key(self.ty(map), key);
    }

    pub(super) fn read_copied_key(&mut self, map: Type, key: &'a Expr) {
        match key_form(map) {
            KeyForm::Address => self.read_unless_variable(key),
            _ if is_aggregate(self.ty(key)) => self.read_now(key),
            _ => {}
        }
    }

    /// For either `m[k]` of `m[k] = append(m[k], ...)`.
    pub(super) fn read_appended_entry(&mut self, entry: &'a Expr) {
        let Some((map, key)) = self.map_operands(entry) else { return };
        self.read_unless_named(map);
        // A key that has to be converted for the runtime's function is no longer just a name.
        let is_passed_as_it_is = matches!(key_form(self.ty(map)), KeyForm::Address)
            || matches!(
                self.ty(key).kind(),
                Kind::Basic(Basic::Uint32 | Basic::Uint64 | Basic::String | Basic::UnsafePointer)
            );
        if is_passed_as_it_is { self.read_unless_named(key) } else { self.read_now(key) }
    }

    pub(super) fn read_unless_named(&mut self, expr: &'a Expr) {
        if !matches!(expr.kind, ExprKind::Local(_) | ExprKind::Global(_)) {
            self.read_now(expr);
        }
    }

    fn read_unless_variable(&mut self, expr: &'a Expr) {
        if !self.is_variable(expr) {
            self.read_now(expr);
        }
    }

    /// A constant is left for its user to make the most of.
    fn read_now(&mut self, expr: &'a Expr) {
        if mentions_variable(expr) {
            self.prepare(expr);
        }
    }

    /// Whether this is a conversion to an interface, of a value that the stock compiler first copies.
    pub(super) fn is_boxed_early(&self, expr: &Expr) -> bool {
        let ExprKind::Convert(operand) = &expr.kind else { return false };
        let ty = self.ty(operand);
        self.ty(expr).is_interface()
            && !ty.is_interface()
            && !is_boxed_by_value(ty)
            && !self.is_variable(operand)
            && mentions_variable(operand)
    }

    /// Whether an expression is addressable.
    pub(super) fn is_variable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Deref(_) => true,
            ExprKind::Field { base, .. } => self.is_variable(base),
            ExprKind::Index { base, .. } => match self.ty(base).shape() {
                Kind::Array(..) => self.is_variable(base),
                shape => matches!(shape, Kind::Slice(_) | Kind::Pointer(_)),
            },
            _ => false,
        }
    }

    /// Whether a key is `string(bytes)`, or a literal that holds one.
    pub(super) fn borrows_bytes(&self, key: &Expr) -> bool {
        match &key.kind {
            ExprKind::Convert(operand) => is_string(self.ty(key)) && is_byte_slice(self.ty(operand)),
            ExprKind::StructLit(_) | ExprKind::ArrayLit(_) => {
                let mut found = false;
                each_operand(key, |member| found |= self.borrows_bytes(member));
                found
            }
            _ => false,
        }
    }
}

fn interface_receiver(callee: &Callee) -> Option<&Expr> {
    match callee {
        Callee::Method(BoundMethod { receiver, target: MethodTarget::Interface(_) }) => Some(receiver),
        _ => None,
    }
}

fn is_call_or_receive(expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Builtin(Builtin::New | Builtin::Sizeof | Builtin::Alignof | Builtin::Offsetof { .. }, _) => false,
        ExprKind::Builtin(..) | ExprKind::Call(_) | ExprKind::Receive(_) => true,
        _ => false,
    }
}

fn mentions_variable(expr: &Expr) -> bool {
    contains(expr, &|it| matches!(it.kind, ExprKind::Local(_) | ExprKind::Global(_)))
}

fn is_aggregate(ty: Type) -> bool {
    matches!(ty.shape(), Kind::Struct(_) | Kind::Array(..))
}

/// Whether one of the runtime's functions that box takes the value itself: a number, a string or a slice.
fn is_boxed_by_value(ty: Type) -> bool {
    match ty.shape() {
        _ if matches!(ty.size(), 2 | 4 | 8) && ty.align() == ty.size() && !ty.has_pointers() => true,
        Kind::Struct(fields) => matches!(&fields[..], [only] if is_boxed_by_value(only.ty)),
        Kind::Array(len, elem) => *len == 1 && is_boxed_by_value(*elem),
        shape => is_string(ty) || matches!(shape, Kind::Slice(_)),
    }
}
