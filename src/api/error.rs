use std::fmt;

/// What is wrong with a module or a request. It displays as `file:line:column: message`, or as the message alone.
#[derive(Clone, Debug)]
pub struct Error(ingot_module::Error);

impl Error {
    pub(crate) fn wrap(error: impl Into<ingot_module::Error>) -> Error {
        let mut error = error.into();
        error.pos = error.pos.filter(|pos| pos.line != 0);
        Error(error)
    }

    pub(crate) fn new(message: impl fmt::Display) -> Error {
        Error(ingot_module::Error::new(message))
    }

    /// The cause, without the position.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file, the line and the column, which count from 1. A column of 0 is unknown.
    pub fn position(&self) -> Option<(&str, u32, u32)> {
        self.0.pos.map(|pos| (pos.file.as_str(), pos.line, pos.col))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
