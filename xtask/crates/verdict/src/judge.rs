//! Compares a model's nodes with a runtime's limits, and gives the verdict.

mod checks;
mod findings;
mod rows;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use opsheet_base::Wildcard;
use opsheet_base::text::count;
use opsheet_engine::{Port, Side, Term};
use opsheet_models::{Graph, ONNX_DOMAIN, Use};
use opsheet_ops::Opsets;
use opsheet_ops::internal::{Limits, ModelFormat, OperatorLimits};

use crate::facts::Facts;
use crate::partitions::{self, Placement};
use crate::step::{Runs, Step};
use crate::value::Value;
use crate::verdict::{Fallback, Finding, Outcome, Outside, Verdict};
use findings::{Entry, Findings, Kind};
use rows::Rows;

/// A runtime that is ready to judge models.
pub struct Judge {
    name: String,
    limits: Limits,
    rows: Rows,
}

/// The nodes that ask for one operator at one opset.
struct Nodes<'n> {
    used: &'n Use,
    times: u64,
    /// The nodes themselves, which are read only from ONNX.
    steps: Vec<&'n Step<'n>>,
}

/// The doubt about a node for which there is no kernel, as it follows "depends on".
const AS_FUNCTION: &str = "whether it runs as the function of other operators that the standard defines";

impl Judge {
    /// `name` is what its verdicts call it.
    pub fn new(name: String, limits: Limits) -> Self {
        Self { name, rows: Rows::new(&limits.operators), limits }
    }

    /// Returns a judge for each of a runtime's variants, or a single one if it has none.
    pub fn for_variants(name: String, limits: Limits) -> Vec<Self> {
        if limits.variants.is_empty() {
            return vec![Self::new(name, limits)];
        }

        let mut judges = Vec::new();
        for variant in &limits.variants {
            let mut narrowed = limits.clone();
            for operator in &mut narrowed.operators {
                operator.checks.retain_mut(|check| {
                    let named = check.platform.take_if(|platform| limits.variants.contains(platform));
                    named.is_none_or(|named| named == *variant)
                });
            }
            judges.push(Self::new(format!("{name} ({variant})"), narrowed));
        }
        judges
    }

    /// What its verdicts call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is for models of this kind: it names their format, or has one of the operators.
    pub fn applies_to(&self, graph: &Graph) -> bool {
        self.limits.format == Some(ModelFormat::Onnx) && !graph.opsets.is_empty()
            || graph.uses.keys().any(|used| !self.rows(used).is_empty())
    }

