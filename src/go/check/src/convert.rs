//! Giving untyped expressions a type, and implicit and explicit conversions.

use std::fmt::Display;

use ingot_syntax::GoVersion;
use ingot_syntax::ast::ExprId;
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Basic, Kind, Type, Value};

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::operand::{Mode, Operand, is_untyped, wrap};
use crate::type_set;

/// The most bits that an untyped integer constant may have.
const MAX_INTEGER_BITS: usize = 512;

/// Why a value cannot have a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    Kind,
    Truncated,
    Overflows,
}

impl Misfit {
    pub fn suffix(self) -> &'static str {
        match self {
            Misfit::Kind => "",
            Misfit::Truncated => " (truncated)",
            Misfit::Overflows => " (overflows)",
        }
    }
}

pub fn has_constants(basic: Basic) -> bool {
    basic.is_numeric() || basic.is_string() || basic.is_boolean()
}

pub fn is_bytes(ty: Type) -> bool {
    matches!(ty.shape(), Kind::Slice(elem) if elem.basic() == Some(Basic::Uint8))
}

pub fn default_type(ty: Type) -> Type {
    match ty.kind() {
        Kind::Basic(Basic::UntypedBool) => Basic::Bool.ty(),
        Kind::Basic(Basic::UntypedInt) => Basic::Int.ty(),
        Kind::Basic(Basic::UntypedRune) => Basic::Int32.ty(),
        Kind::Basic(Basic::UntypedFloat) => Basic::Float64.ty(),
        Kind::Basic(Basic::UntypedComplex) => Basic::Complex128.ty(),
        Kind::Basic(Basic::UntypedString) => Basic::String.ty(),
        _ => ty,
    }
}

/// The kind that an operation on two untyped operands has, if they go together.
pub fn wider_untyped(a: Type, b: Type) -> Option<Type> {
    let (a, b) = (a.basic()?, b.basic()?);
    (a == b || a.is_numeric() && b.is_numeric()).then(|| a.max(b).ty())
}

/// The value that a constant has as one of the given type.
pub fn represent(value: &Value, basic: Basic) -> Result<Value, Misfit> {
    match value {
        Value::Bool(_) if basic.is_boolean() => Ok(value.clone()),
        Value::String(_) if basic.is_string() => Ok(value.clone()),
        _ if !value.is_number() || !basic.is_numeric() => Err(Misfit::Kind),
        _ if basic.is_integer() => {
            let integer = value.to_integer().ok_or(Misfit::Truncated)?;
            let bits = 8 * basic.size() as u32;
            let fits = match basic {
                _ if basic.is_signed() => integer.to_i64().is_some_and(|it| matches!(it >> (bits - 1), 0 | -1)),
                _ if basic.is_unsigned() => integer.to_u64().is_some_and(|it| it >> (bits - 1) <= 1),
                _ => integer.magnitude_bits() <= MAX_INTEGER_BITS,
            };
            if fits { Ok(integer) } else { Err(Misfit::Overflows) }
        }
        _ if basic.is_float() && !value.is_real() => Err(Misfit::Truncated),
        _ if basic.is_untyped() && value.is_excessive() => Err(Misfit::Overflows),
        _ if basic.is_untyped() => Ok(value.clone()),
        Value::Int(-0x100_0000..=0x100_0000) => Ok(value.clone()),
        _ => {
            let single = matches!(basic, Basic::Float32 | Basic::Complex64);
            let round = |part: Value| Value::from_f64(if single { part.to_f32().into() } else { part.to_f64() });
            let (real, imag) = round(value.real()).zip(round(value.imag())).ok_or(Misfit::Overflows)?;
            Ok(Value::complex(real, imag))
        }
    }
}

/// Whether an untyped expression suits a type that is neither a type parameter nor an interface. Gives a constant's
/// new value.
fn fit(expr: &Expr, to: Type) -> Result<Option<Value>, Misfit> {
    let (from, to) = expr.ty.basic().zip(to.basic()).ok_or(Misfit::Kind)?;
    match &expr.kind {
        ExprKind::Const(value) => represent(value, to).map(Some),
        _ if from.is_boolean() && to.is_boolean() || from.is_numeric() && to.is_numeric() => Ok(None),
        _ => Err(Misfit::Kind),
    }
}

