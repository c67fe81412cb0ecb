//! The functions of the program, in the order of their code.

use ingot_release::object::{AuxKind, Kind, reloc};
use rayon::prelude::*;

use crate::bytes::{Put, take_unsigned, u32_at};
use crate::islands::{self, Island};
use crate::key::Key;
use crate::live::Live;
use crate::object::{AuxRecord, Object, PackageIndex, Stored};
use crate::program::Context;
use crate::symbols::{Reloc, SymId, Symbols};
use crate::{Error, Package, Settings};

/// The runtime's table of functions by address has room for one in so many bytes.
const MIN_ALIGN: u32 = 16;
const AUX_KINDS: usize = AuxKind::PcData as usize + 1;
/// Nothing called it: an unwinder stops here.
const TOP_FRAME: u8 = 1;

/// The functions of one object that lie together.
pub struct Unit<'a> {
    /// Its list of files serves its supplements too.
    pub object: &'a Object<'a>,
    pub functions: Vec<Function<'a>>,
    pub island: Option<Island>,
    pub part: Part,
    /// Stands for its functions: which they are, and all that their objects say of them.
    pub key: Key,
}

/// Which of its object's functions a unit has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Fips,
    /// Those that a profile has seen run. Together they take fewer pages, and fewer lines of the caches.
    Hot,
    Rest,
}

impl Unit<'_> {
    pub fn package(&self) -> PackageIndex {
        self.object.package
    }

    /// Of all that the runtime is to take for a function.
    pub fn offsets(&self) -> impl Iterator<Item = u32> {
        self.functions.iter().map(|function| function.offset).chain(self.island.as_ref().map(|island| island.offset))
    }
}

pub struct Function<'a> {
    pub id: SymId,
    pub code: Stored<'a>,
    /// From the start of the program's code.
    pub offset: u32,
    pub size: u32,
    pub align: u32,
    info: &'a [u8],
    auxes: &'a [AuxRecord],
    /// For each kind, where its records start and how many there are.
    aux_runs: [(u8, u8); AUX_KINDS],
}

/// A call that was inlined.
pub struct InlinedCall {
    pub file: u32,
    pub callee: Option<SymId>,
    pub parent_pc: u32,
}

/// All the units, those of the FIPS module first and then by layers, and the size of their code.
pub fn collect<'a>(
    symbols: &Symbols<'a>,
    live: &Live,
    packages: &[Package],
    settings: &Settings,
) -> Result<(Vec<Unit<'a>>, u32), Error> {
    let split = |object: &'a Object| {
        let mut units = [Part::Fips, Part::Hot, Part::Rest].map(|part| Unit {
            object,
            functions: Vec::new(),
            island: None,
            part,
            key: Key::default(),
        });
        let mut facts =
            [(); 3].map(|()| [&packages[object.package.0].identity[..], &object.member.to_le_bytes()].concat());
        for definition in object.definitions() {
            let id = definition.resolved();
            if live.has(id) && definition.kind().is_text() && symbols.winner(id) == definition.id() {
                let part = match &settings.is_hot {
                    _ if definition.kind() == Kind::FipsText => Part::Fips,
                    Some(is_hot) if !object.is_assembly() && is_hot(&symbols.name(id)) => Part::Hot,
                    _ => Part::Rest,
                };
                units[part as usize].functions.push(Function::new(symbols, id));
                facts[part as usize].u32(definition.index);
            }
        }
        for (unit, facts) in units.iter_mut().zip(facts) {
            unit.key = Key::of_bytes(&facts, unit.part as u64);
        }
        units
    };
    let mut units: Vec<Unit> = symbols.base_objects().par_iter().flat_map_iter(split).collect();
    units.retain(|unit| unit.part == Part::Rest || !unit.functions.is_empty());
    units.sort_by_key(|unit| (unit.part != Part::Fips).then(|| (packages[unit.package().0].layer, unit.part)));

    let mut size = place(&mut units, settings)?;
    if islands::add(Context { symbols, live, settings }, &mut units, size) {
        size = place(&mut units, settings)?;
    }
    Ok((units, size))
}

