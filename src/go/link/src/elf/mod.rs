//! Writes ELF files: a program, or one object for the system's linker.

mod dynamic;
pub mod executable;
mod file;
pub mod relocatable;
mod symbol_table;
