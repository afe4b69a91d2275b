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
    /// The line on which it appears.
    pub line: usize,
    /// Its own line if it follows code, with the block that opens there, or else the statement, arm or item below it.
    pub covers: RangeInclusive<usize>,
}

pub(super) fn find(text: &str) -> Vec<Comment> {
    if !text.contains(PREFIX) {
        return Vec::new();
    }
    let Ok(tokens) = text.parse() else { return Vec::new() };

    let pieces = pieces(tokens);
    let candidates = text.lines().zip(1..).filter(|(content, _)| content.contains(PREFIX));
    candidates.filter_map(|(content, line)| comment_on_line(content, line, &pieces)).collect()
}

/// The comment for opsheet that follows the last token of a line, if there is one.
fn comment_on_line(content: &str, line: usize, pieces: &[Piece]) -> Option<Comment> {
    let next = pieces.partition_point(|piece| piece.start_line <= line);
    let column = match pieces[..next].last().map(|last| last.end) {
        // The line is part of a string.
        Some(end) if end.line > line => return None,
        Some(end) if end.line == line => end.column,
        _ => 0,
    };

    let rest: String = content.chars().skip(column).collect();
    let text = rest.trim_start().strip_prefix("//")?.trim_start().strip_prefix(PREFIX)?.trim().to_owned();

    let covered = if column == 0 {
        statement(&pieces[next..])
    } else if pieces[next - 1].role == Role::Open {
        statement(&pieces[next - 1..])
    } else {
        None
    };
    Some(Comment { text, line, covers: covered.unwrap_or(line..=line) })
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
    let mut depth = 0_usize;
    let mut in_header = false;
    let mut last = None;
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
