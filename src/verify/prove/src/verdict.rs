use std::fmt;

/// From the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// It holds for all inputs, at the real widths.
    Proved,
    /// It hands the operands of an op with no computable meaning to that op's twin.
    Structural,
    /// It holds for all inputs, at some of its constants.
    Bounded,
    /// It holds on random inputs.
    Tested,
    /// Nothing satisfies its pattern and guard.
    Dead,
    /// It names an op or a helper that has no meaning.
    Unsupported,
    /// It is malformed or ill-typed.
    Invalid,
    Refuted,
}

impl Status {
    pub const ALL: [Status; 8] = {
        use Status::*;
        [Proved, Structural, Bounded, Tested, Dead, Unsupported, Invalid, Refuted]
    };

    pub fn name(self) -> &'static str {
        ["proved", "structural", "bounded", "tested", "dead", "unsupported", "invalid", "refuted"][self as usize]
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub status: Status,
    /// The method, the bound, what is missing or what goes wrong.
    pub detail: String,
    pub counterexample: Option<Counterexample>,
}

impl Verdict {
    pub fn new(status: Status, detail: impl Into<String>) -> Verdict {
        Verdict { status, detail: detail.into(), counterexample: None }
    }
}

/// Inputs on which the two sides differ, or the right one is undefined.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// Each name of the rule that matters, with its value.
    pub inputs: Vec<(String, String)>,
    pub left: String,
    pub right: String,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inputs.iter().try_for_each(|(name, value)| write!(f, "{name} = {value}, "))?;
        write!(f, "left = {}, right = {}", self.left, self.right)
    }
}
