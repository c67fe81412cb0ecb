//! Machine code under construction: labels, branches of several lengths, relocations and per-pc facts.

use cranelift_entity::{EntityRef, entity_impl};
use rustc_hash::FxHashMap;

use crate::literals::Literals;
use crate::{Code, Fact, Reg, Reloc, RelocKind, RelocTarget, Saved};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);
entity_impl!(Label, "L");

/// A family of branch instructions. Distances count from the branch's first byte.
#[derive(Debug)]
pub struct BranchForm {
    pub short_length: u32,
    pub long_length: u32,
    /// The least and the greatest distance of the short encoding.
    pub short_reach: (i32, i32),
    /// The family that takes the place of the long encoding, on a processor that has more than two.
    pub farther: Option<&'static BranchForm>,
    /// Appends the branch. `operand` is what was given to [`Buffer::branch`], such as a condition.
    pub encode: fn(bytes: &mut Vec<u8>, operand: u32, long: bool, distance: i32),
}

/// A place in the code that stays right while gaps grow.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    bytes: u32,
    gaps: u32,
}

/// Code whose length is not yet known. It takes no room in the buffer's bytes.
struct Gap {
    at: u32,
    length: u32,
    filling: Filling,
}

enum Filling {
    Branch {
        form: &'static BranchForm,
        operand: u32,
        to: Label,
        long: bool,
    },
    /// Moves the code from here to `end` to a multiple of `align`, if it then spans fewer of them.
    Padding {
        align: u32,
        end: Label,
    },
}

/// After this many rounds every branch is made long, which bounds the time on contrived code.
const MAX_RELAXATION_ROUNDS: usize = 24;
/// One fetch more matters little to a loop that needs more than these.
const MAX_ALIGNED_FETCHES: u32 = 3;

#[derive(Default)]
pub struct Buffer {
    /// An encoder appends to these directly.
    pub bytes: Vec<u8>,
    /// How far above the stack pointer it is here, if addresses may count from it.
    pub frame_pointer: Option<i32>,
    gaps: Vec<Gap>,
    labels: Vec<Option<Position>>,
    relocs: Vec<(Position, Reloc)>,
    facts: [Vec<(Position, i32)>; Fact::COUNT],
    constants: Vec<Vec<u8>>,
    constant_indices: FxHashMap<Vec<u8>, u32>,
    jump_tables: Vec<(Position, Vec<Label>)>,
    bounded_loops: Vec<Label>,
    /// Words that instructions load from among the code, and that have no place yet.
    literals: Literals,
    /// The bytes before this are final: something refers to what follows them.
    sealed: usize,
    saved: Vec<(Position, Reg, u32)>,
    prologue_end: Position,
}

impl Buffer {
    /// Makes room for about so many instructions, each with a bookmark.
    pub(crate) fn reserve(&mut self, instructions: usize) {
        self.bytes.reserve(64 + 5 * instructions);
        self.labels.reserve(8 + 2 * instructions);
        self.gaps.reserve(instructions / 4);
        self.relocs.reserve(instructions / 4);
        self.facts[Fact::Line as usize].reserve(instructions / 2);
        self.facts[Fact::Site as usize].reserve(instructions / 4);
    }

