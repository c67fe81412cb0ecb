//! ELF's `.eh_frame`, which is exact at every instruction.

use gimli::write::{CallFrameInstruction as Rule, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::{Encoding, Register as Column};
use object::write::StandardSection;
use object::{RelocationFlags, RelocationKind, elf};

use crate::debug::{Contents, in_text};
use crate::file::{File, portable};
use crate::{Error, Frame, Processor, Register};

const ENCODING: Encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };

/// A processor, as its psABI describes it to DWARF.
struct Columns {
    column: fn(Register) -> u16,
    stack_pointer: u16,
    frame_pointer: u16,
    return_address: u16,
    /// What a call puts on the stack.
    pushed: i32,
}

fn columns(processor: Processor) -> Columns {
    match processor {
        Processor::Amd64 => Columns {
            column: |register| match register {
                Register::Int(number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
                Register::Int(number) => number.into(),
                Register::Float(number) => 17 + u16::from(number),
            },
            stack_pointer: 7,
            frame_pointer: 6,
            return_address: 16,
            pushed: 8,
        },
        Processor::Arm64 => Columns {
            column: with_floats_from::<64>,
            stack_pointer: 31,
            frame_pointer: 29,
            return_address: 30,
            pushed: 0,
        },
        Processor::Riscv64 => {
            Columns { column: with_floats_from::<32>, stack_pointer: 2, frame_pointer: 8, return_address: 1, pushed: 0 }
        }
    }
}

fn with_floats_from<const FIRST: u16>(register: Register) -> u16 {
    match register {
        Register::Int(number) => number.into(),
        Register::Float(number) => FIRST + u16::from(number),
    }
}

pub(super) fn add_table(file: &mut File) -> Result<(), Error> {
    let columns = columns(file.platform.processor);
    let mut common = CommonInformationEntry::new(ENCODING, 1, -8, Column(columns.return_address));
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    common.add_instruction(Rule::Cfa(Column(columns.stack_pointer), columns.pushed));
    if columns.pushed != 0 {
        common.add_instruction(Rule::Offset(Column(columns.return_address), -columns.pushed));
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (function, &start) in file.program.functions.iter().zip(&file.starts) {
        let mut entry = FrameDescriptionEntry::new(in_text(start), function.code.len() as u32);
        rules(&function.frame, &columns).into_iter().for_each(|(offset, rule)| entry.add_instruction(offset, rule));
        table.add_fde(common, entry);
    }
    let mut written = EhFrame(Contents::new());
    table.write_eh_frame(&mut written)?;

    let section = file.object.section_id(StandardSection::EhFrame);
    file.object.set_section_data(section, written.0.bytes.take(), 8);
    let flags = match file.platform.processor {
        Processor::Riscv64 => RelocationFlags::Elf { r_type: elf::R_RISCV_32_PCREL },
        _ => portable(RelocationKind::Relative, 4),
    };
    let mut relocations = written.0.relocations.iter();
    relocations.try_for_each(|it| file.refer((section, it.offset as u64), (file.text, it.addend as u64), flags))
}

fn rules(frame: &Frame, columns: &Columns) -> Vec<(u32, Rule)> {
    let below_caller = |depth: u32| columns.pushed + depth as i32;
    let column = |register| Column((columns.column)(register));
    let saved = |register, depth| Rule::Offset(column(register), -below_caller(depth));
    let mut rules = Vec::new();
    let mut before = 0;
    for &(offset, depth) in &frame.depths {
        rules.push((offset, Rule::CfaOffset(below_caller(depth))));
        for save in frame.saves.iter().filter(|save| save.offset < offset) {
            match (save.depth <= before, save.depth <= depth) {
                (true, false) => rules.push((offset, Rule::Restore(column(save.register)))),
                (false, true) => rules.push((offset, saved(save.register, save.depth))),
                _ => {}
            }
        }
        before = depth;
    }
    let on_frame_pointer = |(offset, depth)| (offset, Rule::Cfa(Column(columns.frame_pointer), below_caller(depth)));
    rules.extend(frame.frame_pointer.map(on_frame_pointer));
    rules.extend(frame.saves.iter().map(|save| (save.offset, saved(save.register, save.depth))));
    rules.sort_by_key(|&(offset, _)| offset);
    rules
}
