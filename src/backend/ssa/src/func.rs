use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use ingot_base::Pos;
use serde::{Deserialize, Serialize};

use crate::{
    Args, Aux, Block, BlockId, BlockKind, DebugInfo, Inline, InlineId, Layout, Loc, Op, Sig, Site, SiteId, Sym, Ty,
    Value, ValueId,
};

const MAX_PHI_ROUNDS: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Func {
    pub sym: Sym,
    pub sig: Sig,
    pub attrs: Attrs,
    /// What `Capture [i]` reads. A closure's record holds the code pointer, then these, naturally aligned.
    pub captures: Vec<Ty>,
    /// Where it is declared.
    pub loc: Loc,
    pub values: PrimaryMap<ValueId, Value>,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The blocks in use, the entry first. The entry has no predecessor, and holds `InitMem`, `Arg` and `Capture`.
    pub order: Vec<BlockId>,
    pub slots: PrimaryMap<SlotId, Slot>,
    pub sites: PrimaryMap<SiteId, Site>,
    pub inlines: PrimaryMap<InlineId, Inline>,
    /// Inlining hands these on to the caller.
    pub marks: Vec<Mark>,
    /// `NameVariable [i]` names one of its variables.
    pub debug: DebugInfo,
    /// A pinned slot in which a panic finds the deferred calls that the function otherwise makes itself. Bit i of its
    /// first byte says that the closure in word i+1 has yet to run.
    pub open_defers: Option<SlotId>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Attrs: u32 {
        const NO_INLINE = 1;
        /// No stack check and no asynchronous preemption.
        const NO_SPLIT = 1 << 1;
        const SYSTEM_STACK = 1 << 2;
        /// Generated code that tracebacks and `recover` look through.
        const WRAPPER = 1 << 3;
        /// Calls the function of the same name and the other ABI.
        const ABI_WRAPPER = 1 << 4;
        /// Several objects may define it.
        const DUPLICABLE = 1 << 5;
        /// A `//go:linkname` of its package names it.
        const LINKNAMED = 1 << 6;
        /// Initialises its package's variables.
        const PACKAGE_INIT = 1 << 7;
        const NO_WRITE_BARRIER = 1 << 8;
        const NO_WRITE_BARRIER_REC = 1 << 9;
        const YES_WRITE_BARRIER_REC = 1 << 10;
        /// Part of the runtime: never preempted asynchronously, and none of its variables may move to the heap.
        const RUNTIME = 1 << 11;
        /// Its parameters and results stay in their places on the stack, live throughout.
        const PINNED_ARGS = 1 << 12;
        /// Does only what the source says, for a debugger's sake: just the required passes run.
        const UNOPTIMISED = 1 << 13;
        /// Its source sees each piece of memory as one type, and turns no pointer into an integer.
        const TYPED_MEMORY = 1 << 14;
        /// It may come to call itself, so the stack may hold its frame very many times.
        const RECURSIVE = 1 << 15;
        /// Two symbols that it names may have one address, as two that a C library defines may.
        const ALIASED_SYMBOLS = 1 << 16;
        /// Some call of it runs very often, so it may be inlined although it is large.
        const HOT = 1 << 19;
        /// Its instructions have been selected, so a value may stand for one of another width.
        const SELECTED = 1 << 20;
    }
}

/// What a function tells the linker's dead-code pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mark {
    /// It converts the type of this descriptor to an interface.
    UsesInInterface(Sym),
    /// It calls the method whose entry is at this offset in the interface's descriptor.
    UsesInterfaceMethod(Sym, u32),
    /// It looks a method up by the name that this symbol holds.
    UsesNamedMethod(Sym),
    /// It may reach any exported method through reflection.
    UsesAnyMethod,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SlotId(u32);
entity_impl!(SlotId, "s");

/// Memory in the frame, named by `LocalAddr`. Its contents are dead and undefined at each `VarDef` of it, and what
/// follows sets all its pointers before the next call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub layout: Layout,
    /// Zeroed on entry and live throughout, with no `VarDef`. A panic may read it, and any call may change it.
    pub pinned: bool,
}

