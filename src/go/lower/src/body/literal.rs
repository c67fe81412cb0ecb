//! Literals of structs, arrays and slices.

use ingot_data::pointer_ty;
use ingot_ssa::{Args, Ty, ValueId};
use ingot_types::tree::{Expr, ExprKind};
use ingot_types::{Kind, Type};

use super::Lowering;
use super::emit::element_of;
use super::operand::{Access, Home, Operand, register_parts};

/// With fewer elements than this, storing each is no worse than copying an image of them all.
const MIN_IMAGE_ELEMENTS: usize = 5;

/// An image is not worth its room in the executable if it has more bytes than this for each that is given.
const MAX_IMAGE_SPARSENESS: u64 = 16;

impl<'a> Lowering<'a> {
    pub(super) fn aggregate_literal(&mut self, expr: &'a Expr) -> Operand {
        let ty = self.ty(expr);
        if let Some(parts) = register_parts(ty) {
            let mut values: Vec<Option<ValueId>> = vec![None; parts.len()];
            self.each_member(expr, |this, offset, member| {
                let first = parts.partition_point(|part| u64::from(part.offset) < offset);
                let member = this.value(member);
                values[first..].iter_mut().zip(member.parts()).for_each(|(slot, &value)| *slot = Some(value));
            });
            let or_zero =
                |(value, part): (Option<ValueId>, &ingot_ssa::Part)| value.unwrap_or_else(|| self.ssa.zero(part.ty));
            return Operand::of(ty, &values.into_iter().zip(parts).map(or_zero).collect::<Args>());
        }
        if member_count(expr) == 0 {
            return Operand { ty, home: Home::Zero };
        }
        if let Some(image) = self.worthwhile_image(expr) {
            return Operand::at(ty, image, Access::ReadOnly);
        }
        self.ssa.set_pos(expr.pos);
        let address = self.temporary(ty);
        self.initialize_members(address, expr);
        Operand::at(ty, address, Access::Owned)
    }

    /// Visits the given fields or elements with their offsets. It evaluates those that are blank itself.
    fn each_member(&mut self, literal: &'a Expr, mut visit: impl FnMut(&mut Self, u64, &'a Expr)) {
        let ty = self.ty(literal);
        match &literal.kind {
            ExprKind::StructLit(fields) => {
                for (key, value) in fields {
                    match key.offset_in(ty) {
                        Some(offset) => visit(self, offset, value),
                        None => drop(self.value(value)),
                    }
                }
            }
            ExprKind::ArrayLit(elements) | ExprKind::SliceLit { elements, .. } => {
                let (size, is_piecemeal) = (element_of(ty).size(), self.is_piecemeal(literal));
                for (index, element) in elements {
                    if is_piecemeal {
                        self.hoist(element);
                    }
                    visit(self, index * size, element);
                }
            }
            _ => unreachable!("it is a literal"),
        }
    }

    fn initialize_members(&mut self, address: ValueId, literal: &'a Expr) {
        self.each_member(literal, |this, offset, member| {
            let address = this.ssa.offset(address, offset as i64);
            this.initialize(address, member);
        });
    }

    /// Evaluates an expression into zeroed memory that nothing else can see yet.
    pub(super) fn initialize(&mut self, address: ValueId, expr: &'a Expr) {
        if !matches!(expr.kind, ExprKind::StructLit(_) | ExprKind::ArrayLit(_)) || self.is_ready(expr) {
            let value = self.value(expr);
            return self.store_fresh(address, &value);
        }
        match self.worthwhile_image(expr) {
            Some(image) => self.ssa.copy(self.symbols.layout(self.ty(expr)), address, image),
            None => self.initialize_members(address, expr),
        }
    }

    /// A new variable that holds the value of an expression, as `&T{}` and `new(x)` make.
    pub(super) fn new_object(&mut self, expr: &'a Expr) -> ValueId {
        self.ssa.set_pos(expr.pos);
        let address = self.ssa.alloc(self.symbols.layout(self.ty(expr)));
        self.initialize(address, expr);
        address
    }

    pub(super) fn slice_literal(&mut self, expr: &'a Expr, len: u64, elements: &'a [(u64, Expr)]) -> Operand {
        let array = self.literal_array(expr, len);
        self.fill_slice_literal(array, expr, len, elements)
    }

    pub(super) fn literal_array(&mut self, expr: &'a Expr, len: u64) -> ValueId {
        self.ssa.set_pos(expr.pos);
        self.ssa.alloc(self.symbols.layout(element_of(self.ty(expr)).array_of(len)))
    }

    pub(super) fn fill_slice_literal(
        &mut self,
        array: ValueId,
        expr: &'a Expr,
        len: u64,
        elements: &'a [(u64, Expr)],
    ) -> Operand {
        let (ty, elem) = (self.ty(expr), element_of(self.ty(expr)));
        let layout = self.symbols.layout(elem.array_of(len));
        let image = is_dense(elements.len(), len)
            .then(|| self.array_image(elem, len, elements.iter().map(|(index, element)| (*index, element))));
        match image.flatten() {
            Some(image) => self.ssa.copy(layout, array, image),
            None => self.initialize_members(array, expr),
        }
        let (array, len) = (self.retype(array, pointer_ty(elem)), self.word(len));
        Operand::of(ty, &[array, len, len])
    }

    fn worthwhile_image(&mut self, literal: &Expr) -> Option<ValueId> {
        let len = match self.ty(literal).shape() {
            Kind::Array(len, _) => *len,
            _ => self.ty(literal).size() / ingot_ssa::word_size(),
        };
        let is_large = register_parts(self.ty(literal)).is_none();
        if is_large && is_dense(member_count(literal), len) { self.constant_image(literal) } else { None }
    }

    /// The address of read-only data that holds the value, if that is known at link time.
    pub(super) fn constant_image(&mut self, expr: &Expr) -> Option<ValueId> {
        let image = self.source.lowerer.constant_data(expr, self.subst)?;
        Some(self.ssa.address(Ty::Ptr, image))
    }

    pub(super) fn array_image(
        &mut self,
        elem: Type,
        len: u64,
        elements: impl Iterator<Item = (u64, &'a Expr)>,
    ) -> Option<ValueId> {
        let image = self.source.lowerer.constant_array(elem, len, elements, self.subst)?;
        Some(self.ssa.address(Ty::Ptr, image))
    }
}

fn is_dense(given: usize, len: u64) -> bool {
    given >= MIN_IMAGE_ELEMENTS && len <= given as u64 * MAX_IMAGE_SPARSENESS
}

fn member_count(literal: &Expr) -> usize {
    match &literal.kind {
        ExprKind::StructLit(fields) => fields.len(),
        ExprKind::ArrayLit(elements) => elements.len(),
        _ => unreachable!("it is a literal of a struct or an array"),
    }
}
