//! Go functions as bytes, from which any one can be had back alone, with the same numbering.
//!
//! Most of a program passes through here between its analysis and its code generation, so the format is made for speed.
//! The functions share tables of the names, symbols, signatures and layouts in them, whose entries are interned when
//! they are first needed.

mod bytes;
mod func;
mod shared;

use std::sync::OnceLock;

use ingot_base::Name;

use self::bytes::{Input, Records, StoredRecords};
use self::shared::Numbered;
use crate::{Func, Layout, Sig, Sym};

/// The bytes depend only on the functions and their order.
#[derive(Default)]
pub struct Packer {
    funcs: Records,
    names: Numbered<Name>,
    syms: Numbered<Sym>,
    sigs: Numbered<Sig>,
    layouts: Numbered<Layout>,
}

impl Packer {
    pub fn add(&mut self, func: &Func) {
        let mut funcs = std::mem::take(&mut self.funcs);
        self.func(func, funcs.start());
        self.funcs = funcs;
    }

    /// Whether one of the functions has this symbol, or names it in any way.
    pub fn knows(&self, sym: Sym) -> bool {
        self.syms.numbers.contains_key(&sym)
    }

    pub fn finish(&self, out: &mut Vec<u8>) {
        let all = [&self.funcs, &self.names.records, &self.syms.records, &self.sigs.records, &self.layouts.records];
        out.reserve(all.map(Records::written_size).iter().sum());
        all.into_iter().for_each(|records| records.write(out));
    }
}

pub struct Unpacker<'a> {
    funcs: StoredRecords<'a>,
    names: Table<'a, Name>,
    syms: Table<'a, Sym>,
    sigs: Table<'a, Sig>,
    layouts: Table<'a, Layout>,
}

impl<'a> Unpacker<'a> {
    /// Only the lengths are checked: the caller has checked the bytes against a hash.
    pub fn new(mut bytes: &'a [u8]) -> Option<Unpacker<'a>> {
        let mut next = || StoredRecords::take(&mut bytes);
        let (funcs, names, syms) = (next()?, Table::new(next()?), Table::new(next()?));
        let (sigs, layouts) = (Table::new(next()?), Table::new(next()?));
        bytes.is_empty().then_some(Unpacker { funcs, names, syms, sigs, layouts })
    }

    pub fn count(&self) -> usize {
        self.funcs.len()
    }

    /// The function that was added after `ordinal` others.
    pub fn get(&self, ordinal: usize) -> Func {
        self.func(&mut self.funcs.get(ordinal))
    }
}

struct Table<'a, T> {
    records: StoredRecords<'a>,
    handles: Vec<OnceLock<T>>,
}

impl<'a, T: Copy> Table<'a, T> {
    fn new(records: StoredRecords<'a>) -> Self {
        Table { handles: vec![OnceLock::new(); records.len()], records }
    }

    /// Takes an entry's number from `input`.
    #[inline]
    fn look_up(&self, input: &mut Input, read: impl FnOnce(&mut Input<'a>) -> T) -> T {
        let number = input.size();
        *self.handles[number].get_or_init(|| read(&mut self.records.get(number)))
    }
}
