//! Makes a program of a function.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use ingot_base::Pos;
use ingot_ssa::{Abi, Aux, BlockId, BlockKind, Func, Layout, Op, Sig, Sym, Ty, Value, ValueId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::convention::Convention;
use super::frames::{has_frame, may_be_outlived};
use super::runtime::{Contracts, tested_pointers};
use super::{
    Action, Block, Edge, Event, EventKind, Exit, Instruction, Label, Object, ObjectId, ObjectKind, Passed, Program,
    Register, Registers, Side,
};
use crate::meaning::Meaning;
use crate::{Language, Pair};

/// How deep the calls of a module's own functions are written out.
const MAX_DEPTH: usize = 4;
const MAX_REGISTERS: usize = 200_000;

/// Fails with what it has no model of.
pub fn lower(pair: &Pair, side: Side) -> Result<Program, String> {
    let func = pair.funcs[side];
    let program = Program {
        blocks: PrimaryMap::new(),
        types: PrimaryMap::new(),
        own_registers: func.values.len() as u32,
        objects: PrimaryMap::new(),
        homes: SecondaryMap::new(),
        constants: Vec::new(),
        outlived: Vec::new(),
        has_defer: false,
        is_irreducible: false,
        size: 0,
    };
    let (pos, contracts) = (func.pos(func.loc), Contracts::new(pair));
    let convention = pair
        .argument_registers
        .filter(|_| side == Side::After)
        .map(|it| Convention::new(pair.funcs, it))
        .transpose()?;
    let mut lowerer = Lowerer {
        pair,
        side,
        program,
        contracts,
        convention,
        label: Program::ENTRY,
        pos,
        is_open: false,
        displacement: 0,
        depth: 0,
    };
    lowerer.body(func, None)?;
    lowerer.declare_constants();
    // What is unused runs only for its faults. Go's code generator never emits it.
    lowerer.program.finish(side == Side::Before || pair.language == Language::C);
    Ok(lowerer.program)
}

pub(super) struct Lowerer<'a> {
    pub pair: &'a Pair<'a>,
    pub side: Side,
    pub program: Program,
    pub contracts: Contracts,
    pub convention: Option<Convention>,
    /// Where instructions go, and what they are told.
    label: Label,
    pub pos: Pos,
    pub is_open: bool,
    pub displacement: u8,
    depth: usize,
}

/// One copy of a function's body. Its values, blocks and slots are numbered on from these bases.
pub(super) struct Body<'a> {
    pub func: &'a Func,
    registers: usize,
    labels: usize,
    slots: usize,
    /// The results of pairs and of ops of type `Mem`, each with its number.
    parts: FxHashMap<ValueId, SmallVec<[(u32, Register); 2]>>,
    call: Option<Call>,
    /// The pointers that may be compared with nil.
    pub tested: EntitySet<ValueId>,
    /// For the register of each vector of 256 bits, that of its upper half.
    uppers: FxHashMap<Register, Register>,
}

/// The call that a body takes the place of.
struct Call {
    args: Registers,
    captures: Registers,
    /// For each result, the phi that takes it, or where it is copied to.
    results: Registers,
    resumption: Label,
}

impl Body<'_> {
    pub fn register(&self, value: ValueId) -> Register {
        Register::new(self.registers + self.func.resolve(value).index())
    }

    pub fn upper(&self, lower: Register) -> Option<Register> {
        self.uppers.get(&lower).copied()
    }

    pub fn operands(&self, values: &[ValueId]) -> Registers {
        values.iter().filter(|&&arg| self.func[arg].ty != Ty::Mem).map(|&arg| self.register(arg)).collect()
    }

    /// Gives an op of type `Mem` these results.
    pub fn give(&mut self, value: ValueId, results: &[Register]) {
        self.parts.insert(value, (0..).zip(results.iter().copied()).collect());
    }

    fn edge(&self, block: BlockId, index: usize) -> Edge {
        let (func, edge) = (self.func, self.func[block].succs[index]);
        let phis = func[edge.block].values.iter().filter(|&&value| is_phi(&func[value]));
        let moves = phis.map(|&phi| (self.register(phi), self.register(func[phi].args[edge.index as usize])));
        let moves = moves.flat_map(|(phi, input)| [Some((phi, input)), self.upper(phi).zip(self.upper(input))]);
        Edge { to: Label::new(self.labels + edge.block.index()), moves: moves.flatten().collect() }
    }
}

