//! Stepping through Rust text without making tokens of it.

/// The bytes at which [`next`] looks closer.
pub(super) struct Stops([bool; 256]);

impl Stops {
    pub(super) const fn at(mut wanted: &[u8]) -> Self {
        let mut table = [false; 256];
        table[b'/' as usize] = true;
        table[b'"' as usize] = true;
        table[b'\'' as usize] = true;
        while let [byte, rest @ ..] = wanted {
            table[*byte as usize] = true;
            wanted = rest;
        }
        Self(table)
    }
}

/// The offset after the bracket that closes the one at `open`.
pub(super) fn group_end(text: &str, open: usize) -> Option<usize> {
    const BRACES: Stops = Stops::at(b"{}");
    const OTHERS: Stops = Stops::at(b"()[]");
    let stops = if text[open..].starts_with('{') { &BRACES } else { &OTHERS };

    let mut depth = 1_usize;
    let mut at = open + 1;
    while depth > 0 {
        let found = next(text, at, stops)?;
        match found.kind {
            Kind::Byte(b'{' | b'(' | b'[') => depth += 1,
            Kind::Byte(_) => depth -= 1,
            Kind::Comment | Kind::Literal => {}
        }
        at = found.end;
    }
    Some(at)
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || !character.is_ascii()
}

pub(super) fn newlines(text: &str) -> usize {
    text.bytes().map(|byte| usize::from(byte == b'\n')).sum()
}

pub(super) struct Found {
    pub(super) kind: Kind,
    pub(super) start: usize,
    pub(super) end: usize,
}

pub(super) enum Kind {
    Comment,
    Literal,
    Byte(u8),
}

/// The next comment, literal or wanted byte. Nothing at the end of the text, or at a comment or string left open.
pub(super) fn next(text: &str, mut start: usize, stops: &Stops) -> Option<Found> {
    let bytes = text.as_bytes();
    loop {
        start += bytes.get(start..)?.iter().position(|&byte| stops.0[usize::from(byte)])?;
        let rest = &text[start..];
        let (kind, length) = match rest.as_bytes() {
            [b'/', b'/', ..] => (Kind::Comment, rest.find('\n').unwrap_or(rest.len())),
            [b'/', b'*', ..] => (Kind::Comment, block_comment(rest.as_bytes())?),
            [b'"', ..] => (Kind::Literal, string(&text[..start], rest)?),
            [b'\'', ..] if character(rest).is_some() => (Kind::Literal, character(rest)?),
            [b'/' | b'\'', ..] => {
                start += 1;
                continue;
            }
            _ => (Kind::Byte(bytes[start]), 1),
        };
        return Some(Found { kind, start, end: start + length });
    }
}

fn block_comment(bytes: &[u8]) -> Option<usize> {
    let mut depth = 1_usize;
    let mut at = 2;
    while depth > 0 {
        match bytes.get(at..at + 2)? {
            b"/*" => {
                depth += 1;
                at += 2;
            }
            b"*/" => {
                depth -= 1;
                at += 2;
            }
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length of the string at the start of `rest`. What comes `before` says whether it is raw.
fn string(before: &str, rest: &str) -> Option<usize> {
    let prefix = before.trim_end_matches('#');
    let word = &prefix[prefix.trim_end_matches(is_name_character).len()..];
    if matches!(word, "r" | "br" | "cr") {
        let close = format!("\"{}", &before[prefix.len()..]);
        return Some(1 + rest[1..].find(&close)? + close.len());
    }

    let mut at = 1;
    loop {
        match rest.as_bytes().get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// The length of the character literal at the start of `rest`, unless that is a lifetime.
fn character(rest: &str) -> Option<usize> {
    // The longest is `'\u{10FFFF}'`.
    const MAX_LENGTH: usize = 12;
    match rest[1..].chars().next()? {
        '\\' => rest.bytes().take(MAX_LENGTH).skip(3).position(|byte| byte == b'\'').map(|at| at + 4),
        only if rest[1 + only.len_utf8()..].starts_with('\'') => Some(only.len_utf8() + 2),
        _ => None,
    }
}
