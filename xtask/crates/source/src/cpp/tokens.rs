//! Tokens, and the ways in which a run of them is cut up without a grammar.

/// The most tokens between a template's angle brackets. A `<` that isn't closed by then is read as a comparison.
const MAX_ANGLED: usize = 4096;

/// A token. `>>` is two of them, since it may close two templates.
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    /// As it is written.
    pub text: &'a str,
    /// The position of its file. One from a macro's body has the place of the outermost use.
    pub file: u32,
    /// Its line there.
    pub line: u32,
    /// What it is.
    pub kind: TokenKind,
    pub(super) flags: u8,
}

/// What a token is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Name,
    /// A number.
    Number,
    /// A string, with its quotes.
    Text,
    /// A character, with its quotes.
    Character,
    /// An operator or a bracket.
    Sign,
}

pub(super) const AFTER_SPACE: u8 = 1;
pub(super) const STARTS_LINE: u8 = 2;
/// It names a macro inside that macro's own expansion, and so is never expanded.
pub(super) const SPENT: u8 = 4;
pub(super) const FROM_MACRO: u8 = 8;
/// A string that `#` or `__FILE__` made.
pub(super) const QUOTED: u8 = 16;
pub(super) const PASTED: u8 = 32;

impl Token<'_> {
    /// Whether it has this text.
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// Whether it is an identifier or a keyword.
    pub fn is_name(&self) -> bool {
        self.kind == TokenKind::Name
    }

    /// Whether it comes from the body of a macro.
    pub fn is_from_macro(&self) -> bool {
        self.has(FROM_MACRO)
    }

    /// Whether `##` made it.
    pub fn is_pasted(&self) -> bool {
        self.has(PASTED)
    }

    /// Whether it is a string that someone wrote, and not one that the preprocessor made.
    pub fn is_written_text(&self) -> bool {
        self.kind == TokenKind::Text && !self.has(QUOTED)
    }

    /// The characters of a string.
    pub fn characters(&self) -> String {
        let (prefix, quoted) = self.text.split_once('"').unwrap_or_default();
        let inside = quoted.strip_suffix('"').unwrap_or(quoted);
        if prefix.ends_with('R') {
            let (delimiter, rest) = inside.split_once('(').unwrap_or_default();
            let content = rest.strip_suffix(delimiter).and_then(|rest| rest.strip_suffix(')'));
            return content.unwrap_or(rest).to_owned();
        }

        let mut text = String::new();
        let mut characters = inside.chars();
        while let Some(character) = characters.next() {
            if character != '\\' {
                text.push(character);
                continue;
            }

            // Escapes such as `\n` become spaces, since a message is shown on one line.
            match characters.next() {
                Some(escaped) if !escaped.is_alphanumeric() => text.push(escaped),
                _ => text.push(' '),
            }
        }
        text
    }

    pub(super) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

/// The position of the bracket that closes the one at `open`. For one that isn't closed it is the last position.
pub fn closing(tokens: &[Token<'_>], open: usize) -> usize {
    let mut depth = 0_usize;
    for (position, token) in tokens.iter().enumerate().skip(open) {
        match token.text.as_bytes() {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" if depth <= 1 => return position,
            b")" | b"]" | b"}" => depth -= 1,
            _ => {}
        }
    }
    tokens.len().saturating_sub(1)
}

/// The position of the `>` that closes a `<` after a name, if the two can be a template's brackets.
pub fn closing_angle(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let follows_name = |at: usize| at > 0 && tokens[at - 1].is_name() && !tokens[at - 1].is("operator");
    if !tokens.get(open)?.is("<") || !follows_name(open) {
        return None;
    }

    let mut depth = 0_usize;
    let mut position = open;
    while position < tokens.len().min(open + MAX_ANGLED) {
        match tokens[position].text.as_bytes() {
            b"<" if follows_name(position) => depth += 1,
            b">" if depth == 1 => return Some(position),
            b">" => depth -= 1,
            b"(" | b"[" => position = closing(tokens, position),
            b";" | b"{" | b"}" | b")" | b"]" => return None,
            _ => {}
        }
        position += 1;
    }
    None
}

/// What is between the bracket at `open` and the one that closes it.
pub fn inside<'t, 'a>(tokens: &'t [Token<'a>], open: usize) -> &'t [Token<'a>] {
    tokens.get(open + 1..closing(tokens, open)).unwrap_or_default()
}

/// The positions of the tokens that are in no brackets, angled ones included. A group counts as its opening bracket.
pub fn outermost(tokens: &[Token<'_>]) -> impl Iterator<Item = usize> {
    let mut last = None;
    std::iter::from_fn(move || {
        let next = last.map_or(0, |at: usize| match tokens[at].text.as_bytes() {
            b"(" | b"[" | b"{" => closing(tokens, at) + 1,
            b"<" => closing_angle(tokens, at).unwrap_or(at) + 1,
            _ => at + 1,
        });
        last = if next < tokens.len() { Some(next) } else { None };
        last
    })
    .fuse()
}

/// The position of the first such token with some text.
pub fn find(tokens: &[Token<'_>], text: &str) -> Option<usize> {
    outermost(tokens).find(|&at| tokens[at].is(text))
}

/// The parts between the outermost commas. An empty one is left out.
pub fn split<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut parts = Vec::new();
    let mut start = 0;
    for comma in outermost(tokens).filter(|&at| tokens[at].is(",")) {
        parts.push(&tokens[start..comma]);
        start = comma + 1;
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

/// Tokens as one line of source.
pub fn shown(tokens: &[Token<'_>]) -> String {
    let mut text = String::new();
    let mut after_word = false;
    for token in tokens {
        let is_word = token.kind != TokenKind::Sign;
        let is_tight = text.is_empty() || text.ends_with('(') || token.is(")");
        if !is_tight && (token.has(AFTER_SPACE) || after_word && is_word) {
            text.push(' ');
        }
        text += token.text;
        after_word = is_word;
    }
    text
}

/// One name of a path such as `a::B<int>::c`.
#[derive(Debug, Clone, Copy)]
pub struct Segment<'a> {
    /// The name.
    pub name: &'a str,
    /// What is between its angle brackets, if it has any.
    pub arguments: Option<&'a [Token<'a>]>,
}

/// The path with which some tokens start, and how many of them it takes.
pub fn path<'a>(tokens: &'a [Token<'a>]) -> (Vec<Segment<'a>>, usize) {
    let is_at = |position: usize, text: &str| tokens.get(position).is_some_and(|token| token.is(text));
    let mut segments = Vec::new();
    let mut end = 0;
    let mut position = usize::from(is_at(0, "::"));
    loop {
        position += usize::from(is_at(position, "template"));
        let name = match tokens.get(position) {
            Some(token) if token.is_name() => token,
            _ => return (segments, end),
        };
        let close = closing_angle(tokens, position + 1);
        segments
            .push(Segment { name: name.text, arguments: close.map(|close| &tokens[position + 2..close]) });

        end = close.unwrap_or(position) + 1;
        if !is_at(end, "::") {
            return (segments, end);
        }
        position = end + 1;
    }
}
