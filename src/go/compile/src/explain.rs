//! What `-m` says: which calls were inlined, and what escapes and why.

use ingot_base::Diagnostic;
use ingot_runtime::escape::{Homes, Reason};
use ingot_ssa::{Attrs, Func, Loc, Op, ValueId};

pub(crate) fn inlining(func: &Func, is_inlinable: bool, remarks: &mut Vec<Diagnostic>) {
    if func.attrs.contains(Attrs::WRAPPER) {
        return;
    }
    if is_inlinable {
        remarks.push(Diagnostic::new(func.pos(func.loc), format_args!("can inline {}", func.sym)));
    }
    for inline in func.inlines.values().filter(|inline| !inline.wrapper) {
        let pos = func.pos(outermost(func, inline.call));
        remarks.push(Diagnostic::new(pos, format_args!("inlining call to {}", inline.callee)));
    }
}

pub(crate) fn escapes(func: &Func, homes: &Homes, remarks: &mut Vec<Diagnostic>) {
    if func.attrs.contains(Attrs::WRAPPER) {
        return;
    }
    let mut say = |object: ValueId, verdict: &str| {
        let (own, call) = (func[object].loc, outermost(func, func[object].loc));
        let origin = if own == call { String::new() } else { format!(" (inlined from {})", func.pos(own)) };
        remarks.push(Diagnostic::new(func.pos(call), format_args!("{}{origin} {verdict}", describe(func, object))));
    };
    homes.framed().for_each(|object| say(object, "does not escape"));
    for &(object, why) in homes.escaped() {
        say(object, &format!("escapes to heap: {}", reason(func, why)));
    }
}

pub(crate) fn reason(func: &Func, reason: Reason) -> String {
    let at = |value: ValueId| func.pos(func[value].loc);
    match reason {
        Reason::Leaked(op) => match (func[op].op, func[op].aux.sym()) {
            (Op::StaticCall | Op::RuntimeCall | Op::MakeClosure, Some(callee)) => {
                format!("{callee} keeps it at {}", at(op))
            }
            (Op::ClosureCall | Op::InterCall | Op::IndirectCall, _) => {
                format!("passed to an unknown function at {}", at(op))
            }
            _ => format!("stored at {}", at(op)),
        },
        Reason::Returned => "returned".into(),
        Reason::HandedToCaller => "stored where the caller can reach it".into(),
        Reason::OutlivesIteration => "outlives its iteration of a loop".into(),
        Reason::TooLarge => "too large for the stack".into(),
        Reason::HeldBy(holder) => format!("held by the {} at {}", describe(func, holder), at(holder)),
    }
}

fn describe(func: &Func, object: ValueId) -> String {
    let value = &func[object];
    let descriptor = value.aux.layout().and_then(|layout| layout.descriptor);
    let ty = descriptor.map_or_else(|| "value".into(), |sym| sym.subject().to_string());
    match value.op {
        Op::Alloc if value.aux_int != 0 => format!("variable of type {ty}"),
        Op::Alloc => format!("new({ty})"),
        Op::Box => format!("{ty} in an interface"),
        Op::MakeSlice => format!("make([]{ty})"),
        Op::GrowSlice => "append".into(),
        Op::MakeMap => "make(map)".into(),
        Op::MakeClosure => "func literal".into(),
        _ => "result of a string operation".into(),
    }
}

/// The place in the function's own source, which for inlined code is the call.
pub(crate) fn outermost(func: &Func, mut loc: Loc) -> Loc {
    while let Some(inline) = func.sites[loc.site].inline {
        loc = func.inlines[inline].call;
    }
    loc
}
