//! Writes the values that are known at link time and refer to no object of their own that could change.

use ingot_base::name;
use ingot_data::Symbols;
use ingot_object::go::{Data, RelocKind};
use ingot_runtime::{Statics, Word};
use ingot_ssa::{Abi, Layout, Sym, Ty, word_align, word_size};
use ingot_types::tree::{Call, Callee, Expr, ExprKind, UnaryOp};
use ingot_types::{Basic, Kind, Subst, Type, Value};

use crate::Lowerer;

/// Read-only images for function bodies to copy from or point to.
impl Lowerer<'_> {
    pub(crate) fn constant_data(&self, expr: &Expr, subst: Subst) -> Option<Sym> {
        Constants { symbols: &self.symbols, subst }.image(expr)
    }

    /// The function whose address a call of `abi.FuncPCABI0` or `abi.FuncPCABIInternal` asks for, if it names one.
    pub(crate) fn code_address(&self, call: &Call, subst: Subst) -> Option<Sym> {
        Constants { symbols: &self.symbols, subst }.code_address(call)
    }

    pub(crate) fn constant_array<'e>(
        &self,
        elem: Type,
        len: u64,
        mut elements: impl Iterator<Item = (u64, &'e Expr)>,
        subst: Subst,
    ) -> Option<Sym> {
        let (constants, elem) = (Constants { symbols: &self.symbols, subst }, subst.apply(elem));
        self.symbols.constant(elem.size() * len, elem.align(), |data| {
            elements.try_for_each(|(index, element)| constants.write(data, index * elem.size(), element))
        })
    }
}

impl Statics for Lowerer<'_> {
    fn func_value(&self, code: Sym) -> Sym {
        self.symbols.func_value(code)
    }

    fn words(&self, words: &[Word]) -> Sym {
        let constant = self.symbols.constant(words.len() as u64 * word_size(), word_align(), |data| {
            for (offset, &word) in (0..).step_by(word_size() as usize).zip(words) {
                match word {
                    Word::Bits(bits) => data.set_int(offset, word_size(), bits),
                    Word::Address(target) => data.set_reloc(offset, RelocKind::Address, target, 0),
                };
            }
            Some(())
        });
        constant.expect("words are constant")
    }

    fn record(&self, scalars: &[Ty]) -> Layout {
        self.symbols.record_layout(scalars)
    }
}

/// Whether to write at this offset would put so many zeros in the object that code had better store the value.
pub(super) fn leaves_long_gap(data: &Data, offset: u64) -> bool {
    const MAX_GAP: u64 = 64 << 20;
    offset > data.bytes.len() as u64 + MAX_GAP
}

pub(crate) fn write_string(symbols: &Symbols, data: &mut Data, offset: u64, bytes: &[u8]) {
    if !bytes.is_empty() {
        data.set_reloc(offset, RelocKind::Address, symbols.string(bytes), 0);
    }
    data.set_int(offset + word_size(), word_size(), bytes.len() as u64);
}

#[derive(Clone, Copy)]
pub(super) struct Constants<'a> {
    pub symbols: &'a Symbols,
    pub subst: Subst<'a>,
}

