//! Finds the attributes and inputs that the standard has, and that an operator's code never uses.

use std::collections::BTreeSet;

use opsheet_base::Wildcard;
use opsheet_engine::{Condition, Logic, Port, Set, Side, Term, Usage, Word};
use rustc_hash::FxHashSet;

use crate::draft::{Draft, Finding, Verdict};
use crate::specification::Specification;
use crate::standard::signature::{Arity, Parameter, Signature};
use crate::standard::values::Fact;
use crate::trace::Trace;
use crate::{Kind, Registry};

/// Attributes and inputs that only earlier opsets have aren't reported, since models that old are rare.
const FIRST_OPSET: u32 = 11;

/// How the runtime as a whole reads nodes.
#[derive(Clone, Copy)]
pub(super) struct AttributeHandling {
    /// Whether its way of reading attributes is understood. If it isn't, all would seem unused.
    reads_attributes: bool,
    refuses_unread: bool,
}

impl AttributeHandling {
    pub(super) fn of(traces: &[Trace], registry: &Registry) -> Self {
        Self {
            reads_attributes: reads_attributes(traces),
            refuses_unread: registry.schema.code.refuses_unread_attributes,
        }
    }
}

pub(crate) fn reads_attributes(traces: &[Trace]) -> bool {
    let mut usage = traces.iter().filter(|trace| trace.is_fully_read).flat_map(|trace| &trace.usage);
    usage.any(|usage| matches!(usage, Usage::ReadsAttribute(_)))
}

pub(super) fn findings(
    logic: &mut Logic,
    specification: &Specification<'_>,
    draft: &Draft,
    usage: &FxHashSet<Usage>,
    failures: &[(Finding, Condition)],
    handling: AttributeHandling,
) -> Vec<(Finding, Condition)> {
    let search = Search { specification, draft, usage, failures };
    let mut found = search.unused_attributes(logic, handling);
    found.extend(search.unused_inputs(logic));
    found
}

/// What is known of one operator.
struct Search<'s> {
    specification: &'s Specification<'s>,
    draft: &'s Draft,
    usage: &'s FxHashSet<Usage>,
    failures: &'s [(Finding, Condition)],
}

impl Search<'_> {
    fn unused_attributes(&self, logic: &mut Logic, handling: AttributeHandling) -> Vec<(Finding, Condition)> {
        let mut tested = BTreeSet::new();
        for (_, condition) in self.failures {
            tested.extend(logic.terms(condition.must).iter().cloned());
        }

        let mut found = Vec::new();
        if !handling.reads_attributes || self.usage.contains(&Usage::UsesAttributes) {
            return found;
        }

        let mut seen = BTreeSet::new();
        for attribute in self.recent_versions().flat_map(|version| &version.attributes) {
            let name = attribute.name;
            if !seen.insert(name) {
                continue;
            }
            let term = Term::Attribute(name.into());
            if self.usage.contains(&Usage::UsesAttribute(name.into())) || tested.contains(&term) {
                continue;
            }

            let is_read = self.usage.contains(&Usage::ReadsAttribute(name.into()));
            if handling.refuses_unread && !is_read {
                let is_set = logic.test(&term, Set::of([Word::Absent]).complement());
                found.push((self.finding(format!("the attribute `{name}` is never read"), None), is_set));
            } else if !self.is_harmless(name) {
                let has_effect = if let Some(neutral) = self.specification.table(Fact::Neutral, name) {
                    logic.test(&Term::Any(name.into(), neutral.complement()), Set::truth())
                } else {
                    let defaults = Set::of(attribute.default.clone().into_iter().chain([Word::Absent]));
                    logic.test(&term, defaults.complement())
                };
                found.push((
                    self.finding(format!("the attribute `{name}` is ignored"), Some(name)),
                    has_effect,
                ));
            }
        }
        found
    }

    fn unused_inputs(&self, logic: &mut Logic) -> Vec<(Finding, Condition)> {
        let mut found = Vec::new();
        if !self.usage.contains(&Usage::UsesInput(0)) || self.usage.contains(&Usage::UsesInputs) {
            return found;
        }
        let Some(newest) = self.recent_versions().next() else { return found };

        for (index, input) in newest.inputs.iter().enumerate() {
            let is_given = logic.test(&Term::Present(Port::input(index)), Set::truth());
            let is_refused = self.refuses_input(logic, index, is_given);
            if !is_refused && self.is_unused(index, input) && !self.is_harmless(input.name) {
                let text = format!("the input `{}` is ignored", input.name);
                found.push((self.finding(text, Some(input.name)), is_given));
            }
        }
        found
    }

    /// Whether some failure may refuse every node that has the input, just because it is there.
    fn refuses_input(&self, logic: &mut Logic, index: usize, is_given: Condition) -> bool {
        self.failures.iter().any(|(_, condition)| {
            let terms = logic.terms(condition.may);
            let is_about_presence = terms
                .iter()
                .all(|term| matches!(term, Term::Present(_) | Term::Count(Side::Input) | Term::Opset));

            let enough_inputs = Set::range(i64::try_from(index + 1).ok(), None);
            let is_counted = logic.atom(&Term::Count(Side::Input), enough_inputs);
            let has_input = logic.and(is_given.must, is_counted);
            is_about_presence && !terms.is_empty() && logic.implies(has_input, condition.may)
        })
    }

    fn is_unused(&self, index: usize, input: &Parameter<'_>) -> bool {
        if self.usage.contains(&Usage::UsesInput(index)) {
            return false;
        }
        match input.arity {
            Arity::Optional => true,
            // Code that looks at the first input alone may only be a check, and leave the required ones to its caller.
            Arity::Single => {
                self.usage.iter().any(|usage| matches!(usage, Usage::UsesInput(later) if *later > index))
            }
            Arity::Variadic => false,
        }
    }

    /// The versions that models are likely to use, newest first.
    fn recent_versions(&self) -> impl Iterator<Item = &Signature<'_>> {
        // That domain numbers its opsets separately, and they are all low.
        let is_ml_domain = self.draft.domain.as_deref() == Some("ai.onnx.ml");
        let versions = self.specification.versions.iter().rev();
        versions
            .filter(move |version| is_ml_domain || version.opsets.max.is_none_or(|last| last >= FIRST_OPSET))
    }

    fn is_harmless(&self, name: &str) -> bool {
        let is_listed = |fact| self.specification.table(fact, name).is_some();
        is_listed(Fact::Harmless)
            || is_listed(Fact::Shaping) && self.usage.contains(&Usage::UsesOutputShape)
            || Wildcard::any(&self.draft.handled, name)
    }

    fn finding(&self, text: String, ignored: Option<&str>) -> Finding {
        let (file, line) = self.draft.place.clone().unwrap_or_default();
        let mut finding = Finding::new(text, file, line, Verdict::Carrier(Kind::Limitation));
        finding.traced.message.ignored = ignored.map(str::to_owned);
        finding.has_words = ignored.is_some();
        finding
    }
}
