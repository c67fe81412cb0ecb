//! Builds a function from its parsed text, filling in what the text leaves out.

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_base::{Diagnostic, Pos};
use ingot_ops::Operand as Kind;
use rustc_hash::FxHashMap;

use super::lexer::Parsed;
use super::parse::{BlockText, Branch, Mention, Operand, Operation, Statement};
use crate::{Args, BlockId, BlockKind, Edge, Func, Loc, Op, Ty, ValueId, verify};

struct Assembler<'a> {
    func: Func,
    names: FxHashMap<&'a str, ValueId>,
    /// The operands that are names: the value or block that has them, and their place.
    mentions: Vec<(Result<ValueId, BlockId>, usize, Mention<'a>)>,
    /// The values whose types follow from their operands.
    untyped: Vec<(ValueId, Pos)>,
    /// The memory at the end of each block so far, if the text leaves memory out.
    memories: Option<SecondaryMap<BlockId, Option<ValueId>>>,
}

pub(super) fn assemble<'a>(func: Func, params: &[Option<&'a str>], blocks: &[BlockText<'a>], end: Pos) -> Parsed<Func> {
    let mut statements = blocks.iter().flat_map(|block| &block.statements);
    let memories = statements.all(|statement| statement.operation.op != Op::InitMem).then(SecondaryMap::new);
    let mut assembler = Assembler { func, names: FxHashMap::default(), mentions: vec![], untyped: vec![], memories };
    assembler.connect(blocks, end)?;
    assembler.add_inputs(params, end)?;
    for (index, block) in blocks.iter().enumerate() {
        let id = BlockId::new(index);
        block.statements.iter().try_for_each(|statement| assembler.statement(id, statement))?;
        block.branch.iter().try_for_each(|branch| assembler.branch(id, branch))?;
    }
    assembler.resolve()?;
    assembler.finish(end)
}

fn undefined((name, pos): Mention) -> Diagnostic {
    Diagnostic::new(pos, format!("`{name}` is not defined"))
}

fn define<'a, T>(table: &mut FxHashMap<&'a str, T>, (name, pos): Mention<'a>, meaning: T) -> Parsed<()> {
    match table.insert(name, meaning) {
        Some(_) if name != "_" => Err(Diagnostic::new(pos, format!("`{name}` is defined twice"))),
        _ => Ok(()),
    }
}

