//! What one link leaves for the next: results, under keys that stand for all that they were made from.
//!
//! It never changes a program. Each record has a checksum, so a damaged one is only a miss.

use std::borrow::Cow;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::bytes::{Put, set_u64, u32_at, u64_at};
use crate::key::Key;
use crate::strata::Layer;

/// A record is a key, the length of its value and a checksum, and then the value.
const LENGTH: usize = 12;
const CHECKSUM: usize = LENGTH + 4;
const HEADER: usize = CHECKSUM + 8;

/// To make a byte again takes about so many times as long as to store it.
const REMAKING_COST: usize = 32;

/// The records of one layer, in pieces.
pub type Recollection<'m> = Vec<Cow<'m, [u8]>>;

#[derive(Default)]
pub struct Memory<'m> {
    earlier: FxHashMap<&'m [u8], &'m [u8]>,
    /// For each layer, the records that this link has used or made. `None` if nobody wants them.
    used: Option<[Mutex<Recollection<'m>>; Layer::ALL.len()]>,
}

impl<'m> Memory<'m> {
    /// `files` are what earlier links of much the same program gave. Without `keeps`, this one gives nothing.
    pub fn new(files: impl IntoIterator<Item = &'m [u8]>, keeps: bool) -> Memory<'m> {
        let mut earlier = FxHashMap::default();
        for mut rest in files {
            while rest.len() >= HEADER
                && let Some(record) = rest.split_off(..HEADER + u32_at(rest, LENGTH) as usize)
            {
                earlier.insert(&record[..LENGTH], record);
            }
        }
        Memory { earlier, used: keeps.then(Default::default) }
    }

    pub(crate) fn recall(&self, layer: Layer, key: Key) -> Option<&'m [u8]> {
        let record =
            self.earlier.get(&key.to_bytes()[..]).filter(|record| u64_at(record, CHECKSUM) == checksum(record))?;
        if let Some(used) = &self.used {
            used[layer as usize].lock().push(Cow::Borrowed(record));
        }
        Some(&record[HEADER..])
    }

    /// The value is the parts, end to end.
    pub(crate) fn keep(&self, layer: Layer, key: Key, parts: &[&[u8]]) {
        let Some(used) = &self.used else { return };
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut record = Vec::with_capacity(HEADER + length);
        record.put(&key.to_bytes()).u32(length as u32).u64(0);
        parts.iter().for_each(|part| _ = record.put(part));
        let sum = checksum(&record);
        set_u64(&mut record, CHECKSUM, sum);
        used[layer as usize].lock().push(record.into());
    }

    /// The same for parts that [`take_part`] is to tell apart.
    pub(crate) fn keep_apart(&self, layer: Layer, key: Key, parts: &[&[u8]]) {
        let lengths: Vec<_> = parts.iter().map(|part| (part.len() as u32).to_le_bytes()).collect();
        let framed = lengths.iter().zip(parts).flat_map(|(length, part)| [&length[..], part]);
        self.keep(layer, key, &framed.collect::<Vec<_>>());
    }

    /// A new file for each layer whose old one is no longer nearly as good.
    pub fn into_updates(self) -> impl Iterator<Item = (Layer, Recollection<'m>)> {
        let layers = Layer::ALL.into_iter().zip(self.used.into_iter().flatten().map(Mutex::into_inner));
        layers.filter(|(_, records)| {
            let new = records.iter().filter(|record| matches!(record, Cow::Owned(_))).map(|record| record.len());
            new.sum::<usize>() * REMAKING_COST > records.iter().map(|record| record.len()).sum()
        })
    }
}

/// Takes the next part from the front of a value.
pub fn take_part<'v>(value: &mut &'v [u8]) -> &'v [u8] {
    let (part, rest) = value[4..].split_at(u32_at(value, 0) as usize);
    *value = rest;
    part
}

fn checksum(record: &[u8]) -> u64 {
    xxh3_64_with_seed(&record[HEADER..], xxh3_64_with_seed(&record[..CHECKSUM], 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_recalled_only_if_every_byte_is_intact() {
        let (first, key) = (Memory::new([], true), Key::of_bytes(b"key", 0));
        first.keep_apart(Layer::Module, key, &[b"one", b"", b"three"]);
        let updates: Vec<_> = first.into_updates().map(|(layer, pieces)| (layer, pieces.concat())).collect();
        let [(Layer::Module, file)] = &updates[..] else { panic!("{updates:?}") };

        let second = Memory::new([&file[..]], true);
        let mut value = second.recall(Layer::Module, key).unwrap();
        assert_eq!([(); 3].map(|()| take_part(&mut value)), [&b"one"[..], b"", b"three"]);
        assert_eq!(second.into_updates().count(), 0);
        for at in 0..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 1;
            assert_eq!(Memory::new([&damaged[..]], false).recall(Layer::Module, key), None);
            assert_eq!(Memory::new([&file[..at]], false).recall(Layer::Module, key), None);
        }
    }
}
