//! Comments, and the directives inside them.

use std::path::Path;

use ingot_base::{Name, Pos, clean_path, name};
use ingot_release::{GoVersion, Release};

use super::{Scanner, decode};
use crate::token::Token;

/// The largest line or column that a `//line` directive may name.
const MAX_COORDINATE: u64 = 1 << 30;

pub struct Comment {
    pub pos: Pos,
    /// Without the comment markers.
    pub text: String,
    /// It is a line comment, and its line holds something else.
    pub follows_code: bool,
    pub is_block: bool,
}

impl Comment {
    /// Whether it speaks to a tool, as `//nolint:all` and `//export f` do, and is no part of the text around it.
    pub fn is_directive(&self) -> bool {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let names_tool =
            |(tool, rest): (&str, &str)| !tool.is_empty() && tool.chars().all(is_plain) && rest.starts_with(is_plain);
        let has_keyword = matches!(self.text.split_once(' '), Some(("export" | "extern" | "line", _)));
        !self.is_block && (has_keyword || self.text.split_once(':').is_some_and(names_tool))
    }
}

/// The comments of a file after its first token, as the newest release places them.
pub fn comments(path: Name, source: &[u8]) -> Vec<Comment> {
    let (text, _) = decode(path, source);
    let mut scanner = Scanner::new(path, &text, Release::NEWEST);
    scanner.comments = Some(Vec::new());
    while scanner.token != Token::Eof {
        scanner.advance();
    }
    scanner.comments.unwrap_or_default()
}

/// A comment that begins with `//go:`.
#[derive(Clone, Copy)]
pub struct DirectiveComment<'a> {
    pub pos: Pos,
    /// What follows `//go:`.
    pub text: &'a str,
}

impl<'a> DirectiveComment<'a> {
    /// The verb and the rest of the line.
    pub fn split(&self) -> (&'a str, &'a str) {
        self.text.split_once([' ', '\t']).unwrap_or((self.text, ""))
    }
}

/// The `//line` directive in force: the physical place `line:col` is called `target`.
pub struct LineMapping {
    line: u32,
    col: u32,
    target: Pos,
}

impl LineMapping {
    pub fn identity(file: Name) -> LineMapping {
        LineMapping { line: 1, col: 1, target: Pos { file, line: 1, col: 1 } }
    }

    pub fn apply(&self, line: u32, col: u32) -> Pos {
        let col = match self.target.col {
            0 => 0,
            first if line == self.line => first.saturating_add(col - self.col),
            _ => col,
        };
        Pos { file: self.target.file, line: self.target.line.saturating_add(line - self.line), col }
    }
}

impl Scanner<'_> {
    /// Passes over the comment and the line break that ends it.
    pub(super) fn line_comment(&mut self) {
        let (source, start) = (self.source, self.at);
        self.at = source[start..].find('\n').map_or(source.len(), |len| start + len);
        let text = &source[start + 2..self.at];
        let text = text.strip_suffix('\r').unwrap_or(text);
        let before = &source[self.line_start..start];
        let follows_code = !before.trim_ascii_start().is_empty();
        self.keep_comment(text, follows_code, false);
        if self.peek() == b'\n' {
            self.pass_newline();
        }
        if let Some(text) = text.strip_prefix("go:") {
            if !follows_code {
                self.directives.push(DirectiveComment { pos: self.pos, text });
            } else {
                self.error(self.pos, "misplaced compiler directive: it must be on a line of its own");
            }
        } else if let Some(text) = text.strip_prefix("line ").filter(|_| before.is_empty()) {
            self.line_directive(text);
        }
    }

    pub(super) fn block_comment(&mut self) {
        let (source, start) = (self.source, self.at + 2);
        let Some(len) = source[start..].find("*/") else {
            self.pass_to(source.len());
            return self.error(self.pos, "comment not terminated");
        };
        self.pass_to(start + len + 2);
        let text = &source[start..start + len];
        self.keep_comment(text, false, true);
        if let Some(text) = text.strip_prefix("line ") {
            self.line_directive(text);
        }
    }

    fn keep_comment(&mut self, text: &str, follows_code: bool, is_block: bool) {
        if let Some(comments) = &mut self.comments {
            comments.push(Comment { pos: self.pos, text: text.replace('\r', ""), follows_code, is_block });
        }
    }

    /// Makes `file:line` or `file:line:col` the name of the current place.
    fn line_directive(&mut self, text: &str) {
        let Some((rest, last)) = text.rsplit_once(':') else { return };
        let number = |digits: &str| digits.parse::<u64>().ok().filter(|_| !digits.starts_with('+'));
        let (file, line, col) = match rest.rsplit_once(':') {
            Some((file, line)) if number(line).is_some() && number(last).is_some() => (file, line, Some(last)),
            _ => (rest, last, None),
        };
        let coordinate = |digits| number(digits).filter(|n| (1..=MAX_COORDINATE).contains(n)).map(|n| n as u32);
        let Some(line_number) = coordinate(line) else {
            return self.error(self.pos, format_args!("invalid line number: {line}"));
        };
        let Some(col_number) = col.map_or(Some(0), coordinate) else {
            return self.error(self.pos, format_args!("invalid column number: {last}"));
        };
        let file = match (file, col) {
            ("", Some(_)) => self.mapping.target.file,
            ("", None) => name!("??"),
            _ if self.release.version >= GoVersion(27) => {
                let folder = Path::new(self.path.as_str()).parent().unwrap_or(Path::new(""));
                Name::from(&*clean_path(&folder.join(file)).to_string_lossy())
            }
            _ => Name::from(file),
        };
        let target = Pos { file, line: line_number, col: col_number };
        self.mapping = LineMapping { line: self.line, col: self.column(), target };
    }
}
