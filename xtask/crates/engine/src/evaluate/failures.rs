//! Records and catches failures, and works out the text of their messages.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Evaluator;
use super::calls::Given;
use super::texts::has_words;
use crate::form::{self, Body, ExprId, Fail, Local, Mark, Op};
use crate::{Cause, Condition, Failure, Kind, Logic, Message, Name, Site, Text, Value};

impl Evaluator<'_> {
    pub(super) fn fail(&mut self, body: &Body, fail: &Fail) {
        let error = fail.error.map(|error| self.expr(body, error)).unwrap_or_default();
        let mut carrier = None;
        if fail.call.is_named
            && !self.frame.has_ended
            && let Some(entry) = self.frontend.roles(fail.call.site, None).carrier
        {
            carrier = Some(self.given(body, &fail.arguments, fail.call).used_by(entry));
        }

        if self.frame.has_ended {
            return;
        }

        self.for_each_case(&error, &mut |evaluator, error| {
            if let Kind::Failed(failures) = &error.kind {
                evaluator.fail_again(failures, fail.is_catchable);
                return Value::default();
            }
            let mut message = evaluator.message_of(error, fail);
            if carrier.is_some() {
                message.carrier.clone_from(&carrier);
            }
            if message.accepted.is_empty()
                && let Some(error) = fail.error
            {
                message.accepted = evaluator.accepted_before(body, error);
            }
            message.ends_chain = evaluator.is_after_chain();
            // A function that gives up without words does so for the reasons that it has caught.
            if message.text.is_none() && evaluator.frame.guard.is_none() {
                let caught = std::mem::take(&mut evaluator.frame.caught);
                if !caught.is_empty() {
                    evaluator.fail_again(&caught, fail.is_catchable);
                }
            }
            let condition = if fail.cause == Cause::Comment { Condition::OPAQUE } else { Condition::ALWAYS };
            evaluator.add_failure(message.into(), condition, fail.is_catchable);
            Value::default()
        });
        self.frame.has_ended = fail.cause != Cause::Comment;
    }

    /// Notes that an operation fails by itself for some nodes.
    pub(super) fn fail_implicitly(&mut self, condition: Condition, site: Site, is_catchable: bool) {
        self.add_failure(Message::new(None, site, Cause::Implicit).into(), condition, is_catchable);
    }

    /// Notes that a lookup fails for the nodes whose key the dictionary lacks.
    pub(super) fn fail_for_key(&mut self, condition: Condition, site: Site, accepted: Vec<Name>) {
        let message = Message { accepted, ..Message::new(None, site, Cause::Implicit) };
        self.add_failure(message.into(), condition, true);
    }

    /// Notes a failure for the tensors that lack a property, such as the rank, that their declared type requires.
    pub(super) fn fail_for_wrong(&mut self, property: &str, condition: Condition, site: Site) {
        let message = Message { classes: vec![property.into()], ..Message::new(None, site, Cause::Implicit) };
        self.add_failure(message.into(), condition, false);
    }

    fn add_failure(
        &mut self,
        message: Rc<Message>,
        condition: Condition,
        is_catchable: bool,
    ) -> Option<&mut Failure> {
        let condition = self.engine.logic.both(self.frame.path, condition);
        if condition.is_never() || self.frame.has_ended {
            return None;
        }

        let guard = self.frame.guard;
        let failure = Failure {
            message,
            condition,
            guard,
            path: None,
            is_catchable,
            is_leaving: false,
            is_tentative: false,
            is_in_arm: false,
            arm_for: None,
            is_on_constants: false,
        };
        self.frame.summary.failures.push(failure);
        self.frame.summary.failures.last_mut()
    }

    pub(super) fn fail_again(&mut self, failures: &[Failure], is_catchable: bool) {
        self.frame.summary.may_fail_unseen |= failures.is_empty();
        for failure in failures {
            // The path mostly just says that one of these failures happened, and may have lost what is sure of that.
            let may = self.engine.logic.and(self.frame.path.may, failure.condition.may);
            let must = self.engine.logic.and(self.frame.path.must, failure.condition.must);
            let condition = Condition { must, may, ..failure.condition };
            if !condition.is_never() {
                self.frame.summary.failures.push(Failure { condition, is_catchable, ..failure.clone() });
            }
        }
    }

    fn message_of(&mut self, error: &Value, fail: &Fail) -> Message {
        let mut message = Message::new(None, fail.call.site, fail.cause);
        if let Kind::Record(record) = &error.kind
            && let Some(carried) = &record.message
        {
            let failures = &mut self.frame.summary.failures;
            let is_same_call =
                |failure: &Failure| failure.is_tentative && failure.message.carrier == carried.carrier;
            if let Some(position) = failures.iter().rposition(is_same_call) {
                message = Message::clone(&failures.remove(position).message);
            } else {
                message = Message::clone(carried);
            }
            message.cause = fail.cause;
        } else {
            message.text = words_of(error);
            message.site = message.text.as_ref().and_then(|text| text.origin).unwrap_or(message.site);
        }

        message.classes = error.symbol().map(|symbol| self.frontend.type_names(symbol)).unwrap_or_default();
        let variant = error.variant().and_then(|path| path.rsplit('.').next());
        message.classes.splice(..0, variant.map(Name::from));
        message.classes.extend(fail.class.clone());
        message
    }

    /// The message of a call that the registry names. It counts even if it isn't seen to be raised.
    pub(super) fn carried(&mut self, entry: usize, given: &Given) -> Rc<Message> {
        let text = joined(given.values());
        let Some(test) = given.values().find(|value| matches!(value.kind, Kind::Test(_))) else {
            return self.tentatively(text, given, entry);
        };

        // One that is given a test is a check.
        let message = Rc::new(Message { carrier: Some(given.used_by(entry)), ..message_at(text, given) });
        let holds = self.truth(test);
        let fails = holds.opposite();
        self.add_failure(Rc::clone(&message), fails, true);
        message
    }

    fn tentatively(&mut self, text: Option<Text>, given: &Given, entry: usize) -> Rc<Message> {
        let message = Message { carrier: Some(given.used_by(entry)), ..message_at(text, given) };
        let message = Rc::new(message);
        if let Some(failure) = self.add_failure(Rc::clone(&message), Condition::OPAQUE, true) {
            failure.is_tentative = true;
        }
        message
    }

    /// The message that a new object has if it is used as an error.
    pub(super) fn message_of_record(
        &mut self,
        body: &Body,
        record: &form::Record,
        given: &Given,
        carrier: Option<usize>,
    ) -> Option<Rc<Message>> {
        if carrier.is_none() && record.text.is_none() && record.fallback_text.is_none() {
            return None;
        }

        let mut written = |expr: Option<ExprId>| words_of(&self.expr(body, expr?));
        let text =
            written(record.text).or_else(|| joined(given.values())).or_else(|| written(record.fallback_text));
        Some(match carrier {
            Some(entry) => self.tentatively(text, given, entry),
            None => message_at(text, given).into(),
        })
    }

    /// Evaluates [`Expr::Try`](form::Expr::Try): the failures that it catches become a case of its value.
    pub(super) fn attempt(&mut self, body: &Body, inner: ExprId, classes: &[Name]) -> Value {
        let path = self.frame.path;
        let first_failure = self.frame.summary.failures.len();
        let first_exit = self.frame.exits.len();
        let failed_unseen_before = std::mem::take(&mut self.frame.summary.may_fail_unseen);
        let value = self.expr(body, inner);
        let may_fail_unseen =
            std::mem::replace(&mut self.frame.summary.may_fail_unseen, failed_unseen_before);

        let is_caught = |failure: &mut Failure| {
            let error_classes = &failure.message.classes;
            let is_of_class =
                error_classes.is_empty() || error_classes.iter().any(|class| classes.contains(class));
            failure.is_catchable && !failure.is_leaving && (classes.is_empty() || is_of_class)
        };

        let first_failure = first_failure.min(self.frame.summary.failures.len());
        let caught: Vec<_> = self.frame.summary.failures.extract_if(first_failure.., is_caught).collect();
        if caught.is_empty() && !may_fail_unseen {
            return value;
        }

        self.frame.caught.extend(caught.iter().filter(|failure| failure.message.text.is_some()).cloned());
        let mut fails = if may_fail_unseen { Condition::OPAQUE } else { Condition::NEVER };
        for failure in &caught {
            fails = self.logic().either(fails, failure.condition);
        }

        if std::mem::take(&mut self.frame.has_ended) {
            self.frame.path = self.logic().both(path, fails);
            if self.frame.exits.len() == first_exit {
                self.frame.path = path;
            }
            return Value::failed(caught);
        }
        let works = fails.opposite();
        self.join(vec![(works, value), (fails, Value::failed(caught))])
    }

    pub(super) fn marked(&mut self, body: &Body, mark: &Mark, inner: ExprId) -> Value {
        let first_failure = self.frame.summary.failures.len();
        let first_built = self.frame.summary.built.len();
        let first_exit = self.frame.exits.len();
        let failed_unseen_before = self.frame.summary.may_fail_unseen;
        let ran_unseen_before = std::mem::take(&mut self.frame.summary.runs_unseen);
        let tries = self.frame.tries;
        self.frame.tries += usize::from(matches!(mark, Mark::Throwing));
        let value = self.expr(body, inner);
        self.frame.tries = tries;
        let summary = &mut self.frame.summary;
        summary.may_fail_unseen |= summary.runs_unseen && matches!(mark, Mark::Throwing);
        summary.runs_unseen |= ran_unseen_before;

        let always_fails = self.frame.has_ended && self.frame.exits.len() == first_exit;
        if always_fails && let Mark::Fallback(caught) = mark {
            self.report_failed_fallback(*caught, first_failure);
        }

        let summary = &mut self.frame.summary;
        if let Mark::Leaving | Mark::Fatal = mark {
            self.frame.has_left_unseen |= summary.may_fail_unseen && matches!(mark, Mark::Leaving);
            summary.may_fail_unseen = failed_unseen_before;
        }

        for failure in summary.failures.iter_mut().skip(first_failure) {
            match mark {
                Mark::Stated(kind) if failure.message.stated.is_none() => {
                    Rc::make_mut(&mut failure.message).stated = Some(*kind);
                }
                Mark::Platform(name) if failure.message.platform.is_none() => {
                    Rc::make_mut(&mut failure.message).platform = Some(name.clone());
                }
                Mark::Fatal => failure.is_catchable &= failure.is_leaving,
                Mark::Leaving => failure.is_leaving = true,
                _ => {}
            }
        }

        if let Mark::Hidden = mark {
            summary.failures.truncate(first_failure);
            summary.built.truncate(first_built);
            self.frame.has_escaped |= always_fails;
        }
        value
    }

    /// Reports the failures that were caught in a variable after all, because the fallback for them always fails too.
    fn report_failed_fallback(&mut self, caught: Local, first_failure: usize) {
        let mut fallback_failures = self.frame.summary.failures.split_off(first_failure);
        self.frame.has_ended = false;
        self.operation(&Op::Report, vec![self.frame.locals[caught.0].clone()], Site(0));
        self.frame.has_ended = true;

        // The fallback's failure replaces the caught ones that have no text.
        let failures = &mut self.frame.summary.failures;
        let is_replaced =
            |failure: &mut Failure| failure.message.text.is_none() && !fallback_failures.is_empty();
        let replaced: Vec<_> = failures.extract_if(first_failure.., is_replaced).collect();
        if let [lookup] = &replaced[..]
            && let [only] = &mut fallback_failures[..]
            && only.message.accepted.is_empty()
        {
            Rc::make_mut(&mut only.message).accepted.clone_from(&lookup.message.accepted);
        }
        failures.extend(fallback_failures);
    }

    /// Moves the failures of a helper such as `require(ok, "...")` to its call, since that shows what is checked.
    pub(super) fn move_to_caller(&mut self, first_failure: usize, given: &Given) {
        let failures = &mut self.frame.summary.failures[first_failure..];
        let is_direct = |failure: &Failure| failure.depth() <= 1 && failure.message.cause != Cause::Implicit;
        let is_guard = given.has_test && failures.iter().filter(|failure| is_direct(failure)).count() == 1;

        for failure in failures.iter_mut().filter(|failure| failure.message.cause != Cause::Comment) {
            let text = failure.message.text.clone();
            let quoted = text.as_ref().and_then(|text| longest_quoted(&given.literals, text));
            if quoted.is_none() && !(is_guard && is_direct(failure)) {
                continue;
            }

            failure.guard = None;
            let message = Rc::make_mut(&mut failure.message);
            message.site = quoted.and_then(|(literal, _)| literal.origin).unwrap_or(given.call.site);
            if let Some((literal, start)) = quoted
                && let Some(text) = &mut message.text
                && given.has_test
                && literal.text.contains(' ')
                && text.text[..start].ends_with(": ")
            {
                text.text = text.text[start..].into();
            }
        }
    }
}

