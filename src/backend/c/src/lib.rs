//! What code that follows a platform's C convention must know of the platform, so that no other crate tests for one.
//!
//! Internal to ingot: this interface may change in any release.

mod plan;

use ingot_amd64::{Amd64, System};
use ingot_arm64::Arm64C;
use ingot_codegen::{CConvention, RelocKind as Kind};
use ingot_native::{Format, Platform, Processor, RelocKind};
use ingot_processor::{AMD64, ARM64, RISCV64, Support, VectorUnit};
use ingot_riscv64::Riscv64C;
use ingot_ssa::Op;

pub use plan::{Passed, Piece, Plan, Spot, result_type};

/// x86-64-v2, which has the instructions that count bits and round floats.
const AMD64_LEVEL: u8 = 2;

/// ingot's own code generator.
pub fn generator(Platform { processor, format }: Platform) -> Box<dyn CConvention> {
    let system = match format {
        Format::Elf => System::Linux,
        Format::MachO => System::Darwin,
        Format::Coff => System::Windows,
    };
    match processor {
        Processor::Amd64 => Box::new(Amd64 { system, level: AMD64_LEVEL }),
        Processor::Arm64 => Box::new(Arm64C { is_apple: format == Format::MachO }),
        Processor::Riscv64 => Box::new(Riscv64C),
    }
}

/// Those that [`generator`] can use.
pub fn vectors(platform: Platform) -> Option<VectorUnit> {
    match platform.processor {
        Processor::Amd64 => Some((AMD64.vectors)(AMD64_LEVEL)),
        Processor::Arm64 => Some((ARM64.vectors)(1)),
        Processor::Riscv64 => None,
    }
}

/// The name of the platform's instruction set, if that has nothing for the op.
pub fn set_that_lacks(platform: Platform, op: Op) -> Option<&'static str> {
    match platform.processor {
        Processor::Amd64 => (AMD64.support(AMD64_LEVEL, op) != Support::Always).then_some("x86-64-v2"),
        Processor::Arm64 => (ARM64.support(1, op) != Support::Always).then_some("ARM64"),
        Processor::Riscv64 => (RISCV64.support(1, op) != Support::Always).then_some("RV64GC"),
    }
}

/// The relocation of the first field, that of the instruction after it, and what to add to the addend.
pub fn relocation_fields(kind: Kind, platform: Platform) -> (RelocKind, Option<RelocKind>, i64) {
    use RelocKind::*;
    match kind {
        Kind::Call32 => (Amd64Call, None, -4),
        Kind::Relative32 => (Amd64Relative, None, -4),
        Kind::TlsInitialExec if platform.processor == Processor::Amd64 => (Amd64ThreadWord, None, -4),
        Kind::TlsInitialExec if platform.processor == Processor::Riscv64 => (RiscvThreadWordHigh, Some(RiscvLow), 0),
        Kind::TlsInitialExec => (Arm64ThreadPage, Some(Arm64ThreadPageOffset), 0),
        Kind::TlsLocalExec => (Amd64ThreadOffset, None, 0),
        Kind::Absolute32 | Kind::ArmCall => unreachable!("the library has no target with 32-bit words"),
        Kind::Call26 => (Arm64Call, None, 0),
        Kind::PageAdd => (Arm64Page, Some(Arm64PageAdd), 0),
        Kind::PageAccess(scale) => (Arm64Page, Some(Arm64PageOffset(scale)), 0),
        Kind::UpperCall => (RiscvCall, None, 0),
        Kind::UpperImmediate => (RiscvHigh, Some(RiscvLow), 0),
        Kind::UpperStore => (RiscvHigh, Some(RiscvStoreLow), 0),
        Kind::Call20 => unreachable!("C's calls are far"),
        Kind::IndirectCall => unreachable!("it has no target"),
    }
}
