//! Builds a function in source order, threading memory and turning variables into SSA form.

use std::ops::Range;

use ingot_base::Pos;

use crate::debug::History;
use crate::{
    Args, Aux, BlockId, BlockKind, BoundsKind, Func, Layout, Likely, Loc, Op, Part, Sig, Site, Slot, SlotId, Sym, Ty,
    ValueId, Var, VariableId, Variables, sign_extend,
};

/// After a block is ended, and until the next `switch_to`, code goes to a block that nothing reaches. So a front end
/// need not care whether a statement is reachable.
pub struct Builder {
    pub func: Func,
    /// Given to each new value and branch.
    pub loc: Loc,
    current: Option<BlockId>,
    /// The memory at this point of `current`, once it is known.
    memory: Option<ValueId>,
    variables: Variables,
    memory_var: Var,
    args: Vec<ValueId>,
    history: History,
}

impl Builder {
    pub fn new(sym: Sym, sig: Sig, pos: Pos) -> Builder {
        let (mut func, mut variables) = (Func::new(sym, sig, pos), Variables::with_frame());
        func.values.reserve(32);
        let mut builder = Builder {
            loc: func.loc,
            current: Some(func.entry()),
            func,
            memory: None,
            memory_var: variables.declare(Ty::Mem),
            variables,
            args: Vec::new(),
            history: History::default(),
        };
        builder.memory = Some(builder.op(Op::InitMem, Ty::Mem, &[]));
        for (index, (ty, _)) in sig.param_values().enumerate() {
            let arg = builder.op_aux(Op::Arg, ty, index as i64, Aux::None, &[]);
            builder.args.push(arg);
        }
        builder
    }

    /// For a function whose frame no collector reads.
    pub fn untraced(mut self) -> Builder {
        self.variables.is_untraced = true;
        self
    }

    /// The SSA values of all the parameters.
    pub fn args(&self) -> &[ValueId] {
        &self.args
    }

    /// Adds a field to the closure's record and gives its value. It may be called at any point.
    pub fn capture(&mut self, ty: Ty) -> ValueId {
        let (entry, index) = (self.func.entry(), self.func.captures.len());
        let value = self.func.new_value(entry, self.func.loc, Op::Capture, ty, &[]);
        self.func[value].aux_int = index as i64;
        self.func[entry].values.insert(1 + self.args.len() + index, value);
        self.func.captures.push(ty);
        value
    }

    pub fn set_pos(&mut self, pos: Pos) {
        if self.func.sites[self.loc.site].file != pos.file {
            let site = Site { file: pos.file, inline: None };
            let known = self.func.sites.iter().find(|(_, known)| **known == site).map(|(id, _)| id);
            self.loc.site = known.unwrap_or_else(|| self.func.sites.push(site));
        }
        self.loc.line = pos.line;
        self.loc.col = pos.col.try_into().unwrap_or(u16::MAX);
    }

    pub fn ty(&self, value: ValueId) -> Ty {
        self.func[value].ty
    }

    pub fn op(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        let block = self.current();
        self.func.append(block, self.loc, op, ty, args)
    }

    pub fn op_aux(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let value = self.op(op, ty, args);
        (self.func[value].aux_int, self.func[value].aux) = (aux_int, aux);
        value
    }

    /// An op that takes memory after `args`. If `ty` is `Mem`, it becomes the current memory.
    pub fn memory_op(&mut self, op: Op, ty: Ty, aux_int: i64, aux: Aux, args: &[ValueId]) -> ValueId {
        let memory = self.memory();
        let value = self.op_aux(op, ty, aux_int, aux, args);
        self.func[value].args.push(memory);
        if ty == Ty::Mem {
            self.memory = Some(value);
        }
        value
    }

    /// Result `index` of an op that writes memory. Nothing but its other results may come between the two.
    pub fn result(&mut self, of: ValueId, index: usize, ty: Ty) -> ValueId {
        self.op_aux(Op::SelectN, ty, index as i64, Aux::None, &[of])
    }

