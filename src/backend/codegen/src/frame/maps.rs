//! What the collector is told of a frame.

use ingot_ssa::{Layout, word_size};
use rustc_hash::FxHashMap;

/// Bitmaps of the words that hold live pointers. `Fact::StackMap` indexes both lists, and index 0 is for the entry.
#[derive(Clone, Debug, Default)]
pub struct StackMaps {
    pub count: u32,
    /// Bit 0 is the first word of the argument area.
    pub args: Bitmaps,
    /// The last bit is the word just below the saved frame pointer.
    pub locals: Bitmaps,
    /// By rising offset.
    pub objects: Vec<StackObject>,
}

#[derive(Clone, Debug, Default)]
pub struct Bitmaps {
    pub bits: u32,
    /// Each bitmap is rounded up to whole bytes, and has its low bit first.
    pub bytes: Vec<u8>,
}

/// A variable that the collector scans if a live pointer reaches it.
#[derive(Clone, Copy, Debug)]
pub struct StackObject {
    /// If negative, from the saved frame pointer; otherwise from the start of the argument area.
    pub offset: i32,
    pub layout: Layout,
}

/// Numbers the distinct sets of pointer words, which are counted as [`StackObject::offset`] is.
#[derive(Default)]
pub(super) struct MapBuilder {
    indices: FxHashMap<Vec<i32>, u32>,
}

impl MapBuilder {
    pub fn add(&mut self, words: &mut [i32]) -> u32 {
        words.sort_unstable();
        let next = self.indices.len() as u32;
        self.indices.get(words).copied().unwrap_or_else(|| *self.indices.entry(words.to_vec()).or_insert(next))
    }

    pub fn finish(self, objects: Vec<StackObject>) -> StackMaps {
        let count = self.indices.len();
        let lowest = self.indices.keys().filter_map(|words| words.first()).fold(0, |lowest, &word| word.min(lowest));
        let end = self.indices.keys().filter_map(|words| words.last()).fold(0, |end, &word| end.max(word + 1));
        let empty = |bits: i32| Bitmaps { bits: bits as u32, bytes: vec![0; count * (bits as usize).div_ceil(8)] };
        let (mut args, mut locals) = (empty(end), empty(-lowest));
        for (words, &index) in &self.indices {
            for &word in words {
                let (maps, bit) = if word < 0 { (&mut locals, word - lowest) } else { (&mut args, word) };
                maps.bytes[(index * maps.bits.div_ceil(8)) as usize + bit as usize / 8] |= 1 << (bit % 8);
            }
        }
        StackMaps { count: count as u32, args, locals, objects }
    }
}

/// Adds the pointer words of an object at `offset`.
pub(super) fn add_pointer_words(words: &mut Vec<i32>, offset: i32, layout: Layout) {
    layout.each_pointer(0, &mut |within| words.push((offset + within as i32) / word_size() as i32));
}
