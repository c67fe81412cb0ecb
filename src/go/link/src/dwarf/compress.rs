//! Compresses each chunk of a section alone, so that the result can serve again in the next link.
//!
//! A chunk ends on a byte and refers to nothing before its start. So chunks that are laid end to end, between a header
//! and a checksum, are one zlib stream.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use object::elf::ELFCOMPRESS_ZLIB;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::{Deflate, DeflateFlush};

use crate::bytes::{Put, u32_at, u64_at};
use crate::key::Key;

/// The fastest that still builds its own Huffman codes.
const LEVEL: i32 = 2;
const WINDOW_BITS: u8 = 15;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
/// A chunk below this size is stored as it is.
const MIN_COMPRESSED: usize = 256;

/// A record is a key, a length, the chunk's Adler sum and a checksum of the record, and then the compressed bytes.
const KEY_BYTES: usize = 12;
const RECORD_HEADER: usize = KEY_BYTES + 16;

/// A chunk as it goes into the file.
pub struct Packed<'c> {
    pub bytes: Cow<'c, [u8]>,
    /// Before it was compressed.
    pub size: u32,
    adler: u32,
}

impl Packed<'_> {
    pub fn plain(bytes: Vec<u8>) -> Packed<'static> {
        Packed { size: bytes.len() as u32, bytes: bytes.into(), adler: 1 }
    }
}

pub struct Compressor<'m> {
    /// The records of an earlier link, which may be damaged.
    earlier: FxHashMap<&'m [u8], &'m [u8]>,
    /// Those of this one, if they are wanted.
    records: Option<Mutex<Vec<Cow<'m, [u8]>>>>,
    new_bytes: AtomicUsize,
}

impl<'m> Compressor<'m> {
    /// With `None` nothing is remembered.
    pub fn new(memory: Option<&'m [u8]>) -> Compressor<'m> {
        let (mut rest, mut earlier) = (memory.unwrap_or_default(), FxHashMap::default());
        while rest.len() >= RECORD_HEADER
            && let Some(record) = rest.split_off(..RECORD_HEADER + u32_at(rest, KEY_BYTES) as usize)
        {
            earlier.insert(&record[..KEY_BYTES], record);
        }
        Compressor { earlier, records: memory.map(|_| Mutex::default()), new_bytes: AtomicUsize::new(0) }
    }

    pub fn pack(&self, chunk: &[u8]) -> Packed<'m> {
        let size = chunk.len() as u32;
        if chunk.len() < MIN_COMPRESSED {
            let mut bytes = vec![0];
            bytes.u16(size as u16).u16(!(size as u16)).put(chunk);
            return Packed { bytes: bytes.into(), size, adler: adler32(1, chunk) };
        }
        let key = Key::of_bytes(chunk, 0).to_bytes();
        let is_whole = |record: &&[u8]| u64_at(record, KEY_BYTES + 8) == checksum(record);
        let record = match self.earlier.get(&key[..]).copied().filter(is_whole) {
            Some(record) => Cow::Borrowed(record),
            None => Cow::Owned(self.compress(key, chunk)),
        };
        let bytes = match &record {
            Cow::Borrowed(record) => Cow::Borrowed(&record[RECORD_HEADER..]),
            Cow::Owned(record) => Cow::Owned(record[RECORD_HEADER..].to_vec()),
        };
        let adler = u32_at(&record, KEY_BYTES + 4);
        if let Some(records) = &self.records {
            records.lock().push(record);
        }
        Packed { bytes, size, adler }
    }

    fn compress(&self, key: [u8; KEY_BYTES], chunk: &[u8]) -> Vec<u8> {
        let mut room = vec![0; zlib_rs::compress_bound(chunk.len()) + 16];
        let mut deflate = Deflate::new(LEVEL, false, WINDOW_BITS);
        let result = deflate.compress(chunk, &mut room, DeflateFlush::SyncFlush);
        let length = deflate.total_out() as usize;
        assert!(result.is_ok() && length < room.len(), "there is room for the worst case");
        self.new_bytes.fetch_add(length, Relaxed);

        let mut record = Vec::with_capacity(RECORD_HEADER + length);
        record.put(&key).u32(length as u32).u32(adler32(1, chunk)).u64(0).put(&room[..length]);
        let sum = checksum(&record);
        record[KEY_BYTES + 8..RECORD_HEADER].copy_from_slice(&sum.to_le_bytes());
        record
    }

    /// What to give the next link, unless the earlier records are nearly as good.
    pub fn into_memory(self) -> Option<Vec<Cow<'m, [u8]>>> {
        let records = self.records?.into_inner();
        let total: usize = records.iter().map(|record| record.len()).sum();
        (self.new_bytes.into_inner() > total / 16).then_some(records)
    }
}

fn checksum(record: &[u8]) -> u64 {
    xxh3_64_with_seed(&record[RECORD_HEADER..], xxh3_64_with_seed(&record[..KEY_BYTES + 8], 0))
}

/// The pieces of a compressed ELF section.
pub fn join(chunks: Vec<Packed>) -> Vec<Cow<[u8]>> {
    let size: u64 = chunks.iter().map(|chunk| u64::from(chunk.size)).sum();
    let adler = chunks.iter().fold(1, |sum, chunk| adler32_combine(sum, chunk.adler, chunk.size.into()));
    let (mut start, end) = (Vec::new(), [&EMPTY_LAST_BLOCK[..], &adler.to_be_bytes()].concat());
    start.u32(ELFCOMPRESS_ZLIB).u32(0).u64(size).u64(1).put(&ZLIB_HEADER);
    [start.into()].into_iter().chain(chunks.into_iter().map(|chunk| chunk.bytes)).chain([end.into()]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use zlib_rs::{Inflate, InflateFlush, Status};

    use super::*;

    /// The section, and what is remembered of it.
    fn section(chunks: &[Vec<u8>], memory: &[u8]) -> (Vec<u8>, Option<Vec<u8>>) {
        let compressor = Compressor::new(Some(memory));
        let bytes = join(chunks.iter().map(|chunk| compressor.pack(chunk)).collect()).concat();
        (bytes, compressor.into_memory().map(|records| records.concat()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_chunks_are_one_stream_whatever_is_remembered(
            chunks in prop::collection::vec(prop::collection::vec(0..4u8, 0..2000), 0..6),
            damage: prop::sample::Index,
        ) {
            let (first, memory) = section(&chunks, &[]);
            let (whole, mut inflate) = (chunks.concat(), Inflate::new(true, WINDOW_BITS));
            let mut read = vec![0; whole.len() + 1];
            prop_assert_eq!(inflate.decompress(&first[24..], &mut read, InflateFlush::Finish), Ok(Status::StreamEnd));
            prop_assert_eq!(&read[..inflate.total_out() as usize], whole);

            if let Some(mut memory) = memory {
                prop_assert_eq!(section(&chunks, &memory), (first.clone(), None));
                let at = damage.index(memory.len());
                memory[at] ^= 1;
                prop_assert_eq!(section(&chunks, &memory).0, first);
            }
        }
    }
}
