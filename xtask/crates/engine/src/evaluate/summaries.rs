//! Evaluates calls of the program's functions. Each is summarised once for what is known of its arguments, and
//! operators share the summaries.

use std::rc::Rc;

use super::calls::Given;
use super::spellings::is_keyword_for_node;
use super::variables::may_be;
use super::{Evaluator, Exit, Frame, MAX_CALL_DEPTH};
use crate::form::{Body, Parameter, Passing, Routine, SPREAD};
use crate::summary::OpenCall;
use crate::{Condition, Function, FunctionId, Kind, Name, Part, Step, Summary, Value};

/// Different sets of arguments with which one operator calls one function.
///
/// Limit on operators: further arguments count as unknown, and after as many again single words do too. If one is a text or comes from the node, the row is marked as
/// incomplete.
const MAX_READINGS: usize = 256;

/// Nested calls of a recursive function, with different texts or functions as arguments.
///
/// Limit on operators: the row is marked as incomplete.
const MAX_REENTRIES: usize = 12;

impl Evaluator<'_> {
    pub(super) fn constant(&mut self, id: FunctionId) -> Value {
        if let Some(known) = self.engine.constants.get(&id) {
            return known.clone();
        }

        // A constant that is defined by itself is unknown.
        self.engine.constants.insert(id, Value::default());
        let body = match self.frontend.body(id) {
            Some(body) if self.stack.len() < MAX_CALL_DEPTH => body,
            _ => return Value::default(),
        };

        let operator = self.engine.operator.take();
        let observer = self.observer.take();
        let wants_value = std::mem::replace(&mut self.wants_value, true);
        let summary = self.summarise(&body, &Function::new(id));
        self.wants_value = wants_value;
        self.observer = observer;
        self.engine.operator = operator;

        let mut value = summary.value;
        if let Kind::Text(text) = &mut value.kind {
            text.origin = None;
        }

        if summary.is_incomplete {
            self.frame.summary.is_incomplete = true;
            self.engine.constants.remove(&id);
        } else {
            self.engine.constants.insert(id, value.clone());
        }
        value
    }

    pub(super) fn call_function(&mut self, mut function: Function, given: Option<&Given>) -> Value {
        if self.frame.has_ended {
            return Value::default();
        }

        let routine = (function.id, function.routine);
        let is_dispatcher = function.routine == 0 && self.engine.dispatchers.contains(&function.id);
        let open_calls = || self.stack.iter().filter(|open| open.routine == routine);
        let entered = open_calls().count();
        let repeated = open_calls().filter(|open| open.steering.iter().eq(steering(&function))).count();
        let is_too_deep = self.stack.len() >= MAX_CALL_DEPTH || entered >= MAX_REENTRIES;
        self.frame.summary.is_incomplete |= is_too_deep;
        if repeated > 1 {
            self.frame.summary.add_open_recursion(&OpenCall::of(&function));
        }

        let is_followed = repeated < 2 && !is_too_deep && (!is_dispatcher || self.stack.is_empty());
        let body = match self.frontend.body(function.id) {
            Some(body) if is_followed => body,
            _ => return self.skip_call(&function),
        };

        if entered > 0 {
            // A counter would make each level differ.
            for value in function.positional.iter_mut().filter(|value| matches!(value.kind, Kind::Integer(_)))
            {
                *value = Value::default();
            }
        }

        if function.routine == 0 && !self.frame.summary.callees.contains(&function.id) {
            self.frame.summary.callees.push(function.id);
        }
        let is_on_constants = has_only_constants(&function);
        clear_unread_arguments(&body, &mut function);

        let entry = match &function.positional[..] {
            [Value { kind: Kind::Part(Part::Entry(name)), .. }] => Some(name.clone()),
            _ => None,
        };

        let summary = self.summary(&body, function);
        if let Some(name) = entry
            && summary.decodes_attribute
            && matches!(summary.value.kind, Kind::Unknown | Kind::Choice(_))
        {
            // It fails only for a type of attribute that no operator's code goes on to use.
            return self.attribute(&name);
        }
        let first_failure = self.frame.summary.failures.len();
        self.include(&summary, routine, is_on_constants);

        if repeated > 0 && self.stack.last().is_some_and(|open| open.routine == routine) {
            let failures = self.frame.summary.failures.split_off(first_failure);
            self.frame.recursive_failures.extend(failures);
        } else if let Some(given) = given
            && body.is_short()
        {
            self.move_to_caller(first_failure, given);
        }
        summary.value.clone()
    }

    /// The result of a call that isn't followed. The callee may use any of its arguments.
    fn skip_call(&mut self, function: &Function) -> Value {
        self.frame.summary.runs_unseen = true;
        for value in function.values() {
            self.note_use(value);
        }

        let ty = if function.routine == 0 { self.frontend.signature(function.id).result } else { None };
        Value { kind: Kind::Unknown, ty }
    }

    /// The summary of a call, from the cache if possible.
    fn summary(&mut self, body: &Body, mut function: Function) -> Rc<Summary> {
        // A summary that is made for its value leaves out the closures that aren't called.
        let is_searched = self.observer.as_ref().is_some_and(|&(searched, _)| searched == function.id);
        let is_cacheable = !is_searched && self.wants_value == self.engine.operator.is_none();
        if is_cacheable && let Some(known) = self.known_summary(&function) {
            return known;
        }

        // Words often choose a branch, so they are kept for as many readings again.
        for keeps_words in [true, false] {
            let readings =
                self.engine.readings.entry((function.id, function.routine, keeps_words)).or_default();
            *readings += 1;
            if *readings <= MAX_READINGS || self.wants_value {
                break;
            }
            self.generalise(&mut function, keeps_words);
            if let Some(known) = self.known_summary(&function) {
                return known;
            }
        }

        let summary = Rc::new(self.summarise(body, &function));
        if is_cacheable {
            let name = self.engine.operator.as_ref().map(|operator| &*operator.name);
            let is_shared = !summary.name_tests.is_particular
                && summary.open_recursions.is_empty()
                && !summary.is_incomplete
                && name.is_some();
            let cache =
                if is_shared { &mut self.engine.summaries } else { &mut self.engine.operator_summaries };
            if summary.arm.is_none() {
                cache.insert(function, Rc::clone(&summary));
            }
        }
        summary
    }

    fn known_summary(&self, function: &Function) -> Option<Rc<Summary>> {
        let name = self.engine.operator.as_ref().map_or("", |operator| &*operator.name);
        if let Some(shared) = self.engine.summaries.get(function)
            && shared.name_tests.allows(name)
        {
            return Some(Rc::clone(shared));
        }
        self.engine.operator_summaries.get(function).cloned()
    }

    /// Replaces the arguments with unknown values of the same types, so that further calls share one summary.
    fn generalise(&mut self, function: &mut Function, keeps_words: bool) {
        let named = function.named.iter_mut().map(|(_, value)| value);
        for value in function.captured.iter_mut().chain(&mut function.positional).chain(named) {
            let is_word = value.exact_text().is_some_and(|text| !text.contains(' '));
            if !(keeps_words && is_word || matches!(value.kind, Kind::Part(_) | Kind::Type | Kind::Name)) {
                // A text may be the callee's message, and a fact about the node what it checks.
                self.frame.summary.is_incomplete |=
                    matches!(value.kind, Kind::Text(_)) || value.is_about_node();
                let general = value.only_type();
                self.escape(&std::mem::replace(value, general));
            }
        }
    }

    fn summarise(&mut self, body: &Body, function: &Function) -> Summary {
        let routine = &body.routines[function.routine];
        let caller = std::mem::replace(&mut self.frame, Frame::new(body.locals));
        self.stack.push(OpenCall::of(function));
        self.bind(body, routine, function);
        let last = self.expr(body, routine.root);

        let mut results = Vec::new();
        for (condition, exit) in &self.frame.exits {
            if let Exit::Return(value) = exit {
                results.push((*condition, value.clone()));
            }
        }

        if !self.frame.has_ended {
            results.push((self.frame.path, last));
        }
        let has_ended = std::mem::take(&mut self.frame.has_ended);
        self.frame.path = Condition::ALWAYS;
        let value = self.join(results);
        self.frame.has_ended = has_ended;

        if let Some(ended) = self.stack.pop()
            && self.frame.summary.open_recursions.contains(&ended)
            && !self.stack.contains(&ended)
        {
            self.frame.summary.open_recursions.retain(|call| *call != ended);
        }
        self.frame
            .summary
            .touched
            .retain(|container| function.values().any(|value| may_be(value, container)));
        std::mem::replace(&mut self.frame, caller).finish(&mut self.engine.logic, value)
    }

    fn bind(&mut self, body: &Body, routine: &Routine, function: &Function) {
        for (local, value) in routine.captures.iter().zip(&function.captured) {
            self.frame.locals[local.0] = value.clone();
        }

        let mut positional = function.positional.iter();
        for parameter in &routine.parameters {
            let given = match parameter.passing {
                Passing::Position => positional.next().cloned(),
                Passing::Rest if function.is_open => None,
                Passing::Rest => Some(Value::list(positional.by_ref().cloned().collect())),
                Passing::Name => None,
            };

            let named = || function.named.iter().rfind(|(name, _)| *name == parameter.name);
            let value = match (given.or_else(|| named().map(|(_, value)| value.clone())), parameter.default) {
                (Some(value), _) => value,
                (None, Some(default)) if !function.is_open => self.expr(body, default),
                (None, None) if function.is_open && is_keyword_for_node(parameter) => Part::Node.into(),
                (None, _) => self.spread_argument(body, parameter, function).unwrap_or_default(),
            };
            self.frame.locals[parameter.local.0] = value;
        }

        let is_bound = |name: &Name| routine.parameters.iter().any(|parameter| parameter.name == *name);
        let named = function.named.iter().filter(|(name, _)| !is_bound(name)).map(|(_, value)| value);
        for unbound in positional.chain(named) {
            self.escape(unbound);
        }
    }

    /// What a parameter gets from the one dictionary that is spread in a call.
    fn spread_argument(&mut self, body: &Body, parameter: &Parameter, function: &Function) -> Option<Value> {
        let mut spread = function.named.iter().filter(|(name, _)| &**name == SPREAD);
        let (_, dictionary) = spread.next()?;
        if spread.next().is_some() {
            return None;
        }
        let (value, is_missing) = self.spread(dictionary, &parameter.name)?;
        let Some(default) = parameter.default else { return Some(value) };
        let default = self.expr(body, default);
        Some(self.or_absent(value, is_missing, default))
    }

    /// Makes what a call does a part of what the present function does.
    fn include(&mut self, summary: &Summary, routine: (FunctionId, usize), is_on_constants: bool) {
        let path = self.frame.path;
        self.spend(summary.failures.len() / 4);
        for failure in &summary.failures {
            let condition = self.logic().both(path, failure.condition);
            if condition.is_never() {
                continue;
            }

            let mut failure = crate::Failure {
                condition,
                is_on_constants: failure.is_on_constants || is_on_constants && failure.condition.is_unknown(),
                guard: failure.guard.or(self.frame.guard),
                is_leaving: false,
                ..failure.clone()
            };

            if routine.1 == 0 {
                let depth = failure.depth() + 1;
                failure.path = Some(Step { function: routine.0, next: failure.path, depth }.into());
            }
            self.frame.summary.failures.push(failure);
        }

        for (condition, object) in &summary.built {
            let condition = self.logic().both(path, *condition);
            if !condition.is_never() {
                self.add_built(condition, object);
            }
        }

        for (condition, call) in &summary.opset_uses {
            let stated = (self.logic().both(path, *condition), Rc::clone(call));
            if !self.frame.summary.opset_uses.contains(&stated) {
                self.frame.summary.opset_uses.push(stated);
            }
        }

        for container in &summary.touched {
            self.touch(container, None);
        }

        let caller = &mut self.frame.summary;
        caller.usage.extend(summary.usage.iter().cloned());
        caller.is_incomplete |= summary.is_incomplete;
        caller.may_fail_unseen |= summary.may_fail_unseen;
        caller.runs_unseen |= summary.runs_unseen;
        caller.name_tests.include(&summary.name_tests);
        for call in &summary.open_recursions {
            caller.add_open_recursion(call);
        }
        if summary.arm.is_some() {
            caller.arm.clone_from(&summary.arm);
            caller.declined = summary.declined;
        }

        if self.stack.is_empty() {
            caller.callees.extend(&summary.callees);
        }
        self.frame.has_ended |= summary.always_fails;
    }
}

