//! Expressions: what each kind turns into, and the variables that some of them denote.

use ingot_data::pointer_ty;
use ingot_ssa::{Args, Aux, BlockId, BoundsKind, Likely, Op, Sym, Ty, ValueId};
use ingot_types::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use ingot_types::{Basic, Kind, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Lowering;
use super::emit::{element_of, is_signed, is_string};
use super::operand::{Access, Home, Operand, register_parts};

pub(super) type Operands = SmallVec<[Operand; 2]>;

impl<'a> Lowering<'a> {
    pub(super) fn scalar(&mut self, expr: &'a Expr) -> ValueId {
        self.value(expr).scalar()
    }

    pub(super) fn parts(&mut self, expr: &'a Expr) -> Args {
        Args::from_slice(self.value(expr).parts())
    }

    /// A value of any integer type, extended or cut to a word.
    pub(super) fn integer(&mut self, expr: &'a Expr) -> ValueId {
        let value = self.value(expr);
        self.resize(value.scalar(), is_signed(value.ty), Ty::word())
    }

    /// Does the expression's own operation, once the ordered operations within it have run.
    pub(super) fn compute(&mut self, expr: &'a Expr) -> Operand {
        let ty = self.ty(expr);
        let scalar = match &expr.kind {
            ExprKind::Const(value) => return self.constant(ty, value),
            ExprKind::Zero => return self.zero(ty),
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Deref(_) => return self.fetch(expr),
            ExprKind::Field { .. } | ExprKind::Index { .. } => return self.fetch(expr),
            ExprKind::StructLit(_) | ExprKind::ArrayLit(_) => return self.aggregate_literal(expr),
            ExprKind::SliceLit { len, elements } => return self.slice_literal(expr, *len, elements),
            ExprKind::Slice(slice) => return self.slice(expr, slice),
            ExprKind::Unary(op, operand) => return self.unary(*op, operand, ty),
            ExprKind::Convert(operand) => return self.conversion(expr, operand),
            ExprKind::Assert(operand) => return self.assert(expr, operand),
            ExprKind::Receive(channel) => return self.receive_from(channel, expr.pos),
            ExprKind::Call(_) | ExprKind::Builtin(..) | ExprKind::CommaOk(_) => {
                return self.compute_all(expr).pop().expect("the expression has one value");
            }
            ExprKind::Binary(BinaryOp::LogicalAnd | BinaryOp::LogicalOr, ..) => {
                self.outcome(|this, yes, no| this.branch_on(expr, yes, no))
            }
            ExprKind::Binary(op, x, y) if op.is_comparison() => self.comparison(*op, x, y, expr.pos),
            ExprKind::Binary(..) if is_string(ty) => return self.concatenation(expr),
            ExprKind::Binary(op, x, y) => {
                let (x, y) = (self.value(x), self.value(y));
                self.ssa.set_pos(expr.pos);
                return self.arithmetic(*op, &x, &y);
            }
            ExprKind::Func(func) => self.func_value(self.symbols.func(&self.subst.apply_func(func))),
            ExprKind::FuncLit(function) => self.function_literal(function, ty),
            ExprKind::MethodValue(method) => self.method_value(method, expr.pos),
            ExprKind::MethodExpr { receiver, method } => {
                let (receiver, type_args) = (self.subst.apply(*receiver), self.subst.apply_all(method.own_type_args()));
                self.note_method_lookup(method.member(), ty, None);
                self.func_value(self.symbols.method_instance(receiver, method.member(), &type_args))
            }
            ExprKind::MapLit(entries) => self.map_literal(expr, entries),
            ExprKind::AddrOf(operand) => self.address_of(operand),
        };
        Operand::of(ty, &[scalar])
    }

    /// As `compute`, for an expression with any number of values.
    pub(super) fn compute_all(&mut self, expr: &'a Expr) -> Operands {
        match &expr.kind {
            ExprKind::Call(call) => self.call(expr, call),
            ExprKind::Builtin(builtin, args) => self.builtin(expr, *builtin, &args.exprs).into_iter().collect(),
            ExprKind::CommaOk(inner) => {
                let (value, ok) = match &inner.kind {
                    ExprKind::Index { base, index } => self.map_lookup_ok(base, index, inner.pos),
                    ExprKind::Receive(channel) => {
                        let channel = self.value(channel);
                        self.ssa.set_pos(inner.pos);
                        self.receive_ok(&channel)
                    }
                    ExprKind::Assert(operand) => self.assert_ok(operand, self.ty(inner)),
                    _ => unreachable!("no other expression has a two-valued form"),
                };
                smallvec![value, Operand::of(Basic::Bool.ty(), &[ok])]
            }
            _ => smallvec![self.compute(expr)],
        }
    }

    /// Evaluates a condition, both steps, and ends the block.
    pub(super) fn branch_on(&mut self, condition: &'a Expr, yes: BlockId, no: BlockId) {
        match &condition.kind {
            ExprKind::Const(value) => self.ssa.jump(if value.as_bool() { yes } else { no }),
            ExprKind::Unary(UnaryOp::Not, operand) => self.branch_on(operand, no, yes),
            ExprKind::Binary(op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), x, y) => {
                let second = self.ssa.block();
                match op {
                    BinaryOp::LogicalAnd => self.branch_on(x, second, no),
                    _ => self.branch_on(x, yes, second),
                }
                if self.enter(second) {
                    self.branch_on(y, yes, no);
                }
            }
            ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), x, y) => {
                self.hoist_operands(condition);
                let (x, y) = (self.comparand(x), self.comparand(y));
                self.ssa.set_pos(condition.pos);
                let (equal, differ) = if *op == BinaryOp::Eq { (yes, no) } else { (no, yes) };
                self.branch_on_equal(&x, &y, equal, differ);
            }
            _ => {
                let value = self.evaluate(condition).scalar();
                self.ssa.branch(value, yes, no, Likely::Unknown);
            }
        }
    }

    fn constant(&mut self, ty: Type, value: &Value) -> Operand {
        let parts = register_parts(ty).expect("a constant has a basic type");
        let mut float = |ty, value: Value| match ty {
            Ty::F32 => self.ssa.float(ty, value.to_f32().into()),
            _ => self.ssa.float(ty, value.to_f64()),
        };
        match *parts {
            [real, imag] if real.ty.is_float() => {
                Operand::of(ty, &[float(real.ty, value.real()), float(imag.ty, value.imag())])
            }
            [_, _] => Operand::of(ty, &self.string_constant(value.as_bytes())),
            [only] if only.ty.is_float() => Operand::of(ty, &[float(only.ty, value.real())]),
            [only] if only.ty.is_address() => {
                let bits = self.word(value.to_bits());
                Operand::of(ty, &[self.retype(bits, only.ty)])
            }
            _ => Operand::of(ty, &[self.ssa.int(parts[0].ty, value.to_bits() as i64)]),
        }
    }

    pub(super) fn func_value(&mut self, code: Sym) -> ValueId {
        self.ssa.op_aux(Op::FuncValue, Ty::Ptr, 0, Aux::Sym(code), &[])
    }

    fn fetch(&mut self, expr: &'a Expr) -> Operand {
        let source = self.locate(expr);
        self.read(&source)
    }

    /// The variable that an expression denotes, or else its value. A part of a larger one costs no more than the part.
    pub(super) fn locate(&mut self, expr: &'a Expr) -> Operand {
        if let Some(value) = self.take_ready(expr) {
            return value;
        }
        match &expr.kind {
            ExprKind::Local(local) => self.variables[local].clone(),
            ExprKind::Global(global) => {
                self.ssa.set_pos(expr.pos);
                let address = self.ssa.address(Ty::Ptr, self.symbols.global(*global));
                Operand::at(global.ty(), address, Access::Shared)
            }
            ExprKind::Deref(pointer) => {
                let pointer = self.value(pointer);
                self.ssa.set_pos(expr.pos);
                self.dereference(&pointer)
            }
            ExprKind::Field { base, index } => {
                let (base, index) = (self.locate(base), *index as usize);
                self.project(&base, base.ty.field_offsets()[index], base.ty.fields()[index].ty)
            }
            ExprKind::Index { base, index } => self.locate_element(expr, base, index),
            _ => self.compute(expr),
        }
    }

    pub(super) fn dereference(&mut self, pointer: &Operand) -> Operand {
        self.ssa.nil_check(pointer.scalar());
        Operand::at(element_of(pointer.ty), pointer.scalar(), Access::Shared)
    }

    fn locate_element(&mut self, expr: &'a Expr, base: &'a Expr, index: &'a Expr) -> Operand {
        let mut whole = match self.ty(base).shape() {
            Kind::Map(..) => return self.map_lookup(base, index, expr.pos),
            Kind::Array(..) => self.locate(base),
            _ => self.value(base),
        };
        let index = self.index(index);
        self.ssa.set_pos(expr.pos);
        if whole.ty.pointee().is_some() {
            whole = self.dereference(&whole);
        }
        let len = match whole.ty.shape() {
            Kind::Array(len, _) => self.word(*len),
            _ => whole.parts()[1],
        };
        let index = self.check_bounds(BoundsKind::Index, index, len);
        self.element(&whole, index)
    }

    /// An element of an array, a slice or a string, at an index that is in range.
    pub(super) fn element(&mut self, whole: &Operand, index: ValueId) -> Operand {
        let (elem, base, access) = match (whole.ty.shape(), &whole.home) {
            (Kind::Array(_, elem), Home::Memory(address, access)) => (*elem, *address, *access),
            (Kind::Array(0, elem), _) => (*elem, self.ssa.zero(Ty::Ptr), Access::Shared),
            // An array that is not in memory has just one element, or all its elements are alike.
            (Kind::Array(_, elem), _) => return self.project(whole, 0, *elem),
            (Kind::Slice(elem), _) => (*elem, whole.scalar(), Access::Shared),
            _ => (Basic::Uint8.ty(), whole.scalar(), Access::ReadOnly),
        };
        Operand::at(elem, self.element_address(base, index, elem.size()), access)
    }

    fn address_of(&mut self, operand: &'a Expr) -> ValueId {
        let ty = self.ty(operand);
        let address = match operand.kind {
            ExprKind::StructLit(_) | ExprKind::ArrayLit(_) | ExprKind::SliceLit { .. } | ExprKind::MapLit(_) => {
                self.new_object(operand)
            }
            _ => match self.locate(operand).home {
                Home::Memory(address, _) => address,
                _ => unreachable!("a variable whose address is taken is in memory"),
            },
        };
        self.retype(address, pointer_ty(ty))
    }
}
