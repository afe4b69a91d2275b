//! The message of an assert, a raise, or a call that the registry names.

use opsheet_base::toml_file::Spanned;
use opsheet_source::python::ast::visitor::Visitor;
use opsheet_source::python::ast::{self, Expr};

use super::{End, Tracer};
use crate::Kind;
use crate::draft::{Finding, Verdict};
use crate::python::message::shown;
use crate::python::value::Value;
use crate::registry::{Carrier, Placeholder, Style};

/// Parts of the names of exceptions that mean a limitation, in lower case.
const LIMITS: &[&str] = &["notimplemented", "notsupported", "unimplemented", "unsupported"];
/// Exceptions that only steer the program.
const SIGNALS: &[&str] = &["GeneratorExit", "StopAsyncIteration", "StopIteration"];

impl<'a> Tracer<'a, '_> {
    pub(super) fn assert(&mut self, assert: &'a ast::StmtAssert) -> End {
        let (module, holds) = (self.frame.scope.module, self.value(&assert.test).truth());
        self.visit_expr(&assert.test);
        if holds == Some(true) || self.is_caught(&["AssertionError".into()]) {
            return End::Continues;
        }
        let (text, verdict) = match assert.msg.as_ref().and_then(|message| self.text(message)) {
            Some(text) => (text, Verdict::Open(None)),
            None if assert.test.is_literal_expr() => (self.conditional("fails"), Verdict::Open(None)),
            None => (format!("requires {}", module.source(&*assert.test)), Verdict::Carrier(Kind::Invariant)),
        };
        self.add(&text, module.line(assert), verdict);
        if holds == Some(false) { End::Raises } else { End::Continues }
    }

    pub(super) fn raise(&mut self, raise: &'a ast::StmtRaise) -> End {
        let Some(exception) = raise.exc.as_deref() else { return End::Raises };
        let call = exception.as_call_expr();
        if call.is_some_and(|call| self.carried(call)) {
            return End::Raises;
        }
        let class = self.value(call.map_or(exception, |call| &call.func));
        let ancestors =
            if let Value::Class(own) = class { self.evaluator.ancestors(own) } else { [class].into() };
        let names: Vec<_> = ancestors.iter().filter_map(|ancestor| ancestor.path().pop()).collect();
        if self.is_caught(&names)
            || names.is_empty() && call.is_none()
            || names.first().is_some_and(|name| SIGNALS.contains(&name.as_str()))
        {
            return End::Raises;
        }
        let is_limit = names
            .iter()
            .any(|name| LIMITS.iter().any(|word| name.to_lowercase().replace('_', "").contains(word)));
        let written = call.iter().flat_map(|call| {
            call.arguments.args.iter().chain(call.arguments.keywords.iter().map(|one| &one.value))
        });
        let text = written.filter_map(|argument| self.text(argument)).max_by_key(String::len);
        let text = text.unwrap_or_else(|| {
            self.conditional(if is_limit {
                "not implemented"
            } else {
                names.first().map_or("fails", String::as_str)
            })
        });
        self.add(
            &text,
            self.frame.scope.module.line(raise),
            if is_limit { Verdict::Carrier(Kind::Limitation) } else { Verdict::Open(Some(Kind::Validation)) },
        );
        End::Raises
    }

    fn is_caught(&self, names: &[String]) -> bool {
        self.caught.iter().any(|caught| caught.is_empty() || names.contains(caught))
    }

    fn conditional(&self, what: &str) -> String {
        self.when.as_ref().map_or_else(|| what.to_owned(), |when| format!("{what} {when}"))
    }

    /// A message, if the expression is a text with some words of its own.
    fn text(&self, written: &'a Expr) -> Option<String> {
        let text = match self.value(written) {
            text @ (Value::Text(_) | Value::Vague(_)) => shown(&text)?,
            // Parts that were meant to be joined, and have a stray comma.
            Value::List(parts) => parts.iter().map(shown).collect::<Option<Vec<_>>>()?.join(" "),
            _ => return None,
        };
        let has_words =
            crate::wording::outside_placeholders(&text).any(|part| part.contains(char::is_alphabetic));
        has_words.then_some(text)
    }

    pub(super) fn add(&mut self, text: &str, line: usize, verdict: Verdict) {
        let (text, file) = (
            text.split_whitespace().collect::<Vec<_>>().join(" "),
            crate::python::shown(self.frame.scope.module, self.request),
        );
        let mut finding = Finding::new(text, file, line, self.stated.map_or(verdict, Verdict::Stated));
        finding.traced.when = self.when.as_ref().map(|when| {
            when.strip_prefix("when ")
                .map_or_else(|| format!("not ({})", &when["unless ".len()..]), str::to_owned)
        });
        finding.traced.path.extend(self.path.iter().filter(|_| !self.request.explain.is_empty()).cloned());
        self.findings.push(finding);
    }

    /// A decorator may carry a message too.
    pub(super) fn decorators(&mut self, decorators: &'a [ast::Decorator]) {
        for call in decorators.iter().filter_map(|decorator| decorator.expression.as_call_expr()) {
            self.carried(call);
        }
    }

    /// Takes the message of a call that the registry names in `[[message]]`, and returns whether it does.
    pub(super) fn carried(&mut self, call: &'a ast::ExprCall) -> bool {
        let (evaluator, scope) = (self.evaluator, &self.frame.scope);
        let mut carriers = evaluator.registry.schema.message.iter().map(Spanned::get_ref).enumerate();
        let names = |(_, carrier): &(usize, &Carrier)| {
            carrier.call.iter().any(|pattern| {
                evaluator.is_named(scope, &call.func, pattern.path().last(), |path| pattern.ends(path))
            })
        };
        let Some((position, carrier)) = carriers.find(names) else { return false };
        evaluator.carriers.borrow_mut().insert(position);
        let own = call.arguments.args.iter().find_map(|argument| self.text(argument));
        let hole = |hole: &Placeholder| match (hole.name.as_str(), hole.name.parse::<usize>()) {
            ("message", _) => own.clone(),
            ("when", _) => self.when.as_ref().map(|when| when.trim_start_matches("when ").to_owned()),
            (name, position) => {
                let written = position
                    .ok()
                    .and_then(|at| call.arguments.args.get(at))
                    .or(call.arguments.find_keyword(name).map(|one| &one.value))?;
                shown(&self.value(written))
                    .filter(|_| hole.style != Style::Code)
                    .or_else(|| Some(scope.module.source(written)))
            }
        };
        if let Some(text) =
            carrier.text.as_ref().and_then(|template| template.fill(hole).ok()).or(own.clone())
        {
            self.add(
                &text,
                scope.module.line(call),
                carrier.kind.map_or(Verdict::Open(carrier.default), Verdict::Carrier),
            );
        }
        true
    }
}
