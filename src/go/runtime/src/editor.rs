//! Inserts code, branches included, into the middle of a block.

use ingot_ssa::{Args, Aux, BlockId, BlockKind, Builder, Func, Layout, Likely, Loc, Op, Slot, Sym, Ty, ValueId};

use crate::Runtime;

/// Rebuilds the list of one block. A branch moves the rest of the block, with its exit, to a new one.
pub(crate) struct Editor<'a> {
    pub func: &'a mut Func,
    block: BlockId,
    loc: Loc,
    /// What the next new value reads or changes.
    pub memory: ValueId,
}

impl<'a> Editor<'a> {
    /// Empties `block` and gives its values, each of which the caller must `keep` in turn.
    pub fn open(func: &'a mut Func, block: BlockId) -> (Editor<'a>, Vec<ValueId>) {
        let values = std::mem::take(&mut func[block].values);
        (Editor { block, loc: func.loc, memory: values[0], func }, values)
    }

    /// Adds to a block that has been emptied.
    pub fn at_end(func: &'a mut Func, block: BlockId, memory: ValueId) -> Editor<'a> {
        Editor { block, loc: func.loc, memory, func }
    }

    pub fn locate_at(&mut self, value: ValueId) {
        self.loc = self.func[value].loc;
    }

    pub fn keep(&mut self, value: ValueId) {
        self.func[value].block = self.block;
        self.func[self.block].values.push(value);
    }

    /// New values get the position and the memory of `value`.
    pub fn stand_at(&mut self, value: ValueId) {
        (self.loc, self.memory) = (self.func[value].loc, self.func[value].last_arg());
    }

    pub fn op(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.func.append(self.block, self.loc, op, ty, args)
    }

    pub fn op_aux(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let value = self.op(op, ty, args);
        (self.func[value].aux_int, self.func[value].aux) = (aux_int, aux);
        value
    }

    /// An op that takes memory after `args`.
    pub fn memory_op(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let value = self.op_aux(op, ty, aux_int, aux, args);
        self.func[value].args.push(self.memory);
        if ty == Ty::Mem {
            self.memory = value;
        }
        value
    }

    pub fn result(&mut self, of: ValueId, index: usize, ty: Ty) -> ValueId {
        self.op_aux(Op::SelectN, ty, index as i64, Aux::None, &[of])
    }

    /// `number` must be sign-extended from the width of `ty`.
    pub fn constant(&mut self, ty: Ty, number: i64) -> ValueId {
        self.op_aux(Builder::constant_op(ty), ty, number, Aux::None, &[])
    }

    pub fn address(&mut self, ty: Ty, sym: Sym) -> ValueId {
        self.op_aux(Op::Addr, ty, 0, Aux::Sym(sym), &[])
    }

    pub fn descriptor(&mut self, layout: Layout) -> ValueId {
        self.address(Ty::RawPtr, layout.descriptor.expect("an object that the runtime handles has a type"))
    }

    pub fn offset(&mut self, address: ValueId, offset: u64) -> ValueId {
        let ty = self.func[address].ty;
        if offset == 0 { address } else { self.op_aux(Op::OffPtr, ty, offset as i64, Aux::None, &[address]) }
    }

    pub fn load(&mut self, ty: Ty, address: ValueId, offset: u64) -> ValueId {
        let address = self.offset(address, offset);
        self.memory_op(Op::Load, ty, 0, Aux::None, &[address])
    }

    pub fn store(&mut self, address: ValueId, offset: u64, value: ValueId) {
        let (address, size) = (self.offset(address, offset), self.func[value].ty.size());
        self.memory_op(Op::Store, Ty::Mem, size as i64, Aux::None, &[address, value]);
    }

    /// The address of a new slot, whose pointers the caller must set before the next call.
    pub fn undefined_slot(&mut self, layout: Layout) -> ValueId {
        let slot = Aux::Slot(self.func.slots.push(Slot { layout, pinned: false }));
        self.memory_op(Op::VarDef, Ty::Mem, 0, slot, &[]);
        self.op_aux(Op::LocalAddr, Ty::Ptr, 0, slot, &[])
    }

    pub fn zeroed_slot(&mut self, layout: Layout) -> ValueId {
        let address = self.undefined_slot(layout);
        self.memory_op(Op::Zero, Ty::Mem, layout.size as i64, Aux::Layout(layout), &[address]);
        address
    }

    pub fn call(&mut self, callee: Runtime, args: &[ValueId]) -> Args {
        let call = self.memory_op(Op::StaticCall, Ty::Mem, 0, callee.aux(), args);
        callee.sig().result_values().enumerate().map(|(index, (ty, _))| self.result(call, index, ty)).collect()
    }

    pub fn new_block(&mut self) -> BlockId {
        self.func.add_block(self.loc)
    }

    /// Moves the current block's exit to a new block, in which the rest of its values belong.
    pub fn split(&mut self) -> BlockId {
        let rest = self.new_block();
        self.func.move_exit(self.block, rest);
        self.func[self.block].loc = self.loc;
        rest
    }

    pub fn enter(&mut self, block: BlockId) {
        self.block = block;
    }

    pub fn jump(&mut self, target: BlockId) {
        self.func.add_edge(self.block, target);
    }

    pub fn branch(&mut self, condition: ValueId, likely: Likely, targets: [BlockId; 2]) {
        self.func[self.block].set_exit(BlockKind::If, &[condition]);
        self.func[self.block].likely = likely;
        targets.into_iter().for_each(|target| self.jump(target));
    }

    /// Runs `arm` with true or with false, as `condition` says, and merges what the two give.
    pub fn choose(&mut self, condition: ValueId, likely: Likely, arm: impl FnMut(&mut Self, bool) -> Args) -> Args {
        let (join, arms) = (self.split(), [self.new_block(), self.new_block()]);
        self.branch(condition, likely, arms);
        self.merge(arms, join, arm)
    }

    /// Has `arm` fill two blocks, the first with true, and goes on in `join` with the phis of what it gives.
    pub fn merge(&mut self, arms: [BlockId; 2], join: BlockId, mut arm: impl FnMut(&mut Self, bool) -> Args) -> Args {
        let memory = self.memory;
        let [yes, no] = arms.map(|block| {
            (self.block, self.memory) = (block, memory);
            let mut results = arm(self, block == arms[0]);
            results.push(self.memory);
            self.jump(join);
            results
        });
        self.block = join;
        let mut merged: Args =
            yes.iter().zip(&no).map(|(&yes, &no)| self.op(Op::Phi, self.func[yes].ty, &[yes, no])).collect();
        self.memory = merged.pop().expect("memory is merged last");
        merged
    }

    /// Runs `then` only if `condition` holds.
    pub fn when(&mut self, condition: ValueId, likely: Likely, mut then: impl FnMut(&mut Self)) {
        self.choose(condition, likely, |editor, holds| {
            if holds {
                then(editor);
            }
            Args::new()
        });
    }
}
