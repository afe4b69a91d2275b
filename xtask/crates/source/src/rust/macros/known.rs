//! What the common macros of other crates declare, for a build's tree. Their source isn't read.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

use super::MacroRules;
use crate::rust::build::Configurer;
use crate::rust::nesting::MAX_TOKENS;
use crate::rust::nodes::{enclosed, is_punct};

const BITFLAGS: &str = "
    ($($(#[$outer:meta])* $vis:vis struct $name:ident: $bits:ty {
        $($(#[$($inner:tt)*])* const $flag:tt = $value:expr;)*
    })*) => {$(
        $(#[$outer])* $vis struct $name($bits);
        impl $name { $($(#[$($inner)*])* pub const $flag: Self = 0;)* }
    )*}";
const LAZY_STATIC: &str = "
    ($($(#[$outer:meta])* $vis:vis static ref $name:ident: $held:ty = $value:expr;)*) => {$(
        $(#[$outer])* $vis static $name: impl ::std::ops::Deref<Target = $held> = 0;
    )*}";
const THREAD_LOCAL: &str = "
    ($($(#[$outer:meta])* $vis:vis static $name:ident: $held:ty = $value:expr $(;)?)*) => {$(
        $(#[$outer])* $vis const $name: ::std::thread::LocalKey<$held> = 0;
    )*}";

/// What a call of the macro of this name expands to, if it is known.
pub(super) fn expand(
    name: &str,
    input: &TokenStream,
    configurer: &mut Configurer<'_>,
) -> Option<TokenStream> {
    let rules = match name {
        "bitflags" => BITFLAGS,
        "lazy_static" => LAZY_STATIC,
        "thread_local" => THREAD_LOCAL,
        "cfg_if" | "cfg_select" => return Some(chosen_branch(input, configurer)),
        "paste" => return paste(input.clone()),
        "pin_project" => return Some(input.clone()),
        // These only check.
        "compile_error" | "const_assert" | "const_assert_eq" | "assert_eq_size" | "assert_impl_all"
        | "global_asm" => return Some(TokenStream::new()),
        _ => return None,
    };
    Some(MacroRules::parse(&rules.parse().ok()?).apply(input, MAX_TOKENS)?.tokens)
}

/// The first of `if #[cfg(A)] { ... } else { ... }` or `A => { ... } _ => { ... }` that holds.
fn chosen_branch(input: &TokenStream, configurer: &mut Configurer<'_>) -> TokenStream {
    let mut head = Vec::new();
    for token in input.clone() {
        match token {
            TokenTree::Group(branch) if branch.delimiter() == Delimiter::Brace => {
                let holds = match &std::mem::take(&mut head)[..] {
                    [.., TokenTree::Group(attribute)] => {
                        configurer.holds(attribute.stream().into_iter().skip(1).collect())
                    }
                    [TokenTree::Ident(word), ..] if word == "_" || word == "else" => true,
                    predicate => configurer
                        .holds(predicate.iter().take(predicate.len().saturating_sub(2)).cloned().collect()),
                };
                if holds {
                    return branch.stream();
                }
            }
            comma if is_punct(&comma, ',') => {}
            other => head.push(other),
        }
    }
    TokenStream::new()
}

/// The tokens with each `[<a b>]` made one name.
fn paste(input: TokenStream) -> Option<TokenStream> {
    let tokens = input.into_iter().map(|token| {
        let TokenTree::Group(group) = token else { return Some(token) };
        Some(match &group.stream().into_iter().collect::<Vec<_>>()[..] {
            [open, parts @ .., close]
                if group.delimiter() == Delimiter::Bracket && is_punct(open, '<') && is_punct(close, '>') =>
            {
                let name = joined(parts)?;
                let is_name = name.starts_with(|character: char| !character.is_ascii_digit())
                    && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
                if !is_name {
                    return None;
                }
                Ident::new(&name, group.span()).into()
            }
            _ => enclosed(group.delimiter(), paste(group.stream())?, group.span()),
        })
    });
    tokens.collect()
}

fn joined(parts: &[TokenTree]) -> Option<String> {
    let mut words = Vec::<String>::new();
    let mut parts = parts.iter();
    while let Some(part) = parts.next() {
        let word = if is_punct(part, ':') {
            recased(&words.pop()?, &parts.next()?.to_string())?
        } else {
            part.to_string().trim_start_matches("r#").trim_matches('"').replace('-', "_")
        };
        words.push(word);
    }
    Some(words.concat())
}

/// Applies one of `paste!`'s modifiers, such as `:snake`.
fn recased(word: &str, case: &str) -> Option<String> {
    match case {
        "lower" => Some(word.to_lowercase()),
        "upper" => Some(word.to_uppercase()),
        "snake" => Some(snake_case(word)),
        "camel" => Some(camel_case(word)),
        _ => None,
    }
}

fn snake_case(word: &str) -> String {
    let mut result = String::new();
    let mut previous = '_';
    for character in word.chars() {
        if character.is_uppercase() && previous != '_' {
            result.push('_');
        }
        result.extend(character.to_lowercase());
        previous = character;
    }
    result
}

fn camel_case(word: &str) -> String {
    let mut result = String::new();
    let mut previous = '_';
    for character in word.chars() {
        match character {
            '_' => {}
            _ if previous == '_' => result.push(character.to_ascii_uppercase()),
            _ if previous.is_uppercase() => result.push(character.to_ascii_lowercase()),
            _ => result.push(character),
        }
        previous = character;
    }
    result
}
