//! The processors whose words have 32 bits.

use ingot_base::DataLayout;
use ingot_ops::Op::{self, *};

use crate::{Optional, Processor, Support, VectorUnit};

const fn never(ops: &'static [Op]) -> Optional {
    Optional { ops, from_level: None, below: Support::Never }
}

/// Go's own code for these is as good. Its 64-bit atomics also check their alignment.
const LEFT_TO_GO: Optional = never(&[
    Add64carry,
    Sub64borrow,
    Mul64uhilo,
    Mul64uover,
    Div128u,
    PopCount8,
    PopCount16,
    PopCount32,
    PopCount64,
    Floor,
    Ceil,
    Trunc,
    RoundToEven,
    FMA,
    AtomicLoad64,
    AtomicStore64,
    AtomicExchange64,
    AtomicAdd64,
    AtomicCompareAndSwap64,
]);

/// The runtime has functions for these. A division by a constant needs none.
const LEFT_TO_RUNTIME: Optional = never(&[
    Div64,
    Div64u,
    Mod64,
    Mod64u,
    Cvt64to32F,
    Cvt64to64F,
    Cvt64Uto32F,
    Cvt64Uto64F,
    Cvt32Fto64,
    Cvt64Fto64,
    Cvt32Fto64U,
    Cvt64Fto64U,
]);

pub static I386: Processor = Processor {
    name: "386",
    triple_name: "i386",
    systems: &["linux", "windows"],
    layout: DataLayout::BITS_32,
    has_register_abi: false,
    level_variable: "GO386",
    levels: &["sse2"],
    default_level: "sse2",
    older_versions: &[],
    includes: |_, _| true,
    assembler_macros: |level| vec![format!("GO386_{level}")],
    c_flags: |_| &["-m32"],
    is_position_independent: false,
    pie_needs_cgo: false,
    race_systems: &[],
    vectors: |_| VectorUnit::NONE,
    optional: &[LEFT_TO_GO, LEFT_TO_RUNTIME],
};

pub static ARM: Processor = Processor {
    name: "arm",
    triple_name: "arm",
    systems: &["linux"],
    layout: DataLayout::BITS_32,
    has_register_abi: false,
    level_variable: "GOARM",
    levels: &["6,hardfloat", "7,hardfloat"],
    default_level: "7",
    older_versions: &["5"],
    includes: |_, _| true,
    assembler_macros: |level| {
        let versions = ["5", "6", "7"].into_iter().filter(|&version| version <= level);
        versions.map(|version| format!("GOARM_{version}")).collect()
    },
    c_flags: |_| &["-marm"],
    is_position_independent: false,
    pie_needs_cgo: false,
    race_systems: &[],
    vectors: |_| VectorUnit::NONE,
    optional: &[
        LEFT_TO_GO,
        LEFT_TO_RUNTIME,
        // On ARMv6 only the kernel knows how to order memory, and the runtime asks it.
        never(&[
            AtomicLoad8,
            AtomicLoad32,
            AtomicLoadPtr,
            AtomicStore8,
            AtomicStore32,
            AtomicStorePtrNoWB,
            AtomicExchange8,
            AtomicExchange32,
            AtomicAdd32,
            AtomicCompareAndSwap32,
            AtomicAnd8,
            AtomicAnd32,
            AtomicOr8,
            AtomicOr32,
            PubBarrier,
            PrefetchCache,
            PrefetchCacheStreamed,
            Copysign,
        ]),
    ],
};