/// One failure for each message, with the shortest way to it. A recursive call adds only the places that its caller lacks.
pub(super) fn merged(logic: &mut Logic, mut failures: Vec<Failure>, recursive: Vec<Failure>) -> Vec<Failure> {
    if !recursive.is_empty() {
        let sites: FxHashSet<_> = failures.iter().map(|failure| failure.message.site).collect();
        for inner in recursive {
            if !sites.contains(&inner.message.site) {
                failures.push(inner);
            } else if inner.message.text.as_ref().is_some_and(|text| !text.is_exact) {
                // The inner text has a placeholder where the outer one has the first value of a counter.
                for outer in &mut failures {
                    if outer.message.site == inner.message.site {
                        outer.message = Rc::clone(&inner.message);
                    }
                }
            }
        }
    }

    if failures.len() < 2 {
        return failures;
    }

    let mut positions = FxHashMap::default();
    let mut distinct: Vec<Failure> = Vec::new();
    for failure in failures {
        let key =
            (Rc::clone(&failure.message), failure.is_catchable, failure.is_tentative, failure.is_in_arm);
        match positions.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(distinct.len());
                distinct.push(failure);
            }
            Entry::Occupied(entry) => {
                let first = &mut distinct[*entry.get()];
                first.condition = logic.either(first.condition, failure.condition);
                first.is_on_constants &= failure.is_on_constants;
                if first.arm_for != failure.arm_for {
                    first.arm_for = None;
                }
                if failure.depth() < first.depth() {
                    first.path = failure.path;
                }
            }
        }
    }
    distinct
}

