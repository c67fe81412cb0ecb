//! Cuts each object into fields, or rejects it.
//!
//! Loads and stores give the first fields. A copy then ties its two sides together: the source must have each field of
//! the destination, and all the bytes that it copies if the destination stays in memory.

use ingot_ssa::{BlockId, Func, Layout, Op, Ty, ValueId, word_size};

use super::{Field, Object, ObjectId, Objects};
use crate::edit::may_misalign_floats;
use crate::edit::reinterpretation;

const MAX_FIELDS: usize = 48;
/// A copy to memory becomes this many stores at most.
const MAX_STORES: usize = 16;
/// The same if the fields were copied in from memory too, so that nothing but wide moves would be lost.
const MAX_RELAYED: usize = 6;

impl Field {
    fn end(self) -> u64 {
        self.offset + self.ty.size()
    }
}

impl Object {
    /// The indices of the fields that overlap `size` bytes at `offset`.
    pub(super) fn fields_in(&self, offset: u64, size: u64) -> std::ops::Range<usize> {
        let first = self.fields.partition_point(|field| field.end() <= offset);
        first..first + self.fields[first..].partition_point(|field| field.offset < offset + size && size != 0)
    }

    /// Adds a field if its bytes are free.
    fn offer(&mut self, field: Field) -> bool {
        let overlap = self.fields_in(field.offset, field.ty.size());
        let fits = overlap.is_empty() && field.end() <= self.layout.size && self.fields.len() < MAX_FIELDS;
        if fits {
            self.fields.insert(overlap.start, field);
        }
        fits
    }

    /// Makes sure of a field here whose type `suits`, or rejects the object. Says whether anything changed.
    fn demand(&mut self, wanted: Field, suits: impl Fn(Ty) -> bool) -> bool {
        if self.rejected {
            return false;
        }
        if let [field] = self.fields[self.fields_in(wanted.offset, wanted.ty.size())]
            && field.offset == wanted.offset
            && suits(field.ty)
        {
            return false;
        }
        self.rejected = !self.offer(wanted);
        true
    }

    fn read(&mut self, field: Field) -> bool {
        // A pointer that is read as a number is kept as a pointer until then.
        let is_pointer = !field.ty.is_address() && self.layout.has_pointer_at(field.offset);
        let kept = if is_pointer { Field { ty: Ty::Ptr, ..field } } else { field };
        if reinterpretation(kept.ty, field.ty).is_none() {
            return !std::mem::replace(&mut self.rejected, true);
        }
        self.demand(kept, |stored| reinterpretation(stored, field.ty).is_some())
    }

    /// Gives a field to every byte of a copy to memory. Its pointers must be copied as pointers.
    fn cover(&mut self, start: u64, layout: Layout, limit: usize) -> bool {
        let before = self.fields.len();
        if layout.size > limit as u64 * word_size() {
            self.rejected = true;
            return true;
        }
        layout.each_pointer(start, &mut |offset| _ = self.demand(Field { offset, ty: Ty::Ptr }, Ty::is_address));
        let (mut offset, end) = (start, start + layout.size);
        while offset < end && !self.rejected {
            let next = self.fields[self.fields_in(offset, end - offset)].first().copied();
            match next {
                Some(field) if field.offset <= offset => offset = field.end(),
                _ => {
                    let room = next.map_or(end, |field| field.offset) - offset;
                    let mut types = [Ty::I64, Ty::I32, Ty::I16].into_iter();
                    let ty = types
                        .find(|ty| ty.size() <= room.min(word_size()) && offset % ty.size() == 0)
                        .unwrap_or(Ty::I8);
                    self.rejected = !self.offer(Field { offset, ty });
                }
            }
        }
        self.rejected |= self.fields_in(start, layout.size).len() > limit;
        self.rejected || self.fields.len() != before
    }

    /// The fields inside a range, with offsets from its start.
    fn slice(&self, start: u64, size: u64) -> Vec<Field> {
        let inside = self.fields[self.fields_in(start, size)].iter().filter(|field| field.offset >= start);
        inside.map(|field| Field { offset: field.offset - start, ty: field.ty }).collect()
    }

    fn is_cut_by(&self, start: u64, size: u64) -> bool {
        let mut overlapping = self.fields[self.fields_in(start, size)].iter();
        start + size > self.layout.size || overlapping.any(|field| field.offset < start || field.end() > start + size)
    }
}

pub(super) fn choose(func: &Func, order: &[BlockId], objects: &mut Objects) {
    let accesses = || order.iter().flat_map(|&block| &func[block].values).map(|&value| &func[value]);
    for store in accesses().filter(|value| value.op == Op::Store) {
        if let Some((object, offset)) = objects.place(store.args[0]) {
            let ty = func[store.args[1]].ty;
            objects.all[object].demand(Field { offset, ty }, |stored| stored == ty);
        }
    }
    for value in accesses().filter(|value| matches!(value.op, Op::Load | Op::Move)) {
        let Some((object, offset)) = objects.place(value.args[0]) else { continue };
        if value.op == Op::Load {
            objects.all[object].read(Field { offset, ty: value.ty });
        } else if let Some((source, start)) = objects.place(value.args[1]) {
            // Taking over the source's fields keeps the destination from covering them with words of its own.
            for field in objects.all[source].slice(start, value.aux_int as u64) {
                objects.all[object].offer(Field { offset: offset + field.offset, ..field });
            }
        }
    }
    let mut pending: Vec<ObjectId> = objects.all.keys().collect();
    while let Some(object) = pending.pop() {
        for index in 0..objects.all[object].bulk_ops.len() {
            let bulk_op = objects.all[object].bulk_ops[index];
            reconcile(func, objects, bulk_op, &mut pending);
        }
    }
}

/// Makes the objects that a copy or a clearing touches fit it, and queues those that change.
fn reconcile(func: &Func, objects: &mut Objects, bulk_op: ValueId, pending: &mut Vec<ObjectId>) {
    let (value, size) = (&func[bulk_op], func[bulk_op].aux_int as u64);
    let misaligns = |object: &Object, start| {
        may_misalign_floats(value) && object.slice(start, size).iter().any(|field| field.ty.is_float())
    };
    for &address in &value.args {
        if let Some((object, start)) = objects.place(address)
            && (objects.all[object].is_cut_by(start, size) || misaligns(&objects.all[object], start))
        {
            objects.all[object].rejected = true;
            pending.push(object);
        }
    }
    let Some((source, start)) = objects.place(value.args[1]) else { return };
    let changed = match objects.place(value.args[0]) {
        Some((destination, offset)) => {
            objects.all[destination].slice(offset, size).into_iter().fold(false, |changed, field| {
                objects.all[source].read(Field { offset: start + field.offset, ..field }) | changed
            })
        }
        None => {
            let fills_source = |&other: &ValueId| {
                func[other].op == Op::Move && func[other].aux_int as u64 == size && {
                    objects.place(func[other].args[1]).is_none()
                }
            };
            let is_relayed = objects.all[source].bulk_ops.iter().take(MAX_STORES).any(fills_source);
            let layout = value.aux.layout().expect("a copy has a layout");
            objects.all[source].cover(start, layout, if is_relayed { MAX_RELAYED } else { MAX_STORES })
        }
    };
    if changed {
        pending.push(source);
    }
}
