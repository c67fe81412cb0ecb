//! What the loader reads in a program that uses shared libraries, or that can be put anywhere.

use std::collections::BTreeMap;
use std::path::Path;

use ingot_linking::Meaning;
use ingot_release::object::reloc;
use object::elf::*;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::{Header, RELA_BYTES, SYMBOL_BYTES};
use super::symbol_table::{self, Entry};
use crate::Error;
use crate::bytes::{Put, WORD};
use crate::foreign::Import;
use crate::image::Image;
use crate::layout::{Access, Item, Section};
use crate::program::Program;
use crate::symbols::{ELF_RELOC, Made, Reloc, Role, SymId, Symbols};

pub const INTERPRETER: &str = ".interp";
pub const DYNAMIC: &str = ".dynamic";
const SYMBOLS: &str = ".dynsym";
const STRINGS: &str = ".dynstr";
const HASH: &str = ".hash";
const VERSIONS: &str = ".gnu.version";
const NEEDS: &str = ".gnu.version_r";
const RELOCATIONS: &str = ".rela.dyn";

/// A word that the loader fills in.
struct Word {
    holder: SymId,
    reloc: Reloc,
}

pub struct Dynamic {
    /// The index in the table of each symbol of a shared library.
    imports: FxHashMap<SymId, u32>,
    /// With the offsets of their names.
    exports: Vec<(SymId, u32)>,
    /// Those that hold addresses in the program, and those that hold addresses in libraries.
    rebased: Vec<Word>,
    bound: Vec<Word>,
    /// The entries of the dynamic section that need no address.
    tags: Vec<(i64, u64)>,
    needed_libraries: u32,
    /// The symbols that hold the parts which need addresses.
    table: SymId,
    relocations: SymId,
    entries: SymId,
}

/// The entries that hold the address of a section, if the program has it.
const ADDRESS_TAGS: [(i64, &str); 6] = [
    (DT_HASH, HASH),
    (DT_SYMTAB, SYMBOLS),
    (DT_STRTAB, STRINGS),
    (DT_RELA, RELOCATIONS),
    (DT_VERSYM, VERSIONS),
    (DT_VERNEED, NEEDS),
];

fn string(strings: &mut Vec<u8>, text: &str) -> u32 {
    let offset = strings.len() as u32;
    strings.text(text);
    offset
}

