//! Keeps what each pass makes of one function, for a view of the pipeline.

use std::sync::OnceLock;

use ingot_base::PerSession;
use ingot_rules::Origin;
use ingot_ssa::{Abi, Func, Sym};
use parking_lot::{Mutex, MutexGuard};

/// A function after a pass. The first is the function as the first pass found it.
pub struct Snapshot {
    pub pass: &'static str,
    pub func: Func,
    pub fired: Vec<Origin>,
    /// The validator's word on the pass, and its reason.
    pub verdict: Option<(&'static str, String)>,
}

#[derive(Default)]
pub struct History {
    pub snapshots: Vec<Snapshot>,
    /// The machine code, unless none was made.
    pub listing: Option<String>,
}

static WATCHED: PerSession<OnceLock<String>> = PerSession::new(OnceLock::new);
static HISTORY: PerSession<Mutex<History>> = PerSession::new(Mutex::default);

/// Starts to follow the function of this name. A session follows only the first that it names.
pub fn watch(name: &str) {
    WATCHED.get_or_init(|| name.into());
}

pub fn is_watched(func: Sym) -> bool {
    WATCHED.get().is_some_and(|name| *name == func.to_string() && func.abi == Abi::Registers)
}

pub fn history() -> MutexGuard<'static, History> {
    HISTORY.lock()
}

pub(crate) fn record<R>(func: &mut Func, name: &'static str, pass: impl FnOnce(&mut Func) -> R) -> R {
    if history().snapshots.is_empty() {
        history().snapshots.push(Snapshot { pass: "input", func: func.clone(), fired: Vec::new(), verdict: None });
    }
    let (result, fired) = ingot_rules::collect_fired(|| pass(func));
    history().snapshots.push(Snapshot { pass: name, func: func.clone(), fired, verdict: None });
    result
}
