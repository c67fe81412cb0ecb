//! DWARF 5, from the pieces that objects have for each function and from the descriptors of types.
//!
//! Each section is a series of chunks, and what a chunk holds depends as little as it can on the chunks before it. So
//! after an edit most have the same bytes as before, and need not be compressed again.

mod abbreviations;
mod compress;
mod frames;
mod lines;
mod types;
mod units;

use std::borrow::Cow;

use rayon::prelude::*;

pub use compress::Compressor;
use compress::Packed;
use types::Types;
use units::{Offsets, UnitPlan};

use crate::bytes::{Put, WORD, set_u32, set_u64};
use crate::functions::Unit;
use crate::image::{Finisher, Image};
use crate::live::Live;
use crate::program::Program;
use crate::symbols::Symbols;
use crate::{Package, Settings};

const VERSION: u16 = 5;

const ABBREVIATIONS: &str = ".debug_abbrev";
const INFO: &str = ".debug_info";
const LINES: &str = ".debug_line";
const FRAMES: &str = ".debug_frame";
const RANGES: &str = ".debug_rnglists";
const LOCATIONS: &str = ".debug_loclists";
const ADDRESSES: &str = ".debug_addr";
const NAMES: [&str; 7] = [ABBREVIATIONS, INFO, LINES, FRAMES, RANGES, LOCATIONS, ADDRESSES];

/// The size of the header of a section of lists.
const LISTS_HEADER: u32 = 12;
const GDB_PYTHON_FILE: u8 = 1;

/// A field that the system's linker must fill.
#[derive(Clone, Copy)]
pub enum Fixup {
    Address(u64),
    /// In the section of this name.
    Offset(&'static str, u32),
}

/// A part of a section.
#[derive(Default)]
struct Chunk {
    bytes: Vec<u8>,
    /// `None` if all is final.
    fixups: Option<Vec<(u32, Fixup)>>,
}

impl Put for Chunk {
    fn put(&mut self, bytes: &[u8]) -> &mut Chunk {
        self.bytes.put(bytes);
        self
    }
}

impl Chunk {
    fn new(image: &Image, capacity: usize) -> Chunk {
        Chunk { bytes: Vec::with_capacity(capacity), fixups: (image.finisher == Finisher::SystemLinker).then(Vec::new) }
    }

    fn set(&mut self, at: usize, fixup: Fixup) {
        match (&mut self.fixups, fixup) {
            (Some(fixups), _) => fixups.push((at as u32, fixup)),
            (None, Fixup::Address(address)) => set_u64(&mut self.bytes, at, address),
            (None, Fixup::Offset(_, offset)) => set_u32(&mut self.bytes, at, offset),
        }
    }

    fn field(&mut self, fixup: Fixup) -> &mut Chunk {
        let at = self.bytes.len();
        self.put(&[0; 8][..if matches!(fixup, Fixup::Address(_)) { 8 } else { 4 }]).set(at, fixup);
        self
    }

    /// How a unit of entries starts. The length counts from the end of its own field.
    fn unit_header(&mut self, length: u32) -> &mut Chunk {
        self.u32(length).u16(VERSION).put(&[gimli::DW_UT_compile.0, WORD as u8]).field(Fixup::Offset(ABBREVIATIONS, 0))
    }
}

/// All that can be worked out before anything has an address.
pub struct Plan<'p> {
    units: Vec<(UnitPlan<'p>, Offsets)>,
    /// Where the last unit's parts end.
    ends: Offsets,
    types: Types,
}

impl<'p> Plan<'p> {
    pub fn new<'a: 'p>(
        symbols: &Symbols<'a>,
        live: &Live,
        units: &'p [Unit<'a>],
        packages: &[Package],
        settings: &Settings,
    ) -> Plan<'p> {
        let plan = |unit| UnitPlan::new(symbols, live, unit, packages[Unit::package(unit).0].path, settings);
        let plans: Vec<_> = units.par_iter().filter_map(plan).collect();
        let producer = units::producer(symbols, "runtime", settings);
        let types = Types::new(symbols, plans.iter().map(|plan| &plan.types[..]), &producer);
        let mut ends = Offsets { ranges: LISTS_HEADER, locations: LISTS_HEADER, lines: 0, addresses: 0 };
        let units = plans.into_iter().map(|plan| (ends.advance(&plan.sizes), plan)).map(|(at, plan)| (plan, at));
        Plan { units: units.collect(), ends, types }
    }
}

