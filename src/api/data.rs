use ingot_ssa::{Item, Storage, Symbol, WORD};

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
pub struct Data(pub(crate) ingot_ssa::Data);

impl Data {
    fn new(storage: Storage) -> Data {
        Data(ingot_ssa::Data { storage, align: WORD, items: Vec::new() })
    }

    fn with(mut self, item: Item) -> Data {
        self.0.items.push(item);
        self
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
        self.0.align = align;
        self
    }

    /// Appends bytes. Every target is little-endian.
    pub fn bytes(self, bytes: &[u8]) -> Data {
        self.with(Item::Bytes(bytes.to_vec()))
    }

    /// Appends this many bytes of zero.
    pub fn zeros(self, size: u64) -> Data {
        self.with(Item::Zeros(size))
    }

    /// Appends the address of a symbol, which may be declared later, plus an offset. It must start at a multiple of 8.
    pub fn address(self, symbol: &str, offset: i64) -> Data {
        self.with(Item::Address(Symbol::func(symbol), offset))
    }
}