impl<'a> Assembler<'a> {
    fn connect(&mut self, blocks: &[BlockText<'a>], end: Pos) -> Parsed<()> {
        if blocks.last().is_none_or(|last| last.branch.is_none()) {
            return Err(Diagnostic::new(end, "the last block has no end, such as `Ret`"));
        }
        let (func, mut labels) = (&mut self.func, FxHashMap::default());
        for (index, block) in blocks.iter().enumerate() {
            let id = if index == 0 { func.entry() } else { func.add_block(func.loc) };
            define(&mut labels, block.label, id)?;
        }
        let find = |label: Mention| labels.get(label.0).copied().ok_or_else(|| undefined(label));
        for (index, block) in blocks.iter().enumerate() {
            match &block.branch {
                None => func.add_edge(BlockId::new(index), BlockId::new(index + 1)),
                Some(branch) => branch
                    .succs
                    .iter()
                    .try_for_each(|&succ| find(succ).map(|to| func.add_edge(BlockId::new(index), to)))?,
            }
        }
        for (index, block) in blocks.iter().enumerate().filter(|(_, block)| !block.preds.is_empty()) {
            let id = BlockId::new(index);
            let mismatch = || Diagnostic::new(block.label.1, "the predecessors are not the blocks that jump here");
            let mut unplaced = std::mem::take(&mut func[id].preds);
            for &(label, succ_index) in &block.preds {
                let from = find(label)?;
                let is_meant = |edge: &Edge| edge.block == from && succ_index.is_none_or(|index| index == edge.index);
                let edge = unplaced.remove(unplaced.iter().position(is_meant).ok_or_else(mismatch)?);
                func[from].succs[edge.index as usize].index = func[id].preds.len() as u32;
                func[id].preds.push(edge);
            }
            unplaced.is_empty().then_some(()).ok_or_else(mismatch)?;
        }
        Ok(())
    }

    /// Makes the named parameters, and the memory with which each block starts.
    fn add_inputs(&mut self, params: &[Option<&'a str>], pos: Pos) -> Parsed<()> {
        let (func, entry) = (&mut self.func, BlockId::new(0));
        if let Some(memories) = &mut self.memories {
            for block in func.order.clone() {
                let op = if block == entry { Op::InitMem } else { Op::Phi };
                memories[block] = Some(func.append(block, func.loc, op, Ty::Mem, &[]));
            }
        }
        for (index, ((ty, _), name)) in func.sig.get().param_values().zip(params).enumerate() {
            let Some(name) = name else { continue };
            let arg = func.append(entry, func.loc, Op::Arg, ty, &[]);
            func[arg].aux_int = index as i64;
            define(&mut self.names, (name, pos), arg)?;
        }
        Ok(())
    }

    fn memory(&self, block: BlockId) -> Option<ValueId> {
        self.memories.as_ref()?[block]
    }

    fn statement(&mut self, block: BlockId, Statement { names, operation, loc }: &Statement<'a>) -> Parsed<()> {
        let value = self.operation(block, operation, *loc)?;
        if self.memory(block) != Some(value) {
            return names.iter().try_for_each(|&name| define(&mut self.names, name, value));
        }
        for (index, &name) in names.iter().enumerate() {
            let declared = operation.aux.sig().and_then(|sig| sig.result_values().nth(index).map(|(ty, _)| ty));
            let result =
                self.func.append(block, *loc, Op::SelectN, declared.or(operation.ty).unwrap_or(Ty::Ptr), &[value]);
            self.func[result].aux_int = index as i64;
            define(&mut self.names, name, result)?;
        }
        Ok(())
    }

    /// Makes the nested operands, and leaves a placeholder for each named one.
    fn operands(&mut self, block: BlockId, operands: &[Operand<'a>], loc: Loc) -> Parsed<Args> {
        let make = |operand: &Operand<'a>| match operand {
            Operand::Name(_) => Ok(ValueId::new(0)),
            Operand::Nested(operation) => self.operation(block, operation, loc),
        };
        operands.iter().map(make).collect()
    }

    fn note_mentions(&mut self, user: Result<ValueId, BlockId>, operands: &[Operand<'a>]) {
        for (index, operand) in operands.iter().enumerate() {
            if let Operand::Name(name) = *operand {
                self.mentions.push((user, index, name));
            }
        }
    }

    fn operation(&mut self, block: BlockId, operation: &Operation<'a>, loc: Loc) -> Parsed<ValueId> {
        let (op, info) = (operation.op, operation.op.info());
        // What is nested in a phi cannot come before it in its block.
        let mut args =
            self.operands(if op == Op::Phi { self.func.entry() } else { block }, &operation.operands, loc)?;
        let memory = self.memory(block).filter(|_| info.takes_memory);
        args.extend(memory);
        let writes_memory = memory.is_some() && info.result == Kind::Mem;
        let ty = if writes_memory { Some(Ty::Mem) } else { operation.ty.or(info.result.ty()) };
        let value = self.func.append(block, loc, op, ty.unwrap_or(Ty::Void), &args);
        let size =
            operation.aux.layout().filter(|_| matches!(op, Op::Move | Op::Zero)).map(|layout| layout.size as i64);
        (self.func[value].aux_int, self.func[value].aux) = (operation.aux_int.or(size).unwrap_or(0), operation.aux);
        self.note_mentions(Ok(value), &operation.operands);
        if ty.is_none() {
            self.untyped.push((value, operation.pos));
        }
        if let Some(memories) = self.memories.as_mut().filter(|_| writes_memory) {
            memories[block] = Some(value);
        }
        Ok(value)
    }

    fn branch(&mut self, block: BlockId, branch: &Branch<'a>) -> Parsed<()> {
        let mut controls = self.operands(block, &branch.controls, branch.loc)?;
        let mut user = Err(block);
        let takes_memory = matches!(branch.kind, BlockKind::Ret | BlockKind::Exit | BlockKind::Defer);
        controls.extend(self.memory(block).filter(|_| takes_memory));
        if branch.kind == BlockKind::Ret && self.memories.is_some() {
            let result = self.func.append(block, branch.loc, Op::MakeResult, Ty::Mem, &controls);
            (user, controls) = (Ok(result), Args::from_slice(&[result]));
        }
        self.note_mentions(user, &branch.controls);
        let block = &mut self.func[block];
        block.set_exit(branch.kind, &controls);
        (block.aux_int, block.likely, block.loc) = (branch.aux_int, branch.likely, branch.loc);
        Ok(())
    }

    fn resolve(&mut self) -> Parsed<()> {
        let func = &mut self.func;
        for &(user, index, name) in &self.mentions {
            let value = *self.names.get(name.0).ok_or_else(|| undefined(name))?;
            match user {
                Ok(user) => func[user].args[index] = value,
                Err(block) => func[block].controls[index] = value,
            }
        }
        while let Some(&(first, pos)) = self.untyped.first() {
            let before = self.untyped.len();
            self.untyped.retain(|&(value, _)| implied_type(func, value).map(|ty| func[value].ty = ty).is_none());
            if self.untyped.len() == before {
                return Err(Diagnostic::new(pos, format!("this {} needs a type, such as <i64>", func[first].op)));
            }
        }
        for value in func.values.keys() {
            if let (Op::Store, 0, Some(&stored)) = (func[value].op, func[value].aux_int, func[value].args.get(1)) {
                func[value].aux_int = func[stored].ty.size() as i64;
            }
        }
        Ok(())
    }

    fn finish(self, pos: Pos) -> Parsed<Func> {
        let mut func = self.func;
        let locs = func.values.values().map(|value| value.loc).chain(func.blocks.values().map(|block| block.loc));
        let mut locs = locs.chain(func.inlines.values().map(|inline| inline.call)).chain([func.loc]);
        let mut inlines = func.sites.values().filter_map(|site| site.inline);
        if !locs.all(|loc| func.sites.is_valid(loc.site)) || !inlines.all(|inline| func.inlines.is_valid(inline)) {
            return Err(Diagnostic::new(pos, "a position in this function names an undeclared site or inlined call"));
        }
        if let Some(memories) = &self.memories {
            for block in func.order.clone().into_iter().skip(1) {
                let phi = func[block].values[0];
                func[phi].args = func[block].preds.iter().filter_map(|edge| memories[edge.block]).collect();
            }
        }
        verify(&func).map_err(|fault| Diagnostic::new(fault.pos, fault.message()))?;
        if self.memories.is_some() {
            func.remove_unreachable();
            func.remove_trivial_phis();
            func.remove_copies();
        }
        Ok(func)
    }
}

/// A value whose type is still unknown has type `Void`.
fn implied_type(func: &Func, id: ValueId) -> Option<Ty> {
    let value = &func[id];
    let mut known = value.args.iter().map(|&arg| func[arg].ty).filter(|&ty| ty != Ty::Void);
    let source = || value.args.first().map(|&source| &func[source]);
    let index = value.aux_int as usize;
    match value.op {
        Op::Phi | Op::Copy => known.next(),
        Op::CondSelect | Op::OffPtr | Op::AddPtr => source().map(|source| source.ty).filter(|&ty| ty != Ty::Void),
        Op::Arg => func.sig.param_values().nth(index).map(|(ty, _)| ty),
        Op::Capture => func.captures.get(index).copied(),
        Op::SelectN => source()?.aux.sig()?.result_values().nth(index).map(|(ty, _)| ty),
        Op::Select0 | Op::Select1 => source()?.op.info().pair?[usize::from(value.op == Op::Select1)].ty(),
        Op::Itab | Op::ItabType => Some(Ty::RawPtr),
        op => (op.info().result == Kind::Ptr).then_some(Ty::Ptr),
    }
}
