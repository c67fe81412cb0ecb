//! The runtime's structures and tables, as far as compiled code touches them. Offsets and sizes are in words unless
//! their names say otherwise.

/// Where a goroutine keeps its stack limits, for Go code and for code on the system stack.
pub const STACK_GUARD_WORD: u64 = 2;
pub const SYSTEM_STACK_GUARD_WORD: u64 = 3;
/// The `bool` of a goroutine that `debug.SetPanicOnFault` sets.
pub const PANICS_ON_FAULT_BYTE: u64 = 181;

/// What a function calls when its stack is too short: most do, a closure, and one that runs on the system stack.
pub const GROW_STACK: &str = "runtime.morestack_noctxt";
pub const GROW_STACK_WITH_CONTEXT: &str = "runtime.morestack";
pub const GROW_SYSTEM_STACK: &str = "runtime.morestackc";

pub const BOUNDS_FAILURE: &str = "runtime.panicBounds";

/// The routines that reserve slots in the write barrier's buffer, by the number of slots, from 1.
pub const WRITE_BARRIERS: [&str; 8] = [
    "runtime.gcWriteBarrier1",
    "runtime.gcWriteBarrier2",
    "runtime.gcWriteBarrier3",
    "runtime.gcWriteBarrier4",
    "runtime.gcWriteBarrier5",
    "runtime.gcWriteBarrier6",
    "runtime.gcWriteBarrier7",
    "runtime.gcWriteBarrier8",
];

/// The calls that are hot in nearly every program, as callers and what they call: the collector's loops, allocation, and
/// the finding of a key. A name that a release lacks does no harm.
pub const HOT_CALLS: [(&str, &str); 7] = [
    (
        "runtime.scanObject runtime.scanObjectSmall runtime.scanObjectsSmall runtime.scanblock runtime.wbBufFlush1",
        "runtime.tryDeferToSpanScan runtime.findObject runtime.typePointers.next runtime.extractHeapBitsSmall",
    ),
    ("runtime.tryDeferToSpanScan", "runtime.(*spanInlineMarkBits).tryAcquire"),
    ("runtime.scanSpan", "runtime.spanSetScans runtime.(*spanInlineMarkBits).release"),
    ("runtime.heapSetTypeNoHeader", "runtime.(*mspan).writeHeapBitsSmall"),
    ("runtime.growslice", "runtime.nextslicecap runtime.roundupsize"),
    ("runtime.pcvalue", "runtime.step"),
    ("runtime.mapaccess1_faststr runtime.mapaccess2_faststr", "internal/runtime/maps.(*Map).getWithoutKeySmallFastStr"),
];

/// The package of the functions that look a key up and add one.
pub const MAPS_PACKAGE: &str = "internal/runtime/maps";

/// Its helpers that become part of a copy of one of those for one type of map. A name that a release lacks does no harm.
pub const MAP_HELPERS: [&str; 10] = [
    "(*Map).getWithKeySmall",
    "(*Map).getWithoutKeySmallFastStr",
    "(*Map).putSlotSmall",
    "(*Map).putSlotSmallFast32",
    "(*Map).putSlotSmallFast64",
    "(*Map).putSlotSmallFastPtr",
    "(*Map).putSlotSmallFastStr",
    "MemHash",
    "MemHash32",
    "MemHash64",
];

/// In bytes. Up to four times this, the allocator has a class for each multiple of it.
pub const SMALLEST_SIZE_CLASS: u64 = 8;

/// The record of a deferred call. The runtime fills in all but the function, and traces the pointers by itself.
pub const DEFER_RECORD_WORDS: u64 = 6;
pub const DEFER_FUNC_WORD: u64 = 3;

/// Where a descriptor keeps the hash of its type, and where an itab keeps a copy.
pub const TYPE_HASH_WORD: u64 = 2;
pub const ITAB_TYPE_WORD: u64 = 1;
pub const ITAB_METHODS_WORD: u64 = 3;

/// The size of the runtime's own block of zeros, to which a map lookup that fails points.
pub const ZERO_VALUE_BYTES: u64 = 1024;

/// A map's header has a 64-bit count, a seed, its groups and their number, a word of flags and another 64-bit count.
pub const MAP_SEED_BYTE: u64 = 8;

pub const fn map_groups_byte(word_size: u64) -> u64 {
    MAP_SEED_BYTE + word_size
}

pub const fn map_header_bytes(word_size: u64) -> u64 {
    16 + 4 * word_size
}

/// A map of at most this many entries is a single group.
pub const MAP_GROUP_SLOTS: u64 = 8;
/// The control word of a group without entries.
pub const MAP_EMPTY_GROUP: u64 = 0x8080_8080_8080_8080;
/// A map keeps a larger key or element behind a pointer.
pub const MAP_MAX_INLINE_BYTES: u64 = 128;
/// The fields of a map's iterator. The first two point to the current key and element.
pub const MAP_ITERATOR: [Field; 12] = {
    use Field::{Pointer, Uint64, Word};
    [Pointer, Pointer, Pointer, Pointer, Uint64, Uint64, Uint64, Word, Word, Pointer, Pointer, Uint64]
};

