//! Puts symbols into sections, in the shape that the runtime and Go's tools expect.

use ingot_release::object::reloc;

use crate::bytes::WORD;
use crate::census::{Census, Group};
use crate::functions::{Part, Unit};
use crate::runtime::function_tables::{self, FunctionTables};
use crate::runtime::module_data::{self, Module, TypeIndex};
use crate::runtime::{fips, pointer_program, variables};
use crate::symbols::{ELF_RELOC, Made, SymId, Symbols};
use crate::{Error, Settings};

/// Code reaches everything by 32-bit distances.
const MAX_SECTION_BYTES: u64 = 2_000_000_000;

/// The start and the end of each part that the FIPS module hashes.
pub const FIPS_BOUNDS: [&str; 8] = [
    "go:textfipsstart",
    "go:textfipsend",
    "go:rodatafipsstart",
    "go:rodatafipsend",
    "go:noptrdatafipsstart",
    "go:noptrdatafipsend",
    "go:datafipsstart",
    "go:datafipsend",
];

/// The other symbols that get their places here. Code may refer to any, so they are defined before it is followed.
const LABELS: &str = "runtime.text runtime.etext runtime.rodata runtime.erodata runtime.types runtime.etypes type:* \
    runtime.noptrdata runtime.enoptrdata runtime.data runtime.edata runtime.bss runtime.ebss runtime.noptrbss \
    runtime.enoptrbss runtime.covctrs runtime.ecovctrs runtime.end runtime.gcdata runtime.gcbss runtime.pclntab \
    runtime.epclntab runtime.pcheader runtime.funcnametab runtime.cutab runtime.filetab runtime.pctab \
    runtime.functab runtime.findfunctab go:func.* runtime.textsectionmap internal/fuzz._counters \
    internal/fuzz._ecounters";

/// What a program may do with a section, in the order of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Execute,
    Read,
    /// The loader writes it, and then makes it read-only.
    ReadAfterLoad,
    Write,
    /// It starts as zeros, and so is not in the file.
    WriteZeroed,
    ThreadLocal,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub id: SymId,
    pub size: u32,
    pub log_align: u8,
    /// In its section, once it is in one.
    pub offset: u32,
    /// Whether it belongs in the table of symbols.
    pub is_listed: bool,
}

impl Item {
    pub fn new(id: SymId, size: u32, align: u32) -> Item {
        Item { id, size, log_align: align.ilog2() as u8, offset: 0, is_listed: true }
    }
}

pub struct Section {
    pub name: &'static str,
    pub access: Access,
    pub items: Vec<Item>,
    pub size: u64,
    pub align: u32,
    pub address: u64,
}

impl Section {
    pub fn new(name: &'static str, access: Access) -> Section {
        Section { name, access, items: Vec::new(), size: 0, align: 1, address: 0 }
    }

    pub fn add(&mut self, items: impl IntoIterator<Item = Item>) -> &mut Section {
        self.items.extend(items.into_iter().map(|item| {
            let offset = self.size.next_multiple_of(1 << item.log_align);
            self.size = offset + u64::from(item.size);
            self.align = self.align.max(1 << item.log_align);
            Item { offset: offset as u32, ..item }
        }));
        self
    }

    /// Appends a symbol that the linker makes.
    pub fn pin(&mut self, symbols: &Symbols, id: SymId) -> &mut Section {
        let made = symbols.made(id);
        self.add([Item::new(id, made.size(), made.align)])
    }

    fn label(&mut self, symbols: &Symbols, name: &str) -> &mut Section {
        self.pin(symbols, symbols.label(name))
    }

    fn provide(&mut self, symbols: &mut Symbols, name: &str, made: Made) -> &mut Section {
        let id = symbols.provide(name, made);
        self.pin(symbols, id)
    }

    fn round_up(&mut self, align: u32) -> &mut Section {
        self.size = self.size.next_multiple_of(align.into());
        self.align = self.align.max(align);
        self
    }

    pub fn end(&self) -> u64 {
        self.address + self.size
    }
}

pub fn provide_labels(symbols: &mut Symbols) {
    for name in
        LABELS.split_whitespace().chain(FIPS_BOUNDS).chain([fips::SYMBOL, module_data::SYMBOL, variables::BUILD_INFO])
    {
        symbols.provide(name, Made::pinned(Vec::new(), 1));
    }
    module_data::provide_pointer(symbols);
}

