//! Computes each value once.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use ingot_ssa::{BlockId, BlockKind, DomTree, Func, Op, Ty, Value, ValueId};
use rustc_hash::FxHasher;

use crate::alias::Aliases;
use crate::edit::{add_to_entry, is_constant};
use crate::forward::Forwarder;
use crate::{Pass, Step};

pub(crate) const PASS: Pass = Pass {
    step: Step::Cse,
    summary: "reuses values and loads",
    description: "A value that repeats a dominating one is replaced by it, and constants are pooled in the entry. A load \
        takes what was last stored or loaded at its address, looking past writes that cannot alias it, and reads of a \
        temporary copy go to the original, if that reads no shared memory twice.",
    run,
};

/// A value that later ones may reuse.
#[derive(Clone, Copy)]
struct Available {
    value: ValueId,
    hash: u64,
    /// For a load, what stands for its memory: the last change to what it reads.
    version: Option<ValueId>,
}

struct Numbering<'a> {
    forwarder: Forwarder<'a>,
    /// The walk is depth first, so an entry is replaced only when it can no longer dominate anything.
    table: HashTable<Available>,
    constants: Vec<ValueId>,
    /// After a recovered panic, the function resumes from here with no value intact.
    recovery: Option<BlockId>,
    forwards: bool,
    forwarded: bool,
}

/// Says whether it found the value of any load.
pub fn run(func: &mut Func) -> bool {
    number(func, true)
}

/// Looks past no write, and so may run once the convention is explicit, when a call writes slots that it does not name.
pub fn share_values(func: &mut Func) {
    number(func, false);
}

fn number(func: &mut Func, forwards: bool) -> bool {
    let dom = DomTree::new(func);
    let mut numbering = Numbering {
        forwarder: Forwarder { dom: &dom, aliases: Aliases::new(func) },
        table: HashTable::with_capacity(func.order.iter().map(|&block| func[block].values.len()).sum::<usize>() / 2),
        constants: Vec::new(),
        recovery: func.order.iter().copied().find(|&block| func[block].kind == BlockKind::Defer),
        forwards,
        forwarded: false,
    };
    let mut values = Vec::new();
    for &block in dom.preorder() {
        values.clear();
        values.append(&mut func[block].values);
        for &value in &values {
            if numbering.visit(func, value) {
                func[block].values.push(value);
            }
        }
    }
    add_to_entry(func, numbering.constants);
    func.remove_copies();
    numbering.forwarded
}

impl Numbering<'_> {
    /// Says whether the value stays in its block.
    fn visit(&mut self, func: &mut Func, id: ValueId) -> bool {
        for index in 0..func[id].args.len() {
            func[id].args[index] = func.arg(id, index);
        }
        let mut version = None;
        match func[id].op {
            Op::Load if !self.forwards => version = Some(func[id].args[1]),
            Op::Load => {
                version = self.forwarder.forward_load(func, id);
                self.forwarded |= version.is_none();
            }
            Op::Move | Op::MakeResult | Op::StaticCall | Op::ClosureCall | Op::IndirectCall
                if self.forwards && !func.slots.is_empty() =>
            {
                self.forwarder.forward_copies(func, id);
            }
            _ => {}
        }
        let value = &func[id];
        if value.op == Op::Copy {
            return false;
        }
        let is_pooled = is_constant(value);
        let is_unique = value.ty == Ty::Mem
            || value.ty == Ty::Void && !is_check(value)
            || matches!(value.op, Op::SelectN | Op::Arg | Op::Capture);
        let dom = self.forwarder.dom;
        if is_unique || !is_pooled && self.recovery.is_some_and(|block| dom.dominates(value.block, block)) {
            return true;
        }
        let new = Available { value: id, hash: hash(func, value, version), version };
        let is_same =
            |old: &Available| old.hash == new.hash && old.version == version && same(func, &func[old.value], value);
        match self.table.entry(new.hash, is_same, |old| old.hash) {
            Entry::Occupied(old) if is_pooled || dom.dominates(func[old.get().value].block, value.block) => {
                func.replace(id, old.get().value);
                return false;
            }
            entry => drop(entry.insert(new)),
        }
        if is_pooled {
            func[id].block = func.entry();
            self.constants.push(id);
        }
        !is_pooled
    }
}

/// A load's address, with any constant offset taken out so that how it was added does not matter.
fn address(func: &Func, load: &Value) -> (ValueId, i64) {
    let address = &func[load.args[0]];
    if address.op == Op::OffPtr { (address.args[0], address.aux_int) } else { (load.args[0], 0) }
}

fn is_check(value: &Value) -> bool {
    matches!(value.op, Op::NilCheck | Op::BoundsCheck)
}

/// A check that has passed passes again, whatever has happened to memory.
fn operands(value: &Value) -> &[ValueId] {
    &value.args[..value.args.len() - usize::from(is_check(value))]
}

fn hash(func: &Func, value: &Value, version: Option<ValueId>) -> u64 {
    let mut hasher = FxHasher::default();
    (value.op, value.aux_int).hash(&mut hasher);
    match *operands(value) {
        [] => value.aux.hash(&mut hasher),
        _ if value.op == Op::Load => (address(func, value), version).hash(&mut hasher),
        [x, y] => (x.min(y), x.max(y)).hash(&mut hasher),
        ref args => args.hash(&mut hasher),
    }
    hasher.finish()
}

fn same(func: &Func, first: &Value, second: &Value) -> bool {
    let same_args = || match (first.op, operands(first), operands(second)) {
        (Op::Load, ..) => address(func, first) == address(func, second),
        (Op::Phi, ..) => first.block == second.block && first.args == second.args,
        (op, [a, b], [c, d]) if a == d && b == c && op.info().commutative => true,
        (_, first, second) => first == second,
    };
    (first.op, first.ty, first.aux_int, first.aux) == (second.op, second.ty, second.aux_int, second.aux) && same_args()
}
