//! Reports calls, reads and writes to the race detector.
//!
//! The detector's entry points neither grow the stack nor stop for the collector, so they may be called anywhere.

use ingot_ssa::{Attrs, Editor, Func, Op, Ty, ValueId};

use crate::Runtime;
use crate::calls::RuntimeCalls;
use crate::instrument::{Point, instrument};

/// Follows `expand`, so that it knows which objects are in the frame.
pub fn report_accesses(func: &mut Func) {
    if func.attrs.contains(Attrs::ABI_WRAPPER) {
        return;
    }
    instrument(func, |editor, point| match point {
        Point::Entry => {
            let caller = editor.op(Op::GetCallerPC, Ty::word(), &[]);
            editor.call(Runtime::RaceEnter, &[caller]);
        }
        Point::Block => {}
        Point::Access(value) => report(editor, value),
    });
}

fn report(editor: &mut Editor, value: ValueId) {
    let (op, size, args) = (editor.func[value].op, editor.func[value].aux_int, editor.func[value].args.clone());
    let calls = |callee: Runtime| op == Op::StaticCall && editor.func[value].aux == callee.aux();
    let (written, read, size) = match op {
        Op::MakeResult => return drop(editor.call(Runtime::RaceExit, &[])),
        Op::Load => return access(editor, Runtime::RaceRead, &args[..1]),
        Op::Store => return access(editor, Runtime::RaceWrite, &args[..1]),
        Op::Move => (args[0], Some(args[1]), editor.constant(Ty::word(), size)),
        Op::Zero => (args[0], None, editor.constant(Ty::word(), size)),
        _ if calls(Runtime::MemMove) => (args[0], Some(args[1]), args[2]),
        _ if calls(Runtime::ClearNoPointers) || calls(Runtime::ClearPointers) => (args[0], None, args[1]),
        _ if calls(Runtime::MemEqual) => {
            return args[..2].iter().for_each(|&read| access(editor, Runtime::RaceReadRange, &[read, args[2]]));
        }
        _ => return report_copied_arguments(editor, value, &args),
    };
    read.into_iter().for_each(|read| access(editor, Runtime::RaceReadRange, &[read, size]));
    access(editor, Runtime::RaceWriteRange, &[written, size]);
}

/// A large argument is given as the address to copy it from.
fn report_copied_arguments(editor: &mut Editor, call: ValueId, args: &[ValueId]) {
    let Some(sig) = editor.func[call].aux.sig().filter(|_| editor.func[call].ty == Ty::Mem) else { return };
    let Some(first) = (args.len() - 1).checked_sub(sig.param_values().count()) else { return };
    for (&address, (_, layout)) in args[first..].iter().zip(sig.param_values()) {
        if let Some(layout) = layout {
            let size = editor.constant(Ty::word(), layout.size as i64);
            access(editor, Runtime::RaceReadRange, &[address, size]);
        }
    }
}

/// No other goroutine can see the frame, or the compiler's own tables.
fn access(editor: &mut Editor, callee: Runtime, args: &[ValueId]) {
    let mut base = args[0];
    while matches!(editor.func[base].op, Op::OffPtr | Op::AddPtr) {
        base = editor.func[base].args[0];
    }
    if editor.func[base].op != Op::LocalAddr && editor.func[base].ty == Ty::Ptr {
        editor.call(callee, args);
    }
}
