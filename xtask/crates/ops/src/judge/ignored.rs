//! The attributes and inputs that the standard has, and that an operator's code never uses.

use std::collections::BTreeSet;

use opsheet_base::Wildcard;
use opsheet_engine::{Condition, Logic, Port, Set, Side, Term, Usage, Word};
use rustc_hash::FxHashSet;

use super::valid::Specification;
use crate::draft::{Draft, Finding, Verdict};
use crate::standard::signature::Arity;
use crate::standard::values::Fact;
use crate::trace::Trace;
use crate::{Kind, Opsets, Registry};

/// What only earlier opsets have is left out, since models that old are rare.
const FIRST_OPSET: u32 = 11;

/// How the runtime as a whole reads nodes.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// Whether its way of reading attributes is understood. If it isn't, all would seem unused.
    reads_attributes: bool,
    refuses_unread: bool,
}

impl Habits {
    pub(super) fn of(traces: &[Trace], registry: &Registry) -> Self {
        Self {
            reads_attributes: reads_attributes(traces),
            refuses_unread: registry.schema.code.refuses_unread_attributes,
        }
    }
}

pub(crate) fn reads_attributes(traces: &[Trace]) -> bool {
    let mut usage = traces.iter().flat_map(|trace| trace.usage.iter().flatten());
    usage.any(|usage| matches!(usage, Usage::ReadsAttribute(_)))
}

pub(super) fn findings(
    logic: &mut Logic,
    specification: &Specification<'_>,
    draft: &Draft,
    usage: &FxHashSet<Usage>,
    failures: &[(Finding, Condition)],
    habits: Habits,
) -> Vec<(Finding, Condition)> {
    let tested: BTreeSet<_> =
        failures.iter().flat_map(|(_, condition)| BTreeSet::clone(&logic.terms(condition.must))).collect();
    let is_recent = |opsets: Opsets| {
        opsets.max.is_none_or(|last| last >= FIRST_OPSET) || draft.domain.as_deref() == Some("ai.onnx.ml")
    };
    let versions = || specification.versions.iter().rev().filter(|version| is_recent(version.opsets));
    let is_harmless = |name: &str| {
        specification.table(Fact::Harmless, name).is_some() || Wildcard::any(&draft.handled, name)
    };
    let (file, line) = draft.place.clone().unwrap_or_default();
    let finding = |text: String, ignored: Option<&str>| {
        let mut finding = Finding::new(text, file.clone(), line, Verdict::Carrier(Kind::Limitation));
        finding.traced.message.ignored = ignored.map(str::to_owned);
        finding.has_words = ignored.is_some();
        finding
    };

    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let is_known = habits.reads_attributes && !usage.contains(&Usage::UsesAttributes);
    for attribute in
        versions().flat_map(|version| &version.attributes).filter(|own| is_known && seen.insert(own.name))
    {
        let name = attribute.name;
        let term = Term::Attribute(name.into());
        let is_read = usage.contains(&Usage::ReadsAttribute(name.into()));
        if usage.contains(&Usage::UsesAttribute(name.into())) || tested.contains(&term) {
            continue;
        }
        if habits.refuses_unread && !is_read {
            let is_set = logic.test(&term, Set::of([Word::Absent]).complement());
            found.push((finding(format!("the attribute `{name}` is never read"), None), is_set));
        } else if !is_harmless(name) {
            let differs = match specification.table(Fact::Neutral, name) {
                Some(neutral) => logic.test(&Term::Any(name.into(), neutral.complement()), Set::truth()),
                None => logic.test(
                    &term,
                    Set::of(attribute.default.clone().into_iter().chain([Word::Absent])).complement(),
                ),
            };
            found.push((finding(format!("the attribute `{name}` is ignored"), Some(name)), differs));
        }
    }

    let is_known = usage.contains(&Usage::UsesInput(0)) && !usage.contains(&Usage::UsesInputs);
    for (index, input) in
        versions().take(1).flat_map(|version| version.inputs.iter().enumerate()).filter(|_| is_known)
    {
        let term = Term::Present(Port::input(index));
        let is_given = logic.test(&term, Set::truth());
        let is_refused = failures.iter().any(|(_, condition)| {
            let terms = logic.terms(condition.may);
            let is_about_presence = terms
                .iter()
                .all(|own| matches!(own, Term::Present(_) | Term::Count(Side::Input) | Term::Opset));
            let counted =
                logic.atom(&Term::Count(Side::Input), Set::range(i64::try_from(index + 1).ok(), None));
            let given = logic.and(is_given.must, counted);
            is_about_presence && !terms.is_empty() && logic.implies(given, condition.may)
        });
        // Code that looks at the first input alone may only be a check, and leave the required ones to its caller.
        let uses_later = usage.iter().any(|usage| matches!(usage, Usage::UsesInput(later) if *later > index));
        if (input.arity == Arity::Optional || input.arity == Arity::Single && uses_later)
            && !usage.contains(&Usage::UsesInput(index))
            && !is_refused
            && !is_harmless(input.name)
        {
            found.push((
                finding(format!("the input `{}` is ignored", input.name), Some(input.name)),
                is_given,
            ));
        }
    }
    found
}
