//! Rebuilds a block's list of values, with new ones among the old.

use ingot_ssa::{Aux, BlockId, Func, Layout, LayoutData, Loc, Op, Slot, SlotId, Ty, Value, ValueId};

/// C's pointers may point anywhere and alias anything, and no collector reads them.
pub(crate) const POINTER: Ty = Ty::RawPtr;

pub(crate) struct Editor<'a> {
    pub func: &'a mut Func,
    pub block: BlockId,
    pub loc: Loc,
    /// What the next op that takes memory is given.
    pub memory: ValueId,
}

impl<'a> Editor<'a> {
    /// Runs `edit` on each value in turn, which must [`Editor::keep`] it unless it is to go.
    pub fn visit(func: &'a mut Func, mut edit: impl FnMut(&mut Editor, ValueId)) {
        let (block, loc) = (func.entry(), func.loc);
        let mut editor = Editor { block, loc, memory: func[block].values[0], func };
        for position in 0..editor.func.order.len() {
            editor.block = editor.func.order[position];
            let room = Vec::with_capacity(editor.func[editor.block].values.len());
            for value in std::mem::replace(&mut editor.func[editor.block].values, room) {
                editor.loc = editor.func[value].loc;
                if editor.func[value].op.info().takes_memory {
                    editor.memory = editor.func[value].last_arg();
                }
                edit(&mut editor, value);
            }
        }
        editor.func.remove_copies();
    }

    /// Puts what `make` makes before all else that the function does. It may replace any value by a copy of those.
    pub fn at_start<R>(func: &'a mut Func, make: impl FnOnce(&mut Editor) -> R) -> R {
        let (block, loc) = (func.entry(), func.loc);
        let old = std::mem::take(&mut func[block].values);
        let memory = func.append(block, loc, Op::InitMem, Ty::Mem, &[]);
        let mut editor = Editor { func, block, loc, memory };
        let made = make(&mut editor);
        for value in old {
            if editor.func[value].op == Op::InitMem { editor.replace(value, editor.memory) } else { editor.keep(value) }
        }
        made
    }

    pub fn keep(&mut self, value: ValueId) {
        self.func[self.block].values.push(value);
    }

    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        self.func.replace(old, new);
        self.keep(old);
    }

    pub fn ty(&self, value: ValueId) -> Ty {
        self.func[value].ty
    }

    pub fn add(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let (block, loc) = (self.block, self.loc);
        let value = self.func.values.push(Value { op, ty, aux_int, aux, args: args.into(), block, loc });
        self.keep(value);
        value
    }

    pub fn unary(&mut self, op: Op, ty: Ty, operand: ValueId) -> ValueId {
        self.add(op, ty, 0, Aux::None, &[operand])
    }

    /// An op that writes memory.
    pub fn effect(&mut self, op: Op, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let effect = self.add(op, Ty::Mem, aux_int, aux, args);
        self.func[effect].args.push(std::mem::replace(&mut self.memory, effect));
        effect
    }

    pub fn result(&mut self, of: ValueId, index: usize, ty: Ty) -> ValueId {
        self.add(Op::SelectN, ty, index as i64, Aux::None, &[of])
    }

    pub fn offset(&mut self, address: ValueId, offset: u64) -> ValueId {
        if offset == 0 { address } else { self.add(Op::OffPtr, POINTER, offset as i64, Aux::None, &[address]) }
    }

    pub fn load(&mut self, ty: Ty, address: ValueId, offset: u64) -> ValueId {
        let address = self.offset(address, offset);
        self.add(Op::Load, ty, 0, Aux::None, &[address, self.memory])
    }

    pub fn store(&mut self, address: ValueId, offset: u64, value: ValueId) {
        let address = self.offset(address, offset);
        self.effect(Op::Store, self.ty(value).size() as i64, Aux::None, &[address, value]);
    }

    pub fn copy(&mut self, to: ValueId, from: ValueId, size: u64) {
        self.effect(Op::Move, size as i64, Aux::Layout(LayoutData::plain(size, 1)), &[to, from]);
    }

    /// An object that may yet become scalars.
    pub fn alloc(&mut self, layout: Layout) -> ValueId {
        let alloc = self.effect(Op::Alloc, 0, Aux::Layout(layout), &[]);
        self.result(alloc, 0, POINTER)
    }

    /// The address of a new slot, whose life starts here.
    pub fn slot(&mut self, layout: Layout) -> ValueId {
        let slot: SlotId = self.func.slots.push(Slot { layout, pinned: false });
        self.effect(Op::VarDef, 0, Aux::Slot(slot), &[]);
        self.add(Op::LocalAddr, POINTER, 0, Aux::Slot(slot), &[])
    }
}
