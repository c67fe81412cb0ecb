//! Cuts a program into words, numbers and marks.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// Empty at the end of the file.
    pub text: &'a str,
    pub line: u32,
    pub column: u32,
}

pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut end = Token { text: "", line: 1, column: 1 };
    for (line, text) in (1..).zip(source.lines()) {
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let length = if rest.starts_with("==") { 2 } else { word.max(first.len_utf8()) };
            tokens.push(Token { text: &rest[..length], line, column: (text.len() - rest.len()) as u32 + 1 });
            rest = rest[length..].trim_start();
        }
        end = Token { text: "", line, column: text.len() as u32 + 1 };
    }
    tokens.push(end);
    tokens
}
