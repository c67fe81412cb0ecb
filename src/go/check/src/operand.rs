//! A checked expression, with what may be done with it.

use ingot_base::Pos;
use ingot_syntax::ast::ExprId;
use ingot_types::tree::{Expr, ExprKind, Spread};
use ingot_types::{Basic, Kind, Type, Value};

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
    /// A generic function that still lacks type arguments.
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

    /// Whether it is a generic function with some of its type arguments.
    pub fn is_partial_instance(&self) -> bool {
        self.mode == Mode::Generic && matches!(&self.expr.kind, ExprKind::Func(func) if !func.type_args.is_empty())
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
            Mode::Generic => format!("generic function {text}"),
            Mode::Type => format!("{text} (type)"),
            Mode::Builtin(_) => format!("{text} (built-in function)"),
            Mode::Value if operand.ty().values().is_empty() => format!("{text} (no value)"),
            Mode::Value | Mode::CommaOk if operand.is_untyped() => format!("{text} ({ty} value)"),
            Mode::Value | Mode::CommaOk => format!("{text} (value of type {ty})"),
        }
    }
}
