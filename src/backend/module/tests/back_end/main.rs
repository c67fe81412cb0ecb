//! Tests of the back end. They use GCC, Clang and LLD, and run other processors' programs under QEMU.

mod conventions;
mod differential;
mod objects;
mod systems;
mod tail_calls;
mod text;
mod tools;
