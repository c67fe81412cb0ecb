//! Index and slice expressions.

use ingot_syntax::ast::ExprId;
use ingot_types::tree::{Expr, ExprKind, LocalFlags, SliceExpr};
use ingot_types::{Basic, Kind, Type};

use crate::checker::{Checked, Checker};
use crate::convert::represent;
use crate::operand::{Mode, Operand, wrap};
use crate::type_set;

/// The length of an array or of a pointer to one.
pub fn array_len(ty: Type) -> Option<u64> {
    if let Kind::Array(len, _) = ty.pointee().unwrap_or(ty).shape() { Some(*len) } else { None }
}

pub fn constant_index(expr: &Expr) -> Option<u64> {
    match &expr.kind {
        ExprKind::Const(value) if !type_set::is_param(expr.ty) => value.to_u64(),
        _ => None,
    }
}

fn sequence_elem(ty: Type) -> Option<Type> {
    match ty.shape() {
        Kind::Basic(basic) if basic.is_string() => Some(Basic::Uint8.ty()),
        Kind::Slice(elem) | Kind::Array(_, elem) => Some(*elem),
        Kind::Pointer(array) if let Kind::Array(_, elem) = array.shape() => Some(*elem),
        _ => None,
    }
}

pub fn map_parts(ty: Type) -> Option<(Type, Type)> {
    if let Kind::Map(key, elem) = ty.shape() { Some((*key, *elem)) } else { None }
}

/// The length that constant indices are checked against: the shortest array's, or a constant string's.
fn known_len(base: &Operand) -> Option<u64> {
    let mut shortest = base.constant().map(|text| text.as_bytes().len() as u64);
    type_set::all(base.ty(), |ty| {
        shortest = shortest.into_iter().chain(array_len(ty)).min();
        true
    });
    shortest
}

