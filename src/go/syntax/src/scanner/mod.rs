//! Turns source text into tokens, one at a time.

mod comment;
mod encoding;
mod literal;

use std::fmt;

use ingot_base::{Diagnostic, Name, Pos};
use ingot_release::Release;
use rustc_hash::FxHashMap;

use crate::BinaryOp;
use crate::token::Token;
use crate::unicode::{self, Class};

use comment::LineMapping;
pub use comment::{Comment, DirectiveComment, comments};
pub use encoding::decode;

pub struct Scanner<'a> {
    path: Name,
    pub release: &'static Release,
    source: &'a str,
    /// The offset of the next byte to read.
    at: usize,
    /// The physical line of `at`, and the offset where it begins.
    line: u32,
    line_start: usize,
    mapping: LineMapping,
    pub token: Token,
    pub pos: Pos,
    token_start: usize,
    /// The `//go:` comments that nothing has claimed; those from `leading` on come right before the token.
    pub directives: Vec<DirectiveComment<'a>>,
    leading: usize,
    pub errors: Vec<Diagnostic>,
    /// Where to keep comments, for the few callers that want them.
    comments: Option<Vec<Comment>>,
    /// A file repeats a few words, and the table of all names is far too large for the processor's cache.
    words: FxHashMap<&'a str, Name>,
}

