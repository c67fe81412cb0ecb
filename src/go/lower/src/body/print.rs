//! `print` and `println`.

use ingot_base::{Pos, name};
use ingot_runtime::Runtime;
use ingot_ssa::Ty;
use ingot_types::tree::Expr;
use ingot_types::{Basic, Kind};

use super::Lowering;
use super::expr::Operands;
use super::interface::has_methods;
use super::operand::Operand;

impl<'a> Lowering<'a> {
    pub(super) fn print(&mut self, args: &'a [Expr], as_line: bool, pos: Pos) {
        let values: Operands = args.iter().map(|arg| self.value(arg)).collect();
        self.ssa.set_pos(pos);
        self.runtime(Runtime::PrintLock, &[]);
        for (index, value) in values.iter().enumerate() {
            if as_line && index > 0 {
                self.runtime(Runtime::PrintSpace, &[]);
            }
            self.print_value(value);
        }
        if as_line {
            self.runtime(Runtime::PrintNewline, &[]);
        }
        self.runtime(Runtime::PrintUnlock, &[]);
    }

    fn print_value(&mut self, value: &Operand) {
        // The runtime has two types whose only purpose is to be printed differently.
        let is_runtime_type = |name| {
            value.ty.named().is_some_and(|(decl, _)| decl.name() == name && decl.package().path() == name!("runtime"))
        };
        let function = match value.ty.shape() {
            Kind::Basic(basic) if basic.is_integer() => {
                let function = match basic.is_signed() {
                    true => Runtime::PrintInt,
                    false if is_runtime_type(name!("hex")) => Runtime::PrintHex,
                    false => Runtime::PrintUint,
                };
                let wide = self.resize(value.scalar(), basic.is_signed(), Ty::I64);
                self.runtime(function, &[wide]);
                return;
            }
            Kind::Basic(Basic::Bool) => Runtime::PrintBool,
            Kind::Basic(Basic::Float32) => Runtime::PrintFloat32,
            Kind::Basic(Basic::Float64) => Runtime::PrintFloat64,
            Kind::Basic(Basic::Complex64) => Runtime::PrintComplex64,
            Kind::Basic(Basic::Complex128) => Runtime::PrintComplex128,
            Kind::Basic(Basic::String) if is_runtime_type(name!("quoted")) => Runtime::PrintQuoted,
            Kind::Basic(Basic::String) => Runtime::PrintString,
            Kind::Slice(_) => Runtime::PrintSlice,
            Kind::Interface(_) if has_methods(value.ty) => Runtime::PrintIface,
            Kind::Interface(_) => Runtime::PrintEface,
            Kind::Struct(_) | Kind::Array(..) => {
                return self.reject(format_args!("illegal types for operand: print\n\t{}", value.ty));
            }
            _ => Runtime::PrintPointer,
        };
        self.runtime(function, value.parts());
    }
}
