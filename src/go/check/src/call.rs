//! Calls and conversions.

use ingot_syntax::ast::ExprId;
use ingot_types::tree::{Call, Callee, Expr, ExprKind, Values};
use ingot_types::{Signature, Type};

use crate::checker::{Checked, Checker, Reported};
use crate::operand::{Mode, Operand, Operands};
use crate::type_set;

/// The type of the parameter that takes each argument.
fn param_types(signature: &Signature, packed: bool) -> impl Fn(usize) -> Type {
    move |index| match signature.params.split_last() {
        Some((last, fixed)) if packed && index >= fixed.len() => last.elem().unwrap_or(*last),
        _ => signature.params[index],
    }
}

impl Checker<'_> {
    pub fn call(&mut self, callee: ExprId, args: &[ExprId], dots: bool, source: ExprId) -> Checked<Operand> {
        if let Some(func) = self.unfinished_func(self.file.unparen(callee)) {
            self.check_anyway(args);
            return Err(self.report_cycle(func));
        }
        let callee = self.operand(callee).map_err(|_| self.check_anyway(args))?;
        let mut callee = match callee.mode {
            Mode::Type => return self.conversion(callee, args, dots, source),
            Mode::Builtin(builtin) => return self.builtin(builtin, args, dots, source),
            _ => self.single_or_generic(callee).map_err(|_| self.check_anyway(args))?,
        };
        let Some(mut signature) = type_set::core(callee.ty()).signature() else {
            self.check_anyway(args);
            return self.fail(callee.source, format!("cannot call {}: it is not a function", self.describe(&callee)));
        };
        let mut operands = self.operands(args, false)?;
        self.check_arity(&callee, signature, &operands, dots, source)?;
        if !self.allows(21) {
            // Until then, the parameter had no say in the type arguments that an argument leaves out.
            for arg in operands.items.iter_mut().filter(|arg| arg.is_partial_instance()) {
                self.instantiate_alone(arg, &[])?;
            }
        }
        let packed = signature.variadic && !dots;
        if callee.mode == Mode::Generic || operands.items.iter().any(|arg| arg.mode == Mode::Generic) {
            let params: Vec<_> = (0..operands.items.len()).map(param_types(signature, packed)).collect();
            self.infer(Some(&mut callee), &params, &mut operands.items, source)?;
            signature = type_set::core(callee.ty()).signature().ok_or(Reported)?;
        }
        let param_type = param_types(signature, packed);
        let name = self.file.show(callee.source);
        let mut args =
            self.assign_all(operands, |index| Some(param_type(index)), format_args!("argument to {name}"))?;
        if packed {
            self.pack(&mut args, signature, source);
        }
        let callee = match callee.expr.kind {
            ExprKind::Func(func) => Callee::Func(func),
            ExprKind::MethodValue(method) => Callee::Method(*method),
            _ => Callee::Value(callee.expr),
        };
        self.cx.effects += 1;
        Ok(self.make(
            Mode::Value,
            ExprKind::Call(Box::new(Call { callee, args })),
            Type::tuple(&signature.results),
            source,
        ))
    }

    fn check_arity(
        &mut self,
        callee: &Operand,
        signature: &Signature,
        args: &Operands,
        dots: bool,
        source: ExprId,
    ) -> Checked<()> {
        let (have, want) = (args.items.len(), signature.params.len());
        let packed = signature.variadic && !dots;
        let (problem, at) = if dots && !signature.variadic {
            ("cannot use ... with a function that is not variadic", self.file.start(source))
        } else if dots && args.spread.is_some() {
            ("cannot use ... with an argument of several values", self.file.start(source))
        } else if have < want - usize::from(packed) {
            (
                "not enough arguments",
                args.items.last().map_or(self.file[source].pos, |last| self.file.start(last.source)),
            )
        } else if have > want && !packed {
            ("too many arguments", self.file.start(args.items[want].source))
        } else {
            return Ok(());
        };
        let wanted = self.show(Type::func(&signature.params, &[], signature.variadic));
        let (callee, have, want) =
            (self.text(callee.source), self.show_types(&args.items), wanted.trim_start_matches("func"));
        self.insist();
        self.fail(at, format!("{problem} in call to {callee}: have {have}, want {want}"))
    }

    pub fn show_types(&self, operands: &[Operand]) -> String {
        let types: Vec<_> = operands.iter().map(|operand| self.show(operand.ty())).collect();
        format!("({})", types.join(", "))
    }

    /// Replaces the trailing arguments of a variadic call with their slice.
    fn pack(&self, args: &mut Values, signature: &Signature, source: ExprId) {
        let last = signature.params.len() - 1;
        let elements: Vec<_> = (0..).zip(args.exprs.drain(last..)).collect();
        let len = elements.len() as u64;
        let kind = if len == 0 { ExprKind::Zero } else { ExprKind::SliceLit { len, elements } };
        args.exprs.push(Expr { kind, ty: signature.params[last], pos: self.file[source].pos });
    }

    fn conversion(&mut self, ty: Operand, args: &[ExprId], dots: bool, source: ExprId) -> Checked<Operand> {
        let problem = match args {
            [] => "missing argument",
            [_] if dots => "invalid use of ...",
            [arg] => {
                let operand = self.converted_value(*arg)?;
                self.make_known(ty.ty(), source)?;
                self.reject_constraint(ty.ty(), ty.source);
                return self.convert(operand, ty.ty(), source);
            }
            _ => "too many arguments",
        };
        self.check_anyway(args);
        self.fail(args.last().copied().unwrap_or(source), format!("{problem} in conversion to {}", self.show(ty.ty())))
    }
}
