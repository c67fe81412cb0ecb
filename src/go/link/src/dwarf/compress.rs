//! Compresses each chunk of a section alone, so that the result can serve again in the next link.
//!
//! A chunk ends on a byte and refers to nothing before its start. So chunks that are laid end to end, between a header
//! and a checksum, are one zlib stream.

use std::borrow::Cow;

use object::elf::ELFCOMPRESS_ZLIB;
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::{Deflate, DeflateFlush};

use crate::bytes::{Put, u32_at};
use crate::key::Key;
use crate::{Layer, Memory};

/// The fastest that still builds its own Huffman codes.
const LEVEL: i32 = 2;
const WINDOW_BITS: u8 = 15;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
/// A chunk below this size is stored as it is.
const MIN_COMPRESSED: usize = 256;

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

/// For a chunk that is at hand.
pub fn pack<'m>(memory: &Memory<'m>, layer: Layer, chunk: &[u8]) -> Packed<'m> {
    if chunk.len() < MIN_COMPRESSED {
        stored(chunk)
    } else {
        recall_or(memory, layer, Key::of_bytes(chunk, 0), || chunk)
    }
}

/// The key determines what `make` gives. A build with assertions does not take that on trust.
pub fn recall_or<'m, C: AsRef<[u8]>>(memory: &Memory<'m>, layer: Layer, key: Key, make: impl Fn() -> C) -> Packed<'m> {
    if let Some(value) = memory.recall(layer, key) {
        let packed = Packed { size: u32_at(value, 0), adler: u32_at(value, 4), bytes: value[8..].into() };
        debug_assert_eq!(adler32(1, make().as_ref()), packed.adler, "a chunk's key lacks something");
        return packed;
    }
    let made = make();
    let packed = match made.as_ref() {
        chunk if chunk.len() < MIN_COMPRESSED => stored(chunk),
        chunk => Packed { bytes: deflate(chunk).into(), size: chunk.len() as u32, adler: adler32(1, chunk) },
    };
    memory.keep(layer, key, &[&packed.size.to_le_bytes(), &packed.adler.to_le_bytes(), &packed.bytes]);
    packed
}

fn stored(chunk: &[u8]) -> Packed<'static> {
    let (mut bytes, size) = (vec![0], chunk.len() as u16);
    bytes.u16(size).u16(!size).put(chunk);
    Packed { bytes: bytes.into(), size: size.into(), adler: adler32(1, chunk) }
}

fn deflate(chunk: &[u8]) -> Vec<u8> {
    let mut room = vec![0; zlib_rs::compress_bound(chunk.len()) + 16];
    let mut deflate = Deflate::new(LEVEL, false, WINDOW_BITS);
    let result = deflate.compress(chunk, &mut room, DeflateFlush::SyncFlush);
    let length = deflate.total_out() as usize;
    assert!(result.is_ok() && length < room.len(), "there is room for the worst case");
    room[..length].to_vec()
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
        let memory = Memory::new([memory], true);
        let bytes = join(chunks.iter().map(|chunk| pack(&memory, Layer::Main, chunk)).collect()).concat();
        (bytes, memory.into_updates().next().map(|(_, records)| records.concat()))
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