/// All that goes into sections.
pub struct Contents<'c> {
    pub units: &'c [Unit<'c>],
    pub text_size: u32,
    pub census: &'c mut Census,
    pub tables: &'c FunctionTables<'c>,
    pub init_tasks: SymId,
}

/// The program's sections, which have no addresses yet.
pub fn sections(symbols: &mut Symbols, contents: Contents, settings: &Settings) -> Result<Vec<Section>, Error> {
    let Contents { units, text_size, census, tables, init_tasks } = contents;
    let with_addresses = if settings.is_pie { Access::ReadAfterLoad } else { Access::Read };
    let text = text(symbols, units, text_size, census);
    let function_count = tables.count;
    let function_tables = function_tables(symbols, tables);
    let variables = variables(symbols, census);
    check_sizes(symbols, &variables)?;
    let [_, data, bss, _] = &variables;
    let programs = [pointer_program::of_section(symbols, data)?, pointer_program::of_section(symbols, bss)?];

    let mut read_only = Section::new(".rodata", Access::Read);
    let masks = Made::pinned(tables.masks.clone(), WORD);
    read_only
        .label(symbols, "runtime.rodata")
        .provide(symbols, "go:stackmasks", masks)
        .add(census.remove(Group::ReadOnly));
    fips_part(&mut read_only, symbols, 1, census.remove(Group::FipsReadOnly));
    for (name, program) in ["runtime.gcdata", "runtime.gcbss"].into_iter().zip(programs) {
        read_only.provide(symbols, name, Made::pinned(program, 1));
    }
    // Nothing else need refer to these, and the system's linker may drop what nothing refers to.
    let mut records = Made::pinned(Vec::new(), 4);
    for name in [variables::BUILD_INFO, fips::SYMBOL] {
        records.refer(ELF_RELOC + settings.machine.distance as u16, 4, symbols.label(name), 0);
    }
    read_only.provide(symbols, "go:records", records).label(symbols, "runtime.erodata");

    let mut relocated = Section::new(".data.rel.ro", Access::ReadAfterLoad);
    relocated.add(census.remove(Group::Relocated));
    let text_sections = module_data::text_sections(symbols, text_size);
    let (types, type_index) = types(symbols, census, with_addresses, settings);
    let home = if settings.is_pie { &mut relocated } else { &mut read_only };
    home.provide(symbols, "runtime.textsectionmap", text_sections);
    if let TypeIndex::Listed { linked, itabs } = type_index {
        home.pin(symbols, linked).pin(symbols, itabs);
    }

    let module = Module { function_count, text_size, types: type_index, init_tasks };
    let records = [
        (".go.buildinfo", variables::BUILD_INFO, variables::build_info(settings)),
        (fips::SECTION, fips::SYMBOL, fips::record(symbols, settings)),
        (".go.module", module_data::SYMBOL, module_data::record(symbols, &module)),
    ];
    let mut sections = vec![text, read_only, function_tables, types, relocated];
    for (section_name, name, made) in records {
        let mut section = Section::new(section_name, Access::Write);
        section.provide(symbols, name, made);
        sections.push(section);
    }
    sections.extend(variables);
    let mut thread_local = Section::new(".tbss", Access::ThreadLocal);
    thread_local.add(census.remove(Group::ThreadLocal));
    sections.push(thread_local);

    sections.retain(|section| !section.items.is_empty());
    check_sizes(symbols, &sections).map(|()| sections)
}

fn check_sizes(symbols: &Symbols, sections: &[Section]) -> Result<(), Error> {
    match sections.iter().find(|section| section.size > MAX_SECTION_BYTES) {
        Some(Section { name, size, items, .. }) => {
            let largest = items.iter().max_by_key(|item| item.size).map(|item| symbols.name(item.id));
            let problem = format!("too much data in section {name}: {size} bytes, of {MAX_SECTION_BYTES} at most");
            Err(Error(format!("{problem}; the largest symbol is {}", largest.unwrap_or_default())))
        }
        None => Ok(()),
    }
}

fn fips_part(section: &mut Section, symbols: &Symbols, part: usize, items: Vec<Item>) {
    section.label(symbols, FIPS_BOUNDS[2 * part]).add(items).label(symbols, FIPS_BOUNDS[2 * part + 1]);
}

