//! Which parts of the two functions probably correspond. A wrong hint can cost a proof, but never give one.

use cranelift_entity::{EntitySet, SecondaryMap};
use ingot_base::Pos;
use rustc_hash::FxHashMap;

use crate::program::{Action, Exit, Instruction, Label, Program, Side};

pub struct Hints {
    /// The blocks at which a side waits for other paths: those that are joins on either side.
    pub meetings: [EntitySet<Label>; 2],
    /// For the headers of the first function's loops.
    pub partners: SecondaryMap<Label, Option<Label>>,
    /// How many branches, and how many checks, each side has at a position.
    branches: FxHashMap<Pos, [u32; 2]>,
    checks: FxHashMap<Pos, [u32; 2]>,
    /// The second function has no op whose result may be unspecified for a broken promise.
    pub settles_promises: bool,
}

fn is_live(program: &Program, label: Label) -> bool {
    program.blocks.get(label).is_some_and(|block| block.predecessors > 0 && block.origin.is_some())
}

impl Hints {
    pub fn new(programs: &[Program; 2]) -> Hints {
        let (mut meetings, mut branches, mut checks) =
            <([EntitySet<_>; 2], FxHashMap<_, [u32; 2]>, FxHashMap<_, [u32; 2]>)>::default();
        for side in Side::BOTH {
            for (label, block) in &programs[side].blocks {
                if block.predecessors > 1 {
                    meetings[side].insert(label);
                    meetings[side.other()]
                        .extend(Some(label).filter(|&it| programs.iter().all(|program| is_live(program, it))));
                }
                if matches!(block.exit, Exit::Branch(..)) {
                    branches.entry(block.pos).or_default()[side] += 1;
                }
                for check in block.instructions.iter().filter(|it| matches!(it.action, Action::Check(..))) {
                    checks.entry(check.pos).or_default()[side] += 1;
                }
            }
        }
        let is_speculable =
            |it: &Instruction| matches!(it.action, Action::Compute(meaning, _) if meaning.may_be_speculated());
        let settles_promises = !programs[Side::After].instructions().any(is_speculable);
        Hints { meetings, partners: pair_loops(programs), branches, checks, settles_promises }
    }

    /// Whether the other side lacks some branch at this position.
    pub fn is_lone_branch(&self, side: Side, pos: Pos) -> bool {
        self.branches.get(&pos).is_some_and(|counts| counts[side] > counts[side.other()])
    }

    /// Whether the first function has no branch at this position.
    pub fn is_new_branch(&self, pos: Pos) -> bool {
        self.branches.get(&pos).is_some_and(|counts| counts[Side::Before] == 0)
    }

    /// Whether the second function lacks this check of the first.
    pub fn is_dropped(&self, programs: &[Program; 2], check: &Instruction) -> bool {
        self.checks.get(&check.pos).is_some_and(|[before, after]| before > after)
            && counterpart(&programs[Side::After], check).is_none_or(|it| !matches!(it.action, Action::Check(..)))
    }

    pub fn is_paired(&self, side: Side, header: Label) -> bool {
        match side {
            Side::Before => self.partners[header].is_some(),
            Side::After => self.partners.values().any(|&partner| partner == Some(header)),
        }
    }
}

/// What gives the same register in the other function, if that is one of the function's own values.
pub fn counterpart<'a>(other: &'a Program, instruction: &Instruction) -> Option<&'a Instruction> {
    let register = instruction.results.first().filter(|register| register.as_u32() < other.own_registers)?;
    other.definition(*register).filter(|it| it.pos.file == instruction.pos.file)
}

pub fn is_new_block(programs: &[Program; 2], label: Label) -> bool {
    !is_live(&programs[Side::Before], label)
}

/// By number, then in order among those of one position, and then in order among the rest.
fn pair_loops(programs: &[Program; 2]) -> SecondaryMap<Label, Option<Label>> {
    let mut headers = programs.each_ref().map(|program| {
        let mut headers = Vec::from_iter(program.blocks.keys().filter(|&label| program.is_header(label)));
        headers.sort_by_key(|&label| program.blocks[label].rank);
        headers
    });
    let mut partners = SecondaryMap::new();
    for exactness in (0..3).rev() {
        let key = |side: Side, label: Label| {
            let block = &programs[side].blocks[label];
            ((exactness > 0).then_some(block.pos), (exactness > 1).then_some(label))
        };
        for header in headers[Side::Before].clone() {
            let wanted = key(Side::Before, header);
            let groups = Side::BOTH
                .map(|side| Vec::from_iter(headers[side].iter().copied().filter(|&it| key(side, it) == wanted)));
            if groups[Side::Before].len() == groups[Side::After].len() {
                groups[0].iter().zip(&groups[1]).for_each(|(&before, &after)| partners[before] = Some(after));
                Side::BOTH.into_iter().for_each(|side| headers[side].retain(|it| !groups[side].contains(it)));
            }
        }
    }
    partners
}
