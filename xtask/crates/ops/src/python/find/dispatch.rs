//! A `match` rule in Python: the names that a chain of `if`, or a `match` statement, holds its subject against.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::python::ast::{self, CmpOp, Expr, Pattern};

use super::{Finder, Registration};
use crate::python::value::Value;
use crate::registry::RuleKind;

impl<'a> Finder<'a, '_> {
    /// `x == "Add"`, `x is Add`, `x in ("Add", "Sub")`, and each with other conditions. Returns whether it is one of them.
    pub(super) fn tested(&mut self, test: &'a Expr) -> bool {
        let names = match test {
            Expr::BoolOp(all) => return all.values.iter().filter(|part| self.tested(part)).count() > 0,
            Expr::Compare(ast::ExprCompare { left, ops, comparators, .. }) => {
                match (&**ops, &**comparators) {
                    ([CmpOp::Eq | CmpOp::Is | CmpOp::In], [right]) if self.is_subject(left) => right,
                    ([CmpOp::Eq | CmpOp::Is], [right]) if self.is_subject(right) => left,
                    _ => return false,
                }
            }
            _ => return false,
        };
        self.dispatched(names);
        true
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
    fn dispatched(&mut self, written: &'a Expr) {
        let (value, code) = (self.value(written), Vec::from_iter(self.function.clone()));
        let mut names = value.items().unwrap_or_else(|| vec![value]);
        // A test for `None` or `""` asks whether there is a name at all.
        names.retain(|name| name.truth() != Some(false) || matches!(name, Value::Int(_)));
        self.add(&Value::List(names.into()), &code, None, &[None], self.scope.module, written);
    }
}

/// One registration for each name, at its first test, with every function that tests for it.
pub(super) fn joined(found: Vec<Registration<'_>>) -> impl Iterator<Item = Registration<'_>> {
    let (mut first, mut seen) = (BTreeMap::new(), BTreeSet::new());
    for mut one in found {
        let mut code = std::mem::take(&mut one.code);
        code.retain(|function| seen.insert((one.name.clone(), function.path())));
        first.entry(one.name.clone()).or_insert(one).code.append(&mut code);
    }
    first.into_values()
}