/// A message at the longest text among the arguments, or else at the call.
fn message_at(text: Option<Text>, given: &Given) -> Message {
    let texts =
        given.values().filter_map(|value| if let Kind::Text(text) = &value.kind { Some(text) } else { None });
    let origin = texts.max_by_key(|text| text.text.len()).and_then(|text| text.origin);
    Message::new(text, origin.unwrap_or(given.call.site), Cause::Error)
}

/// The longest of the caller's literals that appears in a message, and its offset there.
fn longest_quoted<'t>(literals: &'t [Text], message: &Text) -> Option<(&'t Text, usize)> {
    let quoted = literals.iter().filter_map(|literal| Some((literal, start_of(literal, message)?)));
    quoted.max_by_key(|(literal, _)| literal.text.len())
}

/// Where a message quotes a text that its caller wrote. The caller's may have been filled in since.
fn start_of(literal: &Text, message: &Text) -> Option<usize> {
    let before_placeholders = literal.text.split(['%', '{']).next()?;
    if before_placeholders.len() > 1 { message.text.find(before_placeholders) } else { None }
}

/// What a value says as an error, if that has words.
pub(super) fn words_of(error: &Value) -> Option<Text> {
    let text = match &error.kind {
        Kind::Text(text) => Some(text.clone()),
        Kind::Record(record) => match &record.message {
            Some(message) => message.text.clone(),
            None => joined(record.fields.iter().map(|(_, value)| value)),
        },
        // Parts that were meant to be joined, and have a stray comma.
        Kind::List(parts) => {
            let parts: Option<Vec<_>> = parts.iter().map(Value::printed).collect();
            parts.map(|parts| Text { text: parts.join(" ").into(), is_exact: false, origin: None })
        }
        Kind::Choice(cases) => cases.iter().rev().find_map(|(_, case)| words_of(case)),
        _ => None,
    }?;
    if has_words(&text.text) { Some(text) } else { None }
}

/// Whether a value is unknown or else one word, as a node's name is that falls back on "unnamed".
fn is_fallback_name(value: &Value) -> bool {
    let Kind::Choice(cases) = &value.kind else { return false };
    let has_unknown = cases.iter().any(|(_, case)| case.kind == Kind::Unknown);
    let has_word = cases.iter().any(|(_, case)| case.exact_text().is_some_and(|text| !text.contains(' ')));
    cases.len() == 2 && has_unknown && has_word
}

/// The texts among some values as one.
fn joined<'v>(values: impl Iterator<Item = &'v Value>) -> Option<Text> {
    let is_text = |value: &&Value| !matches!(value.kind, Kind::List(_)) && !is_fallback_name(value);
    let mut texts: Vec<_> = values.filter(is_text).filter_map(words_of).collect();
    // A reason often repeats the name that is passed beside it.
    if matches!(&texts[..], [name, reason] if reason.text.contains(&*name.text)) {
        texts.remove(0);
    }

    let origin = texts.iter().max_by_key(|text| text.text.len())?.origin;
    let parts: Vec<_> = texts.iter().map(|text| &*text.text).collect();
    Some(Text { text: parts.join(": ").into(), is_exact: texts.iter().all(|text| text.is_exact), origin })
}
