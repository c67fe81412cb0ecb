//! The tree of inlined calls, as tracebacks need it.

use cranelift_entity::{EntityRef, SecondaryMap};
use ingot_base::Name;
use ingot_ssa::{Func, Inline, InlineId, Loc, Site, SiteId};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::{Code, Fact, Target};

/// An inlined call of which some code is left.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct InlinedCall {
    pub(crate) id: InlineId,
    pub inline: Inline,
    /// The index of the inlined call that holds this one. It is lower than this one's.
    pub parent: Option<u32>,
    pub file: Name,
    /// The offset of an instruction whose position is that of the call.
    pub parent_pc: u32,
}

/// What a value of [`Fact::Site`] stands for.
#[derive(Clone, Copy, Debug)]
pub struct CodeSite {
    pub file: Name,
    /// An index among the [`InlinedCall`]s.
    pub inline: Option<u32>,
}

/// A call that no instruction stands for gets one at the end of the code, where it never runs.
pub(crate) fn describe(func: &Func, code: &mut Code, target: &dyn Target) -> (Vec<CodeSite>, Vec<InlinedCall>) {
    let mut indices: SecondaryMap<InlineId, Option<u32>> = SecondaryMap::new();
    indices.resize(func.inlines.len());
    for &(_, site) in code.changes(Fact::Site) {
        let mut next = func.sites[SiteId::new(site as usize)].inline;
        while let Some(id) = next.filter(|&id| indices[id].is_none()) {
            indices[id] = Some(0);
            next = func.sites[func.inlines[id].call.site].inline;
        }
    }
    let kept: Vec<InlineId> = func.inlines.keys().filter(|&id| indices[id].is_some()).collect();
    let mut offsets = if kept.is_empty() { FxHashMap::default() } else { first_offsets(func, code) };
    let mut calls = Vec::with_capacity(kept.len());
    for id in kept {
        let inline = func.inlines[id];
        let site = func.sites[inline.call.site];
        let parent_pc =
            *offsets.entry((site, inline.call.line)).or_insert_with(|| add_marker(code, inline.call, target));
        indices[id] = Some(calls.len() as u32);
        calls.push(InlinedCall {
            id,
            inline,
            parent: site.inline.and_then(|id| indices[id]),
            file: site.file,
            parent_pc,
        });
    }
    // A traceback looks up the function of the address that follows a call's.
    if calls.iter().any(|call| (call.parent_pc + target.machine().pc_unit) as usize >= code.bytes.len()) {
        target.nops(&mut code.bytes, target.machine().pc_unit as usize);
    }
    let site = |site: &Site| CodeSite { file: site.file, inline: site.inline.and_then(|id| indices[id]) };
    (func.sites.values().map(site).collect(), calls)
}

/// The offset of the first instruction on each line of each site.
fn first_offsets(func: &Func, code: &Code) -> FxHashMap<(Site, u32), u32> {
    let mut offsets = FxHashMap::with_capacity_and_hasher(code.changes(Fact::Line).len(), FxBuildHasher);
    for (range, site, line) in code.positions() {
        offsets.entry((func.sites[SiteId::from_u32(site)], line)).or_insert(range.start);
    }
    offsets
}

fn add_marker(code: &mut Code, loc: Loc, target: &dyn Target) -> u32 {
    let offset = code.bytes.len() as u32;
    for (fact, value) in [(Fact::Site, loc.site.as_u32() as i32), (Fact::Line, loc.line as i32)] {
        let changes = &mut code.facts[fact as usize];
        if changes.last().is_none_or(|last| last.1 != value) {
            changes.push((offset, value));
        }
    }
    target.nops(&mut code.bytes, target.machine().pc_unit as usize);
    offset
}
