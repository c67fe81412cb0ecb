use std::collections::BTreeMap;

/// Keeps small offsets from nil, and from the end of any object, unmapped.
const GAP: u64 = 1 << 16;

/// Separate objects in a 64-bit address space. An access outside them fails.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    objects: BTreeMap<u64, Vec<u8>>,
}

impl Memory {
    /// The address of a new zeroed object.
    pub fn allocate(&mut self, size: usize) -> u64 {
        let end = self.objects.last_key_value().map_or(1 << 32, |(start, bytes)| start + bytes.len() as u64);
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