impl Func {
    /// A function with an empty entry block.
    pub fn new(sym: Sym, sig: Sig, pos: Pos) -> Func {
        let mut sites = PrimaryMap::new();
        let site = sites.push(Site { file: pos.file, inline: None });
        let loc = Loc { site, line: pos.line, col: pos.col.try_into().unwrap_or(u16::MAX) };
        let mut func = Func {
            sym,
            sig,
            attrs: Attrs::empty(),
            captures: Vec::new(),
            loc,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            order: Vec::new(),
            slots: PrimaryMap::new(),
            sites,
            inlines: PrimaryMap::new(),
            marks: Vec::new(),
            debug: DebugInfo::default(),
            open_defers: None,
        };
        func.add_block(loc);
        func
    }

    pub fn entry(&self) -> BlockId {
        self.order[0]
    }

    pub fn pos(&self, loc: Loc) -> Pos {
        Pos { file: self.sites[loc.site].file, line: loc.line, col: loc.col.into() }
    }

    /// Shows `visit` every line number in the function.
    pub fn visit_lines(&mut self, mut visit: impl FnMut(&mut u32)) {
        visit(&mut self.loc.line);
        self.values.values_mut().for_each(|value| visit(&mut value.loc.line));
        self.blocks.values_mut().for_each(|block| visit(&mut block.loc.line));
        for inline in self.inlines.values_mut() {
            visit(&mut inline.call.line);
            visit(&mut inline.start_line);
        }
        for variable in self.debug.variables.values_mut() {
            visit(&mut variable.line);
            variable.last_line.iter_mut().for_each(&mut visit);
        }
        for binding in &mut self.debug.bindings {
            visit(&mut binding.lines.start);
            visit(&mut binding.lines.end);
        }
    }

    /// A value that belongs to `block`, but that the caller has yet to put in the block's list.
    pub fn new_value(&mut self, block: BlockId, loc: Loc, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.values.push(Value { op, ty, aux_int: 0, aux: Aux::None, args: Args::from_slice(args), block, loc })
    }

    /// A value at the end of `block`.
    pub fn append(&mut self, block: BlockId, loc: Loc, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        let value = self.new_value(block, loc, op, ty, args);
        let values = &mut self[block].values;
        if values.capacity() == 0 {
            values.reserve(8);
        }
        values.push(value);
        value
    }

