//! Matches a rule's patterns against a call's arguments, a list's items or a struct's fields.

use std::collections::HashMap;

use opsheet_base::{Error, Result};
use opsheet_source::rust::{Captures, Condition, Pattern, Place, is_punct, source_text};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parser;

use super::directives::Lines;
use super::frontend::Rust;
use super::syntax::shortened;

/// What a pattern took from one call or item.
pub(super) struct Captured {
    pub(super) tokens: Captures,
    /// The text of each capture but the name.
    pub(super) texts: HashMap<String, String>,
    pub(super) place: Place,
    pub(super) lines: Lines,
    /// The features that the item's own `cfg` requires.
    pub(super) demands: Vec<String>,
    /// Whether the item has a `cfg`.
    pub(super) is_conditional: bool,
}

pub(super) fn of_tokens(
    rust: &Rust<'_, '_>,
    rule: usize,
    tokens: &[TokenTree],
    lines: &Lines,
) -> Vec<Result<Captured>> {
    if rust.request.registry.schema.rule[rule].get_ref().list.is_some() {
        return of_list(rust, rule, tokens);
    }

    let tokens = match tokens {
        [rest @ .., last] if is_separator(last) => rest,
        _ => tokens,
    };
    let patterns = &rust.patterns[rule];
    match patterns.iter().find_map(|pattern| pattern.matches(tokens)) {
        Some(captures) => vec![Ok(captured(patterns, captures, lines))],
        None => vec![Err(mismatch_error(rust, rule, lines.start(), tokens))],
    }
}

pub(super) fn of_fields(
    rust: &Rust<'_, '_>,
    rule: usize,
    literal: &syn::ExprStruct,
    lines: &Lines,
) -> Result<Captured> {
    let patterns = &rust.patterns[rule];
    let texts = rust.request.registry.schema.rule[rule].get_ref().patterns();
    let captures =
        patterns.iter().zip(texts).find_map(|(pattern, text)| pattern.matches(&fields(literal, text)));
    match captures {
        Some(captures) => Ok(captured(patterns, captures, lines)),
        None => Err(mismatch_error(rust, rule, lines.start(), &fields(literal, ""))),
    }
}

fn of_list(rust: &Rust<'_, '_>, rule: usize, tokens: &[TokenTree]) -> Vec<Result<Captured>> {
    let unwrapped: Vec<_> = match tokens {
        [TokenTree::Group(only)] if only.delimiter() == Delimiter::Bracket => {
            only.stream().into_iter().collect()
        }
        _ => tokens.to_vec(),
    };

    let patterns = &rust.patterns[rule];
    let mut rest = &unwrapped[..];
    let mut items = Vec::new();
    while let Some(first) = rest.first() {
        let attributes = rest.chunks_exact(2).take_while(|pair| is_punct(&pair[0], '#')).count();
        let (attributes, item) = rest.split_at(attributes * 2);
        let place = rust.tree.place(item.first().unwrap_or(first).span());

        let is_whole = |(_, after): &(Captures, &[TokenTree])| {
            after.len() < item.len() && after.first().is_none_or(is_separator)
        };
        let Some((captures, after)) =
            patterns.iter().find_map(|pattern| pattern.matches_start(item).filter(is_whole))
        else {
            items.push(Err(mismatch_error(
                rust,
                rule,
                place,
                item.split(is_separator).next().unwrap_or_default(),
            )));
            break;
        };

        let attributes =
            syn::Attribute::parse_outer.parse2(attributes.iter().cloned().collect()).unwrap_or_default();
        let condition = Condition::of(&attributes);
        let is_conditional = condition != Condition::Always;
        if let Some(demands) = condition.features() {
            let last = &item[item.len() - after.len() - 1];
            let lines = Lines::between(rust.tree.place(first.span()), rust.tree.place(last.span()));
            items.push(Ok(Captured {
                place,
                demands,
                is_conditional,
                ..captured(patterns, captures, &lines)
            }));
        }
        rest = after.get(1..).unwrap_or_default();
    }
    items
}

fn captured(patterns: &[Pattern], tokens: Captures, lines: &Lines) -> Captured {
    let variables = patterns.iter().flat_map(Pattern::variables).filter(|variable| variable != "name");
    let texts = variables
        .filter_map(|variable| Some((variable.clone(), plain_text(tokens.get(&variable).first()?))))
        .collect();
    Captured {
        tokens,
        texts,
        place: lines.start(),
        lines: lines.clone(),
        demands: Vec::new(),
        is_conditional: false,
    }
}

/// Returns the fields that a pattern names, in the pattern's order, or all fields if it names none.
fn fields(literal: &syn::ExprStruct, pattern: &str) -> Vec<TokenTree> {
    let words: Vec<_> =
        pattern.split(|character: char| !character.is_alphanumeric() && !"_$".contains(character)).collect();
    let position =
        |field: &&syn::FieldValue| words.iter().position(|word| *word == source_text(&field.member));

    let mut kept: Vec<_> = literal.fields.iter().collect();
    if kept.iter().any(|field| position(field).is_some()) {
        kept.retain(|field| position(field).is_some());
        kept.sort_by_key(position);
    }

    let fields = kept.into_iter().map(|syn::FieldValue { member, expr, .. }| quote::quote!(#member: #expr));
    quote::quote!(#(#fields),*).into_iter().collect()
}

/// A string literal's value, or else the source.
fn plain_text(tokens: &TokenStream) -> String {
    syn::parse2::<syn::LitStr>(tokens.clone()).map_or_else(|_| source_text(tokens), |literal| literal.value())
}

fn is_separator(token: &TokenTree) -> bool {
    is_punct(token, ',') || is_punct(token, ';')
}

fn mismatch_error(rust: &Rust<'_, '_>, rule: usize, place: Place, tokens: &[TokenTree]) -> Error {
    let registry = rust.request.registry;
    let rule = &registry.schema.rule[rule];
    let shown = shortened(source_text(&tokens.iter().cloned().collect::<TokenStream>()));
    let patterns = rule.get_ref().patterns().join("` or `");
    let error = rust.tree.error(place, format_args!("`{shown}` doesn't fit the pattern `{patterns}`"));
    error.help(format_args!("add a `pattern` that fits to the rule at {}", registry.file.place(rule)))
}
