//! Which functions the compiler knows, and as what.

use ingot_base::{Name, PerSession};
use ingot_ssa::Op;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// An op of the arguments, with one result or a pair.
    Pure(Op),
    /// An op of the arguments and memory, which gives the function's results.
    Effect(Op),
    /// Applies `And` or `Or` atomically, and gives the old value.
    FetchAndApply(Op),
    /// `bits.Div64`, which panics unless the quotient fits.
    WideDivide,
    /// An op of memory alone.
    Register(Op),
    CallerPc,
    ClosurePointer,
    KeepAlive,
    /// The code of a func value in an interface. A function that the call names never gets this far.
    CodeAddress,
    EscapeNonString,
}

use Intrinsic::*;

impl Intrinsic {
    /// For a function on `uint` or `uintptr`, which the tables list with that on `uint64`.
    pub(super) fn for_words(self) -> Intrinsic {
        match self {
            Pure(op) => Pure(op.for_words()),
            Effect(op) => Effect(op.for_words()),
            FetchAndApply(op) => FetchAndApply(op.for_words()),
            other => other,
        }
    }
}

const BITS: &[(&str, Intrinsic)] = &[
    ("TrailingZeros TrailingZeros64", Pure(Op::Ctz64)),
    ("TrailingZeros32", Pure(Op::Ctz32)),
    ("TrailingZeros16", Pure(Op::Ctz16)),
    ("TrailingZeros8", Pure(Op::Ctz8)),
    ("Len Len64", Pure(Op::BitLen64)),
    ("Len32", Pure(Op::BitLen32)),
    ("Len16", Pure(Op::BitLen16)),
    ("Len8", Pure(Op::BitLen8)),
    ("OnesCount OnesCount64", Pure(Op::PopCount64)),
    ("OnesCount32", Pure(Op::PopCount32)),
    ("OnesCount16", Pure(Op::PopCount16)),
    ("OnesCount8", Pure(Op::PopCount8)),
    ("RotateLeft RotateLeft64", Pure(Op::RotateLeft64)),
    ("RotateLeft32", Pure(Op::RotateLeft32)),
    ("RotateLeft16", Pure(Op::RotateLeft16)),
    ("RotateLeft8", Pure(Op::RotateLeft8)),
    ("ReverseBytes ReverseBytes64 Bswap64", Pure(Op::Bswap64)),
    ("ReverseBytes32 Bswap32", Pure(Op::Bswap32)),
    ("ReverseBytes16", Pure(Op::Bswap16)),
    ("Add Add64", Pure(Op::Add64carry)),
    ("Sub Sub64", Pure(Op::Sub64borrow)),
    ("Mul Mul64", Pure(Op::Mul64uhilo)),
    ("MulUintptr", Pure(Op::Mul64uover)),
    ("Div Div64", WideDivide),
];

const MATH: &[(&str, Intrinsic)] = &[
    ("Sqrt sqrt", Pure(Op::Sqrt)),
    ("Abs", Pure(Op::Abs)),
    ("Copysign", Pure(Op::Copysign)),
    ("Floor", Pure(Op::Floor)),
    ("Ceil", Pure(Op::Ceil)),
    ("Trunc", Pure(Op::Trunc)),
    ("RoundToEven", Pure(Op::RoundToEven)),
    ("FMA", Pure(Op::FMA)),
    ("Float64bits", Pure(Op::F64AsI64)),
    ("Float64frombits", Pure(Op::I64AsF64)),
    ("Float32bits", Pure(Op::F32AsI32)),
    ("Float32frombits", Pure(Op::I32AsF32)),
];

/// Those that store a pointer need a write barrier, and stay calls.
const SYNC_ATOMIC: &[(&str, Intrinsic)] = &[
    ("LoadInt32 LoadUint32", Effect(Op::AtomicLoad32)),
    ("LoadInt64 LoadUint64 LoadUintptr", Effect(Op::AtomicLoad64)),
    ("LoadPointer", Effect(Op::AtomicLoadPtr)),
    ("StoreInt32 StoreUint32", Effect(Op::AtomicStore32)),
    ("StoreInt64 StoreUint64 StoreUintptr", Effect(Op::AtomicStore64)),
    ("SwapInt32 SwapUint32", Effect(Op::AtomicExchange32)),
    ("SwapInt64 SwapUint64 SwapUintptr", Effect(Op::AtomicExchange64)),
    ("AddInt32 AddUint32", Effect(Op::AtomicAdd32)),
    ("AddInt64 AddUint64 AddUintptr", Effect(Op::AtomicAdd64)),
    ("CompareAndSwapInt32 CompareAndSwapUint32", Effect(Op::AtomicCompareAndSwap32)),
    ("CompareAndSwapInt64 CompareAndSwapUint64 CompareAndSwapUintptr", Effect(Op::AtomicCompareAndSwap64)),
    ("AndInt32 AndUint32", FetchAndApply(Op::And32)),
    ("AndInt64 AndUint64 AndUintptr", FetchAndApply(Op::And64)),
    ("OrInt32 OrUint32", FetchAndApply(Op::Or32)),
    ("OrInt64 OrUint64 OrUintptr", FetchAndApply(Op::Or64)),
];

