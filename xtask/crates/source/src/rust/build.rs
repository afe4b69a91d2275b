//! Reading a crate as one build sees it, where every `cfg` is either on or off.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote_spanned;

use super::bodies;
use super::nodes::{enclosed, is_punct, plain};
use super::parse::ends_argument;

/// One build of a crate. Its tree has the items' signatures, and reads a function's body only [on request](super::Tree::body).
#[derive(Debug, Clone, Default)]
pub struct Build {
    /// The options that are set, as `unix` or `feature="std"`.
    pub cfg: BTreeSet<String>,
    /// Whether the edition is 2015, in which a `use` starts at the crate's root.
    pub is_2015: bool,
    /// Whether the root file is the compiler's expansion. Its bodies aren't always Rust, so they aren't checked.
    pub is_expansion: bool,
}

/// Decides the `cfg` predicates of one build.
pub(super) struct Configurer<'b> {
    pub(super) build: &'b Build,
    /// The options that were asked for, spelled as in `cfg`.
    pub(super) asked: &'b mut BTreeSet<String>,
    /// Gets the bodies of functions.
    pub(super) bodies: &'b mut Vec<TokenStream>,
}

impl Configurer<'_> {
    /// The tokens with each `cfg_attr` applied, and each `cfg` removed if it holds and `cfg(false)` if it doesn't.
    /// Markers replace the bodies of functions, and what a macro is given stays as it is.
    pub(super) fn apply(&mut self, stream: TokenStream) -> TokenStream {
        let mut kept: Vec<TokenTree> = Vec::new();
        let mut tokens = stream.into_iter().peekable();
        let mut in_function = false;
        while let Some(token) = tokens.next() {
            let TokenTree::Group(group) = token else {
                let starts_function = matches!((&token, tokens.peek()), (TokenTree::Ident(word), Some(TokenTree::Ident(_))) if word == "fn");
                in_function = starts_function || in_function && !is_punct(&token, ';');
                kept.push(token);
                continue;
            };

            let delimiter = group.delimiter();
            let span = group.span();
            let inside = group.stream();
            // With the group gone, its tokens are moved and not copied.
            drop(group);
            let enclose = |inside| enclosed(delimiter, inside, span);
            let opening = match &kept[..] {
                [.., hash, bang] if is_punct(hash, '#') && is_punct(bang, '!') => 2,
                [.., hash] if is_punct(hash, '#') => 1,
                _ => 0,
            };

            if opening > 0 && delimiter == Delimiter::Bracket {
                let opening = kept.split_off(kept.len() - opening);
                for attribute in self.attributes(inside) {
                    kept.extend(opening.iter().cloned().chain([enclose(attribute)]));
                }
            } else if in_function && delimiter == Delimiter::Brace && !ends_argument(tokens.peek()) {
                in_function = false;
                kept.push(enclose(bodies::cut(inside, span, self.bodies)));
            } else {
                kept.push(enclose(if ends_in_macro(&kept) { inside } else { self.apply(inside) }));
            }
        }
        kept.into_iter().collect()
    }

    /// The attributes that remain of one after `cfg` and `cfg_attr` are evaluated.
    fn attributes(&mut self, attribute: TokenStream) -> Vec<TokenStream> {
        let tokens: Vec<_> = attribute.into_iter().collect();
        match &tokens[..] {
            [TokenTree::Ident(name), TokenTree::Group(list)] if name == "cfg" => {
                if self.holds(list.stream()) {
                    Vec::new()
                } else {
                    vec![quote_spanned!(name.span()=> cfg(false))]
                }
            }
            [TokenTree::Ident(name), TokenTree::Group(list)] if name == "cfg_attr" => {
                let mut parts = list_of(list).into_iter();
                let holds = parts.next().is_some_and(|predicate| self.holds(predicate));
                if !holds {
                    return Vec::new();
                }
                parts.flat_map(|inner| self.attributes(inner)).collect()
            }
            _ => vec![tokens.into_iter().collect()],
        }
    }

    /// Whether the predicate inside `cfg(...)` is true.
    pub(super) fn holds(&mut self, predicate: TokenStream) -> bool {
        match &predicate.into_iter().collect::<Vec<_>>()[..] {
            [TokenTree::Ident(name), TokenTree::Group(list), ..] => {
                let mut operands = list_of(list).into_iter().map(|part| self.holds(part));
                match name.to_string().as_str() {
                    "all" => operands.all(|holds| holds),
                    "any" => operands.any(|holds| holds),
                    "not" => operands.next() == Some(false),
                    _ => false,
                }
            }
            [TokenTree::Ident(name), equals, value, ..] if is_punct(equals, '=') => {
                let value = syn::parse2::<syn::LitStr>(value.clone().into()).map(|text| text.value());
                self.is_set(name, &format!("=\"{}\"", value.unwrap_or_default()))
            }
            [TokenTree::Ident(name), ..] if name == "true" || name == "false" => name == "true",
            [TokenTree::Ident(name), ..] => self.is_set(name, ""),
            [TokenTree::Group(inner), ..] => self.holds(inner.stream()),
            _ => false,
        }
    }

    fn is_set(&mut self, name: &Ident, value: &str) -> bool {
        let option = plain(name) + value;
        let is_set = self.build.cfg.contains(&option);
        self.asked.insert(option);
        is_set
    }
}

fn list_of(group: &Group) -> Vec<TokenStream> {
    let tokens: Vec<_> = group.stream().into_iter().collect();
    let parts = tokens.split(|token| is_punct(token, ',')).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().cloned().collect()).collect()
}

/// Whether the next group is a macro's input or its rules.
fn ends_in_macro(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., TokenTree::Ident(_), bang] => is_punct(bang, '!'),
        [.., TokenTree::Ident(word), bang, TokenTree::Ident(_)] => {
            word == "macro_rules" && is_punct(bang, '!')
        }
        _ => false,
    }
}