/// Gives the size of all the code.
fn place(units: &mut [Unit], settings: &Settings) -> Result<u32, Error> {
    let mut end = 0u64;
    let mut reserve = |size: u32, align: u32| {
        let start = end.next_multiple_of(align.into());
        end = start + u64::from(size.max(1));
        start as u32
    };
    for unit in units {
        for function in &mut unit.functions {
            function.align =
                if function.align == 0 { settings.machine.function_align } else { function.align.max(MIN_ALIGN) };
            function.offset = reserve(function.size, function.align);
        }
        if let Some(island) = &mut unit.island {
            island.offset = reserve(island.size(), MIN_ALIGN);
        }
    }
    u32::try_from(end).map_err(|_| Error("the program has more than 4 GiB of code".into()))
}

pub fn is_direct_call(reloc: &Reloc) -> bool {
    matches!(reloc.kind, reloc::CALL | reloc::CALLARM64)
}

/// The ID and the first line, from a function's `FuncInfo`.
pub fn identity(info: &[u8]) -> (u8, u32) {
    (info[8], u32_at(info, 12))
}

impl<'a> Function<'a> {
    pub fn new(symbols: &Symbols<'a>, id: SymId) -> Function<'a> {
        let code = symbols.stored(id).expect("a function of Go's comes from an object");
        let (auxes, mut aux_runs) = (code.aux_records(), [(0, 0); AUX_KINDS]);
        for (position, record) in auxes.iter().enumerate().rev() {
            if let Some(run) = aux_runs.get_mut(usize::from(record[0])) {
                *run = (position as u8, run.1 + 1);
            }
        }
        let (size, align) = (code.size(), code.align());
        let mut function = Function { id, code, offset: 0, size, align, info: &[], auxes, aux_runs };
        function.info = function.aux(AuxKind::FuncInfo).expect("a function with code has its information").data();
        function
    }

    /// In order, with `None` for a gap.
    pub fn auxes(&self, kind: AuxKind) -> impl ExactSizeIterator<Item = Option<SymId>> {
        let (start, count) = self.aux_runs[kind as usize];
        self.auxes[start.into()..][..count.into()].iter().map(|record| self.code.object.target(&record[1..]))
    }

    /// For the kinds that are always in the function's own object.
    pub fn aux(&self, kind: AuxKind) -> Option<Stored<'a>> {
        self.code.object.local(self.auxes(kind).next()??)
    }

    pub fn arguments_size(&self) -> u32 {
        u32_at(self.info, 0)
    }

    pub fn identity(&self) -> (u8, u32) {
        identity(self.info)
    }

    pub fn runtime_flags(&self) -> u8 {
        self.info[9]
    }

    pub fn is_top_frame(&self) -> bool {
        self.runtime_flags() & TOP_FRAME != 0
    }

    /// As indices in its object's list.
    pub fn files(&self) -> impl Iterator<Item = u32> {
        self.info[20..].as_chunks().0[..u32_at(self.info, 16) as usize].iter().map(|&file| u32::from_le_bytes(file))
    }

    pub fn inlined_calls(&self) -> impl ExactSizeIterator<Item = InlinedCall> {
        let records: &[[u8; 24]] = self.info[24 + 4 * u32_at(self.info, 16) as usize..].as_chunks().0;
        records.iter().map(|record| InlinedCall {
            file: u32_at(record, 4),
            callee: self.code.object.target(&record[12..]),
            parent_pc: u32_at(record, 20),
        })
    }

    /// For each run of its code, where it ends and how far the stack pointer is below where it was on entry.
    pub fn stack_depths(&self, pc_unit: u32) -> impl Iterator<Item = (u32, i32)> + use<'a> {
        let mut table = self.aux(AuxKind::SpTable).map_or(&[][..], Stored::data);
        let (mut end, mut depth) = (0, -1);
        std::iter::from_fn(move || {
            let step = take_unsigned(&mut table) as u32;
            if table.is_empty() {
                return None;
            }
            depth += (step >> 1) as i32 ^ -((step & 1) as i32);
            end += take_unsigned(&mut table) as u32 * pc_unit;
            Some((end, depth))
        })
    }
}
