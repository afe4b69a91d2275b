//! Evaluates the branches of a test, and joins their values and variables.

use super::Evaluator;
use crate::form::{Body, ExprId, Local};
use crate::{Condition, Formula, Guard, Kind, Value};

/// A value with more cases than this is unknown.
const MAX_CASES: usize = 40;
/// A value is also unknown if more cases than this have opaque conditions.
const MAX_OPAQUE_CASES: usize = 4;
/// Enum variants are allowed more opaque cases, so that a later `match` skips the arms of the other variants.
const MAX_OPAQUE_VARIANTS: usize = 8;

/// The branches that have been taken from one point.
pub(super) struct Fork {
    pub(super) path: Condition,
    pub(super) guard: Option<Guard>,
    pub(super) first_exit: usize,
    /// The branches that ran to their end, without a failure or a jump.
    pub(super) outcomes: Vec<Outcome>,
}

pub(super) struct Outcome {
    condition: Condition,
    value: Value,
    /// The last value of each variable that it changed, in the order of the variables.
    pub(super) changes: Vec<(Local, Value)>,
}

impl Evaluator<'_> {
    pub(super) fn fork(&self) -> Fork {
        let frame = &self.frame;
        Fork { path: frame.path, guard: frame.guard, first_exit: frame.exits.len(), outcomes: Vec::new() }
    }

    /// Evaluates one branch, and returns whether it can be taken and always fails.
    pub(super) fn take(
        &mut self,
        fork: &mut Fork,
        condition: Condition,
        guard: Option<Guard>,
        branch: &mut dyn FnMut(&mut Self) -> Value,
    ) -> bool {
        let path = self.logic().both(fork.path, condition);
        if path.is_never() {
            return false;
        }

        let first_change = self.frame.trail.len();
        let exits = self.frame.exits.len();
        self.frame.path = path;
        self.frame.guard = guard.or(fork.guard);
        let scope = self.frame.assumptions.len();
        let value = branch(self);
        self.frame.assumptions.truncate(scope);

        let has_ended = std::mem::take(&mut self.frame.has_ended);
        let has_jumped = has_ended && self.frame.exits.len() > exits;
        if has_jumped && condition.is_always() {
            // No other branch is taken, so the changes hold where the jump arrives.
            return false;
        }

        let changes = self.undo_changes(first_change);

        if !has_ended {
            fork.outcomes.push(Outcome { condition, value, changes });
        } else if has_jumped && !changes.is_empty() {
            // The code after a loop may still use what was set before a jump.
            self.frame.undone_jumps += 1;
            for (_, value) in &changes {
                self.note_use(value);
            }
        }
        has_ended && !has_jumped
    }

    /// Restores the variables that a branch changed, and returns the last value that it gave to each.
    fn undo_changes(&mut self, first_change: usize) -> Vec<(Local, Value)> {
        let mut changes = Vec::new();
        for (local, old) in self.frame.trail.split_off(first_change).into_iter().rev() {
            changes.push((local, self.frame.replace(local, old)));
        }

        changes.sort_by_key(|&(local, _)| local);
        changes.dedup_by_key(|&mut (local, _)| local);
        changes
    }

    /// Continues after the branches, and returns their joined value.
    pub(super) fn merge(&mut self, fork: Fork) -> Value {
        self.frame.guard = fork.guard;
        self.frame.path = self.without_exits(fork.path, fork.first_exit);
        self.frame.has_ended = fork.outcomes.is_empty() || self.frame.path.is_never();

        let mut changed: Vec<_> =
            fork.outcomes.iter().flat_map(|outcome| &outcome.changes).map(|(local, _)| *local).collect();
        changed.sort_unstable();
        changed.dedup();
        for local in changed {
            let cases = fork.outcomes.iter().map(|outcome| {
                let value = match outcome.changes.binary_search_by_key(&local, |&(changed, _)| changed) {
                    Ok(position) => &outcome.changes[position].1,
                    Err(_) => &self.frame.locals[local.0],
                };
                (outcome.condition, value.clone())
            });
            let value = self.join(cases.collect());
            self.frame.set(local, value);
        }
        self.join(fork.outcomes.into_iter().map(|outcome| (outcome.condition, outcome.value)).collect())
    }

    /// A path without the nodes that have taken one of the latest exits.
    pub(super) fn without_exits(&mut self, path: Condition, first_exit: usize) -> Condition {
        let exits = self.frame.exits[first_exit..].iter();
        exits.fold(path, |path, (exit, _)| self.engine.logic.unless(path, *exit))
    }

    /// Joins several values into one. Each applies to the nodes that meet its condition.
    pub(super) fn join(&mut self, mut cases: Vec<(Condition, Value)>) -> Value {
        if cases.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            return cases.pop().map(|(_, value)| value).unwrap_or_default();
        }

        if !self.wants_value
            && let Some(dictionary) = self.joined_dictionaries(&cases)
        {
            return dictionary;
        }

        let mut distinct = Vec::new();
        for (condition, value) in cases {
            if let Kind::Choice(inner) = &value.kind {
                for (inner_condition, value) in inner.iter() {
                    let both = self.logic().both(condition, *inner_condition);
                    self.add_case(&mut distinct, both, value.clone());
                }
            } else {
                self.add_case(&mut distinct, condition, value);
            }
        }

        let ty = distinct.iter().find_map(|(_, value)| value.ty.clone());
        let opaque_cases = distinct.iter().filter(|(condition, _)| condition.may == Formula::TRUE).count();
        let are_variants = distinct.iter().all(|(_, value)| value.variant().is_some());
        let max_opaque_cases = if are_variants { MAX_OPAQUE_VARIANTS } else { MAX_OPAQUE_CASES };
        if distinct.len() < 2 {
            distinct.pop().map(|(_, value)| value).unwrap_or_default()
        } else if distinct.iter().all(|(_, value)| matches!(value.kind, Kind::Test(_))) {
            self.truth_of_cases(&distinct).into()
        } else if distinct.len() > MAX_CASES || opaque_cases > max_opaque_cases {
            for (_, value) in &distinct {
                self.escape(value);
            }
            Value { kind: Kind::Unknown, ty }
        } else {
            Value { ty, ..Value::choice(distinct) }
        }
    }

    fn add_case(&mut self, cases: &mut Vec<(Condition, Value)>, condition: Condition, value: Value) {
        if condition.is_never() {
            return;
        }

        // Past the limit the joined value is unknown anyway, so looking for a duplicate would be wasted.
        let is_searched = cases.len() <= MAX_CASES;
        match cases.iter_mut().take_while(|_| is_searched).find(|(_, known)| known.kind == value.kind) {
            Some((earlier, known))
                if known.ty == value.ty || !matches!(value.kind, Kind::Record(_) | Kind::Type) =>
            {
                *earlier = self.logic().either(*earlier, condition);
                known.ty = known.ty.take().or(value.ty);
            }
            _ => cases.push((condition, value)),
        }
    }

    /// For which nodes a value with these cases is true.
    pub(super) fn truth_of_cases(&mut self, cases: &[(Condition, Value)]) -> Condition {
        let mut true_somewhere = Condition::NEVER;
        let mut false_somewhere = Condition::NEVER;
        for (condition, value) in cases {
            let truth = self.truth(value);
            let holds = self.logic().both(*condition, truth);
            let fails = self.logic().unless(*condition, truth);
            true_somewhere = self.logic().either(true_somewhere, holds);
            false_somewhere = self.logic().either(false_somewhere, fails);
        }

        // Where no case holds, an earlier failure or exit was met, so any answer will do.
        if false_somewhere.is_never() {
            return Condition::ALWAYS;
        }
        let must = self.logic().without(true_somewhere.may, false_somewhere.may);
        let opaque = if must == true_somewhere.may { None } else { true_somewhere.opaque };
        Condition { must, may: true_somewhere.may, opaque }
    }

    /// A value without the cases that the present path rules out.
    pub(super) fn narrowed(&mut self, value: Value) -> Value {
        let path = self.frame.path.may;
        let Kind::Choice(cases) = &value.kind else { return value };
        if path == Formula::TRUE {
            return value;
        }

        let mut possible = cases.to_vec();
        possible.retain(|(condition, _)| self.logic().and(path, condition.may) != Formula::FALSE);
        if possible.len() == cases.len() { value } else { self.join(possible) }
    }

    /// Does something with a value, in a branch for each of its cases.
    pub(super) fn for_each_case(
        &mut self,
        value: &Value,
        work: &mut dyn FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let Kind::Choice(cases) = &value.kind else { return work(self, value) };
        if self.frame.has_ended || !self.spend(cases.len()) {
            return value.only_type();
        }

        let mut fork = self.fork();
        let mut is_reached = false;
        for (condition, case) in cases.iter() {
            self.take(&mut fork, *condition, None, &mut |evaluator| {
                is_reached = true;
                work(evaluator, case)
            });
        }
        self.frame.has_escaped |= !is_reached;
        self.merge(fork)
    }

    /// Evaluates code that may not run.
    pub(super) fn maybe_run(&mut self, work: &mut dyn FnMut(&mut Self) -> Value) -> Value {
        if self.frame.has_ended {
            return Value::default();
        }

        let mut result = Value::default();
        let mut fork = self.fork();
        self.take(&mut fork, Condition::OPAQUE, None, &mut |evaluator| {
            result = work(evaluator);
            Value::default()
        });
        self.take(&mut fork, Condition::OPAQUE, None, &mut |_| Value::default());
        self.merge(fork);
        result
    }

    /// Evaluates `a && b && ...` if `is_conjunction` is set, and otherwise `a || b || ...`, with short-circuiting.
    pub(super) fn all(&mut self, body: &Body, tests: &[ExprId], is_conjunction: bool) -> Value {
        let path = self.frame.path;
        let first_exit = self.frame.exits.len();
        let mut undecided = Condition::ALWAYS;
        for &test in tests {
            self.frame.path = self.logic().both(path, undecided);
            if self.frame.path.is_never() {
                undecided = Condition::NEVER;
                break;
            }

            let first_change = self.frame.trail.len();
            let value = self.expr(body, test);
            self.keep_changes_where(undecided, first_change);
            if self.frame.has_ended {
                self.frame.has_ended = undecided.is_always();
                undecided = Condition::NEVER;
                break;
            }

            let truth = self.truth(&value);
            undecided = if is_conjunction {
                self.logic().both(undecided, truth)
            } else {
                self.logic().unless(undecided, truth)
            };
        }

        self.frame.path = self.without_exits(path, first_exit);
        if is_conjunction { undecided.into() } else { undecided.opposite().into() }
    }

    /// Makes the latest changes to variables hold only for some nodes.
    fn keep_changes_where(&mut self, condition: Condition, first_change: usize) {
        if condition.is_always() {
            return;
        }

        let mut earlier = self.frame.trail[first_change..].to_vec();
        earlier.sort_by_key(|&(local, _)| local);
        earlier.dedup_by_key(|&mut (local, _)| local);
        for (local, old) in earlier {
            let otherwise = condition.opposite();
            let value = self.or_absent(self.frame.locals[local.0].clone(), otherwise, old);
            self.frame.replace(local, value);
        }
    }
}
