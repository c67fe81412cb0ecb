//! What code that is being edited asks of the runtime.

use ingot_ssa::{Args, Editor, Layout, Op, Ty, ValueId};

use crate::Runtime;

pub(crate) trait RuntimeCalls {
    /// Gives the results.
    fn call(&mut self, callee: Runtime, args: &[ValueId]) -> Args;
    fn descriptor(&mut self, layout: Layout) -> ValueId;
}

impl RuntimeCalls for Editor<'_> {
    fn call(&mut self, callee: Runtime, args: &[ValueId]) -> Args {
        let call = self.memory_op(Op::StaticCall, Ty::Mem, 0, callee.aux(), args);
        callee.sig().result_values().enumerate().map(|(index, (ty, _))| self.result(call, index, ty)).collect()
    }

    fn descriptor(&mut self, layout: Layout) -> ValueId {
        self.address(Ty::RawPtr, layout.descriptor.expect("an object that the runtime handles has a type"))
    }
}
