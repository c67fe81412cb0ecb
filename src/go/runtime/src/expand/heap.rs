//! Chooses the runtime's function for an allocation.

use std::sync::LazyLock;

use ingot_ssa::{Aux, Editor, Layout, Op, Sym, Symbol, Ty, ValueId};

use crate::Runtime;
use crate::calls::RuntimeCalls;

/// The size classes, from 1, that are worth an allocator of their own. Each more costs room in the instruction cache.
const CLASS_SIZES: [u64; 7] = [8, 16, 24, 32, 48, 64, 80];

/// Smaller objects without pointers share a block.
const TINY_BLOCK: u64 = 16;

/// Which of the runtime's allocators code may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocators {
    /// Only those that take any size. The others do not tell the race detector.
    General,
    /// Also those that the runtime has for each small size, which look nothing up.
    Specialised,
}

/// The allocator for each size from 1, without pointers and with them.
static SPECIALISED: LazyLock<Vec<[Sym; 2]>> = LazyLock::new(|| {
    let for_size = |size: u64| {
        let class = 1 + CLASS_SIZES.partition_point(|&limit| limit < size);
        let plain = if size < TINY_BLOCK { format!("TinySize{size}") } else { format!("SmallNoScanSC{class}") };
        [plain, format!("SmallScanNoHeaderSC{class}")].map(|suffix| Symbol::func(format!("runtime.mallocgc{suffix}")))
    };
    (1..=CLASS_SIZES[CLASS_SIZES.len() - 1]).map(for_size).collect()
});

/// Whether a call gives a new object in which every pointer is nil.
pub(crate) fn is_allocator(callee: Sym) -> bool {
    callee == Runtime::NewObject.sym() || callee.name.starts_with("runtime.mallocgcSmallScanNoHeaderSC")
}

impl Allocators {
    pub(super) fn new_object(self, editor: &mut Editor, layout: Layout) -> ValueId {
        self.small_array(editor, layout, 1).unwrap_or_else(|| {
            let descriptor = editor.descriptor(layout);
            editor.call(Runtime::NewObject, &[descriptor])[0]
        })
    }

    /// Zeroed memory for `count` objects, if there is a specialised allocator for that much.
    pub(super) fn small_array(self, editor: &mut Editor, element: Layout, count: u64) -> Option<ValueId> {
        let size = element.size.checked_mul(count).filter(|_| self == Allocators::Specialised)?;
        let callee = SPECIALISED.get(usize::try_from(size).ok()?.checked_sub(1)?)?[usize::from(element.has_pointers())];
        let args = [editor.constant(Ty::I64, size as i64), editor.descriptor(element), editor.constant(Ty::Bool, 1)];
        let call = editor.memory_op(Op::StaticCall, Ty::Mem, 0, Aux::Call(callee, Runtime::MallocGc.sig()), &args);
        Some(editor.result(call, 0, Ty::Ptr))
    }
}
