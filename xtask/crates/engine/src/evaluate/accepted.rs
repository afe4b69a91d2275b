//! Finds the values that a check accepts, since "unsupported mode {mode}" says little without them.

use std::rc::Rc;

use super::Evaluator;
use super::assumptions::Flag;
use crate::form::{Body, Clause, Expr, ExprId, Op};
use crate::{Guard, Name, Value};

/// If a check accepts more values than this, none is listed.
const MAX_ACCEPTED: usize = 16;

impl Evaluator<'_> {
    /// The constants that get past a failing clause: those that it excludes, and those that earlier branches took.
    /// `passed` has the tests of the earlier clauses of its own choice.
    pub(super) fn accepted(&mut self, body: &Body, clause: &Clause, passed: &[ExprId]) -> Vec<Name> {
        let found = match (clause.test, passed) {
            (Some(test), _) => body.excluded(test).or_else(|| self.members(body, negated(body, test)?)),
            (None, &[only]) => compared_constants(body, passed).or_else(|| self.members(body, only)),
            (None, _) => compared_constants(body, passed),
        };
        let Some((subject, values)) = found else { return Vec::new() };

        // A clause without a test has counted its own choice already.
        let counted = if clause.test.is_none() { passed } else { &[] };
        let mut earlier: Vec<_> =
            self.frame.assumptions.skipped().flatten().map(|branch| branch.test).collect();
        earlier.retain(|test| !counted.contains(test) && body.mentions(*test, subject));
        earlier.reverse();
        if earlier.is_empty() {
            // An earlier branch may have taken other values, and set a flag that leads past this check.
            let stands_for_subject = |flag: Flag| {
                !body.mentions(flag.test, subject)
                    && body
                        .test_before(subject, flag.chosen_at)
                        .is_some_and(|test| body.mentions(test, subject))
            };
            let is_partial = self.frame.assumptions.flags().any(stands_for_subject);
            return if is_partial { Vec::new() } else { printed(&values) };
        }

        // After a test such as `rank > 2`, a list of constants would leave values out.
        let Some((_, mut all)) = compared_constants(body, &earlier) else { return Vec::new() };
        all.extend(values);
        printed(&all)
    }

    /// The constants for which the branches before a failure have returned, if its error shows the value that they test.
    pub(super) fn accepted_before(&self, body: &Body, error: ExprId) -> Vec<Name> {
        let mut tests = Vec::new();
        for branch in self.frame.assumptions.skipped() {
            match branch {
                Some(branch) if branch.guard == self.frame.guard => tests.push(branch.test),
                Some(_) => break,
                None => return Vec::new(),
            }
        }
        tests.reverse();

        match compared_constants(body, &tests) {
            Some((subject, values)) if body.mentions(error, subject) => printed(&values),
            _ => Vec::new(),
        }
    }

    /// Whether the latest two branches that were skipped are alternatives.
    pub(super) fn is_after_chain(&self) -> bool {
        let mut skipped = self.frame.assumptions.skipped();
        match (skipped.next(), skipped.next()) {
            (Some(Some(last)), Some(Some(previous))) => last.guard == previous.guard,
            (Some(None), _) | (_, Some(None)) => true,
            _ => false,
        }
    }

    /// The subject and the strings in `table`, for a test such as `mode in table`.
    fn members(&mut self, body: &Body, test: ExprId) -> Option<(ExprId, Vec<Value>)> {
        let Expr::Op(Op::In, operands, _) = &body[test] else { return None };
        let table = operands[1];
        if !matches!(body[table], Expr::Local(_) | Expr::Global(_)) {
            return None;
        }

        let members = self.expr(body, table).elements()?;
        let are_strings = members.iter().all(|member| member.exact_text().is_some());
        if are_strings { Some((operands[0], members)) } else { None }
    }

    /// Gives the values to the latest failures that come directly from a test.
    pub(super) fn list_accepted(&mut self, first_failure: usize, guard: Option<Guard>, values: &[Name]) {
        if values.is_empty() {
            return;
        }
        for failure in &mut self.frame.summary.failures[first_failure..] {
            if failure.guard == guard && failure.path.is_none() && failure.message.accepted.is_empty() {
                Rc::make_mut(&mut failure.message).accepted = values.to_vec();
            }
        }
    }
}

/// The values as a message lists them. The list is empty if one can't be shown, or if there are too many.
fn printed(values: &[Value]) -> Vec<Name> {
    let mut names = Vec::new();
    for value in values {
        let Some(text) = value.printed() else { return Vec::new() };
        let name = Name::from(text);
        if !name.is_empty() && &*name != "None" && !names.contains(&name) {
            names.push(name);
        }
        if names.len() > MAX_ACCEPTED {
            return Vec::new();
        }
    }
    names
}

/// The one subject that some tests compare with constants, and all those constants, if the tests do nothing else.
fn compared_constants(body: &Body, tests: &[ExprId]) -> Option<(ExprId, Vec<Value>)> {
    if tests.len() > MAX_ACCEPTED {
        return None;
    }

    let mut first_subject = None;
    let mut constants = Vec::new();
    for &test in tests {
        let (subject, values) = body.compared(test).or_else(|| compared_by_name(body, test))?;
        let has_fields = matches!(body[test], Expr::Op(Op::Holds(_), ..));
        if has_fields || matches!(body[subject], Expr::Op(Op::Length, ..)) {
            return None;
        }
        let first = *first_subject.get_or_insert(subject);
        if first != subject && !body.is_same(first, subject) {
            return None;
        }
        constants.extend(values);
    }
    Some((first_subject?, constants))
}

/// What a test compares with a named constant, and that name.
fn compared_by_name(body: &Body, test: ExprId) -> Option<(ExprId, Vec<Value>)> {
    let Expr::Op(Op::Equal, operands, _) = &body[test] else { return None };
    let Expr::Const(name) = &body[*operands.get(2)?] else { return None };
    Some((operands[0], vec![name.clone()]))
}

fn negated(body: &Body, test: ExprId) -> Option<ExprId> {
    match &body[test] {
        Expr::Op(Op::Not, operands, _) => Some(operands[0]),
        _ => None,
    }
}
