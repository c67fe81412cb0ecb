//! Makes code independent of where it and the symbols that it names are put.
//!
//! An instruction reaches only what is sure to lie at a fixed, small distance. Any other address is loaded from a
//! *cell*: a constant of the module's own that the loader fills in. That works alike in every format and in memory.

use cranelift_entity::SecondaryMap;
use ingot_native::Format;
use ingot_ssa::{
    Abi, Aux, BlockId, CType, Declared, Editor, Func, Linkage, Module, Op, Prototype, Storage, Sym, Symbol, Ty, ValueId,
};
use rustc_hash::FxHashMap;

use crate::POINTER;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    File(Format),
    Memory,
}

fn cell_of(sym: Sym) -> Sym {
    Symbol::with_abi(sym.name, Abi::Stack)
}

/// The symbol whose address `sym` holds, if it is a cell.
pub(crate) fn held_by(sym: Sym) -> Option<Sym> {
    (sym.abi == Abi::Stack).then(|| Symbol::func(sym.name))
}

fn needs_cell(module: &Module, sym: Sym, destination: Destination) -> bool {
    let Some(declaration) = module.find(sym) else { return false };
    match (declaration.linkage, destination, &declaration.kind) {
        (Linkage::Import, ..) => true,
        // A program may define a symbol in the place of a shared library's.
        (Linkage::Export, Destination::File(Format::Elf), _) => true,
        (_, Destination::Memory, Declared::Data(data)) => data.storage != Storage::Constant,
        _ => false,
    }
}

pub(crate) fn resolve(func: &mut Func, module: &Module, destination: Destination) {
    let named = |func: &Func, op| func.live_values().filter(|&value| func[value].op == op).collect::<Vec<_>>();
    let is_import = |sym| module.find(sym).is_some_and(|declaration| declaration.linkage == Linkage::Import);
    let is_far_call = |func: &Func, call: ValueId| func[call].aux.sym().is_some_and(is_import);
    // A linker makes a stub for a distant function, but nothing does in memory.
    if destination == Destination::Memory && named(func, Op::StaticCall).iter().any(|&call| is_far_call(func, call)) {
        Editor::visit(func, |editor, id| {
            if let Aux::Call(callee, sig) = editor.func[id].aux
                && is_import(callee)
            {
                let address = editor.address(POINTER, callee);
                let call = &mut editor.func[id];
                (call.op, call.aux) = (Op::IndirectCall, Aux::Sig(sig));
                call.args.insert(0, address);
            }
            editor.keep(id);
        });
    }
    let (mut thread_local, mut far) = (Vec::new(), SecondaryMap::new());
    for address in named(func, Op::Addr) {
        match func[address].aux.sym() {
            Some(sym) if module.find(sym).is_some_and(|it| it.is_thread_local()) => thread_local.push((address, sym)),
            Some(sym) if needs_cell(module, sym, destination) => far[address] = Some(sym),
            _ => {}
        }
    }
    if !thread_local.is_empty() {
        find_thread_locals(func, &thread_local, destination);
    }
    if far.values().len() != 0 {
        load_from_cells(func, &far);
    }
}

/// Once for each variable, on entry.
fn find_thread_locals(func: &mut Func, addresses: &[(ValueId, Sym)], destination: Destination) {
    Editor::at_start(func, |editor| {
        let mut found: FxHashMap<Sym, ValueId> = FxHashMap::default();
        for &(address, variable) in addresses {
            let copy = *found.entry(variable).or_insert_with(|| {
                let address = editor.op_aux(Op::ThreadAddr, POINTER, 0, Aux::Sym(variable), &[]);
                if destination == Destination::File(Format::MachO) { ask_descriptor(editor, address) } else { address }
            });
            editor.func.replace(address, copy);
        }
    });
    func.remove_copies();
}

fn ask_descriptor(editor: &mut Editor, descriptor: ValueId) -> ValueId {
    let pointer = || vec![CType::Scalar(Ty::Ptr)];
    let sig = Prototype { params: pointer(), results: pointer(), fixed: None }.signature();
    let finder = editor.load(POINTER, descriptor, 0);
    let call = editor.memory_op(Op::IndirectCall, Ty::Mem, 0, Aux::Sig(sig), &[finder, descriptor]);
    editor.result(call, 0, POINTER)
}

/// Each block that uses an address loads it, so that no register holds it for long. A phi, or a block with no single
/// memory to load from, gets it from a load on entry.
fn load_from_cells(func: &mut Func, far: &SecondaryMap<ValueId, Option<Sym>>) {
    let load = |editor: &mut Editor, sym| {
        let cell = editor.address(POINTER, cell_of(sym));
        editor.load(POINTER, cell, 0)
    };
    Editor::at_start(func, |editor| {
        for (address, sym) in far.iter().filter_map(|(address, sym)| Some((address, (*sym)?))) {
            let loaded = load(editor, sym);
            editor.func.replace(address, loaded);
        }
    });
    let mut loads: FxHashMap<(BlockId, Sym), ValueId> = FxHashMap::default();
    let mut known_memory: Option<(BlockId, ValueId)> = None;
    Editor::visit(func, |editor, id| {
        let (block, value) = (editor.block, &editor.func[id]);
        let memory = if value.op.info().takes_memory { Some((block, value.last_arg())) } else { known_memory };
        known_memory = if value.ty == Ty::Mem { Some((block, id)) } else { memory };
        if let Some((_, memory)) = memory.filter(|&(known_in, _)| known_in == block && value.op != Op::Phi) {
            editor.memory = memory;
            for index in 0..editor.func[id].args.len() {
                let Some(sym) = far[editor.func[id].args[index]] else { continue };
                editor.func[id].args[index] = *loads.entry((block, sym)).or_insert_with(|| load(editor, sym));
            }
        }
        editor.keep(id);
    });
}