fn is_phi(value: &Value) -> bool {
    value.op == Op::Phi && value.ty != Ty::Mem
}

impl<'a> Lowerer<'a> {
    fn new_label(&mut self) -> Label {
        self.program.blocks.push(Block {
            instructions: Vec::new(),
            exit: Exit::End,
            pos: self.pos,
            origin: None,
            phis: Registers::new(),
            predecessors: 0,
            rank: 0,
            loops: SmallVec::new(),
        })
    }

    fn leave(&mut self, exit: Exit) {
        let block = &mut self.program.blocks[self.label];
        (block.exit, block.pos) = (exit, self.pos);
    }

    pub fn emit(&mut self, action: Action, args: &[Register], results: &[Register]) {
        let (args, results) = (args.into(), results.into());
        let instruction = Instruction {
            action,
            args,
            results,
            pos: self.pos,
            is_open: self.is_open,
            displacement: self.displacement,
        };
        self.program.blocks[self.label].instructions.push(instruction);
    }

    pub fn make(&mut self, action: Action, ty: Ty, args: &[Register]) -> Register {
        let result = self.program.types.push(ty);
        self.emit(action, args, &[result]);
        result
    }

    /// A generic op, whose memory is left out.
    pub fn op(&mut self, op: Op, ty: Ty, aux_int: i64, args: &[Register]) -> Register {
        let mut types: SmallVec<[Ty; 4]> = args.iter().map(|&arg| self.program.types[arg]).collect();
        types.extend(op.info().takes_memory.then_some(Ty::Mem));
        let meaning = Meaning::of(op.info(), false, &types, ty).expect("the op has a meaning");
        let mut operands = Registers::from_iter(meaning.takes_address().then(|| self.number(0)));
        operands.extend_from_slice(args);
        self.make(Action::Compute(meaning, aux_int), ty, &operands)
    }

    pub fn number(&mut self, number: i64) -> Register {
        self.op(Op::Const64.for_words(), Ty::word(), number, &[])
    }

    pub fn symbol(&mut self, sym: Sym) -> Register {
        self.make(Action::Symbol(sym), Ty::Ptr, &[])
    }

    pub fn create(&mut self, size: u64, descriptor: Option<Sym>) -> Register {
        let object = self.program.objects.push(Object { size, kind: ObjectKind::New { descriptor } });
        self.make(Action::Create(object), Ty::Ptr, &[])
    }

    pub fn slot_address(&mut self, slot: ObjectId) -> Register {
        let received = self.convention.as_ref().and_then(|convention| convention.received.get(&slot).copied());
        received.unwrap_or_else(|| self.make(Action::Slot(slot), Ty::Ptr, &[]))
    }

    pub fn passed(&mut self, layout: Layout) -> ObjectId {
        self.program.objects.push(Object { size: layout.size, kind: ObjectKind::Passed })
    }

