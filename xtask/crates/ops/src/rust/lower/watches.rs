//! Puts a watch at each place that a rule matches, so that evaluating the code reports its registrations.

use std::collections::HashMap;

use opsheet_base::Error;
use opsheet_engine::Value;
use opsheet_engine::form::{Builder, Expr, ExprId};
use opsheet_source::rust::{ConstantId, Def, ModuleId, Place, segments, source_text};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::Lowering;
use crate::named::CallPaths;
use crate::registry::{Rule, RuleKind};
use crate::rust::captures::{self, Captured};
use crate::rust::directives::Lines;
use crate::rust::sites::{self, Syntax};
use crate::rust::syntax::{essence, last_name, name_span};

/// The captures whose values a watch reports, each as a list. The list of the code follows them.
pub(in crate::rust) const KEYS: [&str; 5] = ["name", "domain", "feature", "min_opset", "max_opset"];

/// A rule's path is compared with this many methods of the called name. It doesn't match any further ones.
const MAX_NAMESAKES: usize = 16;

/// What counts as a dispatcher in one round of the search.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::rust) enum Pass {
    /// Only a `match`.
    #[default]
    Matches,
    /// A chain of `if` too.
    Chains,
    /// An `if` that leaves a block before the `match` in it.
    EarlyExits,
}

/// The search of one item.
#[derive(Default)]
pub(in crate::rust) struct Search<'a> {
    /// The positions of the rules that apply to it.
    pub(in crate::rust) rules: Vec<usize>,
    pub(in crate::rust) pass: Pass,
    /// What each enclosing `cfg` demands.
    pub(in crate::rust) conditions: Vec<Vec<String>>,
    /// The declarations of the variables that dispatchers match on, with their values. They are known only after the
    /// item has been lowered, so it is lowered again whenever a new one is found.
    pub(in crate::rust) subjects: Vec<(syn::Ident, Value)>,
    /// The watched places, indexed by the number of their watch.
    pub(in crate::rust) watched: Vec<Watched<'a>>,
    /// The unmatched `match` with the most arms, and its subject, which an error suggests.
    pub(in crate::rust) largest_match: Option<(usize, String, Place)>,
}

/// A place that a rule matches.
pub(in crate::rust) struct Watched<'a> {
    pub(in crate::rust) rule: usize,
    pub(in crate::rust) place: Place,
    pub(in crate::rust) module: ModuleId,
    /// The features that it requires beyond those of its module.
    pub(in crate::rust) features: Vec<String>,
    /// Whether it is under a `cfg`.
    pub(in crate::rust) is_conditional: bool,
    pub(in crate::rust) kind: WatchKind<'a>,
}

pub(in crate::rust) enum WatchKind<'a> {
    /// A dispatcher's arm. The watch reports for which names it is taken.
    Arm {
        arm: &'a syn::Arm,
        /// The number by which it is put in focus.
        number: usize,
        written: Written,
        /// Whether it gives the `None` that an unknown name gets.
        is_declined: bool,
    },
    /// A call, or an item of a list.
    Entry {
        /// For each of the [`KEYS`], the source of each value, and the name in which it ends if it is a path.
        written: Vec<Vec<(String, Option<String>)>>,
        code: Option<String>,
        /// The values for the rule's templates.
        captures: HashMap<String, String>,
    },
    /// A call or item that fits none of the rule's patterns.
    Unfit(Error),
}

/// How a dispatcher appears in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::rust) enum Written {
    AsMatch,
    /// As tests, in a block that is still being lowered.
    AsTests,
    /// As tests, which a `match` follows in the same block.
    BeforeMatch,
    /// As tests, which none follows.
    Apart,
}

impl Watched<'_> {
    /// Whether it is an arm of a dispatcher that is written in this way.
    pub(in crate::rust) fn is_arm(&self, wanted: Written) -> bool {
        matches!(self.kind, WatchKind::Arm { written, .. } if written == wanted)
    }

    /// The source of the code that a call or an item registers.
    pub(in crate::rust) fn code(&self) -> Option<&str> {
        if let WatchKind::Entry { code, .. } = &self.kind { code.as_deref() } else { None }
    }
}

impl Search<'_> {
    pub(super) fn subject(&self, name: &syn::Ident) -> Option<Value> {
        let is_same_token =
            |declared: &syn::Ident| declared == name && declared.span().start() == name.span().start();
        self.subjects.iter().find(|(declared, _)| is_same_token(declared)).map(|(_, value)| value.clone())
    }
}

