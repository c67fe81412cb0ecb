//! Rewrites a function's entry, calls and returns into the scalars that a platform's convention passes.

use ingot_base::Interned;
use ingot_c::{Passed, Piece, Plan, Spot, result_type};
use ingot_native::Platform;
use ingot_ssa::{
    Abi, Aux, CType, Editor, Func, Layout, LayoutData, Op, Param, Passing, Placement, Prototype, Record, Sig,
    Signature, Ty, ValueId, word_align, word_size,
};

use crate::POINTER;

/// Afterwards every signature is [`Abi::Placed`].
pub(crate) fn lower(func: &mut Func, platform: Platform) {
    let prototype = prototype_of(func.sig);
    let plan = Plan::new(&prototype, platform);
    let old_args: Vec<ValueId> =
        func[func.entry()].values.iter().copied().filter(|&it| func[it].op == Op::Arg).collect();
    let result_address = Editor::at_start(func, |editor| {
        let mut params = List::with_home(plan.home_size);
        let receive = |editor: &mut Editor, index, ty| editor.op_aux(Op::Arg, ty, index as i64, Aux::None, &[]);
        let address = match plan.result {
            Some(Passed::ByAddress(spot)) => Some(receive(editor, params.declare(POINTER, spot), POINTER)),
            _ => None,
        };
        let kinds = prototype.params.iter().copied().zip(&plan.params);
        let values: Vec<ValueId> = kinds.map(|(ty, passed)| params.take_apart(editor, ty, passed, receive)).collect();
        for old in old_args {
            editor.func.replace(old, values[editor.func[old].index()]);
        }
        editor.func.sig = signature(params, outgoing_results(&plan));
        address
    });
    let mut latest: Option<(ValueId, Vec<ValueId>)> = None;
    Editor::visit(func, |editor, id| match (editor.func[id].op, &latest) {
        (Op::StaticCall | Op::IndirectCall, _) => latest = Some((id, call(editor, id, platform))),
        (Op::SelectN, Some((call, results))) if editor.func[id].args[0] == *call => {
            editor.replace(id, results[editor.func[id].index()]);
        }
        (Op::MakeResult, _) => hand_back(editor, id, &prototype, &plan, result_address),
        _ => editor.keep(id),
    });
}

/// Whether a call needs nothing of its caller's frame.
pub(crate) fn stays_in_registers(sig: Sig, platform: Platform) -> bool {
    let plan = Plan::new(&prototype_of(sig), platform);
    plan.params.iter().chain(&plan.result).all(|passed| {
        matches!(passed, Passed::Pieces(pieces) if pieces.iter().all(|piece| matches!(piece.spot, Spot::Register(_))))
    })
}

fn prototype_of(sig: Sig) -> Prototype {
    Prototype::of(sig).expect("signatures have been checked")
}

/// The parameters or the results of a placed signature, and for those that are handed over, their values.
#[derive(Default)]
struct List {
    params: Vec<Param>,
    registers: Vec<u8>,
    values: Vec<ValueId>,
    count: usize,
}

fn signature(params: List, results: List) -> Sig {
    let abi = Abi::Placed(Interned::new(Placement { params: params.registers, results: results.registers }));
    Sig::new(Signature { abi, params: params.params, results: results.params })
}

fn outgoing_results(plan: &Plan) -> List {
    let mut results = List::default();
    if let Some(Passed::Pieces(pieces)) = &plan.result {
        pieces.iter().for_each(|piece| _ = results.declare(piece.ty, piece.spot));
    }
    plan.returns_address_in.iter().for_each(|&number| _ = results.declare(POINTER, Spot::Register(number)));
    results
}

fn bytes(size: u64) -> Layout {
    LayoutData::plain(size, 1)
}

/// Room for whole words, since pieces may reach beyond the record.
fn padded(size: u64) -> Layout {
    LayoutData::plain(size.next_multiple_of(word_size()), word_align())
}

impl List {
    fn with_home(size: u64) -> List {
        let home = Param {
            size,
            align: word_align(),
            passing: Passing::Parts { parts: Default::default(), stack_only: true },
        };
        List { params: Vec::from_iter((size != 0).then_some(home)), ..List::default() }
    }

    /// Gives the index of its value.
    fn push(&mut self, param: Param) -> usize {
        self.params.push(param);
        self.count += 1;
        self.count - 1
    }