    /// Gives the verdict on a graph. `steps` are its nodes if it is ONNX, and otherwise empty.
    pub fn judge(&self, graph: &Graph, steps: &[Step<'_>]) -> Verdict {
        let mut by_use = HashMap::<_, Vec<_>>::new();
        for step in steps {
            let remaining = by_use.entry(&step.operator.used).or_default();
            if !self.is_removed(step) {
                remaining.push(step);
            }
        }

        let mut verdict = Verdict {
            runtime: self.name.clone(),
            release: self.limits.release.clone(),
            ..Verdict::default()
        };

        let mut findings = Findings::default();
        let mut remedies = BTreeMap::new();
        let mut refused = HashSet::new();
        for (used, &times) in &graph.uses {
            let nodes = match by_use.remove(used) {
                Some(steps) if steps.is_empty() => continue,
                Some(steps) if self.limits.falls_back => Nodes { used, times: steps.len() as u64, steps },
                steps => Nodes { used, times, steps: steps.unwrap_or_default() },
            };
            let rows = self.rows(used);
            let fitting: Vec<_> =
                rows.iter().copied().filter(|row| !row.is_stub && supports_opset(row, used.opset)).collect();

            if !fitting.is_empty() {
                for doubt in build_doubts(&fitting, used, &mut verdict) {
                    nodes.add_for_all(&mut findings, Entry::new(Kind::Unchecked, doubt));
                }
                let refused_steps = self.judge_nodes(&nodes, &fitting, &mut findings);
                refused.extend(refused_steps.into_iter().map(std::ptr::from_ref));
                continue;
            }

            if nodes.steps.first().is_some_and(|step| self.expands(step)) && self.loads_opset(used) {
                let reason = "the runtime has no kernel for this operator".into();
                let finding = Finding { reason, ..Finding::default() };
                nodes.add_for_all(
                    &mut findings,
                    Entry::new(Kind::Refused, finding).with_doubt(Some(AS_FUNCTION)),
                );
                continue;
            }

            refused.extend(nodes.steps.iter().copied().map(std::ptr::from_ref));
            let mut refusal = missing_operator(used, &rows, &mut verdict);
            if refusal.found.is_some() {
                let remedy = remedies.entry(&used.domain).or_insert_with(|| self.opset_remedy(graph, used));
                refusal.remedy.clone_from(remedy);
            }
            let doubt = self.may_be_skipped(&nodes.steps);
            nodes.add_for_all(&mut findings, Entry::new(Kind::Refused, refusal).with_doubt(doubt));
        }
        self.add_functions(graph, &mut findings);

        findings.finish(&mut verdict);
        if self.limits.falls_back && !steps.is_empty() {
            self.add_fallback(steps, &refused, &mut verdict);
        }
        verdict.notes = self.notes(graph, &verdict);
        verdict
    }

    fn rows(&self, used: &Use) -> Vec<&OperatorLimits> {
        self.rows.find(&self.limits.operators, used)
    }

    /// Whether the loader removes a node, or computes it before a provider is asked.
    fn is_removed(&self, step: &Step<'_>) -> bool {
        let facts = Facts { step, folds: self.limits.folds };
        self.limits.removes.iter().any(|name| name == step.operator_name())
            || self.limits.falls_back && facts.is_folded()
    }

    fn expands(&self, step: &Step<'_>) -> bool {
        step.is_function()
            && self.limits.expands.iter().any(|glob| Wildcard::new(glob).matches(step.operator_name()))
    }

    /// Whether the runtime has any operator for this domain and opset.
    fn loads_opset(&self, used: &Use) -> bool {
        let is_alike =
            |row: &&OperatorLimits| row.domain.as_ref().is_none_or(|domain| *domain == used.domain);
        self.limits.operators.iter().filter(is_alike).any(|row| supports_opset(row, used.opset))
    }

    fn add_fallback<'n>(
        &self,
        steps: &[Step<'n>],
        refused: &HashSet<*const Step<'n>>,
        verdict: &mut Verdict,
    ) {
        let placement = |step: &Step<'n>| {
            if self.is_removed(step) {
                Placement::Removed
            } else if refused.contains(&std::ptr::from_ref(step)) {
                Placement::FallsBack
            } else {
                Placement::Taken
            }
        };
        let placements: Vec<_> = steps.iter().map(placement).collect();
        let count = |wanted| placements.iter().filter(|&&placement| placement == wanted).count();

        let on_cpu = count(Placement::FallsBack);
        let taken = count(Placement::Taken);
        verdict.fallback = Some(Fallback {
            nodes: on_cpu + taken,
            on_cpu,
            partitions: partitions::count(steps, &placements),
        });

        if verdict.outcome == Outcome::Refused && taken > 0 {
            verdict.outcome = Outcome::Partial;
        }
    }

