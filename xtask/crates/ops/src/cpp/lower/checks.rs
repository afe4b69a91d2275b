//! Lowers the functions that say whether a node is supported. Each way to return `false` becomes a failure.

use opsheet_engine::Cause;
use opsheet_engine::form::{Builder, ExprId};
use opsheet_source::cpp::{FunctionId, Node, Token};

use super::messages::is_log;
use super::statements::statements_of;
use super::{Lowering, Returns};

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// Whether a function's body explains why it returns `false` better than its call does.
    pub(super) fn has_reasons(&self, id: FunctionId) -> bool {
        let body = self.cpp.program[id].body.unwrap_or_default();
        let has_text = body.iter().any(Token::is_written_text) && body.iter().any(|token| token.is("false"));
        let has_steps = body.iter().filter(|token| token.is(";")).count() > 1;
        self.cpp.is_virtual(id) || has_text || has_steps && (self.log.is_none() || self.cpp.is_method(id))
    }

    /// Whether two statements are `if (test) return true;` and `return false;`.
    pub(super) fn is_acceptance(&self, first: &Node<'a>, second: &Node<'a>) -> bool {
        let accepts = first
            .child("consequence")
            .is_some_and(|then| matches!(statements_of(then), [only] if returns(only, "true")));
        self.frame.returns == Returns::Support
            && accepts
            && first.child("alternative").is_none()
            && returns(second, "false")
    }

    /// If a statement may accept some nodes of an operator, notes that they skip the code after it.
    pub(super) fn note_acceptance(&mut self, statement: &'r Node<'a>) {
        let accepts = statement
            .tokens
            .windows(2)
            .any(|pair| pair[0].is("return") && !["false", "nullptr", "NULL"].contains(&pair[1].text));
        if !accepts
            || statement.kind != "if_statement"
            || !matches!(self.frame.returns, Returns::Support | Returns::Object)
        {
            return;
        }
        let Some(test) = statement.child("condition").map(Node::bare) else { return };

        let last = statement.child("consequence").and_then(|then| statements_of(then).last());
        let always_leaves = last.is_some_and(|last| last.kind == "return_statement");
        if always_leaves && statement.child("alternative").is_none() {
            self.add_detour(test, true);
        } else if !self.is_about_operator(test) && !self.has_stated_value(test) {
            self.frame.detours.push(None);
        }
    }

    /// Notes that a node for which a test has some outcome doesn't get to the code that follows.
    pub(super) fn add_detour(&mut self, test: &'r Node<'a>, outcome: bool) {
        let is_settled =
            self.is_about_operator(test) || test.tokens.len() <= 3 && self.has_stated_value(test);
        if !is_settled {
            let detour = if test.kind == "declaration" { None } else { Some((test, outcome)) };
            self.frame.detours.push(detour);
        }
    }

    fn has_stated_value(&self, test: &Node<'a>) -> bool {
        let variant = self.cpp.request.registry.schema.variant.get(self.variant);
        variant.is_some_and(|variant| {
            test.tokens.iter().any(|token| variant.get_ref().values.contains_key(token.text))
        })
    }

    /// Lowers `return test`.
    pub(super) fn accept_if(&mut self, test: &'r Node<'a>) -> ExprId {
        let demand = if test.kind == "true" { Builder::UNKNOWN } else { self.require(test, true) };
        let accepted = self.constant(true);
        let statements = vec![demand, self.leave(accepted)];
        self.builder.block(statements)
    }

    /// Lowers an `if` that does no more than report why, and return `false`.
    pub(super) fn refuse_if(&mut self, test: &'r Node<'a>, then: &'r Node<'a>) -> Option<ExprId> {
        let (last, logs) = statements_of(then).split_last()?;
        if self.frame.returns != Returns::Support || !returns(last, "false") || !logs.iter().all(is_log) {
            return None;
        }

        self.log = logs.first();
        let demand = self.commented(last.tokens, |lowering| match logs.first() {
            Some(log) => lowering.commented(log.tokens, |lowering| lowering.require(test, false)),
            None => lowering.require(test, false),
        });
        self.log = None;
        Some(demand)
    }

    /// Fails unless a test has some outcome. Each part that must hold by itself gets a failure of its own.
    fn require(&mut self, test: &'r Node<'a>, wanted: bool) -> ExprId {
        let test = test.bare();
        if let Some(variable) = self.variable(test)
            && let Some(named) = variable.test
            && !matches!(named.bare().kind, "identifier" | "field_expression")
        {
            return self.require(named, wanted);
        }

        match (test.kind, test.operator(), &test.children[..]) {
            ("unary_expression", "!", [operand]) => self.require(operand, !wanted),
            ("binary_expression", "&&" | "||", [left, right])
                if wanted == (test.operator() == "&&") && !self.is_one_demand((test, wanted)) =>
            {
                let statements = vec![self.require(left, wanted), self.require(right, wanted)];
                self.builder.block(statements)
            }
            ("false", ..) if wanted => self.refusal(test, wanted),
            _ => {
                self.checked = if wanted { Some(test) } else { None };
                let holds = self.outcome((test, wanted));
                self.checked = None;
                let refusal = self.refusal(test, wanted);
                let site = self.cpp.site(test.tokens, !wanted);
                self.builder.assert(holds, site, refusal)
            }
        }
    }

    /// Lowers a refusal. Its text is the log before it, or else a sentence made from the test that failed.
    pub(super) fn refusal(&mut self, test: &'r Node<'a>, wanted: bool) -> ExprId {
        if let Some(words) = self.log.and_then(|log| self.words(std::slice::from_ref(log))) {
            return self.fail(Some(words), Cause::Refusal, None, test.tokens);
        }

        let is_bare = matches!(test.kind, "false" | "null") && self.frame.detours.is_empty();
        let words = if is_bare { None } else { Some(self.demand((test, wanted))) };
        self.fail(words, Cause::Declined, None, test.tokens)
    }
}

/// Whether a statement is a `return` of this literal.
fn returns(statement: &Node<'_>, literal: &str) -> bool {
    statement.kind == "return_statement"
        && statement.children.first().is_some_and(|value| value.bare().kind == literal)
}
