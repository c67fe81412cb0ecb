//! Checks that a pass repeats no read of shared memory.
//!
//! Another goroutine may write between two reads, and the memory model lets one read of the source see only one value.
//! So each read that a pass adds must take the place of one that it removes from the same block, and none may move
//! into a loop. The check shares nothing with the passes' own analysis of aliases.

use cranelift_entity::EntitySet;
use ingot_ssa::{BlockId, DomTree, Func, Loc, LoopNest, Op, Ty, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a pass may do to the reads of shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// It may drop, split and merge them.
    Replaced,
    /// It also copies code, and on any path runs one copy where the original ran.
    Copied,
    /// It also makes a loop's read ahead of the iteration that uses the value.
    Advanced,
}

#[derive(Clone, Copy)]
struct Read {
    block: BlockId,
    loc: Loc,
    bytes: u64,
    is_shared: bool,
    is_used: bool,
}

/// The reads of a function, each by its op and the operand that is its address.
pub struct ReadSet(FxHashMap<(ValueId, usize), Read>);

impl ReadSet {
    pub fn of(func: &Func) -> ReadSet {
        let (used, mut reads) = (used_values(func), FxHashMap::default());
        for id in func.live_values() {
            let value = &func[id];
            for (operand, bytes) in read_operands(func, id) {
                let (is_shared, is_used) = (!is_in_frame(func, value.args[operand]), used.contains(id));
                reads.insert((id, operand), Read { block: value.block, loc: value.loc, bytes, is_shared, is_used });
            }
        }
        ReadSet(reads)
    }

    fn shared(&self) -> impl Iterator<Item = ((ValueId, usize), Read)> {
        self.0.iter().map(|(&key, &read)| (key, read)).filter(|(_, read)| read.is_shared && read.is_used)
    }

    /// An op that reads shared memory more often in `func` than it did when this set was taken.
    pub fn repeated_in(&self, func: &Func, allowed: Reads) -> Option<ValueId> {
        let now = ReadSet::of(func);
        let shared_bytes = |read: Option<&Read>| read.filter(|read| read.is_shared).map_or(0, |read| read.bytes);
        let mut freed = FxHashMap::<BlockId, u64>::default();
        for (key, read) in self.shared() {
            let kept = shared_bytes(now.0.get(&key).filter(|read| read.is_used));
            *freed.entry(func[key.0].block).or_default() += read.bytes.saturating_sub(kept);
        }
        let originals: FxHashSet<Loc> = self.0.values().map(|read| read.loc).collect();
        let mut nest = None;
        for (key, read) in now.shared() {
            let earlier = self.0.get(&key);
            let added = read.bytes.saturating_sub(shared_bytes(earlier));
            let is_allowed = match allowed {
                Reads::Replaced => false,
                Reads::Copied => originals.contains(&read.loc),
                Reads::Advanced => earlier.is_none(),
            };
            if is_allowed {
                continue;
            }
            let room = freed.entry(read.block).or_default();
            let Some(left) = room.checked_sub(added) else { return Some(key.0) };
            *room = left;
            // A block that has been merged into another is empty.
            if let Some(home) = earlier.map(|it| it.block).filter(|&it| it != read.block && !func[it].succs.is_empty())
            {
                let nest = nest.get_or_insert_with(|| LoopNest::new(func, &DomTree::new(func)));
                if nest.depth(read.block) > nest.depth(home) {
                    return Some(key.0);
                }
            }
        }
        None
    }
}

/// The operands that an op reads through, each with how many bytes.
fn read_operands(func: &Func, id: ValueId) -> Vec<(usize, u64)> {
    let value = &func[id];
    let copied: Vec<_> = match (value.op, value.aux.sig()) {
        (Op::Load, _) => return vec![(0, value.ty.size())],
        (Op::Move, _) => return vec![(1, value.aux_int as u64)],
        (Op::MakeResult, _) => func.sig.result_values().collect(),
        (_, Some(sig)) => sig.param_values().collect(),
        _ => return Vec::new(),
    };
    let first = value.args.len() - 1 - copied.len();
    (first..).zip(copied).filter_map(|(operand, (_, layout))| Some((operand, layout?.size))).collect()
}

fn is_in_frame(func: &Func, mut address: ValueId) -> bool {
    while matches!(func[address].op, Op::OffPtr | Op::AddPtr | Op::Copy) {
        address = func[address].args[0];
    }
    let (value, index) = (&func[address], func[address].aux_int as usize);
    let passed = match value.op {
        Op::LocalAddr => return true,
        Op::Arg => func.sig.param_values().nth(index),
        Op::SelectN => func[value.args[0]].aux.sig().and_then(|sig| sig.get().result_values().nth(index)),
        _ => None,
    };
    passed.is_some_and(|(_, layout)| layout.is_some())
}

fn used_values(func: &Func) -> EntitySet<ValueId> {
    let effects = func.live_values().filter(|&value| matches!(func[value].ty, Ty::Mem | Ty::Void));
    let controls = func.order.iter().flat_map(|&block| func[block].controls.iter().copied());
    let (mut pending, mut used) = (Vec::from_iter(effects.chain(controls)), EntitySet::new());
    while let Some(value) = pending.pop() {
        if used.insert(value) {
            pending.extend(&func[value].args);
        }
    }
    used
}
