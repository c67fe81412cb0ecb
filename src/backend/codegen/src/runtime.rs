//! What code in Go's convention needs of the runtime that it is linked with, on any processor.

use ingot_ssa::{Abi, Attrs, Sym, Symbol, SymbolKind};

use crate::Emitter;

/// The runtime turns a fault below this address into a nil dereference.
pub const NIL_PAGE: i32 = 4096;
/// The runtime leaves this much room below the stack's limit, so a small frame needs no arithmetic in its check.
pub const SMALL_FRAME: u32 = 128;
/// No stack is this near address 0, so up to here the check's subtraction cannot wrap.
pub const BIG_FRAME: u32 = 4096;

/// Where a runtime keeps what generated code reads, and the names of the routines that it calls.
#[derive(Clone, Copy, Debug)]
pub struct Runtime {
    /// The words of a goroutine that hold its stack limits, for ordinary code and for code on the system stack.
    pub stack_guard_word: u64,
    pub system_stack_guard_word: u64,
    pub grow_stack: &'static str,
    /// Keeps the register of a closure's context.
    pub grow_stack_with_context: &'static str,
    pub grow_system_stack: &'static str,
    pub bounds_failure: &'static str,
    /// By the number of slots that they reserve, from 1.
    pub write_barriers: [&'static str; 8],
}

impl Runtime {
    /// For code in C's convention, which needs no runtime, and for code that is never linked.
    pub const PLACEHOLDER: Runtime = Runtime {
        stack_guard_word: 2,
        system_stack_guard_word: 3,
        grow_stack: "grow_stack",
        grow_stack_with_context: "grow_stack",
        grow_system_stack: "grow_stack",
        bounds_failure: "bounds_failure",
        write_barriers: ["write_barrier"; 8],
    };
}

/// Whether a data symbol is aligned for any access of up to a word that fits in it, whatever its type. Some relocations
/// need that. The compiler's own read-only data is packed instead.
pub fn is_aligned_to_size(sym: Sym) -> bool {
    sym.kind == SymbolKind::Declared
}

impl Emitter<'_> {
    /// The offset in the goroutine of the limit that this function's stack is checked against.
    pub fn stack_guard(&self) -> i32 {
        let is_system = self.func.attrs.contains(Attrs::SYSTEM_STACK);
        let word = if is_system { self.runtime.system_stack_guard_word } else { self.runtime.stack_guard_word };
        (word * ingot_ssa::word_size()) as i32
    }

    /// What to call when that check fails.
    pub fn stack_grower(&self) -> Sym {
        let name = match self.frame.uses_context {
            _ if self.func.attrs.contains(Attrs::SYSTEM_STACK) => self.runtime.grow_system_stack,
            true => self.runtime.grow_stack_with_context,
            false => self.runtime.grow_stack,
        };
        Symbol::read_often(name, Abi::Stack)
    }

    /// The routine that reserves this many slots in the write barrier's buffer.
    pub fn write_barrier(&self, slots: i64) -> Sym {
        Symbol::read_often(self.runtime.write_barriers[slots as usize - 1], Abi::Registers)
    }

    pub fn bounds_failure(&self) -> Sym {
        Symbol::read_often(self.runtime.bounds_failure, Abi::Registers)
    }
}
