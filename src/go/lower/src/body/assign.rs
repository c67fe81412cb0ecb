//! Assignments.

use ingot_base::Pos;
use ingot_runtime::Runtime;
use ingot_ssa::word_size;
use ingot_types::Kind;
use ingot_types::tree::{BinaryOp, Builtin, Expr, ExprKind, Local, Place, Values};

use super::Lowering;
use super::append::{Appendee, nests_in_elements};
use super::emit::is_string;
use super::expr::Operands;
use super::operand::{Home, Operand};
use super::walk::is_same;

/// Larger arrays that may overlap are copied by the runtime, and smaller ones through a temporary.
const MAX_STAGED_BYTES: u64 = 128;

impl<'a> Lowering<'a> {
    pub(super) fn assign(&mut self, places: &'a [Place], values: &'a Values, pos: Pos) {
        match (places, &values.exprs[..]) {
            ([Place::Define(local)], [value]) => self.define_from(*local, value),
            ([Place::Expr(place)], [value]) => self.assign_one(place, value, pos),
            _ => self.assign_several(places, values, pos),
        }
    }

    fn define_from(&mut self, local: Local, value: &'a Expr) {
        if matches!(value.kind, ExprKind::StructLit(_) | ExprKind::ArrayLit(_)) && self.is_in_memory(local) {
            self.hoist_operands(value);
            let address = self.allocate_variable(local);
            self.initialize(address, value);
            self.keep_for_benchmark(&self.variables[&local].clone());
            return self.show(local);
        }
        let value = self.evaluate(value);
        self.define(local, value);
    }

    fn assign_one(&mut self, place: &'a Expr, value: &'a Expr, pos: Pos) {
        self.hoist_place(place);
        let appended = match &value.kind {
            ExprKind::Builtin(Builtin::Append | Builtin::AppendSlice, args) => args.exprs.first(),
            _ => None,
        };
        let appended = appended.filter(|slice| is_same(place, slice));
        if let Some(slice) = appended {
            self.read_appended_entry(place);
            self.read_appended_entry(slice);
        }
        match &value.kind {
            ExprKind::Builtin(builtin, args)
                if appended.is_some()
                    && args.exprs.len() > 1
                    && self.is_stored(place)
                    && !nests_in_elements(self.ty(place)) =>
            {
                self.hoist_operands(value);
                match builtin {
                    Builtin::Append => self.append(Appendee::InPlace(place), &args.exprs[1..], value.pos),
                    _ => self.append_slice(Appendee::InPlace(place), &args.exprs[1], value.pos),
                };
                return;
            }
            // Only the length changes, which needs no write barrier.
            ExprKind::Slice(slice)
                if slice.low.is_none()
                    && slice.max.is_none()
                    && is_same(place, &slice.base)
                    && self.is_stored(place)
                    && self.map_operands(place).is_none() =>
            {
                let len = self.evaluate(value).parts()[1];
                let header = self.locate(place);
                let header = self.address_of_value(&header);
                return self.ssa.store(header, word_size() as i64, len);
            }
            _ if self.is_header_data(place) => {
                self.hoist(value);
                let pointer = self.header_pointer(value);
                return self.assign_to(place, &pointer, pos);
            }
            _ => {}
        }
        let mut result = self.evaluate(value);
        let may_overlap = self.may_overlap(place, value);
        if may_overlap && result.ty.size() > MAX_STAGED_BYTES {
            let target = self.locate(place);
            return self.move_overlapping(&target, &result);
        }
        if may_overlap || self.map_operands(place).is_some() {
            result = self.snapshot(result);
        }
        self.assign_to(place, &result, pos);
    }

    /// Arrays that were made from slices can overlap in any way. Other values are the same or apart.
    fn may_overlap(&self, place: &Expr, mut value: &Expr) -> bool {
        while let ExprKind::Convert(operand) = &value.kind {
            value = operand;
        }
        matches!((&place.kind, self.ty(place).shape()), (ExprKind::Deref(_), Kind::Array(..)))
            && (matches!(value.kind, ExprKind::Deref(_)) || matches!(self.ty(value).shape(), Kind::Slice(_)))
    }

    fn move_overlapping(&mut self, target: &Operand, source: &Operand) {
        let (to, from) = (self.address_of_value(target), self.address_of_value(source));
        if source.ty.has_pointers() {
            let descriptor = self.descriptor(source.ty);
            self.runtime(Runtime::TypedMove, &[descriptor, to, from]);
        } else {
            let size = self.word(source.ty.size());
            self.runtime(Runtime::MemMove, &[to, from, size]);
        }
    }

