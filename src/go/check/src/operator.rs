//! Unary and binary operators, and their folding.

use ingot_syntax as syntax;
use ingot_syntax::ast::{self, ExprId};
use ingot_types::tree::{BinaryOp, ExprKind, LocalFlags, UnaryOp};
use ingot_types::{Basic, ChanDir, Kind, Type, Value};

use crate::checker::{Checked, Checker, Reported};
use crate::convert::{Misfit, default_type, implicit, represent, wider_untyped};
use crate::operand::{Mode, Operand};
use crate::type_set;

/// The largest count in a constant shift: enough to reach the smallest `float64`.
const MAX_SHIFT: u64 = 1074;
/// Doubling a string constant line by line would otherwise fill the memory.
const MAX_STRING_LENGTH: usize = 1 << 26;

pub fn tree_op(op: syntax::BinaryOp) -> BinaryOp {
    macro_rules! same_names {
        ($($name:ident)*) => {
            match op {
                syntax::BinaryOp::OrOr => BinaryOp::LogicalOr,
                syntax::BinaryOp::AndAnd => BinaryOp::LogicalAnd,
                $(syntax::BinaryOp::$name => BinaryOp::$name,)*
            }
        };
    }
    same_names!(Eq Ne Lt Le Gt Ge Add Sub Or Xor Mul Div Rem And AndNot Shl Shr)
}

fn is_defined_on(op: BinaryOp, basic: Basic) -> bool {
    match op {
        BinaryOp::Add => basic.is_numeric() || basic.is_string(),
        BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => basic.is_numeric(),
        BinaryOp::LogicalAnd | BinaryOp::LogicalOr => basic.is_boolean(),
        _ => basic.is_integer(),
    }
}

