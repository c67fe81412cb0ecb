//! Branches, and the ends of blocks.

use ingot_codegen::{Branch, BranchForm, Label};
use ingot_ssa::BlockKind;

use crate::access::{Access, Address};
use crate::asm::{Asm, rd, rn};
use crate::form;
use crate::regs::SCRATCH;

const JUMP: u32 = 0x1400_0000;
const ON_CONDITION: u32 = 0x5400_0000;
/// Among the branches on a register: the bit that makes one test a single bit, and the bit that negates it.
const TESTS_BIT: u32 = 1 << 25;
const IF_NOT_ZERO: u32 = 1 << 24;

/// A conditional branch, without its distance.
#[derive(Clone, Copy)]
pub struct Test(u32);

impl Test {
    pub const NOT_EQUAL: Test = Test::condition(1);
    pub const HIGHER_OR_SAME: Test = Test::condition(2);
    pub const LOWER: Test = Test::condition(3);
    pub const HIGHER: Test = Test::condition(8);
    pub const LOWER_OR_SAME: Test = Test::condition(9);

    const fn condition(number: u32) -> Test {
        Test(ON_CONDITION | number)
    }

    pub const fn is_zero(reg: u8) -> Test {
        Test(0xb400_0000 | rd(reg))
    }

    const fn reads_flags(self) -> bool {
        self.0 >> 24 == ON_CONDITION >> 24
    }

    pub const fn negated(self) -> Test {
        Test(self.0 ^ if self.reads_flags() { 1 } else { IF_NOT_ZERO })
    }

    const fn tests_bit(self) -> bool {
        !self.reads_flags() && self.0 & TESTS_BIT != 0
    }

    /// The whole instruction, for a distance in instructions.
    pub const fn by(self, distance: i32) -> u32 {
        self.0 | (distance as u32 & if self.tests_bit() { 0x3fff } else { 0x7ffff }) << 5
    }
}

const fn conditional(reach: i32) -> BranchForm {
    BranchForm {
        short_length: 4,
        long_length: 8,
        short_reach: (-reach, reach - 4),
        farther: None,
        encode: |bytes, test, long, distance| match long {
            true => bytes.extend([Test(test).negated().by(2), jump(distance - 4)].map(u32::to_le_bytes).as_flattened()),
            false => bytes.extend(Test(test).by(distance / 4).to_le_bytes()),
        },
    }
}

static CONDITIONAL: BranchForm = conditional(1 << 20);
static ON_BIT: BranchForm = conditional(1 << 15);
static ALWAYS: BranchForm = BranchForm {
    short_length: 4,
    long_length: 4,
    short_reach: (i32::MIN, i32::MAX),
    farther: None,
    encode: |bytes, _, _, distance| bytes.extend(jump(distance).to_le_bytes()),
};

fn jump(distance: i32) -> u32 {
    assert!(distance.abs() < 1 << 27, "the function is longer than a jump can reach");
    JUMP | (distance / 4) as u32 & 0x3ff_ffff
}

impl Asm<'_> {
    pub fn jump(&mut self, to: Label) {
        self.0.branch(&ALWAYS, 0, to);
    }

    pub fn jump_if(&mut self, test: Test, to: Label) {
        self.0.branch(if test.tests_bit() { &ON_BIT } else { &CONDITIONAL }, test.0, to);
    }

    /// Branches to an earlier length of the buffer, with no label or other branch of the buffer's in between.
    pub fn repeat_if(&mut self, test: Test, start: usize) {
        self.put(test.by((start as i32 - self.0.bytes.len() as i32) / 4));
    }
}

pub fn emit(asm: &mut Asm, branch: &Branch) {
    if branch.block.kind == BlockKind::JumpTable {
        return jump_through_table(asm, branch);
    }
    let (test, yes, no) = (test_of(branch), branch.targets[0], branch.targets[1]);
    if branch.next == Some(yes) {
        return asm.jump_if(test.negated(), no);
    }
    asm.jump_if(test, yes);
    if branch.next != Some(no) {
        asm.jump(no);
    }
}

fn test_of(branch: &Branch) -> Test {
    let (kind, bit) = (branch.block.kind, branch.block.aux_int as u32);
    if let Some(number) = kind.info().attribute("condition").and_then(|number| number.parse().ok()) {
        return Test::condition(number);
    }
    let code = kind.info().attribute("code").unwrap_or_else(|| panic!("{kind} is not an ARM64 branch"));
    Test(form::code(code) | (bit / 32) << 31 | (bit % 32) << 19 | rd(branch.ins[0].number()))
}

fn jump_through_table(asm: &mut Asm, branch: &Branch) {
    let table = asm.0.jump_table(branch.targets);
    asm.symbol_address(SCRATCH, table, 0);
    asm.access(
        Access::LOAD_WORD,
        SCRATCH,
        Address::Indexed { base: SCRATCH, index: branch.ins[0].number(), scaled: true },
    );
    asm.put(0xd61f_0000 | rn(SCRATCH));
}