    fn body(&mut self, func: &'a Func, call: Option<Call>) -> Result<(), String> {
        let (registers, labels, slots) =
            (self.program.types.len(), self.program.blocks.len(), self.program.objects.len());
        if registers > MAX_REGISTERS {
            return Err("the function is too large with its callees".into());
        }
        // The start has a label of its own, since the entry need not be the first block.
        let is_outermost = call.is_none();
        let mut body = Body {
            func,
            registers,
            labels: labels + 1,
            slots,
            parts: FxHashMap::default(),
            call,
            tested: tested_pointers(func),
            uppers: FxHashMap::default(),
        };
        func.values.values().for_each(|value| _ = self.program.types.push(value.ty));
        for wide in func.live_values().filter(|&value| func[value].ty == Ty::V256 && func[value].op != Op::Copy) {
            body.uppers.insert(body.register(wide), self.program.types.push(Ty::V256));
        }
        (0..=func.blocks.len()).for_each(|_| _ = self.new_label());
        for slot in func.slots.values() {
            let kind = ObjectKind::Slot { pinned: slot.pinned };
            let object = self.program.objects.push(Object { size: slot.layout.size, kind });
            if !is_outermost && self.side == Side::After {
                // A call in a loop finds nothing of what the last one left.
                self.pos = Pos::generated();
                self.emit(Action::Undefine(object), &[], &[]);
            }
        }
        self.receive_on_stack();
        self.leave(Exit::Jump(Edge { to: Label::new(body.labels + func.entry().index()), moves: Vec::new() }));
        for block in func.reverse_postorder() {
            self.label = Label::new(body.labels + block.index());
            self.program.blocks[self.label].origin = is_outermost.then_some(block);
            for &value in &func[block].values {
                (self.pos, self.is_open) = (func.pos(func[value].loc), false);
                self.value(&mut body, value)?;
            }
            (self.pos, self.is_open) = (func.pos(func[block].loc), false);
            self.exit(&body, block)?;
        }
        Ok(())
    }

    fn value(&mut self, body: &mut Body<'a>, id: ValueId) -> Result<(), String> {
        let (func, value) = (body.func, &body.func[id]);
        let result = [body.register(id)];
        match (value.op, &body.call) {
            (Op::Phi, _) => {
                let registers = [is_phi(value).then_some(result[0]), body.upper(result[0])];
                self.program.blocks[self.label].phis.extend(registers.into_iter().flatten());
            }
            (
                Op::Copy | Op::InitMem | Op::MakeResult | Op::NameVariable | Op::Invalid | Op::WideBegin | Op::WideEnd,
                _,
            ) => {}
            (Op::Arg, Some(call)) => self.emit(Action::Copy, &[call.args[value.index()]], &result),
            (Op::Capture, Some(call)) => self.emit(Action::Copy, &[call.captures[value.index()]], &result),
            (Op::Arg, None) => {
                let object = func.sig.param_values().nth(value.index()).and_then(|(_, it)| Some(self.passed(it?)));
                let index =
                    self.convention.as_ref().and_then(|it| it.parameter(value.index())).unwrap_or(value.index());
                self.emit(Action::Parameter(index as u32, object), &[], &result);
            }
            (Op::SelectN | Op::Select0 | Op::Select1, _) => {
                let index =
                    if value.op == Op::SelectN { value.index() as u32 } else { (value.op == Op::Select1).into() };
                let part = body.parts.get(&func.arg(id, 0)).and_then(|parts| parts.iter().find(|part| part.0 == index));
                // Without one, it is a result that only the collector uses.
                if let Some(&(_, part)) = part {
                    self.emit(Action::Copy, &[part], &result);
                }
            }
            (Op::VarDef, _) if let Aux::Slot(slot) = value.aux => {
                self.emit(Action::Undefine(ObjectId::new(body.slots + slot.index())), &[], &result);
            }
            // With no frame to end, it does what any call does.
            _ if value.is_tail_call() && has_frame(func) => return Err("a tail call ends slots or records".into()),
            _ if let Some((callee, captures)) = self.inlined(body, id) => self.inline(body, id, callee, captures)?,
            _ => self.effect(body, id)?,
        }
        Ok(())
    }