impl OpenCall {
    fn of(function: &Function) -> Self {
        Self { routine: (function.id, function.routine), steering: steering(function).cloned().collect() }
    }
}

/// The arguments that tell one step of a recursion from another.
fn steering(function: &Function) -> impl Iterator<Item = &Value> {
    function.values().filter(|value| {
        value.exact_text().is_some()
            || matches!(&value.kind, Kind::Function(callback) if callback.values().next().is_none())
    })
}

/// Whether all arguments of a call are constants, and one is from elsewhere, so that the tests on it can't be decided. A
/// sentence is no such constant, since it may be the callee's message.
fn has_only_constants(function: &Function) -> bool {
    let is_foreign = |value: &Value| matches!(value.kind, Kind::Foreign(_));
    let is_constant = |value: &Value| match &value.kind {
        Kind::Integer(_) | Kind::Float(_) | Kind::Foreign(_) | Kind::None(_) | Kind::Type => true,
        Kind::Text(text) => text.is_exact && !text.text.contains(' '),
        _ => false,
    };

    !function.is_open && function.values().any(is_foreign) && function.values().all(is_constant)
}

/// Makes the arguments that the callee never reads unknown, so that calls that differ only in those share a summary.
fn clear_unread_arguments(body: &Body, function: &mut Function) {
    let parameters = &body.routines[function.routine].parameters;
    let positional = parameters.iter().take_while(|parameter| parameter.passing == Passing::Position);
    for (parameter, value) in positional.zip(&mut function.positional) {
        if !body.is_read[parameter.local.0] {
            *value = Value::default();
        }
    }
}
