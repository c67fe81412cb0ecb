//! Clearing blocks of 16 bytes or more, through a float register.

use ingot_x86::asm::Asm;
use ingot_x86::blocks::{in_loop, vectors};
use ingot_x86::encode::Address;

pub fn zero(asm: &mut Asm, to: Address, size: i32, temp: u8) {
    asm.clear_float(temp);
    vectors(0, size).for_each(|offset| asm.store_vector(to.plus(offset), temp));
}

pub fn zero_loop(asm: &mut Asm, to: Address, size: i32, temp: u8, counter: u8) {
    asm.clear_float(temp);
    in_loop(asm, size, counter, |asm, index, offset| asm.store_vector(Address { index, ..to.plus(offset) }, temp));
}
