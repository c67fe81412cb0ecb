//! Changes a finished function. [`Builder`] makes a new one.
//!
//! An editor only ever adds to the end of a block's list. To insert in the middle, take the list out, and put each old
//! value back in its turn.

use cranelift_entity::packed_option::ReservedValue;

use crate::{
    Args, Aux, BlockId, BlockKind, Builder, Func, Layout, Likely, Loc, Op, Slot, Sym, Ty, ValueId, sign_extend,
};

pub struct Editor<'a> {
    pub func: &'a mut Func,
    /// Where new values go.
    pub block: BlockId,
    pub loc: Loc,
    /// What the next new value reads or changes. It names no value until it is set, or [`Editor::stand_at`] sets it.
    pub memory: ValueId,
}

/// Where it stands.
impl<'a> Editor<'a> {
    pub fn new(func: &'a mut Func, block: BlockId, loc: Loc) -> Self {
        Editor { func, block, loc, memory: ValueId::reserved_value() }
    }

    /// In the block of `value`, and at its position in the source.
    pub fn for_value(func: &'a mut Func, value: ValueId) -> Self {
        let (block, loc) = (func[value].block, func[value].loc);
        Editor::new(func, block, loc)
    }

    /// Empties `block` and gives its values, each of which the caller must [`Editor::keep`] in turn unless it is to go.
    pub fn open(func: &'a mut Func, block: BlockId) -> (Self, Vec<ValueId>) {
        let (room, loc) = (Vec::with_capacity(func[block].values.len()), func.loc);
        let values = std::mem::replace(&mut func[block].values, room);
        (Editor::new(func, block, loc), values)
    }

    /// Opens each block, and runs `edit` at each of its values. Leaves no copies.
    pub fn visit(func: &mut Func, mut edit: impl FnMut(&mut Editor, ValueId)) {
        for position in 0..func.order.len() {
            let (mut editor, values) = Editor::open(func, func.order[position]);
            for value in values {
                editor.stand_at(value);
                edit(&mut editor, value);
            }
        }
        func.remove_copies();
    }

    /// Puts what `make` makes before all else that the function does. It may replace any value by a copy of those.
    pub fn at_start<R>(func: &mut Func, make: impl FnOnce(&mut Editor) -> R) -> R {
        let (mut editor, values) = Editor::open(func, func.entry());
        editor.memory = editor.op(Op::InitMem, Ty::Mem, &[]);
        let made = make(&mut editor);
        for value in values {
            if editor.func[value].op == Op::InitMem { editor.replace(value, editor.memory) } else { editor.keep(value) }
        }
        made
    }

    /// As `at_start`, but what the function receives stays first.
    pub fn after_inputs<R>(func: &mut Func, make: impl FnOnce(&mut Editor) -> R) -> R {
        let (mut editor, values) = Editor::open(func, func.entry());
        let is_input = |&&id: &&ValueId| matches!(editor.func[id].op, Op::InitMem | Op::Arg | Op::Capture);
        let (inputs, rest) = values.split_at(values.iter().take_while(is_input).count());
        // The users of the first memory keep their operand, which comes to mean the memory after what is made.
        let first = *inputs.iter().find(|&&id| editor.func[id].op == Op::InitMem).expect("memory is an input");
        editor.memory = editor.op(Op::InitMem, Ty::Mem, &[]);
        inputs.iter().filter(|&&id| id != first).for_each(|&id| editor.keep(id));
        let made = make(&mut editor);
        editor.replace(first, editor.memory);
        rest.iter().for_each(|&id| editor.keep(id));
        made
    }

    /// New values get the position of `value`, and its memory if it takes one.
    pub fn stand_at(&mut self, value: ValueId) {
        let value = &self.func[value];
        self.loc = value.loc;
        if value.op.info().takes_memory {
            self.memory = value.last_arg();
        }
    }

    /// Lists an old value next.
    pub fn keep(&mut self, value: ValueId) {
        self.func[value].block = self.block;
        self.func[self.block].values.push(value);
    }

