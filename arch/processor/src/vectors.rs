//! Which vectors each processor has, and roughly how many instructions the rules make of each op on them.

use ingot_ops::Op::{self, *};

/// `None` if the processor cannot do it.
pub type Costs = fn(Op) -> Option<u32>;

#[derive(Clone, Copy, Debug)]
pub struct VectorUnit {
    /// For 128 bits, and for 256.
    pub narrow: Costs,
    pub wide: Option<Costs>,
    /// If only some processors of the level have the wide ones: a variable that Go's runtime sets, and the offset in it of the
    /// `bool` that says so.
    pub wide_flag: Option<(&'static str, u64)>,
}

impl VectorUnit {
    pub const NONE: VectorUnit = VectorUnit { narrow: |_| None, wide: None, wide_flag: None };

    pub fn exists(&self) -> bool {
        (self.narrow)(VLoad).is_some()
    }
}

/// `HasAVX2` follows a line of the cache and four other flags.
const HAS_AVX2: (&str, u64) = ("internal/cpu.X86", 68);

pub(crate) fn amd64(level: u8) -> VectorUnit {
    VectorUnit {
        narrow: if level >= 2 { sse4 } else { sse2 },
        wide: Some(sse4),
        wide_flag: (level < 3).then_some(HAS_AVX2),
    }
}

pub(crate) fn arm64(_: u8) -> VectorUnit {
    VectorUnit { narrow: neon, wide: None, wide_flag: None }
}

fn sse2(op: Op) -> Option<u32> {
    Some(match op {
        VMulLow32 => return None,
        VMin16u | VMax16u => 2,
        VEq64 => 3,
        VMin8 | VMax8 | VMin32 | VMax32 | VEven16 => 5,
        VLess64 | VMin32u | VMax32u | VMul32 => 7,
        VLess64u => 9,
        VMin64 | VMax64 | VPopCount8 => 11,
        VMin64u | VMax64u => 13,
        _ => return sse4(op),
    })
}

fn sse4(op: Op) -> Option<u32> {
    Some(match op {
        VLsh8 | VRsh8u | VLess8u | VLess16u | VLess32u | VLess64u | VCvt32to64F | VCvt32Fto64F | VCvt64Fto32F
        | VCvt64Fto32 => 2,
        VSelect | VEven8 | VOdd8 | VEven16 | VOdd16 => 3,
        VMin64 | VMax64 => 4,
        VRsh8 | VRsh64 => 5,
        VMin64u | VMax64u | VPopCount8 => 6,
        VMul8 => 7,
        _ => 1,
    })
}

fn neon(op: Op) -> Option<u32> {
    Some(match op {
        VMin64 | VMax64 | VMin64u | VMax64u | VLesser32F | VLesser64F | VGreater32F | VGreater64F | VCvt64Fto32 => 2,
        VMulHigh16 | VMulHigh16u | VMulLow32 | VMulLow32u | VMulAdd16 | VSum8 | VPack16 | VPack16u | VPack32
        | VCvt32to64F => 3,
        _ => 1,
    })
}
