//! Paths of source files.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and `..` without asking the file system, as Go's tools do. A relative path may still begin with `..`.
pub fn clean_path(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if cleaned.has_root() || cleaned.file_name().is_some() => _ = cleaned.pop(),
            other => cleaned.push(other),
        }
    }
    cleaned
}
