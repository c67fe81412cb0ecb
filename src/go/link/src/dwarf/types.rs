//! The unit that describes all types, made from their descriptors.
//!
//! Types are in the order in which units first name them, so those that an edit adds to a late package move no other.
//! A map or a channel is a pointer to the runtime's structure, which is repeated with the real types in its fields.

use std::borrow::Cow;

use gimli::constants::*;
use rayon::prelude::*;

use super::abbreviations::Entry;
use super::{Chunk, units};
use crate::bytes::{Put, WORD, set_u32, set_u64, u32_at};
use crate::descriptor::{Descriptor, Shape};
use crate::image::Image;
use crate::key::{Abi, DESCRIPTOR_PREFIX, Key};
use crate::memory::{Memory, take_part};
use crate::program::Context;
use crate::strata::{Layer, Stratum};
use crate::symbols::{SymId, Symbols};

const TYPES_PER_CHUNK: usize = 1024;
/// More than is usual. Room that is not used costs nothing, where growing copies all.
const ROOM_PER_TYPE: usize = 256;
const UNIT_HEADER: u32 = 12;
/// In the place of an offset, for a type that is yet to be written.
const QUEUED: u32 = u32::MAX;

const POINTER_KIND: u8 = 22;
const STRUCT_KIND: u8 = 25;

/// Debuggers read descriptors and interfaces through these, whether or not the program names them.
const ALWAYS: &str = "uintptr unsafe.Pointer runtime.eface runtime.iface runtime.slice runtime.stringStructDWARF \
    internal/abi.Type internal/abi.ArrayType internal/abi.ChanType internal/abi.FuncType internal/abi.MapType \
    internal/abi.PtrType internal/abi.SliceType internal/abi.StructType internal/abi.InterfaceType \
    internal/abi.ITab internal/abi.Imethod";

pub(super) struct Types<'m> {
    parts: Vec<Part<'m>>,
    /// The size of the unit so far.
    size: u32,
    /// By the number of a descriptor.
    offsets: Vec<u32>,
    unspecified: u32,
}

/// The entries that one stratum adds.
struct Part<'m> {
    layer: Layer,
    /// With room for the offsets of descriptors.
    bytes: Cow<'m, [u8]>,
    /// Each type's descriptor, the offset of its entry, and the place here of the field for the descriptor's offset.
    described: Vec<(SymId, u32, u32)>,
}

/// What a field refers to.
#[derive(Clone, Copy)]
enum Ref {
    /// The type that has this descriptor.
    To(Option<SymId>),
    /// The entry at this offset.
    At(u32),
}

struct Writer<'w, 'a> {
    symbols: &'w Symbols<'a>,
    symbols_end: u32,
    offsets: &'w mut [u32],
    unspecified: u32,
    /// The offset in the unit of the first of the bytes.
    start: u32,
    bytes: Vec<u8>,
    described: Vec<(SymId, u32, u32)>,
    queue: Vec<SymId>,
    /// The fields that refer to a type which was not written yet.
    forward: Vec<(usize, SymId)>,
    /// Those that entries name again and again.
    int: Ref,
    uintptr: Ref,
}