    fn effect(&mut self, body: &mut Body, id: ValueId) -> Result<(), String> {
        let value = &body.func[id];
        match (value.op, value.aux) {
            _ if self.call_with_stack(body, id)? => {}
            _ if (self.pair.language == Language::Go || value.op == Op::Alloc) && self.by_contract(body, id) => {}
            (Op::StaticCall | Op::RuntimeCall, Aux::Call(callee, sig)) => {
                // Elsewhere this callee has been written out, so the two sides may call it at different points.
                self.is_open |= !self.pair.is_step && self.pair.callees[self.side].iter().any(|it| it.sym == callee);
                let results = self.call_symbol(callee, sig, &body.operands(&value.args));
                body.give(id, &results);
            }
            (Op::IndirectCall | Op::ClosureCall, Aux::Sig(sig)) => {
                let results = self.call(value.op == Op::ClosureCall, sig, &body.operands(&value.args));
                body.give(id, &results);
            }
            _ => self.by_row(body, id)?,
        }
        Ok(())
    }

    fn by_row(&mut self, body: &mut Body, id: ValueId) -> Result<(), String> {
        let (func, value) = (body.func, &body.func[id]);
        let types: SmallVec<[Ty; 4]> = value.args.iter().map(|&arg| func[arg].ty).collect();
        let is_selected = |&&user: &&ValueId| func[user].op == Op::SelectN && func.arg(user, 0) == id;
        let meaning = Meaning::of(value.op.info(), false, &types, value.ty).filter(|it| !it.is_seen_by_other_threads());
        let mut args = Registers::new();
        match value.aux {
            Aux::Sym(sym) => args.push(self.symbol(sym)),
            Aux::Slot(slot) => args.push(self.slot_address(ObjectId::new(body.slots + slot.index()))),
            _ if meaning.is_some_and(Meaning::takes_address) => args.push(self.number(0)),
            _ => {}
        }
        args.extend(body.operands(&value.args));
        let result = body.register(id);
        match (meaning, value.ty) {
            _ if value.ty == Ty::V256 || types.contains(&Ty::V256) => self.by_halves(body, id, meaning, &args)?,
            (Some(meaning), Ty::Void) => {
                let passes = self.make(Action::Compute(meaning, value.aux_int), Ty::Bool, &args);
                // The pointer of a nil check that fails is no secret.
                args.truncate(if value.op == Op::NilCheck { 0 } else { args.len() });
                args.insert(0, passes);
                self.emit(Action::Check(value.op, value.aux_int), &args, &[result]);
            }
            (Some(meaning), Ty::Tuple) => {
                let parts = value.op.info().pair.into_iter().flatten();
                let parts: Registers =
                    parts.map(|part| self.program.types.push(part.ty().unwrap_or(Ty::word()))).collect();
                self.emit(Action::Compute(meaning, value.aux_int), &args, &parts);
                body.give(id, &parts);
            }
            (Some(meaning), _) => self.emit(Action::Compute(meaning, value.aux_int), &args, &[result]),
            (None, Ty::Mem) => {
                let selections = func[value.block].values.iter().filter(is_selected);
                let mut wanted = Vec::from_iter(selections.map(|&user| (func[user].index() as u32, func[user].ty)));
                wanted.sort_unstable();
                wanted.dedup_by_key(|&mut (index, _)| index);
                let parts = SmallVec::<[_; 2]>::from_iter(
                    wanted.iter().map(|&(index, ty)| (index, self.program.types.push(ty))),
                );
                let aux = if matches!(value.aux, Aux::Sym(_) | Aux::Slot(_)) { Aux::None } else { value.aux };
                let event = Event {
                    kind: EventKind::Other(value.op, value.aux_int, aux),
                    operands: args.iter().map(|&arg| Passed::Bits(self.program.width(arg))).collect(),
                    results: wanted.iter().map(|&(index, _)| (index, None)).collect(),
                };
                self.emit(Action::Event(event.into()), &args, &Registers::from_iter(parts.iter().map(|part| part.1)));
                body.parts.insert(id, parts);
            }
            (None, ty) if matches!(ty, Ty::Void | Ty::Tuple) || value.op.info().may_fault => {
                return Err(format!("{} has no meaning", value.op));
            }
            (None, _) => self.emit(Action::Unknown(value.op, value.aux_int), &args, &[result]),
        }
        Ok(())
    }