impl Dynamic {
    /// Adds its sections, at their final sizes. `None` if the program needs no loader.
    pub fn plan(
        symbols: &mut Symbols,
        sections: &mut Vec<Section>,
        program: &Program,
    ) -> Result<Option<Dynamic>, Error> {
        let &Program { settings, directives, live, .. } = program;
        let is_import = |id: &SymId| live.has(*id) && symbols.get(*id).import().is_some();
        let imports: Vec<SymId> = symbols.made.iter().filter_map(|made| made.id).filter(is_import).collect();
        if !settings.is_pie && !directives.is_dynamic && imports.is_empty() {
            return Ok(None);
        }
        if settings.forbids_loader {
            return Err(Error("-d forbids a dynamic executable, but the program needs the loader".into()));
        }
        let mut details: Vec<Import> = imports.iter().filter_map(|&id| symbols.get(id).import().cloned()).collect();
        let imports = FxHashMap::from_iter(imports.into_iter().zip(1..));
        let (bound, rebased): (Vec<_>, Vec<_>) = (words(symbols, sections, &imports, program)?.into_iter())
            .partition(|word| word.reloc.target.is_some_and(|target| imports.contains_key(&target)));

        // All are bound at the start. But a program may check for a newer function before it calls it, so its absence passes.
        for (&id, &index) in imports.iter().filter(|_| !settings.binds_now) {
            let own_slot = symbols.get(id).relocs().find_map(|reloc| reloc.target);
            let mut uses = bound.iter().filter(|word| word.reloc.target == Some(id));
            details[index as usize - 1].is_weak |= uses.all(|word| Some(word.holder) == own_slot);
        }

        let (mut strings, mut table) = (vec![0], vec![0; SYMBOL_BYTES as usize]);
        for import in &details {
            let binding = if import.is_weak { STB_WEAK } else { STB_GLOBAL };
            Entry { binding, ..Entry::default() }.write(string(&mut strings, &import.name), &mut table);
        }
        let exports = directives.for_libraries(symbols);
        let exports: Vec<_> = exports.map(|(id, name)| (id, string(&mut strings, name))).collect();
        let count = 1 + details.len() + exports.len();

        let mut libraries: Vec<(&str, u32)> = Vec::new();
        for library in directives.libraries.iter().chain(details.iter().map(|import| &import.library)) {
            if !library.is_empty() && libraries.iter().all(|known| known.0 != library) {
                libraries.push((library, string(&mut strings, library)));
            }
        }
        let (mut versions, needs, needed_libraries) = versions(&details, &libraries, &mut strings);
        (0..exports.len()).for_each(|_| _ = versions.u16(VER_NDX_GLOBAL));

        let mut tags: Vec<(i64, u64)> = libraries.iter().map(|&(_, name)| (DT_NEEDED, name.into())).collect();
        tags.extend(settings.library_path.as_ref().map(|path| (DT_RUNPATH, string(&mut strings, path).into())));
        let relocations_size = (rebased.len() + bound.len()) as u64 * RELA_BYTES;
        tags.extend([(DT_SYMENT, SYMBOL_BYTES), (DT_STRSZ, strings.len() as u64), (DT_DEBUG, 0)]);
        if relocations_size > 0 {
            tags.extend([
                (DT_RELASZ, relocations_size),
                (DT_RELAENT, RELA_BYTES),
                (DT_RELACOUNT, rebased.len() as u64),
            ]);
        }
        tags.extend((needed_libraries > 0).then_some((DT_VERNEEDNUM, needed_libraries.into())));
        let flags = DF_1_NOW | if settings.is_pie { DF_1_PIE } else { 0 };
        tags.extend([(DT_FLAGS, DF_BIND_NOW.into()), (DT_FLAGS_1, flags.into())]);

        let mut add = |name, access, data: Vec<u8>, size: u64| {
            let id = symbols.add(Made { min_size: size as u32, ..Made::pinned(data, WORD) });
            let mut section = Section::new(name, access);
            section.pin(symbols, id);
            sections.extend((section.size > 0).then_some(section));
            id
        };
        add(INTERPRETER, Access::Read, [interpreter(program).as_bytes(), &[0]].concat(), 0);
        add(HASH, Access::Read, hash_table(1 + details.len() as u32, count as u32), 0);
        add(STRINGS, Access::Read, strings, 0);
        if needed_libraries > 0 {
            add(VERSIONS, Access::Read, versions, 0);
            add(NEEDS, Access::Read, needs, 0);
        }
        let table = add(SYMBOLS, Access::Read, table, count as u64 * SYMBOL_BYTES);
        let relocations = add(RELOCATIONS, Access::Read, Vec::new(), relocations_size);
        let entries =
            add(DYNAMIC, Access::ReadAfterLoad, Vec::new(), 16 * (tags.len() + ADDRESS_TAGS.len() + 1) as u64);
        Ok(Some(Dynamic { imports, exports, rebased, bound, tags, needed_libraries, table, relocations, entries }))
    }

    /// The parts that need addresses, each with the address at which it belongs.
    pub fn finish(&self, image: &Image) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        let machine = image.settings.machine;
        let address = |id: Option<SymId>| id.and_then(|id| image.address(id)).unwrap_or(0);
        let mut table = image.symbols.get(self.table).data().to_vec();
        for &(id, name) in &self.exports {
            let undefined = || Error(format!("{} is exported to C, but not defined", image.symbols.name(id)));
            let section = image.section_at(image.address(id).ok_or_else(undefined)?);
            symbol_table::entry(image, id, section, STB_GLOBAL).ok_or_else(undefined)?.write(name, &mut table);
        }

        let mut relocations = Vec::with_capacity(image.symbols.get(self.relocations).size() as usize);
        let place = |word: &Word| address(Some(word.holder)) + u64::from(word.reloc.offset);
        for word in &self.rebased {
            let value = address(image.effective_target(&word.reloc)).wrapping_add_signed(word.reloc.addend);
            relocations.u64(place(word)).u64(machine.rebased.into()).u64(value);
        }
        for word in &self.bound {
            let index = word.reloc.target.map_or(0, |target| self.imports[&target]);
            relocations.u64(place(word)).u32(machine.address).u32(index).u64(word.reloc.addend as u64);
        }

        let mut entries = Vec::new();
        let section = |name| image.sections.iter().find(|section| section.name == name);
        let addresses = ADDRESS_TAGS.iter().filter_map(|&(tag, name)| Some((tag, section(name)?.address)));
        for (tag, value) in self.tags.iter().copied().chain(addresses) {
            entries.u64(tag as u64).u64(value);
        }
        let parts = [(self.table, table), (self.relocations, relocations), (self.entries, entries)];
        Ok(parts.into_iter().filter_map(|(id, bytes)| Some((image.address(id)?, bytes))).collect())
    }

    /// Gives the headers of its sections their kinds and links.
    pub fn describe(&self, headers: &mut [Header]) {
        let index = |name| headers.iter().position(|header| header.name == name).map_or(0, |index| index as u32 + 1);
        let (table, strings) = (index(SYMBOLS), index(STRINGS));
        for header in headers {
            (header.kind, header.link, header.info, header.entry_size) = match header.name.as_str() {
                SYMBOLS => (SHT_DYNSYM, strings, 1, SYMBOL_BYTES),
                STRINGS => (SHT_STRTAB, 0, 0, 0),
                HASH => (SHT_HASH, table, 0, 4),
                VERSIONS => (SHT_GNU_VERSYM, table, 0, 2),
                NEEDS => (SHT_GNU_VERNEED, strings, self.needed_libraries, 0),
                RELOCATIONS => (SHT_RELA, table, 0, RELA_BYTES),
                DYNAMIC => (SHT_DYNAMIC, strings, 0, 16),
                _ => continue,
            };
        }
    }
}

