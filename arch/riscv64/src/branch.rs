//! Branches, and the ends of blocks. Each takes the shortest of up to four encodings that reaches.

use ingot_codegen::{Branch, BranchForm, Label};
use ingot_ops::OpInfo;
use ingot_ssa::BlockKind;

use crate::access::{Access, Address};
use crate::asm::Asm;
use crate::compress::short_name;
use crate::opcode::{ADD, AUIPC, BRANCH, JAL, JALR, SLL, immediate, low_part, rd, rs1, rs2, scatter};
use crate::regs::{SCRATCH, ZERO};

/// A conditional branch, without its distance.
#[derive(Clone, Copy)]
pub struct Test(u32);

impl Test {
    /// The bit that turns a condition into its opposite.
    const NEGATES: u32 = 1 << 12;

    const fn new(condition: u32, x: u8, y: u8) -> Test {
        Test(BRANCH | condition << 12 | rs1(x) | rs2(y))
    }

    /// The one that a row of the op table names.
    pub fn of(info: &OpInfo, x: u8, y: u8) -> Test {
        let condition = info.attribute("condition").and_then(|number| number.parse().ok());
        Test::new(condition.unwrap_or_else(|| panic!("{} has no condition", info.name)), x, y)
    }

    pub const fn equal(x: u8, y: u8) -> Test {
        Test::new(0, x, y)
    }

    pub const fn is_zero(x: u8) -> Test {
        Test::equal(x, ZERO)
    }

    /// As unsigned numbers.
    pub const fn below(x: u8, y: u8) -> Test {
        Test::new(6, x, y)
    }

    pub const fn negated(self) -> Test {
        Test(self.0 ^ Test::NEGATES)
    }

    /// Only a test of whether one of eight registers is zero has a compressed form.
    fn compressed(self) -> Option<u32> {
        let reg = (self.0 >> 15 & 31) as u8;
        let name = short_name(reg).filter(|_| self.0 & !Test::NEGATES == Test::is_zero(reg).0)?;
        Some(0xc001 | (self.0 & Test::NEGATES) << 1 | name << 7)
    }
}

fn put_short_test(bytes: &mut Vec<u8>, test: u32, distance: i32) {
    let code = Test(test).compressed().expect("the form was chosen for the test");
    let high = scatter(distance.into(), &[(8, 8), (4, 3)], 10);
    bytes.extend(((code | high | scatter(distance.into(), &[(7, 6), (2, 1), (5, 5)], 2)) as u16).to_le_bytes());
}

fn put_test(bytes: &mut Vec<u8>, test: u32, distance: i32) {
    let high = scatter(distance.into(), &[(12, 12), (10, 5)], 25);
    bytes.extend((test | high | scatter(distance.into(), &[(4, 1), (11, 11)], 7)).to_le_bytes());
}

fn put_short_jump(bytes: &mut Vec<u8>, distance: i32) {
    let runs = [(11, 11), (4, 4), (9, 8), (10, 10), (6, 6), (7, 7), (3, 1), (5, 5)];
    bytes.extend((0xa001 | scatter(distance.into(), &runs, 2) as u16).to_le_bytes());
}

fn put_jump(bytes: &mut Vec<u8>, long: bool, distance: i32) {
    let (distance, low) = (i64::from(distance), low_part(distance.into()));
    if long {
        bytes.extend((AUIPC | rd(SCRATCH) | (distance - low) as u32).to_le_bytes());
        bytes.extend((JALR | rs1(SCRATCH) | immediate(low)).to_le_bytes());
    } else {
        bytes.extend((JAL | scatter(distance, &[(20, 20), (10, 1), (11, 11), (19, 12)], 12)).to_le_bytes());
    }
}

/// The distances that a field of so many bits holds, in an instruction that starts at `start` of the branch.
const fn reach(bits: u32, start: i32) -> (i32, i32) {
    (start - (1 << (bits - 1)), start + (1 << (bits - 1)) - 2)
}

static SHORT_JUMP: BranchForm = BranchForm {
    short_length: 2,
    long_length: 2,
    short_reach: reach(12, 0),
    farther: Some(&JUMP),
    encode: |bytes, _, _, distance| put_short_jump(bytes, distance),
};
static JUMP: BranchForm = BranchForm {
    short_length: 4,
    long_length: 8,
    short_reach: reach(21, 0),
    farther: None,
    encode: |bytes, _, long, distance| put_jump(bytes, long, distance),
};

