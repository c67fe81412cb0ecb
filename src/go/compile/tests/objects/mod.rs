//! Reads an object in Go's format, and describes its symbols in a way that does not depend on their numbers.

use ingot_release::object::{AuxKind, Kind, MAGIC, reloc};

const OWN: u32 = 0x7fff_fffb;
const HASHED: u32 = 0x7fff_fffd;
const NAMED: u32 = 0x7fff_ffff;
const FILE_LOCAL: [u8; 2] = [0xff; 2];

/// The blocks that are needed, by their places in the header.
#[derive(Clone, Copy)]
enum Block {
    Files = 2,
    Own = 3,
    Hashed = 5,
    Named = 6,
    References = 7,
    RelocIndex = 11,
    AuxIndex = 12,
    DataIndex = 13,
    Relocs = 14,
    Auxes = 15,
    Data = 16,
}

const SYMBOL_SIZE: usize = 21;

pub struct Object<'a>(&'a [u8]);

/// Counts through all the lists of symbols.
#[derive(Clone, Copy)]
pub struct Symbol(usize);

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

impl<'a> Object<'a> {
    pub fn new(bytes: &'a [u8]) -> Object<'a> {
        Object(&bytes[bytes.windows(MAGIC.len()).position(|it| it == MAGIC).unwrap()..])
    }

    fn start(&self, block: Block) -> usize {
        word(self.0, 5 + block as usize) as usize
    }

    fn first(&self, list: Block) -> usize {
        (self.start(list) - self.start(Block::Own)) / SYMBOL_SIZE
    }

    fn header(&self, symbol: Symbol) -> &'a [u8] {
        &self.0[self.start(Block::Own) + symbol.0 * SYMBOL_SIZE..][..SYMBOL_SIZE]
    }

    fn string(&self, reference: &[u8]) -> &'a str {
        str::from_utf8(&self.0[word(reference, 1) as usize..][..word(reference, 0) as usize]).unwrap()
    }

    fn records(&self, symbol: Symbol, index: Block, block: Block, size: usize) -> &'a [u8] {
        let bound = |at| self.start(block) + size * word(&self.0[self.start(index)..], at) as usize;
        &self.0[bound(symbol.0)..bound(symbol.0 + 1)]
    }

    fn relocs(&self, symbol: Symbol) -> &'a [[u8; 23]] {
        self.records(symbol, Block::RelocIndex, Block::Relocs, 23).as_chunks().0
    }

    fn auxes(&self, symbol: Symbol) -> &'a [[u8; 9]] {
        self.records(symbol, Block::AuxIndex, Block::Auxes, 9).as_chunks().0
    }

    fn resolve(&self, reference: &[u8]) -> Option<Symbol> {
        let list = match word(reference, 0) {
            OWN => Block::Own,
            HASHED => Block::Hashed,
            NAMED => Block::Named,
            _ => return None,
        };
        Some(Symbol(self.first(list) + word(reference, 1) as usize))
    }

    pub fn files(&self) -> Vec<&'a str> {
        self.0[self.start(Block::Files)..self.start(Block::Own)].chunks(8).map(|it| self.string(it)).collect()
    }

    pub fn name(&self, symbol: Symbol) -> &'a str {
        self.string(self.header(symbol))
    }

    fn is_global(&self, symbol: Symbol) -> bool {
        let is_hashed = (self.first(Block::Hashed)..self.first(Block::Named)).contains(&symbol.0);
        !is_hashed && !self.name(symbol).is_empty() && self.header(symbol)[8..10] != FILE_LOCAL
    }

    /// In the order of the symbol table.
    pub fn functions(&self) -> impl Iterator<Item = Symbol> {
        let definitions = (0..self.first(Block::References)).map(Symbol);
        definitions.filter(|&symbol| self.header(symbol)[10] == Kind::Text as u8 && self.is_global(symbol))
    }

    pub fn is_deferred(&self, function: Symbol) -> bool {
        self.auxes(function).is_empty()
    }

    pub fn kept_by(&self, function: Symbol) -> Vec<&'a str> {
        let keeps = self.relocs(function).iter().filter(|it| it[5..7] == reloc::KEEP.to_le_bytes());
        keeps.map(|it| self.name(self.resolve(&it[15..]).unwrap())).collect()
    }

    /// With all that only it can refer to.
    pub fn describe(&self, symbol: Symbol) -> String {
        self.describe_as(symbol, false)
    }

    fn describe_as(&self, symbol: Symbol, is_func_info: bool) -> String {
        let mut text = format!("{} {:x?}", self.name(symbol), &self.header(symbol)[8..]);
        let mut data = self.records(symbol, Block::DataIndex, Block::Data, 1);
        if is_func_info {
            let (fixed, inlined_calls) = data.split_at(4 * (6 + word(data, 4) as usize));
            for call in inlined_calls.chunks(24) {
                text += &format!("\ninlines {:x?} {} {:x?}", &call[..12], self.target(&call[12..]), &call[20..]);
            }
            data = fixed;
        }
        text += &format!("\nholds {data:x?}");
        for reloc in self.relocs(symbol) {
            text += &format!("\nrelocation {:x?} {}", &reloc[..15], self.target(&reloc[15..]));
        }
        for [kind, target @ ..] in self.auxes(symbol) {
            let aux = self.resolve(target).map(|aux| self.describe_as(aux, *kind == AuxKind::FuncInfo as u8));
            text += &format!("\naux {kind} {}", aux.unwrap_or_default());
        }
        text
    }

    fn target(&self, reference: &[u8]) -> String {
        let Some(symbol) = self.resolve(reference) else { return String::new() };
        if !self.is_global(symbol) {
            return format!("({})", self.describe(symbol));
        }
        let header = self.header(symbol);
        let has_flags = symbol.0 >= self.first(Block::References) && header[11..13] != [0, 0];
        format!("{} {:?}{}", self.name(symbol), &header[8..10], if has_flags { " linknamed" } else { "" })
    }
}
