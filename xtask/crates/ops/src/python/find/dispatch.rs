//! A `match` rule in Python: the names that a chain of `if`, or a `match` statement, holds its subject against.

use std::rc::Rc;

use opsheet_source::python::ast::{self, CmpOp, Expr, Pattern};

use super::Finder;
use crate::registry::RuleKind;

impl<'a> Finder<'a, '_> {
    /// `x == "Add"`, `x in ("Add", "Sub")`, and either with other conditions.
    pub(super) fn tested(&mut self, test: &'a Expr) {
        match test {
            Expr::BoolOp(all) => all.values.iter().for_each(|part| self.tested(part)),
            Expr::Compare(ast::ExprCompare { left, ops, comparators, .. }) => {
                match (&**ops, &**comparators) {
                    ([CmpOp::Eq | CmpOp::In], [right]) if self.is_subject(left) => self.dispatched(right),
                    ([CmpOp::Eq], [right]) if self.is_subject(right) => self.dispatched(left),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub(super) fn matched(&mut self, choice: &'a ast::StmtMatch) {
        let mut patterns: Vec<_> = choice.cases.iter().rev().map(|case| &case.pattern).collect();
        while let Some(pattern) = patterns.pop().filter(|_| self.is_subject(&choice.subject)) {
            match pattern {
                Pattern::MatchValue(one) => self.dispatched(&one.value),
                Pattern::MatchOr(either) => patterns.extend(&either.patterns),
                Pattern::MatchAs(named) => patterns.extend(named.pattern.as_deref()),
                _ => {}
            }
        }
    }

    fn is_subject(&self, written: &Expr) -> bool {
        matches!(self.kind(), Some(RuleKind::Match(wanted)) if self.scope.module.is_written(written, wanted))
    }

    /// The function around is the operator's code, of which only its own branches are read.
    fn dispatched(&mut self, names: &'a Expr) {
        let (before, code) = (self.found.len(), Vec::from_iter(self.function.clone()));
        self.add(&self.value(names), &code, None, &[None], self.scope.module, names);
        for mut found in self.found.split_off(before) {
            let is_same = |earlier: &&mut super::Registration<'a>| {
                Rc::ptr_eq(&earlier.rule, &found.rule) && earlier.name == found.name
            };
            match self.found.iter_mut().find(is_same) {
                Some(earlier) => {
                    found.code.retain(|code| earlier.code.iter().all(|known| known.path() != code.path()));
                    earlier.code.append(&mut found.code);
                }
                None => self.found.push(found),
            }
        }
    }
}
