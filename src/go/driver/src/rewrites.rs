//! How the paths of this machine appear in what is built.

use std::fmt;
use std::path::{Path, PathBuf};

use ingot_base::Name;

/// Folders, each with what stands for it. The first that fits applies. Go's tools write them `/a=>b;/c`.
#[derive(Clone, Debug, Default)]
pub struct Rewrites(pub Vec<(PathBuf, PathBuf)>);

impl Rewrites {
    pub fn parse(text: &str) -> Rewrites {
        let pairs = text.split(';').map(|rewrite| rewrite.rsplit_once("=>").unwrap_or((rewrite, "")));
        Rewrites(pairs.filter(|(old, _)| !old.is_empty()).map(|(old, new)| (old.into(), new.into())).collect())
    }

    pub fn apply(&self, path: &Path) -> PathBuf {
        let rewritten =
            self.0.iter().find_map(|(old, new)| Some(new.iter().chain(path.strip_prefix(old).ok()?).collect()));
        rewritten.unwrap_or_else(|| path.to_owned())
    }

    /// The name of a file in messages and tracebacks.
    pub fn name(&self, path: &Path) -> Name {
        (*self.apply(path).to_string_lossy()).into()
    }
}

impl fmt::Display for Rewrites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(old, new)| format!("{}=>{}", old.display(), new.display()));
        f.write_str(&Vec::from_iter(pairs).join(";"))
    }
}
