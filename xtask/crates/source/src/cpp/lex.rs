//! Splits a text into the preprocessor's tokens.

use memchr::{memchr, memchr_iter, memmem};

use super::tokens::{AFTER_SPACE, STARTS_LINE, Token, TokenKind};

/// The operators of several characters, longest first.
const OPERATORS: [&str; 25] = [
    "...", "<<=", "->*", "<=>", "::", "->", "##", "&&", "||", "==", "!=", "<=", ">=", "<<", "++", "--", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".*",
];

/// A text in which the lines that end in a backslash are joined. The lines after them keep their numbers.
pub(super) fn joined(text: String) -> String {
    if !text.contains("\\\n") {
        return text;
    }

    let mut result = String::with_capacity(text.len());
    let mut removed_newlines = 0;
    for line in text.split_inclusive('\n') {
        if let Some(start) = line.strip_suffix("\\\n") {
            result += start;
            removed_newlines += 1;
        } else {
            result += line;
            result.extend(std::iter::repeat_n('\n', std::mem::take(&mut removed_newlines)));
        }
    }
    result
}

/// The tokens of a text. `on_comment` gets each `//` comment with its line, and whether code precedes it there.
pub(super) fn lex<'a>(
    text: &'a str,
    file: u32,
    mut on_comment: impl FnMut(&'a str, u32, bool),
) -> Vec<Token<'a>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::with_capacity(text.len() / 8);
    let mut line = 1_u32;
    let mut flags = STARTS_LINE;
    let mut at = 0;
    let line_ends = |part: &[u8]| u32::try_from(memchr_iter(b'\n', part).count()).unwrap_or(0);

    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let length = match (byte, rest.get(1)) {
            (b'\n', _) => {
                line += 1;
                flags |= STARTS_LINE | AFTER_SPACE;
                1
            }
            (..=b' ', _) => {
                flags |= AFTER_SPACE;
                1
            }
            (b'/', Some(b'/')) => {
                let length = memchr(b'\n', rest).unwrap_or(rest.len());
                on_comment(&text[at + 2..at + length], line, flags & STARTS_LINE == 0);
                length
            }
            (b'/', Some(b'*')) => {
                let length = memmem::find(&rest[2..], b"*/").map_or(rest.len(), |end| end + 4);
                line += line_ends(&rest[..length]);
                flags |= AFTER_SPACE;
                length
            }
            _ => {
                let (kind, length) = token(rest);
                tokens.push(Token { text: &text[at..at + length], file, line, kind, flags });
                if kind == TokenKind::Text {
                    line += line_ends(&rest[..length]);
                }
                flags = 0;
                length
            }
        };
        at += length;
    }
    tokens
}

/// The kind and the length of the token with which some bytes start.
fn token(bytes: &[u8]) -> (TokenKind, usize) {
    match bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number(bytes)),
        [b'"' | b'\'', ..] => {
            quoted(bytes, 0).unwrap_or_else(|| (TokenKind::Sign, memchr(b'\n', bytes).unwrap_or(bytes.len())))
        }
        [first, ..] if is_name_byte(*first) => {
            let length = bytes.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(bytes.len());
            let literal = match (&bytes[..length], bytes.get(length)) {
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(b'"')) => raw(bytes, length),
                (b"L" | b"u" | b"U" | b"u8", Some(b'"' | b'\'')) => quoted(bytes, length),
                _ => None,
            };
            literal.unwrap_or((TokenKind::Name, length))
        }
        [b'(' | b')' | b',' | b';' | b'{' | b'}' | b'[' | b']', ..] => (TokenKind::Sign, 1),
        _ => {
            let operator = OPERATORS.iter().find(|operator| bytes.starts_with(operator.as_bytes()));
            (TokenKind::Sign, operator.map_or(1, |operator| operator.len()))
        }
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

fn number(bytes: &[u8]) -> usize {
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => b"eEpP".contains(&bytes[at - 1]),
        b'\'' => bytes.get(at + 1).is_some_and(u8::is_ascii_alphanumeric),
        byte => byte == b'.' || is_name_byte(byte),
    };
    (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

/// The kind and length of a quoted literal. Returns `None` if the quote at `open` isn't closed on its line, as in the
/// text of an `#error`.
fn quoted(bytes: &[u8], open: usize) -> Option<(TokenKind, usize)> {
    let kind = if bytes[open] == b'"' { TokenKind::Text } else { TokenKind::Character };
    let mut at = open + 1;
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == bytes[open] => return Some((kind, at + 1)),
            _ => at += 1,
        }
    }
}

/// The kind and length of a raw string. One that isn't closed takes the rest of the text.
fn raw(bytes: &[u8], open: usize) -> Option<(TokenKind, usize)> {
    const MAX_DELIMITER: usize = 16;
    let start = open + 1;
    let bracket = start + bytes[start..].iter().take(MAX_DELIMITER + 1).position(|&byte| byte == b'(')?;
    let end = [b")", &bytes[start..bracket], b"\""].concat();
    let length = memmem::find(&bytes[bracket..], &end).map_or(bytes.len(), |at| bracket + at + end.len());
    Some((TokenKind::Text, length))
}

/// The tokens of a text outside its directives, and the names of the macros that it defines.
pub fn written_tokens(text: &str) -> (Vec<Token<'_>>, Vec<&str>) {
    let tokens = lex(text, 0, |_, _, _| {});
    let mut code = Vec::new();
    let mut macros = Vec::new();

    let is_continued = |last: &Token<'_>, next: &Token<'_>| last.is("\\") || !next.has(STARTS_LINE);
    for line in tokens.chunk_by(is_continued) {
        match line {
            [hash, word, name, ..] if hash.is("#") && word.is("define") => macros.push(name.text),
            [hash, ..] if hash.is("#") => {}
            _ => code.extend_from_slice(line),
        }
    }
    (code, macros)
}
