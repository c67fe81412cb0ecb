//! Runs a function of a module in the interpreter, with the module's data and a little of C's library.

mod libc;

use std::io::Write;

use ingot_base::Session;
use ingot_ssa::{Declared, Func, Interpreter, Linkage, Memory, Module, Stop, Sym};

use crate::error::guarded;
use crate::{Error, Outcome};

/// How many values and branches a run may take unless it is told otherwise.
pub const DEFAULT_FUEL: u64 = 100_000_000;
const MAX_CALL_DEPTH: usize = 10_000;
/// Enough for that depth.
const STACK_SIZE: usize = 256 << 20;

/// Each argument and result is the bits of a scalar. What the module prints goes to `output`.
pub fn interpret(
    module: &Module,
    name: &str,
    args: &[u64],
    fuel: u64,
    output: &mut (dyn Write + Send),
) -> Outcome<Vec<u64>> {
    let func = module.func(name).ok_or_else(|| Error::new(format_args!("the module defines no function `{name}`")))?;
    let (pos, count) = (func.pos(func.loc), func.sig.param_values().count());
    if func.sig.param_values().chain(func.sig.result_values()).any(|(_, layout)| layout.is_some()) {
        return Err(Error::at(pos, format_args!("`{name}` takes or returns a record, so only a function can call it")));
    } else if args.len() != count {
        let noun = if count == 1 { "argument" } else { "arguments" };
        return Err(Error::at(pos, format_args!("`{name}` takes {count} {noun}, not {}", args.len())));
    }
    let session = Session::current();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        let running =
            thread.spawn_scoped(scope, || session.enter(|| guarded(|| run(module, func, args, fuel, output))));
        running.map_err(Error::new)?.join().expect("the run is guarded")
    })
}

fn run(module: &Module, func: &Func, args: &[u64], fuel: u64, output: &mut dyn Write) -> Outcome<Vec<u64>> {
    let mut host = |sym: Sym, args: &[u64], memory: &mut Memory| libc::call(sym, args, memory, output);
    let mut interpreter = Interpreter::new(&module.funcs);
    (interpreter.fuel, interpreter.max_depth) = (fuel, MAX_CALL_DEPTH);
    interpreter.host = Some(&mut host);
    load_data(module, &mut interpreter);
    interpreter.call(func, args).map_err(|stop| {
        let pos = interpreter.stopped_at.unwrap_or(func.pos(func.loc));
        match stop {
            Stop::UnknownFunction(sym) => Error::at(pos, format_args!("the interpreter has no `{sym}` to call")),
            stop => Error::at(pos, stop),
        }
    })
}

/// Imported data has no bytes, so any access to it is a fault.
fn load_data(module: &Module, interpreter: &mut Interpreter) {
    let all_data = || {
        module.declarations().iter().filter_map(|declaration| match &declaration.kind {
            Declared::Data(data) => Some((declaration.sym, data, declaration.linkage)),
            Declared::Function(_) => None,
        })
    };
    all_data().for_each(|(sym, data, _)| _ = interpreter.define(sym, data.size() as usize));
    for (sym, data, _) in all_data().filter(|&(.., linkage)| linkage != Linkage::Import) {
        let mut bytes = data.bytes();
        for (offset, target, addend) in data.addresses() {
            let address = interpreter.address_of(target).wrapping_add_signed(addend);
            bytes[offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
        let start = interpreter.address_of(sym);
        interpreter.memory.bytes(start, bytes.len()).expect("the object has this size").copy_from_slice(&bytes);
    }
}
