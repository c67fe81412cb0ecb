//! The flows that stores and copies add.

use cranelift_entity::EntityRef;
use ingot_ssa::{Op, ValueId};

use super::flows::{Flow, Source};
use super::graph::Builder;
use super::{Fields, MAX_DOUBTFUL_OBJECT, Sink};

/// Each costs a walk, so a function with more takes the further stores into its callers' objects for stores anywhere.
const MAX_SINKS_WITH_FIELDS: usize = 12;

impl Builder<'_, '_> {
    /// `op` stores `source` in one of `fields` behind `address`.
    pub fn store(&mut self, op: ValueId, address: ValueId, fields: Fields, source: Source) {
        let stored = &self.func[self.base(ValueId::new(source.from.index()))];
        if source.loads == 0 && stored.op == Op::SelectN && self.burdens_recursion(stored.args[0], MAX_DOUBTFUL_OBJECT)
        {
            self.graph.too_large.push(stored.args[0]);
        }
        let (base, fields) = (self.base(address), fields.moved_by(self.offset(address)));
        let index = self.func[base].aux_int as u32;
        let is_told_apart = !self.graph.mixes_all && self.graph.sinks.len() < MAX_SINKS_WITH_FIELDS;
        let outer = if is_told_apart { fields } else { Fields::ALL };
        let holder = match (self.object_at(base), self.func[base].op) {
            (Some(contents), _) => contents,
            (None, Op::Arg) if self.is_pointer(base) => self.graph.sink(Sink::Param(index, outer)),
            (None, Op::Capture) if self.is_pointer(base) => self.graph.sink(Sink::Capture(index, outer)),
            _ => return self.leak_to_heap(op, source),
        };
        self.graph.add_flow(holder, Flow::Into(fields, source));
    }

    pub fn store_pointer(&mut self, store: ValueId) {
        let (address, pointer) = (self.func[store].args[0], self.func[store].args[1]);
        let origin = &self.func[self.base(pointer)];
        if origin.op != Op::Load || !self.moves_within_alias(address, origin.args[0]) {
            self.store(store, address, Fields::FIRST, Source::new(pointer, 0));
        }
    }

    pub fn copy_block(&mut self, copy: ValueId) {
        let (to, from) = (self.func[copy].args[0], self.func[copy].args[1]);
        let fields = Fields::within(self.func[copy].aux_int as u64);
        let source = Source::behind(from, fields);
        if let Some(contents) = self.object_at(self.base(to)) {
            self.graph.add_flow(contents, Flow::Block(fields.moved_by(self.offset(to)), source));
        } else if !self.moves_within_alias(to, from) {
            self.store(copy, to, fields, source);
        }
    }

    /// Moving a pointer about inside one object, as `b.buf = b.buf[n:]` and a swap do, makes nothing live longer. Says
    /// whether this is such a move, in an object that is not known. It mixes the object unless the field is the same.
    fn moves_within_alias(&mut self, to: ValueId, from: ValueId) -> bool {
        const DEPTH: u32 = 6;
        if !self.are_equal(self.base(to), self.base(from), DEPTH) || self.object_at(self.base(to)).is_some() {
            return false;
        }
        if !self.are_equal(to, from, DEPTH) {
            self.graph.mixing.push(Source::new(to, 0));
        }
        true
    }

    /// How far `address` is from its base, if that is constant.
    fn offset(&self, mut address: ValueId) -> Option<i64> {
        let mut offset = 0i64;
        loop {
            match self.func[address].op {
                Op::OffPtr => offset = offset.checked_add(self.func[address].aux_int)?,
                Op::Copy => {}
                Op::AddPtr => return None,
                _ => return Some(offset),
            }
            address = self.func[address].args[0];
        }
    }

    /// Equal expressions have not been shared yet.
    fn are_equal(&self, first: ValueId, second: ValueId, depth: u32) -> bool {
        let (first, second) = (self.func.resolve(first), self.func.resolve(second));
        let (x, y) = (&self.func[first], &self.func[second]);
        first == second
            || depth > 0
                && matches!(
                    x.op,
                    Op::Load | Op::OffPtr | Op::AddPtr | Op::Addr | Op::Const64 | Op::Mul64 | Op::Lsh64x64
                )
                && (x.op, x.aux_int, x.aux) == (y.op, y.aux_int, y.aux)
                && x.args.iter().zip(&y.args).all(|(&x, &y)| self.are_equal(x, y, depth - 1))
    }
}
