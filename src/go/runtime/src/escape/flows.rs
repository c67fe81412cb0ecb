//! The edges of the graph: what is copied, and into which fields.

use ingot_ssa::{Layout, ValueId};

use super::graph::Node;
use super::{Fields, Reach};

/// What is copied: `from`'s pointers after this many loads, or with [`ADDRESS`] its address.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub from: Node,
    pub loads: i16,
    /// As in a [`Reach`].
    pub fields: Fields,
}

pub(super) const ADDRESS: i16 = -1;

/// More loads than this count as this many, which errs on the side of escaping.
const MAX_LOADS: i16 = 16;

impl Source {
    pub fn new(from: impl Into<Node>, loads: i16) -> Source {
        Source { from: from.into(), loads, fields: Fields::ALL }
    }

    /// The pointers in these fields behind `address`.
    pub fn behind(address: impl Into<Node>, fields: Fields) -> Source {
        Source { from: address.into(), loads: 1, fields }
    }

    /// An argument or a result, with its layout if it is passed in memory.
    pub fn passed(value: ValueId, layout: Option<Layout>) -> Source {
        layout.map_or(Source::new(value, 0), |layout| Source::behind(value, Fields::within(layout.size)))
    }

    /// What a callee reaches from a parameter that has this source.
    pub fn then(self, reach: Reach) -> Source {
        let fields = if reach.fields == Fields::ALL { self.fields } else { reach.fields };
        Source { from: self.from, loads: self.loads + i16::from(reach.loads), fields }
    }

    /// An address leads to all the contents.
    pub fn reach(self) -> Reach {
        Reach { loads: self.loads.clamp(0, MAX_LOADS) as u8, fields: self.fields }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Flow {
    /// Into these fields, if it is into an object's contents. What lies behind the pointer is no longer told apart.
    Into(Fields, Source),
    /// The pointer is this many bytes past the source.
    Offset(Source, i32),
    /// These adjacent fields are a copy of the memory at the source, word for word.
    Block(Fields, Source),
}

impl Flow {
    /// What `reach` of the node that this flows into takes in of the source, if anything.
    pub fn back(self, reach: Reach) -> Option<Source> {
        let (source, fields) = match self {
            Flow::Into(filled, _) | Flow::Block(filled, _) if !filled.meets(reach.fields) => return None,
            Flow::Into(_, source) => (source, source.fields),
            Flow::Offset(source, offset) => (source, reach.fields.moved_by(Some(offset.into()))),
            Flow::Block(filled, source) => (source, reach.fields.copied_from(filled).unwrap_or(source.fields)),
        };
        Some(Source { from: source.from, loads: source.loads + i16::from(reach.loads), fields })
    }
}
