//! What Go's runtime and linker expect of code on any processor.

use ingot_ssa::{Abi, Attrs, Sym, Symbol};

use crate::Emitter;

/// The runtime turns a fault below this address into a nil dereference.
pub const NIL_PAGE: i32 = 4096;
/// The runtime leaves this much room below the stack's limit, so a small frame needs no arithmetic in its check.
pub const SMALL_FRAME: u32 = 128;
/// No stack is this near address 0, so up to here the check's subtraction cannot wrap.
pub const BIG_FRAME: u32 = 4096;

/// The offsets in a goroutine of its stack limits, for Go code and for code on the system stack.
const STACK_GUARD: i32 = 16;
const SYSTEM_STACK_GUARD: i32 = 24;

/// By the number of slots, from 1.
const BARRIERS: [&str; 8] = [
    "runtime.gcWriteBarrier1",
    "runtime.gcWriteBarrier2",
    "runtime.gcWriteBarrier3",
    "runtime.gcWriteBarrier4",
    "runtime.gcWriteBarrier5",
    "runtime.gcWriteBarrier6",
    "runtime.gcWriteBarrier7",
    "runtime.gcWriteBarrier8",
];

/// The routine that reserves this many slots in the write barrier's buffer.
pub fn write_barrier(slots: i64) -> Sym {
    Symbol::func(BARRIERS[slots as usize - 1])
}

pub fn bounds_failure() -> Sym {
    Symbol::func("runtime.panicBounds")
}

/// Whether a data symbol is aligned for any access of up to a word that fits in it, whatever its type. Some relocations
/// need that. The compiler's own read-only data is packed instead.
pub fn is_aligned_to_size(sym: Sym) -> bool {
    !sym.name.starts_with("go:") && !sym.name.starts_with("type:")
}

impl Emitter<'_> {
    /// The offset in the goroutine of the limit that this function's stack is checked against.
    pub fn stack_guard(&self) -> i32 {
        if self.func.attrs.contains(Attrs::SYSTEM_STACK) { SYSTEM_STACK_GUARD } else { STACK_GUARD }
    }

    /// What to call when that check fails.
    pub fn stack_grower(&self) -> Sym {
        let name = match self.frame.uses_context {
            _ if self.func.attrs.contains(Attrs::SYSTEM_STACK) => "runtime.morestackc",
            true => "runtime.morestack",
            false => "runtime.morestack_noctxt",
        };
        Symbol::with_abi(name, Abi::Stack)
    }
}
