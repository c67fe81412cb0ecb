//! Spares work: on steps that change nothing, and on those that have been judged before.

use std::io;
use std::path::Path;

use ingot_base::Digest;
use ingot_prove::{Cache, Status, Verdict};
use ingot_ssa::{Block, Func, Value, word_size};
use parking_lot::Mutex;

use crate::Pair;

/// Whether the two differ in no more than positions and hints.
pub fn is_unchanged(before: &Func, after: &Func) -> bool {
    let same_block = |x: &Block, y: &Block| {
        (x.kind, x.aux_int, &x.controls, &x.values, &x.succs) == (y.kind, y.aux_int, &y.controls, &y.values, &y.succs)
    };
    let same_value =
        |x: &Value, y: &Value| (x.op, x.ty, x.aux_int, x.aux, &x.args) == (y.op, y.ty, y.aux_int, y.aux, &y.args);
    (before.sig, &before.order, &before.captures) == (after.sig, &after.order, &after.captures)
        && before
            .slots
            .values()
            .map(|it| (it.layout, it.pinned))
            .eq(after.slots.values().map(|it| (it.layout, it.pinned)))
        && before.order.iter().all(|&block| same_block(&before[block], &after[block]))
        && before.live_values().all(|value| same_value(&before[value], &after[value]))
}

/// Verdicts by the digests of their pairs. A refutation is found again each time, with its inputs.
#[derive(Default)]
pub struct Remembered(Mutex<Cache>);

impl Remembered {
    /// `judge` names the validator and its settings. The folder keeps the verdicts of only the latest.
    pub fn open(folder: &Path, judge: &str) -> io::Result<Remembered> {
        let path = folder.join(judge);
        let cache = Cache::open(&path)?;
        for entry in folder.read_dir()?.flatten().filter(|entry| entry.path() != path) {
            // Another run may be removing it too.
            _ = std::fs::remove_file(entry.path());
        }
        Ok(Remembered(Mutex::new(cache)))
    }

    pub fn verdict<E: From<io::Error>>(
        &self,
        pair: &Pair,
        judge: impl FnOnce() -> Result<Verdict, E>,
    ) -> Result<Verdict, E> {
        let key = format!("{:032x}", u128::from_be_bytes(Digest::of(&(pair, word_size())).0));
        let known = self.0.lock().get(&key).and_then(|entry| serde_json::from_str::<(String, String)>(entry).ok());
        if let Some((name, detail)) = known
            && let Some(status) = Status::ALL.into_iter().find(|status| status.name() == name)
        {
            return Ok(Verdict::new(status, detail));
        }
        let verdict = judge()?;
        if verdict.status != Status::Refuted {
            self.0.lock().insert(key, serde_json::json!([verdict.status.name(), verdict.detail]).to_string())?;
        }
        Ok(verdict)
    }
}
