//! Puts a verifier's message in the words of the text that it is about.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::{BlockId, ValueId};

/// A value that the text does not name is known by its op alone. Text that `is_short` has `Ret` for `MakeResult`.
pub(super) fn respell<'a>(
    message: &str,
    names: &FxHashMap<&'a str, ValueId>,
    labels: impl Iterator<Item = &'a str>,
    is_short: bool,
) -> String {
    // Of several names for one value, the same is chosen every time.
    let mut names: Vec<(&str, ValueId)> = names.iter().map(|(&name, &value)| (name, value)).collect();
    names.sort_unstable();
    let values = names.into_iter().map(|(name, value)| (value.to_string(), name));
    let labels = labels.enumerate().map(|(index, label)| (BlockId::new(index).to_string(), label));
    let spellings: FxHashMap<String, &str> =
        values.chain(labels).chain(is_short.then(|| ("MakeResult".into(), "Ret"))).collect();
    let (mut words, mut respelled) = (message.split(' ').peekable(), Vec::new());
    while let Some(word) = words.next() {
        let (id, mark) = word.split_at(word.trim_end_matches([',', ':']).len());
        match spellings.get(id) {
            Some(name) => respelled.push(format!("{name}{mark}")),
            None if words.next_if_eq(&"=").is_some() => {}
            None => respelled.push(word.into()),
        }
    }
    respelled.join(" ")
}
