//! A pool of words that wait for a place among the code, for a processor whose instructions cannot hold an address.

use rustc_hash::FxHashMap;

use crate::{Label, RelocTarget};

#[derive(Default)]
pub(crate) struct Literals {
    /// In the order of their first uses.
    words: Vec<(Label, RelocTarget, i64)>,
    labels: FxHashMap<(RelocTarget, i64), Label>,
    first_use: Option<usize>,
}

impl Literals {
    pub fn find(&self, target: RelocTarget, addend: i64) -> Option<Label> {
        self.labels.get(&(target, addend)).copied()
    }

    pub fn add(&mut self, label: Label, target: RelocTarget, addend: i64, used_at: usize) {
        self.words.push((label, target, addend));
        self.labels.insert((target, addend), label);
        self.first_use.get_or_insert(used_at);
    }

    pub fn first_use(&self) -> Option<usize> {
        self.first_use
    }

    pub fn take(&mut self) -> Vec<(Label, RelocTarget, i64)> {
        std::mem::take(self).words
    }
}
