//! Lowers blocks and branches, and applies the `// opsheet:` comments on them.

use opsheet_engine::Cause;
use opsheet_engine::form::{Builder, Expr, ExprId, Mark};
use opsheet_source::cpp::{Node, Token};

use super::Lowering;
use super::messages::{is_fatal, is_log, remark};
use crate::comments;

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn statement(&mut self, node: &'r Node<'a>) -> ExprId {
        let lowered = self.commented(node.tokens, |lowering| lowering.plain_statement(node));
        if node.kind == "compound_statement" || !has_error(node) {
            return lowered;
        }
        let unread = self.add(Expr::Unread);
        self.builder.block(vec![unread, lowered])
    }

    fn plain_statement(&mut self, node: &'r Node<'a>) -> ExprId {
        match node.kind {
            "compound_statement" | "else_clause" | "labeled_statement" | "attributed_statement" => {
                self.scoped(|lowering| lowering.statements(&node.children))
            }
            "init_statement" => self.statements(&node.children),
            "expression_statement" if is_fatal(node) => {
                self.failure_of(&node.children, node.tokens, Cause::Refusal)
            }
            "expression_statement" => {
                self.discarded = node.children.first();
                node.children.first().map_or(Builder::UNKNOWN, |inner| self.expr(inner).id)
            }
            "declaration" => self.declaration(node),
            "alias_declaration" | "type_definition" => self.alias(node),
            "if_statement" => self.scoped(|lowering| lowering.branch(node, None)),
            "switch_statement" => self.scoped(|lowering| lowering.switch(node)),
            "for_statement" | "while_statement" | "do_statement" => {
                self.scoped(|lowering| lowering.repeat(node))
            }
            "for_range_loop" => self.scoped(|lowering| lowering.for_each(node)),
            "return_statement" => self.return_statement(node),
            "throw_statement" => self.throw(node),
            "try_statement" => self.attempt(node),
            "break_statement" if !self.frame.breakable.is_empty() => self.add(Expr::Break(0)),
            "continue_statement" => {
                let switches = self.frame.breakable.iter().rev().position(|&is_loop| is_loop);
                switches.map_or(Builder::UNKNOWN, |switches| self.add(Expr::Continue(switches)))
            }
            "goto_statement" => {
                let statements = vec![self.add(Expr::Unread), self.leave(Builder::UNKNOWN)];
                self.builder.block(statements)
            }
            _ => Builder::UNKNOWN,
        }
    }

    /// A statement may get its meaning from the next: a log from the refusal that follows it, and a status from its
    /// test.
    pub(super) fn statements(&mut self, nodes: &'r [Node<'a>]) -> ExprId {
        let detours = self.frame.detours.len();
        let mut lowered = Vec::new();
        let mut log = None;
        let mut rest = nodes;
        while let Some(node) = rest.split_off_first() {
            if is_log(node) && !is_fatal(node) && rest.iter().take(2).any(|next| self.is_refusal(next)) {
                log = log.or(Some(node));
                continue;
            }

            self.log = log.take_if(|_| self.is_refusal(node));
            self.frame.is_consequence &=
                nodes.len() == 1 || node.tokens.first().is_some_and(Token::is_from_macro);
            if let Some(next) = rest.first() {
                self.propagate_if_tested(node, next);
            }
            lowered.push(match rest {
                [refusal] if self.is_acceptance(node, refusal) => {
                    rest = &[];
                    self.commented(node.tokens, |lowering| {
                        lowering.scoped(|lowering| lowering.branch(node, Some(refusal)))
                    })
                }
                _ => self.statement(node),
            });
            self.log = None;
            self.note_acceptance(node);
        }

        self.frame.detours.truncate(detours);
        self.builder.block(lowered)
    }

    /// `refusal` is the `return false` that follows an `if` which only returns `true`.
    fn branch(&mut self, node: &'r Node<'a>, refusal: Option<&'r Node<'a>>) -> ExprId {
        let (Some(condition), Some(then)) = (node.child("condition"), node.child("consequence")) else {
            return Builder::UNKNOWN;
        };
        let mut statements =
            Vec::from_iter(condition.child("initializer").map(|first| self.statement(first)));
        let Some(test) = condition.child("value").map(Node::bare) else { return Builder::UNKNOWN };
        let otherwise = node.child("alternative");

        let special = match (refusal, otherwise) {
            (Some(_), _) => Some(self.accept_if(test)),
            (None, None) => self.propagation(test, then).or_else(|| self.refuse_if(test, then)),
            _ => None,
        };
        statements.push(special.unwrap_or_else(|| self.plain_branch(test, then, otherwise)));
        self.builder.block(statements)
    }

    /// Lowers an ordinary `if`. An arm that a constant test rules out is skipped.
    fn plain_branch(
        &mut self,
        test: &'r Node<'a>,
        then: &'r Node<'a>,
        otherwise: Option<&'r Node<'a>>,
    ) -> ExprId {
        let holds = self.test(test);
        let known = if let Expr::Const(value) = self.builder.get(holds) { value.truth() } else { None };

        self.frame.is_consequence = true;
        let outer_remark = std::mem::replace(&mut self.frame.remark, remark(test));
        let then = if known == Some(false) { Builder::UNKNOWN } else { self.arm(then, test, true) };
        self.frame.is_consequence = false;
        self.frame.remark = outer_remark;

        let is_chain = otherwise
            .is_some_and(|clause| matches!(statements_of(clause), [only] if only.kind == "if_statement"));
        let otherwise = match otherwise {
            Some(clause) if known != Some(true) => self.arm(clause, test, false),
            _ => Builder::UNKNOWN,
        };

        let site = self.site(test);
        if is_chain {
            self.builder.chain(holds, site, then, otherwise)
        } else {
            self.builder.branch(holds, site, then, otherwise)
        }
    }

    /// Lowers the statement that runs when a test has some outcome.
    fn arm(&mut self, statement: &'r Node<'a>, test: &'r Node<'a>, outcome: bool) -> ExprId {
        let detours = self.frame.detours.len();

        self.add_detour(test, !outcome);
        let lowered = self.statement(statement);
        self.frame.detours.truncate(detours);
        lowered
    }

    /// Lowers `try`. A handler that ends in a failure or sets a status only passes on what it has caught.
    fn attempt(&mut self, node: &'r Node<'a>) -> ExprId {
        let Some(body) = node.child("body") else { return Builder::UNKNOWN };
        let clauses = node.children.iter().filter(|clause| clause.kind == "catch_clause");
        let sets_status =
            |pair: &[Token<'_>]| pair[1].is("=") && pair[0].text.to_lowercase().contains("status");
        let recovers = clauses.filter_map(|clause| clause.child("body")).any(|handler| {
            let refuses = statements_of(handler).last().is_some_and(|last| self.is_refusal(last));
            !refuses && !handler.tokens.windows(2).any(sets_status)
        });

        let body = self.statement(body);
        if recovers { self.add(Expr::Try(body, Vec::new())) } else { body }
    }

    /// Lowers code with what the comments on its first line, or above it, say.
    pub(super) fn commented(
        &mut self,
        tokens: &'a [Token<'a>],
        lower: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        let Some(first) = tokens.first() else { return lower(self) };
        let all = self.cpp.program.file(first).comments.iter();
        let applying: Vec<_> = all
            .filter(|comment| {
                comment.about == first.line && !first.is("{") && self.applied_comments.insert(comment.line)
            })
            .collect();

        let mut code = lower(self);
        for (kind, text) in applying.into_iter().filter_map(|comment| comments::parse(comment.text).ok()) {
            code = match kind {
                None => self.add(Expr::Marked(Mark::Hidden, code)),
                Some(kind) if text.is_empty() => self.add(Expr::Marked(Mark::Stated(kind.number()), code)),
                Some(kind) => {
                    let site = self.cpp.site(tokens, false);
                    let note = self.builder.comment(text.into(), site);
                    let note = self.add(Expr::Marked(Mark::Stated(kind.number()), note));
                    self.builder.block(vec![note, code])
                }
            };
        }
        code
    }
}

/// Returns the statements of a block, or else the single statement that takes a block's place.
pub(super) fn statements_of<'n, 'a>(node: &'n Node<'a>) -> &'n [Node<'a>] {
    match (node.kind, &node.children[..]) {
        ("compound_statement" | "else_clause", [only]) => statements_of(only),
        ("compound_statement", all) => all,
        _ => std::slice::from_ref(node),
    }
}

/// Whether a statement has a `break` or `continue` of its own.
pub(super) fn has_jump(node: &Node<'_>, keyword: &str) -> bool {
    match node.kind {
        "break_statement" | "continue_statement" => node.first() == keyword,
        "for_statement"
        | "for_range_loop"
        | "while_statement"
        | "do_statement"
        | "expression_statement"
        | "declaration" => false,
        "switch_statement" if keyword == "break" => false,
        _ => node.children.iter().any(|child| has_jump(child, keyword)),
    }
}

/// Whether something in it doesn't parse, outside the statements that it holds.
fn has_error(node: &Node<'_>) -> bool {
    node.is_error()
        || node.children.iter().any(|child| !child.kind.ends_with("_statement") && has_error(child))
}
