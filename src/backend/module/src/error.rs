use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ingot_base::{Diagnostic, Pos};
use ingot_ssa::Fault;

#[derive(Clone, Debug)]
pub struct Error {
    pub pos: Option<Pos>,
    pub message: String,
}

pub type Outcome<T = ()> = Result<T, Error>;

impl Error {
    pub fn new(message: impl fmt::Display) -> Error {
        Error { pos: None, message: message.to_string() }
    }

    pub fn at(pos: Pos, message: impl fmt::Display) -> Error {
        Error { pos: Some(pos), message: message.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pos.iter().try_for_each(|pos| write!(f, "{pos}: "))?;
        self.message.fmt(f)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::at(diagnostic.pos, diagnostic.message)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::at(fault.pos, fault.message())
    }
}

impl From<ingot_native::Error> for Error {
    fn from(error: ingot_native::Error) -> Error {
        Error::new(error)
    }
}

/// Keeps a mistake in ingot from unwinding into the program that uses it. `work` must change nothing that outlives it.
pub fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::new(format_args!("internal compiler error: {}", cause.unwrap_or("a panic"))))
    })
}