    /// Lists `old` next, as a copy of `new`.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        self.func.replace(old, new);
        self.keep(old);
    }
}

/// New values.
impl Editor<'_> {
    pub fn ty(&self, value: ValueId) -> Ty {
        self.func[value].ty
    }

    pub fn op(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.func.append(self.block, self.loc, op, ty, args)
    }

    pub fn op_aux(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let value = self.op(op, ty, args);
        (self.func[value].aux_int, self.func[value].aux) = (aux_int, aux);
        value
    }

    /// An op that takes memory after `args`. If `ty` is `Mem`, it becomes the current memory.
    pub fn memory_op(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let value = self.op_aux(op, ty, aux_int, aux, args);
        self.func[value].args.push(self.memory);
        if ty == Ty::Mem {
            self.memory = value;
        }
        value
    }

    /// Result `index` of an op that writes memory. Nothing but its other results may come between the two.
    pub fn result(&mut self, of: ValueId, index: usize, ty: Ty) -> ValueId {
        self.op_aux(Op::SelectN, ty, index as i64, Aux::None, &[of])
    }

    /// An integer cut to the width of `ty`, a truth value, or the zero of any scalar type.
    pub fn constant(&mut self, ty: Ty, number: i64) -> ValueId {
        self.op_aux(Builder::constant_op(ty), ty, sign_extend(number, ty), Aux::None, &[])
    }

    pub fn address(&mut self, ty: Ty, sym: Sym) -> ValueId {
        self.op_aux(Op::Addr, ty, 0, Aux::Sym(sym), &[])
    }

    pub fn offset(&mut self, address: ValueId, offset: u64) -> ValueId {
        self.signed_offset(address, offset as i64)
    }

    pub fn signed_offset(&mut self, address: ValueId, offset: i64) -> ValueId {
        if offset == 0 { address } else { self.op_aux(Op::OffPtr, self.ty(address), offset, Aux::None, &[address]) }
    }

    pub fn load(&mut self, ty: Ty, address: ValueId, offset: u64) -> ValueId {
        let address = self.offset(address, offset);
        self.memory_op(Op::Load, ty, 0, Aux::None, &[address])
    }

    pub fn store(&mut self, address: ValueId, offset: u64, value: ValueId) {
        let address = self.offset(address, offset);
        self.memory_op(Op::Store, Ty::Mem, self.ty(value).size() as i64, Aux::None, &[address, value]);
    }

    /// Copies an object. The two places are the same or do not overlap.
    pub fn copy(&mut self, layout: Layout, to: ValueId, from: ValueId) {
        self.memory_op(Op::Move, Ty::Mem, layout.size as i64, Aux::Layout(layout), &[to, from]);
    }

    /// The address, of type `ty`, of a new zeroed object that has no home yet.
    pub fn alloc(&mut self, ty: Ty, layout: Layout) -> ValueId {
        let alloc = self.memory_op(Op::Alloc, Ty::Mem, 0, Aux::Layout(layout), &[]);
        self.result(alloc, 0, ty)
    }

    /// The address of a new slot, whose pointers the caller must set before the next call.
    pub fn undefined_slot(&mut self, ty: Ty, layout: Layout) -> ValueId {
        let slot = Aux::Slot(self.func.slots.push(Slot { layout, pinned: false }));
        self.memory_op(Op::VarDef, Ty::Mem, 0, slot, &[]);
        self.op_aux(Op::LocalAddr, ty, 0, slot, &[])
    }

    pub fn zeroed_slot(&mut self, ty: Ty, layout: Layout) -> ValueId {
        let address = self.undefined_slot(ty, layout);
        self.memory_op(Op::Zero, Ty::Mem, layout.size as i64, Aux::Layout(layout), &[address]);
        address
    }
}

/// New branches, in the middle of a block that has been opened.
impl Editor<'_> {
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
        for target in targets {
            self.jump(target);
        }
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
