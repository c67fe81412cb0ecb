//! A package's `_go_.o`.

use ingot_base::Name;
use ingot_codegen::{self as codegen, RelocTarget};
use ingot_release::Release;
use ingot_release::object::{AuxKind, Kind, LinkerNumbers, STANDARD_LIBRARY, flag, reloc};
use ingot_release::packages::is_in_fips_module;
use ingot_ssa::{Abi, Inline, Sym, SymbolKind, word_align, word_size};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::debug;
use super::encoded::{CALL_RECORD_SIZE, CALLEE_FIELD};
use super::metadata::{self, Blob, BlobRole, put_u32s};
use super::table::{Aux, Header, Linkage, RawReloc, Space, SymRef, Tables, encode_ref};
use super::{Data, DataKind, Deferred, Encoded, Enumerator, Flags, Kept, Reloc, RelocKind, Text};

/// Each symbol may be defined once. The bytes depend only on the contents and the order of these lists.
#[derive(Debug)]
pub struct Object {
    pub release: &'static Release,
    pub preamble: Preamble,
    /// It only adds the code of some functions to the package's own object.
    pub is_supplement: bool,
    /// Every file that the functions' positions are in, each once.
    pub files: Vec<Name>,
    pub functions: Vec<Text>,
    pub data: Vec<Data>,
}

/// All that an object says besides its functions and its data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preamble {
    /// The line that the linker compares with its own, `go object linux amd64 ...`, with no newline.
    pub header: String,
    /// The import path, which is `main` for a command, and the name in the package clause.
    pub path: Name,
    pub name: Name,
    pub is_optimised: bool,
    /// Makes the linker refuse linknames from other packages to definitions that are not marked as linknamed.
    pub is_std: bool,
    /// The packages that the linker must load for this one.
    pub imports: Vec<Name>,
    /// Such as `["cgo_ldflag", "-lm"]`.
    pub cgo_directives: Vec<Vec<String>>,
    /// The symbols of other packages that this one's own directives name, which the linker checks.
    pub linknamed: Vec<Sym>,
    /// Those among them that `//go:linknamestd` names.
    pub linknamed_for_std: Vec<Sym>,
    /// For the instances, of this package or another, that put something on the heap. Debuggers are not told.
    pub kept: Vec<(Sym, Kept)>,
    pub enumerators: Vec<Enumerator>,
}

impl Object {
    /// Each function's memory is freed once it is copied, and can serve for the next.
    pub fn write(self) -> Vec<u8> {
        let (mut writer, preamble) = (Writer::new(&self), &self.preamble);
        let unit_symbols = if self.is_supplement { Vec::new() } else { debug::unit_symbols(preamble).into() };
        preamble.imports.iter().for_each(|&path| writer.tables.add_import(path));
        self.files.iter().for_each(|&path| writer.tables.add_file(path));
        let functions = self.functions.iter().map(Text::definition);
        let data = self.data.iter().map(|data| (data.sym, data.flags));
        writer.number(functions.chain(data).chain(unit_symbols.iter().map(|&(sym, ..)| (sym, Flags::DUPLICABLE))));
        for text in self.functions {
            match text {
                Text::Code(function) => writer.function(*function),
                Text::Deferred(deferred) => writer.deferred(&deferred),
            }
        }
        self.data.into_iter().for_each(|data| writer.data(&data));
        unit_symbols.into_iter().for_each(|(sym, kind, piece)| writer.define_piece(sym, kind, piece));
        let mut out = preamble.text_header().into_bytes();
        writer.tables.write(if preamble.is_std { STANDARD_LIBRARY } else { 0 }, &mut out);
        out
    }
}

