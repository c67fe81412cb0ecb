//! The built-in functions of package `unsafe`.

use ingot_syntax::ast;
use ingot_types::tree::{Builtin, Expr, ExprKind};
use ingot_types::{Basic, Kind, Lookup, Type};

use crate::builtin::{Outcome, take};
use crate::checker::{Checked, Checker, Reported};
use crate::operand::Operand;
use crate::type_set;

/// Whether a type parameter decides its size.
fn has_variable_size(ty: Type) -> bool {
    ty.has_params()
        && match ty.shape() {
            Kind::Param(_) => true,
            Kind::Array(_, elem) => has_variable_size(*elem),
            Kind::Struct(fields) => fields.iter().any(|field| has_variable_size(field.ty)),
            _ => false,
        }
}

impl Checker<'_> {
    pub fn unsafe_builtin(&mut self, builtin: Builtin, args: Vec<Operand>) -> Checked<Outcome> {
        let (byte_pointer, string) = (Basic::Uint8.ty().pointer_to(), Basic::String.ty());
        let (exprs, ty) = match builtin {
            Builtin::UnsafeAdd => {
                let ([pointer, offset], ty) = (take(args), Basic::UnsafePointer.ty());
                (
                    vec![
                        self.assign(pointer, ty, "argument to unsafe.Add")?,
                        self.integer_operand(offset, "offset")?.expr,
                    ],
                    ty,
                )
            }
            Builtin::UnsafeSlice => {
                let [pointer, len] = take(args);
                let Some(elem) = type_set::core(pointer.ty()).pointee() else {
                    return self.bad_argument(&pointer, "a pointer");
                };
                (vec![pointer.expr, self.size_operand(len, "length")?], elem.slice_of())
            }
            Builtin::UnsafeSliceData => {
                let [slice] = take(args);
                let Kind::Slice(elem) = type_set::core(slice.ty()).kind() else {
                    return self.bad_argument(&slice, "a slice");
                };
                (vec![slice.expr], elem.pointer_to())
            }
            Builtin::UnsafeString => {
                let [pointer, len] = take(args);
                (
                    vec![
                        self.assign(pointer, byte_pointer, "argument to unsafe.String")?,
                        self.size_operand(len, "length")?,
                    ],
                    string,
                )
            }
            Builtin::UnsafeStringData => {
                let [text] = take(args);
                (vec![self.assign(text, string, "argument to unsafe.StringData")?], byte_pointer)
            }
            Builtin::Offsetof { .. } => return self.offset_of(take(args)),
            _ => {
                let [arg] = take(args);
                let source = arg.source;
                self.make_known(arg.ty(), source)?;
                let expr = self.assign_default(arg, "argument to a function of unsafe")?;
                if !has_variable_size(expr.ty) {
                    let bytes = if builtin == Builtin::Sizeof { expr.ty.size() } else { expr.ty.align() };
                    return self.byte_count(bytes, source);
                }
                (vec![expr], Basic::Uintptr.ty())
            }
        };
        Ok(Outcome::Call(builtin, exprs, ty))
    }

    fn offset_of(&mut self, [arg]: [Operand; 1]) -> Checked<Outcome> {
        let selector = self.file[self.file.unparen(arg.source)].kind;
        let (ast::ExprKind::Selector { base, field }, ExprKind::Field { .. }) = (selector, &arg.expr.kind) else {
            return self.bad_argument(&arg, "the selection of a field");
        };
        // The tree does not tell the embedded fields that this selector implies from those written before it.
        let Lookup::Field(selection) = self.value(base)?.ty().lookup(self.member(field.name)) else {
            return Err(Reported);
        };
        let depth = selection.path.len() as u32;
        let (mut offset, mut is_variable) = (0u64, false);
        let mut expr: &Expr = &arg.expr;
        for _ in 0..depth {
            let ExprKind::Field { base, index } = &expr.kind else {
                return self.fail(arg.source, format!("field {} is embedded through a pointer", field.name));
            };
            is_variable |= has_variable_size(base.ty);
            offset = offset.saturating_add(base.ty.field_offsets()[*index as usize]);
            expr = base;
        }
        if !is_variable {
            return self.byte_count(offset, arg.source);
        }
        Ok(Outcome::Call(Builtin::Offsetof { depth }, vec![arg.expr], Basic::Uintptr.ty()))
    }

    fn byte_count(&mut self, bytes: u64, source: ast::ExprId) -> Checked<Outcome> {
        if i64::try_from(bytes).is_err() {
            return self.fail(source, format!("{} is too large", self.text(source)));
        }
        Ok(Outcome::Constant(bytes.into(), Basic::Uintptr.ty()))
    }
}
