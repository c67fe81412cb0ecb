//! The runtime's `moduledata`: where everything else is.

use crate::bytes::{Put, WORD};
use crate::symbols::{Made, SymId, Symbols};
use ingot_release::object::{Kind, reloc};

pub const SYMBOL: &str = "runtime.firstmoduledata";

/// The labels whose addresses follow one another in the record.
const BOUNDS: [&str; 15] = [
    "runtime.text",
    "runtime.etext",
    "runtime.noptrdata",
    "runtime.enoptrdata",
    "runtime.data",
    "runtime.edata",
    "runtime.bss",
    "runtime.ebss",
    "runtime.noptrbss",
    "runtime.enoptrbss",
    "runtime.covctrs",
    "runtime.ecovctrs",
    "runtime.end",
    "runtime.gcdata",
    "runtime.gcbss",
];

/// How the runtime finds the descriptors that reflection may look for, and the itabs.
pub enum TypeIndex {
    /// By these offsets in their section.
    Walked { linked_end: u64, itabs_start: u64, itabs_end: u64 },
    /// By a list of offsets and one of addresses.
    Listed { linked: SymId, itabs: SymId },
}

/// What no label tells.
pub struct Module {
    pub function_count: usize,
    pub text_size: u32,
    pub types: TypeIndex,
    pub init_tasks: SymId,
}

/// The runtime keeps a pointer to the last module.
pub fn provide_pointer(symbols: &mut Symbols) {
    let mut pointer = Made::new(Kind::NoPointerData);
    pointer.address(symbols.label(SYMBOL));
    symbols.provide("runtime.lastmoduledatap", pointer);
}

/// The map of the sections of code, of which there is one.
pub fn text_sections(symbols: &Symbols, text_size: u32) -> Made {
    let mut map = Made::pinned(Vec::new(), WORD);
    map.u64(0).u64(text_size.into()).address(symbols.label("runtime.text"));
    map
}

pub fn record(symbols: &Symbols, module: &Module) -> Made {
    let label = |name| symbols.label(name);
    let length = |id, element: u32| (symbols.get(id).size() / element) as usize;
    let mut record = Made::pinned(Vec::new(), 32);
    record.address(label("runtime.pcheader"));
    let tables = [("runtime.funcnametab", 1), ("runtime.cutab", 4), ("runtime.filetab", 1), ("runtime.pctab", 1)];
    for (name, element) in tables.into_iter().chain([("runtime.functab", 1)]) {
        record.slice(label(name), length(label(name), element));
    }
    record.slice(label("runtime.functab"), module.function_count + 1).address(label("runtime.findfunctab"));
    let text = label("runtime.text");
    record.address(text).refer(reloc::ADDR, WORD as u8, text, module.text_size.into());
    for name in BOUNDS {
        record.address(label(name));
    }

    record.address(label("runtime.types"));
    match module.types {
        TypeIndex::Walked { linked_end, itabs_start, itabs_end } => {
            record.u64(linked_end).address(label("runtime.etypes")).u64(itabs_start).u64(itabs_end - itabs_start)
        }
        TypeIndex::Listed { .. } => record.address(label("runtime.etypes")),
    };
    record.address(label("runtime.rodata")).address(label("go:func.*")).address(label("runtime.epclntab"));
    record.slice(label("runtime.textsectionmap"), 1);
    if let TypeIndex::Listed { linked, itabs } = module.types {
        record.slice(linked, length(linked, 4)).slice(itabs, length(itabs, WORD));
    }

    // A plugin would have a slice, a string and a slice before the tasks, and a shared library the last two after them.
    let words = |count: usize| vec![0; count * WORD as usize];
    record.put(&words(8)).slice(module.init_tasks, length(module.init_tasks, WORD)).put(&words(5));
    let has_main = true;
    record.u8(has_main.into());
    // The runtime fills in the rest of its declaration.
    Made { min_size: symbols.original(label(SYMBOL)).map_or(0, |declared| declared.size()), ..record }
}
