//! Versions of the language.

use std::fmt;

/// A language version: `GoVersion(22)` is go1.22.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GoVersion(pub u16);

impl GoVersion {
    /// Reads `1.22`, `1.22.3` or `1.22rc1`, with or without `go` in front.
    pub fn parse(text: &str) -> Option<GoVersion> {
        let rest = text.strip_prefix("go").unwrap_or(text).strip_prefix('1')?;
        if rest.is_empty() {
            return Some(GoVersion(0));
        }
        let minor = rest.strip_prefix('.')?.split(|c: char| !c.is_ascii_digit()).next()?;
        minor.parse().ok().map(GoVersion)
    }
}

impl fmt::Display for GoVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "go1.{}", self.0)
    }
}
