//! Writes a relocatable object.

use object::write::{self, MachOBuildVersion, Object, Relocation, SectionId, StandardSection, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationEncoding, RelocationFlags, RelocationKind,
    SectionKind, SymbolFlags, SymbolScope, elf, macho,
};

use crate::{Data, Error, Format, Linkage, Platform, Processor, Program, Symbol, SymbolKind};
use crate::{debug, relocations, unwind};

/// The first macOS that runs on both processors.
const MACOS_11: u32 = 11 << 16;

/// An object in the making.
pub(crate) struct File<'a> {
    pub program: &'a Program,
    pub platform: Platform,
    pub object: Object<'a>,
    /// The first section. Mach-O gives it address 0, so an offset in it serves as an address.
    pub text: SectionId,
    /// Where each function is in `text`.
    pub starts: Vec<u64>,
    symbols: Vec<write::SymbolId>,
}

pub fn write_object(program: &Program, platform: Platform) -> Result<Vec<u8>, Error> {
    let mut object = empty_object(platform);
    let text = object.section_id(StandardSection::Text);
    let symbols =
        program.symbols.iter().map(|symbol| object.add_symbol(declaration(symbol, platform.format))).collect();
    let mut file = File { program, platform, object, text, starts: Vec::new(), symbols };
    file.add_functions()?;
    program.data.iter().try_for_each(|data| file.add_data(data))?;
    if !program.functions.is_empty() {
        unwind::add_tables(&mut file)?;
        debug::add_lines(&mut file)?;
    }
    if platform.format == Format::Elf {
        // Without this section, the linker makes the stack executable.
        file.object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    }
    Ok(file.object.write()?)
}

fn empty_object<'a>(platform: Platform) -> Object<'a> {
    let format = match platform.format {
        Format::Elf => BinaryFormat::Elf,
        Format::MachO => BinaryFormat::MachO,
        Format::Coff => BinaryFormat::Coff,
    };
    let architecture = match platform.processor {
        Processor::Amd64 => Architecture::X86_64,
        Processor::Arm64 => Architecture::Aarch64,
        Processor::Riscv64 => Architecture::Riscv64,
    };
    let mut object = Object::new(format, architecture, Endianness::Little);
    if platform.processor == Processor::Riscv64 {
        let e_flags = elf::EF_RISCV_RVC | elf::EF_RISCV_FLOAT_ABI_DOUBLE;
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
    }
    if platform.format == Format::MachO {
        let mut version = MachOBuildVersion::default();
        (version.platform, version.minos) = (macho::PLATFORM_MACOS, MACOS_11);
        object.set_macho_build_version(version);
    }
    object
}

fn declaration(symbol: &Symbol, format: Format) -> write::Symbol {
    let kind = match symbol.kind {
        SymbolKind::Label if format != Format::MachO => object::SymbolKind::Label,
        SymbolKind::Function | SymbolKind::Label => object::SymbolKind::Text,
        SymbolKind::Constant | SymbolKind::Variable => object::SymbolKind::Data,
        SymbolKind::ThreadLocal => object::SymbolKind::Tls,
    };
    write::Symbol {
        name: symbol.name.clone().into_bytes(),
        value: 0,
        size: 0,
        kind,
        scope: if symbol.linkage == Linkage::Local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}

/// A relocation that every format has a number for.
pub(crate) fn portable(kind: RelocationKind, bytes: u8) -> RelocationFlags {
    RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size: 8 * bytes }
}

impl File<'_> {
    /// Makes the field at `offset` of one section refer to a place in another.
    pub fn refer(
        &mut self,
        (section, offset): (SectionId, u64),
        (target, addend): (SectionId, u64),
        flags: RelocationFlags,
    ) -> Result<(), Error> {
        let symbol = self.object.section_symbol(target);
        Ok(self.object.add_relocation(section, Relocation { offset, symbol, addend: addend as i64, flags })?)
    }

    fn add_functions(&mut self) -> Result<(), Error> {
        for function in &self.program.functions {
            let symbol = self.symbols[function.symbol.0];
            let start = self.object.add_symbol_data(symbol, self.text, &function.code, function.align);
            for &(label, offset) in &function.labels {
                self.object.set_symbol_data(self.symbols[label.0], self.text, start + u64::from(offset), 0);
            }
            for reloc in &function.relocs {
                let flags = relocations::flags(self.platform.format, reloc, &self.program[reloc.target])?;
                let (offset, symbol) = (start + u64::from(reloc.offset), self.symbols[reloc.target.0]);
                self.object.add_relocation(self.text, Relocation { offset, symbol, addend: reloc.addend, flags })?;
            }
            self.starts.push(start);
        }
        Ok(())
    }

    fn add_data(&mut self, data: &Data) -> Result<(), Error> {
        let is_zero = data.bytes.is_empty() && data.pointers.is_empty();
        let standard = match self.program[data.symbol].kind {
            SymbolKind::ThreadLocal if is_zero && self.object.has_uninitialized_tls() => {
                StandardSection::UninitializedTls
            }
            SymbolKind::ThreadLocal => StandardSection::Tls,
            SymbolKind::Variable if is_zero => StandardSection::UninitializedData,
            SymbolKind::Variable => StandardSection::Data,
            _ if data.pointers.is_empty() => StandardSection::ReadOnlyData,
            _ => StandardSection::ReadOnlyDataWithRel,
        };
        let (section, symbol) = (self.object.section_id(standard), self.symbols[data.symbol.0]);
        // No two objects share an address, as the optimiser assumes.
        let size = data.size.max(1);
        if standard.kind().is_bss() {
            self.object.add_symbol_bss(symbol, section, size, data.align);
            return Ok(());
        }
        let mut bytes = data.bytes.clone();
        bytes.resize(size as usize, 0);
        let start = self.object.add_symbol_data(symbol, section, &bytes, data.align);
        for pointer in &data.pointers {
            let (offset, symbol) = (start + pointer.offset, self.symbols[pointer.target.0]);
            let flags = portable(RelocationKind::Absolute, 8);
            self.object.add_relocation(section, Relocation { offset, symbol, addend: pointer.addend, flags })?;
        }
        Ok(())
    }
}
