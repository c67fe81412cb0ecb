//! DWARF 5, from the pieces that objects have for each function and from the descriptors of types.
//!
//! Each section is a series of chunks, and what a chunk holds depends as little as it can on the chunks before it. So
//! after an edit most have the same bytes as before, and need not be made or compressed again.

mod abbreviations;
mod compress;
mod frames;
mod lines;
mod types;
mod units;

use std::borrow::Cow;

use rayon::prelude::*;

use compress::Packed;
use types::Types;
use units::{Offsets, UnitPlan};

use crate::bytes::{Put, WORD, set_u32, set_u64};
use crate::functions::Unit;
use crate::image::{Finisher, Image};
use crate::key::Key;
use crate::program::{Context, Program};
use crate::strata::Stratum;
use crate::{Layer, Memory, Package};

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
    units: Vec<PlacedUnit<'p>>,
    /// Where the last unit's parts end.
    ends: Offsets,
    types: Types<'p>,
}

struct PlacedUnit<'p> {
    plan: UnitPlan<'p>,
    layer: Layer,
    at: Offsets,
    /// Stands for the offsets of the types that it names.
    types: Key,
}

impl<'p> Plan<'p> {
    pub fn new<'m: 'p>(
        context: Context,
        units: &'p [Unit<'p>],
        strata: &[Stratum],
        packages: &[Package],
        memory: &Memory<'m>,
    ) -> Plan<'p> {
        let (mut placed, mut types) = (Vec::new(), Types::new(context));
        let mut ends = Offsets { ranges: LISTS_HEADER, locations: LISTS_HEADER, lines: 0, addresses: 0 };
        let mut facts = Vec::new();
        for stratum in strata {
            let plan = |unit: &'p Unit| UnitPlan::new(context, unit, packages[unit.package().0].path);
            let plans: Vec<_> = units[stratum.units.clone()].par_iter().filter_map(plan).collect();
            // Types are wanted by the live variables too, which the stratum's own key leaves out.
            facts.put(&stratum.key("types").to_bytes());
            plans.iter().for_each(|plan| plan.put_declarations(&mut facts));
            let key = Key::of_bytes(&facts, 0);
            let keys =
                types.add(context.symbols, stratum, key, memory, || plans.par_iter().map(UnitPlan::types).collect());
            assert_eq!(plans.len(), keys.len(), "the types are those of other units");
            for (plan, types) in plans.into_iter().zip(keys) {
                placed.push(PlacedUnit { at: ends.advance(&plan.sizes), plan, layer: stratum.layer, types });
            }
        }
        Plan { units: placed, ends, types }
    }
}

pub struct DebugSection<'c> {
    pub name: &'static str,
    pub is_compressed: bool,
    pub pieces: Vec<Cow<'c, [u8]>>,
    pub fixups: Vec<(u32, Fixup)>,
}

/// A chunk that is ready for its section.
struct Piece<'c> {
    section: &'static str,
    packed: Packed<'c>,
    fixups: Vec<(u32, Fixup)>,
}

/// Finishes the chunks of one layer. Without a memory they are not compressed.
#[derive(Clone, Copy)]
struct Packer<'p, 'c>(Option<&'p Memory<'c>>, Layer);

impl<'c> Packer<'_, 'c> {
    fn chunk(self, section: &'static str, Chunk { bytes, fixups }: Chunk) -> Piece<'c> {
        let packed = match self.0 {
            Some(memory) => compress::pack(memory, self.1, &bytes),
            None => Packed::plain(bytes),
        };
        Piece { section, packed, fixups: fixups.unwrap_or_default() }
    }

    /// For a chunk that `inputs` and its section determine. It is made only if no earlier link has made it.
    fn recipe(self, section: &'static str, inputs: &[u8], make: impl Fn() -> Chunk) -> Piece<'c> {
        let Some(memory) = self.0 else { return self.chunk(section, make()) };
        let packed = compress::recall_or(memory, self.1, Key::of_recipe(section, inputs), || make().bytes);
        Piece { section, packed, fixups: Vec::new() }
    }
}

/// None if the program is to have no DWARF. They are compressed if there is a memory.
pub fn sections<'c>(image: &Image, program: &Program, memory: Option<&Memory<'c>>) -> Vec<DebugSection<'c>> {
    let Some(plan) = program.debugging else { return Vec::new() };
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
    let mut pieces = Vec::from(headers.map(|(name, chunk)| Packer(memory, Layer::Standard).chunk(name, chunk)));
    pieces.par_extend(plan.types.chunks(image).map(|(layer, chunk)| Packer(memory, layer).chunk(INFO, chunk)));
    let of_unit =
        |unit: &PlacedUnit| unit.plan.pieces(image, &plan.types, unit.types, &unit.at, Packer(memory, unit.layer));
    pieces.par_extend(plan.units.par_iter().with_max_len(1).flat_map_iter(of_unit));

    let section = |name| {
        let (mut chunks, mut fixups, mut start) = (Vec::new(), Vec::new(), 0);
        for piece in pieces.extract_if(.., |piece| piece.section == name) {
            fixups.extend(piece.fixups.into_iter().map(|(at, fixup)| (start + at, fixup)));
            start += piece.packed.size;
            chunks.push(piece.packed);
        }
        let is_compressed = memory.is_some();
        let pieces =
            if is_compressed { compress::join(chunks) } else { chunks.into_iter().map(|it| it.bytes).collect() };
        DebugSection { name, is_compressed, pieces, fixups }
    };
    NAMES.into_iter().map(section).chain(gdb_script(program)).collect()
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
