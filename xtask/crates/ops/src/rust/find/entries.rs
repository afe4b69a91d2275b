//! Reading the names, and what goes with them, from one place that a rule matches.

use std::collections::HashMap;

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result};
use opsheet_source::rust::{Captures, Condition, Pattern, Place, is_punct, source_text};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::spanned::Spanned as _;

use crate::Opsets;
use crate::registry::{Rule, RuleKind};
use crate::rust::directives::Lines;
use crate::rust::walk::{Root, Site, SiteSyntax, Walker, shortened};

/// One name at one place.
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) domain: Option<String>,
    pub(super) opsets: Option<Opsets>,
    pub(super) place: Place,
    pub(super) features: Vec<String>,
    /// Whether a `cfg` or a guard means that another entry of the same name may be the one in force.
    pub(super) conditional: bool,
    pub(super) roots: Vec<Root>,
    /// What the arm asks of a node besides its name.
    pub(super) guard: Option<String>,
    /// Whether its arm gives the `None` that an unknown name gets.
    pub(super) is_declined: bool,
    /// The values for the rule's `code` templates.
    pub(super) captures: HashMap<String, String>,
}

pub(super) fn entries<'a>(
    walker: &mut Walker<'_, 'a>,
    rule: &Spanned<Rule>,
    patterns: &[Pattern],
    site: &Site<'a>,
) -> Result<Vec<Entry>> {
    let tokens = match &site.syntax {
        SiteSyntax::Match(syntax) => return arms(walker, rule, site, syntax),
        SiteSyntax::Arguments(tokens) => tokens,
        SiteSyntax::Fields(literal) => {
            let texts = rule.get_ref().patterns();
            let fitting = patterns
                .iter()
                .zip(texts)
                .find_map(|(pattern, text)| pattern.matches(&fields(literal, text)));
            let captures = fitting.ok_or_else(|| unfit(walker, rule, site.place, &fields(literal, "")))?;
            return captured(walker, rule, patterns, site, &captures, site.lines.clone());
        }
    };
    if rule.get_ref().kinds().any(|kind| matches!(kind, RuleKind::List(_))) {
        return list(walker, rule, patterns, site, tokens);
    }
    let tokens =
        tokens.split_last().filter(|(last, _)| is_separator(last)).map_or(&tokens[..], |(_, rest)| rest);
    let captures = patterns.iter().find_map(|pattern| pattern.matches(tokens));
    let captures = captures.ok_or_else(|| unfit(walker, rule, site.place, tokens))?;
    captured(walker, rule, patterns, site, &captures, site.lines.clone())
}

fn arms<'a>(
    walker: &mut Walker<'_, 'a>,
    entry: &Spanned<Rule>,
    site: &Site<'a>,
    syntax: &'a syn::ExprMatch,
) -> Result<Vec<Entry>> {
    let rule = entry.get_ref();
    let context = walker.enter_dispatcher(site.context, &syntax.expr, &rule.tuple);
    let declines_others = syntax.arms.last().is_some_and(|last| {
        matches!(last.pat, syn::Pat::Wild(_) | syn::Pat::Ident(_)) && is_none(&last.body)
    });
    let mut entries = Vec::new();
    for arm in &syntax.arms {
        let condition = Condition::of(&arm.attrs);
        let conditional = condition != Condition::Always || matches!(arm.pat, syn::Pat::Guard(_));
        let Some(features) = condition.features() else { continue };
        let names = match walker.arm_names(context, &syntax.expr, arm, &rule.tuple)? {
            Some(names) => names,
            None if rule.partial || rule.extend => continue,
            None => {
                let (file, shown) = (&walker.registry.file, shortened(source_text(&arm.pat)));
                let cause =
                    format!("the operators of the arm `{shown}` aren't known before the program runs");
                return Err(walker.tree.error(walker.tree.place(arm.pat.span()), cause).help(format_args!(
                    "declare them with `[[operator]]`, and set `partial = true` in the rule at {}",
                    file.place(entry)
                )));
            }
        };
        let roots = if names.is_empty() { Vec::new() } else { vec![walker.arm_root(context, syntax, arm)] };
        for named in names {
            let captures = HashMap::from([("name".to_owned(), named.name)]);
            let templated = rule.name.as_ref().and_then(|template| template.fill_from(&captures));
            entries.push(Entry {
                name: templated.unwrap_or_else(|| captures["name"].clone()),
                domain: named.domain,
                opsets: named.opsets,
                place: walker.tree.place(named.span),
                features: features.clone(),
                conditional: conditional || named.partial,
                roots: roots.clone(),
                guard: named.guard,
                is_declined: declines_others && is_none(&arm.body),
                captures,
            });
        }
    }
    Ok(entries)
}

fn is_none(body: &syn::Expr) -> bool {
    match body {
        syn::Expr::Path(value) => value.path.is_ident("None"),
        syn::Expr::Return(leaving) => leaving.expr.as_deref().is_some_and(is_none),
        syn::Expr::Block(block) => {
            matches!(&block.block.stmts[..], [syn::Stmt::Expr(only, _)] if is_none(only))
        }
        _ => false,
    }
}