impl Checker<'_> {
    /// The result of a constant operation, which must fit its type.
    pub fn folded(&mut self, value: Value, ty: Type, source: ExprId) -> Checked<Operand> {
        match represent(&value, ty.basic().ok_or(Reported)?) {
            Ok(value) => Ok(self.make_constant(value, ty, source)),
            Err(_) => self.fail(self.file[source].pos, format!("constant {value} overflows {}", self.show(ty))),
        }
    }

    pub fn unary(&mut self, op: syntax::UnaryOp, inner: ExprId, source: ExprId) -> Checked<Operand> {
        let (tree_op, is_defined): (_, fn(Basic) -> bool) = match op {
            syntax::UnaryOp::Deref => return self.dereference(inner, source),
            syntax::UnaryOp::Addr => return self.address(inner, source),
            syntax::UnaryOp::Recv => return self.receive(inner, source),
            syntax::UnaryOp::Tilde => {
                self.check_anyway(&[inner]);
                return self.fail(source, "cannot use ~ outside a constraint (the bitwise complement is ^)");
            }
            syntax::UnaryOp::Plus => (UnaryOp::Plus, Basic::is_numeric),
            syntax::UnaryOp::Neg => (UnaryOp::Neg, Basic::is_numeric),
            syntax::UnaryOp::Not => (UnaryOp::Not, Basic::is_boolean),
            syntax::UnaryOp::Complement => (UnaryOp::Complement, Basic::is_integer),
        };
        let operand = self.value(inner)?;
        let ty = operand.ty();
        if !type_set::all_basic(ty, is_defined) {
            return self.fail(inner, format!("operator {op} is not defined on {}", self.describe(&operand)));
        }
        let Some(value) = operand.constant() else {
            return Ok(self.make(Mode::Value, ExprKind::Unary(tree_op, Box::new(operand.expr)), ty, source));
        };
        let result = match tree_op {
            UnaryOp::Plus => value.clone(),
            UnaryOp::Neg => value.negate(),
            UnaryOp::Not => Value::Bool(!value.as_bool()),
            UnaryOp::Complement => {
                let unsigned = ty.basic().filter(|basic| basic.is_unsigned());
                let ones = unsigned.map_or(Value::Int(-1), |basic| (u64::MAX >> (64 - 8 * basic.size())).into());
                value.binary(BinaryOp::Xor, &ones)
            }
        };
        self.folded(result, ty, source)
    }

    fn dereference(&mut self, inner: ExprId, source: ExprId) -> Checked<Operand> {
        let operand = self.operand(inner)?;
        if operand.mode == Mode::Type {
            self.reject_constraint(operand.ty(), inner);
            return Ok(self.make_type(operand.ty().pointer_to(), source));
        }
        let operand = self.single(operand)?;
        match type_set::common(operand.ty(), Type::pointee) {
            Some(elem) => Ok(self.make(Mode::Variable, ExprKind::Deref(Box::new(operand.expr)), elem, source)),
            None => self.fail(inner, format!("cannot dereference {}", self.describe(&operand))),
        }
    }

    fn address(&mut self, inner: ExprId, source: ExprId) -> Checked<Operand> {
        let operand = self.value(inner)?;
        let is_literal = matches!(self.file[self.file.unparen(inner)].kind, ast::ExprKind::Composite { .. });
        if operand.mode != Mode::Variable && !is_literal {
            return self.fail(inner, format!("cannot take the address of {}", self.describe(&operand)));
        }
        self.variables.flag_root(&operand.expr, LocalFlags::ADDRESS_TAKEN);
        let ty = operand.ty().pointer_to();
        Ok(self.make(Mode::Value, ExprKind::AddrOf(Box::new(operand.expr)), ty, source))
    }

    fn receive(&mut self, inner: ExprId, source: ExprId) -> Checked<Operand> {
        let channel = self.value(inner)?;
        let elem = self.channel_elem(&channel, ChanDir::Receive)?;
        self.cx.effects += 1;
        Ok(self.make(Mode::CommaOk, ExprKind::Receive(Box::new(channel.expr)), elem, source))
    }

    /// The element type of a channel that is used in one direction.
    pub fn channel_elem(&mut self, channel: &Operand, used: ChanDir) -> Checked<Type> {
        let elem = type_set::common(channel.ty(), |ty| match ty.shape() {
            Kind::Chan(dir, elem) if *dir == used || *dir == ChanDir::Both => Some(*elem),
            _ => None,
        });
        let action = if used == ChanDir::Send { "send to" } else { "receive from" };
        let reason = match channel.ty().shape() {
            Kind::Chan(ChanDir::Send, _) => "the channel is send-only",
            Kind::Chan(..) => "the channel is receive-only",
            Kind::Param(_) => "its types must be channels of one element type that allow this",
            _ => "it is not a channel",
        };
        elem.ok_or_else(|| self.error(channel.source, format!("cannot {action} {}: {reason}", self.describe(channel))))
    }

    pub fn binary(
        &mut self,
        op: syntax::BinaryOp,
        mut left: Operand,
        mut right: Operand,
        source: ExprId,
    ) -> Checked<Operand> {
        if op.is_shift() {
            return self.shift(tree_op(op), left, right, source);
        }
        if op.is_comparison() {
            return self.comparison(op, left, right, source);
        }
        self.match_types(&mut left, &mut right)?;
        let (ty, tree_op) = (left.ty(), tree_op(op));
        if ty != right.ty() {
            return Err(self.mismatched(&left, &right, left.source));
        }
        if !type_set::all_basic(ty, |basic| is_defined_on(tree_op, basic)) {
            return self.fail(left.source, format!("operator {op} is not defined on {}", self.describe(&left)));
        }
        let divides_exactly = left.mode == Mode::Constant || type_set::is_integer(ty);
        if matches!(tree_op, BinaryOp::Div | BinaryOp::Rem)
            && divides_exactly
            && right.constant().is_some_and(Value::is_zero)
        {
            return self.fail(right.source, "division by zero");
        }
        match left.constant().zip(right.constant()) {
            Some((a, b)) if a.as_bytes().len() + b.as_bytes().len() > MAX_STRING_LENGTH => {
                self.fail(source, format!("string constant is longer than {MAX_STRING_LENGTH} bytes"))
            }
            Some((a, b)) if tree_op == BinaryOp::Div && type_set::is_integer(ty) => {
                self.folded(a.divide_integers(b), ty, source)
            }
            Some((a, b)) => self.folded(a.binary(tree_op, b), ty, source),
            None => Ok(self.make_binary(tree_op, left, right, ty, source)),
        }
    }

    fn make_binary(&self, op: BinaryOp, left: Operand, right: Operand, ty: Type, source: ExprId) -> Operand {
        self.make(Mode::Value, ExprKind::Binary(op, Box::new(left.expr), Box::new(right.expr)), ty, source)
    }

    pub fn mismatched(&mut self, left: &Operand, right: &Operand, at: ExprId) -> Reported {
        self.error(at, format!("mismatched types: {} and {}", self.describe(left), self.describe(right)))
    }

    /// Gives an untyped operand the type of the other.
    pub fn match_types(&mut self, left: &mut Operand, right: &mut Operand) -> Checked<()> {
        if left.ty() == right.ty() {
            return Ok(());
        }
        if left.is_untyped() && right.is_untyped() {
            let Some(ty) = wider_untyped(left.ty(), right.ty()) else {
                return Err(self.mismatched(left, right, left.source));
            };
            (left.expr.ty, right.expr.ty) = (ty, ty);
            return Ok(());
        }
        let (untyped, to) = match (left.is_untyped(), right.is_untyped()) {
            (true, _) => (&mut *left, right.ty()),
            (_, true) => (&mut *right, left.ty()),
            _ => return Ok(()),
        };
        match self.give_type(&mut untyped.expr, to) {
            Ok(()) => Ok(()),
            Err(Misfit::Kind) => Err(self.mismatched(left, right, left.source)),
            Err(misfit) => {
                let message =
                    format!("cannot use {} as {} value{}", self.describe(untyped), self.show(to), misfit.suffix());
                self.fail(untyped.source, message)
            }
        }
    }

    pub fn comparison(
        &mut self,
        op: syntax::BinaryOp,
        mut left: Operand,
        mut right: Operand,
        source: ExprId,
    ) -> Checked<Operand> {
        let (tree_op, with_nil) = (tree_op(op), left.is_nil() != right.is_nil());
        self.match_types(&mut left, &mut right)?;
        let ty = if self.is_assignable(right.ty(), left.ty()) {
            left.ty()
        } else if self.is_assignable(left.ty(), right.ty()) {
            right.ty()
        } else {
            return Err(self.mismatched(&left, &right, right.source));
        };
        for operand in [&left, &right] {
            self.make_known(operand.ty(), operand.source)?;
            let is_defined = match tree_op {
                BinaryOp::Eq | BinaryOp::Ne => with_nil || !operand.is_nil() && type_set::is_comparable(operand.ty()),
                _ => type_set::all_basic(operand.ty(), Basic::is_ordered),
            };
            if !is_defined {
                let is_equality = matches!(tree_op, BinaryOp::Eq | BinaryOp::Ne);
                let hint = if is_equality { self.explain_incomparable(operand.ty()) } else { String::new() };
                return self
                    .fail(operand.source, format!("operator {op} is not defined on {}{hint}", self.describe(operand)));
            }
        }
        let untyped_bool = Basic::UntypedBool.ty();
        if let Some((a, b)) = left.constant().zip(right.constant()) {
            return Ok(self.make_constant(a.binary(tree_op, b), untyped_bool, source));
        }
        let [left, right] = [left, right].map(|operand| match operand.is_untyped() {
            true => self.assign(operand, default_type(ty), "comparison"),
            false => Ok(implicit(operand.expr, ty)),
        });
        Ok(self.make(Mode::Value, ExprKind::Binary(tree_op, Box::new(left?), Box::new(right?)), untyped_bool, source))
    }

    fn shift(&mut self, op: BinaryOp, left: Operand, mut count: Operand, source: ExprId) -> Checked<Operand> {
        let integer = left.constant().and_then(Value::to_integer).filter(|_| left.is_untyped());
        if integer.is_none() && !type_set::is_integer(left.ty()) {
            return self.fail(left.source, format!("shifted operand {} must be an integer", self.describe(&left)));
        }
        if count.constant().is_some_and(Value::is_negative) {
            return self.fail(count.source, format!("negative shift count {}", self.describe(&count)));
        }
        // As the stock compiler does, this takes a constant of any type whose value is a whole number.
        if count.constant().is_some_and(Value::is_number) && !type_set::is_integer(count.ty()) {
            count.expr.ty = Basic::UntypedFloat.ty();
        }
        let is_integer = match count.is_untyped() {
            true => self.give_type(&mut count.expr, Basic::Uint.ty()).is_ok(),
            false => type_set::is_integer(count.ty()),
        };
        if !is_integer {
            return self.fail(
                count.source,
                format!("shift count {} must be an integer that fits uint", self.describe(&count)),
            );
        }
        if !self.allows(13) && count.constant().is_none() && !type_set::all_basic(count.ty(), Basic::is_unsigned) {
            self.require(13, count.source, "a signed shift count");
        }
        let ty = left.ty();
        let Some((value, bits)) = left.constant().zip(count.constant()) else {
            return Ok(self.make_binary(op, left, count, ty, source));
        };
        if bits.to_u64().is_none_or(|bits| bits > MAX_SHIFT) {
            return self
                .fail(count.source, format!("shift count {} is too large for a constant", self.describe(&count)));
        }
        let ty = if type_set::is_integer(ty) { ty } else { Basic::UntypedInt.ty() };
        self.folded(integer.as_ref().unwrap_or(value).binary(op, bits), ty, source)
    }
}
