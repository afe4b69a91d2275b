//! Finding `// opsheet: ...` comments, which the parser drops, and the code that each is about.

use std::ops::RangeInclusive;

use proc_macro2::{Delimiter, LineColumn, TokenStream, TokenTree};

use super::nodes::is_punct;

pub(super) const PREFIX: &str = "opsheet:";

/// A line comment that begins with `opsheet:`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    /// What follows the prefix.
    pub text: String,
    /// The line on which it stands.
    pub line: usize,
    /// Its own line if it follows code, with the block that opens there, or else the statement, arm or item below it.
    pub covers: RangeInclusive<usize>,
}

pub(super) fn find(text: &str) -> Vec<Comment> {
    let Some(Ok(tokens)) = text.contains(PREFIX).then(|| text.parse()) else { return Vec::new() };
    let pieces = pieces(tokens);
    let candidates = text.lines().zip(1..).filter(|(content, _)| content.contains(PREFIX));
    let comment = |(content, line): (&str, usize)| {
        let next = pieces.partition_point(|piece| piece.start_line <= line);
        let column = match next.checked_sub(1).map(|last| pieces[last].end) {
            // The line is part of a string.
            Some(end) if end.line > line => return None,
            Some(end) if end.line == line => end.column,
            _ => 0,
        };
        let rest: String = content.chars().skip(column).collect();
        let text = rest.trim_start().strip_prefix("//")?.trim_start().strip_prefix(PREFIX)?.trim().to_owned();
        let below = match next.checked_sub(1).filter(|_| column > 0) {
            None => statement(&pieces[next..]),
            Some(last) if pieces[last].role == Role::Open => statement(&pieces[last..]),
            Some(_) => None,
        };
        Some(Comment { text, line, covers: below.unwrap_or(line..=line) })
    };
    candidates.filter_map(comment).collect()
}

/// A token, or one bracket of a group.
struct Piece {
    start_line: usize,
    end: LineColumn,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Open,
    Close(Delimiter),
    Semicolon,
    Comma,
    /// A keyword after which a comma may belong to generics or a closure's parameters.
    Header,
    /// A token that carries a statement on after a block.
    Continuation,
    Other,
}

/// The tokens in the order written. The nesting isn't checked yet, so this doesn't recurse.
fn pieces(tokens: TokenStream) -> Vec<Piece> {
    enum Step {
        Token(TokenTree),
        Close(Piece),
    }
    let piece =
        |span: proc_macro2::Span, role| Piece { start_line: span.start().line, end: span.end(), role };
    let mut stack: Vec<_> = tokens.into_iter().map(Step::Token).collect();
    stack.reverse();
    let mut pieces = Vec::new();
    while let Some(step) = stack.pop() {
        pieces.push(match step {
            Step::Close(close) => close,
            Step::Token(TokenTree::Group(group)) => {
                stack.push(Step::Close(piece(group.span_close(), Role::Close(group.delimiter()))));
                let inner: Vec<_> = group.stream().into_iter().collect();
                stack.extend(inner.into_iter().rev().map(Step::Token));
                piece(group.span_open(), Role::Open)
            }
            Step::Token(token) => piece(token.span(), role(&token)),
        });
    }
    pieces
}

fn role(token: &TokenTree) -> Role {
    match token {
        _ if is_punct(token, ';') => Role::Semicolon,
        _ if is_punct(token, ',') => Role::Comma,
        TokenTree::Ident(word) if word == "fn" || word == "impl" || word == "let" => Role::Header,
        TokenTree::Ident(word) if word == "else" || word == "in" => Role::Continuation,
        TokenTree::Punct(punct) if ".?=|".contains(punct.as_char()) => Role::Continuation,
        _ => Role::Other,
    }
}

/// The lines of the statement that `pieces` begin with, unless they begin with the end of a block.
fn statement(pieces: &[Piece]) -> Option<RangeInclusive<usize>> {
    let (mut depth, mut in_header, mut last) = (0_usize, false, None);
    for (index, piece) in pieces.iter().enumerate() {
        match piece.role {
            Role::Open => depth += 1,
            Role::Close(_) if depth == 0 => break,
            Role::Close(_) => depth -= 1,
            Role::Header if depth == 0 => in_header = true,
            _ => {}
        }
        last = Some(piece.end.line);
        let ends = match piece.role {
            Role::Semicolon => true,
            Role::Comma => !in_header,
            Role::Close(Delimiter::Brace) => {
                pieces.get(index + 1).is_none_or(|next| next.role != Role::Continuation)
            }
            _ => false,
        };
        if depth == 0 && ends {
            break;
        }
    }
    Some(pieces.first()?.start_line..=last?)
}
