//! From ingot's SSA to Cranelift's: blocks, calls and addresses. Phis become parameters of blocks, and memory, which
//! the order of the instructions implies there, has no value.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::SecondaryMap;
use ingot_base::Diagnostic;
use ingot_ssa::{Aux, BlockId, BlockKind, Edge, Func, Loc, Op, Passing, Sig, SlotId, Sym, Ty, ValueId};
use rustc_hash::FxHashMap;

/// What the numbers in a Cranelift function stand for.
#[derive(Default)]
pub(crate) struct Translated {
    /// By external name.
    pub symbols: Vec<Sym>,
    /// By source location.
    pub locs: Vec<Loc>,
}

pub(crate) struct Translator<'a> {
    pub func: &'a Func,
    pub cursor: FuncCursor<'a>,
    /// A value's results: one, a pair, or those of a call.
    values: SecondaryMap<ValueId, [Option<ir::Value>; 2]>,
    blocks: SecondaryMap<BlockId, Option<ir::Block>>,
    slots: SecondaryMap<SlotId, Option<ir::StackSlot>>,
    names: FxHashMap<Sym, ir::ExternalName>,
    translated: Translated,
}

pub(crate) fn machine_type(ty: Ty) -> ir::Type {
    match ty {
        Ty::Bool | Ty::I8 => types::I8,
        Ty::I16 => types::I16,
        Ty::I32 => types::I32,
        Ty::F32 => types::F32,
        Ty::F64 => types::F64,
        _ => types::I64,
    }
}

fn signature(sig: Sig) -> Option<ir::Signature> {
    let list = |params: &[ingot_ssa::Param]| -> Option<Vec<ir::AbiParam>> {
        let scalar = |param: &ingot_ssa::Param| match &param.passing {
            Passing::Parts { parts, .. } => Some(ir::AbiParam::new(machine_type(parts.first()?.ty))),
            Passing::Memory(_) => None,
        };
        params.iter().map(scalar).collect()
    };
    Some(ir::Signature { params: list(&sig.params)?, returns: list(&sig.results)?, call_conv: CallConv::SystemV })
}

pub(crate) fn translate(func: &Func, into: &mut ir::Function) -> Result<Translated, Diagnostic> {
    let lacks =
        |loc, what: &str| Diagnostic::new(func.pos(loc), format_args!("{what}: Cranelift has no form for this"));
    into.signature = signature(func.sig).ok_or_else(|| lacks(func.loc, "a record on the stack"))?;
    let (values, blocks, slots, names, translated) = Default::default();
    let mut translator = Translator { func, cursor: FuncCursor::new(into), values, blocks, slots, names, translated };
    let order = func.reverse_postorder();
    order.iter().for_each(|&block| translator.declare_block(block));
    for &block in &order {
        let start = translator.block(block);
        translator.cursor.func.layout.append_block(start);
        translator.cursor.goto_bottom(start);
        for &id in &func[block].values {
            translator.set_loc(func[id].loc);
            translator.value(id).ok_or_else(|| lacks(func[id].loc, func[id].op.name()))?;
        }
        translator.set_loc(func[block].loc);
        translator.exit(block);
    }
    Ok(translator.translated)
}

