//! Choosing among many constants: by jump table, by binary search, and for strings by length and then by bytes.

use ingot_ssa::{BlockId, BlockKind, Likely, Op, Ty, ValueId};
use ingot_types::tree::BinaryOp;

use super::Lowering;

/// Up to this many ranges are tested one after another.
const MAX_LINEAR: usize = 3;

/// A table pays from this many ranges, if it has no more than `MAX_SPREAD` entries for each.
const MIN_TABLE_RANGES: usize = 7;
const MAX_SPREAD: i128 = 10;

/// Consecutive values that lead to one block.
#[derive(Clone, Copy)]
struct Span {
    first: i128,
    last: i128,
    target: BlockId,
}

#[derive(Clone, Copy)]
struct Subject {
    value: ValueId,
    signed: bool,
    otherwise: BlockId,
}

impl Lowering<'_> {
    /// Ends the block with a jump to the first case that an integer equals.
    pub(super) fn dispatch(
        &mut self,
        value: ValueId,
        signed: bool,
        mut cases: Vec<(i128, BlockId)>,
        otherwise: BlockId,
    ) {
        cases.sort_by_key(|&(constant, _)| constant);
        cases.dedup_by_key(|&mut (constant, _)| constant);
        let mut spans: Vec<Span> = Vec::new();
        for (constant, target) in cases {
            match spans.last_mut() {
                Some(span) if span.target == target && span.last + 1 == constant => span.last = constant,
                _ => spans.push(Span { first: constant, last: constant, target }),
            }
        }
        self.search(Subject { value, signed, otherwise }, &spans);
    }

    fn search(&mut self, subject: Subject, spans: &[Span]) {
        if spans.len() <= MAX_LINEAR {
            for span in spans {
                let is_within = self.is_within(subject.value, span.first, span.last).1;
                self.jump_if(is_within, span.target, Likely::Unknown);
            }
            return self.ssa.jump(subject.otherwise);
        }
        // A few far cases, such as a lexer's beyond ASCII, do not split the table of the rest.
        let is_dense = |&count: &usize| spans[count - 1].last - spans[0].first < MAX_SPREAD * count as i128;
        if let Some(count) = (MIN_TABLE_RANGES.max(spans.len() / 2)..=spans.len()).rev().find(is_dense) {
            let (dense, far) = spans.split_at(count);
            if far.is_empty() {
                return self.jump_by_table(subject, dense, subject.otherwise);
            }
            let outside = self.ssa.block();
            self.jump_by_table(subject, dense, outside);
            self.ssa.switch_to(outside);
            return self.search(subject, far);
        }
        let (lower, upper) = spans.split_at(spans.len() / 2);
        let (pivot, in_upper) = (self.ssa.int(self.ssa.ty(subject.value), upper[0].first as i64), self.ssa.block());
        let is_lower = self.less(subject.signed, subject.value, pivot);
        self.require(is_lower, in_upper, Likely::Unknown);
        self.search(subject, lower);
        self.ssa.switch_to(in_upper);
        self.search(subject, upper);
    }

    fn jump_by_table(&mut self, subject: Subject, spans: &[Span], outside: BlockId) {
        let (first, last) = (spans[0].first, spans[spans.len() - 1].last);
        let (offset, is_within) = self.is_within(subject.value, first, last);
        self.require(is_within, outside, Likely::Unknown);
        let mut targets = vec![subject.otherwise; (last - first + 1) as usize];
        for span in spans {
            targets[(span.first - first) as usize..=(span.last - first) as usize].fill(span.target);
        }
        let index = self.resize(offset, false, Ty::word());
        self.ssa.end(BlockKind::JumpTable, &[index], &targets);
    }

    /// The distance of a value from `first`, and whether the value is in the range.
    fn is_within(&mut self, value: ValueId, first: i128, last: i128) -> (ValueId, ValueId) {
        let ty = self.ssa.ty(value);
        let start = self.ssa.int(ty, first as i64);
        if first == last {
            return (value, self.scalars_equal(value, start));
        }
        let offset = if first == 0 { value } else { self.integer_arithmetic(BinaryOp::Sub, false, value, start) };
        let width = self.ssa.int(ty, (last - first) as i64);
        (offset, self.at_most(false, offset, width))
    }

    /// Ends the block with a jump to the first case that a string equals.
    pub(super) fn dispatch_string(&mut self, text: [ValueId; 2], mut cases: Vec<(&[u8], BlockId)>, otherwise: BlockId) {
        let [bytes, len] = text;
        cases.sort_by_key(|&(text, _)| (text.len(), text));
        cases.dedup_by_key(|&mut (text, _)| text);
        self.dispatch_groups(len, bytes, &mut cases, otherwise, |text| text.len() as i128);
    }

    /// Divides the cases by a key, whose value for the subject is `value`, then searches the group that has it.
    fn dispatch_groups(
        &mut self,
        value: ValueId,
        bytes: ValueId,
        cases: &mut [(&[u8], BlockId)],
        otherwise: BlockId,
        key: impl Fn(&[u8]) -> i128,
    ) {
        cases.sort_by_key(|(text, _)| key(text));
        let groups: Vec<_> = cases.chunk_by_mut(|x, y| key(x.0) == key(y.0)).map(|it| (self.ssa.block(), it)).collect();
        self.dispatch(value, false, groups.iter().map(|(block, group)| (key(group[0].0), *block)).collect(), otherwise);
        for (block, group) in groups {
            self.ssa.switch_to(block);
            self.search_same_length(bytes, group, otherwise);
        }
    }

    fn search_same_length(&mut self, bytes: ValueId, cases: &mut [(&[u8], BlockId)], otherwise: BlockId) {
        if cases.len() <= MAX_LINEAR {
            for &(text, target) in &*cases {
                let next = self.ssa.block();
                self.require_text(bytes, text, next);
                self.ssa.jump(target);
                self.enter(next);
            }
            return self.ssa.jump(otherwise);
        }
        let variety = |position: usize| {
            let mut seen = [false; 256];
            cases.iter().filter(|(text, _)| !std::mem::replace(&mut seen[usize::from(text[position])], true)).count()
        };
        let position = (0..cases[0].0.len()).max_by_key(|&position| variety(position)).expect("the cases differ");
        let byte = self.ssa.load(Ty::I8, bytes, position as i64);
        self.dispatch_groups(byte, bytes, cases, otherwise, |text| text[position].into());
    }

    /// Ends the block with a jump through a table that some bits of `hash` index. Gives a block for each entry that
    /// any of `hashes` falls into, with their positions.
    pub(super) fn dispatch_hash(
        &mut self,
        hash: ValueId,
        hashes: &[u32],
        otherwise: BlockId,
    ) -> Vec<(BlockId, Vec<usize>)> {
        let size = 2 * hashes.len().next_power_of_two();
        let entry_of = |hash: u32, shift: u32| (hash >> shift) as usize & (size - 1);
        let filled = |shift: &u32| {
            let mut seen = vec![false; size];
            hashes.iter().filter(|&&hash| !std::mem::replace(&mut seen[entry_of(hash, *shift)], true)).count()
        };
        let shift = (0..=u32::BITS - size.ilog2()).rev().max_by_key(filled).unwrap_or(0);
        let mut entries = vec![Vec::new(); size];
        hashes.iter().enumerate().for_each(|(position, &hash)| entries[entry_of(hash, shift)].push(position));
        let targets: Vec<_> =
            entries.iter().map(|it| if it.is_empty() { otherwise } else { self.ssa.block() }).collect();

        let (hash, shift, mask) =
            (self.resize(hash, false, Ty::word()), self.ssa.int(Ty::I64, shift.into()), self.word(size as u64 - 1));
        let shifted = self.combine(Op::Rsh64Ux64.for_words(), hash, shift);
        let index = self.combine(Op::And64.for_words(), shifted, mask);
        self.ssa.end(BlockKind::JumpTable, &[index], &targets);
        targets.into_iter().zip(entries).filter(|(_, positions)| !positions.is_empty()).collect()
    }
}