    fn here(&self) -> Position {
        Position { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(None);
        Label::new(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.index()] = Some(self.here());
        self.seal();
    }

    /// The top of a loop within one op, which ends by itself and so needs no point of preemption.
    pub fn start_bounded_loop(&mut self) -> Label {
        let top = self.new_label();
        self.bind(top);
        self.mark_bounded(top);
        top
    }

    /// Any loop that a branch to this label closes ends by itself.
    pub(crate) fn mark_bounded(&mut self, label: Label) {
        self.bounded_loops.push(label);
    }

    /// A label for this place that nothing jumps to, and that therefore does not change the code.
    pub(crate) fn bookmark(&mut self) -> Label {
        self.labels.push(Some(self.here()));
        Label::new(self.labels.len() - 1)
    }

    /// The last `N` bytes, if the next instruction may be merged into them: no label, branch or change of a fact lies
    /// between, and they are not sealed.
    pub fn last_bytes<const N: usize>(&mut self) -> Option<&mut [u8; N]> {
        self.bytes[self.sealed..].last_chunk_mut()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.here() == Position::default()
    }

    pub(crate) fn end_prologue(&mut self) {
        self.prologue_end = self.here();
    }

    pub fn seal(&mut self) {
        self.sealed = self.bytes.len();
    }

    pub fn branch(&mut self, form: &'static BranchForm, operand: u32, to: Label) {
        let filling = Filling::Branch { form, operand, to, long: false };
        self.gaps.push(Gap { at: self.bytes.len() as u32, length: form.short_length, filling });
        self.seal();
    }

    /// Pads with instructions that do nothing, if that makes the loop from here to `end` span fewer aligned runs.
    pub fn align_loop(&mut self, align: u32, end: Label) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, length: 0, filling: Filling::Padding { align, end } });
        self.seal();
    }

    /// Relocates the field that is appended next, which should be zeros.
    pub fn reloc(&mut self, kind: RelocKind, target: RelocTarget, addend: i64) {
        self.relocs.push((self.here(), Reloc { offset: 0, kind, target, addend }));
    }

    /// Read-only data, whose size is a power of two.
    pub fn constant(&mut self, bytes: &[u8]) -> RelocTarget {
        RelocTarget::Constant(*self.constant_indices.entry(bytes.to_vec()).or_insert_with(|| {
            self.constants.push(bytes.to_vec());
            self.constants.len() as u32 - 1
        }))
    }

    /// The label of a word that holds the address of `target` plus `addend`, or just the addend.
    pub fn literal(&mut self, target: RelocTarget, addend: i64) -> Label {
        if let Some(label) = self.literals.find(target, addend) {
            return label;
        }
        let label = self.new_label();
        // A load is sized as a branch is, but closes no loop.
        self.mark_bounded(label);
        self.literals.add(label, target, addend, self.least_length());
        label
    }

    /// About how far back the first load is that waits for its literal.
    pub fn literals_age(&self) -> usize {
        self.literals.first_use().map_or(0, |first| self.least_length() - first)
    }

    /// Counts a word for each branch.
    fn least_length(&self) -> usize {
        self.bytes.len() + 4 * self.gaps.len()
    }

    /// Puts the waiting literals here, where control must not arrive.
    pub fn place_literals(&mut self) {
        for (label, target, addend) in self.literals.take() {
            self.bind(label);
            if target == RelocTarget::None {
                self.put(&(addend as u32).to_le_bytes());
            } else {
                self.reloc(RelocKind::Absolute32, target, addend);
                self.put(&[0; 4]);
            }
        }
    }

    /// A table of the labels' addresses.
    pub fn jump_table(&mut self, labels: &[Label]) -> RelocTarget {
        self.jump_tables.push((self.here(), labels.to_vec()));
        RelocTarget::JumpTable(self.jump_tables.len() as u32 - 1)
    }

    /// The last instruction has put `reg` this far below the stack pointer on entry.
    pub fn saved(&mut self, reg: Reg, depth: u32) {
        self.saved.push((self.here(), reg, depth));
    }

    pub(crate) fn get(&self, fact: Fact) -> i32 {
        self.facts[fact as usize].last().map_or(Fact::UNSET, |&(_, value)| value)
    }

    /// Gives a fact its value from here on.
    #[inline]
    pub fn set(&mut self, fact: Fact, value: i32) {
        let here = self.here();
        let changes = &mut self.facts[fact as usize];
        changes.pop_if(|&mut (position, _)| position == here);
        if changes.last().map_or(Fact::UNSET, |&(_, last)| last) != value {
            changes.push((here, value));
            self.seal();
        }
    }

    /// Chooses each branch's length and resolves everything. `nops` appends padding of a given length.
    pub fn finish(mut self, nops: impl Fn(&mut Vec<u8>, usize)) -> Code {
        let labels: Vec<Position> = self.labels.iter().map(|position| position.unwrap_or_default()).collect();
        let shifts = self.relax(&labels);
        let offset = |position: Position| position.bytes + shifts[position.gaps as usize];
        let labels: Vec<u32> = labels.into_iter().map(offset).collect();

        let mut bytes = Vec::with_capacity(offset(self.here()) as usize);
        let mut copied = 0;
        for gap in &self.gaps {
            bytes.extend_from_slice(&self.bytes[copied..gap.at as usize]);
            copied = gap.at as usize;
            let start = bytes.len();
            match gap.filling {
                Filling::Branch { form, operand, to, long } => {
                    assert!(self.labels[to.index()].is_some(), "a branch to {to}, which is not bound");
                    (form.encode)(&mut bytes, operand, long, labels[to.index()] as i32 - start as i32);
                }
                Filling::Padding { .. } => nops(&mut bytes, gap.length as usize),
            }
            debug_assert_eq!(bytes.len() - start, gap.length as usize);
        }
        bytes.extend_from_slice(&self.bytes[copied..]);

        let table = |(_, table): &(Position, Vec<Label>)| table.iter().map(|label| labels[label.index()]).collect();
        let align = |gap: &Gap| if let Filling::Padding { align, .. } = gap.filling { align } else { 0 };
        Code {
            branches: if ingot_opt::verifying() { self.branches(&shifts, &labels) } else { Vec::new() },
            align: self.gaps.iter().map(align).max().unwrap_or(0),
            relocs: self.relocs.iter().map(|&(position, reloc)| Reloc { offset: offset(position), ..reloc }).collect(),
            constants: self.constants,
            saved: self
                .saved
                .iter()
                .map(|&(position, reg, depth)| Saved { reg, offset: offset(position), depth })
                .collect(),
            prologue_end: offset(self.prologue_end),
            jump_tables: self.jump_tables.iter().map(table).collect(),
            facts: self.facts.map(|changes| resolve_changes(&changes, offset, bytes.len() as u32)),
            bytes,
            labels,
        }
    }

    fn branches(&self, shifts: &[u32], labels: &[u32]) -> Vec<(u32, u32)> {
        let direct = self.gaps.iter().zip(shifts).filter_map(|(gap, shift)| match gap.filling {
            Filling::Branch { to, .. } if !self.bounded_loops.contains(&to) => Some((gap.at + shift, to)),
            _ => None,
        });
        let indirect = self.jump_tables.iter().flat_map(|(position, table)| {
            table.iter().map(|&to| (position.bytes + shifts[position.gaps as usize], to))
        });
        direct.chain(indirect).map(|(from, to)| (from, labels[to.index()])).collect()
    }

    /// Lengthens the branches that do not reach, and returns the total length of the gaps before each.
    fn relax(&mut self, labels: &[Position]) -> Vec<u32> {
        let mut shifts = vec![0; self.gaps.len() + 1];
        for round in 0.. {
            for index in 0..self.gaps.len() {
                if let Gap { at, filling: Filling::Padding { align, end }, .. } = self.gaps[index] {
                    let end = labels[end.index()];
                    let branches: u32 = self.gaps[index + 1..end.gaps as usize].iter().map(|gap| gap.length).sum();
                    self.gaps[index].length = padding(at + shifts[index], end.bytes - at + branches, align);
                }
                shifts[index + 1] = shifts[index] + self.gaps[index].length;
            }
            let mut grew = false;
            for (gap, shift) in self.gaps.iter_mut().zip(&shifts) {
                let Filling::Branch { form, to, long: long @ false, .. } = &mut gap.filling else { continue };
                let to = labels[to.index()];
                let distance = (to.bytes + shifts[to.gaps as usize]) as i32 - (gap.at + shift) as i32;
                if round >= MAX_RELAXATION_ROUNDS || !(form.short_reach.0..=form.short_reach.1).contains(&distance) {
                    match form.farther {
                        Some(farther) => (*form, gap.length) = (farther, farther.short_length),
                        None => (*long, gap.length) = (true, form.long_length),
                    }
                    grew = true;
                }
            }
            if !grew {
                break;
            }
        }
        shifts
    }
}

fn padding(start: u32, length: u32, align: u32) -> u32 {
    let fewest = length.div_ceil(align);
    let spans_more = (start % align + length).div_ceil(align) > fewest;
    if spans_more && fewest <= MAX_ALIGNED_FETCHES { align - start % align } else { 0 }
}

/// Drops the changes that cover no byte, as those round empty padding do.
fn resolve_changes(changes: &[(Position, i32)], offset: impl Fn(Position) -> u32, end: u32) -> Vec<(u32, i32)> {
    let mut resolved: Vec<(u32, i32)> = Vec::with_capacity(changes.len());
    for &(position, value) in changes {
        let at = offset(position);
        if at == end {
            break;
        }
        resolved.pop_if(|&mut (last, _)| last == at);
        if resolved.last().map_or(Fact::UNSET, |&(_, last)| last) != value {
            resolved.push((at, value));
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::padding;

    #[test]
    fn a_loop_moves_only_if_that_saves_a_fetch() {
        let loops = [(40, 24), (40, 25), (64, 64), (10, 118), (10, 119), (60, 200)];
        assert_eq!(loops.map(|(start, length)| padding(start, length, 64)), [0, 24, 0, 0, 54, 0]);
    }
}
