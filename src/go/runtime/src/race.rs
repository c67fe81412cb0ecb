//! Reports calls, reads and writes to the race detector.
//!
//! The detector's entry points neither grow the stack nor stop for the collector, so they may be called anywhere.

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Attrs, BlockId, Editor, Func, Op, Ty, ValueId};

use crate::Runtime;
use crate::calls::RuntimeCalls;

/// Follows `expand`, so that it knows which objects are in the frame.
pub fn report_accesses(func: &mut Func) {
    if func.attrs.contains(Attrs::ABI_WRAPPER) {
        return;
    }
    func.remove_copies();
    let order = func.reverse_postorder();
    // A read now makes a new memory, so every join needs a phi and every user a new argument.
    let mut at_exit = SecondaryMap::<BlockId, Option<ValueId>>::new();
    let mut phis = Vec::new();
    for &block in &order {
        let at_entry = match func[block].preds[..] {
            [] => None,
            [only] => at_exit[only.block],
            _ => Some(memory_phi(func, block)).inspect(|&phi| phis.push(phi)),
        };
        at_exit[block] = Some(instrument_block(func, block, at_entry));
    }
    for phi in phis {
        func[phi].args = func[func[phi].block].preds.iter().map(|edge| at_exit[edge.block].unwrap_or(phi)).collect();
    }
    func.remove_trivial_phis();
    func.remove_copies();
}

fn memory_phi(func: &mut Func, block: BlockId) -> ValueId {
    let known = func[block].values.iter().find(|&&value| func[value].op == Op::Phi && func[value].ty == Ty::Mem);
    known.copied().unwrap_or_else(|| {
        let phi = func.new_value(block, func[block].loc, Op::Phi, Ty::Mem, &[]);
        func[block].values.insert(0, phi);
        phi
    })
}

/// Returns the memory at the block's end. Only the entry block has none at its start.
fn instrument_block(func: &mut Func, block: BlockId, at_entry: Option<ValueId>) -> ValueId {
    let mut values = std::mem::take(&mut func[block].values);
    // What a call leaves in registers is read before any new call: its results, or the function's own parameters.
    for run in values.chunk_by_mut(|_, &next| func[next].ty != Ty::Mem || func[next].op == Op::InitMem) {
        run.sort_by_key(|&value| match func[value].op {
            _ if func[value].ty == Ty::Mem => 0,
            Op::Phi | Op::SelectN | Op::Arg | Op::Capture | Op::GetClosurePtr => 1,
            _ => 2,
        });
    }
    let memory = at_entry.unwrap_or_else(|| values[0]);
    let mut editor = Editor { block, loc: func.loc, memory, func };
    let mut has_entered = at_entry.is_some();
    for value in values {
        let data = &editor.func[value];
        let takes_memory = !matches!(data.op, Op::Phi | Op::SelectN)
            && data.args.last().is_some_and(|&last| editor.func[last].ty == Ty::Mem);
        if takes_memory {
            enter(&mut editor, &mut has_entered);
            editor.loc = editor.func[value].loc;
            report(&mut editor, value);
            *editor.func[value].args.last_mut().expect("it takes memory") = editor.memory;
        }
        editor.keep(value);
        if editor.func[value].ty == Ty::Mem {
            editor.memory = value;
        }
    }
    enter(&mut editor, &mut has_entered);
    let memory = editor.memory;
    if func[block].controls.first().is_some_and(|&control| func[control].ty == Ty::Mem) {
        func[block].controls[0] = memory;
    }
    memory
}

fn enter(editor: &mut Editor, has_entered: &mut bool) {
    if !std::mem::replace(has_entered, true) {
        let caller = editor.op(Op::GetCallerPC, Ty::I64, &[]);
        editor.call(Runtime::RaceEnter, &[caller]);
    }
}

fn report(editor: &mut Editor, value: ValueId) {
    let (op, size, args) = (editor.func[value].op, editor.func[value].aux_int, editor.func[value].args.clone());
    let calls = |callee: Runtime| op == Op::StaticCall && editor.func[value].aux == callee.aux();
    let (written, read, size) = match op {
        Op::MakeResult => return drop(editor.call(Runtime::RaceExit, &[])),
        Op::Load => return access(editor, Runtime::RaceRead, &args[..1]),
        Op::Store => return access(editor, Runtime::RaceWrite, &args[..1]),
        Op::Move => (args[0], Some(args[1]), editor.constant(Ty::I64, size)),
        Op::Zero => (args[0], None, editor.constant(Ty::I64, size)),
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
            let size = editor.constant(Ty::I64, layout.size as i64);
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
