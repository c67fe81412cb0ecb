use ingot_ssa::{Item, Storage, Symbol};

/// The contents of a constant or a variable, put together piece by piece with no padding.
///
/// ```
/// use ingot::{Data, Linkage, Module};
///
/// let mut module = Module::new();
/// module.declare_data("greeting", Data::constant().bytes(b"hello\0"), Linkage::Local)?;
/// module.declare_data("cursor", Data::variable().address("greeting", 1).zeros(8), Linkage::Export)?;
/// assert!(module.to_string().ends_with("export var cursor = ptr greeting + 1, zero 8\n"));
/// # Ok::<(), ingot::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Data {
    storage: Storage,
    align: u64,
    pieces: Vec<Piece>,
}

/// An [`Item`] that belongs to no session.
#[derive(Clone, Debug)]
enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address(String, i64),
}

impl Data {
    fn new(storage: Storage) -> Data {
        Data { storage, align: 8, pieces: Vec::new() }
    }

    fn with(mut self, piece: Piece) -> Data {
        self.pieces.push(piece);
        self
    }

    /// In the current session.
    pub(crate) fn intern(self) -> ingot_ssa::Data {
        let item = |piece| match piece {
            Piece::Bytes(bytes) => Item::Bytes(bytes),
            Piece::Zeros(size) => Item::Zeros(size),
            Piece::Address(symbol, offset) => Item::Address(Symbol::func(symbol), offset),
        };
        ingot_ssa::Data { storage: self.storage, align: self.align, items: self.pieces.into_iter().map(item).collect() }
    }

    /// Read-only data.
    pub fn constant() -> Data {
        Data::new(Storage::Constant)
    }

    /// Data that the program may change.
    pub fn variable() -> Data {
        Data::new(Storage::Variable)
    }

    /// A variable of which each thread has its own copy.
    pub fn thread_local() -> Data {
        Data::new(Storage::ThreadLocal)
    }

    /// Sets the alignment, a power of two up to 4096. It starts as 8.
    pub fn align(mut self, align: u64) -> Data {
        self.align = align;
        self
    }

    /// Appends bytes. Every target is little-endian.
    pub fn bytes(self, bytes: &[u8]) -> Data {
        self.with(Piece::Bytes(bytes.to_vec()))
    }

    /// Appends this many bytes of zero.
    pub fn zeros(self, size: u64) -> Data {
        self.with(Piece::Zeros(size))
    }

    /// Appends the address of a symbol, which may be declared later, plus an offset. It must start at a multiple of 8.
    pub fn address(self, symbol: &str, offset: i64) -> Data {
        self.with(Piece::Address(symbol.into(), offset))
    }
}
