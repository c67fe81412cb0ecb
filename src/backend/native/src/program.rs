//! Code and data, before they have addresses.

use std::ops::Index;

#[derive(Debug, Default)]
pub struct Program {
    pub symbols: Vec<Symbol>,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// The source files that lines refer to. The first names the whole.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub(crate) usize);

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub linkage: Linkage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    /// A place inside a function.
    Label,
    Constant,
    Variable,
    ThreadLocal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Local,
    Export,
    Import,
}

impl Program {
    pub fn declare(&mut self, name: impl Into<String>, kind: SymbolKind, linkage: Linkage) -> SymbolId {
        self.symbols.push(Symbol { name: name.into(), kind, linkage });
        SymbolId(self.symbols.len() - 1)
    }
}

impl Index<SymbolId> for Program {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0]
    }
}

#[derive(Debug)]
pub struct Function {
    pub symbol: SymbolId,
    pub code: Vec<u8>,
    pub align: u64,
    pub relocs: Vec<Reloc>,
    /// With their offsets.
    pub labels: Vec<(SymbolId, u32)>,
    pub frame: Frame,
    /// By rising offset.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub target: SymbolId,
    /// As ELF has it: a distance counts from the start of the field.
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocKind {
    Amd64Call,
    Amd64Relative,
    /// The distance to the word that the linker makes for a thread-local variable: its offset from the thread pointer
    /// in ELF, and the address of its descriptor in Mach-O.
    Amd64ThreadWord,
    /// The offset of a variable in the thread-local section of a COFF image.
    Amd64ThreadOffset,
    Arm64Call,
    Arm64Page,
    Arm64PageAdd,
    /// The rest of an address, in an access to two to this power bytes.
    Arm64PageOffset(u8),
    /// The two halves of the address of the word that [`RelocKind::Amd64ThreadWord`] describes.
    Arm64ThreadPage,
    Arm64ThreadPageOffset,
    RiscvCall,
    RiscvHigh,
    RiscvThreadHigh,
    /// The high half of the distance to the word that [`RelocKind::Amd64ThreadWord`] describes.
    RiscvThreadWordHigh,
    /// The target of these two is a label on the instruction that has the high half.
    RiscvLow,
    RiscvStoreLow,
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub offset: u32,
    /// An index into [`Program::files`].
    pub file: usize,
    pub line: u32,
}

/// How to find the caller from any instruction. A depth is a distance below the stack pointer on entry.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// From each offset on, the depth of the stack pointer. It starts at 0, and the prologue's changes come first.
    pub depths: Vec<(u32, u32)>,
    /// From this offset to the end of the function the frame pointer has this depth, and `depths` says nothing.
    pub frame_pointer: Option<(u32, u32)>,
    /// By rising offset. A register is back in its place whenever the stack pointer is above its copy.
    pub saves: Vec<Save>,
}

#[derive(Clone, Copy, Debug)]
pub struct Save {
    /// The offset of the instruction after the one that saves it.
    pub offset: u32,
    pub register: Register,
    pub depth: u32,
}

/// By the hardware's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    Int(u8),
    Float(u8),
}

#[derive(Debug)]
pub struct Data {
    pub symbol: SymbolId,
    pub align: u64,
    pub size: u64,
    /// What follows these bytes is zero.
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Eight bytes that hold an address.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub offset: u64,
    pub target: SymbolId,
    pub addend: i64,
}