impl Preamble {
    /// What a supplement needs to spell and flag its symbols as the object does that has these definitions.
    pub fn for_supplements(&self, defined: impl Iterator<Item = Sym>) -> Preamble {
        let mut foreign: FxHashSet<Sym> = self.linknamed.iter().copied().collect();
        defined.for_each(|sym| _ = foreign.remove(&sym));
        Preamble {
            header: self.header.clone(),
            imports: Vec::new(),
            cgo_directives: Vec::new(),
            linknamed: self.linknamed.iter().copied().filter(|sym| foreign.contains(sym)).collect(),
            linknamed_for_std: self.linknamed_for_std.clone(),
            kept: self.kept.clone(),
            enumerators: Vec::new(),
            ..*self
        }
    }

    fn text_header(&self) -> String {
        let mut text = format!("{}\n", self.header);
        text += if self.path.as_str() == "main" { "main\n\n" } else { "\n" };
        if !self.cgo_directives.is_empty() {
            let json = serde_json::json!(self.cgo_directives);
            text += &format!("\n$$\n\n$$\n\n\n$$  // cgo\n{json}\n\n$$\n\n");
        }
        text + "\n!\n"
    }
}

pub(super) struct Writer {
    pub linker: LinkerNumbers,
    pub tables: Tables,
    /// For each function that is inlined, with its first line, the debugging entry that its copies share.
    pub origins: FxHashMap<(Sym, u32), SymRef>,
    /// For each descriptor, the debugging entry that the linker is to make.
    pub type_entries: FxHashMap<Sym, SymRef>,
    linknamed: FxHashSet<Sym>,
    linknamed_for_std: FxHashSet<Sym>,
    kept: FxHashMap<Sym, String>,
    /// A call does not keep one of these in the program: the linker makes it do nothing if the data is unused.
    kept_by_data: FxHashSet<Sym>,
    numbers: FxHashMap<Sym, SymRef>,
    /// How many symbols are numbered in [`Space::Named`].
    named_count: u32,
    blobs: FxHashMap<[u8; 16], SymRef>,
    /// By all that such a symbol says, so that what one function gets does not depend on the others.
    inlined_callees: FxHashMap<(Sym, u32, bool), SymRef>,
}

/// An initialisation task changes before the module checks itself, and so is not hashed.
fn is_hashed_by_fips(sym: Sym) -> bool {
    sym.kind == SymbolKind::Declared && sym.package.is_some_and(|path| is_in_fips_module(&path))
}

fn text_kind(func: Sym) -> Kind {
    if is_hashed_by_fips(func) { Kind::FipsText } else { Kind::Text }
}

fn space(flags: Flags) -> Space {
    if flags.is_merged() { Space::Named } else { Space::Own }
}

impl Writer {
    fn new(object: &Object) -> Writer {
        let keeps = object.data.iter().flat_map(|data| &data.relocs).filter(|reloc| reloc.kind == RelocKind::Keep);
        let coded = object.functions.iter().filter(|text| matches!(text, Text::Code(_)));
        Writer {
            linker: object.release.linker,
            tables: Tables::default(),
            origins: FxHashMap::default(),
            type_entries: FxHashMap::default(),
            linknamed: object.preamble.linknamed.iter().copied().collect(),
            linknamed_for_std: object.preamble.linknamed_for_std.iter().copied().collect(),
            kept: object.preamble.kept.iter().map(|(instance, kept)| (*instance, kept.to_string())).collect(),
            kept_by_data: keeps.map(|reloc| reloc.target).collect(),
            numbers: FxHashMap::with_capacity_and_hasher(2 * object.functions.len() + object.data.len(), FxBuildHasher),
            named_count: 0,
            blobs: FxHashMap::with_capacity_and_hasher(5 * coded.count(), FxBuildHasher),
            inlined_callees: FxHashMap::default(),
        }
    }

    fn number(&mut self, definitions: impl Iterator<Item = (Sym, Flags)>) {
        for (sym, flags) in definitions {
            let count =
                if space(flags) == Space::Own { &mut self.tables.own_with_names } else { &mut self.named_count };
            assert!(self.numbers.insert(sym, SymRef(space(flags), *count)).is_none(), "{sym} is defined twice");
            *count += 1;
        }
    }