#[derive(Clone, Copy, Debug)]
pub enum Field {
    Pointer,
    Word,
    Uint64,
}

/// What a map's descriptor may say about a group, which is a control word and then slots of a key and an element.
#[derive(Clone, Copy, Debug)]
pub enum MapWord {
    GroupSize,
    SlotSize,
    ElementInSlot,
    /// This and the next are offsets in the group.
    FirstKey,
    FirstElement,
}

/// Smaller objects without pointers share a block.
pub const TINY_BLOCK_BYTES: u64 = 16;

/// A size to which the heap rounds objects up, and the functions that allocate only that.
#[derive(Clone, Copy, Debug)]
pub struct SizeClass {
    pub size: u64,
    pub without_pointers: Option<&'static str>,
    pub with_pointers: &'static str,
}

/// Those that are worth an allocator of their own. Each more costs room in the instruction cache.
pub const SIZE_CLASSES: [SizeClass; 7] = [
    SizeClass { size: 8, without_pointers: None, with_pointers: "runtime.mallocgcSmallScanNoHeaderSC1" },
    SizeClass {
        size: 16,
        without_pointers: Some("runtime.mallocgcSmallNoScanSC2"),
        with_pointers: "runtime.mallocgcSmallScanNoHeaderSC2",
    },
    SizeClass {
        size: 24,
        without_pointers: Some("runtime.mallocgcSmallNoScanSC3"),
        with_pointers: "runtime.mallocgcSmallScanNoHeaderSC3",
    },
    SizeClass {
        size: 32,
        without_pointers: Some("runtime.mallocgcSmallNoScanSC4"),
        with_pointers: "runtime.mallocgcSmallScanNoHeaderSC4",
    },
    SizeClass {
        size: 48,
        without_pointers: Some("runtime.mallocgcSmallNoScanSC5"),
        with_pointers: "runtime.mallocgcSmallScanNoHeaderSC5",
    },
    SizeClass {
        size: 64,
        without_pointers: Some("runtime.mallocgcSmallNoScanSC6"),
        with_pointers: "runtime.mallocgcSmallScanNoHeaderSC6",
    },
    SizeClass {
        size: 80,
        without_pointers: Some("runtime.mallocgcSmallNoScanSC7"),
        with_pointers: "runtime.mallocgcSmallScanNoHeaderSC7",
    },
];

/// The positions of the tables that give a value for each instruction of a function.
pub mod pc_data {
    pub const UNSAFE_POINT: usize = 0;
    pub const STACK_MAP: usize = 1;
    pub const INLINE_INDEX: usize = 2;
    pub const LIVE_ARGUMENTS: usize = 3;
    pub const BOUNDS_FAILURE: usize = 4;
    pub const COUNT: usize = 5;
}

/// The positions of the other data about a function.
pub mod func_data {
    pub const ARGUMENT_MAPS: usize = 0;
    pub const LOCAL_MAPS: usize = 1;
    pub const STACK_OBJECTS: usize = 2;
    pub const INLINE_TREE: usize = 3;
    pub const OPEN_DEFERS: usize = 4;
    pub const ARGUMENT_LISTING: usize = 5;
    pub const LIVE_ARGUMENTS: usize = 6;
    pub const COUNT: usize = 7;
}

/// The bytes with a meaning of their own in the list from which a traceback prints arguments.
pub mod listing {
    /// An argument's offset must be below this.
    pub const FIRST_SPECIAL: u8 = 0xf0;
    pub const TOO_FAR: u8 = 0xfb;
    pub const MORE: u8 = 0xfc;
    pub const CLOSE: u8 = 0xfd;
    pub const OPEN: u8 = 0xfe;
    pub const END: u8 = 0xff;
}

/// The number by which the runtime knows one of its own functions, or code that tracebacks look through.
pub fn func_id(package: &str, name: &str, is_wrapper: bool) -> u8 {
    const WRAPPER: u8 = 23;
    match (package, name) {
        _ if is_wrapper => WRAPPER,
        ("runtime", "deferreturn")
        | ("runtime", "reflectcall")
        | ("reflect", "callReflect")
        | ("reflect", "callMethod") => WRAPPER,
        ("runtime", "abort") => 1,
        ("runtime", "asmcgocall") => 2,
        ("runtime", "asyncPreempt") => 3,
        ("runtime", "cgocallback") => 4,
        ("runtime", "corostart") => 5,
        ("runtime", "debugCallV2") => 6,
        ("runtime", "gcBgMarkWorker") => 7,
        ("runtime", "goexit") => 8,
        ("runtime", "gogo") => 9,
        ("runtime", "gopanic") => 10,
        ("runtime", "handleAsyncEvent") => 11,
        ("runtime", "mcall") => 12,
        ("runtime", "morestack") => 13,
        ("runtime", "mstart") => 14,
        ("runtime", "panicwrap") => 15,
        ("runtime", "rt0_go") => 16,
        ("runtime", "main") => 17,
        ("runtime", "runFinalizers") => 18,
        ("runtime", "runCleanups") => 19,
        ("runtime", "sigpanic") => 20,
        ("runtime", "systemstack") => 21,
        ("runtime", "systemstack_switch") => 22,
        _ => 0,
    }
}
