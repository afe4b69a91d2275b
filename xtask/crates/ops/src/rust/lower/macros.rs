//! Lowers the macro calls inside functions.

use opsheet_engine::form::{
    Argument, Builder, CallSite, Callee, Expr, ExprId, Fail, Mark, Op, Piece, Record, braced,
};
use opsheet_engine::{Cause, Site, Value};
use opsheet_source::rust::{Condition, Def, Namespace, last_segment, source_text};
use syn::parse::ParseStream;

use super::Lowering;
use crate::rust::frontend::Item;
use crate::rust::sites::{Syntax, is_argument};
use crate::rust::syntax::{bare, is_about_failure, placeholder};

/// Nested macro calls in one function that an operator reaches.
///
/// This is four times what rustc allows by default.
///
/// Limit on operators: refused.
const MAX_DEPTH: usize = 512;

/// Macro expansions in one function that an operator reaches.
///
/// Limit on operators: refused.
const MAX_EXPANSIONS: usize = 50_000;

/// Macros that only log, so that a value has no effect by being in their text.
const LOGGERS: [&str; 6] = ["debug", "eprintln", "error", "info", "trace", "warn"];

/// How much of the limits on macros one function has used.
#[derive(Default)]
pub(super) struct Budget {
    depth: usize,
    expansions: usize,
}

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn macro_call(&mut self, call: &'a syn::Macro) -> ExprId {
        if let Some(registration) = self.watch_macro(call) {
            return registration;
        }

        let name = last_segment(&call.path);
        let is_named = self.rust.named.may_name(&name);
        let site = CallSite { site: self.site(call.bang_token.span, Syntax::Macro(call)), is_named };
        let lowered = match &*name {
            // Code that is generated, or that only checks the runtime's own reasoning.
            "quote" | "quote_spanned" | "parse_quote" | "debug_assert" | "debug_assert_eq"
            | "debug_assert_ne" => self.interpolated(call),
            "unreachable" => self.builder.add(Expr::Unreachable),
            "assert" | "ensure" | "assert_eq" | "assert_ne" => self.assertion(call, &name, site),
            "panic" | "bail" | "todo" | "unimplemented" => {
                let exprs = self.rust.tree.arguments(call);
                let cause =
                    if matches!(&*name, "panic" | "bail") { Cause::Refusal } else { Cause::Unfinished };
                self.failure(exprs, 0, cause, name == "bail", site)
            }
            "anyhow" | "format_err" => self.error_value(call, site),
            _ if is_named
                && self.rust.named.is_carrier(&self.rust.sites.called(site.site, None, self.rust.tree)) =>
            {
                self.error_value(call, site)
            }
            _ => self.expansion(call).unwrap_or_else(|| self.foreign_macro(call, &name, site.site)),
        };
        self.marked(call.bang_token.span, call.delimiter.span().close(), lowered)
    }

    /// The variables that a macro such as `quote!` uses as `#name`.
    fn interpolated(&mut self, call: &syn::Macro) -> ExprId {
        let mut locals = Vec::new();
        let mut streams = vec![call.tokens.clone()];
        while let Some(stream) = streams.pop() {
            for token in stream {
                match token {
                    proc_macro2::TokenTree::Group(group) => streams.push(group.stream()),
                    proc_macro2::TokenTree::Ident(name) => {
                        if let Some(variable) = self.variable(&name) {
                            locals.push(variable.local);
                        }
                    }
                    _ => {}
                }
            }
        }

        locals.sort_unstable();
        locals.dedup();
        let used: Vec<_> = locals.into_iter().map(|local| self.builder.add(Expr::Local(local))).collect();
        self.unknown(used)
    }

    fn assertion(&mut self, call: &'a syn::Macro, name: &str, site: CallSite) -> ExprId {
        let exprs = self.rust.tree.arguments(call);
        let (test, tested, operands) = match (name, exprs) {
            ("assert" | "ensure", [only, ..]) => (self.expr(only), Syntax::Expr(only), 1),
            (_, [left, right, ..]) => {
                let operands = [self.expr(left), self.expr(right)];
                let equal = self.builder.op(Op::Equal, operands, site.site);
                let (test, sign) = if name == "assert_eq" { (equal, "==") } else { (self.not(equal), "!=") };
                (test, Syntax::Comparison(left, sign, right), 2)
            }
            _ => return Builder::UNKNOWN,
        };

        let tested = self.site(call.bang_token.span, tested);
        let failure = self.failure(exprs, operands, Cause::Assertion, name == "ensure", site);
        self.builder.assert(test, tested, failure)
    }

    /// A macro that panics or returns an error. Its message follows the operands that it tests.
    fn failure(
        &mut self,
        exprs: &'a [syn::Expr],
        operands: usize,
        cause: Cause,
        is_returned: bool,
        call: CallSite,
    ) -> ExprId {
        let error = self.message(&exprs[operands..]);
        let arguments = if call.is_named { self.arguments(exprs) } else { Vec::new() };
        let fail = Fail { error, cause, is_catchable: is_returned, class: None, arguments, call };
        let fail = self.builder.add(Expr::Fail(fail.into()));
        self.builder.add(Expr::Marked(Mark::Leaving, fail))
    }

    /// Lowers a macro that builds an error. Its text counts even if no code is seen to raise it.
    fn error_value(&mut self, call: &'a syn::Macro, site: CallSite) -> ExprId {
        let exprs = self.rust.tree.arguments(call);
        let is_text = |expr: &syn::Expr| {
            matches!(bare(expr), syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }))
        };
        let text = self.message(&exprs[exprs.iter().position(is_text).unwrap_or(0)..]);

        let fields = if site.is_named { self.arguments(exprs) } else { Vec::new() };
        let record =
            Record { ty: Builder::UNKNOWN, variant: None, fields, text, fallback_text: None, call: site };
        self.builder.add(Expr::Record(record.into()))
    }

    /// A format string with its arguments, or an error value.
    fn message(&mut self, exprs: &'a [syn::Expr]) -> Option<ExprId> {
        let (first, rest) = exprs.split_first()?;
        let value = self.expr(first);
        let Expr::Const(Value { kind: opsheet_engine::Kind::Text(template), .. }) = self.builder.get(value)
        else {
            return Some(value);
        };

        let template = template.clone();
        let given = rest.iter().map(|expr| match expr {
            syn::Expr::Assign(named) => (Some(source_text(&named.left)), &*named.right),
            _ => (None, expr),
        });
        let given: Vec<_> = given.map(|(name, expr)| (name, placeholder(expr), self.expr(expr))).collect();
        Some(self.format(&template.text, template.origin.unwrap_or(Site(0)), &given))
    }

    /// Fills a format string from values, each with its name if it has one, and with its placeholder.
    pub(super) fn format(
        &mut self,
        template: &str,
        site: Site,
        given: &[(Option<String>, String, ExprId)],
    ) -> ExprId {
        let pieces = braced(template).into_iter().map(|piece| {
            let (key, style) = match piece {
                Ok(literal) => return Piece::Literal(literal.to_owned()),
                Err(hole) => hole,
            };
            let by_name = given.iter().find(|(name, ..)| name.as_deref() == Some(&key));
            let (placeholder, value) = match by_name.or_else(|| given.get(key.parse::<usize>().ok()?)) {
                Some((_, placeholder, value)) => (placeholder.clone(), *value),
                None if key.starts_with(|first: char| first.is_ascii_digit()) => {
                    ("value".to_owned(), Builder::UNKNOWN)
                }
                None => (key.clone(), self.captured(&key)),
            };
            Piece::Hole { value, placeholder, is_quoted: style.ends_with('?') }
        });
        let pieces = pieces.collect();
        self.builder.add(Expr::Format(pieces, site))
    }

    /// The variable or constant that a format string names.
    fn captured(&mut self, name: &str) -> ExprId {
        if let Some(local) = self.variable_named(name) {
            return self.builder.add(Expr::Local(local));
        }
        if let Some((_, parameter)) = self.generics.iter().find(|(generic, _)| generic == name) {
            return parameter.clone().expr(&mut self.builder);
        }
        match self.rust.tree.resolve(self.module, &[name.to_owned()], Namespace::Value)[..] {
            [Def::Constant(id)] => {
                let constant = Expr::Global(self.rust.number(Item::Constant(id)));
                self.builder.add(constant)
            }
            _ => Builder::UNKNOWN,
        }
    }

    /// What one of the crate's own macros expands to.
    fn expansion(&mut self, call: &'a syn::Macro) -> Option<ExprId> {
        let excess = if self.macros.depth == MAX_DEPTH {
            Some(format!("macro calls nest deeper than the limit of {MAX_DEPTH}"))
        } else if self.macros.expansions == MAX_EXPANSIONS {
            Some(format!("this function has more macro calls than the limit of {MAX_EXPANSIONS}"))
        } else {
            None
        };
        if let Some(cause) = excess {
            let error = self.rust.tree.error(self.rust.tree.place(call.bang_token.span), cause);
            self.rust.attempt::<()>(Err(error));
        }
        if self.rust.has_failed() {
            return Some(Builder::UNKNOWN);
        }

        let block = self.rust.tree.expand(self.module, call);
        let block = self.rust.attempt(block)??;

        let outer = self.expansion.replace(self.rust.sites.expand(call, self.expansion));
        let first_variable = self.variables.len();
        self.macros.depth += 1;
        self.macros.expansions += 1;
        let code = self.statements(block);
        self.macros.depth -= 1;
        self.expansion = outer;

        // A variable whose name the caller chose outlives the call.
        let mut declared = self.variables.split_off(first_variable);
        declared.retain(|variable| is_argument(variable.name.span(), call));
        self.variables
            .extend(declared.into_iter().map(|variable| super::Variable { expansion: outer, ..variable }));
        Some(code)
    }

    fn foreign_macro(&mut self, call: &'a syn::Macro, name: &str, site: Site) -> ExprId {
        match name {
            "stringify" => return self.builder.constant(Value::text(source_text(&call.tokens), None)),
            "cfg" if Condition::of_predicate(call.tokens.clone()) == Condition::Never => {
                return self.builder.constant(false);
            }
            "cfg" => return Builder::UNKNOWN,
            "matches" => return self.scoped(|lowering| lowering.matches(call)).unwrap_or(Builder::UNKNOWN),
            _ => {}
        }

        let exprs = self.rust.tree.arguments(call);
        match name {
            "format" | "format_args" => self.message(exprs).unwrap_or(Builder::UNKNOWN),
            "concat" => {
                let parts: Vec<_> = exprs.iter().map(|expr| self.expr(expr)).collect();
                let printed = |&part: &ExprId| {
                    if let Expr::Const(value) = self.builder.get(part) { value.printed() } else { None }
                };
                match parts.iter().map(printed).collect::<Option<String>>() {
                    Some(text) => self.builder.constant(Value::text(text, Some(site))),
                    None => Builder::UNKNOWN,
                }
            }
            "vec" if !matches!(exprs, [syn::Expr::Block(_)]) => self.list(exprs),
            // Whether and how often another crate's macro runs its arguments isn't known.
            _ => {
                let start = self.builder.start();
                let mut values = vec![self.list(exprs)];
                if !LOGGERS.contains(&name) {
                    values.extend(self.captured_by_texts(exprs));
                }
                let arguments =
                    values.into_iter().map(|value| Argument { name: None, value, site }).collect();
                let used = self.add_call(
                    Callee::Value(Builder::UNKNOWN),
                    arguments,
                    CallSite { site, is_named: false },
                );
                self.builder.repeat(start, None, used, false)
            }
        }
    }

    /// The variables that a macro such as `writeln!` may take from a format string, as in `"{axis}"`.
    fn captured_by_texts(&mut self, exprs: &[syn::Expr]) -> Vec<ExprId> {
        let mut captured = Vec::new();
        for expr in exprs {
            let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = bare(expr) else { continue };
            for (name, _) in braced(&text.value()).into_iter().filter_map(Result::err) {
                if let Some(local) = self.variable_named(&name) {
                    captured.push(self.builder.add(Expr::Local(local)));
                }
            }
        }
        captured
    }

    fn matches(&mut self, call: &'a syn::Macro) -> Option<ExprId> {
        let parts = |input: ParseStream<'_>| {
            Ok((
                input.parse::<syn::Expr>()?,
                input.parse::<syn::Token![,]>()?,
                input.parse::<proc_macro2::TokenStream>()?,
            ))
        };
        let (value, _, pattern) = call.parse_body_with(parts).ok()?;

        let mut pattern: Vec<_> = pattern.into_iter().collect();
        pattern.pop_if(|last| opsheet_source::rust::is_punct(last, ','));
        let whole = syn::parse2(quote::quote!(match (#value) { #(#pattern)* => () })).ok()?;
        let syn::Expr::Match(test) = self.rust.tree.keep(whole) else { return None };

        let pattern = &test.arms.first()?.pat;
        let mut value = self.expr(&test.expr);
        if is_about_failure(pattern) {
            value = self.builder.add(Expr::Try(value, Vec::new()));
        }

        if matches!(self.builder.get(value), Expr::Local(_)) {
            return Some(self.test_and_bind(pattern, value));
        }
        let (store, _, read) = self.temporary(value);
        let holds = self.test_and_bind(pattern, read);
        Some(self.builder.block(vec![store, holds]))
    }
}
