//! `x.f`: fields, method values and method expressions.

use ingot_syntax::ast::{ExprId, Ident};
use ingot_types::tree::{BoundMethod, Expr, ExprKind, LocalFlags, MethodTarget};
use ingot_types::{Lookup, MethodSelection, Object, Type};

use crate::checker::{Checked, Checker, Reported, invalid};
use crate::operand::{Mode, Operand, with_receiver_first};
use crate::type_set;

/// Whether the type embeds one that had an error, and so may be meant to have any member.
fn has_broken_embedding(ty: Type) -> bool {
    let fields = ty.pointee().unwrap_or(ty).fields();
    fields.iter().any(|field| field.embedded && field.ty.pointee().unwrap_or(field.ty).underlying() == invalid())
}

fn mode_of(selection: &MethodSelection) -> Mode {
    if selection.is_generic() { Mode::Generic } else { Mode::Value }
}

impl Checker<'_> {
    pub fn selector(&mut self, base: ExprId, field: Ident, source: ExprId) -> Checked<Operand> {
        let base = self.operand(base)?;
        let base = if base.mode == Mode::Type { base } else { self.single(base)? };
        let ty = base.ty();
        if self.types_pending {
            self.make_known(ty.pointee().unwrap_or(ty), source)?;
            self.resolve_methods_named(field.name);
        }
        match ty.lookup(self.member(field.name)) {
            Lookup::Field(_) if base.mode == Mode::Type => {
                self.fail(field.pos, format!("{} is a field, so it needs a value and not a type", self.text(source)))
            }
            Lookup::Field(selection) => Ok(self.follow(base, &selection.path, source)),
            Lookup::Method(selection) if selection.signature == invalid() => {
                // The method's signature had an error, or else is what this selector stands in.
                let is_it = |open: &&Object| matches!(open, Object::Func(func) if func.name() == field.name);
                let unfinished = self.open.iter().rfind(is_it).copied();
                Err(unfinished.map_or(Reported, |method| self.report_cycle(method)))
            }
            Lookup::Method(selection) => {
                if let Some(method) = selection.func.as_ref().filter(|method| method.func.package() == self.package) {
                    self.mention(self.entry_of[&Object::Func(method.func)]);
                }
                if base.mode == Mode::Type {
                    self.method_expr(ty, selection, source)
                } else {
                    self.method_value(base, selection, source)
                }
            }
            Lookup::Ambiguous => self.fail(field.pos, format!("ambiguous selector {}", self.text(source))),
            Lookup::Missing if has_broken_embedding(ty) => Err(Reported),
            Lookup::Missing => {
                let reason = self.explain_missing_member(ty, field.name, "field or method");
                let message = format!("{} undefined (type {} {reason})", self.text(source), self.show(ty));
                if !ty.pointee().unwrap_or(ty).fields().is_empty() {
                    self.insist();
                }
                self.fail(field.pos, message)
            }
        }
    }

    /// Selects fields in turn, through any pointers on the way.
    fn follow(&self, base: Operand, path: &[u32], source: ExprId) -> Operand {
        let pos = self.file[source].pos;
        let (mut expr, mut addressable) = (base.expr, base.mode == Mode::Variable);
        for &index in path {
            if let Some(ty) = expr.ty.pointee() {
                expr = Expr { kind: ExprKind::Deref(Box::new(expr)), ty, pos };
                addressable = true;
            }
            let ty = expr.ty.fields()[index as usize].ty;
            expr = Expr { kind: ExprKind::Field { base: Box::new(expr), index }, ty, pos };
        }
        Operand { mode: if addressable { Mode::Variable } else { Mode::Value }, expr, source }
    }

    fn method_value(&mut self, base: Operand, selection: MethodSelection, source: ExprId) -> Checked<Operand> {
        let mode = mode_of(&selection);
        let MethodSelection { member, path, func, signature, needs_address } = selection;
        if needs_address && base.mode != Mode::Variable {
            return self
                .fail(source, format!("cannot call pointer method {} on {}", member.name, self.describe(&base)));
        }
        let mut receiver = self.follow(base, &path, source).expr;
        let pos = self.file[source].pos;
        let target = match func {
            Some(method) => {
                match (receiver.ty.pointee(), method.func.has_pointer_receiver()) {
                    (Some(ty), false) => receiver = Expr { kind: ExprKind::Deref(Box::new(receiver)), ty, pos },
                    (None, true) => {
                        self.variables.flag_root(&receiver, LocalFlags::ADDRESS_TAKEN);
                        receiver =
                            Expr { ty: receiver.ty.pointer_to(), kind: ExprKind::AddrOf(Box::new(receiver)), pos };
                    }
                    _ => {}
                }
                MethodTarget::Concrete(method)
            }
            None if type_set::is_param(receiver.ty) => MethodTarget::OfTypeParam(member),
            None => MethodTarget::Interface(member),
        };
        Ok(self.make(mode, ExprKind::MethodValue(Box::new(BoundMethod { receiver, target })), signature, source))
    }

    fn method_expr(&mut self, receiver: Type, selection: MethodSelection, source: ExprId) -> Checked<Operand> {
        let (member, mode) = (selection.member, mode_of(&selection));
        if selection.needs_address {
            return self.fail(
                source,
                format!("method {} needs a pointer receiver: (*{}).{0}", member.name, self.show(receiver)),
            );
        }
        self.reject_constraint(receiver, source);
        let method = Box::new(match selection.func {
            Some(func) => MethodTarget::Concrete(func),
            None if type_set::is_param(receiver) => MethodTarget::OfTypeParam(member),
            None => MethodTarget::Interface(member),
        });
        let ty = with_receiver_first(receiver, selection.signature);
        Ok(self.make(mode, ExprKind::MethodExpr { receiver, method }, ty, source))
    }
}