/// The words whose values only the loader knows.
fn words(
    symbols: &Symbols,
    sections: &[Section],
    imports: &FxHashMap<SymId, u32>,
    program: &Program,
) -> Result<Vec<Word>, Error> {
    let (machine, is_pie) = (program.settings.machine, program.settings.is_pie);
    let is_address = |reloc: &Reloc| match reloc.kind.checked_sub(ELF_RELOC) {
        Some(kind) => (machine.describe)(kind.into()).is_some_and(|(meaning, _)| meaning == Meaning::Address),
        None => reloc.kind == reloc::ADDR,
    };
    let nulls = symbols.made.iter().filter(|made| matches!(made.role, Role::Null));
    let (nulls, mut all) = (Vec::from_iter(nulls.filter_map(|made| made.id)), Vec::new());
    for section in sections.iter().filter(|section| is_pie || section.access >= Access::ReadAfterLoad) {
        let moves =
            |reloc: &Reloc| reloc.target.is_some_and(|it| is_pie && !nulls.contains(&it) || imports.contains_key(&it));
        let of_item = |item: &Item| {
            let holder = item.id;
            let relocs = symbols.get(holder).relocs().filter(|reloc| is_address(reloc) && moves(reloc));
            relocs.map(move |reloc| Word { holder, reloc })
        };
        let words: Vec<Word> = section.items.par_iter().flat_map_iter(of_item).collect();
        let is_fixed = |word: &&Word| section.access < Access::ReadAfterLoad || u32::from(word.reloc.size) != WORD;
        if let Some(word) = words.iter().find(is_fixed) {
            let (holder, target) = (symbols.name(word.holder), word.reloc.target.map(|it| symbols.name(it)));
            let problem = "in a way that is not position-independent";
            return Err(Error(format!("{holder} refers to {} {problem}", target.unwrap_or_default())));
        }
        all.extend(words);
    }
    Ok(all)
}

/// On a system that has only musl's, a program that names no loader gets that one.
fn interpreter<'p>(program: &'p Program) -> &'p str {
    let usual = program.settings.machine.interpreters;
    let named = program.settings.interpreter.as_deref().or(program.directives.interpreter.as_deref());
    named.or_else(|| usual.into_iter().find(|path| Path::new(path).exists())).unwrap_or(usual[0])
}

/// The few defined symbols, which come last, are one chain from one bucket.
fn hash_table(first_defined: u32, count: u32) -> Vec<u8> {
    let mut table = Vec::new();
    table.u32(1).u32(count).u32(if first_defined < count { first_defined } else { 0 });
    for index in 0..count {
        table.u32(if index >= first_defined && index + 1 < count { index + 1 } else { 0 });
    }
    table
}

/// The version of each import, the versions that each library must have, and the number of such libraries.
fn versions(imports: &[Import], libraries: &[(&str, u32)], strings: &mut Vec<u8>) -> (Vec<u8>, Vec<u8>, u32) {
    const RECORD: u32 = 16;
    let (mut by_library, mut per_symbol) = (BTreeMap::<u32, BTreeMap<&str, u16>>::new(), vec![0, 0]);
    let mut last = VER_NDX_GLOBAL;
    for import in imports {
        let library = libraries.iter().find(|library| library.0 == import.library && !import.version.is_empty());
        let number = library.map(|&(_, name)| {
            *by_library.entry(name).or_default().entry(&import.version).or_insert_with(|| {
                last += 1;
                last
            })
        });
        per_symbol.u16(number.unwrap_or(VER_NDX_GLOBAL));
    }
    let mut needs = Vec::new();
    for (position, (&library, versions)) in by_library.iter().enumerate() {
        let next = if position + 1 < by_library.len() { RECORD * (1 + versions.len() as u32) } else { 0 };
        needs.u16(VER_NEED_CURRENT).u16(versions.len() as u16).u32(library).u32(RECORD).u32(next);
        for (position, (version, &number)) in versions.iter().enumerate() {
            let next = if position + 1 < versions.len() { RECORD } else { 0 };
            needs.u32(hash(version.as_bytes())).u16(0).u16(number).u32(string(strings, version)).u32(next);
        }
    }
    (per_symbol, needs, by_library.len() as u32)
}