/// `expr` as a value of a type that it is assignable to.
pub fn implicit(expr: Expr, to: Type) -> Expr {
    if expr.ty == to { expr } else { wrap(expr, to, ExprKind::Convert) }
}

impl Checker<'_> {
    /// Gives an untyped expression the type `to`, or its default type if `to` is an interface.
    pub fn give_type(&mut self, expr: &mut Expr, to: Type) -> Result<(), Misfit> {
        if expr.ty == Basic::UntypedNil.ty() {
            expr.ty = if type_set::has_nil(to) { to } else { return Err(Misfit::Kind) };
            return Ok(());
        }
        let to = if to.is_interface() { default_type(expr.ty) } else { to };
        if type_set::is_param(to) {
            let mut outcome = Err(Misfit::Kind);
            type_set::all(to, |ty| {
                outcome = fit(expr, ty);
                outcome.is_ok()
            });
            outcome?;
        } else if let Some(value) = fit(expr, to)? {
            expr.kind = ExprKind::Const(value);
        }
        self.retype(expr, to);
        Ok(())
    }

    /// Passes a type down to the operands of an untyped operation that is not constant: it has a comparison or a
    /// shift in it.
    fn retype(&mut self, expr: &mut Expr, to: Type) {
        expr.ty = to;
        if is_untyped(to) {
            return;
        }
        match &mut expr.kind {
            ExprKind::Binary(op, ..) if op.is_comparison() => {}
            ExprKind::Binary(op, left, _) if op.is_shift() => {
                if type_set::is_integer(to) {
                    self.retype_operand(left, to);
                } else {
                    self.error(left.pos, format!("shifted operand has type {}, but must be an integer", self.show(to)));
                }
            }
            ExprKind::Binary(_, left, right) => {
                self.retype_operand(left, to);
                self.retype_operand(right, to);
            }
            ExprKind::Unary(_, operand) => self.retype_operand(operand, to),
            // The second value of a two-valued form, which is kept in a `bool`.
            ExprKind::Local(local) => {
                *expr = implicit(Expr { kind: ExprKind::Local(*local), ty: Basic::Bool.ty(), pos: expr.pos }, to);
            }
            _ => {}
        }
    }

    fn retype_operand(&mut self, operand: &mut Expr, to: Type) {
        if let Err(misfit) = self.give_type(operand, to) {
            self.error(operand.pos, format!("cannot use this operand as {} value{}", self.show(to), misfit.suffix()));
        }
    }

    /// The operand as a value of type `to`. `context` says, for an error, what it is used in.
    #[inline]
    pub fn assign(&mut self, operand: Operand, to: Type, context: impl Display) -> Checked<Expr> {
        if operand.ty() == to && operand.mode != Mode::Generic {
            return Ok(operand.expr);
        }
        self.assign_other(operand, to, &context)
    }

    fn assign_other(&mut self, mut operand: Operand, to: Type, context: &dyn Display) -> Checked<Expr> {
        if to.underlying() == invalid() {
            return Err(Reported);
        }
        if operand.mode == Mode::Generic {
            self.instantiate_for(&mut operand, to)?;
        }
        let misfit = if operand.is_untyped() { self.give_type(&mut operand.expr, to).err() } else { None };
        if misfit.is_none() && self.is_assignable(operand.ty(), to) {
            return Ok(implicit(operand.expr, to));
        }
        let missing = to.interface().filter(|_| misfit.is_none()).and_then(|it| operand.ty().missing_method(it));
        let reason = match (misfit, missing) {
            (Some(misfit), _) => misfit.suffix().to_string(),
            (_, Some(method)) => format!(": {}", self.explain_missing(operand.ty(), method)),
            _ if operand.ty().is_interface() && self.is_assignable(to, operand.ty()) => ": need type assertion".into(),
            _ => String::new(),
        };
        let message = format!("cannot use {} as {} value in {context}{reason}", self.describe(&operand), self.show(to));
        self.fail(operand.source, message)
    }

    /// Whether a generic function takes its type arguments from any destination of a function type, and not only from a
    /// variable, a parameter or a result. That goes by the release, not by the file's language version.
    pub fn infers_from_any_destination(&self) -> bool {
        self.options.release.version >= GoVersion(27)
    }

    /// Instantiates a generic function that is to become a value of type `to`.
    fn instantiate_for(&mut self, operand: &mut Operand, to: Type) -> Checked<()> {
        let target = if self.infers_from_any_destination() { type_set::core(to) } else { to.underlying() };
        let targets = if target.signature().is_some() { &[target][..] } else { &[] };
        self.instantiate_alone(operand, targets)
    }

    /// Instantiates a generic function that is not called, from the function type that it is assigned to, if any, and
    /// from the type arguments that it has been given.
    pub fn instantiate_alone(&mut self, operand: &mut Operand, target: &[Type]) -> Checked<()> {
        let source = operand.source;
        if !target.is_empty() {
            return self.infer(None, target, std::slice::from_mut(operand), source);
        }
        if !operand.is_partial_instance() {
            return self.fail(source, format!("cannot use {} without instantiation", self.describe(operand)));
        }
        self.infer(Some(operand), &[], &mut [], source)
    }

    /// The operand with its own type, or the default one if it is untyped.
    pub fn assign_default(&mut self, mut operand: Operand, context: impl Display) -> Checked<Expr> {
        if operand.mode == Mode::Generic {
            self.instantiate_alone(&mut operand, &[])?;
        }
        if operand.is_nil() {
            return self.fail(operand.source, format!("use of untyped nil in {context}"));
        }
        let to = default_type(operand.ty());
        self.assign(operand, to, context)
    }

    /// `T(x)`.
    pub fn convert(&mut self, mut operand: Operand, to: Type, source: ExprId) -> Checked<Operand> {
        if operand.mode == Mode::Generic {
            self.instantiate_for(&mut operand, to)?;
        }
        let outcome = match (operand.constant(), to.basic()) {
            (Some(value), Some(basic)) if has_constants(basic) => match convert_constant(value, operand.ty(), basic) {
                Ok(value) => return Ok(self.make_constant(value, to, source)),
                Err(misfit) => Err(misfit),
            },
            (Some(value), _) if type_set::all_basic(to, |basic| represent(value, basic).is_ok()) => {
                return Ok(self.make(Mode::Value, ExprKind::Const(value.clone()), to, source));
            }
            (Some(value), _)
                if type_set::any(to, |ty| {
                    ty.basic().is_some_and(|it| it.is_numeric() && represent(value, it).is_err())
                }) =>
            {
                Err(Misfit::Kind)
            }
            _ if operand.is_untyped() => {
                let takes_type =
                    operand.is_nil() || operand.mode != Mode::Constant && type_set::all_basic(to, has_constants);
                let first = if takes_type { to } else { default_type(operand.ty()) };
                self.give_type(&mut operand.expr, first)
            }
            _ => Ok(()),
        };
        if outcome.is_ok() && self.is_convertible(operand.ty(), to) {
            let is_nil = matches!(operand.expr.kind, ExprKind::Zero);
            let kind =
                if is_nil && operand.ty() == to { ExprKind::Zero } else { ExprKind::Convert(Box::new(operand.expr)) };
            return Ok(self.make(Mode::Value, kind, to, source));
        }
        let reason = match to.interface().and_then(|interface| operand.ty().missing_method(interface)) {
            Some(method) => format!(": {}", self.explain_missing(operand.ty(), method)),
            None if let Some(version) = self.missed_conversion(operand.ty(), to) => {
                format!(": that requires {version} or later")
            }
            None => outcome.err().map_or("", Misfit::suffix).to_string(),
        };
        self.fail(
            operand.source,
            format!("cannot convert {} to type {}{reason}", self.describe(&operand), self.show(to)),
        )
    }
}

fn convert_constant(value: &Value, from: Type, to: Basic) -> Result<Value, Misfit> {
    if !(to.is_string() && type_set::is_integer(from)) {
        return represent(value, to);
    }
    let character = value.to_u64().and_then(|code| char::from_u32(code.try_into().ok()?));
    Ok(Value::String(character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into_bytes().into()))
}
