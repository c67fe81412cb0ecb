//! The table of symbols, for debuggers, profilers and the system's linker.

use std::borrow::Cow;
use std::io;

use object::elf::*;
use rayon::prelude::*;

use super::file::{ElfFile, Header, SYMBOL_BYTES};
use crate::bytes::{Put, WORD, set_u32, u32_at};
use crate::image::{Finisher, Image};
use crate::key::Abi;
use crate::layout::{Access, Item};
use crate::symbols::{Role, SymId, Symbol};

const ITEMS_PER_TASK: usize = 512;
const USUAL_NAME_BYTES: usize = 96;

/// An entry, before its name has a place.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub binding: u8,
    pub kind: u8,
    /// 0 if it is not defined.
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl Entry {
    pub fn write(self, name: u32, table: &mut Vec<u8>) {
        table.u32(name).put(&[self.binding << 4 | self.kind, 0]).u16(self.section).u64(self.value).u64(self.size);
    }
}

/// Some entries, whose names count from the start of this part's.
#[derive(Default)]
pub struct Part {
    locals: Vec<u8>,
    globals: Vec<u8>,
    names: Vec<u8>,
}

impl Part {
    pub fn add(&mut self, name: &[u8], entry: Entry) {
        let table = if entry.binding == STB_LOCAL { &mut self.locals } else { &mut self.globals };
        entry.write(self.names.len() as u32, table);
        self.names.text(name);
    }

    /// One that has the same name as a function with the usual convention is told apart.
    fn add_symbol(&mut self, image: &Image, symbol: Symbol, entry: Entry) {
        let mut name = Cow::Borrowed(symbol.name());
        if !name.is_ascii() {
            name = String::from_utf8_lossy(&name).replace('·', ".").into_bytes().into();
        }
        let has_twin = || {
            let twin = image.symbols.find(symbol.name(), Abi::Registers);
            twin.is_some_and(|twin| image.symbols.get(twin).kind().is_text())
        };
        if entry.kind == STT_FUNC && symbol.stored().is_some_and(|it| it.abi() == Some(Abi::Stack)) && has_twin() {
            name.to_mut().put(b".abi0");
        }
        self.add(&name, entry);
    }
}

/// For a symbol in memory. For the system's linker, values count from the start of their sections.
pub fn entry(image: &Image, id: SymId, section: usize, binding: u8) -> Option<Entry> {
    let (symbol, start) = (image.symbols.get(id), image.sections[section].address);
    Some(Entry {
        binding,
        kind: if image.sections[section].access == Access::Execute { STT_FUNC } else { STT_OBJECT },
        section: section as u16 + 1,
        value: image.address(id)? - if image.finisher == Finisher::SystemLinker { start } else { 0 },
        size: symbol.size().into(),
    })
}

/// The entries of what is in memory. The system's linker is to see only what is exported, so for it all are local.
pub fn of_memory(image: &Image) -> Vec<Part> {
    let add = |part: &mut Part, id, section| {
        let symbol = image.symbols.get(id);
        let is_local = match symbol {
            Symbol::Stored(stored) => stored.abi().is_none(),
            Symbol::Made(made) => made.is_local,
        };
        let binding = if is_local || image.finisher == Finisher::SystemLinker { STB_LOCAL } else { STB_GLOBAL };
        if let Some(entry) = entry(image, id, section, binding).filter(|_| !symbol.name().is_empty()) {
            part.add_symbol(image, symbol, entry);
        }
    };
    let sections = image.sections.iter().enumerate();
    let tasks = sections.flat_map(|(index, section)| section.items.chunks(ITEMS_PER_TASK).map(move |it| (index, it)));
    let of_items = |(section, items): (usize, &[Item])| {
        let mut part = Part::default();
        let count = items.iter().filter(|item| item.is_listed).count();
        part.globals.reserve(count * SYMBOL_BYTES as usize);
        part.names.reserve(count * USUAL_NAME_BYTES);
        items.iter().filter(|item| item.is_listed).for_each(|item| add(&mut part, item.id, section));
        part
    };
    let mut parts: Vec<Part> = Vec::from_iter(tasks).into_par_iter().map(of_items).collect();

    let mut aliases = Part::default();
    for id in image.symbols.made.iter().filter(|made| matches!(made.role, Role::Alias(_))).filter_map(|made| made.id) {
        if let Some(address) = image.address(id) {
            add(&mut aliases, id, image.section_at(address));
        }
    }
    parts.push(aliases);
    parts
}

/// The index that the first global entry will have.
pub fn first_global(parts: &[Part]) -> u32 {
    1 + parts.iter().map(|part| part.locals.len() as u64 / SYMBOL_BYTES).sum::<u64>() as u32
}

/// Gives the index of the table's section.
pub fn append(file: &mut ElfFile, mut parts: Vec<Part>) -> io::Result<u32> {
    let mut start = 1;
    for part in &mut parts {
        for entry in part.locals.chunks_mut(SYMBOL_BYTES as usize).chain(part.globals.chunks_mut(SYMBOL_BYTES as usize))
        {
            set_u32(entry, 0, start + u32_at(entry, 0));
        }
        start += part.names.len() as u32;
    }
    let (link, info) = (file.next_index() + 1, first_global(&parts));
    let header = Header { link, info, entry_size: SYMBOL_BYTES, ..Header::new(".symtab", SHT_SYMTAB, WORD) };
    let entries = parts.iter().map(|part| &part.locals[..]).chain(parts.iter().map(|part| &part.globals[..]));
    let index = file.append(header, [&[0; SYMBOL_BYTES as usize][..]].into_iter().chain(entries))?;
    let names = [&[0][..]].into_iter().chain(parts.iter().map(|part| &part.names[..]));
    file.append(Header::new(".strtab", SHT_STRTAB, 1), names)?;
    Ok(index)
}
