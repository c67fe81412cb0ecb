//! Puts together where each variable is, from where its quantities are and which lines they hold on.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Binding, InlineId, Part, Quantity, VariableId, Witness};
use smallvec::SmallVec;

use super::contents::Place;
use super::unoptimised::VariableSlot;
use super::{Lines, LocatedVariable, Location, Whereabouts};
use crate::InlinedCall;
use crate::emit::Program;

/// A stretch of the code in which a part of a variable or, with none, its address is known.
#[derive(Clone)]
struct Span {
    variable: VariableId,
    code: Range<u32>,
    part: Option<Part>,
    place: Whereabouts,
}

/// `places` is sorted. The variables of each inlined call come out together, in the order of the calls.
pub(crate) fn locate(
    program: Program,
    slots: &[VariableSlot],
    places: &[(Quantity, Range<u32>, Place)],
    lines: &Lines,
    calls: &[InlinedCall],
) -> Vec<LocatedVariable> {
    let debug = &program.func.debug;
    // A constant that is one of several copies would be shown in the others too.
    let mut constants = SecondaryMap::<Quantity, Option<Option<u64>>>::new();
    constants.resize(debug.quantity_count());
    for &(quantity, witness) in &debug.witnesses {
        let own = if let Witness::Constant(bits) = witness { Some(bits) } else { None };
        constants[quantity] = Some(own.filter(|_| constants[quantity].is_none_or(|other| other == own)));
    }
    let mut indices = SecondaryMap::<InlineId, Option<u32>>::with_capacity(program.func.inlines.len());
    calls.iter().zip(0..).for_each(|(call, index)| indices[call.id] = Some(index));
    let call_of =
        |variable: VariableId| debug.variables[variable].inline.map_or(Some(None), |id| indices[id].map(Some));

    let whereabouts = |place| match place {
        Place::FrameAddress(offset) => Whereabouts::FrameAddress(offset),
        Place::Frame(offset) => Whereabouts::Frame(offset),
        Place::Reg(reg) => Whereabouts::Register((program.target.machine().dwarf_number)(reg)),
    };

    let mut spans = Vec::with_capacity(2 * places.len() + slots.len());
    for &VariableSlot { variable, slot, is_indirect } in slots {
        let offset = program.plan.frame.slots[slot] - program.frame_depth();
        let place = if is_indirect { Whereabouts::Frame(offset) } else { Whereabouts::FrameAddress(offset) };
        spans.push(Span { variable, code: lines.extent(None), part: None, place });
    }
    for &Binding { variable, part, lines: ref wanted, quantity } in &debug.bindings {
        let Some(inline) = call_of(variable) else { continue };
        let extent = lines.extent(inline);
        let constant = constants[quantity].flatten().map(|bits| (extent.clone(), Whereabouts::Constant(bits)));
        let later = &places[places.partition_point(|it| (it.0, it.1.end) <= (quantity, extent.start))..];
        let own = later.iter().take_while(|it| it.0 == quantity && it.1.start < extent.end);
        for (code, place) in
            own.map(|it| (it.1.start.max(extent.start)..it.1.end.min(extent.end), whereabouts(it.2))).chain(constant)
        {
            let span = |code| Span { variable, code, part, place };
            match *wanted == Binding::ALWAYS {
                true => spans.push(span(code)),
                false => spans.extend(lines.ranges(inline, wanted.clone(), code).map(span)),
            }
        }
    }

    // The bindings are nearly in this order already, which makes the sort quick.
    spans.sort_by_key(|span| span.variable);
    let (mut located, mut rest) = (Vec::with_capacity(debug.variables.len()), &mut spans[..]);
    for (id, &variable) in &debug.variables {
        let count = rest.iter().take_while(|span| span.variable == id).count();
        let own;
        (own, rest) = rest.split_at_mut(count);
        if let Some(inline) = call_of(id).filter(|inline| inline.is_none() || count > 0) {
            located.push(LocatedVariable { variable, inline, locations: combine(own) });
        }
    }
    located.retain(|it| it.inline.is_none() || !it.locations.is_empty());
    located.sort_by_key(|variable| variable.inline);
    located
}

fn combine(spans: &mut [Span]) -> Vec<(Range<u32>, Location)> {
    spans.sort_by_key(|span| span.code.start);
    let mut locations: Vec<(Range<u32>, Location)> = Vec::with_capacity(spans.len());
    let (mut waiting, mut open, mut at) = (spans.iter().peekable(), SmallVec::<[&Span; 8]>::new(), 0);
    loop {
        while let Some(span) = waiting.next_if(|span| span.code.start <= at) {
            open.push(span);
        }
        open.retain(|span| span.code.end > at);
        let ends = open.iter().map(|span| span.code.end);
        let Some(end) = ends.chain(waiting.peek().map(|span| span.code.start)).min() else { return locations };
        match (location(&open), locations.last_mut()) {
            (None, _) => {}
            (Some(location), Some((last, same))) if last.end == at && *same == location => last.end = end,
            (Some(location), _) => locations.push((at..end, location)),
        }
        at = end;
    }
}

/// Of two spans for the same part, the one that began later counts.
fn location(open: &[&Span]) -> Option<Location> {
    if let [Span { part: Some(part), place, .. }] = open {
        return Some(Location::Parts(SmallVec::from_slice(&[(*part, *place)])));
    }
    if let Some(whole) = open.iter().rfind(|span| span.part.is_none()) {
        return Some(Location::At(whole.place));
    }
    let mut parts = SmallVec::<[(Part, Whereabouts); 3]>::new();
    for (part, place) in open.iter().filter_map(|span| Some((span.part?, span.place))) {
        match parts.iter().position(|(other, _)| other.offset >= part.offset) {
            None => parts.push((part, place)),
            Some(at) if parts[at].0.offset == part.offset => parts[at] = (part, place),
            Some(at) => parts.insert(at, (part, place)),
        }
    }
    (!parts.is_empty()).then_some(Location::Parts(parts))
}