impl<'t, 'a> Lowering<'_, 't, 'a> {
    /// Returns the rules that are being applied and whose kind passes a test.
    pub(super) fn rules_for(&self, takes: impl Fn(RuleKind<'_>) -> bool) -> Vec<(usize, &'t Rule)> {
        let rules = &self.rust.request.registry.schema.rule;
        let applied = self
            .search
            .iter()
            .flat_map(|search| &search.rules)
            .map(|&position| (position, rules[position].get_ref()));
        applied.filter(|(_, rule)| rule.kinds().any(&takes)).collect()
    }

    pub(super) fn watch(
        &mut self,
        rule: usize,
        place: Place,
        demands: &[String],
        kind: WatchKind<'a>,
        values: Vec<ExprId>,
    ) -> ExprId {
        let Some(search) = &mut self.search else { return Builder::UNKNOWN };
        let features = [&search.conditions.concat(), demands].concat();
        let is_conditional = !search.conditions.is_empty();
        search.watched.push(Watched { rule, place, module: self.module, features, is_conditional, kind });
        self.builder.add(Expr::Watch(search.watched.len() - 1, values))
    }

    pub(super) fn watches(&self) -> usize {
        self.search.as_ref().map_or(0, |search| search.watched.len())
    }

    pub(super) fn constant_item(&mut self, id: ConstantId) -> ExprId {
        let constant = self.rust.tree[id];
        let called = CallPaths { paths: vec![vec![constant.name.to_string()]], ..CallPaths::default() };
        self.watch_table(&called, Some(constant.expr)).unwrap_or_else(|| self.expr(constant.expr))
    }

    pub(super) fn item_macro(&mut self, position: usize) -> ExprId {
        let call = self.rust.tree.macro_calls()[position].call;
        match self.watch_macro(call) {
            Some(registration) => registration,
            // The items that the crate's own macros make are searched as items.
            None if self.rust.tree.is_expanded(self.module, call) => Builder::UNKNOWN,
            None => {
                let exprs = self.rust.tree.arguments(call);
                self.list(exprs)
            }
        }
    }

    pub(super) fn watch_macro(&mut self, call: &'a syn::Macro) -> Option<ExprId> {
        self.search.as_ref()?;
        let path = segments(&call.path);
        let rules = self.rules_for(
            |kind| matches!(kind, RuleKind::Macro(pattern) | RuleKind::List(pattern) if pattern.ends(&path)),
        );
        let lines = self.lines(call.bang_token.span, call.delimiter.span().close());
        self.watch_tokens(&rules, &lines, |_| call.tokens.clone())
    }

    pub(super) fn watch_call(
        &mut self,
        path: &'a syn::ExprPath,
        defs: &[Def],
        call: &'a syn::ExprCall,
    ) -> Option<ExprId> {
        self.search.as_ref()?;
        let called = sites::called(&Syntax::Path(&path.path, defs.to_vec()), None, self.rust.tree);
        let generics = match path.path.segments.last().map(|last| &last.arguments) {
            Some(syn::PathArguments::AngleBracketed(list)) => Some(list),
            _ => None,
        };

        let lines = self.lines(name_span(&path.path), call.paren_token.span.close());
        self.watch_arguments(&called, generics, &call.args, &lines)
            .or_else(|| self.watch_table(&called, call.args.first()))
    }

    pub(super) fn watch_method(&mut self, call: &'a syn::ExprMethodCall) -> Option<ExprId> {
        self.search.as_ref()?;
        let mut called = sites::called(&Syntax::Method(call), None, self.rust.tree);
        let named = self.rust.tree.methods_named(&call.method.to_string());
        called.paths.extend(named.iter().take(MAX_NAMESAKES).map(|&id| self.rust.tree.function_path(id)));

        let lines = self.lines(call.method.span(), call.paren_token.span.close());
        let watch = self.watch_arguments(&called, call.turbofish.as_ref(), &call.args, &lines)?;
        let statements = vec![self.expr(&call.receiver), watch];
        Some(self.builder.block(statements))
    }

    pub(super) fn watch_struct(&mut self, literal: &'a syn::ExprStruct, defs: &[Def]) -> Option<ExprId> {
        self.search.as_ref()?;
        let called = sites::called(&Syntax::Path(&literal.path, defs.to_vec()), None, self.rust.tree);
        let rules = self.rules_for(|kind| matches!(kind, RuleKind::Call(pattern) if called.is(pattern)));
        let lines = self.lines(name_span(&literal.path), literal.brace_token.span.close());

        let mut watches = Vec::new();
        for (position, _) in &rules {
            let captured = captures::of_fields(self.rust, *position, literal, &lines);
            watches.push(self.watch_entry(*position, &lines, captured));
        }
        if rules.is_empty() { None } else { Some(self.builder.block(watches)) }
    }

    fn watch_arguments(
        &mut self,
        called: &CallPaths,
        generics: Option<&syn::AngleBracketedGenericArguments>,
        arguments: &impl ToTokens,
        lines: &Lines,
    ) -> Option<ExprId> {
        let rules = self.rules_for(|kind| matches!(kind, RuleKind::Call(pattern) if called.is(pattern)));
        self.watch_tokens(&rules, lines, |rule| {
            let wants_generics = rule.patterns().iter().any(|pattern| pattern.trim_start().starts_with('<'));
            let generics = if wants_generics { generics } else { None };
            let generics = generics.map(|generics| &generics.args).into_iter();
            quote::quote!(#(<#generics>)* #arguments)
        })
    }

    /// The array that is a constant's value or a call's argument.
    fn watch_table(&mut self, named: &CallPaths, value: Option<&'a syn::Expr>) -> Option<ExprId> {
        let syn::Expr::Array(array) = essence(value?) else { return None };
        let rules = self.rules_for(|kind| matches!(kind, RuleKind::List(path) if named.is_path(path)));
        let lines = self.lines(array.bracket_token.span.open(), array.bracket_token.span.close());
        self.watch_tokens(&rules, &lines, |_| array.elems.to_token_stream())
    }

    fn watch_tokens(
        &mut self,
        rules: &[(usize, &Rule)],
        lines: &Lines,
        tokens: impl Fn(&Rule) -> TokenStream,
    ) -> Option<ExprId> {
        let mut watches = Vec::new();
        for &(position, rule) in rules {
            let tokens: Vec<TokenTree> = tokens(rule).into_iter().collect();
            for captured in captures::of_tokens(self.rust, position, &tokens, lines) {
                watches.push(self.watch_entry(position, lines, captured));
            }
        }
        if rules.is_empty() { None } else { Some(self.builder.add(Expr::Block(watches))) }
    }

    fn watch_entry(&mut self, rule: usize, around: &Lines, captured: Result<Captured, Error>) -> ExprId {
        let captured = match captured {
            Ok(captured) => captured,
            Err(error) => return self.watch(rule, around.start(), &[], WatchKind::Unfit(error), Vec::new()),
        };

        // The code inside a registration doesn't register anything itself.
        let search = self.search.take();
        let mut values = Vec::new();
        let mut written = Vec::new();
        for key in KEYS {
            let all = captured.tokens.get(key);
            let exprs: Vec<_> = all
                .iter()
                .map(|tokens| as_expr(tokens.clone()).map(|expr| self.rust.tree.keep(expr)))
                .collect();
            let items =
                exprs.iter().map(|expr| expr.map_or(Builder::UNKNOWN, |expr| self.expr(expr))).collect();
            values.push(self.builder.add(Expr::List(items)));

            let sources =
                all.iter().zip(exprs).map(|(tokens, expr)| (source_text(tokens), self.item_name(expr)));
            written.push(sources.collect());
        }

        let code = captured.tokens.get("code");
        let mut thunks = Vec::new();
        for expr in code.iter().cloned().filter_map(as_expr) {
            let expr = self.rust.tree.keep(expr);
            thunks.push(self.routine(|lowering, _| lowering.expr(expr)));
        }
        let notes = self.routine(|lowering, _| {
            let notes =
                lowering.notes_on(&captured.lines, |addition, lines| lines.holds(addition.covers.start()));
            lowering.builder.add(Expr::Block(notes))
        });
        if self.rust.directives.has_additions() {
            thunks.push(notes);
        }
        values.push(self.builder.add(Expr::List(thunks)));
        self.search = search;

        let kind =
            WatchKind::Entry { written, code: code.first().map(source_text), captures: captured.texts };
        let watch = self.watch(rule, captured.place, &captured.demands, kind, values);
        if let Some(watched) = self.search.as_mut().and_then(|search| search.watched.last_mut()) {
            watched.is_conditional |= captured.is_conditional;
        }
        watch
    }

    /// The last name of a path that isn't a variable.
    fn item_name(&self, expr: Option<&syn::Expr>) -> Option<String> {
        let whole @ syn::Expr::Path(path) = essence(expr?) else { return None };
        let is_variable = path.path.get_ident().is_some_and(|name| self.variable(name).is_some());
        if is_variable { None } else { Some(last_name(whole)) }
    }
}

/// A captured expression, or a captured type as the expression that names it.
fn as_expr(tokens: TokenStream) -> Option<syn::Expr> {
    syn::parse2(tokens.clone()).ok().or_else(|| {
        let mut written: syn::Type = syn::parse2(tokens).ok()?;
        while let syn::Type::Group(group) = written {
            written = *group.elem;
        }
        let syn::Type::Path(path) = written else { return None };
        Some(syn::Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: path.qself, path: path.path }))
    })
}