    pub fn call_symbol(&mut self, callee: Sym, sig: Sig, args: &[Register]) -> Registers {
        let code = self.symbol(callee);
        self.call(false, sig, &[&[code], args].concat())
    }

    /// The first operand is what is called.
    pub fn call(&mut self, through_closure: bool, sig: Sig, operands: &[Register]) -> Registers {
        let size = |(ty, layout): (Ty, Option<Layout>)| (layout.map_or(ty.size(), |it| it.size), ty.is_float());
        let shape = [sig.param_values().map(size).collect(), sig.result_values().map(size).collect()];
        let passed = [(Ty::Ptr, None)].into_iter().chain(sig.param_values()).map(Passed::of).collect();
        let results =
            (0..).zip(sig.result_values()).map(|(index, (_, it))| (index, it.map(|it| self.passed(it)))).collect();
        let registers: Registers = sig.result_values().map(|(ty, _)| self.program.types.push(ty)).collect();
        let prototype = matches!(sig.abi, Abi::C(_)).then_some(sig.abi);
        let event = Event { kind: EventKind::Call { through_closure, shape, prototype }, operands: passed, results };
        self.emit(Action::Event(event.into()), operands, &registers);
        registers
    }

    /// The body that a call is to be compared by, and what that has captured.
    fn inlined(&self, body: &Body, call: ValueId) -> Option<(&'a Func, Registers)> {
        let (func, value) = (body.func, &body.func[call]);
        let (sym, captures) = match (value.op, value.aux) {
            (Op::StaticCall, Aux::Call(sym, _)) => (sym, Registers::new()),
            (Op::ClosureCall, _) => match &func[func.arg(call, 0)] {
                closure if closure.op == Op::FuncValue => (closure.aux.sym()?, Registers::new()),
                closure => {
                    let maker = &func[*closure.args.first().filter(|_| closure.op == Op::SelectN)?];
                    (maker.aux.sym().filter(|_| maker.op == Op::MakeClosure)?, body.operands(&maker.args))
                }
            },
            _ => return None,
        };
        let callee = *self.pair.callees[self.side].iter().find(|callee| callee.sym == sym)?;
        let sizes = |sig: Sig| {
            let values = sig.get().param_values().chain([(Ty::Void, None)]).chain(sig.get().result_values());
            values.map(|(ty, layout)| (ty.size(), layout.map(|it| it.size)))
        };
        let fits = sizes(value.aux.sig()?).eq(sizes(callee.sig)) && captures.len() == callee.captures.len();
        let is_wanted = if self.pair.is_step { self.depth == 0 && self.has_gone(call) } else { self.depth < MAX_DEPTH };
        (fits && is_wanted).then_some((callee, captures))
    }

    /// Whether the step has removed this call of the function itself.
    pub fn has_gone(&self, call: ValueId) -> bool {
        let after = self.pair.funcs[Side::After];
        let is_there = after.values.get(call).is_some_and(|value| value.op.info().is_call);
        self.pair.is_step && self.side == Side::Before && self.depth == 0 && !is_there
    }

    fn inline(&mut self, body: &mut Body, id: ValueId, callee: &'a Func, captures: Registers) -> Result<(), String> {
        let value = &body.func[id];
        let mut args = body.operands(&value.args[usize::from(value.op == Op::ClosureCall)..]);
        for (arg, (_, layout)) in args.iter_mut().zip(callee.sig.param_values()) {
            if let Some(layout) = layout {
                let copy = self.create(layout.size, layout.descriptor);
                self.op(Op::Move, Ty::Mem, layout.size as i64, &[copy, *arg]);
                *arg = copy;
            }
        }
        let (resumption, mut results) = (self.new_label(), Registers::new());
        for (ty, layout) in callee.sig.result_values() {
            results.push(match layout {
                Some(layout) => self.create(layout.size, layout.descriptor),
                None => {
                    let phi = self.program.types.push(ty);
                    self.program.blocks[resumption].phis.push(phi);
                    phi
                }
            });
        }
        body.give(id, &results);
        if self.side == Side::After && may_be_outlived(callee) {
            self.program.outlived.push(callee.sym);
        }
        self.depth += 1;
        self.body(callee, Some(Call { args, captures, results, resumption }))?;
        self.depth -= 1;
        self.label = resumption;
        Ok(())
    }

