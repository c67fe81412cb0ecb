//! The ends of blocks.

use ingot_codegen::{Branch, Emitter, Label};
use ingot_ssa::{BlockKind, word_size};

use crate::asm::{Asm, Condition};
use crate::encode::{Address, Opcode};

pub fn emit(emitter: &mut Emitter, branch: &Branch) {
    let asm = &mut Asm(emitter);
    let targets = branch.targets;
    match branch.block.kind {
        // Only an absolute address can have an index.
        BlockKind::JumpTable if word_size() == 4 => {
            let table = Address::symbol(asm.0.jump_table(targets), 0);
            asm.modrm(Opcode::new(0xff), 4, Address { index: Some((branch.ins[0].number(), 4)), ..table });
        }
        BlockKind::JumpTable => {
            let (table, base) = (asm.0.jump_table(targets), branch.temps[0].number());
            asm.lea(8, base, Address::symbol(table, 0));
            asm.modrm(Opcode::new(0xff), 4, Address::indexed(base, branch.ins[0].number(), 8, 0));
        }
        BlockKind::Amd64EQF | BlockKind::I386EQF => floats_equal(asm, targets[0], targets[1], branch.next),
        BlockKind::Amd64NEF | BlockKind::I386NEF => floats_equal(asm, targets[1], targets[0], branch.next),
        kind => {
            let digit = kind.info().attribute("condition").and_then(|digit| u8::from_str_radix(digit, 16).ok());
            let condition = Condition(digit.unwrap_or_else(|| panic!("{kind} is not a branch of x86")));
            two_way(asm, condition, targets[0], targets[1], branch.next);
        }
    }
}

fn two_way(asm: &mut Asm, condition: Condition, yes: Label, no: Label, next: Option<Label>) {
    if next == Some(yes) {
        return asm.jump_if(condition.negated(), no);
    }
    asm.jump_if(condition, yes);
    if next != Some(no) {
        asm.jump(no);
    }
}

fn floats_equal(asm: &mut Asm, yes: Label, no: Label, next: Option<Label>) {
    asm.jump_if(Condition::NOT_EQUAL, no);
    two_way(asm, Condition::PARITY.negated(), yes, no, next);
}
