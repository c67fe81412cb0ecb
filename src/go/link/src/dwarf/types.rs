//! The unit that describes all types, made from their descriptors.
//!
//! Types are in the order in which units first name them, so those that an edit adds to a late package move no other.
//! A map or a channel is a pointer to the runtime's structure, which is repeated with the real types in its fields.

use gimli::constants::*;
use rayon::prelude::*;

use super::abbreviations::Entry;
use super::{Chunk, units};
use crate::bytes::{Put, WORD, set_u32, set_u64};
use crate::descriptor::{Descriptor, Shape};
use crate::image::Image;
use crate::key::DESCRIPTOR_PREFIX;
use crate::symbols::{SymId, Symbols};

const CHUNK_BYTES: usize = 128 << 10;
const UNIT_HEADER: usize = 12;
/// In the place of an offset, for a type that is yet to be written.
const QUEUED: u32 = u32::MAX;

const POINTER_KIND: u8 = 22;
const STRUCT_KIND: u8 = 25;

/// Debuggers read descriptors and interfaces through these, whether or not the program names them.
const ALWAYS: &str = "uintptr unsafe.Pointer runtime.eface runtime.iface runtime.slice runtime.stringStructDWARF \
    internal/abi.Type internal/abi.ArrayType internal/abi.ChanType internal/abi.FuncType internal/abi.MapType \
    internal/abi.PtrType internal/abi.SliceType internal/abi.StructType internal/abi.InterfaceType \
    internal/abi.ITab internal/abi.Imethod";

pub(super) struct Types {
    /// The whole unit, with room for its header and for the descriptors' offsets.
    bytes: Vec<u8>,
    /// By the number of a descriptor.
    offsets: Vec<u32>,
    /// The fields that hold the offsets of descriptors, in order.
    descriptors: Vec<(u32, SymId)>,
    /// Where the chunks start, and where the last ends.
    bounds: Vec<usize>,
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
    out: Types,
    queue: Vec<SymId>,
    /// The fields that refer to a type which was not written yet.
    forward: Vec<(u32, SymId)>,
    unspecified: u32,
}

impl Types {
    pub fn new<'u>(symbols: &Symbols, wanted: impl Iterator<Item = &'u [SymId]>, producer: &[u8]) -> Types {
        let mut bytes = vec![0; UNIT_HEADER];
        bytes.u8(Entry::UnitWithoutCode as u8).put(&units::identity("runtime", producer, b"runtime"));
        let unspecified = bytes.len() as u32;
        bytes.u8(Entry::Unspecified as u8).text("<unspecified>");
        // The header is a chunk of its own, since its length changes whenever any type does.
        let bounds = vec![UNIT_HEADER];
        let out = Types { bytes, offsets: vec![0; symbols.limit()], descriptors: Vec::new(), bounds };
        let mut writer = Writer { symbols, out, queue: Vec::new(), forward: Vec::new(), unspecified };

        let always: Vec<_> = ALWAYS.split_whitespace().filter_map(|name| writer.named(name.as_bytes())).collect();
        writer.write_all(&always);
        wanted.for_each(|types| writer.write_all(types));
        let Writer { mut out, .. } = writer;
        out.bytes.push(0);
        out.bounds.push(out.bytes.len());
        out
    }

    /// For a type that was wanted.
    pub fn offset(&self, descriptor: SymId) -> u32 {
        self.offsets[descriptor.index()]
    }

    pub fn chunks(&self, image: &Image) -> impl ParallelIterator<Item = Chunk> {
        let mut header = Chunk::new(image, UNIT_HEADER);
        header.unit_header(self.bytes.len() as u32 - 4);
        rayon::iter::once(header).chain(self.bounds.par_windows(2).map(|bounds| {
            let mut bytes = self.bytes[bounds[0]..bounds[1]].to_vec();
            let [first, end] = [0, 1].map(|side| self.descriptors.partition_point(|it| (it.0 as usize) < bounds[side]));
            for &(at, id) in &self.descriptors[first..end] {
                set_u64(&mut bytes, at as usize - bounds[0], image.type_offset(id).unwrap_or(0));
            }
            Chunk { bytes, fixups: None }
        }))
    }
}

impl<'w, 'a> Writer<'w, 'a> {
    fn named(&self, name: &[u8]) -> Option<SymId> {
        self.symbols
            .find_data([DESCRIPTOR_PREFIX, name].concat())
            .filter(|&id| self.symbols.descriptor(Some(id)).is_some())
    }

    fn name_of(&self, id: Option<SymId>) -> &'a [u8] {
        self.symbols.descriptor(id).map_or(b"<unspecified>", |it| &it.stored.name()[DESCRIPTOR_PREFIX.len()..])
    }

    fn here(&self) -> u32 {
        self.out.bytes.len() as u32
    }

    fn want(&mut self, id: SymId) {
        if self.out.offsets[id.index()] == 0 {
            self.out.offsets[id.index()] = QUEUED;
            self.queue.push(id);
        }
    }

    /// With all that they refer to.
    fn write_all(&mut self, types: &[SymId]) {
        types.iter().for_each(|&id| self.want(id));
        while let Some(id) = self.queue.pop() {
            if self.out.bounds.last().is_some_and(|start| self.out.bytes.len() - start >= CHUNK_BYTES) {
                self.out.bounds.push(self.out.bytes.len());
            }
            let offset = self.symbols.descriptor(Some(id)).map_or(self.unspecified, |ty| self.write(id, ty));
            self.out.offsets[id.index()] = offset;
        }
        for (at, id) in self.forward.drain(..) {
            set_u32(&mut self.out.bytes, at as usize, self.out.offsets[id.index()]);
        }
    }

    fn refer(&mut self, target: Ref) -> &mut Self {
        let offset = match target {
            Ref::At(offset) => offset,
            Ref::To(None) => self.unspecified,
            Ref::To(Some(id)) => {
                self.want(id);
                if self.out.offsets[id.index()] == QUEUED {
                    self.forward.push((self.here(), id));
                }
                self.out.offsets[id.index()]
            }
        };
        self.u32(offset)
    }

    fn start(&mut self, entry: Entry, name: &[u8], kind: u8, descriptor: Option<SymId>) -> &mut Self {
        self.u8(entry as u8).text(name).u8(kind);
        self.out.descriptors.extend(descriptor.map(|id| (self.out.bytes.len() as u32, id)));
        self.u64(0)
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
        self.start(entry, name, ty.kind_number(), Some(id)).attributes(ty, inner);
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
                let index = Ref::To(self.named(b"uintptr"));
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
                let int = Ref::To(self.named(b"int"));
                self.unsigned(ty.size()).refer(part(0)).field(b"array", 0, inner, false);
                self.field(b"len", word, int, false).field(b"cap", 2 * word, int, false).u8(0)
            }
            Shape::String => {
                let int = Ref::To(self.named(b"int"));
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
        self.start(Entry::Pointer, &[b"*", element_name].concat(), POINTER_KIND, None).refer(element);
        Ref::At(offset)
    }

    /// A copy of one of the runtime's structs, under another name and with another type for some fields.
    fn instance(&mut self, name: &[u8], pattern: &str, replaced: &[&[u8]], replacement: Ref) -> Ref {
        let Some(pattern) = self.symbols.descriptor(self.named(pattern.as_bytes())) else { return Ref::To(None) };
        let offset = self.here();
        self.start(Entry::Struct, name, STRUCT_KIND, None).fields(pattern, replaced, replacement);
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
        self.out.bytes.put(bytes);
        self
    }
}
