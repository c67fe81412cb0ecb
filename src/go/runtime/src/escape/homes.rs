//! The verdict of escape analysis on one function.

use cranelift_entity::EntitySet;
use ingot_ssa::ValueId;

/// Which of a function's objects do not outlive their place in its frame.
#[derive(Clone, Debug, Default)]
pub struct Homes {
    pub(super) in_frame: EntitySet<ValueId>,
    pub(super) escaped: Vec<(ValueId, Reason)>,
    pub(super) borrowing: EntitySet<ValueId>,
}

/// Why an object cannot live in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// This op may put its address in the heap.
    Leaked(ValueId),
    Returned,
    /// Its address is stored in an object of the caller's.
    HandedToCaller,
    /// Its address is still held when its op runs again.
    OutlivesIteration,
    TooLarge,
    /// An object that escapes holds its address.
    HeldBy(ValueId),
}

impl Homes {
    /// `object` is an `Alloc`, `Box`, `Scratch`, `MakeSlice`, `GrowSlice`, `MakeMap` or `MakeClosure`.
    pub fn in_frame(&self, object: ValueId) -> bool {
        self.in_frame.contains(object)
    }

    /// Whether a call that converts a string to bytes may give the string's own.
    pub fn borrows(&self, conversion: ValueId) -> bool {
        self.borrowing.contains(conversion)
    }

    pub fn framed(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.in_frame.iter()
    }

    pub fn escaped(&self) -> &[(ValueId, Reason)] {
        &self.escaped
    }
}
