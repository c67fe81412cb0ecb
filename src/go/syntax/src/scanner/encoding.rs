//! The characters that may not appear anywhere in a source file, comments and strings included.

use std::borrow::Cow;

use ingot_base::{Diagnostic, Name, Pos};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file without its byte-order mark. Forbidden bytes are reported and become blanks.
pub fn decode(path: Name, source: &[u8]) -> (Cow<'_, str>, Vec<Diagnostic>) {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    if let Ok(text) = str::from_utf8(source)
        && !text.contains('\0')
        && (text.is_ascii() || !text.contains(BYTE_ORDER_MARK))
    {
        return (Cow::Borrowed(text), Vec::new());
    }
    let mut text = String::with_capacity(source.len());
    let mut errors = Vec::new();
    for (number, line) in (1..).zip(source.split_inclusive(|&byte| byte == b'\n')) {
        if let Some((offset, message)) = blank_forbidden(line, &mut text) {
            errors.push(Diagnostic::new(Pos { file: path, line: number, col: offset as u32 + 1 }, message));
        }
    }
    (Cow::Owned(text), errors)
}

/// Appends the cleaned line to `text`, and returns the offset and kind of its first fault.
fn blank_forbidden(line: &[u8], text: &mut String) -> Option<(usize, &'static str)> {
    let start = text.len();
    let mut first = None;
    let mut blank = |text: &mut String, len: usize, message| {
        first.get_or_insert((text.len() - start, message));
        text.extend(std::iter::repeat_n(' ', len));
    };
    for chunk in line.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\0' => blank(text, 1, "invalid NUL character"),
                BYTE_ORDER_MARK => blank(text, c.len_utf8(), "invalid BOM in the middle of the file"),
                _ => text.push(c),
            }
        }
        if !chunk.invalid().is_empty() {
            blank(text, chunk.invalid().len(), "invalid UTF-8 encoding");
        }
    }
    first
}
