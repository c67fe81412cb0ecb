//! Putting values into interfaces, and taking them out.

use ingot_base::Pos;
use ingot_data::parts;
use ingot_ssa::{Aux, Likely, Op, Ty, ValueId};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::operand::{Access, Home, Operand};

/// The stock compiler copies a larger value to the heap, so a recursion that fits with it must not pay for one here.
const MAX_BOXED_IN_FRAME: u64 = 1024;

/// Whether the first word of an interface is an itab, and not a descriptor.
pub(super) fn has_methods(interface: Type) -> bool {
    interface.interface().is_some_and(|interface| !interface.methods.is_empty())
}

/// Whether the runtime has a way to box the type that often needs no allocation.
fn is_boxable(ty: Type) -> bool {
    match ty.shape() {
        Kind::Struct(fields) => matches!(&fields[..], [only] if is_boxable(only.ty)),
        Kind::Array(len, elem) => *len == 1 && is_boxable(*elem),
        Kind::Basic(basic) => !basic.is_complex(),
        Kind::Interface(_) => false,
        _ => true,
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn interface_conversion(&mut self, operand: &'a Expr, to: Type, pos: Pos) -> Operand {
        let from = self.ty(operand);
        let is_literal = matches!(operand.kind, ExprKind::Const(_) | ExprKind::StructLit(_) | ExprKind::ArrayLit(_));
        if is_literal
            && !from.is_direct_interface()
            && !from.is_interface()
            && from.size() != 0
            && let Some(image) = self.constant_image(operand)
        {
            return self.interface_of(from, image, to);
        }
        let value = self.value(operand);
        self.ssa.set_pos(pos);
        self.convert_to_interface(&value, to)
    }

    pub(super) fn convert_to_interface(&mut self, value: &Operand, to: Type) -> Operand {
        if !value.ty.is_interface() {
            let data = self.data_word(value);
            return self.interface_of(value.ty, data, to);
        }
        let [word, data] = value.split();
        if value.ty == to || !has_methods(value.ty) && !has_methods(to) {
            return Operand::of(to, &[word, data]);
        }
        let is_non_nil = self.is_non_nil(word);
        let [word] = self.replace_when(is_non_nil, Likely::First, [word], |this| {
            let descriptor = this.dynamic_type(word, value.ty);
            [if has_methods(to) { this.find_itab(descriptor, to, true) } else { descriptor }]
        });
        Operand::of(to, &[word, data])
    }

    fn interface_of(&mut self, concrete: Type, data: ValueId, interface: Type) -> Operand {
        self.ssa.func.marks.push(self.symbols.interface_mark(concrete));
        Operand::of(interface, &[self.type_word(concrete, interface), data])
    }

    /// The first word of an interface that holds a value of a concrete type.
    pub(super) fn type_word(&mut self, concrete: Type, interface: Type) -> ValueId {
        match has_methods(interface) {
            true => self.ssa.op_aux(Op::Itab, Ty::RawPtr, 0, Aux::Itab(self.symbols.itab(concrete, interface)), &[]),
            false => self.descriptor(concrete),
        }
    }

    /// The descriptor of what an interface holds, given its first word, which is not nil.
    pub(super) fn dynamic_type(&mut self, word: ValueId, interface: Type) -> ValueId {
        if has_methods(interface) { self.ssa.memory_op(Op::ItabType, Ty::RawPtr, 0, Aux::None, &[word]) } else { word }
    }

    fn data_word(&mut self, value: &Operand) -> ValueId {
        let ty = value.ty;
        match &value.home {
            _ if ty.is_direct_interface() => self.load_parts(value, parts(ty).expect("it is one pointer"))[0],
            _ if ty.size() == 0 => self.ssa.address(Ty::Ptr, self.symbols.zero_value(0)),
            Home::Zero => self.ssa.address(Ty::Ptr, self.symbols.zero_value(ty.size())),
            Home::Parts(parts) if is_boxable(ty) => self.make(Op::Box, Aux::Layout(self.symbols.layout(ty)), parts),
            _ => {
                let copy = self.ssa.alloc(self.symbols.layout(ty));
                self.store(copy, value);
                if ty.size() > MAX_BOXED_IN_FRAME {
                    self.ssa.memory_op(Op::Escape, Ty::Mem, 0, Aux::None, &[copy]);
                }
                copy
            }
        }
    }

    /// The value that an interface with this data word holds, given its type.
    pub(super) fn unbox(&mut self, ty: Type, data: ValueId) -> Operand {
        // On a path that cannot be taken, the data is of another type.
        self.bypass_types();
        if ty.is_direct_interface() { self.assemble(ty, &[data]) } else { self.load(ty, data, Access::ReadOnly) }
    }
}
