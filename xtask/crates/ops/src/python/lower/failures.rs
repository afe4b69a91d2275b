//! Lowers `assert`, `raise` and `try`.

use opsheet_engine::form::{CallSite, Clause, Expr, ExprId, Fail, Mark, Op};
use opsheet_engine::{Cause, Name, Site};
use opsheet_source::python::{Item, Ranged, ast};

use super::Lowering;
use crate::python::syntax::last_name;
use crate::wording::names_limitation;

/// Exceptions that are control flow, and not failures.
const SIGNALS: &[&str] = &["GeneratorExit", "StopAsyncIteration", "StopIteration"];
/// Built-in exceptions, with those that inherit from them.
const SUBCLASSES: &[(&str, &[&str])] = &[
    ("LookupError", &["IndexError", "KeyError"]),
    ("RuntimeError", &["NotImplementedError", "RecursionError"]),
    ("ArithmeticError", &["OverflowError", "ZeroDivisionError"]),
];

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn assert(&mut self, assert: &'a ast::StmtAssert) -> ExprId {
        let (test, site) = self.test(&assert.test);
        let error = assert.msg.as_ref().map(|message| self.expr(message));
        let cause = if assert.test.is_literal_expr() { Cause::Refusal } else { Cause::Assertion };
        let failure = self.fail(error, cause, Some("AssertionError".into()), assert);
        self.builder.assert(test, site, failure)
    }

    pub(super) fn raise(&mut self, raise: &'a ast::StmtRaise) -> ExprId {
        let exception = raise.exc.as_deref();
        let name = exception
            .map(|exception| exception.as_call_expr().map_or(exception, |call| &call.func))
            .and_then(last_name);
        let error = match (exception, self.handled) {
            _ if name.is_some_and(|name| SIGNALS.contains(&name)) => {
                return self.builder.add(Expr::Unreachable);
            }
            (None, None) => return self.builder.add(Expr::Unreachable),
            (None, Some((caught, _))) => self.builder.add(Expr::Local(caught)),
            (Some(ast::Expr::Name(_)), Some((caught, bound))) if name == bound => {
                self.builder.add(Expr::Local(caught))
            }
            (Some(exception), _) => self.exception(exception),
        };

        // A function such as `unsupported` may make an error of any class.
        let maker = match name {
            Some(name) if !name.contains(char::is_uppercase) && names_limitation(name) => {
                Some(name.trim_matches('_').into())
            }
            _ => None,
        };
        self.fail(Some(error), Cause::Error, maker, raise)
    }

    /// Lowers what is raised. If its class is in a variable and turns out to be unknown, its argument is still its text.
    fn exception(&mut self, exception: &'a ast::Expr) -> ExprId {
        let error = self.expr(exception);
        if let ast::Expr::Call(call) = exception
            && let [text] = &*call.arguments.args
            && self.resolve(&call.func).is_none()
        {
            let text = self.expr(text);
            return self.builder.op(Op::OrElse, [error, text], Site(0));
        }
        error
    }

    pub(super) fn fail(
        &mut self,
        error: Option<ExprId>,
        cause: Cause,
        class: Option<Name>,
        syntax: &impl Ranged,
    ) -> ExprId {
        let call = CallSite { site: self.site(syntax), is_named: false };
        self.builder.add(Expr::Fail(
            Fail { error, cause, is_catchable: true, class, arguments: Vec::new(), call }.into(),
        ))
    }

    /// Lowers `try`. Each `except` catches its classes among the failures that the earlier ones left.
    pub(super) fn attempt(&mut self, attempt: &'a ast::StmtTry) -> ExprId {
        let works = self.builder.constant(true);
        let last = self.block(&attempt.finalbody);

        let outer_finals = self.finals.len();
        if !attempt.finalbody.is_empty() {
            self.finals.push(last);
        }

        let start = self.builder.start();
        let mut guarded = self.block(&attempt.body);
        // A handler doesn't know how far the body came.
        let changed = self.builder.changed_since(start);
        let forgetting: Vec<_> =
            changed.into_iter().map(|local| self.builder.add(Expr::Forget(local))).collect();
        let mut clauses = Vec::new();
        for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
            let body = self.builder.add(Expr::Block(vec![guarded, works]));
            let body = self.builder.add(Expr::Marked(Mark::Throwing, body));

            let classes = handler.type_.as_deref().map(|written| self.classes(written)).unwrap_or_default();
            let caught = self.builder.add(Expr::Try(body, classes));
            let (store, stored, read) = self.temporary(caught);
            guarded = store;

            let outer = self.handled.replace((stored, handler.name.as_ref().map(ast::Identifier::as_str)));
            let body = self.block(&handler.body);
            self.handled = outer;
            let body = self.builder.add(Expr::Block([&forgetting[..], &[body]].concat()));
            let body = self.builder.add(Expr::Marked(Mark::Fallback(stored), body));
            let test = Some(self.builder.op(Op::IsFailed, [read], Site(0)));
            clauses.insert(0, Clause { test, body, site: Site(0), arm: None, is_last: false });
        }

        clauses.push(Clause {
            test: None,
            body: self.block(&attempt.orelse),
            site: Site(0),
            arm: None,
            is_last: true,
        });
        self.finals.truncate(outer_finals);
        let statements = vec![guarded, self.builder.choose(clauses), last];
        self.builder.block(statements)
    }

    /// The names of the classes that an `except` takes. With none, it takes all.
    fn classes(&mut self, written: &'a ast::Expr) -> Vec<Name> {
        let listed = written.as_tuple_expr().map_or(std::slice::from_ref(written), |all| &all.elts);
        let mut names: Vec<Name> = Vec::new();
        for class in listed {
            let name = match self.python.resolve_aliases(self.module, class) {
                Some(Item::Class(_, definition)) => definition.name.as_str(),
                _ => last_name(class).unwrap_or("?"),
            };
            if matches!(name, "Exception" | "BaseException") {
                return Vec::new();
            }
            let subclasses =
                SUBCLASSES.iter().filter(|(base, _)| *base == name).flat_map(|(_, subclasses)| *subclasses);
            names.extend(subclasses.chain([&name]).map(|&name| name.into()));
        }
        names
    }
}
