//! Replaces the accesses to split objects by reads and assignments of variables.

use ingot_ssa::{Args, BlockId, Builder, Editor, Func, Op, Ty, ValueId, Var, Variables};

use super::{Field, Object, ObjectId, Objects};
use crate::edit::{add_to_entry, drop_check, reinterpret, skip_effect};

pub(super) fn split(func: &mut Func, order: &[BlockId], objects: &Objects) {
    let mut variables = Variables::with_frame();
    let declare = |object: &Object| object.fields.iter().map(|field| variables.declare(field.ty)).collect();
    let of_fields = objects.all.values().map(declare).collect();
    let mut splitter = Splitter { objects, of_fields, variables, zeros: Vec::new() };
    for &block in order {
        let values = std::mem::take(&mut func[block].values);
        func[block].values.reserve(values.len());
        for value in values {
            splitter.rewrite(&mut Editor::for_value(func, value), value);
            func[block].values.push(value);
        }
    }
    add_to_entry(func, splitter.zeros);
    splitter.variables.finish(func);
}

struct Splitter<'a> {
    objects: &'a Objects,
    /// By object, then by field.
    of_fields: Vec<Vec<Var>>,
    variables: Variables,
    /// The zero of each type that has been needed. They go in the entry.
    zeros: Vec<ValueId>,
}

impl Splitter<'_> {
    /// The fields in a range of an object, with offsets from the start of the range.
    fn fields(&self, (id, start): (ObjectId, u64), size: u64) -> Vec<(Field, Var)> {
        let object = &self.objects.all[id];
        let describe = |index: usize| {
            let field = object.fields[index];
            (Field { offset: field.offset - start, ..field }, self.of_fields[id.as_u32() as usize][index])
        };
        object.fields_in(start, size).map(describe).collect()
    }

    fn field_at(&self, (id, offset): (ObjectId, u64)) -> (Field, Var) {
        let index = self.objects.all[id].fields_in(offset, 1).start;
        (self.objects.all[id].fields[index], self.of_fields[id.as_u32() as usize][index])
    }

    fn rewrite(&mut self, at: &mut Editor, id: ValueId) {
        let value = &at.func[id];
        let place = |index: usize| self.objects.place(value.args[index]);
        match value.op {
            // Dead code drops the object once its address is unused.
            Op::SelectN if let Some(place) = self.objects.place(id) => {
                self.clear(at, place, self.objects.all[place.0].layout.size);
            }
            Op::Zero if let Some(place) = place(0) => {
                self.clear(at, place, at.func[id].aux_int as u64);
                skip_effect(at.func, id);
            }
            Op::Load if let Some(place) = place(0) => {
                let (ty, memory) = (value.ty, value.last_arg());
                let loaded = self.read(at, place, ty, memory);
                at.func.replace(id, loaded);
            }
            Op::Store if let Some(place) = place(0) => {
                self.variables.assign(at.block, self.field_at(place).1, value.args[1]);
                skip_effect(at.func, id);
            }
            Op::Move if let Some(to) = place(0) => self.copy_in(at, id, to),
            Op::Move if let Some(from) = place(1) => self.copy_out(at, id, from),
            Op::NilCheck if place(0).is_some() => drop_check(at.func, id),
            _ => {}
        }
    }

    fn read(&mut self, at: &mut Editor, place: (ObjectId, u64), ty: Ty, memory: ValueId) -> ValueId {
        let (field, variable) = self.field_at(place);
        let stored = self.variables.read(at.func, at.block, variable);
        reinterpret(at, stored, field.ty, ty, memory)
    }

    fn clear(&mut self, at: &mut Editor, place: (ObjectId, u64), size: u64) {
        for (field, variable) in self.fields(place, size) {
            let known = self.zeros.iter().copied().find(|&zero| at.func[zero].ty == field.ty);
            let zero = known.unwrap_or_else(|| {
                let (entry, loc) = (at.func.entry(), at.func.loc);
                *self.zeros.push_mut(at.func.new_value(entry, loc, Builder::constant_op(field.ty), field.ty, &[]))
            });
            self.variables.assign(at.block, variable, zero);
        }
    }

    fn copy_in(&mut self, at: &mut Editor, copy: ValueId, to: (ObjectId, u64)) {
        let (from, memory) = (at.func[copy].args[1], at.func[copy].last_arg());
        let fields = self.fields(to, at.func[copy].aux_int as u64);
        let fetch = |&(field, _): &(Field, Var)| match self.objects.place(from) {
            Some((source, start)) => self.read(at, (source, start + field.offset), field.ty, memory),
            None => {
                let address = at.offset(from, field.offset);
                at.op(Op::Load, field.ty, &[address, memory])
            }
        };
        let values: Args = fields.iter().map(fetch).collect();
        for ((_, variable), value) in fields.into_iter().zip(values) {
            self.variables.assign(at.block, variable, value);
        }
        skip_effect(at.func, copy);
    }

    fn copy_out(&mut self, at: &mut Editor, copy: ValueId, from: (ObjectId, u64)) {
        let to = at.func[copy].args[0];
        at.stand_at(copy);
        for (field, variable) in self.fields(from, at.func[copy].aux_int as u64) {
            let value = self.variables.read(at.func, at.block, variable);
            at.store(to, field.offset, value);
        }
        at.func.replace(copy, at.memory);
    }
}
