//! Local variables, and how closures capture them.

use ingot_data::parts;
use ingot_ssa::{Args, Op, Part, Ty, ValueId};
use ingot_types::Type;
use ingot_types::tree::{Local, LocalFlags};

use super::Lowering;
use super::operand::{Access, Home, Operand, register_parts};

/// A closure holds the address of a larger variable, even one that never changes.
const MAX_CAPTURED_BYTES: u64 = 128;

/// The scalars that a closure holds for a value of this type, unless it is too large.
pub(super) fn captured_parts(ty: Type) -> Option<&'static [Part]> {
    if ty.size() <= MAX_CAPTURED_BYTES { parts(ty) } else { None }
}

impl Lowering<'_> {
    pub(super) fn local_ty(&self, local: Local) -> Type {
        self.subst.apply(self.source.locals[local].ty)
    }

    fn has_flag(&self, local: Local, flags: LocalFlags) -> bool {
        self.source.locals[local].flags.intersects(flags)
    }

    /// Whether something other than this function's code may refer to the variable, and so make it outlive the call.
    pub(super) fn is_aliased(&self, local: Local) -> bool {
        self.has_flag(local, LocalFlags::ADDRESS_TAKEN)
            || self.has_flag(local, LocalFlags::CAPTURED)
                && (self.has_flag(local, LocalFlags::ASSIGNED_AFTER_CAPTURE)
                    || captured_parts(self.local_ty(local)).is_none())
    }

    /// Makes a new variable that holds `value`.
    pub(super) fn define(&mut self, local: Local, value: Operand) {
        let value = Operand { ty: self.local_ty(local), ..value };
        self.keep_for_benchmark(&value);
        let changes = self.has_flag(local, LocalFlags::REASSIGNED);
        let variable = match value.home {
            _ if self.is_aliased(local) || self.is_shown(local) => return self.define_in_memory(local, &value),
            Home::Parts(_) if changes => self.new_variable(&value),
            Home::Parts(_) => value,
            Home::Memory(address, Access::Owned) => Operand::at(value.ty, address, self.access(local)),
            _ => return self.define_in_memory(local, &value),
        };
        self.variables.insert(local, variable);
        self.show(local);
    }

    pub(super) fn define_zero(&mut self, local: Local) {
        let zero = self.zero(self.local_ty(local));
        self.define(local, zero);
    }

    fn define_in_memory(&mut self, local: Local, value: &Operand) {
        let address = self.allocate_variable(local);
        self.store_fresh(address, value);
        self.show(local);
    }

    /// Gives a variable zeroed memory. The position is the declaration's, which a message about its escape names.
    pub(super) fn allocate_variable(&mut self, local: Local) -> ValueId {
        let (ty, here) = (self.local_ty(local), self.ssa.loc);
        self.ssa.set_pos(self.source.locals[local].pos);
        let address = self.temporary(ty);
        self.ssa.loc = here;
        self.variables.insert(local, Operand::at(ty, address, self.access(local)));
        address
    }

    pub(super) fn is_in_memory(&self, local: Local) -> bool {
        self.is_aliased(local) || register_parts(self.local_ty(local)).is_none()
    }

    fn access(&self, local: Local) -> Access {
        let may_change = self.has_flag(local, LocalFlags::REASSIGNED | LocalFlags::ADDRESS_TAKEN);
        if may_change { Access::Shared } else { Access::ReadOnly }
    }

    pub(super) fn read_local(&mut self, local: Local) -> Operand {
        let variable = self.variables[&local].clone();
        self.read(&variable)
    }

    /// What a new closure holds for the variables that it uses.
    pub(super) fn capture_all(&mut self, locals: &[Local]) -> Args {
        let mut captures = Args::new();
        for &local in locals {
            if self.constant_parts(local).is_some() {
                continue;
            }
            let variable = self.variables[&local].clone();
            match (&variable.home, captured_parts(variable.ty)) {
                (Home::Memory(address, _), _) if self.is_aliased(local) => captures.push(*address),
                (_, parts) => captures.extend(self.load_parts(&variable, parts.expect("it is captured by value"))),
            }
        }
        captures
    }

    /// The values of a variable that never changes and is known at link time, which a closure need not hold.
    fn constant_parts(&self, local: Local) -> Option<&[ValueId]> {
        let Home::Parts(parts) = &self.variables.get(&local)?.home else { return None };
        let is_constant = |&part: &ValueId| {
            let part = &self.ssa.func[part];
            part.as_const().is_some()
                || matches!(part.op, Op::Const32F | Op::Const64F | Op::ConstNil | Op::Addr | Op::FuncValue | Op::Itab)
        };
        parts.iter().all(is_constant).then_some(parts)
    }

    /// Gives a nested function its own copies of the constants among the variables that it uses.
    pub(super) fn share_constants(&self, nested: &mut Lowering, locals: &[Local]) {
        for (local, parts) in locals.iter().filter_map(|&local| Some((local, self.constant_parts(local)?))) {
            let originals = parts.iter().map(|&part| &self.ssa.func[part]);
            let copies: Args = originals.map(|it| nested.ssa.op_aux(it.op, it.ty, it.aux_int, it.aux, &[])).collect();
            nested.variables.insert(local, Operand::of(self.local_ty(local), &copies));
        }
    }

    /// The other side of `capture_all`.
    pub(super) fn receive_captures(&mut self, locals: &[Local]) {
        for &local in locals {
            if self.variables.contains_key(&local) {
                continue;
            }
            let ty = self.local_ty(local);
            let variable = match self.is_aliased(local) {
                true => Operand::at(ty, self.ssa.capture(Ty::Ptr), self.access(local)),
                false => self.captured_value(ty),
            };
            if self.is_shown(local) && !self.is_aliased(local) {
                self.define_in_memory(local, &variable);
            } else {
                self.variables.insert(local, variable);
                self.show(local);
            }
        }
    }

    /// Appends what a closure holds for a value that is not a variable.
    pub(super) fn capture_value(&mut self, value: &Operand, captures: &mut Args) {
        match captured_parts(value.ty) {
            Some(parts) => captures.extend(self.load_parts(value, parts)),
            None => captures.push(self.copy_of(value)),
        }
    }

    /// The other side of `capture_value`.
    pub(super) fn captured_value(&mut self, ty: Type) -> Operand {
        let Some(parts) = captured_parts(ty) else {
            return Operand::at(ty, self.ssa.capture(Ty::Ptr), Access::ReadOnly);
        };
        let values: Args = parts.iter().map(|part| self.ssa.capture(part.ty)).collect();
        self.assemble(ty, &values).read_only()
    }
}
