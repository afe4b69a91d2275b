//! Puts a watch at each place that a rule matches, so that evaluating the code reports its registrations.

use std::collections::HashMap;

use opsheet_base::Error;
use opsheet_engine::form::{Builder, Clause, Expr, ExprId, Op};
use opsheet_engine::{Kind, Meaning, Part, Site, Term, Value};
use opsheet_source::rust::{
    Condition, ConstantId, Def, ModuleId, Place, as_match, leaves_early, predicate_as_match, segments,
    source_text,
};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;

use super::Lowering;
use crate::named::CallPaths;
use crate::registry::{Position, Rule, RuleKind};
use crate::rust::captures::{self, Captured};
use crate::rust::directives::Lines;
use crate::rust::sites::{self, Syntax};
use crate::rust::syntax::{
    SAME_VALUE, essence, last_name, member_name, name_span, split_guard, takes_all, unbraced,
};

/// The captures whose values a watch reports, each as a list. The list of the code follows them.
pub(in crate::rust) const KEYS: [&str; 5] = ["name", "domain", "feature", "min_opset", "max_opset"];

/// The number of a watch that only holds others.
const HOLDER: usize = usize::MAX;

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
    fn rules_for(&self, takes: impl Fn(RuleKind<'_>) -> bool) -> Vec<(usize, &'t Rule)> {
        let rules = &self.rust.request.registry.schema.rule;
        let applied = self
            .search
            .iter()
            .flat_map(|search| &search.rules)
            .map(|&position| (position, rules[position].get_ref()));
        applied.filter(|(_, rule)| rule.kinds().any(&takes)).collect()
    }

    fn watch(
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

    pub(super) fn watch_chain(&mut self, chain: &syn::ExprIf) -> Option<ExprId> {
        let counts = match self.search.as_ref()?.pass {
            Pass::Matches => false,
            Pass::Chains => true,
            Pass::EarlyExits => leaves_early(chain),
        };
        if counts { self.watch_rewritten(as_match(chain)?) } else { None }
    }

    /// Decides which chains of a block that has been lowered come before a `match` in it.
    pub(super) fn settle_chains(&mut self, first_watch: usize) {
        let Some(search) = &mut self.search else { return };
        let mut has_later_match = false;
        for watched in search.watched[first_watch..].iter_mut().rev() {
            let WatchKind::Arm { written, .. } = &mut watched.kind else { continue };
            has_later_match |= *written == Written::AsMatch;
            if *written == Written::AsTests {
                *written = if has_later_match { Written::BeforeMatch } else { Written::Apart };
            }
        }
    }

    pub(super) fn watch_predicate(&mut self, body: &syn::Block) -> Option<ExprId> {
        if self.search.as_ref()?.pass != Pass::Chains {
            return None;
        }
        // Such a function has no code for its names, so only a rule that says where that is reads it.
        if self.rules_for(|_| true).iter().all(|(_, rule)| rule.code.is_empty()) {
            return None;
        }
        self.watch_rewritten(predicate_as_match(body)?)
    }

    /// Watches a `match` that replaces other syntax.
    fn watch_rewritten(&mut self, branch: syn::ExprMatch) -> Option<ExprId> {
        let syn::Expr::Match(branch) = self.rust.tree.keep(syn::Expr::Match(branch)) else {
            return None;
        };

        let largest = self.search.as_mut()?.largest_match.take();
        let dispatcher = self.watch_arms(branch, Written::AsTests);
        self.search.as_mut()?.largest_match = largest;
        dispatcher
    }

    pub(super) fn watch_match(&mut self, branch: &'a syn::ExprMatch) -> Option<ExprId> {
        self.watch_arms(branch, Written::AsMatch)
    }

    fn watch_arms(&mut self, branch: &'a syn::ExprMatch, written: Written) -> Option<ExprId> {
        self.search.as_ref()?;
        let subject_text = source_text(essence(&branch.expr));
        let rules = self.rules_for(
            |kind| matches!(kind, RuleKind::Match(wanted) if comparable(wanted) == comparable(&subject_text)),
        );

        let Some(&(_, first_rule)) = rules.first() else {
            let place = self.rust.tree.place(branch.match_token.span);
            let largest = &mut self.search.as_mut()?.largest_match;
            if largest.as_ref().is_none_or(|&(arms, ..)| arms < branch.arms.len()) {
                *largest = Some((branch.arms.len(), subject_text, place));
            }
            return None;
        };

        Some(self.scoped(|lowering| {
            let subject = lowering.subject(&branch.expr, &first_rule.tuple);
            let (store, _, read) = lowering.temporary(subject);
            lowering.dispatcher(branch, written, &rules, store, read)
        }))
    }

    fn dispatcher(
        &mut self,
        branch: &'a syn::ExprMatch,
        written: Written,
        rules: &[(usize, &Rule)],
        store: ExprId,
        subject: ExprId,
    ) -> ExprId {
        let declines_others =
            branch.arms.last().is_some_and(|last| takes_all(&last.pat) && is_none(&last.body));
        let mut probes = Vec::new();
        let mut clauses = Vec::new();
        let mut further = Vec::new();
        for arm in &branch.arms {
            let condition = Condition::of(&arm.attrs);
            let is_conditional = condition != Condition::Always;
            let Some(demands) = condition.features() else { continue };
            let (pattern, guard) = split_guard(&arm.pat);

            let number = self.watches();
            let place = self.rust.tree.place(pattern.span());
            let site = self.site(arm.fat_arrow_token.spans[0], Syntax::Pattern(&branch.expr, &arm.pat));
            self.scoped(|lowering| {
                let test = lowering.test_and_bind(&arm.pat, subject);
                for &(rule, _) in rules {
                    let kind = WatchKind::Arm {
                        arm,
                        number,
                        written,
                        is_declined: declines_others && is_none(&arm.body),
                    };
                    probes.push(lowering.watch(rule, place, &demands, kind, vec![test]));
                    if let Some(watched) =
                        lowering.search.as_mut().and_then(|search| search.watched.last_mut())
                    {
                        watched.is_conditional |= is_conditional || guard.is_some();
                    }
                }

                // A `match` on the name inside a named arm only tells that arm's operators apart.
                let search = if takes_all(pattern) { None } else { lowering.search.take() };
                let watches = lowering.watches();
                let body = lowering
                    .commented(arm, |lowering| Some(lowering.arm_body(&arm.body)))
                    .unwrap_or(Builder::UNKNOWN);
                if lowering.watches() > watches {
                    further.push(lowering.builder.branch(Builder::UNKNOWN, site, body, Builder::UNKNOWN));
                }
                lowering.search = lowering.search.take().or(search);
                clauses.push(Clause { test: Some(test), body, site, arm: Some(number), is_last: false });
            });
        }

        let statements = [store, self.builder.add(Expr::Watch(HOLDER, probes)), self.builder.choose(clauses)];
        self.builder
            .add(Expr::Block(statements.into_iter().chain(further).chain([Builder::UNKNOWN]).collect()))
    }

    /// An arm that is only `unreachable!()` has its operator's code somewhere else, if anywhere.
    fn arm_body(&mut self, body: &'a syn::Expr) -> ExprId {
        let is_bare = source_text(body).trim_matches(['{', '}', ' ', ';']) == "unreachable!()";
        if is_bare { self.builder.add(Expr::Unread) } else { self.expr(body) }
    }

    /// What a dispatcher matches on, with the node's name, domain and opset in their places.
    fn subject(&mut self, matched: &'a syn::Expr, tuple: &[Position]) -> ExprId {
        let parts = match essence(matched) {
            _ if tuple.is_empty() => return self.name_part(Some(matched)),
            syn::Expr::Tuple(parts) => parts.elems.iter().collect(),
            _ => Vec::new(),
        };

        let parts = tuple.iter().enumerate().map(|(index, position)| match position {
            Position::Name => self.name_part(parts.get(index).copied()),
            Position::Domain => self.builder.constant(Term::Domain),
            Position::Opset => self.builder.constant(Term::Opset),
            Position::Other => parts.get(index).map_or(Builder::UNKNOWN, |part| self.expr(part)),
        });
        let items = parts.collect();
        self.builder.add(Expr::List(items))
    }

    fn name_part(&mut self, written: Option<&'a syn::Expr>) -> ExprId {
        let value = written.map_or(Builder::UNKNOWN, |expr| {
            self.note_subject(expr);
            self.expr(expr)
        });
        let value_type = self.builder.op(Op::TypeOf, [value], Site(0));
        self.builder.op(Op::Subject, [value_type], Site(0))
    }

    /// Notes the variable that holds the name or the node, and the fields between the two.
    fn note_subject(&mut self, mut expr: &syn::Expr) {
        let mut meaning = Meaning::Name;
        let variable = loop {
            let (field, object) = match essence(expr) {
                syn::Expr::MethodCall(call) if call.method.to_string().starts_with("unwrap") => {
                    expr = &call.receiver;
                    continue;
                }
                syn::Expr::MethodCall(call) if call.args.is_empty() => {
                    (call.method.to_string(), &call.receiver)
                }
                syn::Expr::Field(field) => (member_name(&field.member).to_string(), &field.base),
                syn::Expr::Path(path) => break path.path.get_ident().and_then(|name| self.variable(name)),
                _ => return,
            };
            self.rust.named.add_field(field, meaning);
            meaning = Meaning::Node;
            expr = object;
        };

        let Some(name) = variable.map(|variable| variable.name.clone()) else { return };
        if let Some(search) = &mut self.search
            && search.subject(&name).is_none()
        {
            let value = if meaning == Meaning::Name { Kind::Name.into() } else { Part::Node.into() };
            search.subjects.push((name, value));
        }
    }
}

fn is_none(body: &syn::Expr) -> bool {
    match unbraced(body) {
        syn::Expr::Path(value) => value.path.is_ident("None"),
        syn::Expr::Return(leaving) => leaving.expr.as_deref().is_some_and(is_none),
        _ => false,
    }
}

/// Strips spaces, borrows and conversions from the subject of a `match`, so that a rule may leave them out.
fn comparable(text: &str) -> String {
    let text: String =
        text.chars().filter(|character| !character.is_whitespace() && !"&*?".contains(*character)).collect();
    SAME_VALUE.iter().fold(text, |text, method| text.replace(&format!(".{method}()"), ""))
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
