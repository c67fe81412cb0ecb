//! Functions and data that refer to each other by name: what a `.ssa` file holds.

use ingot_base::{Diagnostic, Name, Pos};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Func, MAX_OBJECT_SIZE, Record, Sig, Sym, Ty, word_align, word_size};

/// A page, which is all that every loader promises.
const MAX_DATA_ALIGN: u64 = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// Each comes after those that it holds.
    pub records: Vec<Record>,
    /// The bodies of declared functions.
    pub funcs: Vec<Func>,
    declarations: Vec<Declaration>,
    indices: FxHashMap<Sym, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub sym: Sym,
    pub pos: Pos,
    pub linkage: Linkage,
    pub kind: Declared,
}

impl Declaration {
    pub fn is_thread_local(&self) -> bool {
        matches!(self.kind, Declared::Data(Data { storage: Storage::ThreadLocal, .. }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Local,
    Export,
    Import,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Declared {
    Function(Sig),
    Data(Data),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Data {
    pub storage: Storage,
    pub align: u64,
    /// One after another, with no padding. An import has none.
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    Constant,
    Variable,
    ThreadLocal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Item {
    Bytes(Vec<u8>),
    /// Held as a constant's `aux_int` is.
    Number(Ty, i64),
    /// A symbol's address plus an offset.
    Address(Sym, i64),
    Zeros(u64),
}

impl Item {
    pub fn size(&self) -> u64 {
        match *self {
            Item::Bytes(ref bytes) => bytes.len() as u64,
            Item::Number(ty, _) => ty.size(),
            Item::Address(..) => word_size(),
            Item::Zeros(size) => size,
        }
    }
}

impl Data {
    pub fn size(&self) -> u64 {
        self.items.iter().map(Item::size).fold(0, u64::saturating_add)
    }

    fn placed_items(&self) -> impl Iterator<Item = (u64, &Item)> {
        self.items.iter().scan(0, |end, item| Some((std::mem::replace(end, *end + item.size()), item)))
    }

    /// The offset, the target and the addend of each address.
    pub fn addresses(&self) -> impl Iterator<Item = (u64, Sym, i64)> {
        self.placed_items().filter_map(|(offset, item)| match *item {
            Item::Address(target, addend) => Some((offset, target, addend)),
            _ => None,
        })
    }

    /// The contents up to the end of the last address or byte that is not zero. Addresses are left zero.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (offset, item) in self.placed_items() {
            let word = match *item {
                Item::Number(Ty::F32, bits) => u64::from((f64::from_bits(bits as u64) as f32).to_bits()),
                Item::Number(_, bits) => bits as u64,
                _ => 0,
            };
            let contents = match item {
                Item::Bytes(contents) => contents,
                Item::Number(..) if word == 0 => continue,
                Item::Zeros(_) => continue,
                _ => &word.to_le_bytes()[..item.size() as usize],
            };
            bytes.resize(offset as usize, 0);
            bytes.extend_from_slice(contents);
        }
        bytes
    }

    fn problem(&self) -> Option<String> {
        if !self.align.is_power_of_two() || self.align > MAX_DATA_ALIGN {
            Some(format!("has the alignment {}, which is not a power of two up to {MAX_DATA_ALIGN}", self.align))
        } else if self.size() > MAX_OBJECT_SIZE {
            Some("is larger than 1 GiB".into())
        } else {
            let align = word_align();
            let (offset, ..) = self.addresses().find(|(offset, ..)| offset % align != 0 || self.align < align)?;
            Some(format!("has an address at offset {offset} that is not aligned to {align} bytes"))
        }
    }
}

impl Module {
    pub fn declare(&mut self, declaration: Declaration) -> Result<(), Diagnostic> {
        let Declaration { sym, pos, .. } = declaration;
        let problem = match &declaration.kind {
            _ if sym.name.is_empty() || sym.name.contains('\0') => Some("is empty or holds a zero byte".into()),
            _ if let Some(first) = self.find(sym) => Some(match first.pos.line {
                0 => "is declared twice".into(),
                line => format!("is declared twice, first on line {line}"),
            }),
            Declared::Data(data) => data.problem(),
            Declared::Function(_) => None,
        };
        if let Some(problem) = problem {
            return Err(Diagnostic::new(pos, format!("`{}` {problem}", sym.name.escape_debug())));
        }
        self.indices.insert(sym, self.declarations.len());
        self.declarations.push(declaration);
        Ok(())
    }

    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations
    }

    pub fn find(&self, sym: Sym) -> Option<&Declaration> {
        self.indices.get(&sym).map(|&index| &self.declarations[index])
    }

    pub fn signature(&self, sym: Sym) -> Option<Sig> {
        match self.find(sym)?.kind {
            Declared::Function(sig) => Some(sig),
            Declared::Data(_) => None,
        }
    }

    pub fn func(&self, name: &str) -> Option<&Func> {
        let name = Name::from(name);
        self.funcs.iter().find(|func| func.sym.name == name)
    }
}
