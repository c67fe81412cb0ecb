//! The program with its addresses: fills in the fields by which symbols refer to one another.

use std::ops::Range;

use ingot_linking::{Meaning, RelocType};
use ingot_release::object::{Kind, reloc};
use object::elf::*;

use crate::bytes::set_u32;
use crate::functions::Function;
use crate::islands::Island;
use crate::key::Abi;
use crate::layout::{Access, Item, Section};
use crate::live::Live;
use crate::program::Program;
use crate::runtime::function_tables::{self, FunctionTables};
use crate::symbols::{ELF_RELOC, Reloc, Role, SymId, Symbol, Symbols};
use crate::{Error, Settings};

/// The most bytes that are filled in and written at once, unless one symbol has more.
const RUN_BYTES: u32 = 256 << 10;

/// Who is left to finish the fields that depend on where things are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finisher {
    /// The program is complete, but for what the loader does.
    Loader,
    /// The system's linker will move each section.
    SystemLinker,
}

/// What a field that is left to another refers to.
#[derive(Clone, Copy)]
pub enum Referent {
    Address(u64),
    /// An offset in the thread-local section.
    ThreadLocal(u64),
    /// A symbol that is not defined here.
    Outside(SymId),
}

/// A field that is left to the system's linker.
pub struct Unfinished {
    /// Its address.
    pub place: u64,
    pub kind: RelocType,
    pub referent: Referent,
    pub addend: i64,
}

pub struct Image<'i> {
    pub symbols: &'i Symbols<'i>,
    live: &'i Live,
    tables: &'i FunctionTables<'i>,
    pub settings: &'i Settings<'i>,
    pub sections: &'i [Section],
    pub finisher: Finisher,
    /// 0 for a symbol that is not in memory.
    addresses: Vec<u32>,
    /// The bases of offsets, with the sizes of their sections.
    text: (u64, u64),
    types: (u64, u64),
    read_only: u64,
    islands: Vec<&'i Island>,
    /// All the stubs of shared libraries' symbols lie here.
    stubs: Range<u64>,
    /// What stands in for a method that cannot be called, and for the initialiser of a map that is not used.
    unreachable_method: Option<SymId>,
    no_operation: Option<SymId>,
}

/// The functions that stand in for those which were dropped.
pub const STAND_INS: [&str; 2] = ["runtime.unreachableMethod", "runtime.mapinitnoop"];