    /// An integer or boolean constant, cut to the width of `ty`.
    pub fn int(&mut self, ty: Ty, value: i64) -> ValueId {
        self.op_aux(Self::constant_op(ty), ty, sign_extend(value, ty), Aux::None, &[])
    }

    pub fn float(&mut self, ty: Ty, value: f64) -> ValueId {
        let rounded = if ty == Ty::F32 { f64::from(value as f32) } else { value };
        self.op_aux(Self::constant_op(ty), ty, rounded.to_bits() as i64, Aux::None, &[])
    }

    pub fn zero(&mut self, ty: Ty) -> ValueId {
        self.op(Self::constant_op(ty), ty, &[])
    }

    /// The op that makes constants of a type. With an `aux_int` of 0, it makes the type's zero.
    pub fn constant_op(ty: Ty) -> Op {
        match ty {
            Ty::Bool => Op::ConstBool,
            Ty::I8 => Op::Const8,
            Ty::I16 => Op::Const16,
            Ty::I32 => Op::Const32,
            Ty::I64 => Op::Const64,
            Ty::F32 => Op::Const32F,
            Ty::F64 => Op::Const64F,
            Ty::Ptr | Ty::RawPtr => Op::ConstNil,
            Ty::V128 | Ty::V256 => Op::VConst,
            Ty::Void | Ty::Mem | Ty::Flags | Ty::Tuple => unreachable!("no constant has type {ty:?}"),
        }
    }

    pub fn address(&mut self, ty: Ty, sym: Sym) -> ValueId {
        self.op_aux(Op::Addr, ty, 0, Aux::Sym(sym), &[])
    }

    pub fn pinned_slot(&mut self, layout: Layout) -> SlotId {
        self.func.slots.push(Slot { layout, pinned: true })
    }

    pub fn slot_address(&mut self, slot: SlotId) -> ValueId {
        self.op_aux(Op::LocalAddr, Ty::Ptr, 0, Aux::Slot(slot), &[])
    }

    /// A new zeroed object, whose home later passes choose: registers, the frame or the heap.
    pub fn alloc(&mut self, layout: Layout) -> ValueId {
        let alloc = self.memory_op(Op::Alloc, Ty::Mem, 0, Aux::Layout(layout), &[]);
        self.result(alloc, 0, Ty::Ptr)
    }

    pub fn offset(&mut self, address: ValueId, offset: i64) -> ValueId {
        if offset == 0 { address } else { self.op_aux(Op::OffPtr, self.ty(address), offset, Aux::None, &[address]) }
    }

    pub fn load(&mut self, ty: Ty, address: ValueId, offset: i64) -> ValueId {
        let address = self.offset(address, offset);
        self.memory_op(if ty.is_vector() { Op::VLoad } else { Op::Load }, ty, 0, Aux::None, &[address])
    }

    pub fn store(&mut self, address: ValueId, offset: i64, value: ValueId) {
        let address = self.offset(address, offset);
        let op = if self.ty(value).is_vector() { Op::VStore } else { Op::Store };
        self.memory_op(op, Ty::Mem, self.ty(value).size() as i64, Aux::None, &[address, value]);
    }

    /// Copies an object. The two places are the same or do not overlap.
    pub fn copy(&mut self, layout: Layout, to: ValueId, from: ValueId) {
        self.memory_op(Op::Move, Ty::Mem, layout.size as i64, Aux::Layout(layout), &[to, from]);
    }

    pub fn clear(&mut self, layout: Layout, address: ValueId) {
        self.memory_op(Op::Zero, Ty::Mem, layout.size as i64, Aux::Layout(layout), &[address]);
    }

    pub fn nil_check(&mut self, address: ValueId) {
        self.memory_op(Op::NilCheck, Ty::Void, 0, Aux::None, &[address]);
    }

    pub fn bounds_check(&mut self, kind: BoundsKind, signed: bool, x: ValueId, y: ValueId) {
        self.memory_op(Op::BoundsCheck, Ty::Void, kind.encode(signed), Aux::None, &[x, y]);
    }