    pub fn header(&mut self, sym: Sym, kind: Kind, flags: Flags) -> Header {
        let linkage = if sym.abi == Abi::Registers { Linkage::AbiInternal } else { Linkage::Abi0 };
        let name = self.tables.spelling(sym, self.kept.get(&sym).map_or("", String::as_str));
        let is_std_only = flags.contains(Flags::LINKNAMED) && self.linknamed_for_std.contains(&sym);
        let flags = match self.linker.linknamed_std_flag {
            Some(narrower) if is_std_only => flags.difference(Flags::LINKNAMED).encode(&self.linker) | narrower,
            _ => flags.encode(&self.linker),
        };
        Header { name, linkage, kind, flags, size: 0, align: 0 }
    }

    pub fn refer(&mut self, sym: Sym) -> SymRef {
        if let Some(&known) = self.numbers.get(&sym) {
            return known;
        }
        let flags = if self.linknamed.contains(&sym) { Flags::LINKNAMED } else { Flags::empty() };
        let header = self.header(sym, Kind::Unknown, flags);
        let reference = self.add_reference(header);
        self.numbers.insert(sym, reference);
        reference
    }

    pub fn add_reference(&mut self, header: Header) -> SymRef {
        self.tables.add_reference(header);
        self.named_count += 1;
        SymRef(Space::Named, self.named_count - 1)
    }

    fn add_func_info(&mut self, bytes: &[u8]) -> Aux {
        (AuxKind::FuncInfo, Some(self.tables.define_unnamed(Header::unnamed(Kind::Data, bytes.len()), bytes, &[], &[])))
    }

    fn blob(&mut self, blob: &Blob) -> SymRef {
        if let Some(&known) = self.blobs.get(&blob.hash) {
            return known;
        }
        let link = |(offset, link): &(u32, Blob)| {
            let target = self.blob(link);
            self.data_reloc(*offset, RelocKind::Offset, target, 0)
        };
        let relocs: Vec<RawReloc> = blob.links.iter().map(link).collect();
        let kind = if blob.role == BlobRole::UnwindInfo { Kind::UnwindInfo } else { Kind::ReadOnly };
        let mut header = Header { align: blob.align(), ..Header::unnamed(kind, blob.bytes.len()) };
        if blob.role != BlobRole::PcTable {
            (header.name, header.flags) = (self.tables.string(blob.name()), flag::DUPLICABLE | flag::LOCAL);
        }
        self.tables.add_hash(&blob.hash);
        let reference = self.tables.define(Space::Hashed, header, &blob.bytes, &relocs, &[]);
        self.blobs.insert(blob.hash, reference);
        reference
    }

    fn reloc(&mut self, reloc: &Reloc) -> RawReloc {
        let target = self.refer(reloc.target);
        self.data_reloc(reloc.offset, reloc.kind, target, reloc.addend)
    }

    fn data_reloc(&self, offset: u32, kind: RelocKind, target: SymRef, addend: i64) -> RawReloc {
        let number = match kind {
            RelocKind::Address => reloc::ADDR,
            RelocKind::WeakAddress => reloc::ADDR | reloc::WEAK,
            RelocKind::Offset => reloc::ADDROFF,
            RelocKind::WeakOffset => reloc::ADDROFF | reloc::WEAK,
            RelocKind::UsesInInterface => reloc::USEIFACE,
            RelocKind::UsesInterfaceMethod => reloc::USEIFACEMETHOD,
            RelocKind::UsesNamedMethod => reloc::USENAMEDMETHOD,
            RelocKind::MethodOffset => reloc::METHODOFF,
            RelocKind::Keep => reloc::KEEP,
            RelocKind::InitOrder => self.linker.init_order,
        };
        RawReloc { offset, size: kind.size(), kind: number, addend, target: Some(target) }
    }

