//! Data symbols, and a little writer for their contents.

use ingot_release::object::{LinkerNumbers, flag};
use ingot_ssa::{Sym, word_size};
use serde::{Deserialize, Serialize};

/// The definition of a data symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Data {
    pub sym: Sym,
    pub kind: DataKind,
    pub flags: Flags,
    /// At least the length of `bytes`; the rest is zero.
    pub size: u64,
    /// 0 lets the linker choose by size.
    pub align: u32,
    pub bytes: Vec<u8>,
    /// In any order, except that those of one offset keep theirs.
    pub relocs: Vec<Reloc>,
    /// The descriptor of a variable's type. The linker needs it for every `Pointers` symbol, and for `-X`.
    pub go_type: Option<Sym>,
}

/// A writable symbol with no bytes and no relocation takes no room in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DataKind {
    ReadOnly,
    /// Writable, and scanned by the collector.
    Pointers,
    /// Writable, and not scanned.
    NoPointers,
    /// Coverage counters, which the runtime finds by their section.
    Counters,
    /// The fuzzer's, likewise.
    EdgeCounters,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Flags: u16 {
        /// Several objects may define it; the linker keeps the largest.
        const DUPLICABLE = flag::DUPLICABLE;
        /// Left out of the executable's symbol table.
        const LOCAL = flag::LOCAL;
        /// A descriptor that reflection can find.
        const TYPE_LINK = flag::TYPE_LINK;
        const LEAF = flag::LEAF;
        const NO_SPLIT = flag::NO_SPLIT;
        const REFLECT_METHOD = flag::REFLECT_METHOD;
        /// A type descriptor.
        const GO_TYPE = flag::GO_TYPE;
        const USED_IN_INTERFACE = flag::USED_IN_INTERFACE;
        const ITAB = flag::ITAB;
        const PACKAGE_INIT = flag::PACKAGE_INIT;
        const LINKNAMED = flag::LINKNAMED;
        /// Its bit depends on the release.
        const ABI_WRAPPER = 1 << 15;
    }
}

impl Flags {
    /// Whether the linker merges the definition with others of its name.
    pub(super) fn is_merged(self) -> bool {
        self.intersects(Flags::DUPLICABLE | Flags::LINKNAMED)
    }

    /// A symbol's two flag bytes.
    pub(super) fn encode(self, linker: &LinkerNumbers) -> u16 {
        let wrapper = if self.contains(Flags::ABI_WRAPPER) { linker.abi_wrapper_flag } else { 0 };
        self.difference(Flags::ABI_WRAPPER).bits() | wrapper
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub target: Sym,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RelocKind {
    /// A word: the target's address.
    Address,
    /// As `Address`, but does not keep the target in the program.
    WeakAddress,
    /// Four bytes: the target's offset in its section.
    Offset,
    WeakOffset,
    /// As `Offset`, for the three fields of a method that the linker may drop together.
    MethodOffset,
    /// This and the rest are marks, which take no bytes.
    UsesInInterface,
    /// The addend is the offset of the method's entry in the interface's descriptor.
    UsesInterfaceMethod,
    UsesNamedMethod,
    Keep,
    /// The target's initialisation task runs before this one.
    InitOrder,
}

impl RelocKind {
    pub fn size(self) -> u8 {
        match self {
            RelocKind::Address | RelocKind::WeakAddress => word_size() as u8,
            RelocKind::Offset | RelocKind::WeakOffset | RelocKind::MethodOffset => 4,
            _ => 0,
        }
    }
}

impl Data {
    /// An empty symbol. The `push` methods append at `size`; the `set` methods write anywhere.
    pub fn new(sym: Sym, kind: DataKind, flags: Flags, align: u32) -> Data {
        Data { sym, kind, flags, size: 0, align, bytes: Vec::new(), relocs: Vec::new(), go_type: None }
    }

    /// Read-only data that any package may define, and that the symbol table leaves out.
    pub fn shared(sym: Sym, align: u32) -> Data {
        Data::new(sym, DataKind::ReadOnly, Flags::DUPLICABLE | Flags::LOCAL, align)
    }

    pub fn set_bytes(&mut self, offset: u64, bytes: &[u8]) -> &mut Data {
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        if self.bytes.len() < end {
            self.bytes.resize(end, 0);
        }
        self.bytes[start..end].copy_from_slice(bytes);
        self.size = self.size.max(end as u64);
        self
    }

    /// Writes the low `size` bytes of `value`.
    pub fn set_int(&mut self, offset: u64, size: u64, value: u64) -> &mut Data {
        self.set_bytes(offset, &value.to_le_bytes()[..size as usize])
    }

    pub fn set_reloc(&mut self, offset: u64, kind: RelocKind, target: Sym, addend: i64) -> &mut Data {
        self.relocs.push(Reloc { offset: offset as u32, kind, target, addend });
        self.set_int(offset, kind.size().into(), 0)
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Data {
        self.set_bytes(self.size, bytes)
    }

    pub fn push_u16(&mut self, value: u16) -> &mut Data {
        self.push_bytes(&value.to_le_bytes())
    }

    pub fn push_u32(&mut self, value: u32) -> &mut Data {
        self.push_bytes(&value.to_le_bytes())
    }

    pub fn push_u64(&mut self, value: u64) -> &mut Data {
        self.push_bytes(&value.to_le_bytes())
    }

    pub fn push_word(&mut self, value: u64) -> &mut Data {
        self.set_int(self.size, word_size(), value)
    }

    /// Appends a field that refers to `target`, or zeros for `None`.
    pub fn push_reloc(&mut self, kind: RelocKind, target: impl Into<Option<Sym>>, addend: i64) -> &mut Data {
        match target.into() {
            Some(target) => self.set_reloc(self.size, kind, target, addend),
            None => self.set_int(self.size, kind.size().into(), 0),
        }
    }

    pub fn push_address(&mut self, target: impl Into<Option<Sym>>) -> &mut Data {
        self.push_reloc(RelocKind::Address, target, 0)
    }

    /// Adds a relocation that takes no bytes.
    pub fn mark(&mut self, kind: RelocKind, target: Sym, addend: i64) -> &mut Data {
        self.relocs.push(Reloc { offset: 0, kind, target, addend });
        self
    }

    /// Every symbol that it names.
    pub fn references(&self) -> impl Iterator<Item = Sym> + '_ {
        self.relocs.iter().map(|reloc| reloc.target).chain(self.go_type)
    }
}
