//! Finds the values that a check accepts, since "unsupported mode {mode}" says little without them.

use std::rc::Rc;

use super::Evaluator;
use crate::form::{Body, Clause, Expr, ExprId, Op};
use crate::{Guard, Name, Value};

/// If a check accepts more values than this, none is listed.
const MAX_ACCEPTED: usize = 16;

impl Evaluator<'_> {
    /// The constants that get past a failing clause: those that it excludes, or those that the clauses before it took.
    pub(super) fn accepted(&mut self, body: &Body, clause: &Clause, passed: &[Option<ExprId>]) -> Vec<Name> {
        let values = match (clause.test, passed) {
            (Some(test), _) => body.excluded(test).or_else(|| self.members(body, negated(body, test)?)),
            (None, &[Some(only)]) => compared_constants(body, passed).or_else(|| self.members(body, only)),
            (None, _) => compared_constants(body, passed),
        };

        let printed: Option<Vec<_>> = values.unwrap_or_default().iter().map(Value::printed).collect();
        let mut printed = printed.unwrap_or_default();
        printed.retain(|text| !text.is_empty() && text != "None");
        if printed.len() > MAX_ACCEPTED {
            return Vec::new();
        }
        printed.into_iter().map(Name::from).collect()
    }

    /// The strings in `table`, for a test such as `mode in table`.
    fn members(&mut self, body: &Body, test: ExprId) -> Option<Vec<Value>> {
        let Expr::Op(Op::In, operands, _) = &body[test] else { return None };
        let table = operands[1];
        if !matches!(body[table], Expr::Local(_) | Expr::Global(_)) {
            return None;
        }

        let members = self.expr(body, table).elements()?;
        if members.iter().all(|member| member.exact_text().is_some()) { Some(members) } else { None }
    }

    /// Gives the values to the latest failures that come directly from a test.
    pub(super) fn list_accepted(&mut self, first_failure: usize, guard: Option<Guard>, values: &[Name]) {
        if values.is_empty() {
            return;
        }
        for failure in &mut self.frame.summary.failures[first_failure..] {
            if failure.guard == guard && failure.path.is_none() {
                Rc::make_mut(&mut failure.message).accepted = values.to_vec();
            }
        }
    }
}

/// The constants that some tests compare with, if they do nothing else.
fn compared_constants(body: &Body, tests: &[Option<ExprId>]) -> Option<Vec<Value>> {
    if tests.len() > MAX_ACCEPTED {
        return None;
    }

    let mut constants = Vec::new();
    for &test in tests {
        let test = test?;
        let (subject, values) = body.compared(test)?;
        let has_fields = matches!(body[test], Expr::Op(Op::Holds(_), ..));
        if has_fields || matches!(body[subject], Expr::Op(Op::Length, ..)) {
            return None;
        }
        constants.extend(values);
    }
    Some(constants)
}

fn negated(body: &Body, test: ExprId) -> Option<ExprId> {
    match &body[test] {
        Expr::Op(Op::Not, operands, _) => Some(operands[0]),
        _ => None,
    }
}
