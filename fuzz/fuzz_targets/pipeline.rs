//! A random function goes through each pass against the interpreter, and through both code generators with the
//! verifier and regalloc2's checker on.

#![no_main]

use ingot_prove::Random;

libfuzzer_sys::fuzz_target!(|input: (u64, &[u8])| {
    let (seed, choices) = input;
    if let Err(failure) = ingot_fuzz::check_program(choices, &mut Random(seed), &mut |_| {}) {
        panic!("{failure}");
    }
});
