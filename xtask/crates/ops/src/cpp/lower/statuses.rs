//! Lowers statuses, `return` and `throw`.

use opsheet_engine::form::{Builder, Expr, ExprId, Op};
use opsheet_engine::{Cause, Kind, Site};
use opsheet_source::cpp::{Meaning, Node, Token, Ty};

use super::exprs::{is_name, last_name};
use super::library::never_returns;
use super::messages::has_message;
use super::statements::statements_of;
use super::{Lowering, Returns, Typed};
use crate::cpp::vocabulary::{is_status, means_success};

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn success(&mut self, ty: Ty<'a>) -> Typed<'a> {
        Typed { id: self.constant(Kind::Present(1)), ty }
    }

    pub(super) fn succeeded(&mut self, status: ExprId) -> ExprId {
        let has_failed = self.op(Op::IsFailed, [status]);
        self.op(Op::Not, [has_failed])
    }

    pub(super) fn construct_status(
        &mut self,
        ty: Ty<'a>,
        nodes: &'r [Node<'a>],
        written: &'a [Token<'a>],
    ) -> Typed<'a> {
        match nodes {
            [] => self.success(ty),
            [only] if !has_message(only.tokens) => Typed { id: self.expr(only).id, ty },
            _ => self.failed_status(ty, written, nodes),
        }
    }

    /// A status that says what has gone wrong.
    pub(super) fn failed_status(
        &mut self,
        ty: Ty<'a>,
        written: &'a [Token<'a>],
        parts: &'r [Node<'a>],
    ) -> Typed<'a> {
        let failure = self.failure_of(parts, written, Cause::Error);
        let is_propagated = self.propagated.is_some_and(|node| std::ptr::eq(node.tokens, written));
        Typed { id: if is_propagated { failure } else { self.add(Expr::Try(failure, Vec::new())) }, ty }
    }

    /// Lowers an `if` that only passes a failed status on.
    pub(super) fn propagation(&mut self, test: &'r Node<'a>, then: &'r Node<'a>) -> Option<ExprId> {
        let status = passed_on(test, then)?;
        if status.kind == "call_expression" {
            self.propagated = Some(status);
        }
        let status = self.expr(status).id;
        Some(self.op(Op::Propagate, [status]))
    }

    /// Notes the call whose status one statement stores, if the next statement only passes a failure on.
    pub(super) fn propagate_if_tested(&mut self, statement: &'r Node<'a>, mut next: &'r Node<'a>) {
        // A macro's test is inside `do { .. } while (0)`.
        if next.kind == "do_statement"
            && let Some(body) = next.child("body")
            && let Some(first) = statements_of(body).first()
        {
            next = first;
        }

        let Some(test) = next.child("condition") else { return };
        let Some(then) = next.child("consequence") else { return };
        let tested = passed_on(test, then);
        let kept = statement.child("declarator").or(statement.children.first());
        if let (Some(tested), Some([name, value])) = (tested, kept.map(|kept| &kept.children[..]))
            && tested.tokens.len() == 1
            && tested.first() == name.first()
        {
            self.propagated = Some(value.bare());
        }
    }

    /// Whether a statement fails whenever it is reached.
    pub(super) fn is_refusal(&self, statement: &Node<'a>) -> bool {
        let value = statement.children.first().map(Node::bare);
        match (statement.kind, value, self.frame.returns) {
            ("throw_statement", ..) => true,
            ("expression_statement", Some(call), _) => {
                call.kind == "call_expression" && never_returns(last_name(call))
            }
            ("return_statement", Some(value), Returns::Support) => value.kind == "false",
            ("return_statement", Some(value), Returns::Value) => is_error_number(value),
            ("return_statement", Some(value), Returns::Object) => value.kind == "null",
            ("return_statement", Some(value), Returns::Status) => {
                !means_success(last_name(value))
                    && (is_name(value) && self.variable(value).is_none()
                        || value.tokens.iter().any(|token| token.is("Status")))
            }
            _ => false,
        }
    }

    pub(super) fn return_statement(&mut self, node: &'r Node<'a>) -> ExprId {
        let Some(value) = node.children.first().map(Node::bare) else { return self.leave(Builder::UNKNOWN) };
        match self.frame.returns {
            Returns::Object if value.kind == "null" => self.refusal(value, true),
            Returns::Value | Returns::Object => {
                // The caller may have another way, so no node is sure to fail.
                let mut report = Builder::UNKNOWN;
                if self.log.is_some() && is_error_number(value) {
                    let failure = self.failure_of(&[], node.tokens, Cause::Error);
                    report = self.builder.branch(Builder::UNKNOWN, Site(0), failure, Builder::UNKNOWN);
                }

                let value = self.expr(value).id;
                let statements = vec![report, self.leave(value)];
                self.builder.block(statements)
            }
            Returns::Support => self.accept_if(value),
            Returns::Status => self.return_status(value),
        }
    }

    fn return_status(&mut self, value: &'r Node<'a>) -> ExprId {
        self.propagated = Some(value);
        let status = self.initialised(&Ty::named("Status"), value);

        // An unknown name is probably an error whose enum is in a missing header.
        let names_error = is_name(value)
            && self.variable(value).is_none()
            && !is_status(&self.cpp.names, &status.ty)
            && !means_success(last_name(value))
            && self.place(value).is_none();
        // So is an unknown call with a message, such as `Unimplemented("text")`.
        let builds_error = value.kind == "call_expression"
            && status.ty == Ty::Unknown
            && has_message(value.tokens)
            && value.child("function").is_some_and(|callee| {
                is_name(callee)
                    && self.variable(callee).is_none()
                    && matches!(self.resolve(callee), Meaning::Foreign(..))
            });
        if names_error || builds_error {
            return self.failure(value, Cause::Error);
        }

        let (store, status) = self.temporary(status.id);
        let statements = vec![store, self.op(Op::Propagate, [status]), self.leave(status)];
        self.builder.block(statements)
    }

    pub(super) fn throw(&mut self, node: &'r Node<'a>) -> ExprId {
        match node.children.first() {
            Some(error) => self.failure(error, Cause::Error),
            None => self.add(Expr::Unreachable),
        }
    }
}

/// The status whose failure a test asks for, as in `!status.ok()` or `status != kOk`.
fn failing<'n, 'a>(test: &'n Node<'a>) -> Option<&'n Node<'a>> {
    let test = test.bare();
    let operand = test.children.last()?.bare();
    match (test.kind, test.operator()) {
        _ if !means_success(last_name(operand)) => None,
        ("unary_expression", "!") => operand.child("function")?.child("argument").map(Node::bare),
        ("binary_expression", "!=") => test.child("left").map(Node::bare),
        _ => None,
    }
}

/// The status that an `if` only passes on where it has failed.
fn passed_on<'n, 'a>(test: &'n Node<'a>, then: &Node<'a>) -> Option<&'n Node<'a>> {
    let last = statements_of(then).last()?;
    let ends = last.kind == "throw_statement"
        || last.kind == "return_statement"
            && !last.tokens.get(1).is_some_and(|word| word.is("false") || word.is("true") || word.is(";"));
    let status = failing(test)?;
    if ends && !has_message(then.tokens) { Some(status) } else { None }
}

/// Whether a result says that a function has failed, as `-1` and `ERR_UNSUPPORTED` do.
fn is_error_number(value: &Node<'_>) -> bool {
    let name = last_name(value).to_lowercase();
    value.first() == "-" && value.tokens.len() == 2
        || is_name(value)
            && ["err", "fail", "support"].iter().any(|word| name.contains(word))
            && !means_success(&name)
}
