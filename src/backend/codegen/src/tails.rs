//! Calls that take the place of their caller.
//!
//! Such a call is an ordinary one with its flag set, and all that follows it in its block only returns its results.
//! That rest is left out here, and the callee returns them itself.

use ingot_ssa::{Abi, Attrs, BlockId, BlockKind, Func, Op, Ty, ValueId};

use crate::Machine;
use crate::abi::Assignment;

/// The call that ends a block, if it is a tail call.
pub(crate) fn tail_call_of(func: &Func, block: BlockId) -> Option<ValueId> {
    let values = if func[block].kind == BlockKind::Ret { &func[block].values[..] } else { &[] };
    values.iter().copied().find(|&value| func[value].is_tail_call())
}

/// Makes a wrapper jump to the method that it stands for. Tracebacks hide a wrapper, so nothing can tell.
pub(crate) fn jump_from_wrapper(func: &mut Func, machine: &Machine) {
    let is_plain_wrapper = func.attrs.contains(Attrs::WRAPPER) && !func.attrs.contains(Attrs::ABI_WRAPPER);
    // The callee may be given the address of a slot.
    if !is_plain_wrapper || !func.slots.is_empty() || func.sig.abi != Abi::Registers {
        return;
    }
    let own = Assignment::new(&func.sig, machine);
    for position in 0..func.order.len() {
        let Some(call) = func.returned_call(func.order[position]) else { continue };
        let Some(sig) = func[call].aux.sig().filter(|sig| sig.abi == Abi::Registers) else { continue };
        // The callee spills its arguments where the wrapper's caller has made room for the wrapper's.
        let callee = Assignment::new(&sig, machine);
        let fits = own.spill_start == 0 && callee.spill_start == 0 && callee.size <= own.size;
        let is_own = func.sites[func[call].loc.site].inline.is_none();
        let returns_alike = sig.results == func.sig.results && func[call].ty == Ty::Mem;
        if func[call].op == Op::StaticCall && fits && is_own && returns_alike {
            func[call].aux_int = 1;
        }
    }
}
