//! Numbers, strings and runes. Only their form is checked here; their values are read later from the text.

use super::Scanner;
use crate::ast::LitKind;
use crate::token::Token;

/// The parts of a number, any of which may be malformed.
struct Number<'a> {
    /// 2, 8 or 16 with a prefix; otherwise 10, even after a leading zero.
    radix: u32,
    mantissa: &'a str,
    /// The letter, in lower case, and the digits.
    exponent: Option<(u8, &'a str)>,
    kind: LitKind,
}

impl<'a> Scanner<'a> {
    pub(super) fn number(&mut self) -> Token {
        let radix = match (self.peek(), self.peek_at(1).to_ascii_lowercase()) {
            (b'0', b'x') => 16,
            (b'0', b'o') => 8,
            (b'0', b'b') => 2,
            _ => 10,
        };
        self.at += if radix == 10 { 0 } else { 2 };
        let start = self.at;
        self.digits(radix);
        let has_point = self.eat(b'.');
        self.digits(radix);
        let mantissa = &self.source[start..self.at];
        let exponent = self.exponent();
        let kind = if self.eat(b'i') {
            LitKind::Imaginary
        } else if has_point || exponent.is_some() {
            LitKind::Float
        } else {
            LitKind::Int
        };
        if let Some(message) = (Number { radix, mantissa, exponent, kind }).fault() {
            self.error(self.pos, message);
        }
        Token::Literal(kind)
    }

    /// Takes decimal digits in any radix, so that `0b12` is one wrong token.
    fn digits(&mut self, radix: u32) -> &'a str {
        let start = self.at;
        while self.peek() == b'_' || char::from(self.peek()).is_digit(radix.max(10)) {
            self.at += 1;
        }
        &self.source[start..self.at]
    }

    fn exponent(&mut self) -> Option<(u8, &'a str)> {
        let letter = self.peek().to_ascii_lowercase();
        if !matches!(letter, b'e' | b'p') {
            return None;
        }
        self.at += 1 + usize::from(matches!(self.peek_at(1), b'+' | b'-'));
        Some((letter, self.digits(10)))
    }

    pub(super) fn string(&mut self) -> Token {
        self.quoted(b'"', "string");
        Token::Literal(LitKind::String)
    }

    pub(super) fn rune(&mut self) -> Token {
        match self.quoted(b'\'', "rune literal") {
            0 => self.error(self.pos, "empty rune literal or unescaped ' in rune literal"),
            1 => {}
            _ => self.error(self.pos, "more than one character in rune literal"),
        }
        Token::Literal(LitKind::Rune)
    }

    pub(super) fn raw_string(&mut self) -> Token {
        match self.source[self.at + 1..].find('`') {
            Some(len) => self.pass_to(self.at + len + 2),
            None => {
                self.pass_to(self.source.len());
                self.error(self.pos, "string not terminated");
            }
        }
        Token::Literal(LitKind::String)
    }

    /// Passes over text in quotes, and counts its characters.
    fn quoted(&mut self, quote: u8, what: &str) -> usize {
        self.at += 1;
        let mut count = 0;
        while !self.eat(quote) {
            match self.peek() {
                b'\\' => self.escape(quote),
                b'\n' => {
                    self.error_here(format_args!("newline in {what}"));
                    break;
                }
                0 => {
                    self.error(self.pos, format_args!("{what} not terminated"));
                    break;
                }
                0x80.. => self.at += self.peek_char().len_utf8(),
                _ => self.at += 1,
            }
            count += 1;
        }
        count
    }

    fn escape(&mut self, quote: u8) {
        let pos = self.here();
        self.at += 1;
        let letter = self.peek();
        let (count, radix) = match letter {
            b'0'..=b'7' => (3, 8),
            b'x' => (2, 16),
            b'u' => (4, 16),
            b'U' => (8, 16),
            _ if letter == quote || b"abfnrtv\\".contains(&letter) => (0, 10),
            _ => return self.error(pos, "unknown escape sequence"),
        };
        self.at += usize::from(radix != 8);
        let mut value = 0;
        for _ in 0..count {
            let Some(digit) = char::from(self.peek()).to_digit(radix) else {
                return self.error_here(format_args!("escape sequence needs {count} {} digits", radix_name(radix)));
            };
            value = value * radix + digit;
            self.at += 1;
        }
        if radix == 8 && value > 255 {
            self.error(pos, format_args!("octal escape value {value} > 255"));
        } else if char::from_u32(value).is_none() {
            self.error(pos, format_args!("escape is invalid Unicode code point U+{value:04X}"));
        }
    }
}

impl Number<'_> {
    fn fault(&self) -> Option<String> {
        let name = radix_name(self.radix);
        let has_point = self.mantissa.contains('.');
        if has_point && self.radix < 10 {
            return Some(format!("invalid radix point in {name} literal"));
        }
        if self.mantissa.bytes().all(|byte| matches!(byte, b'_' | b'.')) {
            return Some(format!("{name} literal has no digits"));
        }
        let message = match self.exponent {
            Some((b'e', _)) if self.radix != 10 => "'e' exponent requires decimal mantissa",
            Some((b'p', _)) if self.radix != 16 => "'p' exponent requires hexadecimal mantissa",
            Some((_, "")) => "exponent has no digits",
            None if has_point && self.radix == 16 => "hexadecimal mantissa requires a 'p' exponent",
            _ if !self.separators_fit() => "'_' must separate successive digits",
            _ => return self.digit_fault(),
        };
        Some(message.to_owned())
    }

    fn separators_fit(&self) -> bool {
        let fit = |digits: &str| !digits.starts_with('_') && !digits.ends_with('_') && !digits.contains("__");
        let mantissa = match self.mantissa.strip_prefix('_') {
            Some(rest) if !rest.starts_with('.') => rest,
            _ => self.mantissa,
        };
        mantissa.split('.').all(fit) && self.exponent.is_none_or(|(_, digits)| fit(digits))
    }

    fn digit_fault(&self) -> Option<String> {
        let is_old_octal = self.radix == 10 && self.kind == LitKind::Int && self.mantissa.starts_with('0');
        let radix = if is_old_octal { 8 } else { self.radix };
        let digit = self.mantissa.chars().find(|c| c.is_ascii_digit() && !c.is_digit(radix))?;
        Some(format!("invalid digit '{digit}' in {} literal", radix_name(radix)))
    }
}

fn radix_name(radix: u32) -> &'static str {
    match radix {
        2 => "binary",
        8 => "octal",
        10 => "decimal",
        _ => "hexadecimal",
    }
}