    /// Makes every use of `old` mean `new`.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        self[old].reset(Op::Copy, &[new]);
    }

    /// The value that `value` is a copy of, or itself.
    #[inline]
    pub fn resolve(&self, mut value: ValueId) -> ValueId {
        while self[value].op == Op::Copy {
            value = self[value].args[0];
        }
        value
    }

    /// An argument, looking through copies.
    #[inline]
    pub fn arg(&self, value: ValueId, index: usize) -> ValueId {
        self.resolve(self[value].args[index])
    }

    /// Whether a value takes or gives a vector of 256 bits.
    pub fn is_wide(&self, value: &Value) -> bool {
        value.ty == Ty::V256 || value.args.iter().any(|&arg| self[arg].ty == Ty::V256)
    }

    /// The call that a block does last, if the block then returns just what that gives.
    pub fn returned_call(&self, block: BlockId) -> Option<ValueId> {
        let result = self.resolve(*self[block].controls.first().filter(|_| self[block].kind == BlockKind::Ret)?);
        let (&memory, results) = self[result].args.split_last()?;
        let call = self.resolve(memory);
        let position = self[block].values.iter().position(|&value| value == call)?;
        let is_its_result = |(index, &value): (usize, &ValueId)| {
            let value = &self[self.resolve(value)];
            value.op == Op::SelectN && value.args[0] == call && value.index() == index
        };
        let only_returns = |&value: &ValueId| matches!(self[value].op, Op::SelectN | Op::MakeResult | Op::Copy);
        let is_returned = results.iter().enumerate().all(is_its_result)
            && self[block].values[position + 1..].iter().all(only_returns);
        (self[call].op.info().is_call && is_returned).then_some(call)
    }

    /// Every value in use, block by block.
    pub fn live_values(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.order.iter().flat_map(|&block| self[block].values.iter().copied())
    }

    /// How many values and blocks are in use.
    pub fn size(&self) -> usize {
        self.order.iter().map(|&block| self[block].values.len() + 1).sum()
    }

    /// A default for each block, so that the map need not grow entry by entry.
    pub fn block_map<T: Clone + Default>(&self) -> SecondaryMap<BlockId, T> {
        filled_map(self.blocks.len())
    }

    pub fn value_map<T: Clone + Default>(&self) -> SecondaryMap<ValueId, T> {
        filled_map(self.values.len())
    }

    /// Points every use of a copy at its source, and drops the copies.
    pub fn remove_copies(&mut self) {
        self.remove_copies_and_visit_uses(|_| {});
    }

    /// As `remove_copies`, and shows `visit` each argument and control that is left.
    pub fn remove_copies_and_visit_uses(&mut self, mut visit: impl FnMut(ValueId)) {
        for position in 0..self.order.len() {
            let block = self.order[position];
            let mut values = std::mem::take(&mut self[block].values);
            values.retain(|&value| self[value].op != Op::Copy);
            for &value in &values {
                let args = &self[value].args;
                if args.iter().all(|&arg| self[arg].op != Op::Copy) {
                    args.iter().copied().for_each(&mut visit);
                    continue;
                }
                let mut args = std::mem::take(&mut self[value].args);
                self.resolve_all(&mut args, &mut visit);
                self[value].args = args;
            }
            let mut controls = std::mem::take(&mut self[block].controls);
            self.resolve_all(&mut controls, &mut visit);
            let block = &mut self[block];
            (block.values, block.controls) = (values, controls);
        }
    }

    #[inline]
    fn resolve_all(&mut self, uses: &mut [ValueId], visit: &mut impl FnMut(ValueId)) {
        for used in uses {
            *used = self.resolve_and_shorten(*used);
            visit(*used);
        }
    }

    /// As `resolve`, and leaves each copy on the way pointing at the result, so that long chains cost their length once.
    #[inline]
    pub fn resolve_and_shorten(&mut self, mut value: ValueId) -> ValueId {
        let source = self.resolve(value);
        while value != source {
            value = std::mem::replace(&mut self[value].args[0], source);
        }
        source
    }

    /// Replaces each phi that merges only one value, itself apart, and says whether there were any.
    /// Every block must be reachable.
    pub fn remove_trivial_phis(&mut self) -> bool {
        let mut phis: Vec<ValueId> = Vec::new();
        for block in self.reverse_postorder() {
            let leading = self[block].values.iter().take_while(|&&value| matches!(self[value].op, Op::Phi | Op::Copy));
            phis.extend(leading.filter(|&&value| self[value].op == Op::Phi));
        }
        let total = phis.len();
        // Each round gets one loop further into a nest, and most functions have settled after a few.
        for _ in 0..MAX_PHI_ROUNDS {
            let before = phis.len();
            phis.retain(|&phi| self.sole_input(phi).map(|input| self.replace(phi, input)).is_none());
            if phis.len() == before {
                return before != total;
            }
        }
        self.follow_trivial_phis(phis);
        true
    }

    /// Looks at a phi again only when two of its inputs may have become one.
    fn follow_trivial_phis(&mut self, mut pending: Vec<ValueId>) {
        let mut users = SecondaryMap::<ValueId, Vec<ValueId>>::new();
        for &phi in &pending {
            (0..self[phi].args.len())
                .for_each(|index| users[self.resolve_and_shorten(self[phi].args[index])].push(phi));
        }
        while let Some(phi) = pending.pop() {
            let Some(input) = (self[phi].op == Op::Phi).then(|| self.sole_input(phi)).flatten() else { continue };
            self.replace(phi, input);
            // A phi that used both is in the shorter list.
            let mut shorter = std::mem::take(&mut users[phi]);
            if shorter.len() > users[input].len() {
                std::mem::swap(&mut shorter, &mut users[input]);
            }
            pending.extend(shorter.iter().chain([&input]));
            users[input].extend(shorter);
        }
    }

    fn sole_input(&mut self, phi: ValueId) -> Option<ValueId> {
        let mut sole = None;
        for index in 0..self[phi].args.len() {
            let input = self.resolve_and_shorten(self[phi].args[index]);
            if input != phi && *sole.get_or_insert(input) != input {
                return None;
            }
        }
        sole
    }
}

impl Index<ValueId> for Func {
    type Output = Value;

    #[inline]
    fn index(&self, value: ValueId) -> &Value {
        &self.values[value]
    }
}

impl IndexMut<ValueId> for Func {
    #[inline]
    fn index_mut(&mut self, value: ValueId) -> &mut Value {
        &mut self.values[value]
    }
}

impl Index<BlockId> for Func {
    type Output = Block;

    #[inline]
    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl IndexMut<BlockId> for Func {
    #[inline]
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block]
    }
}

fn filled_map<K: EntityRef, T: Clone + Default>(len: usize) -> SecondaryMap<K, T> {
    let mut map = SecondaryMap::with_capacity(len);
    map.resize(len);
    map
}
