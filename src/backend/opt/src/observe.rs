//! Shows each step's input and output to whoever checks them.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use ingot_base::PerSession;
use ingot_ssa::{Func, Item, Sym};

use crate::{InlineBody, Step};

/// What a step has taken from outside its function, or put there.
#[derive(Clone, Default)]
pub struct Evidence {
    /// The bodies that it has inlined.
    pub callees: Vec<Arc<InlineBody>>,
    /// The read-only data that it has made, word by word.
    pub constants: Vec<(Sym, Vec<Item>)>,
    /// If it has applied the calling convention: how many integers and how many floats that puts in registers.
    pub argument_registers: Option<[usize; 2]>,
}

/// It is called on the thread that runs the step.
pub trait Observer: Send + Sync {
    fn follows(&self, func: Sym, step: Step) -> bool;
    fn observe(&self, step: Step, before: &Func, after: &Func, evidence: &Evidence);
}

static OBSERVER: PerSession<OnceLock<Arc<dyn Observer>>> = PerSession::new(OnceLock::new);

thread_local! {
    static EVIDENCE: RefCell<Option<Evidence>> = const { RefCell::new(None) };
}

/// A session keeps the first that it is given.
pub fn set_observer(observer: Arc<dyn Observer>) {
    OBSERVER.get_or_init(|| observer);
}

pub(crate) fn observer_of(func: Sym, step: Step) -> Option<&'static dyn Observer> {
    OBSERVER.value().get().map(|observer| &**observer).filter(|observer| observer.follows(func, step))
}

/// Adds to the evidence of the running step, if anyone is collecting it.
pub fn note_evidence(add: impl FnOnce(&mut Evidence)) {
    EVIDENCE.with_borrow_mut(|evidence| evidence.as_mut().map(add));
}

pub(crate) fn collect_evidence<R>(work: impl FnOnce() -> R) -> (R, Evidence) {
    let outer = EVIDENCE.replace(Some(Evidence::default()));
    (work(), EVIDENCE.replace(outer).unwrap_or_default())
}
