use ingot_base::{Interned, internable, word_size};
use serde::{Deserialize, Serialize};

use crate::Sym;

/// All that the back end knows of an object in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LayoutData {
    pub size: u64,
    pub align: u64,
    /// Where the traced pointers are, by rising offset.
    pub pointers: Vec<Pointers>,
    /// What the runtime needs to allocate the object, or to copy it with barriers. It is emitted only if that happens.
    pub descriptor: Option<Sym>,
}

internable!(LayoutData);

pub type Layout = Interned<LayoutData>;

/// Part of a pointer map. Arrays stay folded, so a map is as small as the declaration of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pointers {
    Word {
        offset: u64,
    },
    /// `count` adjacent objects, at least one, each holding a pointer.
    Repeat {
        offset: u64,
        count: u64,
        element: Layout,
    },
}

impl LayoutData {
    /// Memory that holds no traced pointer.
    pub fn plain(size: u64, align: u64) -> Layout {
        Layout::new(LayoutData { size, align, pointers: Vec::new(), descriptor: None })
    }

    pub fn has_pointers(&self) -> bool {
        !self.pointers.is_empty()
    }

    /// Whether the byte at this offset is part of a pointer.
    pub fn has_pointer_at(&self, byte: u64) -> bool {
        let starts_before = |it: &Pointers| matches!(*it, Pointers::Word { offset } | Pointers::Repeat { offset, .. } if offset <= byte);
        match self.pointers[..self.pointers.partition_point(starts_before)].last() {
            None => false,
            Some(&Pointers::Word { offset }) => byte - offset < word_size(),
            Some(&Pointers::Repeat { offset, count, element }) => {
                (byte - offset) / element.size < count && element.has_pointer_at((byte - offset) % element.size)
            }
        }
    }

    /// The length of the prefix that holds all the pointers.
    pub fn pointer_bytes(&self) -> u64 {
        match self.pointers.last() {
            None => 0,
            Some(&Pointers::Word { offset }) => offset + word_size(),
            Some(&Pointers::Repeat { offset, count, element }) => {
                offset + (count - 1) * element.size + element.pointer_bytes()
            }
        }
    }

    /// Visits the offset of each pointer, rising, for an object that starts at `base`.
    pub fn each_pointer(&self, base: u64, visit: &mut impl FnMut(u64)) {
        for &pointers in &self.pointers {
            match pointers {
                Pointers::Word { offset } => visit(base + offset),
                Pointers::Repeat { offset, count, element } => {
                    for index in 0..count {
                        element.each_pointer(base + offset + index * element.size, visit);
                    }
                }
            }
        }
    }
}
