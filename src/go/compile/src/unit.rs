//! What analysing one package gives, and all that the later stages see of it.

use ingot_base::Name;
use ingot_object::go::{Data, Preamble};
use ingot_ssa::Func;
use rustc_hash::FxHashSet;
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

impl Unit {
    /// The files that its functions come from. Each of its objects lists them all, so that they agree on their numbers.
    pub(crate) fn files(&self) -> Vec<Name> {
        let (mut files, mut seen) = (Vec::new(), FxHashSet::default());
        for site in self.funcs.iter().flat_map(|func| func.sites.values()) {
            if seen.insert(site.file) {
                files.push(site.file);
            }
        }
        files
    }
}
