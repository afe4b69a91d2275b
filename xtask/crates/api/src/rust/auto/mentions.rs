//! What a function's body names. Its tokens are read without parsing them, so that macros' arguments count too.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use opsheet_base::Result;
use opsheet_source::rust::{Tree, is_punct, plain, source_text};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};

use crate::facts::digest;

/// The bodies that have been read, by the markers that stand for them in the syntax.
#[derive(Default)]
pub(super) struct Bodies(BTreeMap<String, Rc<Mentions>>);

/// Everything through which a body, or a macro of the crate that it calls, may get a value.
#[derive(Default)]
pub(super) struct Mentions {
    /// Paths of types, functions and statics, and the names of variables.
    pub(super) paths: BTreeSet<Mention>,
    pub(super) methods: BTreeSet<Mention>,
    macros: BTreeSet<String>,
    /// The `dyn` types and raw pointers.
    pub(super) types: Vec<syn::Type>,
    /// Whether the body's value is an `async` block.
    pub(super) ends_in_async_block: bool,
    pub(super) digest: String,
}

/// A path or a method's name, and what is done with it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mention {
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

        let body = tree.body(block)?;
        let mut mentions =
            Mentions { ends_in_async_block: ends_in_async_block(body.clone()), ..Mentions::default() };
        let mut code = String::new();
        let mut seen_macros = BTreeSet::new();
        let mut pending = vec![body];
        while let Some(tokens) = pending.pop() {
            code += &tokens.to_string();
            mentions.add(tokens);
            for name in std::mem::take(&mut mentions.macros) {
                if seen_macros.insert(name.clone()) {
                    pending.extend(tree.rules_of_macros(&name));
                }
            }
        }

        mentions.digest = digest(&code);
        Ok(Rc::clone(self.0.entry(marker).or_insert(Rc::new(mentions))))
    }
}

impl Mentions {
    fn add(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let before = &tokens[..at];
            let rest = &tokens[at..];
            at += 1;

            match token {
                TokenTree::Group(group) => self.add(group.stream()),
                TokenTree::Ident(word) if word == "dyn" => self.types.extend(object_type(rest)),
                TokenTree::Ident(word) if (word == "const" || word == "mut") && starts_pointer(before) => {
                    self.types.push(syn::parse_quote!(*const ()));
                }
                TokenTree::Ident(name) if ends_in_dot(before) => {
                    let member = Mention::new(vec![plain(name)], &rest[1..]);
                    if member.is_called {
                        self.methods.insert(member);
                    }
                }
                TokenTree::Ident(_) => at += self.add_path(rest) - 1,
                _ => {}
            }
        }
    }

    /// Adds the path or the macro call at the start of the tokens, and returns how many of them the path has.
    fn add_path(&mut self, tokens: &[TokenTree]) -> usize {
        let mut names = Vec::new();
        let mut rest = tokens;
        while let [TokenTree::Ident(name), after @ ..] = rest {
            names.push(plain(name));
            rest = after;
            match after {
                [first, second, TokenTree::Ident(_), ..] if is_punct(first, ':') && is_punct(second, ':') => {
                    rest = &after[2..];
                }
                _ => break,
            }
        }

        if matches!(rest, [bang, TokenTree::Group(_), ..] if is_punct(bang, '!')) {
            self.macros.extend(names.pop());
        } else {
            self.paths.insert(Mention::new(names, rest));
        }
        tokens.len() - rest.len()
    }
}

fn ends_in_async_block(body: TokenStream) -> bool {
    let tokens: Vec<_> = body.into_iter().filter(|token| !is_word(token, "move")).collect();
    matches!(&tokens[..], [.., keyword, TokenTree::Group(_)] if is_word(keyword, "async"))
}

impl Mention {
    fn new(names: Vec<String>, mut after: &[TokenTree]) -> Self {
        let is_arguments = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis);
        if matches!(after, [_, colon, open, ..] if is_punct(colon, ':') && is_punct(open, '<')) {
            after = &after[after.iter().position(is_arguments).unwrap_or(0)..];
        }

        let arguments = match after.first() {
            Some(token @ TokenTree::Group(group)) if is_arguments(token) => Some(group.stream()),
            _ => None,
        };
        Self {
            names,
            is_called: arguments.is_some(),
            is_awaited: arguments.is_some() && after.get(2).is_some_and(|word| is_word(word, "await")),
            has_arguments: arguments.is_some_and(|arguments| !arguments.is_empty()),
        }
    }
}

/// The type at the start of the tokens.
fn object_type(tokens: &[TokenTree]) -> Option<syn::Type> {
    let statement = tokens.iter().take_while(|token| !is_punct(token, ';'));
    let leading = |input: ParseStream<'_>| {
        let ty = input.parse()?;
        input.parse::<TokenStream>()?;
        Ok(ty)
    };
    leading.parse2(statement.cloned().collect()).ok()
}

/// Whether a `const` or `mut` after these tokens belongs to a raw pointer, as in `*const T` and `&raw mut x`.
fn starts_pointer(tokens: &[TokenTree]) -> bool {
    tokens.last().is_some_and(|last| is_punct(last, '*') || is_word(last, "raw"))
}

/// Whether the next name is a member's, and not the end of a range.
fn ends_in_dot(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., TokenTree::Punct(first), _] if first.as_char() == '.' && first.spacing() == Spacing::Joint => {
            false
        }
        [.., last] => is_punct(last, '.'),
        [] => false,
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(found) if found == word)
}
