//! From Arm's "ELF for the Arm 64-bit Architecture".

use object::elf::*;

use crate::{FarJump, Machine, Meaning, Misfit, RelocType, put, put_signed};

pub(crate) const MACHINE: Machine = Machine {
    name: "arm64",
    elf_number: EM_AARCH64,
    page_size: 0x1_0000,
    base_address: 0x1_0000,
    interpreters: ["/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1"],
    padding: 0,
    function_align: 16,
    pc_unit: 4,
    call_pushes: 0,
    call_opcode_bytes: 0,
    below_frame: 8,
    stack_register: 31,
    return_register: 30,
    address: R_AARCH64_ABS64,
    rebased: R_AARCH64_RELATIVE,
    distance: R_AARCH64_PREL32,
    offset: R_AARCH64_ABS32,
    // adrp x16, slot; ldr x17, [x16, :lo12:slot]; br x17
    stub: (
        &[0x10, 0, 0, 0x90, 0x11, 0x02, 0x40, 0xf9, 0x20, 0x02, 0x1f, 0xd6],
        &[(0, R_AARCH64_ADR_PREL_PG_HI21, 0), (4, R_AARCH64_LDST64_ABS_LO12_NC, 0)],
    ),
    far_jump: Some(FarJump {
        reach: 1 << 27,
        // adrp x16, target; add x16, x16, :lo12:target; br x16
        code: &[0x10, 0, 0, 0x90, 0x10, 0x02, 0, 0x91, 0, 0x02, 0x1f, 0xd6],
        fields: &[(0, R_AARCH64_ADR_PREL_PG_HI21), (4, R_AARCH64_ADD_ABS_LO12_NC)],
    }),
    describe,
    apply,
    // The thread's control block of two words comes first.
    thread_block: |_| 16,
    inline_thread_offset,
};

fn describe(kind: RelocType) -> Option<(Meaning, u8)> {
    let meaning = match kind {
        R_AARCH64_ABS64 => return Some((Meaning::Address, 8)),
        R_AARCH64_PREL64 => return Some((Meaning::Distance, 8)),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 => Meaning::Call,
        R_AARCH64_PREL32 | R_AARCH64_LD_PREL_LO19 | R_AARCH64_ADR_PREL_LO21 => Meaning::Distance,
        R_AARCH64_ADR_PREL_PG_HI21 => Meaning::PagePart,
        R_AARCH64_ADR_GOT_PAGE => Meaning::ThroughSlot(R_AARCH64_ADR_PREL_PG_HI21),
        R_AARCH64_LD64_GOT_LO12_NC => Meaning::ThroughSlot(R_AARCH64_LDST64_ABS_LO12_NC),
        R_AARCH64_TLSLE_MOVW_TPREL_G0 | R_AARCH64_TLSLE_MOVW_TPREL_G0_NC | R_AARCH64_TLSLE_MOVW_TPREL_G1 => {
            Meaning::ThreadOffset
        }
        _ => scale_within_page(kind).map(|_| Meaning::PagePart)?,
    };
    Some((meaning, 4))
}

/// The logarithm of the unit in which the instruction counts.
fn scale_within_page(kind: RelocType) -> Option<u32> {
    match kind {
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => Some(0),
        R_AARCH64_LDST16_ABS_LO12_NC => Some(1),
        R_AARCH64_LDST32_ABS_LO12_NC => Some(2),
        R_AARCH64_LDST64_ABS_LO12_NC => Some(3),
        R_AARCH64_LDST128_ABS_LO12_NC => Some(4),
        _ => None,
    }
}

fn apply(kind: RelocType, field: &mut [u8], target: u64, place: u64) -> Result<(), Misfit> {
    let distance = target.wrapping_sub(place) as i64;
    let split = |value: u32| (value & 3) << 29 | (value >> 2) << 5;
    let (mask, bits) = match kind {
        R_AARCH64_ABS64 => return put(field, target.to_le_bytes()),
        R_AARCH64_PREL64 => return put(field, distance.to_le_bytes()),
        R_AARCH64_PREL32 => return put_signed(field, distance as u64),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => (0x3ff_ffff, signed(distance, 2, 26)?),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => (0x7_ffff << 5, signed(distance, 2, 19)? << 5),
        R_AARCH64_ADR_PREL_LO21 => (split(0x1f_ffff), split(signed(distance, 0, 21)?)),
        R_AARCH64_ADR_PREL_PG_HI21 => {
            (split(0x1f_ffff), split(signed((target >> 12) as i64 - (place >> 12) as i64, 0, 21)?))
        }
        R_AARCH64_TLSLE_MOVW_TPREL_G0 => (0xffff << 5, u32::from(u16::try_from(target).map_err(|_| Misfit)?) << 5),
        R_AARCH64_TLSLE_MOVW_TPREL_G0_NC => (0xffff << 5, u32::from(target as u16) << 5),
        R_AARCH64_TLSLE_MOVW_TPREL_G1 => (0xffff << 5, u32::from((target >> 16) as u16) << 5),
        _ => {
            let scale = scale_within_page(kind).expect("only a described relocation is applied");
            (0xfff << 10, signed(target as i64 & 0xfff, scale, 13)? << 10)
        }
    };
    put(field, (instruction(field) & !mask | bits).to_le_bytes())
}

/// The low `width` bits of a value that is counted in units of `1 << scale`.
fn signed(value: i64, scale: u32, width: u32) -> Result<u32, Misfit> {
    let (units, limit) = (value >> scale, 1 << (width - 1));
    let fits = units << scale == value && (-limit..limit).contains(&units);
    if fits { Ok(units as u32 & ((1 << width) - 1)) } else { Err(Misfit) }
}

fn instruction(code: &[u8]) -> u32 {
    u32::from_le_bytes([code[0], code[1], code[2], code[3]])
}

/// `adrp` and `ldr` become `movz` of the high half and `movk` of the low, both to the register of the load.
fn inline_thread_offset(code: &mut [u8], at: usize) {
    let register = instruction(&code[at + 4..]) & 31;
    code[at..at + 4].copy_from_slice(&(0xd2a0_0000 | register).to_le_bytes());
    code[at + 4..at + 8].copy_from_slice(&(0xf280_0000 | register).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(kind: RelocType, word: u32, target: u64, place: u64) -> Result<u32, Misfit> {
        let mut field = word.to_le_bytes();
        apply(kind, &mut field, target, place).map(|()| instruction(&field))
    }

    #[test]
    fn a_call_reaches_128_mib_each_way() {
        assert_eq!(applied(R_AARCH64_CALL26, 0x9400_0000, 0, 1 << 27), Ok(0x9600_0000));
        assert_eq!(applied(R_AARCH64_CALL26, 0x9400_0000, 1 << 27, 0), Err(Misfit));
    }

    #[test]
    fn an_address_is_a_page_and_an_aligned_offset() {
        assert_eq!(applied(R_AARCH64_ADR_PREL_PG_HI21, 0x9000_0000, 0x6008, 0x1ffc), Ok(0xb000_0020));
        assert_eq!(applied(R_AARCH64_LDST64_ABS_LO12_NC, 0xf940_0000, 0x6ff8, 0), Ok(0xf947_fc00));
        assert_eq!(applied(R_AARCH64_LDST64_ABS_LO12_NC, 0xf940_0000, 0x6004, 0), Err(Misfit));
    }
}
