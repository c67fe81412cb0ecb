//! The race detector is told of the loads and stores that are left after inlining and escape analysis. What is here
//! makes sure that each read in the source is among them.

use ingot_runtime::Runtime;
use ingot_ssa::{Ty, ValueId};

use super::Lowering;
use super::operand::{Access, Home, Operand};

impl Lowering<'_> {
    fn is_watched(&self) -> bool {
        self.source.lowerer.is_watched(&self.ssa.func)
    }

    /// A load that races even if its value is never used.
    pub(super) fn load_shared(&mut self, ty: Ty, address: ValueId, offset: i64) -> ValueId {
        let value = self.ssa.load(ty, address, offset);
        if self.is_watched() {
            self.keep_alive(value);
        }
        value
    }

    /// For bytes that the source copies and the code does not.
    pub(super) fn report_read(&mut self, start: ValueId, size: ValueId) {
        if self.is_watched() {
            self.runtime(Runtime::RaceReadRange, &[start, size]);
        }
    }

    pub(super) fn discard(&mut self, value: &Operand) {
        if let Home::Memory(address, Access::Shared) = value.home {
            let size = self.word(value.ty.size());
            self.report_read(address, size);
        }
    }
}
