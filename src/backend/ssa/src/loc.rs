use cranelift_entity::entity_impl;
use ingot_base::Name;
use serde::{Deserialize, Serialize};

use crate::Sym;

/// Where a value comes from: a place in a file, reached through some chain of inlined calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loc {
    pub site: SiteId,
    pub line: u32,
    pub col: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SiteId(u32);
entity_impl!(SiteId, "site");

/// The part of a [`Loc`] that many values share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub file: Name,
    pub inline: Option<InlineId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InlineId(u32);
entity_impl!(InlineId, "inline");

/// An inlined call. Its parent, if any, is the `inline` of the call's site, and has a lower index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inline {
    pub callee: Sym,
    pub call: Loc,
    /// The callee's first line, and whether tracebacks hide it.
    pub start_line: u32,
    pub wrapper: bool,
}
