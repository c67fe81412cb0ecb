//! Names that a tool would misread, or that not every system can keep.

use rustc_hash::FxHashMap;

/// Whether no tool can take the word for a flag, or for a file of flags.
pub fn is_plain_argument(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric() || !c.is_ascii() || matches!(c, '.' | '_' | '/'))
}

/// Whether a file or folder of this name would be in a module that is downloaded.
pub fn is_packaged(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let is_device = matches!(&*stem, "aux" | "con" | "nul" | "prn")
        || matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
    let is_portable = |c: char| match c {
        '"' | '\'' | '*' | '<' | '>' | '?' | '`' | '|' | ':' | ';' | '\\' => false,
        _ => matches!(c, ' '..='~') || c.is_alphabetic(),
    };
    let is_repository = matches!(name, ".bzr" | ".git" | ".hg" | ".svn");
    !is_device && !is_repository && !name.ends_with('.') && name.chars().all(is_portable)
}

/// Finds names that differ only in case, and would be one on macOS or Windows.
#[derive(Default)]
pub struct Collisions(FxHashMap<String, String>);

impl Collisions {
    pub fn add(&mut self, what: &str, name: &str) -> Result<(), String> {
        match self.0.entry(name.to_lowercase()).or_insert_with(|| name.to_owned()) {
            first if first == name => Ok(()),
            first => Err(format!("case-insensitive {what} collision: {first:?} and {name:?}")),
        }
    }
}