impl Checker<'_> {
    pub fn index(&mut self, base: ExprId, args: &[ExprId], source: ExprId) -> Checked<Operand> {
        if self.generic_type(base).is_some() {
            let ty = self.type_expr(source);
            return Ok(self.make_type(ty, source));
        }
        let base = self.operand(base).map_err(|_| self.check_anyway(args))?;
        match base.mode {
            Mode::Generic => return self.instantiated_func(base, args, source),
            Mode::Type => return self.fail(source, format!("{} is not a generic type", self.show(base.ty()))),
            _ => {}
        }
        let base = self.single(base).map_err(|_| self.check_anyway(args))?;
        self.make_pointee_known(&base)?;
        if let Some(&extra) = args.get(1) {
            self.check_anyway(args);
            return self.fail(extra, format!("more than one index for {}", self.describe(&base)));
        }
        let (mode, ty, index) = if let Some(elem) = type_set::common(base.ty(), sequence_elem) {
            let addressable = type_set::all(base.ty(), |ty| match ty.shape() {
                Kind::Array(..) => base.mode == Mode::Variable,
                shape => !matches!(shape, Kind::Basic(_)),
            });
            (if addressable { Mode::Variable } else { Mode::Value }, elem, self.index_value(args[0], known_len(&base)))
        } else if let Some((key, elem)) = type_set::common(base.ty(), map_parts) {
            (Mode::MapElement, elem, self.element_value(args[0]).and_then(|index| self.assign(index, key, "map index")))
        } else {
            self.check_anyway(args);
            return self.fail(self.file[source].pos, format!("cannot index {}", self.describe(&base)));
        };
        let base = Box::new(self.assign_default(base, "index")?);
        Ok(self.make(mode, ExprKind::Index { base, index: Box::new(index?) }, ty, source))
    }

    fn index_value(&mut self, source: ExprId, limit: Option<u64>) -> Checked<Expr> {
        let operand = self.value(source)?;
        self.index_below(operand, limit)
    }

    /// An index, which if constant is not negative and is below `limit`.
    pub fn index_below(&mut self, operand: Operand, limit: Option<u64>) -> Checked<Expr> {
        let source = operand.source;
        let expr = self.size_operand(operand, "index")?;
        match constant_index(&expr).zip(limit) {
            Some((index, limit)) if index >= limit => {
                self.fail(source, format!("index {index} is out of bounds [0:{limit}]"))
            }
            _ => Ok(expr),
        }
    }

    pub fn size_operand(&mut self, operand: Operand, what: &str) -> Checked<Expr> {
        let operand = self.integer_operand(operand, what)?;
        if operand.constant().is_some_and(|value| value.is_negative()) {
            return self.fail(operand.source, format!("{what} {} must not be negative", self.describe(&operand)));
        }
        Ok(operand.expr)
    }

    /// An operand of any integer type, which is `int` if it was untyped. A constant must fit `int`.
    pub fn integer_operand(&mut self, mut operand: Operand, what: &str) -> Checked<Operand> {
        let is_integer = match operand.is_untyped() {
            true => self.give_type(&mut operand.expr, Basic::Int.ty()).is_ok(),
            false => type_set::is_integer(operand.ty()),
        };
        if is_integer && operand.constant().is_none_or(|value| represent(value, Basic::Int).is_ok()) {
            return Ok(operand);
        }
        self.fail(operand.source, format!("{what} {} must be an integer that fits int", self.describe(&operand)))
    }

    pub fn slice(&mut self, base: ExprId, bounds: [Option<ExprId>; 3], source: ExprId) -> Checked<Operand> {
        let base = self.value(base).and_then(|base| self.sliced(base, bounds[2].is_some()));
        let limit = base.as_ref().ok().and_then(|(_, _, len)| *len).map(|len| len + 1);
        let [low, high, max] = bounds.map(|bound| bound.map(|bound| self.index_value(bound, limit)).transpose());
        let ((base, ty, _), low, high, max) = (base?, low?, high?, max?);
        let mut previous = 0;
        for (bound, at) in [&low, &high, &max].into_iter().zip(bounds).filter_map(|(bound, at)| bound.as_ref().zip(at))
        {
            match constant_index(bound) {
                Some(index) if index < previous => {
                    return self.fail(at, format!("invalid slice indices: {index} < {previous}"));
                }
                Some(index) => previous = index,
                None => {}
            }
        }
        Ok(self.make(Mode::Value, ExprKind::Slice(Box::new(SliceExpr { base, low, high, max })), ty, source))
    }

    /// What is sliced, the type of the result, and the length if it is constant.
    fn sliced(&mut self, base: Operand, has_max: bool) -> Checked<(Expr, Type, Option<u64>)> {
        self.make_pointee_known(&base)?;
        let len = known_len(&base);
        let is_string = |ty: Type| ty.basic().is_some_and(Basic::is_string);
        let bytes = || Basic::Uint8.ty().slice_of();
        let core = type_set::common(base.ty(), |ty| Some(if is_string(ty) { bytes() } else { ty.underlying() }));
        let problem = match core.map(Type::kind) {
            Some(Kind::Slice(_)) if has_max && type_set::any(base.ty(), is_string) => " with three indices",
            Some(Kind::Slice(_)) => {
                let base = self.assign_default(base, "slice expression")?;
                let ty = base.ty;
                return Ok((base, ty, len));
            }
            Some(Kind::Array(..)) if base.mode != Mode::Variable => ": it is not addressable",
            Some(Kind::Array(_, elem)) => {
                self.variables.flag_root(&base.expr, LocalFlags::ADDRESS_TAKEN);
                let pointer = base.ty().pointer_to();
                return Ok((wrap(base.expr, pointer, ExprKind::AddrOf), elem.slice_of(), len));
            }
            Some(Kind::Pointer(array)) if let Kind::Array(_, elem) = array.shape() => {
                return Ok((base.expr, elem.slice_of(), len));
            }
            _ => "",
        };
        self.fail(base.source, format!("cannot slice {}{problem}", self.describe(&base)))
    }
}
