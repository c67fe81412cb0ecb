//! Builds a function from its parsed text, filling in what the text leaves out.

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_base::{Diagnostic, Pos};
use ingot_ops::Operand as Kind;
use rustc_hash::FxHashMap;

use super::constant_bits;
use super::explain::respell;
use super::implied::{implied_type, operand_type};
use super::lexer::Parsed;
use super::parse::{BlockText, Branch, FuncText, Mention, Operand, Operation, Statement};
use crate::verify::counted;
use crate::{
    Args, Aux, BlockId, BlockKind, Builder, CType, Edge, Fault, Func, LayoutData, Loc, Module, Op, Prototype, Symbol,
    Ty, Value, ValueId, verify, word_align,
};

/// The value, or else the block, that has an operand.
pub(super) type User = Result<ValueId, BlockId>;

struct Assembler<'a> {
    module: &'a Module,
    func: Func,
    names: FxHashMap<&'a str, ValueId>,
    /// The operands that are names, with their places among their users' operands.
    mentions: Vec<(User, usize, Mention<'a>)>,
    /// The same for those that are constants.
    literals: Vec<(User, usize, Mention<'a>)>,
    /// The addresses of the slots and symbols that are named as operands.
    addresses: Vec<ValueId>,
    /// The values whose types follow from their operands.
    untyped: Vec<(ValueId, Pos)>,
    /// The calls whose signatures follow from their operands.
    variadic_calls: Vec<ValueId>,
    /// The memory at the end of each block so far, if the text leaves memory out.
    memories: Option<SecondaryMap<BlockId, Option<ValueId>>>,
    /// Where each value is written, whatever position the text states for it.
    places: SecondaryMap<ValueId, Option<Pos>>,
}

pub(super) fn assemble<'a>(text: FuncText<'a>, module: &'a Module) -> Parsed<Func> {
    let FuncText { func, params, slots, blocks, pos, .. } = text;
    let mut statements = blocks.iter().flat_map(|block| &block.statements);
    let memories = statements.all(|statement| statement.operation.op != Op::InitMem).then(SecondaryMap::new);
    let (names, mentions, literals, addresses, untyped, variadic_calls, places) = Default::default();
    let mut assembler =
        Assembler { module, func, names, mentions, literals, addresses, untyped, variadic_calls, memories, places };
    assembler.connect(&blocks)?;
    assembler.add_inputs(&params, pos)?;
    for (name, slot) in slots {
        let address = assembler.add_to_entry(Op::LocalAddr, Aux::Slot(slot));
        define(&mut assembler.names, name, address)?;
    }
    for (index, block) in blocks.iter().enumerate() {
        let id = BlockId::new(index);
        block.statements.iter().try_for_each(|statement| assembler.statement(id, statement))?;
        block.branch.iter().try_for_each(|branch| assembler.branch(id, branch))?;
    }
    assembler.resolve_names()?;
    assembler.resolve_types()?;
    assembler.finish(&blocks, pos)
}

fn undefined((name, pos): Mention) -> Diagnostic {
    Diagnostic::new(pos, format!("`{name}` is not defined"))
}

/// The verifier would count the memory, which this text leaves out.
fn wrong_count(&Operation { op, ref operands, pos, .. }: &Operation) -> Diagnostic {
    let info = op.info();
    let (bound, least) =
        if info.variadic.is_some() { ("at least ", info.args.len() - 2) } else { ("", info.args.len() - 1) };
    Diagnostic::new(pos, format!("{op}: expected {bound}{}, found {}", counted(least, "argument"), operands.len()))
}

fn define<'a, T>(table: &mut FxHashMap<&'a str, T>, (name, pos): Mention<'a>, meaning: T) -> Parsed<()> {
    match table.insert(name, meaning) {
        Some(_) if name != "_" => Err(Diagnostic::new(pos, format!("`{name}` is defined twice"))),
        _ => Ok(()),
    }
}

