//! Makes symbols of an ELF object: one for each section, and an alias for each name in it.

use std::collections::BTreeSet;

use ingot_linking::Meaning;
use ingot_release::object::{Kind, reloc};
use object::elf::*;
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym, SymbolTable};
use object::{FileKind, LittleEndian as LE, SectionIndex, SymbolIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Directives, slot};
use crate::symbols::{ELF_RELOC, Made, Reloc, Role, SymId, Symbols};
use crate::{Error, Settings};

type Header = FileHeader64<LE>;

pub struct Loader<'l, 'a> {
    pub symbols: &'l mut Symbols<'a>,
    directives: &'l Directives,
    settings: &'l Settings<'l>,
    /// The names to which the objects refer without defining them.
    pub wanted: BTreeSet<String>,
    pub weakly_wanted: BTreeSet<String>,
    /// Another definition may replace one of these.
    weakly_defined: FxHashSet<SymId>,
    slots: FxHashMap<SymId, SymId>,
}

/// Why an object is refused.
struct Problem(String);

impl From<object::Error> for Problem {
    fn from(error: object::Error) -> Problem {
        Problem(error.to_string())
    }
}

impl<'l, 'a> Loader<'l, 'a> {
    pub fn new(symbols: &'l mut Symbols<'a>, directives: &'l Directives, settings: &'l Settings) -> Loader<'l, 'a> {
        let (wanted, weakly_wanted, weakly_defined, slots) = Default::default();
        Loader { symbols, directives, settings, wanted, weakly_wanted, weakly_defined, slots }
    }

    /// The constructors of the compiler's library only choose faster ways, so it works without them.
    pub fn load(&mut self, name: &str, bytes: &[u8], can_skip_constructors: bool) -> Result<(), Error> {
        // Many a module keeps the icon of its Windows program in an object that all systems get.
        match FileKind::parse(bytes) {
            Ok(FileKind::Coff) => return Ok(()),
            Ok(FileKind::Elf64) => {}
            _ => return Err(Error(format!("{name}: {}", unsupported("contents that are no ELF object").0))),
        }
        self.try_load(bytes, can_skip_constructors).map_err(|Problem(problem)| Error(format!("{name}: {problem}")))
    }

    fn try_load(&mut self, bytes: &[u8], can_skip_constructors: bool) -> Result<(), Problem> {
        let (header, machine) = (Header::parse(bytes)?, self.settings.machine);
        if header.e_type(LE) != ET_REL || header.e_machine(LE) != machine.elf_number {
            return Err(Problem(format!("not an object for {}", machine.name)));
        }
        let sections = header.sections(LE, bytes)?;
        let mut pieces = vec![None; sections.len()];
        for (index, section) in sections.enumerate() {
            let name = String::from_utf8_lossy(sections.section_name(LE, section)?);
            let has = |flag| section.sh_flags(LE) & u64::from(flag) != 0;
            let kind = match section.sh_type(LE) {
                SHT_INIT_ARRAY | SHT_PREINIT_ARRAY if !can_skip_constructors => {
                    return Err(unsupported("constructors"));
                }
                _ if has(SHF_TLS) => return Err(unsupported("thread-local variables")),
                _ if !has(SHF_ALLOC) => continue,
                SHT_NOBITS => Kind::NoPointerBss,
                SHT_PROGBITS if has(SHF_EXECINSTR) => Kind::Text,
                SHT_PROGBITS if has(SHF_WRITE) => Kind::NoPointerData,
                SHT_PROGBITS if name != ".eh_frame" => Kind::ReadOnly,
                _ => continue,
            };
            let (min_size, align) = (small(section.sh_size(LE))?, alignment(section.sh_addralign(LE))?);
            let data = section.data(LE, bytes)?.to_vec();
            pieces[index.0] = Some(self.symbols.add(Made { min_size, align, data, ..Made::new(kind) }));
        }

        let table = sections.symbols(LE, bytes, SHT_SYMTAB)?;
        let targets = table.enumerate().map(|(index, symbol)| self.symbol(&table, index, symbol, &pieces));
        let targets: Vec<_> = targets.collect::<Result<_, _>>()?;
        for section in sections.iter() {
            let Some((records, _)) = section.rela(LE, bytes)? else { continue };
            let Some(&Some(piece)) = pieces.get(section.sh_info(LE) as usize) else { continue };
            let size = self.symbols.made(piece).data.len();
            let relocs = records.iter().filter(|record| record.r_type(LE, false) != 0);
            let relocs = relocs.map(|record| self.reloc(record, &targets, size)).collect::<Result<_, _>>()?;
            self.symbols.made_mut(piece).relocs = relocs;
        }
        Ok(())
    }