    fn declare(&mut self, ty: Ty, spot: Spot) -> usize {
        let mut param = Param::scalar(ty);
        match (spot, &mut param.passing) {
            (Spot::Register(number), _) => self.registers.push(number),
            (Spot::Stack { align }, Passing::Parts { stack_only, .. }) => (param.align, *stack_only) = (align, true),
            (Spot::Stack { .. }, Passing::Memory(_)) => unreachable!("a scalar has parts"),
        }
        self.push(param)
    }

    fn give(&mut self, editor: &Editor, value: ValueId, spot: Spot) {
        self.declare(editor.ty(value), spot);
        self.values.push(value);
    }

    /// Hands over an argument or a result. The value of a record is its address.
    fn put_together(&mut self, editor: &mut Editor, value: ValueId, ty: CType, passed: &Passed) {
        let copy = |editor: &mut Editor, copy: ValueId| {
            editor.copy(bytes(ty.size()), copy, value);
            copy
        };
        match (passed, ty) {
            (Passed::Copied, _) => {
                self.push(Param::memory(LayoutData::plain(ty.size(), word_align())));
                self.values.push(value);
            }
            (&Passed::ByAddress(spot), _) => {
                // Windows wants the copy aligned to 16 bytes, as every slot of that size is.
                let slot = editor.undefined_slot(POINTER, padded(ty.size().max(2 * word_size())));
                let address = copy(editor, slot);
                self.give(editor, address, spot);
            }
            (Passed::Pieces(pieces), CType::Record(record)) => {
                let mut source = value;
                if pieces.iter().any(|piece| piece.offset + piece.ty.size() > record.size) {
                    let roomy = editor.alloc(POINTER, padded(record.size));
                    source = copy(editor, roomy);
                }
                for piece in pieces {
                    let part = editor.load(piece.ty, source, piece.offset);
                    self.give(editor, part, piece.spot);
                }
            }
            (Passed::Pieces(pieces), _) => {
                for piece in pieces {
                    let carried = carry(editor, value, piece.ty, matches!(ty, CType::Unsigned(_)));
                    self.give(editor, carried, piece.spot);
                }
            }
        }
    }

    /// Gives the value of a parameter or a result. `receive` makes the value of an index and a type in this list.
    fn take_apart(
        &mut self,
        editor: &mut Editor,
        ty: CType,
        passed: &Passed,
        receive: impl Fn(&mut Editor, usize, Ty) -> ValueId,
    ) -> ValueId {
        match (passed, ty) {
            (Passed::Copied, _) => {
                receive(editor, self.push(Param::memory(LayoutData::plain(ty.size(), word_align()))), POINTER)
            }
            (&Passed::ByAddress(spot), _) => receive(editor, self.declare(POINTER, spot), POINTER),
            (Passed::Pieces(pieces), CType::Record(record)) => {
                let parts: Vec<_> =
                    pieces.iter().map(|it| receive(editor, self.declare(it.ty, it.spot), it.ty)).collect();
                let copy = editor.alloc(POINTER, padded(record.size));
                pieces.iter().zip(parts).for_each(|(piece, part)| editor.store(copy, piece.offset, part));
                copy
            }
            (Passed::Pieces(pieces), CType::Scalar(ty) | CType::Unsigned(ty)) => {
                let Piece { ty: carrier, spot, .. } = pieces[0];
                // Nothing is assumed of how the other side has extended an integer.
                let received = if ty.is_address() || ty.is_float() { carrier } else { ty };
                let value = receive(editor, self.declare(received, spot), received);
                match (ty, received) {
                    (Ty::F32, Ty::I32) => editor.op(Op::I32AsF32, ty, &[value]),
                    (Ty::F64, Ty::I64) => editor.op(Op::I64AsF64, ty, &[value]),
                    _ => value,
                }
            }
        }
    }
}

