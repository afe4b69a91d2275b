//! What the conditions of an operator's failures show: which of them a valid node can meet, which types and opsets are
//! left, and what the page should say.

mod added;
mod defaults;
mod ignored;
mod restated;
pub(crate) mod valid;
mod variants;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use opsheet_engine::{
    Condition, Cube, DATA_TYPES, Engine, Formula, Logic, Name, Port, Set, Term, Word, data_type_named,
};
use rustc_hash::FxHashSet;

use crate::condition::Case;
use crate::draft::{Draft, Finding};
use crate::language::Language;
use crate::read::{Detail, Request};
use crate::registry::ModelFormat;
use crate::sentence::{self, Facts};
use crate::standard::values::{self, Table};
use crate::trace::Trace;
use crate::wording::{Classifier, Evidence};
use crate::{Kind, Opsets, Standard};
pub(crate) use ignored::reads_attributes;
use valid::Specification;
use variants::is_for_other_variants;

pub(crate) fn drafts(
    engine: &mut Engine,
    language: &mut dyn Language,
    traces: Vec<Trace>,
    request: Request<'_>,
    standard: Option<&Standard>,
    runtime_types: Option<&[String]>,
) -> Vec<Draft> {
    let habits = ignored::Habits::of(&traces, request.registry);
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
    let each = traces.into_iter().map(|Trace { mut draft, mut failures, usage }| {
        let entry = standard.and_then(|standard| standard.entry_of(&draft));
        let specification = Specification::new(entry, &draft);
        for (_, condition) in failures.iter_mut().filter(|_| request.registry.schema.code.fills_defaults) {
            *condition = defaults::filled(&mut engine.logic, &specification, *condition);
        }

        let mut judge = Judge {
            logic: &mut engine.logic,
            names: &engine.names,
            language,
            specification: &specification,
            table,
            runtime_types: runtime_types.as_ref(),
            earlier: Vec::new(),
            all: Vec::new(),
            refused: BTreeMap::new(),
            detail: request.detail,
            has_kernels: draft.types.is_some(),
            variants: &variants,
            narrower: Vec::new(),
        };

        if draft.stub != Some(true) {
            if let Some(usage) = usage {
                for (_, condition) in &mut failures {
                    *condition = added::allowing_for(judge.logic, &specification, &usage, *condition);
                }
                failures.extend(ignored::findings(
                    judge.logic,
                    &specification,
                    &draft,
                    &usage,
                    &failures,
                    habits,
                ));
            }

            let general = judge.of_variant(&failures, None);
            judge.note_refused(&general);
            draft.types = draft.types.take().or_else(|| judge.types_of_variants(&failures));
            draft.opsets = judge.working_opsets(&general, &draft);
        }
        for (mut finding, condition) in failures {
            let (evidence, matters) = judge.evidence(&finding, condition, &draft);
            let Some(kind) = classifier.kind(&finding, evidence, &draft) else { continue };
            finding.traced.message.kind = kind;
            if request.detail > Detail::Limitations || !matches!(kind, Kind::Validation | Kind::Invariant) {
                judge.describe(&mut finding, condition, matters, &draft);
            }
            draft.findings.push(finding);
        }
        draft
    });
    each.collect()
}

struct Judge<'j> {
    logic: &'j mut Logic,
    names: &'j FxHashSet<Name>,
    language: &'j mut dyn Language,
    specification: &'j Specification<'j>,
    /// The valid values in the format of the runtime's models.
    table: Option<&'j Table>,
    runtime_types: Option<&'j Set>,
    /// The nodes that each earlier failure surely takes, with the terms that say so.
    earlier: Vec<(Formula, Rc<BTreeSet<Term>>)>,
    /// The same for all failures.
    all: Vec<(Formula, Rc<BTreeSet<Term>>)>,
    /// The values of each term that some failure always takes.
    refused: BTreeMap<Term, Set>,
    /// Whether the operator's registrations state its types.
    has_kernels: bool,
    /// The names of the runtime's variants, which are then the platforms of messages.
    variants: &'j [&'j str],
    /// Those that lack some of the operator's types.
    narrower: Vec<&'j str>,
    detail: Detail,
}

