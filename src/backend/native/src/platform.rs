//! What a target triple asks for.

use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, OperatingSystem, PointerWidth, Triple};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Amd64,
    Arm64,
    Riscv64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    MachO,
    Coff,
}

/// The format settles the calling convention and the way to thread-local data as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub processor: Processor,
    pub format: Format,
}

const SUPPORTED: &str = "x86_64-unknown-linux-gnu, x86_64-apple-darwin, x86_64-pc-windows-gnu, \
    aarch64-unknown-linux-gnu, aarch64-apple-darwin and riscv64-unknown-linux-gnu";

impl Platform {
    pub fn host() -> Result<Platform, Error> {
        Platform::from_triple(&Triple::host().to_string())
    }

    pub fn from_triple(text: &str) -> Result<Platform, Error> {
        let refusal = |problem: &str| Error(format!("{problem} target {text:?}: the targets are {SUPPORTED}"));
        let triple: Triple = text.parse().map_err(|_| refusal("unknown"))?;
        Platform::of(&triple).ok_or_else(|| refusal("unsupported"))
    }

    fn of(triple: &Triple) -> Option<Platform> {
        use OperatingSystem::{Darwin, Freebsd, Linux, MacOSX, Windows};
        let processor = match triple.architecture {
            _ if triple.pointer_width() != Ok(PointerWidth::U64) => return None,
            Architecture::X86_64 => Processor::Amd64,
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Processor::Arm64,
            Architecture::Riscv64(_) => Processor::Riscv64,
            _ => return None,
        };
        let format = match (triple.operating_system, triple.binary_format, processor) {
            (Linux | Freebsd, BinaryFormat::Elf, _) => Format::Elf,
            (Darwin(_) | MacOSX(_), BinaryFormat::Macho, Processor::Amd64 | Processor::Arm64) => Format::MachO,
            (Windows, BinaryFormat::Coff, Processor::Amd64) => Format::Coff,
            _ => return None,
        };
        Some(Platform { processor, format })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_choose_a_processor_and_a_format() {
        for (triple, processor, format) in [
            ("x86_64-unknown-linux-musl", Processor::Amd64, Format::Elf),
            ("x86_64-linux-gnu", Processor::Amd64, Format::Elf),
            ("x86_64-pc-windows-msvc", Processor::Amd64, Format::Coff),
            ("arm64-apple-darwin", Processor::Arm64, Format::MachO),
            ("riscv64gc-unknown-linux-gnu", Processor::Riscv64, Format::Elf),
        ] {
            assert_eq!(Platform::from_triple(triple).unwrap(), Platform { processor, format }, "{triple}");
        }
    }

    #[test]
    fn other_triples_are_refused() {
        for triple in ["", "vax", "i686-unknown-linux-gnu", "x86_64-unknown-linux-gnux32", "aarch64-pc-windows-msvc"] {
            assert!(Platform::from_triple(triple).is_err(), "{triple}");
        }
    }
}