impl Constants<'_> {
    fn ty(self, expr: &Expr) -> Type {
        self.subst.apply(expr.ty)
    }

    pub fn image(self, expr: &Expr) -> Option<Sym> {
        let ty = self.ty(expr);
        self.symbols.constant(ty.size(), ty.align(), |data| self.write(data, 0, expr))
    }

    /// Writes into zeroed memory. On failure, parts of a struct or an array may have been written.
    pub fn write(self, data: &mut Data, offset: u64, expr: &Expr) -> Option<()> {
        let expr = self.without_renaming(expr);
        let ty = self.ty(expr);
        let (target, addend) = match &expr.kind {
            ExprKind::Zero => return Some(()),
            _ if leaves_long_gap(data, offset) => return None,
            ExprKind::Const(value) => return self.basic(data, offset, ty.basic()?, value),
            ExprKind::StructLit(values) => {
                return values.iter().try_for_each(|(key, value)| match key.offset_in(ty) {
                    Some(field) => self.write(data, offset + field, value),
                    None => self.image(value).map(drop),
                });
            }
            ExprKind::ArrayLit(values) => {
                let size = ty.elem()?.size();
                return values.iter().try_for_each(|(index, value)| self.write(data, offset + index * size, value));
            }
            ExprKind::Convert(_) => return self.interface(data, offset, ty, self.concrete_operand(expr)?),
            ExprKind::Func(func) => (self.symbols.func_value(self.symbols.func(&self.subst.apply_func(func))), 0),
            ExprKind::MethodExpr { receiver, method } => {
                let (receiver, type_args) = (self.subst.apply(*receiver), self.subst.apply_all(method.own_type_args()));
                (self.symbols.func_value(self.symbols.method_instance(receiver, method.member(), &type_args)), 0)
            }
            ExprKind::AddrOf(operand) => self.location(operand)?,
            ExprKind::Call(call) => (self.code_address(call)?, 0),
            _ => return None,
        };
        data.set_reloc(offset, RelocKind::Address, target, addend as i64);
        Some(())
    }

    fn basic(self, data: &mut Data, offset: u64, basic: Basic, value: &Value) -> Option<()> {
        let float_bits =
            |value: Value, size| if size == 4 { value.to_f32().to_bits().into() } else { value.to_f64().to_bits() };
        let (size, half) = (basic.size(), basic.size() / 2);
        if basic.is_string() {
            write_string(self.symbols, data, offset, value.as_bytes());
        } else if basic.is_complex() {
            data.set_int(offset, half, float_bits(value.real(), half));
            data.set_int(offset + half, half, float_bits(value.imag(), half));
        } else if !value.is_zero() {
            data.set_int(offset, size, if basic.is_float() { float_bits(value.real(), size) } else { value.to_bits() });
        }
        Some(())
    }

    fn interface(self, data: &mut Data, offset: u64, interface: Type, value: &Expr) -> Option<()> {
        let concrete = self.ty(value);
        if concrete.is_direct_interface() {
            self.write(data, offset + word_size(), value)?;
        } else {
            data.set_reloc(offset + word_size(), RelocKind::Address, self.image(value)?, 0);
        }
        self.type_word(data, offset, interface, concrete);
        Some(())
    }

    /// Writes the first word of an interface.
    pub fn type_word(self, data: &mut Data, offset: u64, interface: Type, concrete: Type) {
        let descriptor = self.symbols.descriptor(concrete);
        let has_methods = interface.interface().is_some_and(|interface| !interface.methods.is_empty());
        let word = if has_methods { self.symbols.itab(concrete, interface).sym } else { descriptor };
        data.set_reloc(offset, RelocKind::Address, word, 0).mark(RelocKind::UsesInInterface, descriptor, 0);
    }

    /// The value that a chain of conversions puts in an interface.
    pub fn concrete_operand(self, mut expr: &Expr) -> Option<&Expr> {
        if !self.ty(expr).is_interface() {
            return None;
        }
        while self.ty(expr).is_interface() {
            let ExprKind::Convert(operand) = &expr.kind else { return None };
            expr = operand;
        }
        Some(expr)
    }

    /// Looks through the operations that change a value's type and none of its bytes.
    pub fn without_renaming(self, mut expr: &Expr) -> &Expr {
        loop {
            match &expr.kind {
                ExprKind::Unary(UnaryOp::Plus, operand) => expr = operand,
                ExprKind::Convert(operand) if keeps_bytes(self.ty(operand), self.ty(expr)) => expr = operand,
                _ => return expr,
            }
        }
    }

    /// A package-level variable, or a fixed part of one, as a symbol and an offset.
    pub fn location(self, expr: &Expr) -> Option<(Sym, u64)> {
        let (base, offset) = match &expr.kind {
            ExprKind::Global(global) => return Some((self.symbols.global(*global), 0)),
            ExprKind::Field { base, index } => (base, self.ty(base).field_offsets()[*index as usize]),
            ExprKind::Index { base, index } => match (self.ty(base).shape(), &index.kind) {
                (Kind::Array(len, elem), ExprKind::Const(index)) => {
                    (base, index.to_u64().filter(|index| index < len)? * elem.size())
                }
                _ => return None,
            },
            _ => return None,
        };
        self.location(base).map(|(sym, base)| (sym, base + offset))
    }

    fn code_address(self, call: &Call) -> Option<Sym> {
        let Callee::Func(callee) = &call.callee else { return None };
        let abi = match callee.func.name().as_str() {
            _ if callee.func.package().path() != name!("internal/abi") => return None,
            "FuncPCABI0" => Abi::Stack,
            "FuncPCABIInternal" => Abi::Registers,
            _ => return None,
        };
        let ExprKind::Func(func) = &self.concrete_operand(call.args.exprs.first()?)?.kind else { return None };
        Some(self.symbols.func_with_abi(&self.subst.apply_func(func), abi))
    }
}

/// For two types of which one converts to the other.
fn keeps_bytes(from: Type, to: Type) -> bool {
    let is_word = |kind: &Kind| matches!(kind, Kind::Pointer(_) | Kind::Basic(Basic::UnsafePointer | Basic::Uintptr));
    match (from.shape(), to.shape()) {
        (from, to) if is_word(from) && is_word(to) => true,
        (Kind::Basic(from), Kind::Basic(to)) => {
            from == to || from.is_integer() && to.is_integer() && from.size() == to.size()
        }
        // An itab names its interface.
        (Kind::Interface(_), Kind::Interface(_)) => from == to,
        (from, to) => std::mem::discriminant(from) == std::mem::discriminant(to),
    }
}
