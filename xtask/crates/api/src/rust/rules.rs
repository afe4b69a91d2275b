//! What a `macro_rules!` macro accepts.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

use crate::Facts;
use crate::facts::RULE;

/// The matchers, without the names of their variables. By custom one that starts with `@` is for the macro itself.
pub(super) fn of(body: &TokenStream) -> Facts {
    let tokens: Vec<_> = body.clone().into_iter().collect();
    let matchers = tokens.windows(2).filter_map(|pair| match pair {
        [TokenTree::Group(matcher), TokenTree::Punct(arrow)] if arrow.as_char() == '=' => {
            Some(words(matcher.stream()))
        }
        _ => None,
    });
    let public = matchers.filter(|matcher| !matcher.starts_with('@'));
    (1..).zip(public).map(|(number, matcher)| (format!("{RULE} {number}"), format!("({matcher})"))).collect()
}

/// Tokens with a space between each two, and `$expr` for `$name:expr`.
fn words(stream: TokenStream) -> String {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut text = String::new();
    let mut rest = &tokens[..];
    while let [first, after @ ..] = rest {
        rest = after;
        match (first, after) {
            (
                TokenTree::Punct(sign),
                [TokenTree::Ident(_), TokenTree::Punct(_), TokenTree::Ident(kind), after @ ..],
            ) if sign.as_char() == '$' => {
                text.extend(["$", &kind.to_string(), " "]);
                rest = after;
            }
            (TokenTree::Punct(sign), _) => {
                let is_operator = sign.spacing() == Spacing::Joint && "=-:.<>&|'".contains(sign.as_char());
                let is_before_variable =
                    matches!(after, [TokenTree::Punct(next), ..] if next.as_char() == '$');
                text.push(sign.as_char());
                if sign.as_char() != '$' && (!is_operator || is_before_variable) {
                    text.push(' ');
                }
            }
            (TokenTree::Group(group), _) => {
                let [open, close] = match group.delimiter() {
                    Delimiter::Parenthesis => ["(", ") "],
                    Delimiter::Brace => ["{", "} "],
                    Delimiter::Bracket => ["[", "] "],
                    Delimiter::None => ["", " "],
                };
                text.extend([open, &words(group.stream()), close]);
            }
            (other, _) => text.extend([&other.to_string(), " "]),
        }
    }
    text.trim_end().to_owned()
}