impl<'m> Types<'m> {
    pub fn new(Context { symbols, settings, .. }: Context) -> Types<'m> {
        let producer = units::producer(symbols, "runtime", settings);
        let mut bytes = vec![Entry::UnitWithoutCode as u8];
        let unspecified = UNIT_HEADER + bytes.put(&units::identity("runtime", &producer, b"runtime")).len() as u32;
        let size = UNIT_HEADER + bytes.u8(Entry::Unspecified as u8).text("<unspecified>").len() as u32;
        let parts = vec![Part { layer: Layer::Standard, bytes: bytes.into(), described: Vec::new() }];
        Types { parts, size, offsets: vec![0; symbols.limit()], unspecified }
    }

    /// Adds the types that each unit of a stratum wants, which `key` stands for with those of the lower strata.
    /// Gives for each a key that stands for their offsets.
    pub fn add<'l: 'm>(
        &mut self,
        symbols: &Symbols,
        stratum: &Stratum,
        key: Key,
        memory: &Memory<'l>,
        wanted: impl FnOnce() -> Vec<Vec<SymId>>,
    ) -> Vec<Key> {
        let layer = stratum.layer;
        let (part, keys) = if let Some(mut value) = memory.recall(layer, key) {
            let [bytes, described, keys] = [(); 3].map(|()| take_part(&mut value));
            let read = |record: &[u8]| {
                let id = symbols.find_key(Key::from_bytes(record)).expect("the stratum has the same symbols");
                (id, u32_at(record, 12), u32_at(record, 16))
            };
            let part = Part { layer, bytes: bytes.into(), described: described.par_chunks(20).map(read).collect() };
            if cfg!(debug_assertions) {
                let (fresh, _) = self.write(symbols, stratum, &wanted());
                assert!(fresh.bytes == part.bytes && fresh.described == part.described, "a key lacks something");
            }
            part.described.iter().for_each(|&(id, offset, _)| self.offsets[id.index()] = offset);
            (part, keys.chunks(12).map(Key::from_bytes).collect())
        } else {
            let (part, keys) = self.write(symbols, stratum, &wanted());
            let mut described = Vec::new();
            for &(id, offset, field) in &part.described {
                described.put(&Key::of_name(symbols.get(id).name(), Abi::Stack).to_bytes()).u32(offset).u32(field);
            }
            let key_bytes: Vec<u8> = keys.iter().flat_map(|key| key.to_bytes()).collect();
            memory.keep_apart(layer, key, &[&part.bytes, &described, &key_bytes]);
            (part, keys)
        };
        self.size += part.bytes.len() as u32;
        self.parts.push(part);
        keys
    }

    fn write(&mut self, symbols: &Symbols, stratum: &Stratum, wanted: &[Vec<SymId>]) -> (Part<'static>, Vec<Key>) {
        let [int, uintptr] = ["type:int", "type:uintptr"].map(|name| Ref::To(symbols.find_data(name)));
        let mut writer = Writer {
            symbols,
            symbols_end: stratum.symbols_end,
            offsets: &mut self.offsets,
            unspecified: self.unspecified,
            start: self.size,
            bytes: Vec::with_capacity(ROOM_PER_TYPE * wanted.iter().map(Vec::len).sum::<usize>()),
            described: Vec::new(),
            queue: Vec::new(),
            forward: Vec::new(),
            int,
            uintptr,
        };
        let always: Vec<_> = ALWAYS.split_whitespace().filter_map(|name| writer.named(name.as_bytes())).collect();
        writer.write_all(&always);
        let key = |types: &Vec<SymId>| {
            writer.write_all(types);
            Key::of_bytes(&Vec::from_iter(types.iter().flat_map(|id| writer.offsets[id.index()].to_le_bytes())), 0)
        };
        let keys = wanted.iter().map(key).collect();
        (Part { layer: stratum.layer, bytes: writer.bytes.into(), described: writer.described }, keys)
    }

    /// For a type that was wanted.
    pub fn offset(&self, descriptor: SymId) -> u32 {
        Some(self.offsets[descriptor.index()]).filter(|&offset| offset != 0).unwrap_or(self.unspecified)
    }

    pub fn chunks(&self, image: &Image) -> impl ParallelIterator<Item = (Layer, Chunk)> {
        // The header is a chunk of its own, since its length changes whenever any type does.
        let mut header = Chunk::new(image, 0);
        header.unit_header(self.size + 1 - 4);
        let entries = self.parts.par_iter().flat_map(move |part| {
            let groups = 0..part.described.len().div_ceil(TYPES_PER_CHUNK).max(1);
            groups.into_par_iter().map(move |group| (part.layer, part.chunk(image, group * TYPES_PER_CHUNK)))
        });
        let end = Chunk { bytes: vec![0], fixups: None };
        rayon::iter::once((Layer::Main, header)).chain(entries).chain(rayon::iter::once((Layer::Main, end)))
    }
}

impl Part<'_> {
    /// From the field of this type to that of the next chunk's first.
    fn chunk(&self, image: &Image, first: usize) -> Chunk {
        let field = |index: usize| self.described.get(index).map_or(self.bytes.len(), |it| it.2 as usize);
        let start = if first == 0 { 0 } else { field(first) };
        let mut bytes = self.bytes[start..field(first + TYPES_PER_CHUNK)].to_vec();
        for &(id, _, field) in self.described[first..].iter().take(TYPES_PER_CHUNK) {
            set_u64(&mut bytes, field as usize - start, image.type_offset(id).unwrap_or(0));
        }
        Chunk { bytes, fixups: None }
    }
}

impl<'w, 'a> Writer<'w, 'a> {
    /// What a higher stratum defines does not count.
    fn named(&self, name: &[u8]) -> Option<SymId> {
        let id = self.symbols.find_data([DESCRIPTOR_PREFIX, name].concat())?;
        (id.number() < self.symbols_end && self.symbols.descriptor(Some(id)).is_some()).then_some(id)
    }

