//! What a function's body names. Its tokens are read without parsing them, so that macros' arguments count too.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use opsheet_base::Result;
use opsheet_source::rust::{Tree, is_punct, source_text};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};

use super::skeleton::Skeleton;
use crate::facts::digest;

/// The most tokens that are read for one `dyn` type or one list of generic arguments.
const MAX_TYPE_TOKENS: usize = 128;

/// The bodies that have been read, by the markers that stand for them in the syntax.
#[derive(Default)]
pub(super) struct Bodies(BTreeMap<String, Rc<Mentions>>);

/// Everything through which a body, or a macro of the crate that it calls, may get a value.
#[derive(Default)]
pub(super) struct Mentions {
    /// Paths of types, functions and statics, and the names of variables.
    pub(super) paths: BTreeSet<Mention>,
    pub(super) methods: BTreeSet<Mention>,
    pub(super) macros: BTreeSet<String>,
    /// The `dyn` types and raw pointers.
    pub(super) types: Vec<syn::Type>,
    pub(super) ending: Ending,
    /// It changes with the code, but not with literals or the names of variables.
    pub(super) digest: String,
}

/// The last expression of a body.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Ending {
    AsyncBlock,
    /// A call of `Box::pin`, whose result is always `Unpin`.
    PinnedBox,
    #[default]
    Other,
}

/// A path or a method's name, and what is done with it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mention {
    /// As they are written, with any `r#`.
    pub(super) names: Vec<String>,
    pub(super) is_called: bool,
    pub(super) has_arguments: bool,
    pub(super) is_awaited: bool,
}

impl Bodies {
    pub(super) fn read(&mut self, block: &syn::Block, tree: &mut Tree<'_>) -> Result<Rc<Mentions>> {
        let marker = source_text(block);
        if let Some(known) = self.0.get(&marker) {
            return Ok(Rc::clone(known));
        }

        let body: Vec<_> = tree.body(block)?.into_iter().collect();
        let mut mentions = Mentions { ending: ending(&body), ..Mentions::default() };
        let mut skeleton = Skeleton::default();
        let mut pending = vec![without_async(body)];
        let mut seen_macros = BTreeSet::new();
        while let Some(tokens) = pending.pop() {
            skeleton.add(tokens.clone());
            mentions.add(tokens);
            for name in &mentions.macros - &seen_macros {
                pending.extend(tree.rules_of_macros(&name));
                seen_macros.insert(name);
            }
        }

        mentions.digest = digest(&skeleton.text);
        Ok(Rc::clone(self.0.entry(marker).or_insert(Rc::new(mentions))))
    }
}

impl Mentions {
    fn add(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let (before, rest) = tokens.split_at(at);
            at += 1;

            match token {
                TokenTree::Group(group) => self.add(group.stream()),
                TokenTree::Ident(word) if word == "dyn" => self.types.extend(object_type(rest)),
                TokenTree::Ident(word) if (word == "const" || word == "mut") && starts_pointer(before) => {
                    self.types.push(syn::parse_quote!(*const ()));
                }
                TokenTree::Ident(_) => {
                    let (names, after) = self.read_path(rest);
                    at = tokens.len() - after.len();
                    self.add_names(names, before, after);
                }
                _ => {}
            }
        }
    }

    /// Returns the names of the path that starts the tokens, and the tokens after it. Its generic arguments are added.
    fn read_path<'t>(&mut self, mut tokens: &'t [TokenTree]) -> (Vec<String>, &'t [TokenTree]) {
        let mut names = Vec::new();
        while let [TokenTree::Ident(name), after @ ..] = tokens {
            names.push(name.to_string());
            tokens = after;
            if let Some((arguments, after)) = after_separator(tokens).and_then(generic_arguments) {
                self.add(arguments.iter().cloned().collect());
                tokens = after;
            }
            match after_separator(tokens) {
                Some(after) => tokens = after,
                None => break,
            }
        }
        (names, tokens)
    }

    fn add_names(&mut self, mut names: Vec<String>, before: &[TokenTree], after: &[TokenTree]) {
        let arguments = match after {
            [bang, TokenTree::Group(_), ..] if is_punct(bang, '!') => return self.macros.extend(names.pop()),
            [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Parenthesis => {
                Some(group.stream())
            }
            _ => None,
        };
        let mention = Mention {
            names,
            is_called: arguments.is_some(),
            is_awaited: arguments.is_some() && after.get(2).is_some_and(|word| is_word(word, "await")),
            has_arguments: arguments.is_some_and(|arguments| !arguments.is_empty()),
        };

        if !ends_in_dot(before) {
            self.paths.insert(mention);
        } else if mention.is_called {
            self.methods.insert(mention);
        }
    }
}

fn ending(body: &[TokenTree]) -> Ending {
    match body {
        [.., keyword, TokenTree::Group(_)] if is_word(keyword, "async") => Ending::AsyncBlock,
        [.., keyword, _, TokenTree::Group(_)] if is_word(keyword, "async") => Ending::AsyncBlock,
        [.., of_type, _, _, name, TokenTree::Group(_)] if is_word(of_type, "Box") && is_word(name, "pin") => {
            Ending::PinnedBox
        }
        _ => Ending::Other,
    }
}

/// The inside of a body that is only an `async` block, so that it reads like that of an `async fn`.
fn without_async(body: Vec<TokenTree>) -> TokenStream {
    match &body[..] {
        [keyword, TokenTree::Group(block)] | [keyword, _, TokenTree::Group(block)]
            if is_word(keyword, "async") =>
        {
            block.stream()
        }
        _ => body.into_iter().collect(),
    }
}

fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [first, second, after @ ..] if is_punct(first, ':') && is_punct(second, ':') => Some(after),
        _ => None,
    }
}

/// Splits the tokens after the `<..>` that starts them.
fn generic_arguments(tokens: &[TokenTree]) -> Option<(&[TokenTree], &[TokenTree])> {
    if !is_punct(tokens.first()?, '<') {
        return None;
    }

    let mut depth = 1;
    for (position, pair) in tokens.windows(2).enumerate().take(MAX_TYPE_TOKENS) {
        if is_punct(&pair[1], '<') {
            depth += 1;
        } else if is_punct(&pair[1], '>') && !is_punct(&pair[0], '-') {
            depth -= 1;
        }
        if depth == 0 {
            return Some(tokens.split_at(position + 2));
        }
    }
    None
}

/// The type at the start of the tokens.
fn object_type(tokens: &[TokenTree]) -> Option<syn::Type> {
    let leading = |input: ParseStream<'_>| {
        let ty = input.parse()?;
        input.parse::<TokenStream>()?;
        Ok(ty)
    };
    leading.parse2(tokens.iter().take(MAX_TYPE_TOKENS).cloned().collect()).ok()
}

/// Whether a `const` or `mut` after these tokens belongs to a raw pointer, as in `*const T` and `&raw mut x`.
fn starts_pointer(tokens: &[TokenTree]) -> bool {
    tokens.last().is_some_and(|last| is_punct(last, '*') || is_word(last, "raw"))
}

/// Whether the next name is a member's, and not the end of a range.
pub(super) fn ends_in_dot(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., TokenTree::Punct(first), _] if first.as_char() == '.' && first.spacing() == Spacing::Joint => {
            false
        }
        [.., last] => is_punct(last, '.'),
        [] => false,
    }
}

pub(super) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(found) if found == word)
}