impl<'a> Scanner<'a> {
    /// A scanner at the first token of `source`.
    pub fn new(path: Name, source: &'a str, release: &'static Release) -> Scanner<'a> {
        let mut scanner = Scanner {
            words: FxHashMap::default(),
            path,
            release,
            source,
            at: 0,
            line: 1,
            line_start: 0,
            mapping: LineMapping::identity(path),
            token: Token::Eof,
            pos: Pos { file: path, line: 1, col: 1 },
            token_start: 0,
            directives: Vec::new(),
            leading: 0,
            errors: Vec::new(),
            comments: None,
        };
        scanner.advance();
        scanner
    }

    /// The source of the current token. That of an implied semicolon is not `;`.
    pub fn text(&self) -> &'a str {
        &self.source[self.token_start..self.at]
    }

    pub fn at_end(&self) -> bool {
        self.token_start == self.source.len()
    }

    /// Claims the directives that stand between the previous token and this one.
    pub fn take_leading_directives(&mut self) -> Vec<DirectiveComment<'a>> {
        self.directives.split_off(self.leading)
    }

    /// Gives up on the rest of the file.
    pub fn skip_to_end(&mut self) {
        (self.at, self.token_start, self.token) = (self.source.len(), self.source.len(), Token::Eof);
    }

    pub fn advance(&mut self) {
        let semicolon_due = self.token.ends_statement();
        self.leading = self.directives.len();
        self.token = loop {
            while matches!(self.peek(), b' ' | b'\t' | b'\r') {
                self.at += 1;
            }
            self.token_start = self.at;
            self.pos = self.here();
            if let Some(token) = self.token_or_gap(semicolon_due) {
                break token;
            }
        };
    }

    /// Reads a token, or passes over something that is none.
    fn token_or_gap(&mut self, semicolon_due: bool) -> Option<Token> {
        let line_break = semicolon_due.then_some(Token::Semi);
        match (self.peek(), self.peek_at(1)) {
            (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => Some(self.word()),
            (b'\n', _) => {
                self.pass_newline();
                line_break
            }
            (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => Some(self.number()),
            (b'"', _) => Some(self.string()),
            (b'`', _) => Some(self.raw_string()),
            (b'\'', _) => Some(self.rune()),
            (b'/', b'/') => {
                self.line_comment();
                line_break
            }
            (b'/', b'*') => {
                let line = self.line;
                self.block_comment();
                line_break.filter(|_| self.line != line)
            }
            _ if self.at == self.source.len() => line_break.or(Some(Token::Eof)),
            (0x80.., _) => Some(self.word()),
            _ => self.punctuation(),
        }
    }

    fn punctuation(&mut self) -> Option<Token> {
        let first = self.peek();
        self.at += 1;
        Some(match first {
            b'(' => Token::LParen,
            b')' => Token::RParen,
            b'[' => Token::LBracket,
            b']' => Token::RBracket,
            b'{' => Token::LBrace,
            b'}' => Token::RBrace,
            b',' => Token::Comma,
            b';' => Token::Semi,
            b'~' => Token::Tilde,
            b':' if self.eat(b'=') => Token::Define,
            b':' => Token::Colon,
            b'.' if self.peek_at(1) == b'.' && self.eat(b'.') && self.eat(b'.') => Token::Dots,
            b'.' => Token::Dot,
            b'=' if self.eat(b'=') => Token::Operator(BinaryOp::Eq),
            b'=' => Token::Assign,
            b'!' if self.eat(b'=') => Token::Operator(BinaryOp::Ne),
            b'!' => Token::Not,
            b'+' if self.eat(b'+') => Token::Inc,
            b'+' => self.arithmetic(BinaryOp::Add),
            b'-' if self.eat(b'-') => Token::Dec,
            b'-' => self.arithmetic(BinaryOp::Sub),
            b'*' => self.arithmetic(BinaryOp::Mul),
            b'/' => self.arithmetic(BinaryOp::Div),
            b'%' => self.arithmetic(BinaryOp::Rem),
            b'^' => self.arithmetic(BinaryOp::Xor),
            b'&' if self.eat(b'&') => Token::Operator(BinaryOp::AndAnd),
            b'&' if self.eat(b'^') => self.arithmetic(BinaryOp::AndNot),
            b'&' => self.arithmetic(BinaryOp::And),
            b'|' if self.eat(b'|') => Token::Operator(BinaryOp::OrOr),
            b'|' => self.arithmetic(BinaryOp::Or),
            b'<' if self.eat(b'-') => Token::Arrow,
            b'<' if self.eat(b'=') => Token::Operator(BinaryOp::Le),
            b'<' if self.eat(b'<') => self.arithmetic(BinaryOp::Shl),
            b'<' => Token::Operator(BinaryOp::Lt),
            b'>' if self.eat(b'=') => Token::Operator(BinaryOp::Ge),
            b'>' if self.eat(b'>') => self.arithmetic(BinaryOp::Shr),
            b'>' => Token::Operator(BinaryOp::Gt),
            _ => {
                self.error(self.pos, format_args!("invalid character {}", Described(first.into())));
                return None;
            }
        })
    }

    fn arithmetic(&mut self, op: BinaryOp) -> Token {
        if self.eat(b'=') { Token::OpAssign(op) } else { Token::Operator(op) }
    }

    fn word(&mut self) -> Token {
        loop {
            match self.peek() {
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => self.at += 1,
                0x80.. => self.wide_letter(),
                _ => break,
            }
        }
        let word = self.text();
        Token::keyword(word).unwrap_or_else(|| Token::Name(*self.words.entry(word).or_insert_with(|| Name::from(word))))
    }

    /// Takes any character beyond ASCII into the word, so that a wrong one causes one error.
    fn wide_letter(&mut self) {
        let c = self.peek_char();
        match unicode::class(c, self.release.version) {
            Class::Letter => {}
            Class::Digit if self.at > self.token_start => {}
            Class::Digit => self.error_here(format_args!("identifier cannot begin with digit {}", Described(c))),
            Class::Other => self.error_here(format_args!("invalid character {} in identifier", Described(c))),
        }
        self.at += c.len_utf8();
    }

    /// The next byte, or zero at the end: `decode` leaves no zero in the text.
    fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> u8 {
        self.source.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn peek_char(&self) -> char {
        self.source[self.at..].chars().next().unwrap_or('\0')
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    fn pass_newline(&mut self) {
        self.at += 1;
        self.line += 1;
        self.line_start = self.at;
    }

    /// Moves to `end` over text that may hold line breaks.
    fn pass_to(&mut self, end: usize) {
        while let Some(distance) = self.source[self.at..end].find('\n') {
            self.at += distance;
            self.pass_newline();
        }
        self.at = end;
    }

    fn column(&self) -> u32 {
        (self.at - self.line_start) as u32 + 1
    }

    fn here(&self) -> Pos {
        self.mapping.apply(self.line, self.column())
    }

    fn error_here(&mut self, message: impl fmt::Display) {
        self.error(self.here(), message);
    }

    /// Records an error, unless the line has one already, of which this is most likely an echo.
    pub fn error(&mut self, pos: Pos, message: impl fmt::Display) {
        if self.errors.last().is_none_or(|last| (last.pos.file, last.pos.line) != (pos.file, pos.line)) {
            self.errors.push(Diagnostic::new(pos, message));
        }
    }
}

/// Shows a character as `U+0024 '$'`.
struct Described(char);

impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "U+{:04X} '{}'", u32::from(self.0), self.0.escape_debug())
    }
}
