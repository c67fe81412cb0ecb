//! What analysing one package gives, and all that the later stages see of it.

use ingot_object::go::{Data, Preamble};
use ingot_ssa::Func;
use serde::{Deserialize, Serialize};

/// Plain data that can be stored. Every symbol that its functions can come to name is defined here, by an import, or
/// by the package's assembly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub preamble: Preamble,
    /// With their calls inlined, their objects placed, and no Go-level op left.
    pub funcs: Vec<Func>,
    /// Variables, constants, descriptors and itabs.
    pub data: Vec<Data>,
}