    fn name_of(&self, id: Option<SymId>) -> &'a [u8] {
        self.symbols.descriptor(id).map_or(b"<unspecified>", |it| &it.stored.name()[DESCRIPTOR_PREFIX.len()..])
    }

    fn here(&self) -> u32 {
        self.start + self.bytes.len() as u32
    }

    fn want(&mut self, id: SymId) {
        if self.offsets[id.index()] == 0 {
            self.offsets[id.index()] = QUEUED;
            self.queue.push(id);
        }
    }

    /// With all that they refer to.
    fn write_all(&mut self, types: &[SymId]) {
        types.iter().for_each(|&id| self.want(id));
        while let Some(id) = self.queue.pop() {
            let offset = self.symbols.descriptor(Some(id)).map_or(self.unspecified, |ty| self.write(id, ty));
            self.offsets[id.index()] = offset;
        }
        for (at, id) in self.forward.drain(..) {
            set_u32(&mut self.bytes, at, self.offsets[id.index()]);
        }
    }

    fn refer(&mut self, target: Ref) -> &mut Self {
        let offset = match target {
            Ref::At(offset) => offset,
            Ref::To(None) => self.unspecified,
            Ref::To(Some(id)) => {
                self.want(id);
                if self.offsets[id.index()] == QUEUED {
                    self.forward.push((self.bytes.len(), id));
                }
                self.offsets[id.index()]
            }
        };
        self.u32(offset)
    }

    /// The offset of the descriptor comes last.
    fn start(&mut self, entry: Entry, name: &[u8], kind: u8) -> &mut Self {
        self.u8(entry as u8).text(name).u8(kind).u64(0)
    }

    fn field(&mut self, name: &[u8], offset: u64, ty: Ref, is_embedded: bool) -> &mut Self {
        self.u8(Entry::Field as u8).text(name).unsigned(offset).refer(ty).u8(is_embedded.into())
    }

    /// Gives the offset of the entry that stands for the type.
    fn write(&mut self, id: SymId, ty: Descriptor<'w, 'a>) -> u32 {
        let (name, shape) = (self.name_of(Some(id)), ty.shape());
        // What the entry needs and no descriptor tells comes before it.
        let inner = match shape {
            Shape::Slice => self.pointer_to(ty.part(0)),
            Shape::String => self.pointer_to(self.named(b"uint8")),
            Shape::Map => self.map_parts(ty),
            Shape::Chan => self.channel_parts(ty),
            _ => Ref::To(None),
        };
        let offset = self.here();
        let is_literal = [&b"["[..], b"*", b"struct {", b"noalg.struct {"].iter().any(|start| name.starts_with(start));
        let is_composite = matches!(
            shape,
            Shape::Array | Shape::Func | Shape::Interface | Shape::Pointer | Shape::Slice | Shape::Struct
        );
        if is_composite && !is_literal {
            let next = self.u8(Entry::Alias as u8).text(name).here() + 4;
            self.u32(next);
        }

        let entry = match shape {
            Shape::Bool | Shape::Signed | Shape::Unsigned | Shape::Float | Shape::Complex => Entry::Basic,
            Shape::Array => Entry::Array,
            Shape::Chan => Entry::Chan,
            Shape::Func => Entry::Func,
            Shape::Interface => Entry::Interface,
            Shape::Map => Entry::Map,
            Shape::Pointer => Entry::Pointer,
            Shape::Slice => Entry::Slice,
            Shape::String | Shape::Struct => Entry::Struct,
            Shape::UnsafePointer => Entry::UntypedPointer,
        };
        let field = self.start(entry, name, ty.kind_number()).bytes.len() as u32 - WORD;
        self.described.push((id, offset, field));
        self.attributes(ty, inner);
        offset
    }

    /// Those that are particular to its shape, and its children.
    fn attributes(&mut self, ty: Descriptor<'w, 'a>, inner: Ref) {
        let (part, word) = (|index| Ref::To(ty.part(index)), u64::from(WORD));
        match ty.shape() {
            Shape::Bool => self.unsigned(ty.size()).u8(DW_ATE_boolean.0),
            Shape::Signed => self.unsigned(ty.size()).u8(DW_ATE_signed.0),
            Shape::Unsigned => self.unsigned(ty.size()).u8(DW_ATE_unsigned.0),
            Shape::Float => self.unsigned(ty.size()).u8(DW_ATE_float.0),
            Shape::Complex => self.unsigned(ty.size()).u8(DW_ATE_complex_float.0),
            Shape::Array => {
                let index = self.uintptr;
                self.unsigned(ty.size()).refer(part(0)).u8(Entry::ArrayLength as u8).refer(index);
                self.unsigned(ty.length()).u8(0)
            }
            Shape::Chan => self.refer(inner).refer(part(0)),
            Shape::Func => self.unsigned(ty.size()).signature(ty),
            Shape::Interface => {
                let words = self.named(if ty.length() == 0 { b"runtime.eface" } else { b"runtime.iface" });
                self.refer(Ref::To(words))
            }
            Shape::Map => self.refer(inner).refer(part(0)).refer(part(1)),
            Shape::Pointer => self.refer(part(0)),
            Shape::Slice => {
                let int = self.int;
                self.unsigned(ty.size()).refer(part(0)).field(b"array", 0, inner, false);
                self.field(b"len", word, int, false).field(b"cap", 2 * word, int, false).u8(0)
            }
            Shape::String => {
                let int = self.int;
                self.unsigned(ty.size()).field(b"str", 0, inner, false).field(b"len", word, int, false).u8(0)
            }
            Shape::Struct => self.fields(ty, &[], Ref::To(None)),
            Shape::UnsafePointer => self,
        };
    }

    fn signature(&mut self, ty: Descriptor) -> &mut Self {
        let (parameters, is_variadic, mut types) = ty.signature();
        for parameter in types.by_ref().take(parameters) {
            self.u8(Entry::FuncParameter as u8).refer(Ref::To(parameter));
        }
        if is_variadic {
            self.u8(Entry::Variadic as u8);
        }
        for result in types {
            self.put(&[Entry::FuncResult as u8, 1]).refer(Ref::To(result));
        }
        self.u8(0)
    }

    /// A struct's size and fields, of which those with the given names get another type.
    fn fields(&mut self, ty: Descriptor, replaced: &[&[u8]], replacement: Ref) -> &mut Self {
        self.unsigned(ty.size());
        for field in ty.fields() {
            let part = if replaced.contains(&field.name.text) { replacement } else { Ref::To(field.ty) };
            self.field(field.name.text, field.offset, part, field.name.is_embedded);
        }
        self.u8(0)
    }

    /// The program's own pointer type if it has one, since debuggers look types up by name.
    fn pointer_to(&mut self, element: Option<SymId>) -> Ref {
        let name = self.name_of(element);
        match self.named(&[b"*", name].concat()) {
            Some(pointer) => Ref::To(Some(pointer)),
            None => self.pointer(name, Ref::To(element)),
        }
    }

    fn pointer(&mut self, element_name: &[u8], element: Ref) -> Ref {
        let offset = self.here();
        self.start(Entry::Pointer, &[b"*", element_name].concat(), POINTER_KIND).refer(element);
        Ref::At(offset)
    }

    /// A copy of one of the runtime's structs, under another name and with another type for some fields.
    fn instance(&mut self, name: &[u8], pattern: &str, replaced: &[&[u8]], replacement: Ref) -> Ref {
        let Some(pattern) = self.symbols.descriptor(self.named(pattern.as_bytes())) else { return Ref::To(None) };
        let offset = self.here();
        self.start(Entry::Struct, name, STRUCT_KIND).fields(pattern, replaced, replacement);
        Ref::At(offset)
    }

    fn map_parts(&mut self, ty: Descriptor) -> Ref {
        let (key, element) = (self.name_of(ty.part(0)), self.name_of(ty.part(1)));
        let name = |start: &[u8]| [start, b"<", key, b",", element, b">"].concat();
        let group = self.pointer_to(ty.part(2));
        let groups =
            self.instance(&name(b"groupReference"), "internal/runtime/maps.groupsReference", &[b"data"], group);
        let table = self.instance(&name(b"table"), "internal/runtime/maps.table", &[b"groups"], groups);
        let entry = self.pointer(&name(b"table"), table);
        let directory = self.pointer(&name(b"*table"), entry);
        let map = self.instance(&name(b"map"), "internal/runtime/maps.Map", &[b"dirPtr"], directory);
        self.pointer(&name(b"map"), map)
    }

    fn channel_parts(&mut self, ty: Descriptor) -> Ref {
        let element_name = self.name_of(ty.part(0));
        let name = |start: &[u8]| [start, b"<", element_name, b">"].concat();
        let element = self.pointer_to(ty.part(0));
        let waiter = self.instance(&name(b"sudog"), "runtime.sudog", &[b"elem"], element);
        let link = self.pointer(&name(b"sudog"), waiter);
        let queue = self.instance(&name(b"waitq"), "runtime.waitq", &[b"first", b"last"], link);
        let channel = self.instance(&name(b"hchan"), "runtime.hchan", &[b"recvq", b"sendq"], queue);
        self.pointer(&name(b"hchan"), channel)
    }
}

impl Put for Writer<'_, '_> {
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.put(bytes);
        self
    }
}