impl<'a> Assembler<'a> {
    fn connect(&mut self, blocks: &[BlockText<'a>]) -> Parsed<()> {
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

    /// An address, which may be used anywhere. It goes first in the entry once the text's own values are all there.
    fn add_to_entry(&mut self, op: Op, aux: Aux) -> ValueId {
        let address = self.func.new_value(self.func.entry(), self.func.loc, op, Ty::Ptr, &[]);
        self.func[address].aux = aux;
        self.addresses.push(address);
        address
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
            let result = self.result(value, index, operation);
            define(&mut self.names, name, result)?;
        }
        Ok(())
    }

    /// Reads a result of an op that writes memory.
    fn result(&mut self, source: ValueId, index: usize, operation: &Operation) -> ValueId {
        let &Value { block, loc, aux, .. } = &self.func[source];
        let declared = aux.sig().and_then(|sig| sig.result_values().nth(index).map(|(ty, _)| ty));
        let result = self.func.append(block, loc, Op::SelectN, declared.or(operation.ty).unwrap_or(Ty::Ptr), &[source]);
        self.func[result].aux_int = index as i64;
        self.places[result] = Some(operation.pos);
        result
    }

    /// Makes the nested operands, leaves the named ones pending, and holds places for the constants.
    fn operands(&mut self, block: BlockId, operands: &[Operand<'a>], loc: Loc) -> Parsed<Args> {
        let make = |operand: &Operand<'a>| match operand {
            Operand::Name(_) => Ok(ValueId::new(0)),
            Operand::Literal(_) => Ok(self.func.append(block, loc, Op::Invalid, Ty::Void, &[])),
            Operand::Nested(operation) => {
                let value = self.operation(block, operation, loc)?;
                Ok(if self.memory(block) == Some(value) { self.result(value, 0, operation) } else { value })
            }
        };
        operands.iter().map(make).collect()
    }

    fn note_operands(&mut self, user: User, operands: &[Operand<'a>]) {
        for (index, operand) in operands.iter().enumerate() {
            match *operand {
                Operand::Name(name) => self.mentions.push((user, index, name)),
                Operand::Literal(text) => self.literals.push((user, index, text)),
                Operand::Nested(_) => {}
            }
        }
    }

    fn operation(&mut self, block: BlockId, operation: &Operation<'a>, loc: Loc) -> Parsed<ValueId> {
        let (op, info) = (operation.op, operation.op.info());
        let touches_memory = |operand: &Operand| matches!(operand, Operand::Nested(it) if it.op.info().takes_memory);
        if op == Op::Phi && operation.operands.iter().any(touches_memory) {
            return Err(Diagnostic::new(operation.pos, "an op that touches memory cannot be nested in a Phi"));
        }
        // What is nested in a phi cannot come before it in its block.
        let mut args =
            self.operands(if op == Op::Phi { self.func.entry() } else { block }, &operation.operands, loc)?;
        let memory = self.memory(block).filter(|_| info.takes_memory);
        args.extend(memory);
        let writes_memory = memory.is_some() && info.result == Kind::Mem;
        let ty = if writes_memory { Some(Ty::Mem) } else { operation.ty.or(info.result.ty()) };
        let value = self.func.append(block, loc, op, ty.unwrap_or(Ty::Void), &args);
        self.complete_aux(value, operation)?;
        self.note_operands(Ok(value), &operation.operands);
        if memory.is_some() && !info.accepts_count(args.len()) {
            return Err(wrong_count(operation));
        }
        self.places[value] = Some(operation.pos);
        if ty.is_none() {
            self.untyped.push((value, operation.pos));
        }
        if let Some(memories) = self.memories.as_mut().filter(|_| writes_memory) {
            memories[block] = Some(value);
        }
        Ok(value)
    }

    /// A block of memory needs only a size or a layout, and a declared function only its name.
    fn complete_aux(&mut self, id: ValueId, operation: &Operation) -> Parsed<()> {
        let value = &mut self.func[id];
        (value.aux_int, value.aux) = (operation.aux_int.unwrap_or(0), operation.aux);
        match (value.op, value.aux, operation.aux_int) {
            (Op::Move | Op::Zero, Aux::Layout(layout), None) => value.aux_int = layout.size as i64,
            (Op::Move | Op::Zero, Aux::None, Some(size @ 0..)) => {
                value.aux = Aux::Layout(LayoutData::plain(size as u64, word_align()));
            }
            (Op::StaticCall, Aux::Sym(callee), _) => {
                let unknown = || Diagnostic::new(operation.pos, format!("`{callee}` is not a declared function"));
                let sig = self.module.signature(callee).ok_or_else(unknown)?;
                value.aux = Aux::Call(callee, sig);
                self.variadic_calls.extend(Prototype::of(sig).and_then(|prototype| prototype.fixed).map(|_| id));
            }
            _ => {}
        }
        Ok(())
    }

    fn branch(&mut self, block: BlockId, branch: &Branch<'a>) -> Parsed<()> {
        let mut controls = self.operands(block, &branch.controls, branch.loc)?;
        let mut user = Err(block);
        let takes_memory = matches!(branch.kind, BlockKind::Ret | BlockKind::Exit | BlockKind::Defer);
        controls.extend(self.memory(block).filter(|_| takes_memory));
        if branch.kind == BlockKind::Ret && self.memories.is_some() {
            let result = self.func.append(block, branch.loc, Op::MakeResult, Ty::Mem, &controls);
            self.places[result] = Some(branch.pos);
            (user, controls) = (Ok(result), Args::from_slice(&[result]));
        }
        self.note_operands(user, &branch.controls);
        let block = &mut self.func[block];
        block.set_exit(branch.kind, &controls);
        (block.aux_int, block.likely, block.loc) = (branch.aux_int, branch.likely, branch.loc);
        Ok(())
    }

    fn operand(&mut self, user: User, index: usize) -> &mut ValueId {
        match user {
            Ok(user) => &mut self.func[user].args[index],
            Err(block) => &mut self.func[block].controls[index],
        }
    }

    /// A name that the function does not define is that of a symbol, and stands for its address.
    fn resolve_names(&mut self) -> Parsed<()> {
        for (user, index, name) in std::mem::take(&mut self.mentions) {
            if !self.names.contains_key(name.0) {
                let declaration = self.module.find(Symbol::func(name.0)).ok_or_else(|| undefined(name))?;
                let address = self.add_to_entry(Op::Addr, Aux::Sym(declaration.sym));
                self.names.insert(name.0, address);
            }
            *self.operand(user, index) = self.names[name.0];
        }
        let entry = self.func.entry();
        let values = self.func[entry].values.iter().map(|&value| self.func[value].op);
        let start = values.take_while(|op| matches!(op, Op::InitMem | Op::Arg | Op::Capture)).count();
        self.func[entry].values.splice(start..start, self.addresses.drain(..));
        Ok(())
    }

    fn resolve_types(&mut self) -> Parsed<()> {
        let func = &mut self.func;
        while let Some(&(first, pos)) = self.untyped.first() {
            let before = self.untyped.len();
            self.untyped.retain(|&(value, _)| implied_type(func, value).map(|ty| func[value].ty = ty).is_none());
            if self.untyped.len() == before {
                return Err(Diagnostic::new(pos, format!("this {} needs a type, such as <i64>", func[first].op)));
            }
        }
        for (user, index, literal) in std::mem::take(&mut self.literals) {
            let problem = || Diagnostic::new(literal.1, "this constant needs a type, as in (Const64 [0])");
            let ty = operand_type(&self.func, user, index).ok_or_else(problem)?;
            let constant = *self.operand(user, index);
            let constant = &mut self.func[constant];
            (constant.op, constant.ty, constant.aux_int) = (Builder::constant_op(ty), ty, constant_bits(literal, ty)?);
        }
        let func = &mut self.func;
        for &call in &self.variadic_calls {
            let Aux::Call(callee, sig) = func[call].aux else { continue };
            let mut prototype = Prototype::of(sig).unwrap_or_default();
            let extra = func[call].args.iter().skip(prototype.params.len()).map(|&arg| func[arg].ty);
            prototype.params.extend(extra.filter(|ty| ty.size() != 0).map(CType::Scalar));
            func[call].aux = Aux::Call(callee, prototype.signature());
        }
        for value in func.values.keys() {
            if let (Op::Store, 0, Some(&stored)) = (func[value].op, func[value].aux_int, func[value].args.get(1)) {
                func[value].aux_int = func[stored].ty.size() as i64;
            }
        }
        Ok(())
    }

    /// The verifier's complaint, at its place in the text and with the text's names.
    fn explain(&self, fault: &Fault, blocks: &[BlockText]) -> Diagnostic {
        let block = &blocks[fault.block.index()];
        let pos = match fault.value {
            Some(value) => self.places[value],
            None => block.branch.as_ref().map(|branch| branch.pos),
        };
        let labels = blocks.iter().map(|block| block.label.0);
        let message = respell(&fault.message(), &self.names, labels, self.memories.is_some());
        Diagnostic::new(pos.unwrap_or(block.label.1), message)
    }

    fn finish(mut self, blocks: &[BlockText], pos: Pos) -> Parsed<Func> {
        let func = &mut self.func;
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
        verify(&self.func).map_err(|fault| self.explain(&fault, blocks))?;
        let mut func = self.func;
        // The verifier does not vouch for these blocks.
        func.remove_unreachable();
        if self.memories.is_some() {
            func.remove_trivial_phis();
            func.remove_copies();
        }
        Ok(func)
    }
}
