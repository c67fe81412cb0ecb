//! The verdict of escape analysis on one function.

use cranelift_entity::EntitySet;
use ingot_ssa::ValueId;

/// Which of a function's objects do not outlive their place in its frame.
#[derive(Clone, Debug, Default)]
pub struct Homes {
    pub(super) in_frame: EntitySet<ValueId>,
}

impl Homes {
    /// `object` is an `Alloc`, `Box`, `Scratch`, `MakeSlice`, `GrowSlice`, `MakeMap` or `MakeClosure`.
    pub fn in_frame(&self, object: ValueId) -> bool {
        self.in_frame.contains(object)
    }
}