impl Translator<'_> {
    pub fn get(&self, value: ValueId) -> ir::Value {
        self.values[self.func.resolve(value)][0].expect("a value is translated before its uses")
    }

    fn block(&self, block: BlockId) -> ir::Block {
        self.blocks[block].expect("a reachable block is declared")
    }

    /// The arguments that are not memory.
    fn operands(&self, values: &[ValueId]) -> Vec<ir::Value> {
        values.iter().filter(|&&value| self.func[value].ty.size() != 0).map(|&value| self.get(value)).collect()
    }

    fn phis(&self, block: BlockId) -> impl Iterator<Item = ValueId> + use<'_> {
        let values = self.func[block].values.iter().copied();
        let leading = values.take_while(|&value| matches!(self.func[value].op, Op::Phi | Op::Copy));
        leading.filter(|&value| self.func[value].op == Op::Phi && self.func[value].ty != Ty::Mem)
    }

    fn declare_block(&mut self, id: BlockId) {
        let block = self.cursor.func.dfg.make_block();
        self.blocks[id] = Some(block);
        if id == self.func.entry() {
            self.func
                .sig
                .param_values()
                .for_each(|(ty, _)| _ = self.cursor.func.dfg.append_block_param(block, machine_type(ty)));
        }
        for phi in self.phis(id).collect::<Vec<_>>() {
            self.values[phi][0] = Some(self.cursor.func.dfg.append_block_param(block, machine_type(self.func[phi].ty)));
        }
    }

    fn set_loc(&mut self, loc: Loc) {
        let locs = &mut self.translated.locs;
        if locs.last() != Some(&loc) {
            self.cursor.set_srcloc(ir::SourceLoc::new(locs.len() as u32));
            locs.push(loc);
        }
    }

    fn name(&mut self, sym: Sym) -> ir::ExternalName {
        let name = self.names.entry(sym).or_insert_with(|| {
            let name = ir::UserExternalName::new(0, self.translated.symbols.len() as u32);
            self.translated.symbols.push(sym);
            ir::ExternalName::User(self.cursor.func.declare_imported_user_function(name))
        });
        name.clone()
    }

    /// `None` if there is no translation.
    fn value(&mut self, id: ValueId) -> Option<()> {
        let value = &self.func[id];
        let result = match (value.op, value.aux) {
            (Op::Phi | Op::Copy | Op::InitMem | Op::MakeResult | Op::VarDef, _) => return Some(()),
            (Op::Arg, _) => self.cursor.func.dfg.block_params(self.block(value.block))[value.aux_int as usize],
            (Op::SelectN | Op::Select0 | Op::Select1, _) => {
                self.values[self.func.arg(id, 0)][value.aux_int as usize + usize::from(value.op == Op::Select1)]?
            }
            (Op::StaticCall | Op::IndirectCall, _) => return self.call(id),
            (Op::Addr | Op::ThreadAddr, Aux::Sym(sym)) => {
                let (name, tls) = (self.name(sym), value.op == Op::ThreadAddr);
                let symbol = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls };
                let symbol = self.cursor.func.create_global_value(symbol);
                if tls {
                    self.cursor.ins().tls_value(types::I64, symbol)
                } else {
                    self.cursor.ins().symbol_value(types::I64, symbol)
                }
            }
            (Op::LocalAddr, Aux::Slot(slot)) => {
                let layout = self.func.slots[slot].layout;
                let data = ir::StackSlotData::new(
                    ir::StackSlotKind::ExplicitSlot,
                    layout.size as u32,
                    layout.align.ilog2() as u8,
                );
                let slot = *self.slots[slot].get_or_insert_with(|| self.cursor.func.create_sized_stack_slot(data));
                self.cursor.ins().stack_addr(types::I64, slot, 0)
            }
            (Op::Store | Op::Move | Op::Zero, _) => {
                self.write(value);
                return Some(());
            }
            (Op::Load, _) => self.load(machine_type(value.ty), self.get(value.args[0]), 0),
            _ if value.ty == Ty::Tuple => {
                self.values[id] = self.pair(value.op, &self.operands(&value.args))?.map(Some);
                return Some(());
            }
            _ => self.arithmetic(value, &self.operands(&value.args))?,
        };
        self.values[id][0] = Some(result);
        Some(())
    }

    fn call(&mut self, id: ValueId) -> Option<()> {
        let (value, args) = (&self.func[id], self.operands(&self.func[id].args));
        let signature = self.cursor.func.import_signature(signature(value.aux.sig()?)?);
        let call = match value.aux.sym() {
            Some(callee) => {
                let data = ir::ExtFuncData { name: self.name(callee), signature, colocated: true, patchable: false };
                let callee = self.cursor.func.import_function(data);
                self.cursor.ins().call(callee, &args)
            }
            None => self.cursor.ins().call_indirect(signature, args[0], &args[1..]),
        };
        let results = self.cursor.func.dfg.inst_results(call);
        self.values[id] = [0, 1].map(|index| results.get(index).copied());
        Some(())
    }

    fn edge(&self, edge: Edge) -> (ir::Block, Vec<BlockArg>) {
        let args = self.phis(edge.block).map(|phi| self.get(self.func[phi].args[edge.index as usize]).into());
        (self.block(edge.block), args.collect())
    }

    fn exit(&mut self, id: BlockId) {
        let block = &self.func[id];
        let edges: Vec<_> = block.succs.iter().map(|&edge| self.edge(edge)).collect();
        match (block.kind, &edges[..]) {
            (BlockKind::Plain, [(to, args)]) => self.cursor.ins().jump(*to, args),
            (BlockKind::If, [(yes, yes_args), (no, no_args)]) => {
                let condition = self.get(block.controls[0]);
                self.cursor.ins().brif(condition, *yes, yes_args, *no, no_args)
            }
            (BlockKind::JumpTable, [(first, first_args), ..]) => {
                let (index, dfg) = (self.get(block.controls[0]), &mut self.cursor.func.dfg);
                let default = dfg.block_call(*first, first_args);
                let table: Vec<_> = edges.iter().map(|(to, args)| dfg.block_call(*to, args)).collect();
                let table = self.cursor.func.create_jump_table(ir::JumpTableData::new(default, &table));
                let index = self.cursor.ins().ireduce(types::I32, index);
                self.cursor.ins().br_table(index, table)
            }
            (BlockKind::Ret, _) => {
                let results = self.operands(&self.func[self.func.resolve(block.controls[0])].args);
                self.cursor.ins().return_(&results)
            }
            _ => self.cursor.ins().trap(ir::TrapCode::unwrap_user(1)),
        };
    }
}
