use std::fmt;

use ingot_ssa::Op;

/// Why a loop is not vectorised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NoVectors,
    Runtime,
    Large,
    Call,
    Switch,
    Unsupported(Op),
    Uncounted,
    NoArray,
    Pointers,
    Scattered,
    DataCheck,
    SamePlace,
    PartialStore,
    MayFault,
    Dependence,
    ManyArrays,
    Recurrence,
    FloatReduction,
    LateTest,
    Short,
    Unprofitable,
}

pub(super) type Attempt<T> = Result<T, Refusal>;

pub(super) fn require(holds: bool, otherwise: Refusal) -> Attempt<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Refusal::NoVectors => "ingot uses no vectors on this processor",
            Refusal::Runtime => "it is in the runtime or in a nosplit function",
            Refusal::Large => "its body is too large",
            Refusal::Call => "it makes a call",
            Refusal::Switch => "it jumps through a table",
            Refusal::Unsupported(op) => return write!(f, "{op} has no form for vectors here"),
            Refusal::Uncounted => "it does not count to a limit",
            Refusal::NoArray => "it steps through no array",
            Refusal::Pointers => "it works on pointers",
            Refusal::Scattered => "its accesses do not all move one way by small fixed steps",
            Refusal::DataCheck => "a check depends on the data",
            Refusal::SamePlace => "each iteration stores to the same place",
            Refusal::PartialStore => "it stores to only some elements",
            Refusal::MayFault => "it would read what may not be there",
            Refusal::Dependence => "an iteration uses memory that a recent one wrote",
            Refusal::ManyArrays => "too many of its arrays may overlap",
            Refusal::Recurrence => "an iteration needs a value from the one before",
            Refusal::FloatReduction => "it would reorder float arithmetic",
            Refusal::LateTest => "it may end early, and does not start by testing its counter",
            Refusal::Short => "it is likely to be short, or rarely runs",
            Refusal::Unprofitable => "vectors would be no faster",
        })
    }
}
