//! Works out which nodes a kernel takes, from the element types that it is registered for.

use opsheet_engine::{Condition, DATA_TYPES, Formula, Port, Set, Side, Term};

use super::Tracer;
use crate::Kind;
use crate::candidate::Registration;
use crate::draft::{Draft, Finding, Verdict};
use crate::standard::signature::{Arity, Parameter, Signature};

/// All types that some registration names.
pub(super) fn types(registrations: &[Registration]) -> Option<Vec<String>> {
    let is_named = |name: &&str| {
        registrations
            .iter()
            .flat_map(|registration| registration.types.values())
            .any(|types| types.contains(*name))
    };
    let names: Vec<_> =
        DATA_TYPES.iter().map(|&(name, ..)| name).filter(is_named).map(str::to_owned).collect();
    if names.is_empty() { None } else { Some(names) }
}

impl Tracer<'_> {
    /// The nodes that a registration is for. `signatures` say which inputs and outputs its type constraints are about.
    pub(super) fn context_of(
        &mut self,
        registration: &Registration,
        signatures: &[Signature<'_>],
    ) -> Condition {
        let opsets = registration.opsets.map_or_else(Set::all, crate::Opsets::to_set);
        if signatures.is_empty() {
            return self.engine.logic.test(&Term::Opset, opsets);
        }

        let mut taken = Formula::FALSE;
        for signature in signatures {
            let mut nodes = self.engine.logic.atom(&Term::Opset, opsets.and(&signature.opsets.to_set()));
            for (constraint, names) in registration.types.iter().filter(|(_, names)| !names.is_empty()) {
                let Some((port, arity)) = constrained(signature, constraint) else { continue };
                let types = names
                    .iter()
                    .fold(Set::default(), |types, name| types.or(&self.engine.types.loaded_as(name)));

                let logic = &mut self.engine.logic;
                let mut fits = logic.atom(&Term::DataType(port), types);
                if arity == Arity::Optional {
                    let is_absent = logic.atom(&Term::Present(port), Set::truth().complement());
                    fits = logic.or(fits, is_absent);
                }
                nodes = logic.and(nodes, fits);
            }
            taken = self.engine.logic.or(taken, nodes);
        }
        Condition::exact(taken)
    }

    /// A registration without code, which also has the types that the runtime casts to its own.
    pub(super) fn with_casts(&self, registration: &Registration) -> Registration {
        let mut types = registration.types.clone();
        for (from, to) in &self.request.registry.schema.types.cast {
            for names in types.values_mut().filter(|names| names.contains(to.0)) {
                names.insert(from.0.into());
            }
        }
        Registration { types, opsets: registration.opsets, ..Registration::default() }
    }

    /// Drops the types from the condition of a failure that all kernels have alike.
    pub(super) fn leave_out_types(&mut self, failures: &mut [(Finding, Condition)], kernels: Formula) {
        let logic = &mut self.engine.logic;
        let of_kernels = logic.terms(kernels);
        for term in of_kernels.iter().filter(|term| matches!(term, Term::DataType(_))) {
            for formula in
                failures.iter_mut().flat_map(|(_, condition)| [&mut condition.must, &mut condition.may])
            {
                let simpler = logic.for_some(*formula, &|other| other == term);
                if logic.and(simpler, kernels) == logic.and(*formula, kernels) {
                    *formula = simpler;
                }
            }
        }

        for (_, condition) in failures.iter_mut() {
            condition.may = logic.or(condition.may, condition.must);
        }
    }

    /// Adds the failure of a node that no kernel takes.
    pub(super) fn add_untaken(
        &mut self,
        failures: &mut Vec<(Finding, Condition)>,
        kernels: Formula,
        draft: &Draft,
    ) {
        let logic = &mut self.engine.logic;
        let opsets = logic.for_some(kernels, &|term| *term != Term::Opset);
        let untaken = logic.without(opsets, kernels);
        if untaken != Formula::FALSE
            && let Some((file, line)) = draft.place.clone()
        {
            let finding = Finding::new(
                "no kernel takes these types".to_owned(),
                file,
                line,
                Verdict::Stated(Kind::Type),
            );
            failures.insert(0, (Finding { has_words: false, ..finding }, Condition::exact(untaken)));
        }
    }
}

/// The port that represents a type constraint. A runtime may name the constraint after a parameter.
fn constrained(signature: &Signature<'_>, constraint: &str) -> Option<(Port, Arity)> {
    let ports = [Side::Input, Side::Output].into_iter().flat_map(|side| {
        signature.side(side).iter().enumerate().map(move |(index, parameter)| (side, index, parameter))
    });
    let is_named =
        |parameter: &Parameter<'_>| parameter.type_name == constraint || parameter.name == constraint;
    let best = ports
        .filter(|(.., parameter)| is_named(parameter))
        .min_by_key(|(.., parameter)| parameter.arity == Arity::Optional);
    best.map(|(side, index, parameter)| (Port { side, index: Some(index) }, parameter.arity))
}
