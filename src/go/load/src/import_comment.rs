//! In GOPATH mode, `package p // import "path"` fixes the path by which a package may be imported.

use ingot_syntax::quoted_words;

use crate::GoFile;
use crate::error::{Error, Result};

/// A vendored copy is exempt, and so is a package outside `GOPATH`.
pub fn check(path: &str, files: &[GoFile]) -> Result<()> {
    if path.starts_with("_/") || path.split('/').any(|element| element == "vendor") {
        return Ok(());
    }
    for file in files {
        let pos = file.header.package.pos;
        let comments = ingot_syntax::comments(file.source.path_name(), &file.source.bytes()?);
        let on_line = comments.iter().find(|comment| comment.pos > pos).filter(|comment| comment.pos.line == pos.line);
        let Some(rest) = on_line.and_then(|comment| comment.text.trim().strip_prefix("import ")) else { continue };
        match quoted_words(rest).as_deref().filter(|_| rest.trim_start().starts_with(['"', '`'])) {
            Some([wanted]) if wanted == path => {}
            Some([wanted]) => return Err(Error::at(pos, format_args!("{path} expects import {wanted:?}"))),
            _ => return Err(Error::at(pos, "cannot parse import comment")),
        }
    }
    Ok(())
}
