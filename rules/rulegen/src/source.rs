//! Splits a table or a rule file into logical lines, with comments dropped and `for` loops expanded.

use std::fmt;
use std::sync::Arc;

/// More lines than this from one file's loops are refused.
const MAX_LINES: usize = 200_000;
const MAX_LOOP_NESTING: usize = 16;

/// Where a row or a rule starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
    pub col: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub place: Place,
    pub message: String,
}

impl Place {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { place: self.clone(), message: message.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.col)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug)]
pub struct Line {
    pub place: Place,
    pub text: String,
}

/// `continues` says whether the text so far goes on over the next line.
pub fn logical_lines(file: &str, text: &str, continues: impl Fn(&str, &str) -> bool) -> Result<Vec<Line>, Error> {
    let file: Arc<str> = file.into();
    let mut lines: Vec<Line> = Vec::new();
    for (index, raw) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let code = raw.split_once("//").map_or(raw, |(code, _)| code);
        let text = code.trim();
        if text.is_empty() {
            continue;
        }
        match lines.last_mut() {
            Some(last) if !is_loop_mark(&last.text) && !is_loop_mark(text) && continues(&last.text, text) => {
                last.text.push(' ');
                last.text.push_str(text);
            }
            _ => {
                let col = (code.len() - code.trim_start().len() + 1) as u32;
                let place = Place { file: file.clone(), line: index as u32 + 1, col };
                lines.push(Line { place, text: text.to_string() });
            }
        }
    }
    let mut expanded = Vec::new();
    expand(&lines, 0, &mut expanded)?;
    Ok(expanded)
}

fn is_loop_mark(text: &str) -> bool {
    text == "}" || text.starts_with("for ")
}

pub fn has_open_bracket(text: &str) -> bool {
    text.matches(['(', '[']).count() > text.matches([')', ']']).count()
}

fn expand(mut lines: &[Line], depth: usize, out: &mut Vec<Line>) -> Result<(), Error> {
    while let Some((first, rest)) = lines.split_first() {
        lines = rest;
        if out.len() >= MAX_LINES {
            return Err(first.place.error(format!("more than {MAX_LINES} rows or rules")));
        }
        let Some(header) = first.text.strip_prefix("for ") else {
            out.push(first.clone());
            continue;
        };
        if depth == MAX_LOOP_NESTING {
            return Err(first.place.error(format!("loops nest more than {MAX_LOOP_NESTING} deep")));
        }
        let end = loop_end(rest).ok_or_else(|| first.place.error("this loop has no closing }"))?;
        let (names, tuples) = (header.strip_suffix('{').and_then(|header| header.split_once(" in ")))
            .ok_or_else(|| first.place.error("a loop reads `for A,B in a,b c,d {`"))?;
        let names: Vec<&str> = names.split(',').map(str::trim).collect();
        for tuple in tuples.split_whitespace() {
            let texts: Vec<&str> = tuple.split(',').map(|text| if text == "_" { "" } else { text }).collect();
            if texts.len() != names.len() {
                return Err(first.place.error(format!("`{tuple}` does not have {} parts", names.len())));
            }
            let body: Vec<Line> = rest[..end].iter().map(|line| substitute(line, &names, &texts)).collect();
            expand(&body, depth + 1, out)?;
        }
        lines = &rest[end + 1..];
    }
    Ok(())
}

fn loop_end(lines: &[Line]) -> Option<usize> {
    let mut depth = 1;
    lines.iter().position(|line| {
        depth += i32::from(line.text.starts_with("for ")) - i32::from(line.text == "}");
        depth == 0
    })
}

fn substitute(line: &Line, names: &[&str], texts: &[&str]) -> Line {
    let mut text = line.text.clone();
    for (name, replacement) in names.iter().zip(texts) {
        text = text.replace(&format!("${{{name}}}"), replacement);
        if name.len() == 1 {
            text = text.replace(&format!("${name}"), replacement);
        }
    }
    Line { place: line.place.clone(), text }
}
