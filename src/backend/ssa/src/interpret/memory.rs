use std::collections::BTreeMap;

use ingot_base::{low_word, word_size};

/// Keeps small offsets from nil, and from the end of any object, unmapped.
const GAP: u64 = 1 << 16;

/// Separate objects in one address space. An access outside them fails.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    objects: BTreeMap<u64, Vec<u8>>,
    /// If the space between the objects may be used too, the bytes there that differ from their `background`.
    between: Option<BTreeMap<u64, u8>>,
}

fn background(address: u64) -> u8 {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

impl Memory {
    /// One in which no load or store of an op fails, for functions whose pointers are random.
    pub fn boundless() -> Memory {
        Memory { objects: BTreeMap::new(), between: Some(BTreeMap::new()) }
    }

    /// What stores have changed between the objects.
    pub fn strays(&self) -> impl Iterator<Item = (u64, u8)> {
        self.between.iter().flatten().map(|(&address, &byte)| (address, byte))
    }

    pub(super) fn byte(&mut self, address: u64) -> Option<u8> {
        let address = low_word(address);
        let inside = self.bytes(address, 1).map(|bytes| bytes[0]);
        inside.or_else(|| Some(self.between.as_ref()?.get(&address).copied().unwrap_or(background(address))))
    }

    pub(super) fn set_byte(&mut self, address: u64, byte: u8) -> Option<()> {
        let address = low_word(address);
        match self.bytes(address, 1) {
            Some(inside) => inside[0] = byte,
            None if byte == background(address) => drop(self.between.as_mut()?.remove(&address)),
            None => drop(self.between.as_mut()?.insert(address, byte)),
        }
        Some(())
    }

    /// The address of a new zeroed object.
    pub fn allocate(&mut self, size: usize) -> u64 {
        let end =
            self.objects.last_key_value().map_or(1 << (4 * word_size()), |(start, bytes)| start + bytes.len() as u64);
        let start = (end + GAP).next_multiple_of(GAP);
        self.objects.insert(start, vec![0; size]);
        start
    }

    /// Ends the object that starts at `address`, if one does.
    pub fn free(&mut self, address: u64) {
        self.objects.remove(&address);
    }

    pub fn bytes(&mut self, address: u64, size: usize) -> Option<&mut [u8]> {
        let (start, object) = self.objects.range_mut(..=address).next_back()?;
        object.get_mut(usize::try_from(address - start).ok()?..)?.get_mut(..size)
    }

    /// A little-endian integer of at most 8 bytes.
    pub fn load(&mut self, address: u64, size: usize) -> Option<u64> {
        Some(self.bytes(address, size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn store(&mut self, address: u64, size: usize, value: u64) -> Option<()> {
        self.bytes(address, size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Some(())
    }
}
