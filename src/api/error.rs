use std::fmt;

/// What is wrong with a module or a request. It displays as `file:line:column: message`, or as the message alone.
#[derive(Clone, Debug)]
pub struct Error {
    position: Option<(String, u32, u32)>,
    message: String,
}

impl Error {
    /// To be called in the session that the error comes from.
    pub(crate) fn wrap(error: impl Into<ingot_module::Error>) -> Error {
        let ingot_module::Error { pos, message } = error.into();
        Error {
            position: pos.filter(|pos| pos.line != 0).map(|pos| (pos.file.to_string(), pos.line, pos.col)),
            message,
        }
    }

    pub(crate) fn new(message: impl fmt::Display) -> Error {
        Error { position: None, message: message.to_string() }
    }

    /// The cause, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file, the line and the column, which count from 1. A column of 0 is unknown.
    pub fn position(&self) -> Option<(&str, u32, u32)> {
        self.position.as_ref().map(|(file, line, column)| (file.as_str(), *line, *column))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position() {
            Some((file, line, 0)) => write!(f, "{file}:{line}: ")?,
            Some((file, line, column)) => write!(f, "{file}:{line}:{column}: ")?,
            None => {}
        }
        self.message.fmt(f)
    }
}

impl std::error::Error for Error {}
