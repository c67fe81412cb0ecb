//! Copies a callee's body to the place of a call.

use cranelift_entity::EntityRef;
use ingot_ssa::{
    Args, Attrs, Aux, Block, BlockId, BlockKind, Edge, Editor, Func, Inline, InlineId, Layout, Loc, Op, Site, SiteId,
    SlotId, Ty, Value, ValueId,
};

use super::Call;

/// Inlines `calls`, which are in running order. Each block is rebuilt once, however many calls it has.
pub(super) fn splice_calls(func: &mut Func, calls: &[Call]) {
    if calls.is_empty() {
        return;
    }
    crate::note_evidence(|evidence| evidence.callees.extend(calls.iter().map(|call| call.body.clone())));
    // Each call adds a block where its returns meet, and a few values of its own.
    let total = |count: fn(&Func) -> usize| calls.iter().map(|call| count(&call.body.func)).sum::<usize>();
    func.values.reserve_exact(total(|callee| callee.values.len() + 4) + func.values.len() / 8);
    func.blocks.reserve_exact(total(|callee| callee.blocks.len()) + 1);
    func.sites.reserve(total(|callee| callee.sites.len()));
    func.inlines.reserve(total(|callee| callee.inlines.len() + 1));
    func.debug.variables.reserve(total(|callee| callee.debug.variables.len()));
    func.debug.bindings.reserve(total(|callee| callee.debug.bindings.len()));
    func.debug.witnesses.reserve(total(|callee| callee.debug.witnesses.len()));
    let groups: Vec<&[Call]> = calls.chunk_by(|a, b| func[a.value].block == func[b.value].block).collect();
    // Holds the branch of the block being rebuilt.
    let parked_exit = func.add_block(func.loc);
    func.order.pop();
    for group in groups {
        let first = func[group[0].value].block;
        func.move_exit(first, parked_exit);
        let last = splice_into_block(func, first, group);
        func.move_exit(parked_exit, last);
    }
    func.marks.sort_unstable();
    func.marks.dedup();
    func.remove_unreachable();
    func.remove_copies();
}

/// Gives the block in which the code after the last call ends up.
fn splice_into_block(func: &mut Func, mut current: BlockId, calls: &[Call]) -> BlockId {
    let mut calls = calls.iter().peekable();
    let mut latest: Option<(ValueId, Args)> = None;
    for value in std::mem::take(&mut func[current].values) {
        if let Some(call) = calls.next_if(|call| call.value == value) {
            let mut results;
            (current, results) = Splicer::new(func, call, current).splice();
            func.replace(value, results.pop().expect("memory is the last result"));
            latest = Some((value, results));
        } else if let Some((call, results)) = &latest
            && func[value].op == Op::SelectN
            && func[value].args[0] == *call
        {
            func.replace(value, results[func[value].index()]);
        }
        func[value].block = current;
        func[current].values.push(value);
    }
    current
}

/// The callee's tables are appended to the caller's, so an id is translated by adding a base.
struct Splicer<'a> {
    func: &'a mut Func,
    call: &'a Call,
    callee: &'a Func,
    /// The block of the call, which takes the callee's entry.
    start: BlockId,
    loc: Loc,
    memory: ValueId,
    value_base: usize,
    block_base: usize,
    site_base: usize,
    slot_base: usize,
}

impl<'a> Splicer<'a> {
    fn new(func: &'a mut Func, call: &'a Call, start: BlockId) -> Self {
        Splicer {
            call,
            callee: &call.body.func,
            start,
            loc: func[call.value].loc,
            memory: func[call.value].last_arg(),
            value_base: 0,
            block_base: func.blocks.len(),
            site_base: func.sites.len(),
            slot_base: func.slots.len(),
            func,
        }
    }

    /// Gives the block in which the caller goes on, and the results followed by memory.
    fn splice(mut self) -> (BlockId, Args) {
        let sig = self.callee.sig;
        let mut args = Args::from_slice(self.call.args(self.func));
        let mut editor = self.editor(self.start, self.memory);
        for (arg, layout) in args.iter_mut().zip(sig.param_values()).filter_map(|(arg, (_, it))| Some((arg, it?))) {
            let copy = editor.alloc(Ty::Ptr, layout);
            editor.copy(layout, copy, *arg);
            *arg = copy;
        }
        let mut home = |layout| (editor.alloc(Ty::Ptr, layout), layout);
        let homes: Vec<_> = sig.result_values().map(|(_, layout)| layout.map(&mut home)).collect();
        self.memory = editor.memory;
        self.value_base = self.func.values.len();
        self.copy_tables(&args);
        self.copy_values(&args);
        let returns = self.copy_blocks();
        let mut returns: Vec<(BlockId, Args)> =
            returns.iter().map(|&block| (block, self.leave(block, &homes))).collect();
        if returns.len() == 1 { returns.remove(0) } else { self.join(&returns, &homes) }
    }

