//! Compares the conditions of an operator's failures with the standard. That shows which failures a valid node can
//! trigger, which types and opsets work, and what the page should say.

mod added;
mod defaults;
mod ignored;
mod namesakes;
mod restated;
mod tied;
mod types;
mod variants;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use opsheet_engine::{Condition, Cube, Engine, Formula, Logic, OperatorNames, Set, Term, Word};

use crate::condition::Case;
use crate::draft::{Draft, Finding};
use crate::language::Language;
use crate::read::{Detail, Request};
use crate::registry::ModelFormat;
use crate::sentence::{self, Facts};
use crate::specification::{self, Specification};
use crate::standard::values::{self, Table};
use crate::trace::Trace;
use crate::wording::{Classifier, Evidence};
use crate::{Kind, Opsets, Standard};
pub(crate) use ignored::reads_attributes;
use variants::is_for_other_variants;

pub(crate) fn drafts(
    engine: &mut Engine,
    language: &mut dyn Language,
    traces: Vec<Trace>,
    request: Request<'_>,
    standard: Option<&Standard>,
    runtime_types: Option<&[String]>,
) -> Vec<Draft> {
    let attribute_handling = ignored::AttributeHandling::of(&traces, request.registry);
    let mut classifier = Classifier::new(request.registry);
    let runtime_types =
        runtime_types.map(|names| Set::of(names.iter().map(|name| Word::Text(name.as_str().into()))));
    let variants: Vec<_> =
        request.registry.schema.variant.iter().map(|variant| variant.get_ref().name.as_str()).collect();
    let table = match request.registry.model_format() {
        Some(ModelFormat::Onnx) => Some(&*values::ONNX),
        Some(ModelFormat::Torch) => Some(&*values::TORCH),
        Some(ModelFormat::Tflite) | None => None,
    };

    let mut drafts = Vec::with_capacity(traces.len());
    for Trace { mut draft, mut failures, usage, is_fully_read } in traces {
        let mut entry = standard.and_then(|standard| standard.entry_of(&draft));
        if entry.is_some() && request.detail != Detail::Verdicts && namesakes::is_extension(engine, &failures)
        {
            entry = None;
        }
        let specification = Specification::new(entry, &draft);
        for (_, condition) in &mut failures {
            *condition = if request.registry.schema.code.fills_defaults {
                defaults::filled(&mut engine.logic, &specification, *condition)
            } else {
                defaults::parsed(&mut engine.logic, &specification, &usage, *condition)
            };
        }

        let is_stub = draft.stub == Some(true);
        if !is_stub && is_fully_read {
            let logic = &mut engine.logic;
            for (_, condition) in &mut failures {
                *condition = added::allowing_for(logic, &specification, &usage, *condition);
            }
            failures.extend(ignored::findings(
                logic,
                &specification,
                &draft,
                &usage,
                &failures,
                attribute_handling,
            ));
        }

        let mut judge = Judge {
            logic: &mut engine.logic,
            names: &engine.names,
            language,
            specification: &specification,
            table,
            runtime_types: runtime_types.as_ref(),
            earlier_failures: Vec::new(),
            all_failures: Vec::new(),
            refused: BTreeMap::new(),
            detail: request.detail,
            has_kernels: draft.types.is_some(),
            variants: &variants,
            narrower_variants: Vec::new(),
            refusing_variants: Vec::new(),
        };
        if !is_stub {
            judge.set_types_and_opsets(&mut draft, &failures);
        }
        judge.add_findings(&mut draft, failures, &mut classifier);
        drafts.push(draft);
    }
    drafts
}

struct Judge<'j> {
    logic: &'j mut Logic,
    names: &'j OperatorNames,
    language: &'j mut dyn Language,
    specification: &'j Specification<'j>,
    /// The valid values in the format of the runtime's models.
    table: Option<&'j Table>,
    runtime_types: Option<&'j Set>,
    /// The nodes that each earlier failure surely refuses, with the terms that it tests.
    earlier_failures: Vec<(Formula, Rc<BTreeSet<Term>>)>,
    /// The nodes that each of the operator's failures surely refuses, with the terms that it tests.
    all_failures: Vec<(Formula, Rc<BTreeSet<Term>>)>,
    /// The values of each term that some failure always refuses.
    refused: BTreeMap<Term, Set>,
    /// Whether the operator's registrations state its types.
    has_kernels: bool,
    /// The names of the runtime's variants, which are then the platforms of messages.
    variants: &'j [&'j str],
    /// The variants that lack some of the operator's types.
    narrower_variants: Vec<&'j str>,
    /// The variants that refuse all of its nodes.
    refusing_variants: Vec<&'j str>,
    detail: Detail,
}

