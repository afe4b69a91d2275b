//! Looking through the crate for the places that the registry's rules match.

use opsheet_base::{Error, Result};
use opsheet_source::rust::{ByAddress, FileId, FunctionId, MacroCall, Place, segments, source_text};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;

use super::format::essence;
use super::messages::Use;
use super::patterns::{catch_all, split_guard};
use super::standard::SAME_VALUE;
use super::value::Value;
use super::{Context, Frame, Lines, Walker};
use crate::registry::{Rule, RuleKind, Wildcard};

#[derive(Default)]
pub(super) struct Search<'a> {
    /// The positions of the rules that apply to the code being read.
    pub(super) rules: Vec<usize>,
    /// The features that each enclosing `cfg` needs.
    pub(super) conditions: Vec<Vec<String>>,
    sites: Vec<Site<'a>>,
    /// For an error's advice: the `match` with the most arms that no rule took, and what it is on.
    largest_match: Option<(usize, String, Place)>,
}

impl Search<'_> {
    pub(super) fn is_on(&self) -> bool {
        !self.rules.is_empty()
    }
}

/// A place that a rule matches.
pub(in crate::rust) struct Site<'a> {
    pub(in crate::rust) rule: usize,
    pub(in crate::rust) syntax: SiteSyntax<'a>,
    pub(in crate::rust) context: Context,
    pub(in crate::rust) place: Place,
    pub(in crate::rust) lines: Lines,
    /// The features that it needs beyond its module's.
    pub(in crate::rust) features: Vec<String>,
    /// Whether it is under a `cfg` or in a branch.
    pub(in crate::rust) conditional: bool,
}