    /// Returns why the runtime may never load some nodes, if that holds for all of them.
    fn may_be_skipped(&self, steps: &[&Step<'_>]) -> Option<&'static str> {
        let is_skipped = |step: &&Step<'_>| match step.runs {
            Runs::Always => false,
            Runs::IfKept => self.limits.skips_unused_nodes,
            Runs::IfTaken => self.limits.skips_branches,
        };
        if steps.iter().all(is_skipped) { steps.first()?.runs.doubt() } else { None }
    }

    /// The nodes in local functions are judged, but an operator's code doesn't show whether the loader gets to them.
    fn add_functions(&self, graph: &Graph, findings: &mut Findings) {
        let Some(first) = graph.functions.first() else { return };
        let is_operator = |function: &String| {
            let (domain, name) = function.rsplit_once("::").unwrap_or_default();
            !self.rows(&Use { domain: domain.into(), name: name.into(), opset: None }).is_empty()
        };

        let doubt = match self.limits.local_functions {
            Some(true) => return,
            Some(false) if graph.functions.iter().any(is_operator) => {
                Some("whether it has an operator for each")
            }
            Some(false) => None,
            None => Some("whether the runtime inlines them"),
        };

        let finding = Finding {
            operator: first.clone(),
            count: graph.functions.len() as u64,
            reason: format!("the model calls {}", count(graph.functions.len(), "local function")),
            remedy: Some("inline them with `onnx.inliner.inline_local_functions`".into()),
            ..Finding::default()
        };
        findings.add(Entry::new(Kind::Refused, finding).with_doubt(doubt));
    }

    /// Adds the findings for some nodes, and returns the nodes that are refused.
    fn judge_nodes<'n>(
        &self,
        nodes: &Nodes<'n>,
        rows: &[&OperatorLimits],
        findings: &mut Findings,
    ) -> Vec<&'n Step<'n>> {
        if nodes.steps.is_empty() {
            for entry in rows.iter().flat_map(|row| checks::without_node(row)) {
                nodes.add_for_all(findings, entry);
            }
        }

        let operator = nodes.used.to_string();
        let mut refused = Vec::new();
        for &step in &nodes.steps {
            let facts = Facts { step, folds: self.limits.folds };
            let mut entries = match self.missing_type(facts) {
                Some(refusal) => vec![refusal],
                None => checks::of_alternatives(rows, facts),
            };
            if self.expands(step)
                && let Some(position) = entries.iter().position(|entry| entry.lacks_kernel)
            {
                entries = vec![entries.swap_remove(position).with_doubt(Some(AS_FUNCTION))];
            }

            if entries.iter().any(|entry| entry.kind == Kind::Refused) {
                refused.push(step);
            }
            findings.add_node(&operator, step, entries);
        }
        refused
    }

    /// The refusal of a node that takes or gives a type that the runtime doesn't load.
    fn missing_type(&self, facts: Facts<'_>) -> Option<Entry> {
        let types = self.limits.types.as_ref()?;
        let is_lacking = |value: &Value, name: &str| {
            // Some types are loaded only in constants, and not as the model's inputs.
            let constants = if value.is_model_input { &[][..] } else { &types.constants };
            !types.names.iter().chain(constants).any(|loaded| loaded == name)
        };
        let (port, name) = find_port(facts.step, is_lacking)?;

        let refusal = Finding {
            reason: format!("the runtime lacks the type {name}"),
            found: Some(facts.found(&[Term::DataType(port)])),
            accepted: Some(types.names.join(", ")),
            place: Some(types.place.clone()),
            ..Finding::default()
        };
        Some(Entry::new(Kind::Refused, refusal).with_doubt(facts.step.runs.doubt()))
    }

    /// The opsets in which the runtime has all of the model's operators of one domain.
    fn opset_remedy(&self, graph: &Graph, refused: &Use) -> Option<String> {
        let mut rows_by_use: Vec<_> = graph
            .uses
            .keys()
            .filter(|used| used.domain == refused.domain)
            .map(|used| self.rows(used))
            .collect();
        rows_by_use.retain(|rows| rows.iter().any(|row| !row.is_stub));

        let works = |&opset: &u32| {
            rows_by_use
                .iter()
                .all(|rows| rows.iter().any(|row| !row.is_stub && supports_opset(row, Some(opset.into()))))
        };
        Opsets::passing(works).map(|opsets| format!("export the model with opset {opsets}"))
    }

    fn notes(&self, graph: &Graph, verdict: &Verdict) -> Vec<String> {
        let mut notes = Vec::new();
        if graph.opsets.is_empty() && graph.uses.len() > 2 && verdict.missing.len() == graph.operators().len()
        {
            notes.push("it has none of the model's operators, so it may be for another format".into());
        }

        let is_matched_by_name = |used: &&Use| {
            let rows = self.rows(used);
            let is_extension = used.opset.is_some() && !used.domain.starts_with(ONNX_DOMAIN);
            is_extension && !rows.is_empty() && rows.iter().all(|row| row.domain.is_none())
        };

        let by_name: BTreeSet<_> = graph.uses.keys().filter(is_matched_by_name).map(Use::to_string).collect();
        if !by_name.is_empty() {
            let names = Vec::from_iter(by_name).join(", ");
            notes.push(format!("its registry names no domains, so only the name matched for {names}"));
        }

        if verdict.fallback.is_some_and(|fallback| fallback.on_cpu > 0) {
            notes.push("the runtime may fuse or remove some nodes before it asks the provider".into());
        }
        if graph.is_approximate {
            notes.push("the model's operators were read from its source text, and may be incomplete".into());
        }

        if !self.limits.features.is_empty() {
            notes.push(format!(
                "all its operators need the Cargo feature {}",
                self.limits.features.join(", ")
            ));
        }
        notes
    }
}