impl Judge<'_> {
    fn set_types_and_opsets(&mut self, draft: &mut Draft, failures: &[(Finding, Condition)]) {
        let common_failures = self.of_variant(failures, None);
        self.note_refused(&common_failures);
        if draft.types.is_none() {
            draft.types = self.types_of_variants(failures);
        }
        draft.opsets = self.working_opsets(&common_failures, draft);

        for &variant in self.variants {
            let is_for_variant =
                |finding: &Finding| finding.traced.message.platform.as_deref() == Some(variant);
            if failures.iter().any(|(finding, condition)| is_for_variant(finding) && condition.is_always()) {
                self.refusing_variants.push(variant);
            }
        }
    }

    /// Gives each failure its kind and its sentence, and adds it to the operator unless the registry hides it.
    fn add_findings(
        &mut self,
        draft: &mut Draft,
        failures: Vec<(Finding, Condition)>,
        classifier: &mut Classifier<'_>,
    ) {
        for (mut finding, condition) in failures {
            let (evidence, relevant_nodes) = self.evidence(&finding, condition, draft);
            let Some(kind) = classifier.kind(&mut finding, evidence, draft) else { continue };

            finding.traced.message.kind = kind;
            if self.detail > Detail::Limitations || !matches!(kind, Kind::Validation | Kind::Invariant) {
                self.describe(&mut finding, condition, relevant_nodes, draft);
            }
            draft.findings.push(finding);
        }
    }

    /// Records which nodes, and which values of each term, the failures always refuse.
    fn note_refused(&mut self, failures: &[&(Finding, Condition)]) {
        for (_, condition) in failures.iter().filter(|(finding, _)| finding.traced.message.ignored.is_none())
        {
            let terms = self.logic.terms(condition.must);
            let valid = self.specification.valid(self.logic, &terms);
            let passing = self.logic.without(valid, condition.must);
            for term in &*terms {
                let always = self.logic.values(passing, term).complement();
                let known = self.refused.entry(term.clone()).or_default();
                *known = known.or(&always);
            }
            self.all_failures.push((condition.must, terms));
        }
    }

    /// What a failure's condition shows, and the nodes for which it is to be described.
    fn evidence(&mut self, finding: &Finding, condition: Condition, draft: &Draft) -> (Evidence, Formula) {
        let sure_terms = self.logic.terms(condition.must);
        let mut terms = self.logic.terms(condition.may);
        if !sure_terms.is_subset(&terms) {
            Rc::make_mut(&mut terms).extend(sure_terms.iter().cloned());
        }
        let valid = self.specification.valid(self.logic, &terms);
        let loaded = self.loaded(valid, &terms);
        let arriving = self.past_earlier_failures(loaded, &terms);

        let message = &finding.traced.message;
        if !sure_terms.is_empty() && message.ignored.is_none() && message.platform.is_none() {
            self.earlier_failures.push((condition.must, sure_terms));
        }

        if self.logic.and(condition.may, valid) == Formula::FALSE {
            return (Evidence::Shows(Kind::Validation), specification::possible(self.logic, &terms));
        }
        let meeting = self.logic.and(condition.may, arriving);
        let is_refused_anyway = !condition.is_always()
            && message.platform.as_deref().is_some_and(|variant| self.refusing_variants.contains(&variant));
        if meeting == Formula::FALSE
            || is_refused_anyway
            || finding.is_incidental
            || tied::is_implied(self.logic, self.specification, &self.refused, meeting, &terms)
        {
            return (Evidence::Shows(Kind::Invariant), valid);
        }

        let opsets = self.logic.values(meeting, &Term::Opset);
        if draft.opsets.is_some_and(|accepted| accepted.to_set().and(&opsets).is_empty()) {
            return (Evidence::Shows(Kind::Opset), loaded);
        }

        // Without a standard, nothing else says that the list of types is short.
        let is_for_variant = !self.variants.is_empty() && message.platform.is_some();
        let is_narrower =
            message.platform.as_deref().is_some_and(|variant| self.narrower_variants.contains(&variant));
        let is_own_limit = is_narrower || finding.is_declined && self.specification.newest().is_none();
        if message.ignored.is_none()
            && !is_own_limit
            && self.is_about_types(finding, condition, arriving, draft)
            && sentence::is_vague(finding, &draft.name)
        {
            return (Evidence::Shows(Kind::Type), loaded);
        }

        if is_for_variant && self.logic.implies(loaded, condition.must) {
            return (Evidence::Shows(Kind::Limitation), loaded);
        }
        if self.has_kernels && self.is_last_case_of_types(finding, condition, arriving) {
            return (Evidence::Shows(Kind::Type), loaded);
        }
        if !condition.is_exact() && is_for_other_variants(finding.words(), &draft.name) {
            return (Evidence::Shows(Kind::Invariant), loaded);
        }

        let is_decided = self.specification.newest().is_some() && self.logic.implies(meeting, condition.must);
        if !is_decided && self.restates_standard(finding, draft) {
            return (Evidence::Shows(Kind::Validation), loaded);
        }

        if self.specification.newest().is_none()
            && self.table.is_some_and(|table| {
                restated::needs_invalid_word(self.logic, meeting, &draft.name, table)
                    || restated::needs_absent_attribute(self.logic, meeting)
            })
        {
            return (Evidence::Shows(Kind::Validation), loaded);
        }

        // The specification's prose may forbid a combination of what it allows singly.
        let mut cases = self.logic.cubes(condition.must, arriving);
        cases.retain(|case| self.specification.surely_allows(case));
        let is_single = |case: &Cube| case.iter().filter(|(term, _)| *term != Term::Opset).count() <= 1;
        if cases.iter().any(is_single) && self.logic.implies(meeting, condition.must) {
            return (Evidence::Shows(Kind::Limitation), loaded);
        }
        (if cases.is_empty() { Evidence::None } else { Evidence::SeemsValid }, loaded)
    }

    fn restates_standard(&self, finding: &Finding, draft: &Draft) -> bool {
        let is_in_table = |table| {
            restated::accepts_every_value(finding, draft, table)
                || restated::repeats_a_demand(finding, draft, table)
        };
        self.table.or(table_by_name(&draft.name)).is_some_and(is_in_table)
            || restated::accepts_every_layout(finding)
            || restated::refuses_invalid_types(finding, self.specification)
            || restated::accepts_every_type(finding, &draft.name, self.specification)
            || restated::demands_the_only_rank(finding, &draft.name, self.specification)
    }

    /// Gives a finding its condition, its opsets and its sentence, for the nodes that matter.
    fn describe(
        &mut self,
        finding: &mut Finding,
        condition: Condition,
        relevant_nodes: Formula,
        draft: &Draft,
    ) {
        let sure = self.logic.cubes(condition.must, relevant_nodes);
        let unsure_nodes = self.logic.without(relevant_nodes, condition.must);
        let unsure = self.logic.cubes(condition.may, unsure_nodes);

        let meeting = self.logic.and(condition.may, relevant_nodes);
        let opsets = self.logic.values(meeting, &Term::Opset);
        // A lower bound that only reflects when the standard added an attribute isn't worth showing.
        let all_opsets = self.specification.opsets().and(&draft.opsets.map_or_else(Set::all, Opsets::to_set));
        let is_for_some = !all_opsets.without(&opsets).is_empty();
        let is_tested = self.logic.terms(condition.may).contains(&Term::Opset);
        finding.traced.message.opsets = match Opsets::of_set(&opsets) {
            Some(opsets) if is_for_some && (is_tested || opsets.max.is_some()) => Some(opsets),
            _ => None,
        };

        let mut opaque_test = None;
        if !unsure.is_empty()
            && let Some(guard) = condition.opaque
        {
            let source = self.language.source(guard.site, guard.holds);
            if !source.is_empty() {
                opaque_test = Some(source);
            }
        }

        let mut demands = Vec::new();
        if finding.traced.message.ignored.is_none() {
            let is_exact = unsure.is_empty();
            let cases = if is_exact {
                self.simplest_cases(condition.must, relevant_nodes, &sure)
            } else {
                self.logic.cubes(condition.may, relevant_nodes)
            };
            let is_own_test =
                finding.guard.is_none_or(|site| condition.opaque.is_some_and(|test| test.site == site));
            let demand = finding.declined_demand().unwrap_or_default().to_owned();
            let mut facts = Facts {
                demand: &demand,
                opaque_test: if is_own_test { opaque_test.as_deref() } else { None },
                logic: self.logic,
                specification: self.specification,
                name: &draft.name,
                names: self.names,
                relevant_nodes,
                refused: &self.refused,
                failures: &self.all_failures,
                cases: &cases,
                is_exact,
            };
            finding.traced.message.sentence = sentence::of(finding, &mut facts);
            if self.detail == Detail::Verdicts {
                demands.extend(sure.iter().map(|case| sentence::demand(&mut facts, case)));
            }
        }

        let mut any_of: Vec<_> = sure.into_iter().map(|cube| Case::new(cube, false)).collect();
        for (case, demand) in any_of.iter_mut().zip(demands) {
            case.accepted = demand;
        }
        any_of.extend(unsure.into_iter().map(|cube| Case::new(cube, true)));
        finding.traced.message.condition = Some(crate::Condition { any_of, opaque_test });
    }

    /// Simplifies the cases for a sentence. One case can replace several if the nodes that it adds are refused by other failures anyway.
    fn simplest_cases(&mut self, refused: Formula, relevant_nodes: Formula, cases: &[Cube]) -> Vec<Cube> {
        if cases.len() < 2 {
            return cases.to_vec();
        }

        let terms = self.logic.terms(refused);
        let mut remaining = relevant_nodes;
        for (taken, _) in self.all_failures.iter().filter(|(_, tested)| tested.is_subset(&terms)) {
            let elsewhere = self.logic.without(*taken, refused);
            remaining = self.logic.without(remaining, elsewhere);
        }

        let simpler = self.logic.cubes(refused, remaining);
        if simpler.len() == 1 { simpler } else { cases.to_vec() }
    }

    /// Narrows some nodes to those whose types the runtime loads.
    fn loaded(&mut self, mut nodes: Formula, terms: &BTreeSet<Term>) -> Formula {
        let Some(types) = self.runtime_types else { return nodes };
        for term in terms {
            if let Term::DataType(_) = term {
                let is_loaded = self.logic.atom(term, types.clone());
                nodes = self.logic.and(nodes, is_loaded);
            }
        }
        nodes
    }

    /// Narrows some nodes to those that no earlier failure on the same terms has refused.
    fn past_earlier_failures(&mut self, mut nodes: Formula, terms: &BTreeSet<Term>) -> Formula {
        for (refused, tested) in &self.earlier_failures {
            if tested.is_subset(terms) {
                nodes = self.logic.without(nodes, *refused);
            }
        }
        nodes
    }

    /// The failures that are common to all variants, together with those of `variant`.
    fn of_variant<'f>(
        &self,
        failures: &'f [(Finding, Condition)],
        variant: Option<&str>,
    ) -> Vec<&'f (Finding, Condition)> {
        let holds = |(finding, _): &&(Finding, Condition)| {
            let platform = finding.traced.message.platform.as_deref();
            self.variants.is_empty() || platform.is_none() || platform == variant
        };
        failures.iter().filter(holds).collect()
    }

    /// The operator's opsets without those for which it always fails.
    fn working_opsets(&mut self, failures: &[&(Finding, Condition)], draft: &Draft) -> Option<Opsets> {
        let mut working = draft.opsets.map_or_else(Set::all, Opsets::to_set);
        let before = working.clone();
        for (_, condition) in failures.iter().filter(|(finding, _)| finding.traced.message.ignored.is_none())
        {
            let terms = self.logic.terms(condition.must);
            if terms.iter().any(|term| {
                matches!(term, Term::Opset | Term::Present(_) | Term::Count(_) | Term::Attribute(_))
            }) {
                let valid = self.specification.valid(self.logic, &terms);
                let passing = self.logic.without(valid, condition.must);
                let refused =
                    self.logic.values(valid, &Term::Opset).without(&self.logic.values(passing, &Term::Opset));
                working = working.without(&refused);
            }
        }

        if working == before {
            draft.opsets
        } else {
            Opsets::of_set(&working.and(&self.specification.opsets())).or(draft.opsets)
        }
    }
}

/// The valid values for an operator whose name shows that it is one of torch's.
fn table_by_name(operator: &str) -> Option<&'static Table> {
    let is_torch = ["aten::", "aten.", "torch."].iter().any(|start| operator.starts_with(start))
        || [".default", ".Scalar", ".Tensor"].iter().any(|overload| operator.contains(overload));
    if is_torch { Some(&values::TORCH) } else { None }
}
