//! Puts together where each variable is, from where its quantities are and which lines they hold on.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ingot_ssa::{Binding, Part, Quantity, VariableId, Witness};
use smallvec::SmallVec;

use super::contents::Place;
use super::unoptimised::VariableSlot;
use super::{Lines, LocatedVariable, Location, Whereabouts};
use crate::InlinedCall;
use crate::emit::Program;

/// A stretch of the code in which a part of a variable or, with none, its address is known.
#[derive(Clone)]
struct Span {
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
    let mut constants = SecondaryMap::<Quantity, Option<Option<u64>>>::with_capacity(debug.quantity_count());
    for &(quantity, witness) in &debug.witnesses {
        let own = if let Witness::Constant(bits) = witness { Some(bits) } else { None };
        constants[quantity] = Some(own.filter(|_| constants[quantity].is_none_or(|other| other == own)));
    }
    let call_of = |variable: VariableId| match debug.variables[variable].inline {
        None => Some(None),
        Some(id) => calls.binary_search_by_key(&id, |call| call.id).ok().map(|index| Some(index as u32)),
    };

    let whereabouts = |place| match place {
        Place::FrameAddress(offset) => Whereabouts::FrameAddress(offset),
        Place::Frame(offset) => Whereabouts::Frame(offset),
        Place::Reg(reg) => Whereabouts::Register((program.target.machine().dwarf_number)(reg)),
    };

    let mut spans = SecondaryMap::<VariableId, Vec<Span>>::with_capacity(debug.variables.len());
    for &VariableSlot { variable, slot, is_indirect } in slots {
        let offset = program.plan.frame.slots[slot] - program.frame_depth();
        let place = if is_indirect { Whereabouts::Frame(offset) } else { Whereabouts::FrameAddress(offset) };
        spans[variable].push(Span { code: lines.extent(None), part: None, place });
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
            let span = |code| Span { code, part, place };
            match *wanted == Binding::ALWAYS {
                true => spans[variable].push(span(code)),
                false => spans[variable].extend(lines.ranges(inline, wanted.clone(), code).into_iter().map(span)),
            }
        }
    }

    let located = debug.variables.iter().filter_map(|(id, &variable)| {
        Some(LocatedVariable { variable, inline: call_of(id)?, locations: combine(&mut spans[id]) })
    });
    let mut located: Vec<_> = located.filter(|it| it.inline.is_none() || !it.locations.is_empty()).collect();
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
    let mut parts: SmallVec<[_; 3]> = open.iter().rev().filter_map(|span| Some((span.part?, span.place))).collect();
    parts.sort_by_key(|(part, _)| part.offset);
    parts.dedup_by_key(|(part, _)| part.offset);
    (!parts.is_empty()).then_some(Location::Parts(parts))
}
