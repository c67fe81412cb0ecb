//! Operand counts, types and aux operands, from the op tables and from signatures.

use ingot_ops::{AuxIntKind, AuxKind, OpInfo};

use super::{Verdict, block_fault, counted, describe, value_fault};
use crate::text::type_name;
use crate::{Attrs, Aux, BlockKind, DomTree, Func, Op, Ty, ValueId};

/// The attribute of an op or a block kind that reads more from its flags than an ordering, and so cannot undo a swap
/// of the comparison's operands.
const READS_RAW_FLAGS: &str = "raw_flags";

pub(super) fn check(func: &Func, dom: &DomTree) -> Verdict {
    for &id in dom.reverse_postorder() {
        let block = &func[id];
        for &value in &block.values {
            let info = func[value].op.info();
            if let Some((expected, found)) = operand_problem(func, info, &func[value].args) {
                return value_fault(func, value, expected, found);
            }
            if !info.admits(info.result, func[value].ty) {
                return value_fault(
                    func,
                    value,
                    format!("a result of type {:?}", info.result).to_lowercase(),
                    type_name(func[value].ty),
                );
            }
            check_aux(func, value)?;
            check_related_types(func, value)?;
            check_vectors(func, value)?;
        }
        if let Some((expected, found)) = operand_problem(func, block.kind.info(), &block.controls) {
            return block_fault(func, id, expected, found);
        }
        if block.kind == BlockKind::Ret
            && func[func.resolve(block.controls[0])].op != Op::MakeResult
            && !is_selected(func)
        {
            return block_fault(func, id, "a MakeResult", describe(func, block.controls[0]));
        }
    }
    Ok(())
}

/// What was expected and what was found, if `args` do not fit the table's row.
fn operand_problem(func: &Func, info: &OpInfo, args: &[ValueId]) -> Option<(String, String)> {
    if !info.accepts_count(args.len()) {
        let at_least = || format!("at least {}", counted(info.args.len() - 1, "argument"));
        return Some((info.arity().map_or_else(at_least, |arity| counted(arity, "argument")), args.len().to_string()));
    }
    args.iter().enumerate().find_map(|(index, &arg)| {
        let operand = info.arg(index, args.len());
        let expected = if !info.admits(operand, func[arg].ty)
            && !operand.ty().is_some_and(|ty| ty.size() != 0 && fits(func, arg, ty))
        {
            format!("argument {index} of type {operand:?}").to_lowercase()
        } else if func[arg].ty == Ty::Flags && func[arg].op.name() == "InvertFlags" && info.has(READS_RAW_FLAGS) {
            format!("argument {index} to be real flags")
        } else {
            return None;
        };
        Some((expected, describe(func, arg)))
    })
}

fn check_aux(func: &Func, id: ValueId) -> Verdict {
    let (value, info) = (&func[id], func[id].op.info());
    let aux_fits = match (info.aux, value.aux) {
        (_, Aux::Slot(slot)) if !func.slots.is_valid(slot) => return value_fault(func, id, "a declared slot", slot),
        (AuxKind::Sym, Aux::Slot(_) | Aux::None) => !info.is_generic(),
        (kind, aux) => kind == aux_kind(aux),
    };
    if !aux_fits {
        return value_fault(func, id, aux_name(info.aux), aux_name(aux_kind(value.aux)));
    }
    let number = value.aux_int;
    let number_fits = match info.aux_int {
        AuxIntKind::None => number == 0,
        AuxIntKind::Bool => matches!(number, 0 | 1),
        AuxIntKind::Int8 => i8::try_from(number).is_ok(),
        AuxIntKind::Int16 => i16::try_from(number).is_ok(),
        AuxIntKind::Int32 => i32::try_from(number).is_ok(),
        AuxIntKind::Uint8 => u8::try_from(number).is_ok(),
        _ => true,
    };
    match info.aux_int {
        _ if number_fits => Ok(()),
        AuxIntKind::None => value_fault(func, id, "no number in brackets", number),
        kind => value_fault(func, id, format!("a number of type {kind:?} in brackets").to_lowercase(), number),
    }
}

fn aux_kind(aux: Aux) -> AuxKind {
    match aux {
        Aux::None => AuxKind::None,
        Aux::Sym(_) => AuxKind::Sym,
        Aux::Slot(_) => AuxKind::Slot,
        Aux::Layout(_) => AuxKind::Layout,
        Aux::Call(..) => AuxKind::Call,
        Aux::Sig(_) => AuxKind::Sig,
        Aux::Closure(..) => AuxKind::Closure,
        Aux::Itab(_) => AuxKind::Itab,
    }
}

