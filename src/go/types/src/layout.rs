//! Sizes, alignments and offsets. Sizes saturate, so that the checker can refuse a huge type.

use ingot_base::{name, word_align, word_size};

use crate::{Basic, Kind, Type};

pub(crate) struct Layout {
    size: u64,
    align: u8,
    not_in_heap: bool,
    offsets: Box<[u64]>,
    /// Apart from the rest, because it needs the layout of what a pointer points to, which may be this type.
    pointer_bytes: std::sync::OnceLock<u64>,
}

impl Layout {
    fn new(size: u64, align: u64) -> Layout {
        Layout {
            size,
            align: align as u8,
            not_in_heap: false,
            offsets: Box::new([]),
            pointer_bytes: Default::default(),
        }
    }

    fn of(ty: Type) -> Layout {
        match ty.kind() {
            Kind::Basic(basic @ (Basic::Complex64 | Basic::Complex128)) => {
                Layout::new(basic.size(), (basic.size() / 2).min(word_align()))
            }
            Kind::Basic(basic) => Layout::new(basic.size(), basic.size().clamp(1, word_align())),
            Kind::Pointer(_) | Kind::Map(..) | Kind::Chan(..) | Kind::Func(_) => Layout::new(word_size(), word_align()),
            Kind::Interface(_) => Layout::new(2 * word_size(), word_align()),
            Kind::Slice(_) => Layout::new(3 * word_size(), word_align()),
            Kind::Array(len, elem) => Layout {
                not_in_heap: elem.is_not_in_heap(),
                ..Layout::new(elem.size().saturating_mul(*len), elem.align())
            },
            Kind::Struct(fields) => Layout::of_sequence(fields.iter().map(|field| field.ty)),
            Kind::Tuple(types) => Layout::of_sequence(types.iter().copied()),
            Kind::Named(..) | Kind::Param(_) => Layout::new(0, 1),
        }
    }

    fn of_sequence(types: impl Iterator<Item = Type>) -> Layout {
        let round_up = |size: u64, align: u64| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let (mut size, mut align, mut not_in_heap) = (0, 1, false);
        let mut offsets = Vec::new();
        for ty in types {
            let offset = round_up(size, ty.align());
            offsets.push(offset);
            size = offset.saturating_add(ty.size());
            align = align.max(ty.align());
            not_in_heap |= ty.is_not_in_heap();
        }
        // The address of a final empty field must not point into the next object.
        if size > 0 && offsets.last() == Some(&size) {
            size = size.saturating_add(1);
        }
        Layout { not_in_heap, offsets: offsets.into(), ..Layout::new(round_up(size, align), align) }
    }
}

impl Type {
    /// The runtime keeps the size of a channel's element in 16 bits.
    pub const MAX_CHANNEL_ELEMENT: u64 = 1 << 16;

    /// No value can be as large as the address space, and an `int` must hold its size.
    pub fn max_size() -> u64 {
        1 << (8 * word_size() - 1).min(50)
    }

    #[inline]
    fn layout(self) -> &'static Layout {
        let ty = self.underlying();
        ty.0.layout.get_or_init(|| Layout::of(ty))
    }

    pub fn size(self) -> u64 {
        self.layout().size
    }

    pub fn align(self) -> u64 {
        if self.is_marker(name!("align64"), &["sync/atomic", "internal/runtime/atomic"]) {
            return Basic::Int64.size();
        }
        self.layout().align.into()
    }

    /// The offset of each field of a struct.
    pub fn field_offsets(self) -> &'static [u64] {
        &self.layout().offsets
    }

    /// Whether it contains the runtime's `NotInHeap` marker. A pointer to such a type is a scalar to the collector.
    pub fn is_not_in_heap(self) -> bool {
        self.is_marker(name!("nih"), &["internal/runtime/sys"]) || self.layout().not_in_heap
    }

    fn is_marker(self, name: ingot_base::Name, packages: &[&str]) -> bool {
        self.named().is_some_and(|(decl, _)| decl.name() == name && packages.contains(&decl.package().path().as_str()))
    }

    /// The length of the prefix that holds all the pointers that the collector must see.
    pub fn pointer_bytes(self) -> u64 {
        *self.layout().pointer_bytes.get_or_init(|| match self.shape() {
            Kind::Pointer(elem) | Kind::Slice(elem) if elem.is_not_in_heap() => 0,
            Kind::Basic(Basic::String | Basic::UnsafePointer) => word_size(),
            Kind::Pointer(_) | Kind::Slice(_) | Kind::Map(..) | Kind::Chan(..) | Kind::Func(_) => word_size(),
            Kind::Interface(_) => 2 * word_size(),
            Kind::Array(len @ 1.., elem) if elem.has_pointers() => {
                self.size() - self.size() / len + elem.pointer_bytes()
            }
            Kind::Struct(fields) => {
                let last = fields.iter().zip(self.field_offsets()).rfind(|(field, _)| field.ty.has_pointers());
                last.map_or(0, |(field, offset)| offset.saturating_add(field.ty.pointer_bytes()))
            }
            _ => 0,
        })
    }

    pub fn has_pointers(self) -> bool {
        self.pointer_bytes() != 0
    }

    /// Whether an interface holds a value of this type in its data word, not behind it.
    pub fn is_direct_interface(self) -> bool {
        self.size() == word_size() && self.has_pointers()
    }
}
