//! From the System V supplement for x86-64.

use object::elf::*;

use crate::{Machine, Meaning, Misfit, RelocType, put, put_signed};

pub(crate) const MACHINE: Machine = Machine {
    name: "amd64",
    elf_number: EM_X86_64,
    page_size: 0x1000,
    base_address: 0x40_0000,
    interpreters: ["/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"],
    padding: 0xcc,
    function_align: 32,
    pc_unit: 1,
    call_pushes: 8,
    call_opcode_bytes: 1,
    below_frame: 0,
    stack_register: 7,
    return_register: 16,
    address: R_X86_64_64,
    rebased: R_X86_64_RELATIVE,
    distance: R_X86_64_PC32,
    offset: R_X86_64_32,
    // jmp *slot(%rip)
    stub: (&[0xff, 0x25, 0, 0, 0, 0], &[(2, R_X86_64_PC32, -4)]),
    far_jump: None,
    describe,
    apply,
    thread_block: |size| -(size as i64),
    inline_thread_offset,
};

fn describe(kind: RelocType) -> Option<(Meaning, u8)> {
    Some(match kind {
        R_X86_64_64 => (Meaning::Address, 8),
        R_X86_64_32 | R_X86_64_32S => (Meaning::Address, 4),
        R_X86_64_PC32 => (Meaning::Distance, 4),
        R_X86_64_PLT32 => (Meaning::Call, 4),
        R_X86_64_PC64 => (Meaning::Distance, 8),
        R_X86_64_TPOFF32 => (Meaning::ThreadOffset, 4),
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => (Meaning::ThroughSlot(R_X86_64_PC32), 4),
        _ => return None,
    })
}

fn apply(kind: RelocType, field: &mut [u8], target: u64, place: u64) -> Result<(), Misfit> {
    match kind {
        R_X86_64_PC32 | R_X86_64_PLT32 => put_signed(field, target.wrapping_sub(place)),
        R_X86_64_64 => put(field, target.to_le_bytes()),
        R_X86_64_PC64 => put(field, target.wrapping_sub(place).to_le_bytes()),
        R_X86_64_32 => put(field, u32::try_from(target).map_err(|_| Misfit)?.to_le_bytes()),
        R_X86_64_32S | R_X86_64_TPOFF32 => put_signed(field, target),
        _ => unreachable!("relocation {kind} is not described"),
    }
}

/// `mov x(%rip), %reg` becomes `mov $x, %reg`, which names the register in the other field of ModRM and of REX.
fn inline_thread_offset(code: &mut [u8], at: usize) {
    let [rex, _, mod_rm] = [code[at - 3], code[at - 2], code[at - 1]];
    code[at - 3..at].copy_from_slice(&[0x48 | rex >> 2 & 1, 0xc7, 0xc0 | mod_rm >> 3 & 7]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_must_fit_in_its_field() {
        let mut field = [0; 4];
        assert_eq!((apply(R_X86_64_PC32, &mut field, 0x10, 0x20), field), (Ok(()), [0xf0, 0xff, 0xff, 0xff]));
        assert_eq!(apply(R_X86_64_PC32, &mut field, 1 << 31, 0), Err(Misfit));
    }

    #[test]
    fn an_inlined_thread_offset_goes_to_the_same_register() {
        let mut to_r14 = [0x4c, 0x8b, 0x35, 0, 0, 0, 0];
        inline_thread_offset(&mut to_r14, 3);
        assert_eq!(to_r14[..3], [0x49, 0xc7, 0xc6]);
    }
}