/// Code from C lies beyond what the runtime takes for Go's, as it does when the system links it.
fn text(symbols: &mut Symbols, units: &[Unit], text_size: u32, census: &mut Census) -> Section {
    let mut text = Section::new(".text", Access::Execute);
    text.label(symbols, "runtime.text").label(symbols, FIPS_BOUNDS[0]);
    text.items.reserve(units.iter().map(|unit| unit.functions.len()).sum::<usize>() + 2);
    let (fips_units, others) = units.split_at(units.partition_point(|unit| unit.part == Part::Fips));
    for (units, end_label) in [(fips_units, FIPS_BOUNDS[1]), (others, "runtime.etext")] {
        for unit in units {
            for function in &unit.functions {
                let (offset, align) = (function.offset, function.align);
                text.items.push(Item { offset, ..Item::new(function.id, function.size, align) });
                (text.size, text.align) = (u64::from(offset + function.size.max(1)), text.align.max(align));
            }
            if let Some(island) = &unit.island {
                let id = symbols.add(Made { is_local: true, ..island.code() });
                text.size = island.offset.into();
                text.pin(symbols, id);
            }
        }
        text.label(symbols, end_label);
    }
    debug_assert_eq!(text.size, u64::from(text_size));
    text.add(census.remove(Group::ForeignText));
    text
}

/// Its symbols only mark the places of the tables, which are written apart.
fn function_tables(symbols: &mut Symbols, tables: &FunctionTables) -> Section {
    let mut section = Section::new(function_tables::SECTION, Access::Read);
    section.round_up(WORD).label(symbols, "runtime.pclntab");
    for &(name, offset, min_size) in &tables.symbols {
        section.size = offset.into();
        section.provide(symbols, name, Made { min_size, ..Made::pinned(Vec::new(), 1) });
    }
    section.label(symbols, "runtime.epclntab");
    section
}

fn variables(symbols: &Symbols, census: &mut Census) -> [Section; 4] {
    let mut plain = Section::new(".noptrdata", Access::Write);
    plain.label(symbols, "runtime.noptrdata").add(census.remove(Group::NoPointerData));
    fips_part(&mut plain, symbols, 2, census.remove(Group::FipsNoPointerData));
    plain.label(symbols, "runtime.enoptrdata");

    let mut data = Section::new(".data", Access::Write);
    data.label(symbols, "runtime.data").add(census.remove(Group::Data));
    fips_part(&mut data, symbols, 3, census.remove(Group::FipsData));
    data.round_up(WORD).label(symbols, "runtime.edata");

    let mut bss = Section::new(".bss", Access::WriteZeroed);
    bss.label(symbols, "runtime.bss").add(census.remove(Group::Bss)).round_up(WORD).label(symbols, "runtime.ebss");

    let mut zeroed = Section::new(".noptrbss", Access::WriteZeroed);
    zeroed.label(symbols, "runtime.noptrbss").add(census.remove(Group::NoPointerBss)).round_up(WORD);
    zeroed.label(symbols, "runtime.covctrs").add(census.remove(Group::CoverageCounters));
    zeroed.label(symbols, "runtime.ecovctrs").label(symbols, "internal/fuzz._counters");
    zeroed.add(census.remove(Group::FuzzCounters)).label(symbols, "internal/fuzz._ecounters");
    zeroed.label(symbols, "runtime.enoptrbss").label(symbols, "runtime.end");
    [plain, data, bss, zeroed]
}

fn types(symbols: &mut Symbols, census: &mut Census, access: Access, settings: &Settings) -> (Section, TypeIndex) {
    let (linked, itabs) = (census.remove(Group::LinkedTypes), census.remove(Group::Itabs));
    let mut section = Section::new(".go.type", access);
    section.label(symbols, "runtime.types").label(symbols, "type:*");
    // An offset of 0 means no type.
    section.size = WORD.into();
    let linked_end = section.add(linked.iter().copied()).size;
    let itabs_start = section.add(census.remove(Group::TypeData)).round_up(WORD).size;
    let itabs_end = section.add(itabs.iter().copied()).label(symbols, "runtime.etypes").size;
    if settings.release.walks_types {
        return (section, TypeIndex::Walked { linked_end, itabs_start, itabs_end });
    }
    let mut list = |name, items: &[Item], kind, size| {
        let mut list = Made::pinned(Vec::new(), WORD);
        for item in items {
            list.refer(kind, size, item.id, 0);
        }
        symbols.provide(name, list)
    };
    let linked = list("runtime.typelink", &linked, reloc::ADDROFF, 4);
    (section, TypeIndex::Listed { linked, itabs: list("runtime.itablink", &itabs, reloc::ADDR, WORD as u8) })
}