    fn plain_event(&mut self, kind: EventKind, results: &[Register]) {
        let event = Event { kind, operands: smallvec![], results: results.iter().map(|_| (0, None)).collect() };
        self.emit(Action::Event(event.into()), &[], results);
    }

    fn exit(&mut self, body: &Body, id: BlockId) -> Result<(), String> {
        let (func, block) = (body.func, &body.func[id]);
        let controls = body.operands(&block.controls);
        let exit = match block.kind {
            BlockKind::Plain => Exit::Jump(body.edge(id, 0)),
            BlockKind::Exit => {
                self.plain_event(EventKind::Exit, &[]);
                Exit::End
            }
            BlockKind::Ret => {
                let results = &func[func.resolve(block.controls[0])];
                if results.op != Op::MakeResult {
                    return Err(format!("a return by way of {} has no meaning", results.op));
                }
                self.hand_back(body, &body.operands(&results.args))
            }
            BlockKind::Defer => {
                let is_normal = self.program.types.push(Ty::Bool);
                self.program.has_defer = true;
                self.plain_event(EventKind::Recovery, &[is_normal]);
                Exit::Branch(is_normal, [body.edge(id, 0), body.edge(id, 1)])
            }
            BlockKind::JumpTable => {
                let last = block.succs.len() - 1;
                let limit = self.number(last as i64);
                let is_in_range = self.op(Op::Leq64U.for_words(), Ty::Bool, 0, &[controls[0], limit]);
                self.emit(Action::Assume, &[is_in_range], &[]);
                for index in 0..last {
                    let (number, rest) = (self.number(index as i64), self.new_label());
                    let is_taken = self.op(Op::Eq64.for_words(), Ty::Bool, 0, &[controls[0], number]);
                    self.leave(Exit::Branch(is_taken, [body.edge(id, index), Edge { to: rest, moves: Vec::new() }]));
                    self.label = rest;
                }
                Exit::Jump(body.edge(id, last))
            }
            kind => {
                let meaning = Meaning::of(kind.info(), true, &[], Ty::Void).filter(|_| block.succs.len() == 2);
                let meaning = meaning.ok_or_else(|| format!("the block kind {kind} has no meaning"))?;
                let is_taken = self.make(Action::Compute(meaning, block.aux_int), Ty::Bool, &controls);
                Exit::Branch(is_taken, [body.edge(id, 0), body.edge(id, 1)])
            }
        };
        self.leave(exit);
        Ok(())
    }

    fn hand_back(&mut self, body: &Body, values: &[Register]) -> Exit {
        let sig = if self.convention.is_some() { self.pair.funcs[Side::Before].sig } else { body.func.sig };
        let (operands, values) =
            (SmallVec::from_iter(sig.result_values().map(Passed::of)), &self.with_results_on_stack(values));
        let Some(call) = &body.call else {
            let event = Event { kind: EventKind::Return, operands, results: smallvec![] };
            self.emit(Action::Event(event.into()), values, &[]);
            return Exit::End;
        };
        let mut moves = Vec::new();
        for ((&home, &value), passed) in call.results.iter().zip(values).zip(operands) {
            match passed {
                Passed::Behind(size) => _ = self.op(Op::Move, Ty::Mem, size as i64, &[home, value]),
                Passed::Bits(_) => moves.push((home, value)),
            }
        }
        Exit::Jump(Edge { to: call.resumption, moves })
    }
}