impl Nodes<'_> {
    fn add_for_all(&self, findings: &mut Findings, mut entry: Entry) {
        entry.finding.operator = self.used.to_string();
        entry.finding.node = self.steps.first().map(|step| step.name().to_owned());
        entry.finding.count = self.times;
        findings.add(entry);
    }
}

/// Returns the first input or output that passes a test of its value and element type, with that type.
fn find_port(step: &Step<'_>, test: impl Fn(&Value, &str) -> bool) -> Option<(Port, &'static str)> {
    for side in [Side::Input, Side::Output] {
        for (index, value) in step.side(side).iter().enumerate() {
            if let Some(value) = value
                && let Some(element) = value.element
                && test(value, element)
            {
                return Some((Port { side, index: Some(index) }, element));
            }
        }
    }
    None
}

fn supports_opset(row: &OperatorLimits, opset: Option<u64>) -> bool {
    let (Some(opsets), Some(opset)) = (row.opsets, opset) else { return true };
    opsets.contains(u32::try_from(opset).unwrap_or(u32::MAX))
}

/// The refusal of an operator that is missing, a stub, or there only for other opsets.
fn missing_operator(used: &Use, rows: &[&OperatorLimits], verdict: &mut Verdict) -> Finding {
    let name = used.to_string();
    let place = rows.first().and_then(|row| row.place.clone());
    let ranges = rows.iter().filter(|row| !row.is_stub).filter_map(|row| row.opsets);
    let ranges: BTreeSet<_> = ranges.map(|opsets| opsets.to_string()).collect();

    if let Some(opset) = used.opset
        && !ranges.is_empty()
    {
        let supported = Vec::from_iter(ranges).join(", ");
        let reason = format!("the runtime has this operator only for opsets {supported}");
        verdict.outside_opsets.insert(name, Outside { opset, supported });
        return Finding { reason, found: Some(format!("the opset is {opset}")), place, ..Finding::default() };
    }

    verdict.missing.insert(name.clone());
    if rows.is_empty() {
        return Finding { reason: "the runtime lacks this operator".into(), ..Finding::default() };
    }
    verdict.stubs.insert(name);
    Finding { reason: "the runtime has only a stub for this operator".into(), place, ..Finding::default() }
}

/// Returns the doubts that depend on how the runtime was built or read, and not on any node.
fn build_doubts(rows: &[&OperatorLimits], used: &Use, verdict: &mut Verdict) -> Vec<Finding> {
    let first = rows[0];
    let doubt = |reason: String, depends_on: &str| Finding {
        reason,
        depends_on: BTreeSet::from([depends_on.to_owned()]),
        place: first.place.clone(),
        ..Finding::default()
    };

    let mut doubts = Vec::new();
    if rows.iter().all(|row| !row.features.is_empty()) {
        verdict.features.entry(used.to_string()).or_default().extend(first.features.iter().cloned());
    }
    if rows.iter().all(|row| !row.extra_features.is_empty()) {
        let features = first.extra_features.join("` and `");
        doubts.push(Finding {
            remedy: Some(format!("build the runtime with `{features}`")),
            ..doubt(format!("it needs the Cargo feature `{features}`"), "how the runtime was built")
        });
    }

    if let Some(platform) = &first.platform
        && rows.iter().all(|row| row.platform.is_some())
    {
        doubts.push(doubt(format!("it is there only on {platform}"), "the platform"));
    }
    if rows.iter().any(|row| row.is_incomplete) {
        doubts.push(doubt("some of its code couldn't be read".into(), "that code"));
    }
    doubts
}
