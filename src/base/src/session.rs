//! The owner of all that a compilation shares: interned values, switches, caches and the data layout.
//!
//! A handle is four bytes and takes no context, so the session is ambient: a thread works in the one that it has
//! [entered](Session::enter). Until it enters one, that is the process's own, which the `ingot` command uses throughout.
//!
//! **Invariant:** a handle is used only in the session that made it, and a reference that is had from a handle, from
//! a [`PerSession`] or from [`keep`] is not used once that session is gone. Such a reference says `'static`, for want of
//! a name for "as long as the session". So whoever calls [`Session::new`] must let neither out: the library does that in
//! `src/api`, and a [`Parcel`](crate::pool::Parcel) takes a value from one session to another.

#![allow(
    unsafe_code,
    reason = "a lifetime on every handle, or a checked cast for every use of one, is the alternative"
)]

use std::any::Any;
use std::cell::Cell;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::data_layout::DataLayout;

/// More than there are [`PerSession`]s in the source, each `name!` counted.
const SLOTS: usize = 512;

struct State {
    this: Weak<State>,
    data_layout: DataLayout,
    /// For each [`PerSession`], null or its value, which is among `owned`. The first is always null.
    slots: [AtomicPtr<()>; SLOTS],
    owned: boxcar::Vec<Box<dyn Any + Send + Sync>>,
}

impl State {
    const fn new(this: Weak<State>, data_layout: DataLayout) -> State {
        State {
            this,
            data_layout,
            slots: [const { AtomicPtr::new(ptr::null_mut()) }; SLOTS],
            owned: boxcar::Vec::new(),
        }
    }
}

static PROCESS: State = State::new(Weak::new(), DataLayout::BITS_64);

thread_local! {
    static CURRENT: Cell<&'static State> = const { Cell::new(&PROCESS) };
}

/// Clones share one session, and the last to be dropped frees all that it owns.
#[derive(Clone)]
pub struct Session(Option<Arc<State>>);

// A session only grows, by whole values, so a panic leaves nothing half changed.
impl UnwindSafe for Session {}
impl RefUnwindSafe for Session {}

impl Session {
    /// The one that is never freed.
    pub const PROCESS: Session = Session(None);

    /// An empty session. The caller takes on the invariant of this module.
    #[expect(clippy::new_without_default, reason = "nobody should make one unawares")]
    pub fn new() -> Session {
        Session::with_layout(DataLayout::BITS_64)
    }

    /// As [`Session::new`].
    pub fn with_layout(layout: DataLayout) -> Session {
        Session(Some(Arc::new_cyclic(|this| State::new(this.clone(), layout))))
    }

    /// The session that this thread works in, for a thread that it starts to enter.
    pub fn current() -> Session {
        Session(CURRENT.get().this.upgrade())
    }

    /// Makes `work` run in this thread's session, on whichever thread it is called.
    pub fn carry<R>(work: impl FnOnce() -> R) -> impl FnOnce() -> R {
        let session = Session::current();
        move || session.enter(work)
    }

    fn state(&self) -> &State {
        self.0.as_deref().unwrap_or(&PROCESS)
    }

    /// Makes this the thread's session while `work` runs.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Leave(&'static State);
        impl Drop for Leave {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        // SAFETY: `self` keeps the state alive until `Leave` has taken it out of `CURRENT`, even if `work` panics.
        // The references that `work` derives from it are covered by the invariant of this module.
        let state: &'static State = unsafe { &*ptr::from_ref(self.state()) };
        let _leave = Leave(CURRENT.replace(state));
        work()
    }
}

impl PartialEq for Session {
    fn eq(&self, other: &Session) -> bool {
        ptr::eq(self.state(), other.state())
    }
}

#[inline]
pub(crate) fn data_layout() -> DataLayout {
    CURRENT.get().data_layout
}

/// Hands a value to the current session, which drops it when it ends.
pub fn keep<T: Any + Send + Sync>(value: T) -> &'static T {
    let owned = &CURRENT.get().owned;
    owned[owned.push(Box::new(value))].downcast_ref().expect("this is the value that was pushed")
}

/// A `static` of which each session has its own value, made when it is first used.
pub struct PerSession<T> {
    /// The same in every session. It is 0 until one of them needs it.
    slot: AtomicUsize,
    make: fn() -> T,
}

impl<T: Any + Send + Sync> PerSession<T> {
    /// If threads race, `make` runs on each, and all get the first value.
    pub const fn new(make: fn() -> T) -> Self {
        PerSession { slot: AtomicUsize::new(0), make }
    }

    #[inline]
    pub fn value(&self) -> &'static T {
        let slot = self.slot.load(Ordering::Relaxed) % SLOTS;
        let mut value = CURRENT.get().slots[slot].load(Ordering::Acquire);
        if value.is_null() {
            value = self.fill();
        }
        // SAFETY: a slot belongs to one `PerSession`, whose `fill` alone writes it, with a `T` that the session keeps.
        unsafe { &*value.cast::<T>() }
    }

    #[cold]
    fn fill(&self) -> *mut () {
        let value = ptr::from_ref(keep((self.make)())).cast_mut().cast();
        let slot = &CURRENT.get().slots[claim_slot(&self.slot)];
        slot.compare_exchange(ptr::null_mut(), value, Ordering::Release, Ordering::Acquire).err().unwrap_or(value)
    }
}

fn claim_slot(slot: &AtomicUsize) -> usize {
    static LAST_CLAIMED: Mutex<usize> = Mutex::new(0);
    let mut last = LAST_CLAIMED.lock();
    if slot.load(Ordering::Relaxed) == 0 {
        *last += 1;
        assert!(*last < SLOTS, "a session needs more slots");
        slot.store(*last, Ordering::Relaxed);
    }
    slot.load(Ordering::Relaxed)
}

impl<T: Any + Send + Sync> Deref for PerSession<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Name;
    use crate::pool::Parcel;

    #[test]
    fn each_session_has_its_own_values_and_names() {
        static COUNT: PerSession<AtomicUsize> = PerSession::new(AtomicUsize::default);
        let count = || COUNT.fetch_add(1, Ordering::Relaxed);
        let literal = || crate::name!("literal").to_string();
        let (outer, inner) = (Session::new(), Session::new());
        outer.enter(|| {
            let name = Name::from("outer");
            assert_eq!((count(), count(), literal()), (0, 1, "literal".into()));
            assert_eq!(inner.enter(|| (count(), literal())), (0, "literal".into()));
            let session = Session::current();
            let seen = std::thread::spawn(move || session.enter(|| (count(), name.to_string())));
            assert_eq!(seen.join().unwrap(), (2, "outer".into()));
        });
    }

    #[test]
    fn a_panic_leaves_the_session_and_the_last_clone_frees_it() {
        let (session, witness) = (Session::new(), Arc::new(()));
        session.enter(|| _ = keep(witness.clone()));
        assert!(std::panic::catch_unwind(|| session.enter(|| panic!("on purpose"))).is_err());
        assert!(Session::current() == Session::PROCESS);
        let clone = session.clone();
        drop(session);
        assert_eq!(Arc::strong_count(&witness), 2);
        drop(clone);
        assert_eq!(Arc::strong_count(&witness), 1);
    }

    #[test]
    fn a_parcel_outlives_its_session() {
        let parcel = Session::new().enter(|| Parcel::pack(&[Name::from("a"), Name::from("b"), Name::from("a")]));
        Session::new().enter(|| {
            let (b, a) = (Name::from("b"), Name::from("a"));
            assert_eq!(parcel.unpack(), [a, b, a]);
        });
    }
}