    /// What a relocation to it means: a symbol and an offset.
    fn symbol(
        &mut self,
        table: &SymbolTable<Header>,
        index: SymbolIndex,
        symbol: &Sym64<LE>,
        pieces: &[Option<SymId>],
    ) -> Result<Option<(SymId, i64)>, Problem> {
        let name = String::from_utf8_lossy(table.symbol_name(LE, symbol)?).into_owned();
        let (value, size) = (symbol.st_value(LE), small(symbol.st_size(LE))?);
        if symbol.is_undefined(LE) {
            return Ok((!name.is_empty()).then(|| (self.want(name, symbol.is_weak()), 0)));
        }
        if symbol.is_common(LE) {
            let variable = Made { min_size: size, align: alignment(value)?, ..Made::new(Kind::NoPointerBss) };
            return Ok(Some((self.define(&name, variable, true)?, 0)));
        }
        let piece = table.symbol_section(LE, symbol, index)?.and_then(|SectionIndex(index)| *pieces.get(index)?);
        let Some(piece) = piece else { return Ok(None) };
        let (offset, kind) = (small(value)?, self.symbols.made(piece).kind);
        let mut alias = Made { role: Role::Alias(offset), min_size: size, ..Made::new(kind) };
        alias.refer(reloc::KEEP, 0, piece, 0);
        if symbol.st_type() == STT_GNU_IFUNC {
            return Err(unsupported("functions that are chosen at load time"));
        }
        if !symbol.is_local() {
            return Ok(Some((self.define(&name, alias, symbol.is_weak())?, 0)));
        }
        if matches!(symbol.st_type(), STT_FUNC | STT_OBJECT) {
            self.symbols.add(Made { name: name.into(), is_local: true, ..alias });
        }
        Ok(Some((piece, offset.into())))
    }

    fn want(&mut self, name: String, is_weak: bool) -> SymId {
        let exported = self.directives.exports.get(&name).copied();
        let known = exported.or_else(|| self.symbols.find_data(&name));
        let id = known.unwrap_or_else(|| self.symbols.provide(&name, Made::new(Kind::Unknown)));
        // Compilers mention the table of slots even where no relocation uses it.
        if name != "_GLOBAL_OFFSET_TABLE_" {
            if is_weak { &mut self.weakly_wanted } else { &mut self.wanted }.insert(name);
        }
        id
    }

    fn define(&mut self, name: &str, made: Made, is_weak: bool) -> Result<SymId, Problem> {
        if let Some(id) = self.symbols.find_data(name).filter(|&id| !self.symbols.get(id).is_open()) {
            if is_weak {
                return Ok(id);
            }
            if !self.weakly_defined.remove(&id) {
                return Err(Problem(format!("{name} is defined twice")));
            }
        }
        let id = self.symbols.provide(name, made);
        self.weakly_defined.extend(is_weak.then_some(id));
        Ok(id)
    }

    fn reloc(&mut self, record: &Rela64<LE>, targets: &[Option<(SymId, i64)>], room: usize) -> Result<Reloc, Problem> {
        let (mut kind, offset) = (record.r_type(LE, false), small(record.r_offset(LE))?);
        let described = (self.settings.machine.describe)(kind).filter(|it| it.0 != Meaning::ThreadOffset);
        let (meaning, size) = described.ok_or_else(|| unsupported(&format!("relocations of type {kind}")))?;
        let found = targets.get(record.r_sym(LE, false) as usize).copied().flatten();
        let found = found.filter(|_| offset as usize + usize::from(size) <= room);
        let (mut target, mut within) = found.ok_or_else(|| Problem("malformed relocation".into()))?;
        if let Meaning::ThroughSlot(direct) = meaning {
            let slot = match within {
                0 => *self.slots.entry(target).or_insert_with(|| slot(self.symbols, target)),
                _ => slot(self.symbols, target),
            };
            self.symbols.made_mut(slot).relocs[0].addend = within;
            (kind, target, within) = (direct, slot, 0);
        }
        let addend = within.wrapping_add(record.r_addend(LE));
        Ok(Reloc { offset, size, kind: ELF_RELOC + kind as u16, is_weak: false, addend, target: Some(target) })
    }
}

fn unsupported(what: &str) -> Problem {
    Problem(format!("it has {what}, which need the system's linker: enable cgo and give -ldflags=-linkmode=external"))
}

fn small(value: u64) -> Result<u32, Problem> {
    u32::try_from(value).ok().filter(|&value| value < 1 << 31).ok_or_else(|| Problem("a size is out of range".into()))
}

fn alignment(value: u64) -> Result<u32, Problem> {
    let align = small(value.max(1))?;
    if align.is_power_of_two() { Ok(align) } else { Err(Problem("an alignment is not a power of two".into())) }
}