    fn editor(&mut self, block: BlockId, memory: ValueId) -> Editor<'_> {
        Editor { func: self.func, block, loc: self.loc, memory }
    }

    fn value(&self, value: ValueId) -> ValueId {
        ValueId::new(self.value_base + value.index())
    }

    fn block(&self, block: BlockId) -> BlockId {
        block.index().checked_sub(1).map_or(self.start, |index| BlockId::new(self.block_base + index))
    }

    fn loc(&self, loc: Loc) -> Loc {
        Loc { site: SiteId::new(self.site_base + loc.site.index()), ..loc }
    }

    fn copy_tables(&mut self, args: &[ValueId]) {
        let callee = self.callee;
        let wrapper = callee.attrs.contains(Attrs::WRAPPER);
        let root = Inline { callee: callee.sym, call: self.loc, start_line: callee.loc.line, wrapper };
        let root = self.func.inlines.push(root);
        for inline in callee.inlines.values() {
            let call = self.loc(inline.call);
            self.func.inlines.push(Inline { call, ..*inline });
        }
        let inline = |own: Option<InlineId>| own.map_or(root, |own| InlineId::new(root.index() + 1 + own.index()));
        for site in callee.sites.values() {
            self.func.sites.push(Site { inline: Some(inline(site.inline)), ..*site });
        }
        self.func.debug.append(&callee.debug, args, |value| ValueId::new(self.value_base + value.index()), inline);
        for &slot in callee.slots.values() {
            self.func.slots.push(slot);
        }
        self.func.marks.extend_from_slice(&callee.marks);
        if !callee.attrs.contains(Attrs::TYPED_MEMORY) {
            self.func.attrs.remove(Attrs::TYPED_MEMORY);
        }
    }

    fn copy_values(&mut self, args: &[ValueId]) {
        for original in self.callee.values.values() {
            let mut args_here = Args::from_slice(&original.args);
            args_here.iter_mut().for_each(|arg| *arg = self.value(*arg));
            let mut value =
                Value { args: args_here, block: self.block(original.block), loc: self.loc(original.loc), ..*original };
            match (value.op, value.aux) {
                (Op::InitMem, _) => value.reset(Op::Copy, &[self.memory]),
                (Op::Arg, _) => value.reset(Op::Copy, &[args[value.index()]]),
                (Op::Capture, _) => value.reset(Op::Copy, &[self.call.captures(self.func)[value.index()]]),
                _ if value.is_tail_call() => value.aux_int = 0,
                (_, Aux::Slot(slot)) => value.aux = Aux::Slot(SlotId::new(self.slot_base + slot.index())),
                _ => {}
            }
            self.func.values.push(value);
        }
    }

    /// Gives the copies of the blocks that return.
    fn copy_blocks(&mut self) -> Vec<BlockId> {
        let mut returns = Vec::new();
        for (original_id, original) in self.callee.blocks.iter() {
            let edge = |edge: &Edge| Edge { block: self.block(edge.block), index: edge.index };
            let mut block = Block {
                controls: original.controls.iter().map(|&control| self.value(control)).collect(),
                values: original.values.iter().map(|&value| self.value(value)).collect(),
                preds: original.preds.iter().map(edge).collect(),
                succs: original.succs.iter().map(edge).collect(),
                loc: self.loc(original.loc),
                ..*original
            };
            let id = self.block(original_id);
            if id == self.start {
                let start = &mut self.func[id];
                start.values.append(&mut block.values);
                (block.values, block.preds) = (std::mem::take(&mut start.values), std::mem::take(&mut start.preds));
                *start = block;
            } else {
                self.func.blocks.push(block);
                self.func.order.push(id);
            }
            if original.kind == BlockKind::Ret {
                returns.push(id);
            }
        }
        returns
    }

    /// Takes the return off the end of `block`, and gives its results and memory.
    fn leave(&mut self, block: BlockId, homes: &[Option<(ValueId, Layout)>]) -> Args {
        let result = self.func[block].controls[0];
        self.func[block].set_exit(BlockKind::Plain, &[]);
        let mut results = self.func[result].args.clone();
        self.func.replace(result, results[homes.len()]);
        let mut editor = self.editor(block, results[homes.len()]);
        for (index, home) in homes.iter().enumerate() {
            if let Some((address, layout)) = *home {
                editor.copy(layout, address, results[index]);
                results[index] = address;
            }
        }
        results[homes.len()] = editor.memory;
        results
    }

    /// Merges any number of returns. With none, the block is unreachable.
    fn join(&mut self, returns: &[(BlockId, Args)], homes: &[Option<(ValueId, Layout)>]) -> (BlockId, Args) {
        let join = self.func.add_block(self.loc);
        for &(block, _) in returns {
            self.func.add_edge(block, join);
        }
        let types = self.callee.sig.result_values().map(|(ty, _)| ty).chain([Ty::Mem]);
        let merged = types.enumerate().map(|(index, ty)| match homes.get(index) {
            Some(&Some((address, _))) => address,
            _ => {
                let inputs: Args = returns.iter().map(|(_, results)| results[index]).collect();
                self.func.append(join, self.loc, Op::Phi, ty, &inputs)
            }
        });
        (join, merged.collect())
    }
}
