//! Constants of every shape come out with their value, in as few instructions as their shape allows.

use ingot_codegen::Reg;
use ingot_ssa::{Aux, Op};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use yaxpeax_arm::armv8::a64::{Opcode, Operand, SizeCode};

use crate::{decode, encode};

/// What the instructions for a constant leave in their register, and how many there are.
fn materialise(value: u64) -> (u64, usize) {
    let code = encode(Op::Arm64MOVDconst, value as i64, Aux::None, &[], &[Reg::int(7)], &[]);
    let result = decode(&code.bytes).fold(0, |held, instruction| {
        let written = match (instruction.opcode, instruction.operands) {
            (Opcode::MOVZ, [_, Operand::ImmShift(half, shift), ..]) => u64::from(half) << shift,
            (Opcode::MOVN, [_, Operand::ImmShift(half, shift), ..]) => !(u64::from(half) << shift),
            (Opcode::MOVK, [_, Operand::ImmShift(half, shift), ..]) => {
                held & !(0xffff << shift) | u64::from(half) << shift
            }
            (Opcode::ORR, [_, Operand::Register(_, 31), Operand::Imm64(mask), _]) => mask,
            (Opcode::ORR, [_, Operand::Register(_, 31), Operand::Immediate(mask), _]) => mask.into(),
            _ => panic!("{instruction:?} makes no constant"),
        };
        match instruction.operands[0] {
            Operand::Register(SizeCode::W, 7) | Operand::RegisterOrSP(SizeCode::W, 7) => written & 0xffff_ffff,
            Operand::Register(SizeCode::X, 7) | Operand::RegisterOrSP(SizeCode::X, 7) => written,
            other => panic!("{other:?} is written"),
        }
    });
    (result, code.bytes.len() / 4)
}

#[test]
fn every_repeated_run_of_ones_takes_one_instruction() {
    for period in [2, 4, 8, 16, 32, 64] {
        for ones in 1..period {
            let pattern: u64 = (0..64).step_by(period).map(|start| ((1 << ones) - 1) << start).sum();
            for mask in (0..period as u32).map(|rotation| pattern.rotate_left(rotation)) {
                assert_eq!(materialise(mask), (mask, 1));
                if period < 64 {
                    assert_eq!(materialise(mask >> 32), (mask >> 32, 1));
                }
            }
        }
    }
}

#[test]
fn every_float_of_eight_bits_takes_one_instruction() {
    let magnitudes = (-3..=4).flat_map(|exponent| (16..32).map(move |n| f64::from(n) / 16.0 * 2f64.powi(exponent)));
    for value in magnitudes.flat_map(|magnitude| [magnitude, -magnitude]) {
        for op in [Op::Arm64FMOVSconst, Op::Arm64FMOVDconst] {
            let code = encode(op, value.to_bits() as i64, Aux::None, &[], &[Reg::float(7)], &[]);
            let operands: Vec<Operand> = decode(&code.bytes).map(|instruction| instruction.operands[1]).collect();
            assert_eq!(operands, [Operand::ImmediateDouble(value)]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn any_constant_has_its_value(halves in prop::array::uniform4(prop_oneof![Just(0), Just(u16::MAX), any::<u16>()])) {
        let value = halves.iter().fold(0, |value, &half| value << 16 | u64::from(half));
        let (found, length) = materialise(value);
        let differing = |filler| halves.iter().filter(|&&half| half != filler).count();
        prop_assert_eq!(found, value);
        prop_assert!(length <= differing(0).min(differing(u16::MAX)).max(1));
    }
}
