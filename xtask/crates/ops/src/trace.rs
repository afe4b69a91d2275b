//! Runs one operator's code as its runtime would: its functions, and then the methods of the objects that they build.

mod arms;
mod incidental;
mod kernels;
mod lookups;
mod messages;
mod objects;
mod parameters;
mod types;

use std::collections::VecDeque;
use std::path::Path;
use std::rc::Rc;

use opsheet_base::Result;
use opsheet_engine::{
    Condition, Engine, Failure, Formula, Function, FunctionId, Kind, Name, Operator, Summary, Term, Usage,
    Value, Word,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::candidate::{Candidate, Registration};
use crate::draft::{Draft, Finding};
use crate::language::{Code, Language};
use crate::read::Request;
use crate::registry::lists;
use crate::standard::StandardOperator;
use crate::{Opsets, Standard};

use parameters::Caller;

/// Nested functions, lists and choices that lead from a registration to the operator's code.
///
/// Limit on operators: the row is marked as incomplete.
const MAX_FACTORIES: usize = 8;

/// Objects that one registration of an operator builds.
///
/// Limit on operators: the row is marked as incomplete.
const MAX_OBJECTS: usize = 2000;

/// An operator, with what its code does.
pub(crate) struct Trace {
    pub(crate) draft: Draft,
    /// Its failures in the order in which they are met, each with the nodes that trigger it.
    pub(crate) failures: Vec<(Finding, Condition)>,
    /// What it does with the node.
    pub(crate) usage: FxHashSet<Usage>,
    /// Whether all of its code was read, so that it does nothing else.
    pub(crate) is_fully_read: bool,
}

pub(crate) struct Tracer<'t> {
    language: &'t mut dyn Language,
    engine: &'t mut Engine,
    request: Request<'t>,
    standard: Option<&'t Standard>,
    /// The failures that each dispatcher has outside its arms for every operator.
    common_failures: FxHashMap<FunctionId, FxHashSet<Failure>>,
    /// The folder of each function that has been asked for.
    folders: FxHashMap<FunctionId, Rc<Path>>,
    /// The present operator's attributes that are an input in no version, each with its default if that never changed.
    own_attributes: Vec<(Name, Option<Word>)>,
    /// The names of the parameters that are seen to hold a node's attributes.
    attribute_parameters: FxHashSet<Name>,
    /// The keys that the runtime adds to those.
    other_keys: FxHashSet<Name>,
    reached: Reached,
}

/// What has been found for the present operator.
#[derive(Default)]
struct Reached {
    failures: Vec<Failure>,
    /// The failures that its dispatchers have outside their arms.
    outside_arms: Vec<(FunctionId, Failure)>,
    /// What the runtime checks for it, from what its methods return.
    stated: Vec<(Finding, Condition)>,
    usage: FxHashSet<Usage>,
    opsets: Option<Opsets>,
    is_incomplete: bool,
    /// The functions that its registrations lead to.
    handlers: Vec<FunctionId>,
    /// The objects whose methods are still to be run.
    waiting: VecDeque<(Condition, Value, Caller)>,
    objects: FxHashSet<Value>,
    /// The nodes that one of its kernels takes, if those state their types.
    kernels: Option<Formula>,
    /// The nodes that one of its kernels takes, including those that the runtime casts first.
    kernels_after_casts: Option<Formula>,
    /// The nodes that the arms of each dispatcher haven't taken so far.
    declined: FxHashMap<FunctionId, Condition>,
}

impl<'t> Tracer<'t> {
    pub(crate) fn new(
        language: &'t mut dyn Language,
        engine: &'t mut Engine,
        request: Request<'t>,
        standard: Option<&'t Standard>,
    ) -> Self {
        Self {
            language,
            engine,
            request,
            standard,
            common_failures: FxHashMap::default(),
            folders: FxHashMap::default(),
            own_attributes: Vec::new(),
            attribute_parameters: FxHashSet::default(),
            other_keys: FxHashSet::default(),
            reached: Reached::default(),
        }
    }

    /// What a dispatcher does for every operator is known only when all have been run.
    pub(crate) fn trace(&mut self, candidates: Vec<Candidate>) -> Result<Vec<Trace>> {
        self.find_attribute_parameters(&candidates);

        let mut operators = Vec::new();
        for Candidate { mut draft, registrations, .. } in candidates {
            let reached = self.reach(&mut draft, &registrations)?;
            operators.push((draft, registrations, reached));
        }

        let mut traces = Vec::with_capacity(operators.len());
        for (draft, registrations, reached) in operators {
            traces.push(self.finish(draft, &registrations, reached));
        }
        Ok(traces)
    }

