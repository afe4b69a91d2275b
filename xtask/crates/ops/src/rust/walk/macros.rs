//! Macro calls inside functions.

use opsheet_source::rust::{Condition, segments, source_text};
use syn::Expr;
use syn::parse::ParseStream;

use super::messages::{Argument, Use};
use super::value::{Text, Value};
use super::{Walker, shortened};
use crate::Kind;
use crate::draft::Verdict;

/// The deepest nesting of macro calls: four times what rustc allows by default.
const MAX_MACRO_DEPTH: usize = 512;

impl<'a> Walker<'_, 'a> {
    pub(super) fn macro_call(&mut self, call: &'a syn::Macro) -> Value<'a> {
        let path = segments(&call.path);
        if self.search_macro(&path, call) {
            return Value::default();
        }
        let called = Use::macro_call(&path, call.bang_token.span, call.delimiter.span().close());
        let name = path.last().map_or("", String::as_str);
        match name {
            // Code that is generated, or that only checks the runtime's own reasoning.
            "quote" | "quote_spanned" | "parse_quote" | "debug_assert" | "debug_assert_eq"
            | "debug_assert_ne" => Value::default(),
            "unreachable" => {
                (self.frame.flow.ended, self.frame.flow.escaped) = (true, true);
                Value::default()
            }
            "assert" | "ensure" => self.check(&called, call, 1, ""),
            "assert_eq" => self.check(&called, call, 2, "=="),
            "assert_ne" => self.check(&called, call, 2, "!="),
            "panic" | "bail" | "todo" | "unimplemented" | "anyhow" | "format_err" => {
                self.failure(&called, call, name)
            }
            _ if self.names_carrier(&called) => {
                let arguments = self.macro_arguments(call);
                let text = self.macro_text(&arguments);
                self.carry_with(&called, &arguments, text);
                Value::default()
            }
            _ => self.expansion(call).unwrap_or_else(|| self.foreign_macro(call, name)),
        }
    }

    /// An assert, whose first `operands` arguments are what it tests.
    fn check(
        &mut self,
        called: &Use<'_>,
        call: &'a syn::Macro,
        operands: usize,
        comparison: &str,
    ) -> Value<'a> {
        let exprs = self.tree.arguments(call);
        let Some((tested, rest)) = exprs.split_at_checked(operands) else { return Value::default() };
        let mut arguments = self.arguments(tested, &Value::default());
        let holds = match &arguments[..] {
            [a, b] => self.equals(&a.value, &b.value).map(|equal| equal == (comparison == "==")),
            _ => arguments[0].value.truth(),
        };
        if holds == Some(true) {
            return Value::default();
        }
        let guard = (operands == 1).then(|| super::Guard::Fails(&tested[0]));
        self.branch(guard, |walker| {
            walker.frame.flow.branches += usize::from(guard.is_none());
            walker.frame.is_raised = is_error_value(rest);
            arguments.extend(walker.format_arguments(rest));
            let text = walker.macro_text(&arguments[operands..]);
            if walker.carry_with(called, &arguments, text.clone()) {
                return Value::default();
            }
            match text {
                Some(text) => walker.note(called, &text, Verdict::Open(None)),
                None if rest.is_empty() => {
                    let tested: Vec<_> = tested.iter().map(source_text).collect();
                    let text = format!("requires {}", shortened(tested.join(&format!(" {comparison} "))));
                    walker.note(called, &Text::new(text, true, None), Verdict::Carrier(Kind::Invariant));
                }
                None => {}
            }
            Value::default()
        });
        self.frame.flow.ended |= holds == Some(false);
        Value::default()
    }

    /// A macro that panics, returns an error or makes one.
    fn failure(&mut self, called: &Use<'_>, call: &'a syn::Macro, name: &str) -> Value<'a> {
        self.frame.is_raised = is_error_value(self.tree.arguments(call));
        let arguments = self.macro_arguments(call);
        let text = self.macro_text(&arguments);
        if !self.carry_with(called, &arguments, text.clone()) {
            let unfinished = matches!(name, "todo" | "unimplemented");
            let bare =
                || unfinished.then(|| Text::new(format!("not implemented{}", self.when()), true, None));
            if let Some(text) = text.filter(|text| super::messages::has_words(&text.text)).or_else(bare) {
                self.note(
                    called,
                    &text,
                    if unfinished { Verdict::Carrier(Kind::Limitation) } else { Verdict::Open(None) },
                );
            }
        }
        self.frame.flow.ended |= !matches!(name, "anyhow" | "format_err");
        Value::default()
    }

    fn macro_arguments(&mut self, call: &'a syn::Macro) -> Vec<Argument<'a>> {
        let exprs = self.tree.arguments(call);
        self.format_arguments(exprs)
    }

    fn format_arguments(&mut self, exprs: &'a [Expr]) -> Vec<Argument<'a>> {
        let each = exprs.iter().map(|expr| match expr {
            Expr::Assign(named) => Argument {
                label: Some(source_text(&named.left)),
                expr: &named.right,
                value: self.expr(&named.right),
            },
            _ => Argument { label: None, expr, value: self.expr(expr) },
        });
        each.collect()
    }

    /// The first text among the arguments, formatted with the ones after it if it is written there.
    fn macro_text(&mut self, arguments: &[Argument<'a>]) -> Option<Text<'a>> {
        let position = arguments.iter().position(|argument| argument.value.text().is_some())?;
        let (first, text) = (&arguments[position], arguments[position].value.text()?);
        let is_format = matches!(super::expr::bare(first.expr), Expr::Lit(_) | Expr::Macro(_)) && text.exact;
        Some(if is_format { self.format(text, &arguments[position + 1..]) } else { text.clone() })
    }

    /// Reads what one of the crate's own macros expands to.
    fn expansion(&mut self, call: &'a syn::Macro) -> Option<Value<'a>> {
        if self.frame.macro_depth == MAX_MACRO_DEPTH {
            let cause = format!("macro calls nest deeper than the limit of {MAX_MACRO_DEPTH}");
            return self
                .attempt(Err(self.tree.error(self.tree.place(call.bang_token.span), cause)))
                .or_else(|| Some(Value::default()));
        }
        let block = self.tree.expand(self.frame.context.module, call);
        let block = self.attempt(block)??;
        if let (Some(first), Some(last), true) =
            (block.stmts.first(), block.stmts.last(), self.directives.has_additions())
        {
            self.note_read(syn::spanned::Spanned::span(first), syn::spanned::Spanned::span(last));
        }
        self.frame.macro_depth += 1;
        let (calls, notes) = (self.frame.summary.calls.len(), self.frame.summary.notes.len());
        let value = self.block(block);
        if self.is_hidden(call.bang_token.span, call.bang_token.span) {
            self.frame.summary.calls.truncate(calls);
            self.frame.summary.notes.truncate(notes);
        }
        self.frame.macro_depth -= 1;
        // A variable whose name the caller chose outlives the call.
        for stmt in &block.stmts {
            if let syn::Stmt::Local(local) = stmt {
                self.bind(&local.pat, &Value::default());
            }
        }
        Some(value)
    }

    fn foreign_macro(&mut self, call: &'a syn::Macro, name: &str) -> Value<'a> {
        match name {
            "stringify" => Text::new(source_text(&call.tokens), true, None).into(),
            "cfg" => {
                (Condition::of_predicate(call.tokens.clone()) == Condition::Never).then_some(false).into()
            }
            "matches" => self.matches(call),
            "format" | "format_args" => {
                let arguments = self.macro_arguments(call);
                self.macro_text(&arguments).map(Value::from).unwrap_or_default()
            }
            "concat" => {
                let arguments = self.macro_arguments(call);
                let parts: Option<String> =
                    arguments.iter().map(|argument| argument.value.printed()).collect();
                let origin = arguments.iter().find_map(|argument| argument.value.text()?.origin);
                parts
                    .map(|text| Text::new(text, true, origin.map(|origin| origin.0)).into())
                    .unwrap_or_default()
            }
            _ => {
                let exprs = self.tree.arguments(call);
                // Whether and how often another crate's macro runs its arguments isn't known.
                let mut items = Value::default();
                self.repeatedly(|walker| items = walker.list(exprs));
                let is_list = name == "vec" && !matches!(exprs, [Expr::Block(_)]);
                if is_list { items } else { Value::default() }
            }
        }
    }

    fn matches(&mut self, call: &'a syn::Macro) -> Value<'a> {
        let Some(test) = self.matches_as_match(call) else { return Value::default() };
        let outer = self.frame.context;
        let (value, returned) = self.result(&test.expr);
        self.inspect(returned);
        let truth = test.arms.first().and_then(|arm| self.test_and_bind(&arm.pat, &value));
        self.frame.context = outer;
        truth.into()
    }

    /// `matches!(value, pattern)` as a `match` with that one arm.
    pub(super) fn matches_as_match(&mut self, call: &'a syn::Macro) -> Option<&'a syn::ExprMatch> {
        let parts = |input: ParseStream<'_>| {
            Ok((
                input.parse::<Expr>()?,
                input.parse::<syn::Token![,]>()?,
                input.parse::<proc_macro2::TokenStream>()?,
            ))
        };
        let tree = &*self.tree;
        let rewritten = *self.rewritten.entry(opsheet_source::rust::ByAddress(call)).or_insert_with(|| {
            let (value, _, pattern) = call.parse_body_with(parts).ok()?;
            let mut pattern: Vec<_> = pattern.into_iter().collect();
            pattern.pop_if(|last| last.to_string() == ",");
            Some(tree.keep(syn::parse2(quote::quote!(match (#value) { #(#pattern)* => () })).ok()?))
        });
        if let Expr::Match(test) = rewritten? { Some(test) } else { None }
    }
}

/// Whether a macro's message is a value such as `Error::Rank(4)`, and no text.
fn is_error_value(arguments: &[Expr]) -> bool {
    let path = match arguments {
        [Expr::Struct(syn::ExprStruct { path, .. }) | Expr::Path(syn::ExprPath { path, .. })] => path,
        [Expr::Call(call)] => match &*call.func {
            Expr::Path(called) => &called.path,
            _ => return false,
        },
        _ => return false,
    };
    path.segments.last().is_some_and(|last| super::branches::is_capitalised(&last.ident))
}
