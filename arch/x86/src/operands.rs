//! What the code generator asks about an op with an operand in memory.

use ingot_codegen::runtime::NIL_PAGE;
use ingot_ssa::{Aux, Func, Ty, Value, ValueId};

use crate::form::{Field, Form};

/// For [`Target::split_load`](ingot_codegen::Target::split_load).
pub fn split_load(func: &mut Func, value: ValueId) -> ValueId {
    let fused = func[value].clone();
    let form = Form::of(fused.op);
    let (load_op, compare_op) = form.splits.expect("a comparison with memory says how it splits");
    let other = form.arg_in(Field::Reg);
    let mut address = fused.args.clone();
    let operand = other.map(|index| address.remove(index));
    // The two may be compared again after a move of the stack, which both must follow.
    let is_pointer = operand.is_some_and(|it| func[it].ty == Ty::Ptr);
    let ty = if is_pointer { Ty::Ptr } else { load_op.info().result.ty().expect("a load has one type") };
    let load = func.new_value(fused.block, fused.loc, load_op, ty, &address);
    (func[load].aux, func[load].aux_int) = (fused.aux, form.offset(&fused).into());
    match operand {
        Some(operand) if other == Some(0) => func[value].reset(compare_op, &[operand, load]),
        Some(operand) => func[value].reset(compare_op, &[load, operand]),
        None => {
            func[value].reset(compare_op, &[load]);
            func[value].aux_int = form.immediate(&fused);
        }
    }
    load
}

/// For [`Target::faults_if_nil`](ingot_codegen::Target::faults_if_nil).
pub fn faults_if_nil(value: &Value, pointer: ValueId) -> bool {
    let form = Form::of(value.op);
    value.op.info().may_fault
        && value.aux == Aux::None
        && form.arg_in(Field::Base).is_some_and(|base| value.args[base] == pointer)
        && form.arg_in(Field::Index).is_none()
        && (0..NIL_PAGE).contains(&form.offset(value))
}
