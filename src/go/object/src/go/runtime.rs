//! What the code generator is told of Go's runtime.

use ingot_codegen::Runtime;
use ingot_release::runtime;

pub const RUNTIME: Runtime = Runtime {
    stack_guard_word: runtime::STACK_GUARD_WORD,
    system_stack_guard_word: runtime::SYSTEM_STACK_GUARD_WORD,
    grow_stack: runtime::GROW_STACK,
    grow_stack_with_context: runtime::GROW_STACK_WITH_CONTEXT,
    grow_system_stack: runtime::GROW_SYSTEM_STACK,
    bounds_failure: runtime::BOUNDS_FAILURE,
    write_barriers: runtime::WRITE_BARRIERS,
};
