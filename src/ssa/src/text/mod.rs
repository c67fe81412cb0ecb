//! The text form.
//!
//! ```text
//! func sum(p: ptr, n: i64) -> i64 {
//!     Plain -> head
//! head:
//!     i = Phi (Const64 [0]) next
//!     total = Phi (Const64 [0]) added
//!     If (Less64 i n) -> body done
//! body:
//!     added = Add64 total (Load <i64> (AddPtr p i))
//!     next = Add64 i (Const64 [8])
//!     Plain -> head
//! done:
//!     Ret total
//! }
//! ```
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
mod lexer;
mod operands;
mod parse;
mod print;

pub use parse::parse;
pub use print::Listing;

use crate::Ty;

const TYPE_NAMES: [(Ty, &str); 13] = [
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
];

/// The words that start an aux operand other than a symbol. A symbol of such a name is quoted.
const AUX_KEYWORDS: [&str; 6] = ["slot", "layout", "call", "sig", "closure", "itab"];

pub(crate) fn type_name(ty: Ty) -> &'static str {
    TYPE_NAMES.iter().find(|(known, _)| *known == ty).map_or("?", |(_, name)| name)
}

fn starts_word(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '/')
}
