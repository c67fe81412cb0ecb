use std::fmt;

/// Nothing deeper is parsed, so no walk over a tree can exhaust the stack.
const MAX_NESTING: usize = 200;

/// Longer ones come before their prefixes.
const PUNCTUATION: &[&str] = &[
    "...", "=>", ":=", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "&^", "(", ")", "[", "]", "{", "}", "<", ">",
    "+", "-", "*", "/", "%", "&", "|", "^", "!", ",", ";", ":", ".", "@", "=",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Int(i128),
    Float(f64),
    Text(&'a str),
    Mark(&'static str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Word(text) | Token::Mark(text) => write!(f, "`{text}`"),
            Token::Int(_) | Token::Float(_) => f.write_str("a number"),
            Token::Text(_) => f.write_str("a string"),
            Token::End => f.write_str("the end"),
        }
    }
}

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    pub depth: usize,
}

impl<'a> Parser<'a> {
    /// Runs `parse`, which must use up the text.
    pub fn whole<T>(text: &'a str, parse: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let mut parser = Parser { tokens: tokens(text)?, position: 0, depth: 0 };
        let parsed = parse(&mut parser)?;
        if parser.peek(0) == Token::End { Ok(parsed) } else { Err(format!("unexpected {}", parser.peek(0))) }
    }

    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.position + ahead).copied().unwrap_or(Token::End)
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.position += 1;
        token
    }

    pub fn eat(&mut self, mark: &'static str) -> bool {
        let found = self.peek(0) == Token::Mark(mark);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, mark: &'static str) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(format!("expected `{mark}`, found {}", self.peek(0))) }
    }

    pub fn word(&mut self) -> Result<String, String> {
        match self.advance() {
            Token::Word(word) => Ok(word.to_string()),
            other => Err(format!("expected a name, found {other}")),
        }
    }

    /// Counts one more level of the tree under construction.
    pub fn descend(&mut self) -> Result<(), String> {
        self.depth += 1;
        if self.depth > MAX_NESTING { Err(format!("nested more than {MAX_NESTING} deep")) } else { Ok(()) }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let depth = self.depth;
        self.descend()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }
}

fn tokens(text: &str) -> Result<Vec<Token<'_>>, String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let span = |more: fn(char) -> bool| rest.find(|c| !more(c)).unwrap_or(rest.len());
        let (token, length) = if first.is_ascii_digit() {
            let mut length = span(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
            // The sign of a hexadecimal float's exponent.
            if let Some(exponent) = rest[length..].strip_prefix(['+', '-'])
                && rest[..length].ends_with(['p', 'P'])
            {
                length += 1 + exponent.bytes().take_while(u8::is_ascii_digit).count();
            }
            (number(&rest[..length])?, length)
        } else if first.is_ascii_alphabetic() || first == '_' {
            let length = span(|c| c.is_ascii_alphanumeric() || c == '_');
            (Token::Word(&rest[..length]), length)
        } else if first == '"' {
            let (text, _) = rest[1..].split_once('"').ok_or("the string is not closed")?;
            (Token::Text(text), text.len() + 2)
        } else {
            let mark = PUNCTUATION.iter().find(|mark| rest.starts_with(**mark));
            let mark = mark.ok_or_else(|| format!("unexpected character {first:?}"))?;
            (Token::Mark(mark), mark.len())
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn number(text: &str) -> Result<Token<'static>, String> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let prefixed =
        [("0x", 16), ("0b", 2), ("0o", 8)].iter().find_map(|&(p, radix)| Some((digits.strip_prefix(p)?, radix)));
    let token = match prefixed {
        Some((digits, 16)) if digits.contains('p') => hexadecimal_float(digits).map(Token::Float),
        Some((digits, radix)) => i128::from_str_radix(digits, radix).ok().map(Token::Int),
        None if digits.contains(['.', 'e']) => digits.parse().ok().map(Token::Float),
        None => i128::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }).ok().map(Token::Int),
    };
    token.ok_or_else(|| format!("`{text}` is not a number below 2^127"))
}

/// What follows `0x` in `0x1.8p-3`. Only one with no more digits than a float holds is read.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u64::from_str_radix(&[whole, fraction].concat(), 16).ok().filter(|&it| it < 1 << 53)?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // Half of the power is always a float, which the whole may not be.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)).filter(|it| it.is_finite())
}