fn aux_name(kind: AuxKind) -> &'static str {
    match kind {
        AuxKind::None => "nothing in braces",
        AuxKind::Sym => "a {symbol}",
        AuxKind::Slot => "a {slot}",
        AuxKind::Layout => "a [size] or a {layout}",
        AuxKind::Call => "a {function}",
        AuxKind::Sig => "a {sig}",
        AuxKind::Closure => "a {closure}",
        AuxKind::Itab => "an {itab}",
    }
}

/// The two kinds of address may stand for each other.
fn agree(first: Ty, second: Ty) -> bool {
    first == second || first.is_address() && second.is_address()
}

/// The rules that a row of the table cannot state.
fn check_related_types(func: &Func, id: ValueId) -> Verdict {
    let value = &func[id];
    let has_type = |expected: Option<Ty>| match expected {
        Some(expected) if agree(expected, value.ty) => Ok(()),
        Some(expected) => value_fault(func, id, format!("type {}", type_name(expected)), type_name(value.ty)),
        None => value_fault(func, id, "an index in range", value.aux_int),
    };
    let index = value.aux_int as usize;
    let before_memory = &value.args[..value.args.len().saturating_sub(1)];
    match value.op {
        Op::Phi | Op::Copy => check_merged(func, id, &value.args),
        Op::CondSelect => check_merged(func, id, &value.args[..2]),
        Op::Arg => has_type(func.sig.param_values().nth(index).map(|(ty, _)| ty)),
        Op::Capture => has_type(func.captures.get(index).copied()),
        Op::SelectN if let Some(sig) = func[value.args[0]].aux.sig() => {
            has_type(sig.result_values().nth(index).map(|(ty, _)| ty))
        }
        Op::Load if value.ty.size() == 0 => value_fault(func, id, "a type that has a size", type_name(value.ty)),
        Op::Store if func[value.args[1]].ty.size() != value.aux_int as u64 => {
            value_fault(func, id, format!("a value of {} bytes", value.aux_int), describe(func, value.args[1]))
        }
        Op::MakeResult => check_list(func, id, before_memory, func.sig.result_values().map(|(ty, _)| ty).collect()),
        op if let Some(sig) = value.aux.sig().filter(|_| op.info().is_generic()) => {
            let callee_operands = usize::from(matches!(value.aux, Aux::Sig(_)));
            check_list(func, id, &before_memory[callee_operands..], sig.param_values().map(|(ty, _)| ty).collect())
        }
        _ => Ok(()),
    }
}

/// Only the ops that are made for vectors take or give any, and each has them of one width.
fn check_vectors(func: &Func, id: ValueId) -> Verdict {
    let (value, info) = (&func[id], func[id].op.info());
    let mut vectors = value.args.iter().map(|&arg| func[arg].ty).chain([value.ty]).filter(|ty| ty.is_vector());
    let Some(first) = vectors.next() else { return Ok(()) };
    let expected = if info.has("gathers") { Ty::V256 } else { first };
    if !info.on_vectors && !matches!(value.op, Op::Phi | Op::Copy) {
        return value_fault(func, id, "no vector", type_name(first));
    }
    match vectors.chain([first]).find(|&ty| ty != expected) {
        Some(other) => value_fault(func, id, format!("vectors of type {}", type_name(expected)), type_name(other)),
        None => Ok(()),
    }
}

/// A machine op may stand for a value of another width, since it knows only registers.
fn fits(func: &Func, arg: ValueId, ty: Ty) -> bool {
    let same_class = func[arg].ty.is_float() == ty.is_float() && (func[arg].ty.size() == 0) == (ty.size() == 0);
    agree(func[arg].ty, ty) || same_class && !ty.is_vector() && !func[arg].ty.is_vector() && is_selected(func)
}

fn is_selected(func: &Func) -> bool {
    func.attrs.contains(Attrs::SELECTED) || func.live_values().any(|value| !func[value].op.info().is_generic())
}

fn check_merged(func: &Func, id: ValueId, inputs: &[ValueId]) -> Verdict {
    match inputs.iter().find(|&&input| !fits(func, input, func[id].ty)) {
        Some(&input) => {
            value_fault(func, id, format!("inputs of type {}", type_name(func[id].ty)), describe(func, input))
        }
        None => Ok(()),
    }
}

fn check_list(func: &Func, id: ValueId, args: &[ValueId], types: Vec<Ty>) -> Verdict {
    if args.len() != types.len() {
        return value_fault(func, id, format!("the signature's {}", counted(types.len(), "value")), args.len());
    }
    match args.iter().zip(types).enumerate().find(|&(_, (&arg, ty))| !fits(func, arg, ty)) {
        Some((index, (&arg, ty))) => {
            value_fault(func, id, format!("value {index} of type {}", type_name(ty)), describe(func, arg))
        }
        None => Ok(()),
    }
}
