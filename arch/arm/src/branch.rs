//! Branches, the ends of blocks, and the places for literals between them.

use ingot_codegen::{Branch, BranchForm, Label};
use ingot_ssa::BlockKind;

use crate::access::LOAD_INDEXED;
use crate::asm::{Asm, rd, rm, rn};
use crate::regs::{PC, SCRATCH};

/// Literals that have waited for so many bytes take the next gap in the code, while their loads can still be short.
const LITERALS_ARE_DUE: usize = 2048;
/// And here they can wait no longer. Long loads and the pool itself may make the distance three times as much.
const LITERALS_ARE_OVERDUE: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct Condition(u32);

impl Condition {
    pub const HIGHER_OR_SAME: Condition = Condition(2);
    pub const LOWER: Condition = Condition(3);
    pub const HIGHER: Condition = Condition(8);
    pub const LOWER_OR_SAME: Condition = Condition(9);
    pub const LESS: Condition = Condition(11);
    const ALWAYS: Condition = Condition(14);

    const fn negated(self) -> Condition {
        Condition(self.0 ^ 1)
    }

    /// The same instruction, for when this holds.
    pub const fn on(self, instruction: u32) -> u32 {
        self.0 << 28 | instruction & 0x0fff_ffff
    }
}

static JUMP: BranchForm = BranchForm {
    short_length: 4,
    long_length: 4,
    short_reach: (i32::MIN, i32::MAX),
    farther: None,
    encode: |bytes, condition, _, distance| {
        assert!(distance.abs() < (1 << 25) - 8, "the function is longer than a jump can reach");
        bytes.extend(Condition(condition).on(0x0a00_0000 | ((distance - 8) / 4) as u32 & 0xff_ffff).to_le_bytes());
    },
};

impl Asm<'_> {
    pub fn jump(&mut self, to: Label) {
        self.jump_if(Condition::ALWAYS, to);
        self.offer_gap();
    }

    pub fn jump_if(&mut self, condition: Condition, to: Label) {
        self.buffer.branch(&JUMP, condition.0, to);
    }

    /// Control does not get past the last instruction.
    pub fn offer_gap(&mut self) {
        if self.buffer.literals_age() >= LITERALS_ARE_DUE {
            self.buffer.place_literals();
        }
    }

    /// Jumps over the literals, in code that goes on for very long with no gap.
    pub fn keep_literals_in_reach(&mut self) {
        if self.buffer.literals_age() >= LITERALS_ARE_OVERDUE {
            let after = self.buffer.new_label();
            self.jump(after);
            self.buffer.bind(after);
        }
    }
}

pub fn emit(asm: &mut Asm, branch: &Branch) {
    let kind = branch.block.kind;
    if kind == BlockKind::JumpTable {
        const TIMES_4: u32 = 2 << 7;
        let table = asm.buffer.jump_table(branch.targets);
        asm.load_literal(SCRATCH, table, 0);
        asm.put(LOAD_INDEXED | rd(PC) | rn(SCRATCH) | rm(branch.ins[0].number()) | TIMES_4);
        return asm.offer_gap();
    }
    let digit = kind.info().attribute("condition").and_then(|digit| u32::from_str_radix(digit, 16).ok());
    let condition = Condition(digit.unwrap_or_else(|| panic!("{kind} is not a branch of ARM")));
    let (yes, no) = (branch.targets[0], branch.targets[1]);
    if branch.next == Some(yes) {
        return asm.jump_if(condition.negated(), no);
    }
    asm.jump_if(condition, yes);
    if branch.next != Some(no) {
        asm.jump(no);
    }
}
