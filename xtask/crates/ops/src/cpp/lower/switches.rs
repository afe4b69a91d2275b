//! Lowers `switch`, with stacked labels and arms that fall through to the next.

use opsheet_engine::form::{Builder, Clause, Expr, ExprId};
use opsheet_source::cpp::Node;

use super::Lowering;
use super::statements::has_jump;

/// Some labels, and the statements after the last of them.
struct Arm<'r, 'a> {
    /// `None` is the label `default`.
    labels: Vec<Option<&'r Node<'a>>>,
    statements: &'r [Node<'a>],
    /// Whether it ends in a `break`, which isn't among its statements.
    has_break: bool,
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn switch(&mut self, node: &'r Node<'a>) -> ExprId {
        let (Some(subject), Some(body)) = (node.child("condition").map(Node::bare), node.child("body"))
        else {
            return Builder::UNKNOWN;
        };
        let value = self.expr(subject);
        let (store, read) = self.temporary(value.id);
        let arms = arms(body);

        let detours = self.frame.detours.len();
        let is_by_operator =
            arms.iter().flat_map(|arm| &arm.labels).flatten().any(|label| self.is_about_operator(label));
        let has_inner_break =
            arms.iter().flat_map(|arm| arm.statements).any(|statement| has_jump(statement, "break"));
        if !is_by_operator {
            self.frame.detours.push(None);
        }

        let choice = self.breakable(has_inner_break, false, |lowering| {
            let mut bodies = Vec::new();
            for arm in &arms {
                bodies.push(lowering.scoped(|lowering| lowering.statements(arm.statements)));
            }

            for position in (1..arms.len()).rev() {
                let ends =
                    arms[position - 1].statements.last().is_some_and(|last| last.kind == "return_statement");
                if !arms[position - 1].has_break && !ends {
                    bodies[position - 1] =
                        lowering.builder.block(vec![bodies[position - 1], bodies[position]]);
                }
            }
            lowering.clauses(&arms, &bodies, subject, read)
        });
        self.frame.detours.truncate(detours);

        let mut statements = vec![store, choice];
        if body.children.iter().any(Node::is_error) {
            statements.insert(0, self.add(Expr::Unread));
        }
        self.builder.block(statements)
    }

    fn clauses(
        &mut self,
        arms: &[Arm<'r, 'a>],
        bodies: &[ExprId],
        subject: &Node<'a>,
        read: ExprId,
    ) -> ExprId {
        let site = self.site(subject);
        self.cpp.switches.insert(site);
        let mut clauses = Vec::new();
        let mut default = None;
        for (arm, &body) in arms.iter().zip(bodies) {
            let clause = |test| Clause { test, body, site, arm: None, is_last: false };
            if arm.labels.iter().any(Option::is_none) {
                default = Some(clause(None));
            } else if !arm.labels.is_empty() {
                let tests = arm.labels.iter().flatten().map(|label| self.equals(read, label)).collect();
                clauses.push(clause(Some(self.add(Expr::Any(tests)))));
            }
        }
        if let Some(default) = default {
            clauses.push(default);
        }
        self.builder.choose(clauses)
    }
}

fn arms<'r, 'a>(body: &'r Node<'a>) -> Vec<Arm<'r, 'a>> {
    let mut arms = Vec::new();
    let mut labels = Vec::new();
    for case in body.children.iter().filter(|child| child.kind == "case_statement") {
        let value = case.child("value");
        labels.push(value);
        let mut statements = &case.children[usize::from(value.is_some())..];
        if statements.is_empty() {
            continue;
        }

        let mut has_break = false;
        loop {
            match statements {
                [before @ .., last] if last.kind == "break_statement" => {
                    statements = before;
                    has_break = true;
                }
                [block] if block.kind == "compound_statement" => statements = &block.children,
                _ => break,
            }
        }
        arms.push(Arm { labels: std::mem::take(&mut labels), statements, has_break });
    }
    arms.push(Arm { labels, statements: &[], has_break: true });
    arms
}