    /// Turns what an operator's code reached into findings, without the failures that its dispatcher has for every operator.
    fn finish(&mut self, draft: Draft, registrations: &[Registration], mut reached: Reached) -> Trace {
        self.add_failures_outside_arms(&mut reached);

        let mut failures = reached.stated;
        failures.extend(self.findings(reached.failures, &reached.usage, &draft));
        if let Some((kernels, after_casts)) = reached.kernels.zip(reached.kernels_after_casts) {
            self.leave_out_types(&mut failures, kernels);
            self.add_untaken(&mut failures, after_casts, &draft);
        }
        if let Some(failure) = self.guards(registrations, &reached.declined, &draft) {
            failures.push(failure);
        }

        let is_fully_read = !reached.handlers.is_empty() && !draft.is_incomplete;
        Trace { draft, failures, usage: reached.usage, is_fully_read }
    }

    /// Runs all of one operator's registrations.
    fn reach(&mut self, draft: &mut Draft, registrations: &[Registration]) -> Result<Reached> {
        for code in registrations.iter().flat_map(|registration| &registration.code) {
            if let Code::Arm(dispatcher, _) = code {
                self.read_common_failures(dispatcher);
            }
        }

        let standard = self.standard.and_then(|standard| standard.entry_of(draft));
        let attributes = standard.map(StandardOperator::attribute_names).unwrap_or_default();
        let versions = standard.map(|entry| entry.versions.clone()).unwrap_or_default();
        self.engine.start(Some(Operator { name: draft.source_name.as_str().into(), attributes, versions }));
        self.language.start(&draft.source_name);
        self.own_attributes = standard.map(StandardOperator::only_attributes).unwrap_or_default();

        let has_own_code = registrations
            .iter()
            .any(|registration| !registration.is_extension && !registration.code.is_empty());
        let has_types = registrations.iter().any(|registration| !registration.types.is_empty());
        let signatures = match standard {
            Some(entry) if has_types => entry.signatures(),
            _ => Vec::new(),
        };
        draft.types = kernels::types(registrations);

        let mut outcomes = Vec::new();
        for registration in registrations {
            let first_failure = self.reached.failures.len();
            let context = self.context_of(registration, &signatures);
            let always_fails = self.registration(registration, context);

            if registration.variant.is_some() {
                for failure in &mut self.reached.failures[first_failure..] {
                    Rc::make_mut(&mut failure.message).platform.clone_from(&registration.variant);
                }
            }
            if !registration.types.is_empty() {
                let earlier = self.reached.kernels.unwrap_or(Formula::FALSE);
                self.reached.kernels = Some(self.engine.logic.or(earlier, context.may));

                let after_casts = self.context_of(&self.with_casts(registration), &signatures).may;
                let earlier = self.reached.kernels_after_casts.unwrap_or(Formula::FALSE);
                self.reached.kernels_after_casts = Some(self.engine.logic.or(earlier, after_casts));
            }
            if !registration.code.is_empty() && registration.is_extension != has_own_code {
                outcomes.push(always_fails);
            }
        }
        self.language.check()?;

        let reached = std::mem::take(&mut self.reached);
        let is_named_stub = self.note_handlers(&reached.handlers, draft);
        if is_named_stub || !outcomes.is_empty() && outcomes.iter().all(|&always_fails| always_fails) {
            draft.stub.get_or_insert(true);
        }
        draft.opsets = draft.opsets.or(reached.opsets);
        draft.is_incomplete |= reached.is_incomplete;
        Ok(reached)
    }

    /// Runs a registration's code and the objects that it builds, and returns whether it always fails.
    fn registration(&mut self, registration: &Registration, context: Condition) -> bool {
        let mut always_fails = false;
        for code in &registration.code {
            always_fails |= match code {
                Code::Value(value) => self.value(value, context, 0),
                Code::Computed(function) => {
                    let summary = self.engine.run(self.language, function.clone());
                    self.reached.handlers.extend(&summary.callees);
                    self.result_of(summary, context, 0)
                }
                Code::Arm(dispatcher, arm) => self.arm(dispatcher, *arm, context),
            };
        }

        self.reached.objects.clear();
        while let Some((condition, object, caller)) = self.reached.waiting.pop_front() {
            if self.reached.objects.len() == MAX_OBJECTS {
                self.reached.is_incomplete = true;
            } else if self.reached.objects.insert(object.clone()) {
                let methods = self.language.run_methods(&object, false);
                let fails = self.methods(methods, condition, caller);
                always_fails |=
                    fails && condition == context && self.request.registry.schema.code.run_methods.is_some();
            }
        }
        always_fails
    }

