//! Which writes the collector must hear of.
//!
//! While it marks, the collector wants both the pointer that a write removes and the one that it puts there, unless
//! the write goes to a stack. It has no use for nil, for the address of a symbol or for that of a slot.

use ingot_ssa::{Aux, Func, Layout, Op, Ty, ValueId, word_size};
use rustc_hash::FxHashSet;

use crate::expand::is_allocator;

/// What one `Store`, `Move` or `Zero` must report.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub old: bool,
    pub new: bool,
}

/// The object that was allocated last, as long as it is known which of its words are still zero.
#[derive(Default)]
pub(super) struct Fresh {
    object: Option<ValueId>,
    /// A bit for each of its first words.
    written: u128,
}

impl Fresh {
    /// Takes each value of a block in turn, and says what barrier it needs.
    pub fn visit(&mut self, func: &Func, id: ValueId) -> Option<Need> {
        let value = &func[id];
        match value.op {
            Op::Store | Op::Move | Op::Zero => {}
            Op::SelectN if func[value.args[0]].aux.sym().is_some_and(is_allocator) => {
                *self = Fresh { object: Some(id), written: 0 };
                return None;
            }
            op => {
                if value.ty == Ty::Mem && op != Op::VarDef {
                    self.object = None;
                }
                return None;
            }
        }
        if is_in_frame(func, value.args[0]) || value.op != Op::Store && is_always_in_frame(func, value.args[0]) {
            return None;
        }
        let old = !self.overwrites_zeros(func, value.args[0], value.aux_int as u64);
        let new = match value.op {
            Op::Store if func[value.args[1]].ty == Ty::Ptr => may_be_on_heap(func, value.args[1]),
            Op::Move | Op::Zero if value.aux.layout().is_some_and(|it| it.has_pointers()) => value.op == Op::Move,
            _ => return None,
        };
        (old || new).then_some(Need { old, new })
    }

    fn overwrites_zeros(&mut self, func: &Func, mut address: ValueId, size: u64) -> bool {
        let mut offset = 0u64;
        while func[address].op == Op::OffPtr {
            (address, offset) = (func[address].args[0], offset.wrapping_add_signed(func[address].aux_int));
        }
        let (first, end) = (offset / word_size(), offset.saturating_add(size).div_ceil(word_size()));
        if self.object != Some(address) || end >= u128::BITS.into() {
            self.object = None;
            return false;
        }
        let words = (1 << end) - (1 << first);
        let were_zero = self.written & words == 0;
        self.written |= words;
        were_zero
    }
}

fn base(func: &Func, mut pointer: ValueId) -> ValueId {
    while matches!(func[pointer].op, Op::OffPtr | Op::AddPtr) {
        pointer = func[pointer].args[0];
    }
    pointer
}

fn is_in_frame(func: &Func, address: ValueId) -> bool {
    let value = &func[base(func, address)];
    let (index, is_copy) = (value.aux_int as usize, |(_, layout): (Ty, Option<Layout>)| layout.is_some());
    match value.op {
        Op::LocalAddr => true,
        Op::Arg => func.sig.param_values().nth(index).is_some_and(is_copy),
        Op::SelectN => {
            func[value.args[0]].aux.sig().and_then(|sig| sig.get().result_values().nth(index)).is_some_and(is_copy)
        }
        _ => false,
    }
}

/// As `is_in_frame`, but looks through choices. No pass can make this false of an address of which it was true.
pub(super) fn is_always_in_frame(func: &Func, address: ValueId) -> bool {
    let (mut pending, mut seen) = (vec![address], FxHashSet::default());
    while let Some(address) = pending.pop() {
        let base = base(func, address);
        match func[base].op {
            _ if !seen.insert(base) => {}
            Op::Phi | Op::CondSelect | Op::Copy => {
                pending.extend(func[base].args.iter().filter(|&&it| func[it].ty.is_address()))
            }
            _ if is_in_frame(func, base) => {}
            _ => return false,
        }
    }
    true
}

fn may_be_on_heap(func: &Func, pointer: ValueId) -> bool {
    let value = &func[base(func, pointer)];
    !matches!((value.op, value.aux), (Op::ConstNil | Op::LocalAddr, _) | (Op::Addr, Aux::Sym(_)))
}
