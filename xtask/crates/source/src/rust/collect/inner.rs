//! The items inside a build's functions and constants. An `impl`, an exported macro or a symbol counts wherever it is.

use opsheet_base::Result;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use rustc_hash::FxHashSet;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};

use super::Scope;
use crate::rust::bodies::Body;
use crate::rust::nodes::plain;
use crate::rust::scan::is_name_character;
use crate::rust::{Condition, Tree};

/// An item in a block has an effect outside it only with one of these words.
const VISIBLE_OUTSIDE: [&str; 4] = ["impl", "macro_export", "no_mangle", "export_name"];

/// Code that may have items inside it.
pub(super) enum Code<'a> {
    Body(&'a syn::Block),
    Value(&'a syn::Expr),
}

/// What a block has that may declare something.
enum Part {
    Item(Box<syn::Item>),
    Call(syn::Macro),
    Group(TokenStream),
}

/// The words without which code has no effect outside its block: [`VISIBLE_OUTSIDE`], and the macros that write one.
struct Signs(FxHashSet<String>);

/// Whether a text may itself declare something that counts outside its block.
pub(in crate::rust) fn may_declare(text: &str) -> bool {
    VISIBLE_OUTSIDE.iter().any(|word| text.contains(word))
}

impl<'a> Tree<'a> {
    /// Notes the code in an item, to be searched when the crate's macros are known.
    pub(super) fn note_code(&mut self, scope: &Scope<'a>, item: &'a syn::Item) {
        let mut note = |attrs: &[syn::Attribute], code| {
            if let Some(scope) = scope.under(attrs) {
                self.pending.code.push((scope, code));
            }
        };

        match item {
            syn::Item::Fn(function) => note(&[], Code::Body(&function.block)),
            syn::Item::Const(syn::ItemConst { expr, .. })
            | syn::Item::Static(syn::ItemStatic { expr, .. }) => {
                note(&[], Code::Value(expr));
            }
            syn::Item::Impl(block) => {
                for member in &block.items {
                    match member {
                        syn::ImplItem::Fn(method) => note(&method.attrs, Code::Body(&method.block)),
                        syn::ImplItem::Const(constant) => note(&constant.attrs, Code::Value(&constant.expr)),
                        _ => {}
                    }
                }
            }
            syn::Item::Trait(declared) => {
                for member in &declared.items {
                    if let syn::TraitItem::Fn(syn::TraitItemFn { attrs, default: Some(body), .. }) = member {
                        note(attrs, Code::Body(body));
                    }
                }
            }
            _ => {}
        }
    }

    /// Adds the items inside the code that has been noted.
    pub(super) fn add_inner_items(&mut self) -> Result<()> {
        while !self.pending.code.is_empty() {
            let mut signs = self.signs();
            for (scope, code) in std::mem::take(&mut self.pending.code) {
                let body = match code {
                    Code::Body(block) => self.behind_markers(block),
                    Code::Value(syn::Expr::Lit(_)) => continue,
                    Code::Value(value) => Body::Tokens(value.to_token_stream()),
                };
                if let Body::Text(function, _) = &body
                    && !signs.are_in_text(&function.text)
                {
                    continue;
                }

                let tokens = self.tokens_of(body)?;
                self.add_group(&scope, tokens, &mut signs)?;
            }
            self.settle()?;
        }
        Ok(())
    }

    fn signs(&self) -> Signs {
        let mut users = Vec::new();
        for definition in &self.macros {
            let mut words = FxHashSet::default();
            any_word(definition.item.mac.tokens.clone(), &mut |word| {
                words.insert(word);
                false
            });
            users.extend(definition.item.ident.as_ref().map(|name| (plain(name), words)));
        }

        let mut signs = FxHashSet::default();
        let mut pending: Vec<_> = VISIBLE_OUTSIDE.map(str::to_owned).into();
        while let Some(sign) = pending.pop() {
            let found = users.extract_if(.., |(_, words)| words.contains(&sign));
            pending.extend(found.map(|(name, _)| name));
            signs.insert(sign);
        }
        Signs(signs)
    }

    /// Adds the items between a pair of brackets, in a scope of their own.
    fn add_group(&mut self, scope: &Scope<'a>, tokens: TokenStream, signs: &mut Signs) -> Result<()> {
        if !signs.are_in(tokens.clone()) {
            return Ok(());
        }

        let module = self.block_module(scope.module);
        self.add_parts(&Scope { module, ..scope.clone() }, tokens, signs)
    }

    fn add_parts(&mut self, scope: &Scope<'a>, tokens: TokenStream, signs: &mut Signs) -> Result<()> {
        let parser = |input: ParseStream<'_>| Ok(parts(input));
        for part in parser.parse2(self.configure(tokens)).unwrap_or_default() {
            match part {
                Part::Item(item) => {
                    if let syn::Item::Macro(definition) = &*item
                        && signs.are_in(definition.mac.tokens.clone())
                    {
                        signs.0.extend(definition.ident.as_ref().map(plain));
                    }
                    self.add_items(scope, self.arena.items.alloc(vec![*item]))?;
                }
                Part::Group(tokens) => self.add_group(scope, tokens, signs)?,
                Part::Call(call) => self.add_inner_call(scope, &call, signs)?,
            }
        }
        Ok(())
    }

    /// Most calls in a body are of macros such as `println!`, so one that can't be expanded isn't reported.
    fn add_inner_call(&mut self, scope: &Scope<'a>, call: &syn::Macro, signs: &mut Signs) -> Result<()> {
        if !signs.are_in(call.to_token_stream()) {
            return Ok(());
        }

        match self.expand_in_build(scope.module, call)? {
            Some(tokens) => self.add_parts(&self.deeper(scope, call.bang_token.span)?, tokens, signs),
            None => Ok(()),
        }
    }
}

impl Signs {
    fn are_in(&self, tokens: TokenStream) -> bool {
        any_word(tokens, &mut |word| self.0.contains(&word))
    }

    fn are_in_text(&self, text: &str) -> bool {
        let is_called = |(end, _)| {
            let name = text[..end].rsplit(|character| !is_name_character(character)).next();
            name.is_some_and(|name| self.0.contains(name))
        };
        may_declare(text) || text.match_indices('!').any(is_called)
    }
}

/// Splits a block's tokens. Expressions aren't parsed, since those in the compiler's expansion aren't always Rust.
fn parts(input: ParseStream<'_>) -> Vec<Part> {
    let mut parts = Vec::new();
    while !input.is_empty() {
        match next(input, syn::parse::Parse::parse) {
            Some(syn::Item::Macro(call)) if call.ident.is_none() => {
                if Condition::of(&call.attrs) != Condition::Never {
                    parts.push(Part::Call(call.mac));
                }
                continue;
            }
            Some(item) => {
                parts.push(Part::Item(Box::new(item)));
                continue;
            }
            None => {}
        }

        let attrs = next(input, syn::Attribute::parse_outer).unwrap_or_default();
        let part = if let Some(call) = next(input, syn::parse::Parse::parse) {
            Part::Call(call)
        } else if let Ok(TokenTree::Group(group)) = input.parse() {
            Part::Group(group.stream())
        } else {
            continue;
        };

        if Condition::of(&attrs) != Condition::Never {
            parts.push(part);
        }
    }
    parts
}

/// Takes what comes next, if it parses.
fn next<T>(input: ParseStream<'_>, parse: fn(ParseStream<'_>) -> syn::Result<T>) -> Option<T> {
    let attempt = input.fork();
    let parsed = parse(&attempt).ok()?;
    input.advance_to(&attempt);
    Some(parsed)
}

fn any_word(tokens: TokenStream, is_wanted: &mut dyn FnMut(String) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => is_wanted(plain(&word)),
        TokenTree::Group(group) => any_word(group.stream(), is_wanted),
        _ => false,
    })
}
