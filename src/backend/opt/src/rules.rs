//! The passes that are sets of rewrite rules.

use ingot_ssa::{Func, Op};

use crate::{Pass, Step};

pub(crate) const GENERIC: Pass = Pass {
    step: Step::Generic,
    summary: "folds constants and applies algebra",
    description: "Applies the machine-independent rewrite rules until none matches.",
    run: |func| {
        ingot_rules::generic(func);
        false
    },
};

pub(crate) const DIVISIBLE: Pass = Pass {
    step: Step::Divisible,
    summary: "tests divisibility without dividing",
    description: "A comparison of x%c with zero becomes a multiplication, a rotation and a comparison, unless the \
        function also computes x/c.",
    run: |func| {
        divides_by_constant(func) && {
            ingot_rules::divisible(func);
            true
        }
    },
};

pub(crate) const DIVMOD: Pass = Pass {
    step: Step::Divmod,
    summary: "divides by constants without dividing",
    description: "A quotient or remainder by a constant becomes shifts, or a multiplication by its reciprocal.",
    run: |func| {
        divides_by_constant(func) && {
            ingot_rules::divmod(func);
            true
        }
    },
};

pub(crate) fn is_division(op: Op) -> bool {
    use Op::*;
    matches!(op, Div8 | Div16 | Div32 | Div64 | Div8u | Div16u | Div32u | Div64u)
        || matches!(op, Mod8 | Mod16 | Mod32 | Mod64 | Mod8u | Mod16u | Mod32u | Mod64u)
}

fn divides_by_constant(func: &Func) -> bool {
    func.live_values().any(|value| is_division(func[value].op) && func[func.arg(value, 1)].as_const().is_some())
}
