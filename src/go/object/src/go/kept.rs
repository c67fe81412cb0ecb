//! Keeps the linker from exchanging copies of a generic instance that callers could tell apart.
//!
//! Each package that makes an instance trusts the escape summary of its own copy, and the linker keeps one copy of a
//! name. Most of a summary is true of the source, and so of any copy. What reaches the heap is not: a copy into which
//! less was inlined may put an argument in a temporary there. So the writer puts that part into the name.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What one copy of an instance may put on the heap. `F[int#0,2*]` keeps its first value and the pointers behind its
/// third. The runtime prints no part of a name that lies between its brackets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kept {
    All,
    /// Each with the number of loads between it and what is kept.
    Some(Vec<(Input, u8)>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Input {
    Param(u32),
    Capture(u32),
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Kept::Some(inputs) = self else { return f.write_str("#all") };
        for (position, &(input, loads)) in inputs.iter().enumerate() {
            f.write_str(if position == 0 { "#" } else { "," })?;
            match input {
                Input::Param(index) => write!(f, "{index}")?,
                Input::Capture(index) => write!(f, "c{index}")?,
            }
            f.write_str(&"*".repeat(loads.into()))?;
        }
        Ok(())
    }
}