pub(in crate::rust) enum SiteSyntax<'a> {
    Match(&'a syn::ExprMatch),
    /// A call's type arguments, as `<T>`, and its arguments; or what a macro call holds.
    Arguments(Vec<TokenTree>),
    Fields(&'a syn::ExprStruct),
}

impl<'a> Walker<'_, 'a> {
    pub(in crate::rust) fn search(&mut self) -> Result<Vec<Site<'a>>> {
        // Reading a function can bring to light the items inside it.
        let (mut functions, mut constants, mut macro_calls) = (0, 0, 0);
        while self.error.is_none() && !self.registry.schema.rule.is_empty() {
            if let Some(id) = self.tree.functions(functions).next() {
                functions += 1;
                if self.start_search(self.tree[id].span, Some(id), self.tree[id].features.clone())
                    && let Some((sig, _)) = self.syntax(id)
                {
                    self.function(id, Value::subjects(sig.inputs.len()).into());
                }
            } else if let Some(id) = self.tree.constants(constants).next() {
                constants += 1;
                if self.start_search(syn::spanned::Spanned::span(self.tree[id].expr), None, Vec::new()) {
                    let constant = self.tree[id];
                    self.frame = Frame::new(Context::of(constant.module));
                    let (name, at) = ([constant.name.to_string()], constant.name.span());
                    if !self.search_table(&Use::path(&name, &[], at, at), Some(constant.expr)) {
                        self.constant_unit(id);
                    }
                }
            } else if let Some(call) = self.tree.macro_calls().get(macro_calls).cloned() {
                macro_calls += 1;
                self.search_item_macro(call);
            } else {
                break;
            }
        }
        self.search.rules.clear();
        let sites = std::mem::take(&mut self.search.sites);
        for site in &sites {
            match site.syntax {
                // An operator that calls such a helper gets its own arm there, as in any other.
                SiteSyntax::Match(_) if self.registry.schema.rule[site.rule].get_ref().extend => continue,
                SiteSyntax::Match(dispatch) => drop(self.dispatches.insert(ByAddress(dispatch))),
                _ => {}
            }
            self.dispatchers.extend(site.context.function);
        }
        self.finish(sites)
    }

    /// Picks the rules whose `file` and `function` allow an item, and returns whether there are any.
    fn start_search(&mut self, at: Span, function: Option<FunctionId>, features: Vec<String>) -> bool {
        let file = self.tree.place(at).file;
        let rules = self.registry.schema.rule.iter().enumerate();
        self.search.rules = rules
            .filter(|(_, rule)| self.allows(rule.get_ref(), file, function))
            .map(|(index, _)| index)
            .collect();
        self.search.conditions = if features.is_empty() { Vec::new() } else { vec![features] };
        self.search.is_on()
    }

    fn allows(&self, rule: &Rule, file: FileId, function: Option<FunctionId>) -> bool {
        let is_named = |id| rule.function.iter().any(|pattern| pattern.ends(&self.tree.function_path(id)));
        (rule.file.is_empty() || Wildcard::any(&rule.file, &self.tree[file].name))
            && (rule.function.is_empty() || function.is_some_and(is_named))
    }

    fn search_item_macro(&mut self, MacroCall { module, call, made_by, features }: MacroCall<'a>) {
        let path = segments(&call.path);
        let calls_itself = made_by.is_some_and(|outer| segments(&outer.path).last() == path.last());
        if calls_itself || !self.start_search(call.bang_token.span, None, features) {
            return;
        }
        self.frame = Frame::new(Context::of(module));
        // The items that the crate's own macros make are searched as items.
        if !self.search_macro(&path, call) && !self.tree.is_expanded(module, call) {
            let exprs = self.tree.arguments(call);
            self.list(exprs);
        }
    }

    /// Records a dispatcher, and returns whether it is one. Only its catch-all arms are searched further, since a
    /// `match` on the name inside another arm tells that arm's operators apart.
    pub(super) fn search_match(&mut self, branch: &'a syn::ExprMatch) -> bool {
        if !self.search.is_on() {
            return false;
        }
        let (on, at) = (scrutinee(&branch.expr), branch.match_token.span);
        let same = |kind: RuleKind<'_>, _: &Self| matches!(kind, RuleKind::Match(wanted) if comparable(wanted) == comparable(&on));
        if !self.record(same, at, branch.brace_token.span.close(), |_| SiteSyntax::Match(branch)) {
            if self.search.largest_match.as_ref().is_none_or(|&(arms, ..)| arms < branch.arms.len()) {
                self.search.largest_match = Some((branch.arms.len(), on, self.tree.place(at)));
            }
            return false;
        }
        for arm in &branch.arms {
            if catch_all(split_guard(&arm.pat).0).is_some() {
                self.branch(None, |walker| walker.expr(&arm.body));
            }
        }
        true
    }

    /// Records a registration call, and returns whether it is one.
    pub(super) fn search_call(
        &mut self,
        called: &Use<'_>,
        generics: Option<&syn::AngleBracketedGenericArguments>,
        arguments: &impl ToTokens,
    ) -> bool {
        let same = |kind: RuleKind<'_>, walker: &Self| matches!(kind, RuleKind::Call(pattern) if called.is(pattern, walker.tree));
        self.record(same, called.first, called.last, |rule| {
            let wants_generics = rule.patterns().iter().any(|pattern| pattern.trim_start().starts_with('<'));
            let generics = generics.filter(|_| wants_generics).map(|generics| &generics.args).into_iter();
            SiteSyntax::Arguments(quote::quote!(#(<#generics>)* #arguments).into_iter().collect())
        })
    }

    /// Records a struct literal that registers an operator, and returns whether it is one.
    pub(super) fn search_struct(&mut self, built: &Use<'_>, literal: &'a syn::ExprStruct) -> bool {
        let same = |kind: RuleKind<'_>, walker: &Self| matches!(kind, RuleKind::Call(pattern) if built.is(pattern, walker.tree));
        self.record(same, built.first, built.last, |_| SiteSyntax::Fields(literal))
    }

    /// Records the array that is a constant's value or a call's argument, and returns whether a rule lists it.
    pub(super) fn search_table(&mut self, named: &Use<'_>, value: Option<&syn::Expr>) -> bool {
        let Some(syn::Expr::Array(array)) = value.filter(|_| self.search.is_on()).map(essence) else {
            return false;
        };
        let same = |kind: RuleKind<'_>, walker: &Self| matches!(kind, RuleKind::List(path) if named.is_path(path, walker.tree));
        self.record(same, named.first, array.bracket_token.span.close(), |_| {
            SiteSyntax::Arguments(array.elems.to_token_stream().into_iter().collect())
        })
    }

    /// Records a registration macro, and returns whether it is one.
    pub(super) fn search_macro(&mut self, path: &[String], call: &syn::Macro) -> bool {
        let same = |kind: RuleKind<'_>, _: &Self| matches!(kind, RuleKind::Macro(pattern) | RuleKind::List(pattern) if pattern.ends(path));
        self.record(same, call.bang_token.span, call.delimiter.span().close(), |_| {
            SiteSyntax::Arguments(TokenStream::into_iter(call.tokens.clone()).collect())
        })
    }

    fn record(
        &mut self,
        matches: impl Fn(RuleKind<'_>, &Self) -> bool,
        first: Span,
        last: Span,
        syntax: impl Fn(&Rule) -> SiteSyntax<'a>,
    ) -> bool {
        let before = self.search.sites.len();
        for &index in &self.search.rules {
            let rule = self.registry.schema.rule[index].get_ref();
            if rule.kinds().any(|kind| matches(kind, self)) {
                self.search.sites.push(Site {
                    rule: index,
                    syntax: syntax(rule),
                    context: self.frame.context,
                    place: self.tree.place(first),
                    lines: self.lines(first, last),
                    features: self.search.conditions.concat(),
                    conditional: !self.search.conditions.is_empty() || self.frame.guard.is_some(),
                });
            }
        }
        self.search.sites.len() > before
    }

    /// The error for a rule that found no operator, with the likeliest reason.
    pub(in crate::rust) fn matches_nothing(&self, index: usize) -> Error {
        let entry = &self.registry.schema.rule[index];
        let rule = entry.get_ref();
        let sought = match rule.kinds().next() {
            Some(RuleKind::Match(on)) => format!("no `match` on `{on}` with named arms"),
            Some(RuleKind::Call(pattern)) => format!("no call of `{pattern}`"),
            Some(RuleKind::Macro(name)) => format!("no call of `{name}!`"),
            Some(RuleKind::List(name)) => format!("no macro call, constant or call `{name}` with a list"),
            _ => "nothing".to_owned(),
        };
        let error = |found: &str| {
            let error = self
                .registry
                .file
                .error(entry, format_args!("this rule matches nothing: the crate has {found}"));
            error.help("correct the rule, or set `optional = true` if some releases lack this")
        };
        let files: Vec<_> = self.tree.files().map(|id| self.tree[id].name.as_str()).collect();
        if let Some(wanted) =
            rule.file.first().filter(|_| !files.iter().any(|name| Wildcard::any(&rule.file, name)))
        {
            let error = error(&format!("no module in `{}`", wanted.text()));
            return match files.iter().find(|name| name.ends_with(wanted.text())) {
                Some(name) => error.help(format_args!("did you mean `{name}`?")),
                None => error.suggest(wanted.text(), files),
            };
        }
        let functions: Vec<_> = self.tree.functions(0).map(|id| self.tree.function_path(id)).collect();
        if let Some(wanted) = rule
            .function
            .first()
            .filter(|_| !functions.iter().any(|path| rule.function.iter().any(|pattern| pattern.ends(path))))
        {
            let names = functions.iter().filter_map(|path| path.last().map(String::as_str));
            return error(&format!("no function `{wanted}`")).suggest(&wanted.to_string(), names);
        }
        let scope =
            if rule.file.is_empty() && rule.function.is_empty() { "" } else { " where the rule looks" };
        let error = error(&format!("{sought}{scope}"));
        match &self.search.largest_match {
            Some((arms, on, place)) if rule.r#match.is_some() => error.help(format_args!(
                "the largest `match`, of {arms} arms at {}:{}, is on `{on}`",
                self.tree[place.file].name, place.line
            )),
            _ => error,
        }
    }
}

fn scrutinee(expr: &syn::Expr) -> String {
    source_text(essence(expr))
}

/// What a `match` is on, without spaces, borrows and conversions, so that the rule may write them or not.
fn comparable(text: &str) -> String {
    let text: String = text.chars().filter(|c| !c.is_whitespace() && !"&*?".contains(*c)).collect();
    SAME_VALUE.iter().fold(text, |text, method| text.replace(&format!(".{method}()"), ""))
}
