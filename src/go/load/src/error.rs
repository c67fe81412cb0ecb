use std::path::Path;
use std::{fmt, io};

use ingot_base::{Diagnostic, Name, Pos};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Something wrong with the user's files or settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub pos: Option<Pos>,
    pub message: String,
    /// The package that cannot be built for it, as the go command names that.
    pub package: Option<Name>,
}

impl Error {
    pub fn new(message: impl fmt::Display) -> Error {
        Error { pos: None, message: message.to_string(), package: None }
    }

    pub fn at(pos: Pos, message: impl fmt::Display) -> Error {
        Error { pos: Some(pos), message: message.to_string(), package: None }
    }

    pub fn on_line(file: &Path, line: u32, message: impl fmt::Display) -> Error {
        Error::at(Pos { file: path_name(file), line, col: 0 }, message)
    }

    /// Names the package for those of the errors that have none.
    pub fn blame(errors: &mut [Error], package: Name) {
        errors.iter_mut().for_each(|error| _ = error.package.get_or_insert(package));
    }

    pub fn all(diagnostics: Vec<Diagnostic>) -> Vec<Error> {
        diagnostics.into_iter().map(Error::from).collect()
    }

    /// For `map_err`: names the file that the system's error is about.
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |error| Error::new(format_args!("{}: {error}", path.display()))
    }
}

pub fn path_name(path: &Path) -> Name {
    Name::from(&*path.to_string_lossy())
}

impl From<Diagnostic> for Error {
    fn from(Diagnostic { pos, message }: Diagnostic) -> Error {
        Error { pos: Some(pos), message, package: None }
    }
}

impl From<Error> for Vec<Error> {
    fn from(error: Error) -> Vec<Error> {
        vec![error]
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pos {
            Some(pos) => write!(f, "{pos}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
