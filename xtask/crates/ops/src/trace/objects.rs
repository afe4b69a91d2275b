//! Runs the methods through which a runtime uses an operator's type, and the objects that its code builds.

use std::ops::Range;

use opsheet_engine::{Condition, Kind, Set, Side, Term, Value};

use super::Tracer;
use super::parameters::Caller;
use crate::draft::{Finding, Verdict};
use crate::language::RunMethod;
use crate::registry::Wildcard;

impl Tracer<'_> {
    /// Runs the methods of a registered type: first those that may make its objects, and then those of the objects.
    pub(super) fn object(&mut self, object: &Value, context: Condition) -> bool {
        let methods = self.language.run_methods(object, true);
        self.reached.handlers.extend(methods.iter().map(|method| method.function.id));
        let (on_objects, constructors): (Vec<_>, Vec<_>) =
            methods.into_iter().partition(|method| method.has_receiver);

        let mut instances = Vec::new();
        let mut outcomes = Vec::new();
        for method in constructors {
            let called = self.called(method.function, Caller::Dispatcher);
            let mut summary = self.engine.run(self.language, called);
            let is_instance =
                |value: &Value| value.symbol() == object.symbol() && matches!(value.kind, Kind::Record(_));
            let count_before = instances.len();
            instances.extend(summary.built.extract_if(.., |(_, built)| is_instance(built)));
            if instances.len() == count_before && is_instance(&summary.value) {
                instances.push((Condition::ALWAYS, summary.value.clone()));
            }
            if instances.len() == count_before {
                outcomes.push((method.name, self.add(summary, context, Caller::Runtime)));
            } else {
                self.add(summary, context, Caller::Runtime);
            }
        }

        let mut groups = Vec::new();
        for (condition, instance) in instances {
            let mut methods = self.language.run_methods(&instance, true);
            methods.retain(|method| method.has_receiver);
            groups.push((self.engine.logic.both(context, condition), methods));
        }
        if groups.is_empty() {
            groups.push((context, on_objects));
        }

        let is_only_group = groups.len() == 1;
        let mut refusals = Vec::new();
        for (condition, methods) in groups {
            for method in methods {
                if self.is_for_other_uses(&method.name) {
                    continue;
                }
                let always_fails = self.method(&method, condition, Caller::Dispatcher, &mut refusals);
                outcomes.push((method.name, always_fails && is_only_group));
            }
        }
        self.settle(&outcomes, refusals)
    }

    /// Runs an object's methods, and returns whether they make the operator a stub.
    pub(super) fn methods(&mut self, methods: Vec<RunMethod>, context: Condition, caller: Caller) -> bool {
        let mut outcomes = Vec::new();
        let mut refusals = Vec::new();
        for method in methods {
            if self.is_for_other_uses(&method.name) {
                continue;
            }
            let always_fails = self.method(&method, context, caller, &mut refusals);
            outcomes.push((method.name, always_fails));
        }
        self.settle(&outcomes, refusals)
    }

    /// Returns whether an object's methods make it a stub. `refusals` are the failures of those that always fail.
    ///
    /// Without `run_methods`, nothing says that such a method is called for every node. It may be a default that only a node
    /// with attributes reaches, so its failures become uncertain.
    fn settle(&mut self, outcomes: &[(String, bool)], refusals: Vec<Range<usize>>) -> bool {
        let has_working_method = outcomes.iter().any(|(_, always_fails)| !always_fails);
        if has_working_method && self.request.registry.schema.code.run_methods.is_none() {
            for position in refusals.into_iter().flatten() {
                let failure = &mut self.reached.failures[position];
                failure.condition = failure.condition.with_opaque_test();
            }
        }
        self.is_stub(outcomes)
    }

    /// Runs one method, and returns whether it always fails. If so, the positions of its failures join `refusals`.
    fn method(
        &mut self,
        method: &RunMethod,
        context: Condition,
        caller: Caller,
        refusals: &mut Vec<Range<usize>>,
    ) -> bool {
        let called = self.called(method.function.clone(), caller);
        let mut summary = self.engine.run(self.language, called);
        // Unless the registry says which of a library's methods run, they include its optimiser's. Those lead from any
        // operator to all others.
        if caller == Caller::Operator
            && !summary.built.is_empty()
            && self.request.registry.schema.code.traits.is_none()
            && self.language.definition(method.function.id).0.dependency.is_some()
        {
            summary.built.clear();
        }

        if let Kind::Integer(most) = summary.value.kind
            && caller == Caller::Dispatcher
            && self.request.registry.schema.code.max_inputs.as_ref() == Some(&method.name)
        {
            let (place, _) = self.language.definition(method.function.id);
            let finding = Finding::new(
                format!("takes at most {most} inputs"),
                place.file,
                place.line,
                Verdict::Carrier(crate::Kind::Invariant),
            );
            let has_more =
                self.engine.logic.test(&Term::Count(Side::Input), Set::range(most.checked_add(1), None));
            self.reached
                .stated
                .push((Finding { has_words: false, ..finding }, self.engine.logic.both(context, has_more)));
        }

        let next_caller = if caller == Caller::Dispatcher { Caller::Runtime } else { Caller::Operator };
        let first_failure = self.reached.failures.len();
        let always_fails = self.add(summary, context, next_caller);
        if always_fails {
            refusals.push(first_failure..self.reached.failures.len());
        }
        always_fails
    }

    /// An operator is a stub if one of the registry's `run_methods` always fails. Without that key, all methods must.
    fn is_stub(&self, outcomes: &[(String, bool)]) -> bool {
        let Some(run_methods) = &self.request.registry.schema.code.run_methods else {
            return !outcomes.is_empty() && outcomes.iter().all(|&(_, always_fails)| always_fails);
        };

        let is_listed =
            |name: &str| run_methods.get_ref().iter().any(|pattern| Wildcard::any(pattern.last(), name));
        outcomes.iter().any(|(name, always_fails)| *always_fails && is_listed(name))
    }
}