static SHORT_TEST: BranchForm = BranchForm {
    short_length: 2,
    long_length: 2,
    short_reach: reach(9, 0),
    farther: Some(&TEST),
    encode: |bytes, test, _, distance| put_short_test(bytes, test, distance),
};
static TEST: BranchForm = BranchForm {
    short_length: 4,
    long_length: 4,
    short_reach: reach(13, 0),
    farther: Some(&TEST_AND_JUMP),
    encode: |bytes, test, _, distance| put_test(bytes, test, distance),
};
static TEST_AND_JUMP: BranchForm = BranchForm {
    short_length: 8,
    long_length: 12,
    short_reach: reach(21, 4),
    farther: None,
    encode: |bytes, test, long, distance| {
        put_test(bytes, Test(test).negated().0, if long { 12 } else { 8 });
        put_jump(bytes, long, distance - 4);
    },
};

/// Within one op nothing is far, and `SCRATCH` may be in use.
static LOCAL_SHORT_TEST: BranchForm = BranchForm { farther: Some(&LOCAL_TEST), ..SHORT_TEST };
static LOCAL_TEST: BranchForm = BranchForm { farther: None, ..TEST };
static LOCAL_JUMP: BranchForm = BranchForm { farther: None, ..SHORT_JUMP };

impl Asm<'_> {
    /// It may overwrite `SCRATCH`.
    pub fn jump(&mut self, to: Label) {
        self.0.branch(&SHORT_JUMP, 0, to);
    }

    /// If it is taken, it may overwrite `SCRATCH`.
    pub fn jump_if(&mut self, test: Test, to: Label) {
        self.0.branch(if test.compressed().is_some() { &SHORT_TEST } else { &TEST }, test.0, to);
    }

    /// To a label within the same op.
    pub fn hop_if(&mut self, test: Test, to: Label) {
        self.0.branch(if test.compressed().is_some() { &LOCAL_SHORT_TEST } else { &LOCAL_TEST }, test.0, to);
    }

    pub fn unless(&mut self, test: Test, body: impl FnOnce(&mut Self)) {
        let done = self.0.new_label();
        self.hop_if(test, done);
        body(self);
        self.0.bind(done);
    }

    pub fn either(&mut self, test: Test, yes: impl FnOnce(&mut Self), no: impl FnOnce(&mut Self)) {
        let done = self.0.new_label();
        self.unless(test.negated(), |asm| {
            yes(asm);
            asm.0.branch(&LOCAL_JUMP, 0, done);
        });
        no(self);
        self.0.bind(done);
    }

    /// Runs `body`, and again for as long as `test` then holds.
    pub fn repeat_while(&mut self, test: Test, body: impl FnOnce(&mut Self)) {
        let top = self.0.start_bounded_loop();
        body(self);
        self.hop_if(test, top);
    }
}

pub fn emit(asm: &mut Asm, branch: &Branch) {
    if branch.block.kind == BlockKind::JumpTable {
        return jump_through_table(asm, branch);
    }
    let info = branch.block.kind.info();
    let test = match *branch.ins {
        [x, y] => Test::of(info, x.number(), y.number()),
        [y] if info.attribute("in") == Some("t") => Test::of(info, ZERO, y.number()),
        _ => Test::of(info, branch.ins[0].number(), ZERO),
    };
    let (yes, no) = (branch.targets[0], branch.targets[1]);
    if branch.next == Some(yes) {
        return asm.jump_if(test.negated(), no);
    }
    asm.jump_if(test, yes);
    if branch.next != Some(no) {
        asm.jump(no);
    }
}

fn jump_through_table(asm: &mut Asm, branch: &Branch) {
    let (target, table) = (asm.0.jump_table(branch.targets), branch.temps[0].number());
    asm.load_address(table, Address::Symbol { target, offset: 0 });
    asm.op_const(SLL, SCRATCH, branch.ins[0].number(), 3);
    asm.op(ADD, table, table, SCRATCH);
    asm.access(Access::LOAD_WORD, SCRATCH, Address::at(table, 0));
    asm.jump_indirect(SCRATCH);
}