impl<'i> Image<'i> {
    pub fn new(
        symbols: &'i Symbols,
        sections: &'i [Section],
        program: &'i Program,
        finisher: Finisher,
    ) -> Result<Image<'i>, Error> {
        let &Program { live, tables, copies, settings, .. } = program;
        if sections.iter().any(|section| section.end() > u32::MAX.into()) {
            return Err(Error("too much data: the program needs more than 4 GiB".into()));
        }
        let mut addresses = vec![0; symbols.limit()];
        for section in sections.iter().filter(|section| section.access != Access::ThreadLocal) {
            for item in &section.items {
                addresses[item.id.index()] = section.address as u32 + item.offset;
            }
        }
        for (copy, original) in copies {
            addresses[copy.index()] = addresses[original.index()];
        }
        for made in &symbols.made {
            if let (Role::Alias(offset), Some(id), Some(whole)) = (&made.role, made.id, made.relocs.first()) {
                let start = whole.target.map_or(0, |whole| addresses[whole.index()]);
                addresses[id.index()] = if start == 0 { 0 } else { start + offset };
            }
        }
        let imports =
            symbols.made.iter().filter(|made| matches!(made.role, Role::Import(_))).filter_map(|made| made.id);
        let stubs: Vec<u64> = imports.map(|id| addresses[id.index()].into()).filter(|&address| address != 0).collect();
        let stubs = stubs.iter().min().zip(stubs.iter().max()).map_or(0..0, |(&first, &last)| first..last + 1);
        let span = |name| sections.iter().find(|it| it.name == name).map_or((0, 0), |it| (it.address, it.size));
        let [unreachable_method, no_operation] = STAND_INS.map(|name| symbols.find(name, Abi::Registers));
        let (text, types, read_only) = (span(".text"), span(".go.type"), span(".rodata").0);
        Ok(Image {
            symbols,
            live,
            tables,
            settings,
            sections,
            finisher,
            addresses,
            text,
            types,
            read_only,
            islands: program.units.iter().filter_map(|unit| unit.island.as_ref()).collect(),
            stubs,
            unreachable_method,
            no_operation,
        })
    }

    /// `None` if it is not in memory.
    pub fn address(&self, id: SymId) -> Option<u64> {
        Some(u64::from(self.addresses[id.index()])).filter(|&address| address != 0)
    }

    /// From the start of the descriptors.
    pub fn type_offset(&self, id: SymId) -> Option<u64> {
        Some(self.address(id)? - self.types.0)
    }

    pub fn code_address(&self, function: &Function) -> u64 {
        self.text.0 + u64::from(function.offset)
    }

    /// The pieces of the runtime's tables, which need nothing filled in, with their addresses.
    pub fn tables(&self) -> impl Iterator<Item = (u64, &'i [u8])> {
        let start = self.address(self.symbols.label("runtime.pclntab")).expect("every program has these tables");
        self.tables.pieces.iter().map(move |(offset, piece)| (start + u64::from(*offset), &piece[..]))
    }

    /// The position of the section that an address is in, or at the end of.
    pub fn section_at(&self, address: u64) -> usize {
        self.sections.partition_point(|it| it.access != Access::ThreadLocal && it.address <= address) - 1
    }

    /// The target that a field holds: a dropped one has a stand-in.
    pub fn effective_target(&self, reloc: &Reloc) -> Option<SymId> {
        match reloc.target {
            Some(target) if reloc.is_weak && !self.live.has(target) => {
                if reloc.kind == reloc::ADDR {
                    self.unreachable_method
                } else {
                    self.no_operation
                }
            }
            target => target,
        }
    }

    /// The pieces of the sections that are in the file, each small enough to stay in the processor's cache.
    pub fn runs(&self) -> Vec<(&'i Section, &'i [Item])> {
        let mut runs = Vec::new();
        for section in
            self.sections.iter().filter(|it| it.access < Access::WriteZeroed && it.name != function_tables::SECTION)
        {
            let mut items = &section.items[..];
            while let Some(first) = items.first() {
                let fit = items.partition_point(|item| item.offset + item.size <= first.offset + RUN_BYTES);
                let (run, rest) = items.split_at(fit.max(1));
                runs.push((section, run));
                items = rest;
            }
        }
        runs
    }

    /// The bytes of a run, from its first symbol on. They may stop short of the zeros at its end.
    pub fn render<'b>(
        &'b self,
        section: &Section,
        items: &[Item],
        buffer: &'b mut Vec<u8>,
        unfinished: &mut Vec<Unfinished>,
    ) -> Result<&'b [u8], Error> {
        if let [item] = items
            && self.symbols.get(item.id).relocs().next().is_none()
        {
            return Ok(self.symbols.get(item.id).data());
        }
        let padding = if section.access == Access::Execute { self.settings.machine.padding } else { 0 };
        buffer.clear();
        for item in items {
            let (symbol, start) = (self.symbols.get(item.id), (item.offset - items[0].offset) as usize);
            buffer.resize(start, padding);
            buffer.extend_from_slice(symbol.data());
            buffer.resize(start + item.size as usize, 0);
            let mut site = Site {
                symbol,
                address: section.address + u64::from(item.offset),
                bytes: &mut buffer[start..],
                unfinished,
            };
            match symbol {
                Symbol::Stored(stored) => stored.relocs().try_for_each(|reloc| self.relocate(&mut site, &reloc))?,
                Symbol::Made(made) => made.relocs.iter().try_for_each(|reloc| self.relocate(&mut site, reloc))?,
            }
        }
        Ok(buffer)
    }

    /// Go's relocations of code are one or two of ELF's.
    fn relocate(&self, site: &mut Site, reloc: &Reloc) -> Result<(), Error> {
        let (at, addend, machine) = (reloc.offset, reloc.addend, self.settings.machine);
        let mut field = |kind, at, addend| self.field(site, reloc, kind, at, addend);
        match reloc.kind {
            _ if reloc.size == 0 => Ok(()),
            reloc::CALL => field(R_X86_64_PLT32, at, addend - 4),
            reloc::PCREL => field(R_X86_64_PC32, at, addend - 4),
            reloc::ADDR if reloc.size == 8 => field(machine.address, at, addend),
            reloc::ADDR if machine.elf_number == EM_X86_64 && reloc.size == 4 => field(R_X86_64_32S, at, addend),
            reloc::ADDROFF | reloc::METHODOFF => self.offset(site, reloc),
            reloc::CALLARM64 => field(R_AARCH64_CALL26, at, addend),
            reloc::ADDRARM64 => field(R_AARCH64_ADR_PREL_PG_HI21, at, addend)
                .and_then(|()| field(R_AARCH64_ADD_ABS_LO12_NC, at + 4, addend)),
            kind if let Some(size) = reloc::ARM64_PCREL_LDST.iter().position(|&access| access == kind) => {
                field(R_AARCH64_ADR_PREL_PG_HI21, at, addend).and_then(|()| field(ACCESSES[size], at + 4, addend))
            }
            reloc::TLS_LE => field(R_X86_64_TPOFF32, at, addend),
            reloc::ARM64_TLS_LE => field(R_AARCH64_TLSLE_MOVW_TPREL_G0, at, addend),
            // In a program, as against a library, the offset is a constant.
            reloc::TLS_IE | reloc::ARM64_TLS_IE => {
                (machine.inline_thread_offset)(site.bytes, at as usize);
                if reloc.kind == reloc::TLS_IE {
                    return self.field(site, reloc, R_X86_64_TPOFF32, at, 0);
                }
                self.field(site, reloc, R_AARCH64_TLSLE_MOVW_TPREL_G1, at, addend)?;
                self.field(site, reloc, R_AARCH64_TLSLE_MOVW_TPREL_G0_NC, at + 4, addend)
            }
            kind if kind >= ELF_RELOC => field(RelocType::from(kind - ELF_RELOC), at, addend),
            kind => Err(site.error(format_args!("relocation of kind {kind} is not supported"))),
        }
    }

    /// From the start of the target's section.
    fn offset(&self, site: &mut Site, reloc: &Reloc) -> Result<(), Error> {
        let value = match reloc.target.and_then(|target| self.address(target)) {
            Some(address) => {
                let within = |(start, size): (u64, u64)| address.checked_sub(start).filter(|&offset| offset < size);
                let offset = within(self.types).or(within(self.text)).unwrap_or(address.wrapping_sub(self.read_only));
                offset.wrapping_add_signed(reloc.addend) as u32
            }
            None if reloc.kind == reloc::METHODOFF && !reloc.target.is_some_and(|it| self.live.has(it)) => u32::MAX,
            None if reloc.is_weak || reloc.target.is_none() => 0,
            None => return Err(self.undefined(site, reloc.target)),
        };
        set_u32(site.bytes, reloc.offset as usize, value);
        Ok(())
    }

    #[inline]
    fn field(&self, site: &mut Site, reloc: &Reloc, kind: RelocType, at: u32, addend: i64) -> Result<(), Error> {
        let (machine, place) = (self.settings.machine, site.address + u64::from(at));
        let target = self.effective_target(reloc);
        let value = match target.and_then(|target| self.address(target)) {
            Some(address) if self.stubs.contains(&address) => {
                self.check_import(site, target, kind).map(|()| address)?
            }
            Some(address) if self.finisher == Finisher::Loader => address,
            _ => {
                let referent = self.referent(site, target, kind)?;
                match (referent, self.finisher) {
                    (Referent::Address(address), _) if self.is_settled(kind, address, place) => address,
                    (_, Finisher::SystemLinker) => {
                        site.unfinished.push(Unfinished { place, kind, referent, addend });
                        return Ok(());
                    }
                    (Referent::ThreadLocal(offset), _) => offset.wrapping_add_signed(self.thread_block()),
                    _ => return Err(self.undefined(site, target)),
                }
            }
        };
        let mut fill = |value| (machine.apply)(kind, &mut site.bytes[at as usize..], value, place);
        let filled = fill(value.wrapping_add_signed(addend));
        filled.or_else(|misfit| fill(self.far_jump(target, addend, kind, place).ok_or(misfit)?)).map_err(|_| {
            let name = target.map(|target| self.symbols.name(target)).unwrap_or_default();
            site.error(format_args!("{name} is too far away, or not aligned, for relocation {kind}"))
        })
    }

    /// For a call that does not reach its target.
    #[cold]
    fn far_jump(&self, target: Option<SymId>, addend: i64, kind: RelocType, place: u64) -> Option<u64> {
        let next = self.islands.partition_point(|island| self.text.0 + u64::from(island.offset) < place);
        let island =
            self.islands.get(next).or(self.islands.last()).filter(|_| self.meaning(kind) == Some(Meaning::Call))?;
        Some(self.text.0 + u64::from(island.jump_to(target?, addend)?))
    }

    /// A stub will do for a call. Anything else needs the real address, which the loader can put only in a word of data.
    #[cold]
    fn check_import(&self, site: &Site, target: Option<SymId>, kind: RelocType) -> Result<(), Error> {
        let is_loaded = self.sections[self.section_at(site.address)].access >= Access::ReadAfterLoad;
        match target.and_then(|target| self.symbols.get(target).import()) {
            Some(import)
                if self.meaning(kind) != Some(Meaning::Call)
                    && !(is_loaded && kind == self.settings.machine.address) =>
            {
                Err(site.error(format_args!("{} is in a shared library, so code can only call it", import.name)))
            }
            _ => Ok(()),
        }
    }

    fn meaning(&self, kind: RelocType) -> Option<Meaning> {
        (self.settings.machine.describe)(kind).map(|(meaning, _)| meaning)
    }

    /// Whether moving sections leaves the field as it is.
    fn is_settled(&self, kind: RelocType, address: u64, place: u64) -> bool {
        address == 0
            || matches!(self.meaning(kind), Some(Meaning::Distance | Meaning::Call))
                && self.section_at(address) == self.section_at(place)
    }

    #[cold]
    fn referent(&self, site: &Site, target: Option<SymId>, kind: RelocType) -> Result<Referent, Error> {
        if self.meaning(kind) == Some(Meaning::ThreadOffset) {
            // One that names no variable means the only one, which holds the goroutine.
            let items = self.thread_locals().map_or(&[][..], |section| &section.items);
            let item = items.iter().find(|item| target.is_none_or(|target| item.id == target));
            return item
                .map(|item| Referent::ThreadLocal(item.offset.into()))
                .ok_or_else(|| self.undefined(site, target));
        }
        let Some(target) = target else { return Ok(Referent::Address(0)) };
        match self.address(target) {
            Some(address) => Ok(Referent::Address(address)),
            None if self.symbols.get(target).is_null() => Ok(Referent::Address(0)),
            // The system's linker could not tell the user what a name of Go's means.
            None if self.symbols.get(target).name().contains(&b'.') => Err(self.undefined(site, Some(target))),
            None => Ok(Referent::Outside(target)),
        }
    }

    pub fn thread_locals(&self) -> Option<&Section> {
        self.sections.last().filter(|section| section.access == Access::ThreadLocal)
    }

    fn thread_block(&self) -> i64 {
        (self.settings.machine.thread_block)(self.thread_locals().map_or(0, |section| section.size))
    }

    fn undefined(&self, site: &Site, target: Option<SymId>) -> Error {
        let Some(target) = target else { return site.error(format_args!("a relocation has no target")) };
        let name = self.symbols.name(target);
        if name == "main.main" {
            return Error("function main is undeclared in the main package".into());
        }
        let is_defined =
            |abi| self.symbols.find(&*name, abi).is_some_and(|id| self.symbols.get(id).kind() != Kind::Unknown);
        let remark = match [Abi::Stack, Abi::Registers].map(is_defined) {
            [true, false] => " for ABIInternal (but is defined for ABI0)",
            [false, true] => " for ABI0 (but is defined for ABIInternal)",
            _ => "",
        };
        site.error(format_args!("relocation target {name} not defined{remark}"))
    }
}

/// For arm64's loads and stores of 1, 2, 4 and 8 bytes.
const ACCESSES: [RelocType; 4] = [
    R_AARCH64_LDST8_ABS_LO12_NC,
    R_AARCH64_LDST16_ABS_LO12_NC,
    R_AARCH64_LDST32_ABS_LO12_NC,
    R_AARCH64_LDST64_ABS_LO12_NC,
];

/// The symbol that is being filled in.
struct Site<'s> {
    symbol: Symbol<'s>,
    address: u64,
    bytes: &'s mut [u8],
    unfinished: &'s mut Vec<Unfinished>,
}

impl Site<'_> {
    fn error(&self, problem: std::fmt::Arguments) -> Error {
        Error(format!("{}: {problem}", String::from_utf8_lossy(self.symbol.name())))
    }
}