pub struct DebugSection<'c> {
    pub name: &'static str,
    pub is_compressed: bool,
    pub pieces: Vec<Cow<'c, [u8]>>,
    pub fixups: Vec<(u32, Fixup)>,
}

/// None if the program is to have no DWARF.
pub fn sections<'c>(image: &Image, program: &Program, compressor: Option<&'c Compressor>) -> Vec<DebugSection<'c>> {
    let Some(plan) = program.debugging else { return Vec::new() };
    let finish = |(name, chunk): (&'static str, Chunk)| match compressor {
        Some(compressor) => (name, compressor.pack(&chunk.bytes), None),
        None => (name, Packed::plain(chunk.bytes), chunk.fixups),
    };
    let lists_header = |end: u32| {
        let mut chunk = Chunk::default();
        chunk.u32(end - 4).u16(VERSION).put(&[WORD as u8, 0]).u32(0);
        chunk
    };
    let headers = [
        (ABBREVIATIONS, Chunk { bytes: abbreviations::table(), fixups: None }),
        (FRAMES, frames::common_entry(image)),
        (RANGES, lists_header(plan.ends.ranges)),
        (LOCATIONS, lists_header(plan.ends.locations)),
    ];
    let types = plan.types.chunks(image).map(|chunk| vec![finish((INFO, chunk))]);
    let units = plan.units.par_iter().map(|(unit, at)| {
        let mut finished = Vec::new();
        unit.write(image, &plan.types, at, &mut |name, chunk| finished.push(finish((name, chunk))));
        finished
    });
    let rest: Vec<_> = types.chain(units).collect();

    let mut parts: [Vec<_>; NAMES.len()] = Default::default();
    for (name, packed, fixups) in headers.into_iter().map(finish).chain(rest.into_iter().flatten()) {
        parts[NAMES.iter().take_while(|&&known| known != name).count()].push((packed, fixups));
    }
    let section = |(name, parts): (&'static str, Vec<(Packed<'c>, Option<Vec<(u32, Fixup)>>)>)| {
        let (mut chunks, mut fixups, mut start) = (Vec::new(), Vec::new(), 0);
        for (chunk, own) in parts {
            fixups.extend(own.into_iter().flatten().map(|(at, fixup)| (start + at, fixup)));
            start += chunk.size;
            chunks.push(chunk);
        }
        let is_compressed = compressor.is_some();
        let pieces =
            if is_compressed { compress::join(chunks) } else { chunks.into_iter().map(|it| it.bytes).collect() };
        DebugSection { name, is_compressed, pieces, fixups }
    };
    NAMES.into_iter().zip(parts).map(section).chain(gdb_script(program)).collect()
}

/// Tells gdb where the script is that prints Go's values, which lies beside the runtime's sources.
fn gdb_script<'c>(program: &Program) -> Option<DebugSection<'c>> {
    let runtime = program.units.iter().filter(|unit| program.packages[unit.package().0].path == "runtime");
    let mut files = runtime.flat_map(|unit| unit.object.files());
    let folder = files.find_map(|path| path.strip_suffix(b"proc.go").filter(|it| it.ends_with(b"runtime/")))?;
    let mut bytes = vec![GDB_PYTHON_FILE];
    bytes.put(&program.settings.full_path(folder)).text("runtime-gdb.py");
    Some(DebugSection {
        name: ".debug_gdb_scripts",
        is_compressed: false,
        pieces: vec![bytes.into()],
        fixups: Vec::new(),
    })
}