    /// Whether an assignable expression is in memory.
    fn is_stored(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Local(local) => matches!(self.variables[local].home, Home::Memory(..)),
            ExprKind::Field { base, .. } => self.is_stored(base),
            ExprKind::Index { base, .. } if matches!(self.ty(base).shape(), Kind::Array(..)) => self.is_stored(base),
            _ => true,
        }
    }

    /// All operands on both sides are evaluated before the first assignment, which may change them.
    fn assign_several(&mut self, places: &'a [Place], values: &'a Values, pos: Pos) {
        let existing = || places.iter().filter_map(|place| if let Place::Expr(it) = place { Some(it) } else { None });
        let is_header = |this: &Self, place: &Place| matches!(place, Place::Expr(it) if this.is_header_data(it));
        existing().for_each(|place| self.hoist_place(place));
        self.spread(values);
        for (place, value) in places.iter().zip(&values.exprs) {
            self.hoist(value);
            if is_header(self, place) && self.is_returned_address(value) {
                let pointer = self.header_pointer(value);
                self.ready.insert(value, pointer);
            }
        }
        existing().for_each(|place| self.prepare_operands(place));
        let mut results = Operands::new();
        let mut follows_assignment = false;
        for (place, value) in places.iter().zip(&values.exprs) {
            let result = if is_header(self, place) { self.header_pointer(value) } else { self.value(value) };
            let may_change = follows_assignment
                || matches!(place, Place::Expr(it) if self.map_operands(it).is_some() || self.may_overlap(it, value));
            results.push(if may_change { self.snapshot(result) } else { result });
            follows_assignment |= matches!(place, Place::Expr(_));
        }
        for (place, result) in places.iter().zip(results) {
            match place {
                Place::Blank => {
                    self.discard(&result);
                    self.keep_for_benchmark(&result);
                }
                Place::Define(local) => self.define(*local, result),
                Place::Expr(place) => self.assign_to(place, &result, pos),
            }
        }
    }

    /// Evaluates what decides which variable a place is, and leaves the checks for the assignment itself.
    fn prepare_operands(&mut self, place: &'a Expr) {
        match &place.kind {
            ExprKind::Field { base, .. } => self.prepare_operands(base),
            ExprKind::Deref(pointer) => self.prepare(pointer),
            ExprKind::Index { base, index } => {
                match self.ty(base).shape() {
                    Kind::Array(..) => self.prepare_operands(base),
                    _ => self.prepare(base),
                }
                self.prepare(index);
            }
            _ => {}
        }
    }

    fn assign_to(&mut self, place: &'a Expr, value: &Operand, pos: Pos) {
        let target = self.locate_target(place);
        if !matches!(place.kind, ExprKind::Deref(_) | ExprKind::Field { .. }) {
            self.ssa.set_pos(pos);
        }
        self.write(&target, value);
    }

    /// As `locate`, but adds the entry to a map.
    pub(super) fn locate_target(&mut self, place: &'a Expr) -> Operand {
        let Some((map, key)) = self.map_operands(place) else { return self.locate(place) };
        let (map, key) = (self.value(map), self.value(key));
        self.ssa.set_pos(place.pos);
        self.map_entry(&map, &key)
    }

    pub(super) fn map_operands<'e>(&self, place: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
        match &place.kind {
            ExprKind::Index { base, index } if matches!(self.ty(base).shape(), Kind::Map(..)) => Some((base, index)),
            _ => None,
        }
    }

    pub(super) fn update(&mut self, place: &'a Expr, op: BinaryOp, value: &'a Expr, pos: Pos) {
        self.hoist_place(place);
        self.hoist(value);
        if self.is_header_data(place) {
            return self.update_header_data(place, op, value, pos);
        }
        if is_string(self.ty(place)) {
            let suffixes = self.concatenated_operands(value);
            let target = self.locate_target(place);
            let strings: Vec<_> = [self.read(&target).split()].into_iter().chain(suffixes).collect();
            self.ssa.set_pos(pos);
            let result = self.concatenate(target.ty, &strings);
            return self.write(&target, &result);
        }
        // An operation that panics must leave no new entry in a map.
        let may_panic = matches!(op, BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr);
        if may_panic && let Some((map, key)) = self.map_operands(place) {
            let (map_value, key_value) = (self.value(map), self.value(key));
            let kept = [(std::ptr::from_ref(map), map_value), (std::ptr::from_ref(key), key_value)];
            self.ready.extend(kept.clone());
            let (old, operand) = (self.value(place), self.value(value));
            self.ready.extend(kept);
            self.ssa.set_pos(pos);
            let result = self.arithmetic(op, &old, &operand);
            return self.assign_to(place, &result, pos);
        }
        if self.map_operands(place).is_some() {
            self.prepare(value);
        }
        let target = self.locate_target(place);
        let (old, operand) = (self.read(&target), self.value(value));
        self.ssa.set_pos(pos);
        let result = self.arithmetic(op, &old, &operand);
        self.write(&target, &result);
    }
}
