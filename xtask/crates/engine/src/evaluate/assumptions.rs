//! Remembers what the tests on the way to the present point show where they aren't modelled.
//!
//! An opaque condition can't say that `mode` is one of two words after `if mode in ("min", "max")`. So the variable is
//! narrowed instead, until the branch or the block ends.

use super::Evaluator;
use crate::form::{Body, Expr, ExprId, Local, Op};
use crate::{Condition, Guard, Kind, Site, Value};

/// An unknown variable that equals one of more constants than this stays unknown.
const MAX_CONSTANTS: usize = 4;
/// Older assumptions aren't looked at, which keeps a long chain of tests linear.
const MAX_RECENT: usize = 32;

pub(super) enum Assumption {
    /// A variable has this value. `None` means that it has been assigned since.
    Narrowed(Local, Option<Value>),
    /// An earlier branch would have worked, but its test didn't hold.
    Skipped(SkippedBranch),
    /// Earlier branches have left for values that can't be listed.
    UnlistedExit,
    /// A test rests on an earlier one.
    Flag(Flag),
}

/// A test of a value that an earlier opaque test chose.
#[derive(Clone, Copy)]
pub(super) struct Flag {
    pub(super) test: ExprId,
    /// The earlier test.
    pub(super) chosen_at: Site,
}

#[derive(Clone, Copy)]
pub(super) struct SkippedBranch {
    pub(super) test: ExprId,
    /// The variable that the test compares with constants.
    pub(super) variable: Option<Local>,
    /// The test around the branch.
    pub(super) guard: Option<Guard>,
}

#[derive(Default)]
pub(super) struct Assumptions(Vec<Assumption>);

/// The outcome of a test that looks at one variable.
struct TestResult<'b> {
    body: &'b Body,
    test: ExprId,
    local: Local,
    holds: bool,
}

impl Assumptions {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub(super) fn push(&mut self, assumption: Assumption) {
        self.0.push(assumption);
    }

    /// Drops what is assumed of a variable that gets a new value.
    pub(super) fn forget(&mut self, assigned: Local) {
        for assumption in &mut self.0 {
            match assumption {
                Assumption::Narrowed(local, value) if *local == assigned => *value = None,
                Assumption::Skipped(branch) if branch.variable == Some(assigned) => {
                    *assumption = Assumption::UnlistedExit;
                }
                _ => {}
            }
        }
    }

    /// The branches that were skipped, latest first. `None` is for those whose values can't be listed.
    pub(super) fn skipped(&self) -> impl Iterator<Item = Option<SkippedBranch>> {
        self.recent().filter_map(|assumption| match assumption {
            Assumption::Skipped(branch) => Some(Some(*branch)),
            Assumption::UnlistedExit => Some(None),
            Assumption::Narrowed(..) | Assumption::Flag(_) => None,
        })
    }

    pub(super) fn flags(&self) -> impl Iterator<Item = Flag> {
        self.recent()
            .filter_map(|assumption| if let Assumption::Flag(flag) = assumption { Some(*flag) } else { None })
    }

    fn value_of(&self, wanted: Local) -> Option<&Value> {
        self.recent().find_map(|assumption| match assumption {
            Assumption::Narrowed(local, value) if *local == wanted => value.as_ref(),
            _ => None,
        })
    }

    fn recent(&self) -> impl Iterator<Item = &Assumption> {
        self.0.iter().rev().take(MAX_RECENT)
    }
}