    fn data(&mut self, data: &Data) {
        let is_zero = data.relocs.iter().all(|reloc| reloc.kind.size() == 0) && data.bytes.is_empty();
        let kind = match (data.kind, is_zero) {
            (DataKind::ReadOnly, _) => Kind::ReadOnly,
            (DataKind::Counters, _) => Kind::CoverageCounter,
            (DataKind::EdgeCounters, _) => Kind::FuzzCounter,
            (DataKind::Pointers, false) => Kind::Data,
            (DataKind::Pointers, true) => Kind::Bss,
            (DataKind::NoPointers, false) => Kind::NoPointerData,
            (DataKind::NoPointers, true) => Kind::NoPointerBss,
        };
        let is_hashed =
            is_hashed_by_fips(data.sym) && data.relocs.is_empty() && !data.flags.contains(Flags::DUPLICABLE);
        let kind = if is_hashed { kind.in_fips_module() } else { kind };
        let header =
            Header { size: data.size as u32, align: alignment(data), ..self.header(data.sym, kind, data.flags) };
        let mut relocs: Vec<RawReloc> = data.relocs.iter().map(|reloc| self.reloc(reloc)).collect();
        relocs.sort_by_key(|reloc| reloc.offset);
        let mut auxes = Vec::from_iter(data.go_type.map(|descriptor| (AuxKind::GoType, Some(self.refer(descriptor)))));
        if let Some(descriptor) = data.go_type.filter(|_| !data.flags.intersects(Flags::LOCAL | Flags::DUPLICABLE)) {
            auxes.push(self.describe_global(data.sym, descriptor));
        }
        // The linker reads the fields of a descriptor from its bytes, trailing zeros included.
        let mut bytes = std::borrow::Cow::from(&data.bytes);
        if data.flags.intersects(Flags::GO_TYPE | Flags::ITAB) && data.size > bytes.len() as u64 {
            bytes.to_mut().resize(data.size as usize, 0);
        }
        self.tables.define(space(data.flags), header, &bytes, &relocs, &auxes);
    }

    fn deferred(&mut self, &Deferred { sym, flags, ref relocs }: &Deferred) {
        let header = self.header(sym, text_kind(sym), flags);
        let relocs: Vec<RawReloc> = relocs.iter().map(|reloc| self.reloc(reloc)).collect();
        self.tables.define(space(flags), header, &[], &relocs, &[]);
    }

    fn function(&mut self, mut function: Encoded) {
        let size = function.bytes.len() as u32;
        let kind = text_kind(function.sym);
        let header = Header { size, align: function.align, ..self.header(function.sym, kind, function.flags) };
        let mut relocs = Vec::with_capacity(function.marks.len() + function.relocs.len());
        relocs.extend(function.marks.iter().map(|mark| self.reloc(mark)));
        let tables: Vec<SymRef> =
            (0..function.jump_tables.len()).map(|index| self.jump_table(&function, index)).collect();
        for reloc in &function.relocs {
            let target = match reloc.target {
                RelocTarget::None => None,
                RelocTarget::Sym(sym) => Some(self.refer(sym)),
                RelocTarget::Constant(index) => Some(self.blob(&function.constants[index as usize])),
                RelocTarget::JumpTable(index) => Some(tables[index as usize]),
            };
            let (kind, size) = code_reloc_kind(reloc.kind);
            let is_weak = function.flags.contains(Flags::PACKAGE_INIT)
                && matches!(
                    kind,
                    reloc::CALL | reloc::CALLARM | reloc::CALLARM64 | reloc::RISCV_JAL | reloc::RISCV_CALL
                )
                && matches!(reloc.target, RelocTarget::Sym(sym) if self.kept_by_data.contains(&sym));
            let kind = if is_weak { kind | reloc::WEAK } else { kind };
            relocs.push(RawReloc { offset: reloc.offset, size, kind, addend: reloc.addend, target });
        }

        let calls = function.info.len() - CALL_RECORD_SIZE * function.inlines.len();
        for (record, &inline) in function.info[calls..].chunks_mut(CALL_RECORD_SIZE).zip(&function.inlines) {
            record[CALLEE_FIELD].copy_from_slice(&encode_ref(Some(self.inlined_callee(inline))));
        }
        let mut auxes = Vec::with_capacity(function.tables.len() + 5);
        auxes.push(self.add_func_info(&function.info));
        self.describe_function(&function, &mut auxes);
        auxes.extend(function.tables.iter().map(|(kind, blob)| (*kind, blob.as_ref().map(|blob| self.blob(blob)))));
        self.tables.define(space(function.flags), header, &function.bytes, &relocs, &auxes);
    }