/// Makes a scalar into the type that carries it.
fn carry(editor: &mut Editor, value: ValueId, carrier: Ty, is_unsigned: bool) -> ValueId {
    let op = match (editor.ty(value), carrier, is_unsigned) {
        (Ty::Bool, Ty::I32 | Ty::I64, _) => {
            let byte = editor.op(Op::CvtBoolToUint8, Ty::I8, &[value]);
            return carry(editor, byte, carrier, true);
        }
        (Ty::I8, Ty::I32, false) => Op::SignExt8to32,
        (Ty::I8, Ty::I32, true) => Op::ZeroExt8to32,
        (Ty::I8, Ty::I64, false) => Op::SignExt8to64,
        (Ty::I8, Ty::I64, true) => Op::ZeroExt8to64,
        (Ty::I16, Ty::I32, false) => Op::SignExt16to32,
        (Ty::I16, Ty::I32, true) => Op::ZeroExt16to32,
        (Ty::I16, Ty::I64, false) => Op::SignExt16to64,
        (Ty::I16, Ty::I64, true) => Op::ZeroExt16to64,
        (Ty::I32, Ty::I64, _) => Op::SignExt32to64,
        (Ty::F32, Ty::I32, _) => Op::F32AsI32,
        (Ty::F64, Ty::I64, _) => Op::F64AsI64,
        _ => return value,
    };
    editor.op(op, carrier, &[value])
}

/// The struct that stands for several results.
fn bundle(prototype: &Prototype) -> Option<Record> {
    match result_type(prototype) {
        Some(CType::Record(record)) if prototype.results.len() > 1 => Some(record),
        _ => None,
    }
}

/// Gives the results.
fn call(editor: &mut Editor, old: ValueId, platform: Platform) -> Vec<ValueId> {
    let (op, aux, old_args) = (editor.func[old].op, editor.func[old].aux, editor.func[old].args.clone());
    let prototype = prototype_of(aux.sig().expect("a call has a signature"));
    let (plan, result) = (Plan::new(&prototype, platform), result_type(&prototype));
    let (callee, args) = old_args.split_at(usize::from(op == Op::IndirectCall));
    let mut params = List { values: callee.to_vec(), ..List::with_home(plan.home_size) };
    let mut value = None;
    if let (Some(Passed::ByAddress(spot)), Some(ty)) = (&plan.result, result) {
        let address = *value.insert(editor.undefined_slot(POINTER, padded(ty.size())));
        params.give(editor, address, *spot);
    }
    for ((&arg, &ty), passed) in args.iter().zip(&prototype.params).zip(&plan.params) {
        params.put_together(editor, arg, ty, passed);
    }
    if let Some((register, count)) = plan.vector_count {
        let count = editor.constant(Ty::I32, count.into());
        params.give(editor, count, Spot::Register(register));
    }
    let call = editor.memory_op(op, Ty::Mem, editor.func[old].aux_int, Aux::None, &params.values);
    let mut results = List::default();
    if let (Some(passed @ Passed::Pieces(_)), Some(ty)) = (&plan.result, result) {
        value = Some(results.take_apart(editor, ty, passed, |editor, index, ty| editor.result(call, index, ty)));
    }
    let sig = signature(params, results);
    editor.func[call].aux = aux.sym().map_or(Aux::Sig(sig), |callee| Aux::Call(callee, sig));
    editor.replace(old, editor.memory);
    let (Some(record), Some(address)) = (bundle(&prototype), value) else { return Vec::from_iter(value) };
    let members = record.fields.iter().map(|field| match field.ty {
        CType::Record(_) => editor.offset(address, field.offset),
        CType::Scalar(ty) | CType::Unsigned(ty) => {
            editor.load(if ty.is_address() { POINTER } else { ty }, address, field.offset)
        }
    });
    members.collect()
}

fn hand_back(editor: &mut Editor, id: ValueId, prototype: &Prototype, plan: &Plan, address: Option<ValueId>) {
    let old_args = editor.func[id].args.clone();
    let mut value = old_args[0];
    if let Some(record) = bundle(prototype) {
        value = editor.alloc(POINTER, padded(record.size));
        for (field, &member) in record.fields.iter().zip(&old_args) {
            if let CType::Record(inner) = field.ty {
                let place = editor.offset(value, field.offset);
                editor.copy(bytes(inner.size), place, member);
            } else {
                editor.store(value, field.offset, member);
            }
        }
    }
    let mut results = List::default();
    match (result_type(prototype), &plan.result, address) {
        (Some(ty), _, Some(address)) => {
            editor.copy(bytes(ty.size()), address, value);
            results.values.extend(plan.returns_address_in.map(|_| address));
        }
        (Some(ty), Some(passed), None) => results.put_together(editor, value, ty, passed),
        _ => {}
    }
    let new = editor.memory_op(Op::MakeResult, Ty::Mem, 0, Aux::None, &results.values);
    editor.replace(id, new);
}
