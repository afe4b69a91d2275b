//! Evaluates loops. A short loop over known items is unrolled, and any other is evaluated once for all of its rounds.

use super::containers::{container_type, element_type};
use super::{Evaluator, Exit};
use crate::form::{Body, Local, Loop};
use crate::{ANY_AXIS, Condition, Kind, Name, Part, Port, Set, Term, Value, Word};

impl Evaluator<'_> {
    pub(super) fn repeat(&mut self, body: &Body, repeated: &Loop) -> Value {
        let Some((collection, item)) = repeated.over else {
            self.any_round(body, repeated, None);
            return Value::default();
        };

        let collection = self.expr(body, collection);
        self.for_each_case(&collection, &mut |evaluator, collection| {
            let collection = if let Kind::Items(inner) = &collection.kind { inner } else { collection };
            match evaluator.rounds(collection, repeated) {
                Some(rounds) => evaluator.each_round(body, repeated, item, rounds),
                None => evaluator.any_round(body, repeated, Some((item, collection))),
            }
        })
    }

    /// The item of each round, and for which nodes there is that round.
    fn rounds(&mut self, collection: &Value, repeated: &Loop) -> Option<Vec<(Condition, Value)>> {
        if collection.kind != Kind::Part(Part::Attributes) {
            let items = self.few_items(collection)?;
            return Some(items.into_iter().map(|item| (Condition::ALWAYS, item)).collect());
        }

        self.frame.summary.name_tests.is_particular = true;
        let mut names = self.engine.operator.as_ref()?.attributes.clone();
        if names.is_empty() {
            names.clone_from(&repeated.keys);
            names.sort();
            names.dedup();
        }

        if names.is_empty() {
            return None;
        }

        let round = |name: Name| {
            let is_set =
                self.logic().test(&Term::Attribute(name.clone()), Set::of([Word::Absent]).complement());
            (is_set, Part::Entry(name).into())
        };
        Some(names.into_iter().map(round).collect())
    }

    /// Unrolls a loop, evaluating its body once for each item.
    fn each_round(
        &mut self,
        body: &Body,
        repeated: &Loop,
        item: Local,
        rounds: Vec<(Condition, Value)>,
    ) -> Value {
        let path = self.frame.path;
        let first_exit = self.frame.exits.len();
        let undone_before = self.frame.undone_jumps;
        let mut results = Some(Vec::new());
        for (condition, value) in rounds {
            let round_path = self.frame.path;
            let round_exit = self.frame.exits.len();
            let undone_before = self.frame.undone_jumps;
            self.frame.replace(item, value);
            let scope = self.frame.assumptions.len();
            let result = if condition.is_always() {
                self.expr(body, repeated.body)
            } else {
                let mut fork = self.fork();
                self.take(&mut fork, condition, None, &mut |evaluator| evaluator.expr(body, repeated.body));
                let absent = condition.opposite();
                self.take(&mut fork, absent, None, &mut |_| Value::map(Vec::new()));
                // Only the item of a dictionary can be there for just some nodes.
                let result = self.merge(fork);
                if !matches!(result.kind, Kind::Map(_)) && repeated.collects {
                    self.escape(&result);
                    results = None;
                }
                result
            };

            self.frame.assumptions.truncate(scope);

            let is_skipped = self.frame.has_ended;
            if self.arrive(round_exit, |exit| matches!(exit, Exit::Continue(0))) {
                self.frame.path = self.without_exits(round_path, round_exit);
                if !is_skipped {
                    results = None;
                }
                if self.frame.undone_jumps > undone_before || !is_skipped {
                    self.forget_all(&repeated.changes);
                }
            }

            if self.frame.has_ended || self.frame.summary.is_incomplete && !self.spend(0) {
                break;
            }
            if repeated.collects
                && !is_skipped
                && let Some(results) = &mut results
            {
                results.push(result);
            }
        }

        let is_certain = self.frame.has_ended
            && self.frame.exits.len() == first_exit + 1
            && self.frame.undone_jumps == undone_before;
        if self.arrive(first_exit, |exit| matches!(exit, Exit::Break(0))) && !is_certain {
            self.forget_all(&repeated.changes);
        }
        self.leave_loop(first_exit);
        self.frame.path = self.without_exits(path, first_exit);

        match results {
            Some(results) if repeated.collects => Value::list(results),
            _ => Value::default(),
        }
    }

    /// Evaluates the body once, with nothing known of the variables that it changes.
    fn any_round(&mut self, body: &Body, repeated: &Loop, over: Option<(Local, &Value)>) -> Value {
        self.forget_all(&repeated.changes);
        let mut item = Value::default();
        if let Some((local, collection)) = over {
            item = self.any_extent(collection).unwrap_or_else(|| self.any_item(collection));
            self.frame.replace(local, item.clone());
        }

        let path = self.frame.path;
        let first_exit = self.frame.exits.len();
        let first_failure = self.frame.summary.failures.len();
        let runs = if matches!(item.kind, Kind::Term(..) | Kind::Part(_)) {
            Condition::ALWAYS
        } else {
            Condition::OPAQUE
        };

        let mut result = Value::default();
        self.frame.open_items.push(item.kind.clone());
        let mut fork = self.fork();
        self.take(&mut fork, runs, None, &mut |evaluator| {
            result = evaluator.expr(body, repeated.body);
            // What the body set doesn't outlive the loop.
            evaluator.forget_all(&repeated.changes);
            Value::default()
        });
        self.take(&mut fork, Condition::OPAQUE, None, &mut |_| Value::default());
        self.merge(fork);

        self.frame.open_items.pop();

        let may_stop =
            self.frame.exits[first_exit..].iter().any(|(_, exit)| !matches!(exit, Exit::Continue(0)));
        if may_stop && item.kind != Kind::Part(Part::Node) {
            // An item that would fail may come after the one that ends the loop.
            for failure in &mut self.frame.summary.failures[first_failure..] {
                failure.condition = failure.condition.with_opaque_test();
            }
        }

        let has_jumped = self.arrive(first_exit, |exit| matches!(exit, Exit::Break(0) | Exit::Continue(0)));
        if has_jumped {
            self.forget_all(&repeated.changes);
        }

        self.leave_loop(first_exit);
        self.close_item(&item, first_failure, first_exit);
        self.frame.path = self.without_exits(path, first_exit);
        self.frame.has_ended = self.frame.path.is_never();
        match over {
            Some((_, collection)) if repeated.collects && !has_jumped => {
                self.mapped(collection, &item, &result)
            }
            _ => Value::default(),
        }
    }

    /// The size that a loop over a shape is at, unless an outer loop is over that shape too.
    fn any_extent(&mut self, collection: &Value) -> Option<Value> {
        let Kind::Part(Part::Shape(port, 0)) = collection.kind else { return None };
        self.note_use(collection);

        let extent = Value::from(Term::Extent(port, ANY_AXIS));
        if self.frame.open_items.contains(&extent.kind) { None } else { Some(extent) }
    }

    /// The item that a loop over a collection is at.
    pub(super) fn any_item(&mut self, collection: &Value) -> Value {
        let kind = match &collection.kind {
            Kind::Items(inner) => return self.any_item(inner),
            Kind::Term(term, 0) if matches!(**term, Term::Attribute(_)) => {
                term.attribute().map_or(Kind::Unknown, |name| Kind::Term(Term::Each(name.clone()).into(), 0))
            }
            Kind::Part(Part::Nodes) => Kind::Part(Part::Node),
            Kind::Part(Part::Ports(side)) => Kind::Part(Part::Port(Port { side: *side, index: None })),
            Kind::Part(Part::Names(side)) => Kind::Part(Part::NameOf(Port { side: *side, index: None })),
            _ => {
                self.escape(collection);
                Kind::Unknown
            }
        };

        // One term can't represent the items of two loops.
        let is_taken = kind != Kind::Unknown && self.frame.open_items.contains(&kind);
        if is_taken {
            self.note_use(collection);
        }
        Value { kind: if is_taken { Kind::Unknown } else { kind }, ty: element_type(collection) }
    }

    /// The result of mapping a collection. It is the collection itself if the function returns each item unchanged.
    pub(super) fn mapped(&mut self, collection: &Value, item: &Value, result: &Value) -> Value {
        if item.kind != Kind::Unknown && item.kind == result.kind {
            return collection.clone();
        }
        self.escape(result);
        Value { kind: Kind::Unknown, ty: container_type(result) }
    }

    /// Rewrites the latest conditions on the item that a loop was at as conditions on some item.
    pub(super) fn close_item(&mut self, item: &Value, first_failure: usize, first_exit: usize) {
        if let Kind::Part(Part::Port(port) | Part::NameOf(port)) = item.kind {
            // What follows is reached if no port leaves, which no test of one port can say.
            for (condition, _) in &mut self.frame.exits[first_exit..] {
                let may = self.engine.logic.for_some(condition.may, &|term| term.port() == Some(port));
                *condition = Condition { may, ..condition.with_opaque_test() };
            }
        }

        let Kind::Term(term, _) = &item.kind else { return };
        if let Term::Extent(_, ANY_AXIS) = **term {
            for (condition, _) in &mut self.frame.exits[first_exit..] {
                let may = self.engine.logic.for_some(condition.may, &|other| other == &**term);
                *condition = Condition { may, ..condition.with_opaque_test() };
            }
        }

        let Term::Each(attribute) = &**term else { return };
        let logic = &mut self.engine.logic;
        for failure in &mut self.frame.summary.failures[first_failure..] {
            failure.condition = logic.for_some_item(failure.condition, attribute);
        }
        for (condition, _) in &mut self.frame.exits[first_exit..] {
            *condition = logic.for_some_item(*condition, attribute);
        }
    }

    /// Removes the latest jumps whose target is here, and returns whether there were any.
    fn arrive(&mut self, first_exit: usize, arrives: fn(&Exit) -> bool) -> bool {
        let mut latest = self.frame.exits.split_off(first_exit);
        let before = latest.len();
        latest.retain(|(_, exit)| !arrives(exit));
        let has_arrived = latest.len() < before;
        self.frame.exits.append(&mut latest);
        self.frame.has_ended &= !has_arrived;
        has_arrived
    }

    /// Counts a loop as left by the latest jumps that go further.
    fn leave_loop(&mut self, first_exit: usize) {
        for (_, exit) in &mut self.frame.exits[first_exit..] {
            if let Exit::Break(loops) | Exit::Continue(loops) = exit {
                *loops = loops.saturating_sub(1);
                self.frame.undone_jumps += 1;
            }
        }
    }

    fn forget_all(&mut self, locals: &[Local]) {
        for &local in locals {
            self.forget(local);
        }
    }
}