    fn jump_table(&mut self, function: &Encoded, index: usize) -> SymRef {
        let (code, offsets) = (self.refer(function.sym), &function.jump_tables[index]);
        let entry = |(index, &offset): (usize, &u32)| {
            self.data_reloc(index as u32 * word_size() as u32, RelocKind::Address, code, offset.into())
        };
        let relocs: Vec<RawReloc> = offsets.iter().enumerate().map(entry).collect();
        let bytes = vec![0; offsets.len() * word_size() as usize];
        let header = Header {
            name: self.tables.unique_string(format_args!("{}.jump{index}", function.sym)),
            linkage: Linkage::FileLocal,
            align: word_align() as u32,
            ..Header::unnamed(Kind::ReadOnly, bytes.len())
        };
        self.tables.define_unnamed(header, &bytes, &relocs, &[])
    }

    /// The linker wants a function symbol for a name, an ID and a first line. This one has no code, and is local so
    /// that it cannot be taken for the real one, which need not exist.
    fn inlined_callee(&mut self, inline: Inline) -> SymRef {
        let key = (inline.callee, inline.start_line, inline.wrapper);
        if let Some(&known) = self.inlined_callees.get(&key) {
            return known;
        }
        let id = metadata::func_id(inline.callee, inline.wrapper);
        let mut info = Vec::new();
        put_u32s(&mut info, &[0, 0, id.into(), inline.start_line, 0, 0]);
        let func_info = self.add_func_info(&info);
        let header = Header { linkage: Linkage::FileLocal, ..self.header(inline.callee, Kind::Text, Flags::empty()) };
        let reference = self.tables.define_unnamed(header, &[], &[], &[func_info]);
        self.inlined_callees.insert(key, reference);
        reference
    }
}

/// With an alignment of 0, the linker goes by size itself.
fn alignment(data: &Data) -> u32 {
    let by_size = 1 << data.size.clamp(1, word_align()).ilog2();
    if data.align != 0 && codegen::runtime::is_aligned_to_size(data.sym) { data.align.max(by_size) } else { data.align }
}

/// The linker's number for it, and its size.
fn code_reloc_kind(kind: codegen::RelocKind) -> (u16, u8) {
    match kind {
        codegen::RelocKind::Call32 => (reloc::CALL, 4),
        codegen::RelocKind::IndirectCall => (reloc::CALLIND, 0),
        codegen::RelocKind::Relative32 => (reloc::PCREL, 4),
        codegen::RelocKind::TlsLocalExec => (reloc::TLS_LE, 4),
        codegen::RelocKind::TlsInitialExec => (reloc::TLS_IE, 4),
        codegen::RelocKind::Absolute32 => (reloc::ADDR, 4),
        codegen::RelocKind::ArmCall => (reloc::CALLARM, 4),
        codegen::RelocKind::Call26 => (reloc::CALLARM64, 4),
        codegen::RelocKind::PageAdd => (reloc::ADDRARM64, 8),
        codegen::RelocKind::PageAccess(log_size) => (reloc::ARM64_PCREL_LDST[usize::from(log_size)], 8),
        codegen::RelocKind::Call20 => (reloc::RISCV_JAL, 4),
        codegen::RelocKind::UpperCall => (reloc::RISCV_CALL, 8),
        codegen::RelocKind::UpperImmediate => (reloc::RISCV_PCREL_ITYPE, 8),
        codegen::RelocKind::UpperStore => (reloc::RISCV_PCREL_STYPE, 8),
    }
}
