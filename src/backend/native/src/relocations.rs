//! Each format's number for the relocations of code.

use object::{RelocationFlags, elf, macho, pe};

use crate::{Error, Format, Reloc, RelocKind, Symbol};

/// Mach-O keeps the addend of an ARM64 instruction in 24 bits, with a sign.
const MACHO_ARM64_ADDEND: i64 = 1 << 23;

pub(crate) fn flags(format: Format, reloc: &Reloc, target: &Symbol) -> Result<RelocationFlags, Error> {
    let flags = match format {
        Format::Elf => for_elf(reloc.kind).map(|r_type| RelocationFlags::Elf { r_type }),
        Format::Coff => for_coff(reloc.kind).map(|typ| RelocationFlags::Coff { typ }),
        Format::MachO => {
            for_macho(reloc).map(|(r_type, r_pcrel)| RelocationFlags::MachO { r_type, r_pcrel, r_length: 2 })
        }
    };
    flags.ok_or_else(|| {
        Error(format!("{format:?} has no relocation {:?} to {}{:+}", reloc.kind, target.name, reloc.addend))
    })
}

fn for_elf(kind: RelocKind) -> Option<u32> {
    Some(match kind {
        RelocKind::Amd64Call => elf::R_X86_64_PLT32,
        RelocKind::Amd64Relative => elf::R_X86_64_PC32,
        RelocKind::Amd64ThreadWord => elf::R_X86_64_GOTTPOFF,
        RelocKind::Arm64Call => elf::R_AARCH64_CALL26,
        RelocKind::Arm64Page => elf::R_AARCH64_ADR_PREL_PG_HI21,
        RelocKind::Arm64PageAdd => elf::R_AARCH64_ADD_ABS_LO12_NC,
        RelocKind::Arm64PageOffset(0) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        RelocKind::Arm64PageOffset(1) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        RelocKind::Arm64PageOffset(2) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        RelocKind::Arm64PageOffset(3) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
        RelocKind::Arm64ThreadPage => elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
        RelocKind::Arm64ThreadPageOffset => elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
        RelocKind::RiscvCall => elf::R_RISCV_CALL_PLT,
        RelocKind::RiscvHigh => elf::R_RISCV_PCREL_HI20,
        RelocKind::RiscvThreadHigh => elf::R_RISCV_TLS_GD_HI20,
        RelocKind::RiscvThreadWordHigh => elf::R_RISCV_TLS_GOT_HI20,
        RelocKind::RiscvLow => elf::R_RISCV_PCREL_LO12_I,
        RelocKind::RiscvStoreLow => elf::R_RISCV_PCREL_LO12_S,
        RelocKind::Amd64ThreadOffset | RelocKind::Arm64PageOffset(_) => return None,
    })
}

fn for_coff(kind: RelocKind) -> Option<u16> {
    match kind {
        RelocKind::Amd64Call | RelocKind::Amd64Relative => Some(pe::IMAGE_REL_AMD64_REL32),
        RelocKind::Amd64ThreadOffset => Some(pe::IMAGE_REL_AMD64_SECREL),
        _ => None,
    }
}

/// The type, and whether it is relative to the instruction.
fn for_macho(reloc: &Reloc) -> Option<(u8, bool)> {
    Some(match reloc.kind {
        RelocKind::Amd64Call => (macho::X86_64_RELOC_BRANCH, true),
        RelocKind::Amd64Relative => (macho::X86_64_RELOC_SIGNED, true),
        RelocKind::Amd64ThreadWord => (macho::X86_64_RELOC_TLV, true),
        _ if !(0..MACHO_ARM64_ADDEND).contains(&reloc.addend) => return None,
        RelocKind::Arm64Call => (macho::ARM64_RELOC_BRANCH26, true),
        RelocKind::Arm64Page => (macho::ARM64_RELOC_PAGE21, true),
        RelocKind::Arm64PageAdd | RelocKind::Arm64PageOffset(_) => (macho::ARM64_RELOC_PAGEOFF12, false),
        RelocKind::Arm64ThreadPage => (macho::ARM64_RELOC_TLVP_LOAD_PAGE21, true),
        RelocKind::Arm64ThreadPageOffset => (macho::ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false),
        _ => return None,
    })
}