impl Judge<'_> {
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
            self.all.push((condition.must, terms));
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
            self.earlier.push((condition.must, sure_terms));
        }
        if self.logic.and(condition.may, valid) == Formula::FALSE {
            return (Evidence::Shows(Kind::Validation), valid::possible(self.logic, &terms));
        }
        let meeting = self.logic.and(condition.may, arriving);
        if meeting == Formula::FALSE {
            return (Evidence::Shows(Kind::Invariant), valid);
        }

        let opsets = self.logic.values(meeting, &Term::Opset);
        if draft.opsets.is_some_and(|own| own.to_set().and(&opsets).is_empty()) {
            return (Evidence::Shows(Kind::Opset), loaded);
        }
        // Without a standard, nothing else says that the list of types is short.
        let is_for_variant = !self.variants.is_empty() && message.platform.is_some();
        let is_narrower = message.platform.as_deref().is_some_and(|variant| self.narrower.contains(&variant));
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
        self.table.is_some_and(|table| restated::accepts_every_value(finding, draft, table))
            || restated::demands_the_only_rank(finding, &draft.name, self.specification)
    }

    /// Gives a finding its condition, its opsets and its sentence, for the nodes that matter.
    fn describe(&mut self, finding: &mut Finding, condition: Condition, matters: Formula, draft: &Draft) {
        let sure = self.logic.cubes(condition.must, matters);
        let unsure_nodes = self.logic.without(matters, condition.must);
        let unsure = self.logic.cubes(condition.may, unsure_nodes);

        let meeting = self.logic.and(condition.may, matters);
        let opsets = self.logic.values(meeting, &Term::Opset);
        // That an attribute is new in some opset goes without saying.
        let all_opsets = self.specification.opsets().and(&draft.opsets.map_or_else(Set::all, Opsets::to_set));
        let is_for_some = !all_opsets.without(&opsets).is_empty();
        let is_tested = self.logic.terms(condition.may).contains(&Term::Opset);
        finding.traced.message.opsets =
            Opsets::of_set(&opsets).filter(|own| is_for_some && (is_tested || own.max.is_some()));

        let mut demands = Vec::new();
        if finding.traced.message.ignored.is_none() {
            let is_exact = unsure.is_empty();
            let cases = if is_exact {
                self.simplest_cases(condition.must, matters, &sure)
            } else {
                self.logic.cubes(condition.may, matters)
            };
            let demand = finding.expanded.clone().filter(|_| finding.is_declined).unwrap_or_default();
            let mut facts = Facts {
                demand: &demand,
                logic: self.logic,
                specification: self.specification,
                name: &draft.name,
                names: self.names,
                matters,
                refused: &self.refused,
                cases: &cases,
                is_exact,
            };
            finding.traced.message.sentence = sentence::of(finding, &mut facts);
            if self.detail == Detail::Verdicts {
                demands.extend(sure.iter().map(|case| sentence::demand(&mut facts, case)));
            }
        }
        let guard = condition.opaque.filter(|_| !unsure.is_empty());
        let opaque_test = guard
            .map(|guard| self.language.source(guard.site, guard.holds))
            .filter(|source| !source.is_empty());
        let mut any_of: Vec<_> = sure.into_iter().map(|cube| Case::new(cube, false)).collect();
        for (case, demand) in any_of.iter_mut().zip(demands) {
            case.accepted = demand;
        }
        any_of.extend(unsure.into_iter().map(|cube| Case::new(cube, true)));
        finding.traced.message.condition = Some(crate::Condition { any_of, opaque_test });
    }

    /// The cases for a sentence. One case may do for several, if it takes in only nodes that other failures refuse anyway.
    fn simplest_cases(&mut self, refused: Formula, matters: Formula, cases: &[Cube]) -> Vec<Cube> {
        if cases.len() < 2 {
            return cases.to_vec();
        }

        let terms = self.logic.terms(refused);
        let mut left = matters;
        for (taken, _) in self.all.iter().filter(|(_, tested)| tested.is_subset(&terms)) {
            let elsewhere = self.logic.without(*taken, refused);
            left = self.logic.without(left, elsewhere);
        }
        let simpler = self.logic.cubes(refused, left);
        if simpler.len() == 1 { simpler } else { cases.to_vec() }
    }

    /// Those of some nodes whose types the runtime has.
    fn loaded(&mut self, mut nodes: Formula, terms: &BTreeSet<Term>) -> Formula {
        for (types, term) in
            self.runtime_types.iter().flat_map(|&types| terms.iter().map(move |term| (types, term)))
        {
            if let Term::DataType(_) = term {
                let is_loaded = self.logic.atom(term, types.clone());
                nodes = self.logic.and(nodes, is_loaded);
            }
        }
        nodes
    }

    fn past_earlier_failures(&mut self, nodes: Formula, terms: &BTreeSet<Term>) -> Formula {
        let related = self.earlier.iter().filter(|(_, own)| own.is_subset(terms));
        related.fold(nodes, |left, (taken, _)| self.logic.without(left, *taken))
    }

    /// Whether a message, if it is vague, tells a reader nothing that the lists of types don't.
    fn is_about_types(
        &mut self,
        finding: &Finding,
        condition: Condition,
        matters: Formula,
        draft: &Draft,
    ) -> bool {
        let is_own = |(term, _): &(Term, Set)| self.specification.is_listed_type(term);
        let has_type = draft.types.is_some()
            && self.logic.terms(condition.may).iter().any(|term| matches!(term, Term::DataType(_)));
        if has_type && self.logic.cubes(condition.may, matters).iter().all(|case| case.iter().any(is_own)) {
            return true;
        }

        let words = finding.words().to_lowercase();
        let is_unknown = self.logic.and(condition.must, matters) == Formula::FALSE;
        is_unknown
            && self.specification.newest().is_some()
            && (words.contains("type") || words.contains("combination"))
    }

    /// Whether a message is for the types that are left when code has tried those of the kernels, in a way that isn't modelled.
    fn is_last_case_of_types(&mut self, finding: &Finding, condition: Condition, matters: Formula) -> bool {
        let words = finding.words().to_lowercase();
        let is_about_elements =
            ["type", "element size", "bit size", "sizeof"].iter().any(|word| words.contains(word));
        let terms = self.logic.terms(condition.may);

        is_about_elements
            && finding.traced.message.accepted.iter().all(|value| data_type_named(value).is_none())
            && terms.iter().all(|term| term.attribute().is_none())
            && self.logic.and(condition.must, matters) == Formula::FALSE
    }

    /// The failures of all variants, and those of one.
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

    /// The types that any variant takes.
    fn types_of_variants(&mut self, failures: &[(Finding, Condition)]) -> Option<Vec<String>> {
        if self.variants.is_empty() {
            return self.types(&self.of_variant(failures, None));
        }

        let each = self
            .variants
            .iter()
            .map(|&variant| (variant, self.types(&self.of_variant(failures, Some(variant)))));
        let each: Vec<_> = each.collect();
        let mut all = Vec::new();
        for name in each.iter().flat_map(|(_, types)| types.iter().flatten()) {
            if !all.contains(name) {
                all.push(name.clone());
            }
        }

        let lacking =
            each.iter().filter(|(_, types)| types.as_ref().is_some_and(|types| types.len() < all.len()));
        self.narrower = lacking.map(|&(variant, _)| variant).collect();
        Some(all).filter(|all| !all.is_empty())
    }

    /// The types with which some valid node gets past the failures, if one of those depends on a type.
    fn types(&mut self, failures: &[&(Finding, Condition)]) -> Option<Vec<String>> {
        let own = Term::DataType(self.specification.typed_port());
        let is_own = |term: &Term| self.specification.is_listed_type(term);

        let mut terms = BTreeSet::from([own.clone()]);
        let mut refused = Formula::FALSE;
        for (_, condition) in failures {
            let tested = self.logic.terms(condition.may);
            if tested.iter().any(is_own) {
                // A choice by type alone is taken to be reached, even after a test that isn't modelled.
                let is_choice =
                    tested.iter().all(|term| matches!(term, Term::DataType(_) | Term::Present(_)))
                        && self.logic.values(condition.may, &own).has_unlisted()
                        && condition.opaque.is_none();
                let taken = if is_choice { condition.may } else { condition.must };
                terms.extend(self.logic.terms(taken).iter().cloned());
                refused = self.logic.or(refused, taken);
            }
        }
        if !self.logic.terms(refused).iter().any(is_own) {
            return None;
        }

        let valid = self.specification.valid(self.logic, &terms);
        let loaded = self.loaded(valid, &terms);
        let mut working = self.logic.without(loaded, refused);
        // They are the types for attributes that are left at their defaults.
        for term in terms.iter().filter(|term| matches!(term, Term::Attribute(_))) {
            let is_absent = self.logic.atom(term, Set::of([Word::Absent]));
            working = Some(self.logic.and(working, is_absent))
                .filter(|&nodes| nodes != Formula::FALSE)
                .unwrap_or(working);
        }
        let types = self.logic.values(working, &own);
        let names = DATA_TYPES
            .iter()
            .map(|&(name, ..)| name)
            .filter(|&name| types.contains(&Word::Text(name.into())));
        let others = types
            .listed()
            .iter()
            .filter_map(|word| if let Word::Text(name) = word { Some(&**name) } else { None });
        let names = names.chain(others.filter(|name| data_type_named(name).is_none())).map(str::to_owned);
        // Code that only refuses some types says nothing of the others.
        let refuses_rest = self.logic.values(refused, &own).has_unlisted();
        Some(names.collect::<Vec<_>>())
            .filter(|names| refuses_rest && !names.is_empty() && !types.has_unlisted())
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

impl Specification<'_> {
    fn opsets(&self) -> Set {
        let each = self.versions.iter().map(|version| version.opsets.to_set());
        each.reduce(|earlier, own| earlier.or(&own)).unwrap_or_else(|| Set::range(Some(1), None))
    }

    /// Whether a term is the type of the [`typed_port`](Self::typed_port), or of one that must have the same.
    fn is_listed_type(&self, term: &Term) -> bool {
        let Term::DataType(port) = term else { return false };
        self.have_same_type(self.typed_port(), *port)
    }

    /// The input whose types are shown as the operator's.
    fn typed_port(&self) -> Port {
        let inputs = self.newest().map_or(&[][..], |signature| &signature.inputs);
        Port::input(inputs.iter().position(|input| input.types().count() > 1).unwrap_or(0))
    }
}
