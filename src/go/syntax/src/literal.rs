//! The values of string and rune literals. The text, quotes included, must have passed the scanner.

/// The bytes of an interpreted or raw string literal.
pub fn string_value(text: &str) -> Vec<u8> {
    let mut rest = &text[1..text.len() - 1];
    if text.starts_with('`') {
        return rest.bytes().filter(|&byte| byte != b'\r').collect();
    }
    let mut value = Vec::with_capacity(rest.len());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        value.extend_from_slice(plain.as_bytes());
        let (code, len) = escape_value(escaped);
        match char::from_u32(code) {
            Some(c) if escaped.starts_with(['u', 'U']) => {
                value.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes())
            }
            _ => value.push(code as u8),
        }
        rest = &escaped[len..];
    }
    value.extend_from_slice(rest.as_bytes());
    value
}

/// A string literal whose value is `bytes`.
pub fn quote(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The code point of a rune literal.
pub fn rune_value(text: &str) -> u32 {
    match text[1..].strip_prefix('\\') {
        Some(escaped) => escape_value(escaped).0,
        None => text[1..].chars().next().map_or(0, u32::from),
    }
}

/// The value of the escape that follows a backslash, and its length.
fn escape_value(text: &str) -> (u32, usize) {
    let digits = |start, end, radix| (u32::from_str_radix(&text[start..end], radix).unwrap_or(0), end);
    match text.as_bytes()[0] {
        b'a' => (7, 1),
        b'b' => (8, 1),
        b't' => (9, 1),
        b'n' => (10, 1),
        b'v' => (11, 1),
        b'f' => (12, 1),
        b'r' => (13, 1),
        b'x' => digits(1, 3, 16),
        b'u' => digits(1, 5, 16),
        b'U' => digits(1, 9, 16),
        b'0'..=b'7' => digits(0, 3, 8),
        itself => (itself.into(), 1),
    }
}