    /// Runs what is registered, and returns whether it always fails.
    fn value(&mut self, value: &Value, context: Condition, depth: usize) -> bool {
        match &value.kind {
            _ if depth == MAX_FACTORIES => {
                self.reached.is_incomplete = true;
                false
            }
            Kind::Function(function) => {
                let called = self.called(Function::clone(function), Caller::Dispatcher);
                let summary = self.engine.run(self.language, called);
                let handlers = if function.routine == 0 { &[function.id][..] } else { &summary.callees };
                self.reached.handlers.extend(handlers);
                let gives_code = matches!(summary.value.kind, Kind::Function(_));
                if gives_code {
                    self.result_of(summary, context, depth)
                } else {
                    self.add(summary, context, Caller::Runtime)
                }
            }
            Kind::Choice(cases) => {
                let mut always_fails = true;
                for (condition, case) in cases.iter() {
                    let context = self.engine.logic.both(context, *condition);
                    always_fails &= self.value(case, context, depth + 1);
                }
                always_fails
            }
            Kind::List(items) => {
                let mut always_fails = false;
                for item in items.iter() {
                    always_fails |= self.value(item, context, depth + 1);
                }
                always_fails
            }
            // Code for each version, or for each type.
            Kind::Map(entries) => {
                for entry in entries.iter() {
                    self.value(&entry.value, context.with_opaque_test(), depth + 1);
                }
                false
            }
            Kind::Record(record) if value.symbol().is_none() => {
                for (_, field) in &record.fields {
                    self.value(field, context, depth + 1);
                }
                false
            }
            _ => self.object(value, context),
        }
    }

    /// Records a call whose result is the registered code, and then runs that code.
    fn result_of(&mut self, mut summary: Summary, context: Condition, depth: usize) -> bool {
        let value = std::mem::take(&mut summary.value);
        summary.built.retain(|(_, object)| object.kind != value.kind || object.symbol() != value.symbol());
        self.add(summary, context, Caller::Runtime) || self.value(&value, context, depth + 1)
    }

    /// Records what a call does for some nodes, and returns whether it always fails. `caller` will use what it builds.
    fn add(&mut self, summary: Summary, context: Condition, caller: Caller) -> bool {
        let logic = &mut self.engine.logic;
        for mut failure in summary.failures {
            failure.condition = logic.both(context, failure.condition);
            if !failure.condition.is_never() {
                self.reached.failures.push(failure);
            }
        }

        for (condition, object) in summary.built {
            let condition = logic.both(context, condition);
            let condition = if caller == Caller::Operator { condition.with_opaque_test() } else { condition };
            self.reached.waiting.push_back((condition, object, caller));
        }

        for (condition, call) in &summary.opset_uses {
            // A demand that is made only for some attribute isn't a bound on the operator.
            let is_about_opset = logic.terms(condition.may).iter().all(|term| *term == Term::Opset);
            if condition.must != Formula::FALSE && is_about_opset && caller != Caller::Operator {
                let stated = messages::opsets(self.request.registry, call);
                self.reached.opsets = stated.into_iter().chain(self.reached.opsets).reduce(Opsets::and);
            }
        }

        self.reached.usage.extend(summary.usage);
        self.reached.is_incomplete |= summary.is_incomplete;
        summary.always_fails
    }

    /// Notes the files of the operator's own functions, and returns whether the registry names one of them as a stub.
    fn note_handlers(&mut self, handlers: &[FunctionId], draft: &mut Draft) -> bool {
        let stubs = self.request.registry.schema.code.stubs.as_ref();
        let mut is_stub = false;
        for &handler in handlers {
            is_stub |= lists(stubs, || self.language.path(handler));
            let (_, file) = self.language.definition(handler);
            if !draft.files.contains(&file) {
                draft.files.push(file);
            }
        }
        is_stub
    }
}
