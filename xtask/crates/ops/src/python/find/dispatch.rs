//! Applies a `match` rule, which finds the names that an `if` chain or a `match` statement compares its subject with.

use std::collections::{BTreeMap, HashSet};

use opsheet_base::Result;
use opsheet_engine::{Kind, Value};
use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, CmpOp, Expr, Pattern, Stmt};

use super::{Entry, Finder};
use crate::registry::RuleKind;

/// A branch that is taken for names that can't be listed.
pub(super) struct Unlisted<'a> {
    function: Option<Value>,
    /// The prefix or suffix that it requires of a name.
    affix: Option<String>,
    module: &'a Module<'a>,
    test: &'a Expr,
}

impl<'a> Finder<'_, '_, 'a> {
    /// Registers the names in `x == "Add"`, `x is Add` or `x in ("Add", "Sub")`, also beside other conditions. Returns
    /// whether the test has such a form.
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

    /// Notes a branch such as `x.startswith("Reduce")` or `x != "Add"`. One that only exits is a guard, and has no
    /// operators.
    pub(super) fn note_unlisted(&mut self, test: &'a Expr, body: &[Stmt]) {
        let affix = match test {
            Expr::BoolOp(all) => return all.values.iter().for_each(|part| self.note_unlisted(part, body)),
            Expr::Call(call)
                if call.func.as_attribute_expr().is_some_and(|method| self.is_subject(&method.value)) =>
            {
                let literal = call.arguments.args.first().and_then(Expr::as_string_literal_expr);
                literal.map(|text| text.value.to_string())
            }
            Expr::Compare(comparison)
                if self.is_subject(&comparison.left)
                    && matches!(&*comparison.ops, [CmpOp::NotEq | CmpOp::NotIn]) =>
            {
                None
            }
            _ => return,
        };

        let only_leaves = |statement: &Stmt| match statement {
            Stmt::Return(leaving) => leaving.value.as_deref().is_none_or(Expr::is_literal_expr),
            other => matches!(other, Stmt::Raise(_) | Stmt::Continue(_) | Stmt::Pass(_)),
        };
        if self.named_branches > 0 || self.rule.extend || body.first().is_some_and(only_leaves) {
            return;
        }

        self.unlisted.push(Unlisted { function: self.function.clone(), affix, module: self.module, test });
    }

    /// Reports the branches whose operators are missing. If the registry declares operators, they are assumed to cover
    /// these.
    pub(super) fn report_unlisted(&mut self) -> Result<()> {
        for branch in std::mem::take(&mut self.unlisted) {
            if !branch.is_missed(&self.entries) {
                continue;
            }
            let Unlisted { module, test, .. } = branch;

            if !self.rule.partial {
                let cause = format!(
                    "the operators of the branch `{}` aren't known before the program runs",
                    module.source(test)
                );
                let help = "declare them with `[[operator]]`, and set `partial = true` in the rule";
                return Err(module.error(test, cause).help(help));
            }
            if self.python.request.registry.schema.operator.is_empty() {
                self.note_unread(module, module.line(test));
            }
        }
        Ok(())
    }

    pub(super) fn matched(&mut self, choice: &'a ast::StmtMatch) {
        if !self.is_subject(&choice.subject) {
            return;
        }

        let mut patterns: Vec<_> = choice.cases.iter().rev().map(|case| &case.pattern).collect();
        while let Some(pattern) = patterns.pop() {
            match pattern {
                Pattern::MatchValue(pattern) => self.dispatched(&pattern.value),
                Pattern::MatchOr(either) => patterns.extend(&either.patterns),
                Pattern::MatchAs(named) => patterns.extend(named.pattern.as_deref()),
                _ => {}
            }
        }
    }

    fn is_subject(&self, written: &Expr) -> bool {
        matches!(self.kind(), Some(RuleKind::Match(wanted)) if self.module.is_written(written, wanted))
    }

    /// Registers names with the enclosing function as their code. Each operator later reads only its own branches.
    fn dispatched(&mut self, written: &'a Expr) {
        let value = self.value(written);
        let mut names = value.elements().unwrap_or_else(|| vec![value]);

        // A test for `None` or `""` asks whether there is a name at all.
        names.retain(|name| name.truth() != Some(false) || matches!(name.kind, Kind::Integer(_)));
        let code = Vec::from_iter(self.function.clone());
        self.add(&Value::list(names), &code, None, &[None], self.place(written));
    }
}

impl Unlisted<'_> {
    /// Whether its operators would be missing. A helper may tell apart names that are listed elsewhere.
    fn is_missed(&self, entries: &[Entry<'_, '_>]) -> bool {
        let is_dispatcher = entries.iter().any(|entry| entry.code.first() == self.function.as_ref());
        let is_unlisted = |affix: &String| entries.iter().all(|entry| !entry.written.contains(affix));
        is_dispatcher || self.affix.as_ref().is_some_and(is_unlisted)
    }
}

/// One entry for each name, at its first test, with every function that tests for it.
pub(super) fn joined<'t, 'a>(entries: Vec<Entry<'t, 'a>>) -> Vec<Entry<'t, 'a>> {
    let mut first = BTreeMap::new();
    let mut seen = HashSet::new();
    for mut entry in entries {
        let mut code = std::mem::take(&mut entry.code);
        code.retain(|function| seen.insert((entry.name.clone(), function.clone())));
        first.entry(entry.name.clone()).or_insert(entry).code.append(&mut code);
    }
    first.into_values().collect()
}
