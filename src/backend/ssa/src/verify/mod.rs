//! Spells out what well-formed SSA is. Each check relies on those before it.

mod memory;
mod pointers;
mod structure;
mod types;

use std::fmt;

use ingot_base::Pos;

use crate::{BlockId, DomTree, Func, ValueId};

/// The first thing found wrong with a function.
#[derive(Clone, Debug)]
pub struct Fault {
    pub pos: Pos,
    pub block: BlockId,
    /// `None` if the fault is in the end of the block.
    pub value: Option<ValueId>,
    /// The value or block at fault, with its op.
    pub subject: String,
    pub expected: String,
    pub found: String,
}

impl Fault {
    /// All but the position.
    pub fn message(&self) -> String {
        format!("{}: expected {}, found {}", self.subject, self.expected, self.found)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.pos, self.message())
    }
}

impl std::error::Error for Fault {}

type Verdict = Result<(), Fault>;

/// Checks what holds between any two passes.
pub fn verify(func: &Func) -> Verdict {
    structure::check_blocks(func)?;
    let dom = DomTree::new(func);
    structure::check_values(func, &dom)?;
    types::check(func, &dom)?;
    memory::check(func, &dom)?;
    pointers::check(func, &dom)
}

/// Checks as well that nothing is left for which there is no instruction.
pub fn verify_lowered(func: &Func) -> Verdict {
    verify(func)?;
    match func.live_values().find(|&value| func[value].op.info().pseudo || func[value].op.info().go_level) {
        Some(value) => value_fault(func, value, "an op that has instructions", "one that lowering must remove"),
        None => Ok(()),
    }
}

fn value_fault(func: &Func, value: ValueId, expected: impl fmt::Display, found: impl fmt::Display) -> Verdict {
    let subject = format!("{value} = {} in {}", func[value].op, func[value].block);
    let (pos, block) = (func.pos(func[value].loc), func[value].block);
    Err(Fault { pos, block, value: Some(value), subject, expected: expected.to_string(), found: found.to_string() })
}

fn block_fault(func: &Func, block: BlockId, expected: impl fmt::Display, found: impl fmt::Display) -> Verdict {
    let subject = format!("{} that ends {block}", func[block].kind);
    let pos = func.pos(func[block].loc);
    Err(Fault { pos, block, value: None, subject, expected: expected.to_string(), found: found.to_string() })
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn describe(func: &Func, value: ValueId) -> String {
    format!("{value} = {} <{}>", func[value].op, crate::text::type_name(func[value].ty))
}
