//! Runs an operator's arm of a dispatcher, and tells its failures from those that the dispatcher has for every operator.

use opsheet_engine::{Condition, Failure, FunctionId, Kind, Operator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::parameters::Caller;
use super::{Reached, Tracer};
use crate::candidate::Registration;
use crate::draft::{Draft, Finding, Verdict};
use crate::language::{Code, Dispatcher};

impl Tracer<'_> {
    pub(super) fn read_common_failures(&mut self, Dispatcher { function: dispatcher, .. }: &Dispatcher) {
        if !self.common_failures.contains_key(&dispatcher.id) {
            self.engine.start(Some(Operator::named("no operator".into())));
            let called = self.called(dispatcher.clone(), Caller::Dispatcher);
            let failures = self.engine.run(self.language, called).failures;
            self.common_failures.insert(dispatcher.id, failures.into_iter().map(identity).collect());
        }
    }

    pub(super) fn arm(
        &mut self,
        Dispatcher { function: dispatcher, has_node }: &Dispatcher,
        arm: usize,
        mut context: Condition,
    ) -> bool {
        self.engine.focus = Some(arm);
        let called =
            self.called(dispatcher.clone(), if *has_node { Caller::Runtime } else { Caller::Dispatcher });
        let mut summary = self.engine.run(self.language, called);
        self.engine.focus = None;

        // An earlier arm takes the nodes that pass its guard.
        let earlier = self.reached.declined.get(&dispatcher.id).copied().unwrap_or(Condition::ALWAYS);
        if !earlier.is_never() {
            context = self.engine.logic.both(context, earlier);
        }
        let declined = self.engine.logic.both(earlier, summary.declined.unwrap_or(Condition::NEVER));
        self.reached.declined.insert(dispatcher.id, declined);

        let outside: Vec<_> = summary.failures.extract_if(.., |failure| !failure.is_in_arm).collect();
        let identities: FxHashSet<_> = outside.iter().cloned().map(identity).collect();
        self.common_failures.entry(dispatcher.id).or_default().retain(|failure| identities.contains(failure));
        self.reached.outside_arms.extend(outside.into_iter().map(|failure| (dispatcher.id, failure)));

        // The dispatcher may turn an operator away before its arm.
        summary.value = Value::default();
        if let Some(arm) = summary.arm.take() {
            summary.always_fails = arm.always_fails;
            if matches!(arm.value.kind, Kind::Function(_)) {
                summary.value = arm.value;
            }
        }

        self.reached.handlers.extend(&summary.callees);
        self.result_of(summary, context, 0)
    }

    /// Puts first the failures outside an operator's arms that not every operator has.
    pub(super) fn add_failures_outside_arms(&self, reached: &mut Reached) {
        reached.outside_arms.retain(|(dispatcher, failure)| {
            !self.common_failures[dispatcher].contains(&identity(failure.clone()))
        });
        reached.failures.splice(..0, reached.outside_arms.drain(..).map(|(_, failure)| failure));
    }

    /// The limit of an operator all of whose arms have a guard.
    pub(super) fn guards(
        &mut self,
        registrations: &[Registration],
        declined: &FxHashMap<FunctionId, Condition>,
        draft: &Draft,
    ) -> Option<(Finding, Condition)> {
        let originals = registrations.iter().filter(|registration| !registration.is_extension);
        let guards: Vec<_> =
            originals.map(|registration| registration.guard.as_deref()).collect::<Option<_>>()?;
        let Some(Code::Arm(dispatcher, _)) = registrations.first()?.code.first() else { return None };
        let (file, line) = draft.place.clone()?;

        let text = format!("only when {}", guards.join(", or "));
        let finding = Finding::new(text, file, line, Verdict::Carrier(crate::Kind::Limitation));
        let condition = self.without_domain(*declined.get(&dispatcher.function.id)?, draft);
        if condition.is_never() {
            return None;
        }
        Some((Finding { has_words: false, ..finding }, condition))
    }
}

/// Keeps only what identifies a failure outside a dispatcher's arms. The path to it may depend on the arm.
fn identity(failure: Failure) -> Failure {
    let mut identity = failure;
    identity.condition = Condition::ALWAYS;
    identity.guard = None;
    identity.path = None;
    identity
}
