//! Finds a file's build constraints.

use std::path::Path;

use ingot_syntax::Constraint;

use crate::error::{Error, Result};

/// The `//go:build` line among the comments that open the file or, if there is none, the `// +build` lines.
pub fn opening(path: &Path, bytes: &[u8]) -> Result<Vec<Constraint>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut current = None;
    // An old-style line counts only if a blank line follows, with nothing but line comments before that.
    let (mut legacy, mut legacy_count, mut only_line_comments) = (Vec::new(), 0, true);
    let mut in_block_comment = false;
    for (number, line) in (1..).zip(bytes.split(|&byte| byte == b'\n')) {
        let line = String::from_utf8_lossy(line.trim_ascii());
        if line.is_empty() && only_line_comments {
            legacy_count = legacy.len();
        } else if let Some(comment) = line.strip_prefix("//").filter(|_| !in_block_comment) {
            if let Some(text) = after_word(comment, "go:build") {
                let fault = |message| Error::on_line(path, number, format_args!("invalid //go:build line: {message}"));
                if current.replace(Constraint::parse(text).map_err(fault)?).is_some() {
                    return Err(fault("the file has one already".to_owned()));
                }
            }
            legacy.extend(after_word(comment.trim_start(), "+build").map(Constraint::parse_legacy));
        } else if holds_code(&line, &mut in_block_comment) {
            break;
        } else {
            only_line_comments = false;
        }
    }
    legacy.truncate(legacy_count);
    Ok(current.map_or(legacy, |constraint| vec![constraint]))
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

fn holds_code(mut line: &str, in_block_comment: &mut bool) -> bool {
    loop {
        if *in_block_comment {
            let Some((_, rest)) = line.split_once("*/") else { return false };
            (line, *in_block_comment) = (rest.trim_start(), false);
        }
        match line.strip_prefix("/*") {
            Some(rest) => (line, *in_block_comment) = (rest, true),
            None => return !line.is_empty() && !line.starts_with("//"),
        }
    }
}
