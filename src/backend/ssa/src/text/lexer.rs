//! Cuts the text form into tokens, and gives the parser a cursor over them.

use std::fmt;

use ingot_base::{Diagnostic, Name, Pos};

use rustc_hash::FxHashMap;

use super::numbers::integer_value;
use super::{LITERAL_WORDS, continues_word, starts_word};
use crate::Record;

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// How deep operands and layouts may nest.
const MAX_NESTING: u32 = 200;

const PUNCTUATION: [&str; 19] =
    ["...", "+", "->", "<-", "(", ")", "[", "]", "{", "}", "<", ">", ",", ":", ";", "=", "@", "$", "\n"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(&'a str),
    /// Without its quotes, and still escaped.
    Quoted(&'a str),
    Mark(&'static str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Mark("\n") => write!(f, "the end of the line"),
            Token::End => write!(f, "the end of the file"),
            Token::Quoted(text) => write!(f, "\"{text}\""),
            Token::Word(text) | Token::Number(text) | Token::Mark(text) => write!(f, "`{text}`"),
        }
    }
}

/// The token at the start of `text`, and its length.
fn first_token(text: &str) -> Option<(Token<'_>, usize)> {
    let end = |from: usize, continues: &dyn Fn(usize, char) -> bool| {
        text.char_indices().skip(from).find(|&(at, c)| !continues(at, c)).map_or(text.len(), |(at, _)| at)
    };
    if let Some(mark) = PUNCTUATION.into_iter().find(|mark| text.starts_with(mark)) {
        Some((Token::Mark(mark), mark.len()))
    } else if text.starts_with(starts_word) {
        let length = end(1, &|at, c| continues_word(c) && !text[at..].starts_with("//"));
        Some((Token::Word(&text[..length]), length))
    } else if text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        let length = end(1, &|at, c| {
            c.is_ascii_alphanumeric() || c == '.' || matches!(c, '-' | '+') && text[..at].ends_with('e')
        });
        Some((Token::Number(&text[..length]), length))
    } else {
        let mut is_escaped = false;
        let mut inside = text.strip_prefix('"')?.char_indices().take_while(|&(_, c)| c != '\n');
        let (length, _) = inside.find(|&(_, c)| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        })?;
        Some((Token::Quoted(&text[1..=length]), length + 2))
    }
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text.bytes());
    while let Some(byte) = rest.next() {
        bytes.push(match if byte == b'\\' { rest.next() } else { None } {
            None => byte,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'0') => 0,
            Some(b'x') => (char::from(rest.next()?).to_digit(16)? * 16 + char::from(rest.next()?).to_digit(16)?) as u8,
            Some(itself @ (b'\\' | b'"' | b'\'')) => itself,
            Some(_) => return None,
        });
    }
    Some(bytes)
}

pub(super) struct Tokens<'a> {
    tokens: Vec<(Token<'a>, Pos)>,
    next: usize,
    depth: u32,
    /// The structs and unions that have been read.
    pub records: FxHashMap<&'a str, Record>,
}

impl<'a> Tokens<'a> {
    pub fn new(file: Name, text: &'a str) -> Parsed<Tokens<'a>> {
        let mut rest = text.trim_start_matches('\u{feff}');
        let (mut tokens, mut pos) = (Vec::new(), Pos { file, line: 1, col: 1 });
        while let Some(first) = rest.chars().next() {
            let length = if matches!(first, ' ' | '\t' | '\r') {
                1
            } else if rest.starts_with("//") {
                rest.find('\n').unwrap_or(rest.len())
            } else {
                let problem =
                    || if first == '"' { "the string is not closed".into() } else { format!("unexpected {first:?}") };
                let (token, length) = first_token(rest).ok_or_else(|| Diagnostic::new(pos, problem()))?;
                tokens.push((token, pos));
                length
            };
            pos = if first == '\n' {
                Pos { file, line: pos.line + 1, col: 1 }
            } else {
                Pos { col: pos.col + length as u32, ..pos }
            };
            rest = &rest[length..];
        }
        tokens.push((Token::End, pos));
        Ok(Tokens { tokens, next: 0, depth: 0, records: FxHashMap::default() })
    }

    pub fn peek_at(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.next + ahead).map_or(Token::End, |&(token, _)| token)
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    pub fn pos(&self) -> Pos {
        self.tokens[self.next].1
    }

    pub fn unexpected<T>(&self, expected: &str) -> Parsed<T> {
        Err(Diagnostic::new(self.pos(), format!("expected {expected}, found {}", self.peek())))
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, expected: &str, read: impl FnOnce(Token<'a>) -> Option<T>) -> Parsed<T> {
        let Some(found) = read(self.peek()) else { return self.unexpected(expected) };
        self.next += 1;
        Ok(found)
    }

    /// Takes the next token if it is this word or mark.
    pub fn eat(&mut self, text: &str) -> bool {
        let matches = matches!(self.peek(), Token::Word(next) | Token::Mark(next) if next == text);
        self.next += usize::from(matches);
        matches
    }

    pub fn expect(&mut self, text: &'static str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected(&Token::Mark(text).to_string()) }
    }

    pub fn word(&mut self, expected: &str) -> Parsed<&'a str> {
        self.take(expected, |token| if let Token::Word(word) = token { Some(word) } else { None })
    }

    pub fn skip_lines(&mut self) {
        while self.eat("\n") {}
    }

    /// Takes the next token if it is a constant.
    pub fn literal(&mut self) -> Option<&'a str> {
        let text = match self.peek() {
            Token::Number(text) => text,
            Token::Word(word) if LITERAL_WORDS.contains(&word) => word,
            _ => return None,
        };
        self.next += 1;
        Some(text)
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        let expected = "a string whose escapes are \\n, \\r, \\t, \\0, \\\\, a quote or \\x and two digits";
        self.take(expected, |token| if let Token::Quoted(text) = token { unescape(text) } else { None })
    }

    pub fn quoted(&mut self) -> Parsed<String> {
        let pos = self.pos();
        String::from_utf8(self.bytes()?).map_err(|_| Diagnostic::new(pos, "a name must be UTF-8"))
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        self.take("an integer in range", |token| {
            let Token::Number(text) = token else { return None };
            integer_value(text)?.try_into().ok()
        })
    }

    /// Items between commas, up to the closing mark, which it leaves. A line may end after a comma.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.skip_lines();
        while !matches!(self.peek(), Token::Mark(")" | "}" | ";")) {
            items.push(item(self)?);
            if !self.eat(",") {
                break;
            }
            self.skip_lines();
        }
        Ok(items)
    }

    /// Reads what is between parentheses.
    pub fn parenthesised<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(Diagnostic::new(self.pos(), format!("nested more than {MAX_NESTING} deep")));
        }
        self.expect("(")?;
        self.depth += 1;
        let found = inside(self)?;
        self.depth -= 1;
        self.expect(")").map(|()| found)
    }
}
