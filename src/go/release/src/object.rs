//! The numbers in an object for Go's linker, from `cmd/internal/goobj` and `cmd/internal/objabi`.

pub const MAGIC: &[u8] = b"\0go120ld";

/// The flag in the header of an object of the standard library.
pub const STANDARD_LIBRARY: u32 = 16;
/// The flag in the header of an object that the assembler made.
pub const FROM_ASSEMBLY: u32 = 4;

/// Those of [`reloc`] and [`flag`] on which releases differ.
#[derive(Clone, Copy, Debug)]
pub struct LinkerNumbers {
    /// `R_ADDRCUOFF`
    pub unit_offset: u16,
    /// `R_INITORDER`
    pub init_order: u16,
    /// `R_DWTXTADDR_U3`
    pub address_index: u16,
    pub abi_wrapper_flag: u16,
    /// Stands for [`flag::LINKNAMED`] under `//go:linknamestd`, in a release that has that directive.
    pub linknamed_std_flag: Option<u16>,
}

/// The kinds of relocation, under the linker's names.
pub mod reloc {
    pub const ADDR: u16 = 1;
    pub const ADDRARM64: u16 = 3;
    pub const ADDROFF: u16 = 5;
    pub const CALL: u16 = 7;
    pub const CALLARM: u16 = 8;
    pub const CALLARM64: u16 = 9;
    pub const CALLIND: u16 = 10;
    pub const PCREL: u16 = 14;
    pub const TLS_LE: u16 = 15;
    pub const TLS_IE: u16 = 16;
    pub const USETYPE: u16 = 22;
    pub const USEIFACE: u16 = 23;
    pub const USEIFACEMETHOD: u16 = 24;
    pub const USENAMEDMETHOD: u16 = 25;
    pub const METHODOFF: u16 = 26;
    pub const KEEP: u16 = 27;
    pub const DWARFSECREF: u16 = 31;
    pub const ARM64_TLS_LE: u16 = 32;
    pub const ARM64_TLS_IE: u16 = 33;
    /// For accesses of 1, 2, 4 and 8 bytes.
    pub const ARM64_PCREL_LDST: [u16; 4] = [37, 38, 39, 40];
    pub const RISCV_JAL: u16 = 59;
    pub const RISCV_CALL: u16 = 61;
    pub const RISCV_PCREL_ITYPE: u16 = 62;
    pub const RISCV_PCREL_STYPE: u16 = 63;
    /// Added to a relocation that does not keep its target in the program.
    pub const WEAK: u16 = 0x8000;
}

/// The bits of a symbol's two flag bytes.
pub mod flag {
    pub const DUPLICABLE: u16 = 1;
    pub const LOCAL: u16 = 1 << 1;
    pub const TYPE_LINK: u16 = 1 << 2;
    pub const LEAF: u16 = 1 << 3;
    pub const NO_SPLIT: u16 = 1 << 4;
    pub const REFLECT_METHOD: u16 = 1 << 5;
    pub const GO_TYPE: u16 = 1 << 6;
    pub const USED_IN_INTERFACE: u16 = 1 << 8;
    pub const ITAB: u16 = 1 << 9;
    pub const PACKAGE_INIT: u16 = 1 << 11;
    pub const LINKNAMED: u16 = 1 << 12;
}

/// What a symbol holds, which decides its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unknown = 0,
    Text = 1,
    FipsText = 2,
    ReadOnly = 3,
    FipsReadOnly = 4,
    NoPointerData = 5,
    FipsNoPointerData = 6,
    Data = 7,
    FipsData = 8,
    Bss = 9,
    NoPointerBss = 10,
    ThreadLocal = 11,
    DwarfUnit = 12,
    DwarfConstants = 13,
    DwarfFunction = 14,
    DwarfAbstractFunction = 15,
    DwarfVariable = 17,
    DwarfRanges = 18,
    DwarfLocations = 19,
    DwarfLines = 20,
    FuzzCounter = 22,
    CoverageCounter = 23,
    UnwindInfo = 25,
}

impl Kind {
    /// The inverse of `as u8`.
    pub fn numbered(number: u8) -> Kind {
        match number {
            1 => Kind::Text,
            2 => Kind::FipsText,
            3 => Kind::ReadOnly,
            4 => Kind::FipsReadOnly,
            5 => Kind::NoPointerData,
            6 => Kind::FipsNoPointerData,
            7 => Kind::Data,
            8 => Kind::FipsData,
            9 => Kind::Bss,
            10 => Kind::NoPointerBss,
            11 => Kind::ThreadLocal,
            12 => Kind::DwarfUnit,
            13 => Kind::DwarfConstants,
            14 => Kind::DwarfFunction,
            15 => Kind::DwarfAbstractFunction,
            17 => Kind::DwarfVariable,
            18 => Kind::DwarfRanges,
            19 => Kind::DwarfLocations,
            20 => Kind::DwarfLines,
            22 => Kind::FuzzCounter,
            23 => Kind::CoverageCounter,
            25 => Kind::UnwindInfo,
            _ => Kind::Unknown,
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Kind::Text | Kind::FipsText)
    }

    /// The kind that puts a symbol among those which the FIPS module hashes when it checks itself.
    pub fn in_fips_module(self) -> Kind {
        match self {
            Kind::Text => Kind::FipsText,
            Kind::ReadOnly => Kind::FipsReadOnly,
            Kind::NoPointerData => Kind::FipsNoPointerData,
            Kind::Data => Kind::FipsData,
            other => other,
        }
    }
}

/// What a symbol that belongs to another tells about it.
#[derive(Clone, Copy, Debug)]
pub enum AuxKind {
    GoType = 0,
    FuncInfo = 1,
    FuncData = 2,
    DwarfInfo = 3,
    DwarfLocations = 4,
    DwarfRanges = 5,
    DwarfLines = 6,
    SpTable = 7,
    FileTable = 8,
    LineTable = 9,
    InlineTable = 10,
    PcData = 11,
    UnwindInfo = 14,
}

/// Rows of the linker's table of DWARF's abbreviations.
#[derive(Clone, Copy, Debug)]
pub enum DwarfEntry {
    /// Closes a list of children.
    End = 0,
    Function = 3,
    Wrapper = 4,
    AbstractFunction = 5,
    InlinedCall = 9,
    Global = 10,
    Constant = 11,
    Scope = 12,
    /// With a list of locations, where the next has just one.
    MovingLocal = 39,
    Local = 40,
    MovingParameter = 45,
    Parameter = 46,
}