impl Evaluator<'_> {
    /// A variable's value at the present point.
    pub(super) fn variable(&mut self, local: Local) -> Value {
        let value = self.frame.assumptions.value_of(local).unwrap_or(&self.frame.locals[local.0]);
        self.narrowed(value.clone())
    }

    /// Narrows the variables of a test to the values with which it has this outcome, and returns whether any is left.
    pub(super) fn assume(&mut self, body: &Body, test: ExprId, holds: bool) -> bool {
        match (&body[test], holds) {
            (Expr::Op(Op::Not, operands, _), _) => return self.assume(body, operands[0], !holds),
            (Expr::All(parts), true) | (Expr::Any(parts), false) => {
                return parts.iter().all(|&part| self.assume(body, part, holds));
            }
            _ => {}
        }

        let Some(local) = tested_variable(body, test) else { return true };
        let value = self.variable(local);
        let outcome = TestResult { body, test, local, holds };
        let cases = match &value.kind {
            Kind::Choice(cases) => self.cases_with(&outcome, cases, &Value::clone),
            Kind::List(items) => {
                let Some(position) = items.iter().position(|item| matches!(item.kind, Kind::Choice(_)))
                else {
                    return true;
                };
                self.tuples_with(&outcome, items, position)
            }
            Kind::Test(_) if matches!(body[test], Expr::Local(_)) => vec![(Condition::ALWAYS, holds.into())],
            Kind::Unknown => match compared_words(body, test) {
                Some(words) if holds => words,
                _ => return true,
            },
            _ => self.cases_with(&outcome, &[(Condition::ALWAYS, value.clone())], &Value::clone),
        };
        if cases.is_empty() {
            return false;
        }

        let mut narrowed = self.join(cases);
        narrowed.ty = narrowed.ty.or(value.ty.clone());
        if narrowed != value {
            self.frame.assumptions.push(Assumption::Narrowed(local, Some(narrowed)));
        }
        true
    }

    /// A tuple whose item at a position has only the cases that fit an outcome, unless none does.
    fn tuples_with(
        &mut self,
        outcome: &TestResult<'_>,
        items: &[Value],
        position: usize,
    ) -> Vec<(Condition, Value)> {
        let with_item = |item: &Value| {
            let mut items = items.to_vec();
            items[position] = item.clone();
            Value::list(items)
        };
        let cases = match &items[position].kind {
            Kind::Choice(cases) => self.cases_with(outcome, cases, &with_item),
            _ => Vec::new(),
        };
        if cases.is_empty() { cases } else { vec![(Condition::ALWAYS, with_item(&self.join(cases)))] }
    }

    /// The cases that fit an outcome. `whole` makes the variable's value from one.
    fn cases_with(
        &mut self,
        outcome: &TestResult<'_>,
        cases: &[(Condition, Value)],
        whole: &dyn Fn(&Value) -> Value,
    ) -> Vec<(Condition, Value)> {
        let mut possible = Vec::new();
        for (condition, case) in cases {
            let scope = self.frame.assumptions.len();
            self.frame.assumptions.push(Assumption::Narrowed(outcome.local, Some(whole(case))));
            let result = self.expr(outcome.body, outcome.test);
            self.frame.assumptions.truncate(scope);

            if result.truth() != Some(!outcome.holds) {
                possible.push((*condition, case.clone()));
            }
        }
        possible
    }
}

/// The cases of a variable that a test has found to be one of a few words.
fn compared_words(body: &Body, test: ExprId) -> Option<Vec<(Condition, Value)>> {
    let (subject, words) = body.compared(test)?;
    // One number is better shown by its variable's name.
    let is_word = |word: &Value| {
        word.exact_text().is_some() || words.len() > 1 && matches!(word.kind, Kind::Integer(_))
    };
    let are_words = words.iter().all(is_word);
    if !matches!(body[subject], Expr::Local(_)) || !are_words || !(1..=MAX_CONSTANTS).contains(&words.len()) {
        return None;
    }
    Some(words.into_iter().map(|word| (Condition::OPAQUE, word)).collect())
}

/// The variable of a test that looks at nothing else and has no effect.
fn tested_variable(body: &Body, test: ExprId) -> Option<Local> {
    let mut variable = None;
    if !reads_only(body, test, &mut variable) {
        return None;
    }
    let local = variable?;
    if body.changed_by_closures.contains(&local) { None } else { Some(local) }
}

fn reads_only(body: &Body, expr: ExprId, variable: &mut Option<Local>) -> bool {
    match &body[expr] {
        Expr::Const(_) => true,
        Expr::Local(local) => variable.get_or_insert(*local) == local,
        // Another field may be a property, which runs code.
        Expr::Field(tuple, name) if name.parse::<usize>().is_ok() => reads_only(body, *tuple, variable),
        Expr::Op(Op::Not | Op::Equal | Op::In | Op::IsNone | Op::IsVariant(_) | Op::Holds(_), parts, _)
        | Expr::List(parts)
        | Expr::All(parts)
        | Expr::Any(parts) => parts.iter().all(|&part| reads_only(body, part, variable)),
        _ => false,
    }
}
