//! A checked expression, with what may be done with it.

use ingot_base::Pos;
use ingot_syntax::ast::ExprId;
use ingot_types::tree::{Expr, ExprKind, MethodTarget, Spread};
use ingot_types::{Basic, FuncRef, Kind, Type, Value};

use crate::builtin::BuiltinName;
use crate::checker::Checker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Constant,
    /// Addressable.
    Variable,
    /// Assignable but not addressable, and has a two-valued form.
    MapElement,
    /// A receive or a type assertion, which has a two-valued form.
    CommaOk,
    /// Any other value; or no value or several, if the type is a tuple.
    Value,
    /// A generic function or method that still lacks type arguments. Its type has the parameters as they are declared.
    Generic,
    /// Only the expression's type means anything.
    Type,
    Builtin(BuiltinName),
}

pub struct Operand {
    pub mode: Mode,
    /// May still be untyped.
    pub expr: Expr,
    pub source: ExprId,
}

/// The single values of an expression list.
pub struct Operands {
    pub spread: Option<Box<Spread>>,
    pub items: Vec<Operand>,
}

#[inline]
pub fn is_untyped(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Basic(basic) if basic.is_untyped())
}

/// Wraps an expression in another at the same place.
pub fn wrap(inner: Expr, ty: Type, kind: impl FnOnce(Box<Expr>) -> ExprKind) -> Expr {
    Expr { pos: inner.pos, ty, kind: kind(Box::new(inner)) }
}

pub fn constant_expr(value: Value, ty: Type, pos: Pos) -> Expr {
    Expr { kind: ExprKind::Const(value), ty, pos }
}

/// The type of a method expression.
pub fn with_receiver_first(receiver: Type, method: Type) -> Type {
    let signature = method.signature().expect("a method has a function type");
    Type::func(&[&[receiver], &*signature.params].concat(), &signature.results, signature.variadic)
}

impl Operand {
    #[inline]
    pub fn ty(&self) -> Type {
        self.expr.ty
    }

    pub fn constant(&self) -> Option<&Value> {
        match &self.expr.kind {
            ExprKind::Const(value) if self.mode == Mode::Constant => Some(value),
            _ => None,
        }
    }

    pub fn is_untyped(&self) -> bool {
        is_untyped(self.ty())
    }

    /// The function or method that still lacks type arguments, with those that it has.
    pub fn generic(&self) -> Option<&FuncRef> {
        let target = match &self.expr.kind {
            _ if self.mode != Mode::Generic => return None,
            ExprKind::Func(func) => return Some(func),
            ExprKind::MethodValue(method) => &method.target,
            ExprKind::MethodExpr { method, .. } => method,
            _ => return None,
        };
        if let MethodTarget::Concrete(func) = target { Some(func) } else { None }
    }

    /// Gives a generic function or method some or all of its own type arguments.
    pub fn set_type_args(&mut self, args: &[Type]) {
        let target = match &mut self.expr.kind {
            ExprKind::Func(func) => return *func = func.with_own_type_args(args),
            ExprKind::MethodValue(method) => &mut method.target,
            ExprKind::MethodExpr { method, .. } => method,
            _ => return,
        };
        if let MethodTarget::Concrete(func) = target {
            *func = func.with_own_type_args(args);
        }
    }

    /// The type that a generic function or method has as `instance`.
    pub fn type_as(&self, instance: &FuncRef) -> Type {
        match self.expr.kind {
            ExprKind::MethodExpr { receiver, .. } => with_receiver_first(receiver, instance.ty()),
            _ => instance.ty(),
        }
    }

    /// Whether it is a generic function or method with some of its type arguments.
    pub fn is_partial_instance(&self) -> bool {
        self.generic().is_some_and(|func| !func.own_type_args().is_empty())
    }

    pub fn is_nil(&self) -> bool {
        self.ty() == Basic::UntypedNil.ty()
    }
}

impl Checker<'_> {
    #[inline]
    pub fn make(&self, mode: Mode, kind: ExprKind, ty: Type, source: ExprId) -> Operand {
        Operand { mode, expr: Expr { kind, ty, pos: self.file[source].pos }, source }
    }

    pub fn make_constant(&self, value: Value, ty: Type, source: ExprId) -> Operand {
        self.make(Mode::Constant, ExprKind::Const(value), ty, source)
    }

    /// An operand as messages name it: `x (variable of type int)`.
    pub fn describe(&self, operand: &Operand) -> String {
        let (text, ty) = (self.text(operand.source), self.show(operand.ty()));
        let value = operand.constant().map(|value| format!(" {value}")).filter(|value| value[1..] != text);
        let value = value.unwrap_or_default();
        match operand.mode {
            _ if operand.is_nil() => text,
            Mode::Constant if operand.is_untyped() => format!("{text} ({ty} constant{value})"),
            Mode::Constant => format!("{text} (constant{value} of type {ty})"),
            Mode::Variable => format!("{text} (variable of type {ty})"),
            Mode::MapElement => format!("{text} (map element of type {ty})"),
            Mode::Generic if matches!(operand.expr.kind, ExprKind::Func(_)) => format!("generic function {text}"),
            Mode::Generic => format!("generic method {text}"),
            Mode::Type => format!("{text} (type)"),
            Mode::Builtin(_) => format!("{text} (built-in function)"),
            Mode::Value if operand.ty().values().is_empty() => format!("{text} (no value)"),
            Mode::Value | Mode::CommaOk if operand.is_untyped() => format!("{text} ({ty} value)"),
            Mode::Value | Mode::CommaOk => format!("{text} (value of type {ty})"),
        }
    }
}