fn list<'a>(
    walker: &mut Walker<'_, 'a>,
    rule: &Spanned<Rule>,
    patterns: &[Pattern],
    site: &Site<'a>,
    tokens: &[TokenTree],
) -> Result<Vec<Entry>> {
    let unwrapped: Vec<_> = match tokens {
        [TokenTree::Group(only)] if only.delimiter() == Delimiter::Bracket => {
            only.stream().into_iter().collect()
        }
        _ => tokens.to_vec(),
    };
    let (mut rest, mut entries) = (&unwrapped[..], Vec::new());
    while let Some(first) = rest.first() {
        let attributes = rest.chunks_exact(2).take_while(|pair| is_punct(&pair[0], '#')).count();
        let (attributes, item) = rest.split_at(attributes * 2);
        let condition = Condition::of(
            &syn::Attribute::parse_outer.parse2(attributes.iter().cloned().collect()).unwrap_or_default(),
        );
        let whole = |(_, after): &(Captures, &[TokenTree])| {
            after.len() < item.len() && after.first().is_none_or(is_separator)
        };
        let Some((captures, after)) =
            patterns.iter().find_map(|pattern| pattern.matches_start(item).filter(whole))
        else {
            let shown = item.split(is_separator).next().unwrap_or_default();
            return Err(unfit(walker, rule, walker.tree.place(item.first().unwrap_or(first).span()), shown));
        };
        let last = &item[item.len() - after.len() - 1];
        let lines = Lines::between(walker.tree.place(first.span()), walker.tree.place(last.span()));
        let conditional = condition != Condition::Always;
        if let Some(features) = condition.features() {
            entries.extend(captured(walker, rule, patterns, site, &captures, lines)?.into_iter().map(
                |mut entry| {
                    entry.features.extend(features.iter().cloned());
                    Entry { conditional, place: walker.tree.place(item[0].span()), ..entry }
                },
            ));
        }
        rest = after.get(1..).unwrap_or_default();
    }
    Ok(entries)
}

/// The entries of one matched call or item: several if `$name` repeats.
fn captured<'a>(
    walker: &mut Walker<'_, 'a>,
    rule: &Spanned<Rule>,
    patterns: &[Pattern],
    site: &Site<'a>,
    captures: &Captures,
    lines: Lines,
) -> Result<Vec<Entry>> {
    let place = lines.start();
    let root = walker.call_root(site.context, captures.get("code"), lines);
    let mut constants = |key: &str| -> Result<Vec<String>> {
        let each = captures.get(key).into_iter().map(|tokens| {
            walker.constant_text(site.context, &tokens)?.ok_or_else(|| {
                let cause = format!("the {key} `{}` isn't known before the program runs", source_text(&tokens));
                walker.tree.error(place, cause).help(format_args!(
                    "leave this place out of the rule at {} with `file`, `function` or `pattern`, and declare its operators",
                    walker.registry.file.place(rule)
                ))
            })
        });
        each.collect()
    };
    let (mut names, domain, features) =
        (constants("name")?, constants("domain")?.pop(), constants("feature")?);
    let mut version = |key| Ok(constants(key)?.pop().and_then(|text| text.parse().ok()));
    let opsets = Some(Opsets::range(version("min_opset")?, version("max_opset")?))
        .filter(|range| *range != Opsets::default());
    let others = patterns.iter().flat_map(Pattern::variables).filter(|variable| variable != "name");
    let others = others.filter_map(|variable| Some((plain_text(captures.get(&variable).first()?), variable)));
    let others: HashMap<_, _> = others.map(|(text, variable)| (variable, text)).collect();
    if let (Some(method), Some(code)) = (&rule.get_ref().name_method, captures.get("code").first()) {
        names = vec![walker.method_text(site.context, code, method)?.ok_or_else(|| {
            let cause = format!(
                "`{}` has no method `{method}` that returns a constant string",
                shortened(source_text(code))
            );
            walker
                .tree
                .error(place, cause)
                .help("correct the rule's `name_method`, or narrow the rule and declare this operator")
        })?];
    }
    let names = if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() };
    let each = names.into_iter().map(|name| {
        let mut captures = others.clone();
        captures.extend(name.clone().map(|name| ("name".to_owned(), name)));
        let templated = rule.get_ref().name.as_ref().map(|template| template.fill_from(&captures));
        let name = templated.unwrap_or(name).filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| walker.tree.error(place, "the rule's pattern gives this operator no name"))?;
        // Registrations for different opsets are one operator.
        let conditional = opsets.is_some();
        Ok(Entry {
            name,
            domain: domain.clone(),
            opsets,
            place,
            features: features.clone(),
            conditional,
            roots: vec![root],
            guard: None,
            is_declined: false,
            captures,
        })
    });
    each.collect()
}

/// The fields that a pattern names, in its order; all of them if it names none.
fn fields(literal: &syn::ExprStruct, pattern: &str) -> Vec<TokenTree> {
    let words: Vec<_> = pattern.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).collect();
    let position =
        |field: &&syn::FieldValue| words.iter().position(|word| *word == source_text(&field.member));
    let mut kept: Vec<_> = literal.fields.iter().collect();
    if kept.iter().any(|field| position(field).is_some()) {
        kept.retain(|field| position(field).is_some());
        kept.sort_by_key(position);
    }
    let each = kept.into_iter().map(|syn::FieldValue { member, expr, .. }| quote::quote!(#member: #expr));
    quote::quote!(#(#each),*).into_iter().collect()
}

/// A string literal's value, or else the source.
fn plain_text(tokens: &TokenStream) -> String {
    syn::parse2::<syn::LitStr>(tokens.clone()).map_or_else(|_| source_text(tokens), |literal| literal.value())
}

fn is_separator(token: &TokenTree) -> bool {
    is_punct(token, ',') || is_punct(token, ';')
}

fn unfit(walker: &Walker<'_, '_>, rule: &Spanned<Rule>, place: Place, tokens: &[TokenTree]) -> Error {
    let shown = shortened(source_text(&tokens.iter().cloned().collect::<TokenStream>()));
    let (file, patterns) = (&walker.registry.file, rule.get_ref().patterns().join("` or `"));
    let remedy = format!("add a `pattern` that fits to the rule at {}", file.place(rule));
    walker.tree.error(place, format_args!("`{shown}` doesn't fit the pattern `{patterns}`")).help(remedy)
}
