//! The text form. `docs/ssa.md` describes the part that is public; dumps of Go functions use the rest.
//!
//! A value is `name = Op <type> [aux_int] {aux} arguments @position`, and a block ends in
//! `Kind [aux_int] controls -> successors`. A phi's arguments follow the order in which the text names the edges to its
//! block, unless the label lists the predecessors: `head: <- entry body`. A function's symbol is a bare or quoted name;
//! that of data, or of a function that takes its arguments on the stack, starts with `$`.
//!
//! What is printed is explicit. What is read may leave out whatever follows from the rest: a type that the op implies,
//! the name of a value that is used once or never, `Arg`s (by naming parameters) and a jump to the next block.
//! A function with no `InitMem` leaves out all memory arguments, memory phis, `MakeResult` and `SelectN`: the names
//! before an op that writes memory are those of its results.

mod assemble;
mod declarations;
mod explain;
mod implied;
mod lexer;
mod numbers;
mod operands;
mod parse;
mod print;
mod print_module;

pub use declarations::{parse, parse_module};
pub use numbers::constant_bits;
pub use print::Listing;

use crate::{Storage, Ty};

const TYPE_NAMES: [(Ty, &str); 15] = [
    (Ty::Void, "void"),
    (Ty::Bool, "bool"),
    (Ty::I8, "i8"),
    (Ty::I16, "i16"),
    (Ty::I32, "i32"),
    (Ty::I64, "i64"),
    (Ty::F32, "f32"),
    (Ty::F64, "f64"),
    (Ty::Ptr, "ptr"),
    (Ty::RawPtr, "rawptr"),
    (Ty::Mem, "mem"),
    (Ty::Flags, "flags"),
    (Ty::Tuple, "tuple"),
    (Ty::V128, "v128"),
    (Ty::V256, "v256"),
];

const UNSIGNED_NAMES: [(Ty, &str); 2] = [(Ty::I8, "u8"), (Ty::I16, "u16")];

const STORAGE_NAMES: [(Storage, &str); 3] =
    [(Storage::Constant, "const"), (Storage::Variable, "var"), (Storage::ThreadLocal, "thread_local")];

/// Constants that are written as words. A symbol of such a name is quoted.
const LITERAL_WORDS: [&str; 3] = ["true", "false", "nil"];

/// The words that start an aux operand other than a symbol. A symbol of such a name is quoted.
const AUX_KEYWORDS: [&str; 6] = ["slot", "layout", "call", "sig", "closure", "itab"];

pub fn type_name(ty: Ty) -> &'static str {
    TYPE_NAMES.iter().find(|(known, _)| *known == ty).map_or("?", |(_, name)| name)
}

/// Whether `name` is a word that has no meaning where a type may stand.
pub fn is_record_name(name: &str) -> bool {
    let types = TYPE_NAMES.iter().chain(&UNSIGNED_NAMES).filter(|(ty, _)| !ty.is_vector()).map(|&(_, name)| name);
    is_word(name) && !types.chain(["layout", "stack"]).any(|known| known == name)
}

fn is_word(text: &str) -> bool {
    text.starts_with(starts_word) && text.chars().all(continues_word) && !text.contains("//")
}

fn starts_word(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '/')
}