    /// A call of any kind, whose `aux` holds the signature. Gives the SSA values of all the results.
    pub fn call_op(&mut self, op: Op, aux_int: i64, aux: Aux, args: &[ValueId]) -> Args {
        let call = self.memory_op(op, Ty::Mem, aux_int, aux, args);
        let sig = aux.sig().expect("a call has a signature");
        sig.result_values().enumerate().map(|(index, (ty, _))| self.result(call, index, ty)).collect()
    }

    pub fn call(&mut self, callee: Sym, sig: Sig, args: &[ValueId]) -> Args {
        self.call_op(Op::StaticCall, 0, Aux::Call(callee, sig), args)
    }

    /// A block all of whose predecessors will be ended before it is started.
    pub fn block(&mut self) -> BlockId {
        self.func.add_block(self.loc)
    }

    /// A block that later code may jump back to: the head of a loop, or a label.
    pub fn open_block(&mut self) -> BlockId {
        let block = self.block();
        self.variables.keep_open(block);
        self.history.add_loop_head(block);
        block
    }

    /// Starts `block`. If the current one is not ended, it falls through to it.
    pub fn switch_to(&mut self, block: BlockId) {
        self.jump(block);
        self.current = Some(block);
    }

    /// Whether the last block was ended and no other started.
    pub fn is_ended(&self) -> bool {
        self.current.is_none()
    }

    pub fn current(&mut self) -> BlockId {
        *self.current.get_or_insert_with(|| self.func.add_block(self.loc))
    }

    pub fn jump(&mut self, target: BlockId) {
        if !self.is_ended() {
            self.end(BlockKind::Plain, &[], &[target]);
        }
    }

    pub fn branch(&mut self, condition: ValueId, yes: BlockId, no: BlockId, likely: Likely) {
        let block = self.end(BlockKind::If, &[condition], &[yes, no]);
        self.func[block].likely = likely;
    }

    pub fn ret(&mut self, results: &[ValueId]) {
        let result = self.memory_op(Op::MakeResult, Ty::Mem, 0, Aux::None, results);
        self.end(BlockKind::Ret, &[result], &[]);
    }

    /// Ends the block after a call that does not return.
    pub fn exit(&mut self) {
        let memory = self.memory();
        self.end(BlockKind::Exit, &[memory], &[]);
    }

    pub fn end(&mut self, kind: BlockKind, controls: &[ValueId], succs: &[BlockId]) -> BlockId {
        let block = self.current();
        self.func[block].set_exit(kind, controls);
        self.func[block].loc = self.loc;
        for &succ in succs {
            self.func.add_edge(block, succ);
        }
        if let Some(memory) = self.memory.take() {
            self.variables.assign(block, self.memory_var, memory);
        }
        self.current = None;
        block
    }

    pub fn declare(&mut self, ty: Ty) -> Var {
        self.variables.declare(ty)
    }

    pub fn assign(&mut self, var: Var, value: ValueId) {
        let block = self.current();
        self.variables.assign(block, var, value);
        self.history.assign(&self.func, block, var, value);
    }

    /// Tells a debugger that on these lines `value` is a part of a variable or, with no part, its address.
    pub fn bind(&mut self, variable: VariableId, part: Option<Part>, lines: Range<u32>, value: ValueId) {
        self.history.bind(&mut self.func, variable, part, lines, value);
    }

    /// Tells a debugger that a part of a variable is whatever `var` holds.
    pub fn follow(&mut self, variable: VariableId, part: Part, var: Var) {
        self.history.follow(variable, part, var);
    }

    pub fn read(&mut self, var: Var) -> ValueId {
        let block = self.current();
        self.variables.read(&mut self.func, block, var)
    }

    pub fn memory(&mut self) -> ValueId {
        let memory = self.memory.unwrap_or_else(|| self.read(self.memory_var));
        *self.memory.insert(memory)
    }

    /// Gives the function, without unreachable blocks, copies or needless phis. Every reachable block must be ended.
    pub fn finish(mut self) -> Func {
        // Removing edges makes new chains of single predecessors, which are sound to follow now that all are known.
        self.func.remove_unreachable();
        let phis = self.variables.finish(&mut self.func);
        self.func.remove_trivial_phis();
        self.func.remove_copies();
        self.history.finish(&mut self.func, phis);
        self.func
    }
}
