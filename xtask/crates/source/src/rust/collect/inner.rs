//! The items inside a build's functions and constants. An `impl`, an exported macro or a symbol counts wherever it is.

use opsheet_base::Result;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use rustc_hash::FxHashSet;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};

use super::Scope;
use crate::rust::bodies::{Body, CUT};
use crate::rust::nodes::plain;
use crate::rust::scan::is_name_character;
use crate::rust::{Condition, Tree};

/// An item in a block has an effect outside it only with one of these words.
const VISIBLE_OUTSIDE: [&str; 4] = ["impl", "macro_export", "no_mangle", "export_name"];

/// Code that may have items inside it.
pub(super) enum Code<'a> {
    Body(&'a syn::Block),
    Value(&'a syn::Expr),
    Statement(&'a syn::Stmt),
}

/// What a block has that may declare something.
enum Part {
    Item(Box<syn::Item>),
    Call(syn::Macro),
    Group(TokenStream),
}

/// The words without which code has no effect outside its block: [`VISIBLE_OUTSIDE`], and the macros that write one.
struct Keywords(FxHashSet<String>);

/// Whether a text may itself declare something that counts outside its block.
pub(in crate::rust) fn may_declare(text: &str) -> bool {
    let is_whole = |(start, word): (usize, &str)| {
        !text[..start].ends_with(is_name_character)
            && !text[start + word.len()..].starts_with(is_name_character)
    };
    VISIBLE_OUTSIDE.iter().any(|word| text.match_indices(word).any(is_whole))
}

impl<'a> Tree<'a> {
    /// Notes the code in an item, to be searched when the crate's macros are known.
    pub(super) fn note_code(&mut self, scope: &Scope<'a>, item: &'a syn::Item) -> Result<()> {
        if let syn::Item::Const(syn::ItemConst { expr, .. }) | syn::Item::Static(syn::ItemStatic { expr, .. }) =
            item
            && let syn::Expr::Block(value) = &**expr
        {
            return self.add_constant_block(scope, &value.block);
        }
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
        Ok(())
    }

    /// Macros hide their `impl` blocks in constants. Those are parsed already, so their items are added at once.
    fn add_constant_block(&mut self, scope: &Scope<'a>, block: &'a syn::Block) -> Result<()> {
        let scope = Scope { module: self.block_module(scope.module), ..scope.clone() };
        for statement in &block.stmts {
            match statement {
                syn::Stmt::Item(item) => self.add_item(&scope, item)?,
                _ => self.pending.code.push((scope.clone(), Code::Statement(statement))),
            }
        }
        Ok(())
    }

    /// Adds the items inside the code that has been noted.
    pub(super) fn add_inner_items(&mut self) -> Result<()> {
        while !self.pending.code.is_empty() {
            let mut keywords = self.keywords();
            for (scope, code) in std::mem::take(&mut self.pending.code) {
                let body = match code {
                    Code::Body(block) => self.behind_markers(block),
                    Code::Value(syn::Expr::Lit(_)) => continue,
                    Code::Value(value) => Body::Tokens(value.to_token_stream()),
                    Code::Statement(statement) => Body::Tokens(statement.to_token_stream()),
                };
                if let Body::Text(function, _) = &body
                    && !keywords.are_in_text(&function.text)
                {
                    continue;
                }

                let tokens = self.tokens_of(body)?;
                self.add_group(&scope, tokens, &mut keywords)?;
            }
            self.settle()?;
        }
        Ok(())
    }

    fn keywords(&self) -> Keywords {
        let mut users = Vec::new();
        for definition in &self.macros {
            let mut words = FxHashSet::default();
            any_word(definition.item.mac.tokens.clone(), &mut |word| {
                words.insert(word);
                false
            });
            users.extend(definition.item.ident.as_ref().map(|name| (plain(name), words)));
        }

        let mut keywords = FxHashSet::default();
        let mut pending: Vec<_> = VISIBLE_OUTSIDE.map(str::to_owned).into();
        while let Some(keyword) = pending.pop() {
            let found = users.extract_if(.., |(_, words)| words.contains(&keyword));
            pending.extend(found.map(|(name, _)| name));
            keywords.insert(keyword);
        }
        Keywords(keywords)
    }

    /// Adds the items between a pair of brackets, in a scope of their own.
    fn add_group(&mut self, scope: &Scope<'a>, tokens: TokenStream, keywords: &mut Keywords) -> Result<()> {
        if !keywords.are_in(tokens.clone()) {
            return Ok(());
        }

        let module = self.block_module(scope.module);
        self.add_parts(&Scope { module, ..scope.clone() }, tokens, keywords)
    }

    fn add_parts(&mut self, scope: &Scope<'a>, tokens: TokenStream, keywords: &mut Keywords) -> Result<()> {
        let parser = |input: ParseStream<'_>| Ok(parts(input));
        for part in parser.parse2(self.configure(tokens)).unwrap_or_default() {
            match part {
                Part::Item(item) => {
                    if let syn::Item::Macro(definition) = &*item
                        && keywords.are_in(definition.mac.tokens.clone())
                    {
                        keywords.0.extend(definition.ident.as_ref().map(plain));
                    }
                    self.add_items(scope, self.arena.items.alloc(vec![*item]))?;
                }
                Part::Group(tokens) => self.add_group(scope, tokens, keywords)?,
                Part::Call(call) => self.add_inner_call(scope, &call, keywords)?,
            }
        }
        Ok(())
    }

    /// Most calls in a body are of macros such as `println!`, so one that can't be expanded isn't reported.
    fn add_inner_call(
        &mut self,
        scope: &Scope<'a>,
        call: &syn::Macro,
        keywords: &mut Keywords,
    ) -> Result<()> {
        match self.expand_in_build(scope.module, call)? {
            Some(tokens) => self.add_parts(&self.deeper(scope, call.bang_token.span)?, tokens, keywords),
            None => Ok(()),
        }
    }
}

impl Keywords {
    fn are_in(&self, tokens: TokenStream) -> bool {
        any_word(tokens, &mut |word| self.0.contains(&word) || word.starts_with(CUT))
    }

    fn are_in_text(&self, text: &str) -> bool {
        let is_called = |(end, _)| {
            let name = text[..end].trim_end().rsplit(|character| !is_name_character(character)).next();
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
        if Condition::of(&attrs) == Condition::Never
            && next::<syn::Stmt>(input, syn::parse::Parse::parse).is_some()
        {
            continue;
        }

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