const RUNTIME_ATOMIC: &[(&str, Intrinsic)] = &[
    ("Load8", Effect(Op::AtomicLoad8)),
    ("Load LoadAcq Loadint32", Effect(Op::AtomicLoad32)),
    ("Load64 LoadAcq64 LoadAcquintptr Loadint64 Loaduint Loaduintptr", Effect(Op::AtomicLoad64)),
    ("Loadp", Effect(Op::AtomicLoadPtr)),
    ("Store8", Effect(Op::AtomicStore8)),
    ("Store StoreRel Storeint32", Effect(Op::AtomicStore32)),
    ("Store64 StoreRel64 StoreReluintptr Storeint64 Storeuintptr", Effect(Op::AtomicStore64)),
    ("StorepNoWB", Effect(Op::AtomicStorePtrNoWB)),
    ("Xchg8", Effect(Op::AtomicExchange8)),
    ("Xchg Xchgint32", Effect(Op::AtomicExchange32)),
    ("Xchg64 Xchgint64 Xchguintptr", Effect(Op::AtomicExchange64)),
    ("Xadd Xaddint32", Effect(Op::AtomicAdd32)),
    ("Xadd64 Xaddint64 Xadduintptr", Effect(Op::AtomicAdd64)),
    ("Cas CasRel Casint32", Effect(Op::AtomicCompareAndSwap32)),
    ("Cas64 Casint64 Casuintptr", Effect(Op::AtomicCompareAndSwap64)),
    ("And8", Effect(Op::AtomicAnd8)),
    ("And", Effect(Op::AtomicAnd32)),
    ("Or8", Effect(Op::AtomicOr8)),
    ("Or", Effect(Op::AtomicOr32)),
    ("And32", FetchAndApply(Op::And32)),
    ("And64 Anduintptr", FetchAndApply(Op::And64)),
    ("Or32", FetchAndApply(Op::Or32)),
    ("Or64 Oruintptr", FetchAndApply(Op::Or64)),
];

const RUNTIME_SYS: &[(&str, Intrinsic)] = &[
    ("GetCallerPC", CallerPc),
    ("GetCallerSP", Register(Op::GetCallerSP)),
    ("GetClosurePtr", ClosurePointer),
    ("Prefetch", Effect(Op::PrefetchCache)),
    ("PrefetchStreamed", Effect(Op::PrefetchCacheStreamed)),
];

const RUNTIME: &[(&str, Intrinsic)] =
    &[("getg", Register(Op::GetG)), ("publicationBarrier", Effect(Op::PubBarrier)), ("KeepAlive", KeepAlive)];

/// The runtime cannot import `math/bits`, and has its own copies of some of it.
const PACKAGES: &[(&str, &[(&str, Intrinsic)])] = &[
    ("math/bits", BITS),
    ("internal/runtime/math", BITS),
    ("internal/runtime/sys", BITS),
    ("internal/runtime/sys", RUNTIME_SYS),
    ("internal/runtime/atomic", RUNTIME_ATOMIC),
    ("sync/atomic", SYNC_ATOMIC),
    ("math", MATH),
    ("runtime", RUNTIME),
    ("internal/abi", &[("EscapeNonString", EscapeNonString), ("FuncPCABIInternal", CodeAddress)]),
    ("crypto/internal/constanttime", &[("boolToUint8", Pure(Op::CvtBoolToUint8))]),
];

/// Goes by the symbol, so that a `//go:linkname` leads to an intrinsic too.
pub(super) fn find(package: Name, name: Name) -> Option<Intrinsic> {
    static BY_NAME: PerSession<FxHashMap<(Name, Name), Intrinsic>> = PerSession::new(|| {
        let mut all = FxHashMap::default();
        for &(path, rows) in PACKAGES {
            for &(names, intrinsic) in rows {
                all.extend(names.split(' ').map(|name| ((path.into(), name.into()), intrinsic)));
            }
        }
        all
    });
    BY_NAME.get(&(package, name)).copied()
}
