//! Chooses the runtime's function for an allocation.

use ingot_base::PerSession;
use ingot_release::Release;
use ingot_release::runtime::SIZE_CLASSES;
use ingot_ssa::{Abi, Aux, Editor, Layout, Op, Sym, Symbol, Ty, ValueId};

use crate::calls::RuntimeCalls;
use crate::{Nature, Runtime};

/// Which of the runtime's allocators code may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocators {
    /// Only those that take any size. The others do not tell the race detector.
    General,
    /// Also those that the runtime has for each small size, which look nothing up.
    Specialised(&'static Release),
}

/// Whether a call gives a new object in which every pointer is nil.
pub(crate) fn is_allocator(callee: Sym) -> bool {
    static SIZED: PerSession<[Sym; SIZE_CLASSES.len()]> =
        PerSession::new(|| SIZE_CLASSES.map(|class| Symbol::read_func(class.with_pointers)));
    Runtime::nature_of(callee) == Nature::Allocates || SIZED.contains(&callee)
}

impl Allocators {
    pub(super) fn new_object(self, editor: &mut Editor, layout: Layout) -> ValueId {
        self.small_array(editor, layout, 1).unwrap_or_else(|| {
            let descriptor = editor.descriptor(layout);
            editor.call(Runtime::NewObject, &[descriptor])[0]
        })
    }

    pub(super) fn has_allocator_for(self, layout: Layout) -> bool {
        matches!(self, Allocators::Specialised(it) if it.sized_allocator(layout.size, layout.has_pointers()).is_some())
    }

    /// Zeroed memory for `count` objects, if there is a specialised allocator for that much.
    pub(super) fn small_array(self, editor: &mut Editor, element: Layout, count: u64) -> Option<ValueId> {
        let Allocators::Specialised(release) = self else { return None };
        let size = element.size.checked_mul(count)?;
        let callee = Symbol::read_often(release.sized_allocator(size, element.has_pointers())?, Abi::Registers);
        let args = [editor.constant(Ty::word(), size as i64), editor.descriptor(element), editor.constant(Ty::Bool, 1)];
        let call = editor.memory_op(Op::StaticCall, Ty::Mem, 0, Aux::Call(callee, Runtime::MallocGc.sig()), &args);
        Some(editor.result(call, 0, Ty::Ptr))
    }
}
