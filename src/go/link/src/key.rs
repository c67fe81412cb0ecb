//! Short digests that stand for names and contents, so that no table compares or keeps the bytes themselves.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::bytes::u32_at;

/// 96 bits. Among ten million of them, two are the same by chance once in 10¹⁵ links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key([u32; 3]);

/// The calling convention that is part of a symbol's identity. Data has the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Stack,
    Registers,
}

pub const DESCRIPTOR_PREFIX: &[u8] = b"type:";
const DEBUG_TYPE_PREFIX: &[u8] = b"go:info.";

impl Key {
    pub fn of_bytes(bytes: &[u8], seed: u64) -> Key {
        let digest = xxh3_128_with_seed(bytes, seed);
        Key([digest as u32, (digest >> 32) as u32, (digest >> 64) as u32])
    }

    /// The name of a type's debugging entry has the key of its descriptor, from which the entry is made.
    pub fn of_name(name: &[u8], abi: Abi) -> Key {
        match name.strip_prefix(DESCRIPTOR_PREFIX).or_else(|| name.strip_prefix(DEBUG_TYPE_PREFIX)) {
            Some(subject) => Key::of_bytes(subject, 2 + abi as u64),
            None => Key::of_bytes(name, abi as u64),
        }
    }

    /// For a result of some kind that these inputs determine.
    pub fn of_recipe(kind: &str, inputs: &[u8]) -> Key {
        Key::of_bytes(&[kind.as_bytes(), inputs].concat(), 1)
    }

    pub fn to_bytes(self) -> [u8; 12] {
        std::array::from_fn(|index| self.0[index / 4].to_le_bytes()[index % 4])
    }

    pub fn from_bytes(bytes: &[u8]) -> Key {
        Key([0, 4, 8].map(|at| u32_at(bytes, at)))
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.0[0]) | u64::from(self.0[1]) << 32);
    }
}
