//! Evaluates a chain of clauses: which of them can be taken, and what their tests show.

use super::Evaluator;
use super::assumptions::{Assumption, Flag, SkippedBranch};
use super::branches::Fork;
use crate::form::{Body, Choose, Clause, ExprId, Index};
use crate::{Condition, Guard, Kind, Value};

/// A choice with arms for this many operators is an interpreter's.
const MIN_INTERPRETED: usize = 4;

/// A clause that ran to its end.
struct Taken {
    /// Its test, if that is opaque.
    test: Option<ExprId>,
    /// How many assumptions there were before it.
    assumptions: usize,
    /// Whether it is what remains after all tests.
    is_last: bool,
}

impl Evaluator<'_> {
    pub(super) fn choose(&mut self, body: &Body, choose: &Choose) -> Value {
        let indexed = choose.index.as_ref().and_then(|index| self.possible_clauses(body, index));
        let positions: Vec<_> = indexed.unwrap_or_else(|| (0..choose.clauses.len()).collect());
        if let Some(arm) = positions.iter().map(|&at| &choose.clauses[at]).find(|clause| clause.arm.is_some())
        {
            return self.arm_in_focus(body, arm);
        }

        let scope = self.frame.assumptions.len();
        let mut fork = self.fork();
        let taken = self.take_clauses(body, choose, &positions, &mut fork);

        // If only one branch goes on, what its tests showed still holds after it.
        match taken[..] {
            [Taken { test, assumptions, .. }] => {
                self.frame.assumptions.truncate(assumptions);
                if let Some(test) = test
                    && fork.outcomes[0].changes.is_empty()
                {
                    self.frame.path = fork.path;
                    self.assume(body, test, true);
                }
            }
            _ => self.frame.assumptions.truncate(scope),
        }

        let is_last_alone = matches!(taken[..], [Taken { is_last: true, .. }]);
        if !is_last_alone && self.frame.exits.len() > fork.first_exit {
            self.frame.assumptions.push(Assumption::UnlistedExit);
        }
        self.merge(fork)
    }

    /// Evaluates the clauses at some positions, and returns those that run to their end.
    fn take_clauses(
        &mut self,
        body: &Body,
        choose: &Choose,
        positions: &[usize],
        fork: &mut Fork,
    ) -> Vec<Taken> {
        let mut taken = Vec::new();
        let mut untaken = Condition::ALWAYS;
        let mut last_test = None;
        let mut passed = Vec::new();
        let mut is_taken = false;
        for clause in positions.iter().map(|&position| &choose.clauses[position]) {
            self.frame.path = self.logic().both(fork.path, untaken);
            if self.frame.path.is_never() {
                return taken;
            }

            let changes = self.frame.trail.len();
            let mut holds = self.test(body, clause);
            let assigns = self.frame.trail.len() > changes;
            // What isn't known of the last test is known from the earlier ones.
            if clause.is_last && !holds.is_exact() {
                holds = Condition::exact(holds.may);
            }
            if std::mem::take(&mut self.frame.has_ended) {
                return taken;
            }

            let is_decided = holds.is_always() || holds.is_never();
            let guard = if is_decided { last_test } else { Some(Guard { site: clause.site, holds: true }) };
            let opaque_test = if holds.is_exact() || assigns { None } else { clause.test };
            let condition = self.logic().both(untaken, holds);
            is_taken |= !condition.is_never();

            let first_failure = self.frame.summary.failures.len();
            let outcomes = fork.outcomes.len();
            let always_fails = self.take(fork, condition, guard, &mut |evaluator| {
                if let Some(test) = opaque_test {
                    evaluator.assume(body, test, true);
                }
                evaluator.expr(body, clause.body)
            });
            if fork.outcomes.len() > outcomes {
                taken.push(Taken {
                    test: opaque_test,
                    assumptions: self.frame.assumptions.len(),
                    is_last: clause.test.is_none(),
                });
            }

            if !always_fails
                && let Some(test) = opaque_test
                && self.frame.summary.failures.len() > first_failure
            {
                self.mark_arm(body, choose, test, first_failure);
            }
            if always_fails {
                let values = self.accepted(body, clause, &passed);
                self.list_accepted(first_failure, guard, &values);
            } else if let Some(test) = clause.test
                && !condition.is_never()
            {
                passed.push(test);
                let variable = body.compared(test).and_then(|(subject, _)| body.root_variable(subject));
                self.frame.assumptions.push(Assumption::Skipped(SkippedBranch {
                    test,
                    variable,
                    guard: fork.guard,
                }));
            }

            if let Some(test) = opaque_test {
                self.frame.path = fork.path;
                if !self.assume(body, test, false) {
                    return taken;
                }
            }
            if !is_decided {
                last_test = Some(Guard { site: clause.site, holds: false });
            }
            untaken = self.logic().unless(untaken, holds);
        }

        if !choose.clauses.last().is_some_and(|last| last.is_last) || !is_taken {
            let outcomes = fork.outcomes.len();
            self.take(fork, untaken, last_test, &mut |_| Value::default());
            if fork.outcomes.len() > outcomes {
                taken.push(Taken { test: None, assumptions: self.frame.assumptions.len(), is_last: true });
            }
        }
        taken
    }

    /// Notes the operator on the failures of an arm, if the choice is an interpreter's, such as one that folds constants.
    fn mark_arm(&mut self, body: &Body, choose: &Choose, test: ExprId, first_failure: usize) {
        let operator = |test: ExprId| {
            let (_, values) = body.compared(test)?;
            let [only] = &values[..] else { return None };
            let name = only.variant()?;
            if self.engine.names.contains(name) { Some(name.clone()) } else { None }
        };

        let Some(name) = operator(test) else { return };
        let mut arms = choose.clauses.iter().filter_map(|clause| operator(clause.test?));
        if arms.nth(MIN_INTERPRETED - 1).is_some() {
            for failure in &mut self.frame.summary.failures[first_failure..] {
                failure.arm_for = Some(name.clone());
            }
        }
    }

    fn test(&mut self, body: &Body, clause: &Clause) -> Condition {
        let Some(test) = clause.test else { return Condition::ALWAYS };
        let value = self.expr(body, test);
        let mut holds = self.truth(&value);
        if !holds.is_exact()
            && let Some(earlier) = holds.opaque.replace(Guard { site: clause.site, holds: true })
        {
            self.frame.assumptions.push(Assumption::Flag(Flag { test, chosen_at: earlier.site }));
        }
        holds
    }

    /// The positions of the only clauses that can apply, if the index tells.
    fn possible_clauses(&mut self, body: &Body, index: &Index) -> Option<Vec<usize>> {
        if !index.by_arm.is_empty() {
            self.frame.summary.name_tests.is_particular = true;
            return Some(Vec::from_iter(self.engine.focus.and_then(|arm| index.by_arm.get(&arm).copied())));
        }

        let subject = self.expr(body, index.subject?);
        let name = match &subject.kind {
            Kind::Name => self.name_among(&index.names)?,
            _ => subject.exact_text()?.clone(),
        };
        let mut positions = [index.by_name.get(&name).map_or(&[][..], Vec::as_slice), &index.others].concat();
        positions.sort_unstable();
        positions.dedup();
        Some(positions)
    }

    /// Evaluates an operator's own arm. How the dispatcher got there is no condition on the node.
    fn arm_in_focus(&mut self, body: &Body, arm: &Clause) -> Value {
        self.frame.path = Condition::ALWAYS;
        self.frame.guard = None;
        let holds = self.test(body, arm);
        self.frame.summary.declined = Some(holds.opposite());

        let summary = &mut self.frame.summary;
        summary.built.clear();
        summary.callees.clear();
        summary.opset_uses.clear();
        let first_failure = summary.failures.len();
        let first_exit = self.frame.exits.len();

        let mut fork = self.fork();
        let mut value = Value::default();
        let always_fails = self.take(&mut fork, holds, None, &mut |evaluator| {
            value = evaluator.expr(body, arm.body);
            Value::default()
        });
        for failure in &mut self.frame.summary.failures[first_failure..] {
            failure.is_in_arm = true;
        }

        let mut results = vec![(Condition::ALWAYS, value)];
        results.truncate(fork.outcomes.len());
        for (condition, exit) in self.frame.exits.split_off(first_exit) {
            if let super::Exit::Return(value) = exit {
                results.push((condition, value));
            }
        }

        let value = self.join(results);
        self.frame.summary.arm = Some(crate::summary::Arm { value, always_fails });
        self.frame.path = fork.path;
        Value::default()
    }
}
