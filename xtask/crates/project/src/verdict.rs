//! Comparing a model's operators with a runtime's matrix.

mod judges;

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;
use opsheet_models::{Graph, ONNX_DOMAIN, Use};
use opsheet_ops::internal::{Standard, comparable_name};
use opsheet_ops::{Matrix, Operator, Status};
use serde::Serialize;

use crate::matrices::Named;
pub use judges::Judges;

/// A matrix that is ready to judge models.
struct Judge {
    name: String,
    matrix: Matrix,
    /// The operators' positions, by their standard names as [`comparable_name`] spells them.
    positions: BTreeMap<String, Vec<usize>>,
}

/// What a runtime's source says of one model. Operators are named as in the model's counts.
#[derive(Default, Serialize)]
pub struct Verdict<'v> {
    /// Its name.
    pub runtime: &'v str,
    /// Those that it lacks or only stubs.
    pub missing: BTreeSet<String>,
    /// Those that it only stubs.
    pub stubs: BTreeSet<String>,
    /// Those that it has only for other opsets.
    pub outside_opsets: BTreeMap<String, Outside>,
    /// The Cargo features that each needs.
    pub features: BTreeMap<String, BTreeSet<&'v str>>,
    /// The limitations of each.
    pub limitations: BTreeMap<String, BTreeSet<String>>,
    /// Those that many of its operators have.
    pub shared_limitations: BTreeSet<String>,
    /// What limits the verdict itself.
    pub notes: Vec<String>,
}

/// An operator's opsets, where they don't include the model's.
#[derive(Serialize)]
pub struct Outside {
    /// The model's.
    pub opset: u64,
    /// As in `7-12` or `13+`.
    pub supported: String,
}

impl Judge {
    /// Indexes a matrix.
    fn new(Named { name, value: matrix }: Named<Matrix>) -> Self {
        let mut positions = BTreeMap::<_, Vec<_>>::new();
        for (position, operator) in matrix.operators.iter().enumerate() {
            positions.entry(comparable_name(operator.name_in_standard())).or_default().push(position);
        }
        Self { name, matrix, positions }
    }

    /// Whether the matrix is for models of this kind: it has one of the operators, or the standard that they are from.
    fn applies_to(&self, graph: &Graph) -> bool {
        let follows_onnx = self
            .matrix
            .coverage
            .as_ref()
            .is_some_and(|coverage| coverage.standard == Standard::onnx().name());
        follows_onnx && !graph.opsets.is_empty() || graph.uses.keys().any(|used| !self.rows(used).is_empty())
    }

    /// What the runtime lacks for a model.
    fn judge(&self, graph: &Graph) -> Verdict<'_> {
        let mut verdict = Verdict { runtime: &self.name, ..Verdict::default() };
        let mut by_name = BTreeSet::new();

        for used in graph.uses.keys() {
            let name = used.to_string();
            let rows = self.rows(used);
            let working: Vec<_> = rows.iter().copied().filter(|row| row.status != Status::Stub).collect();
            let holds = |opsets: Option<opsheet_ops::Opsets>| {
                opsets
                    .zip(used.opset)
                    .is_none_or(|(opsets, opset)| opsets.contains(u32::try_from(opset).unwrap_or(u32::MAX)))
            };
            let fitting: Vec<_> = working.iter().copied().filter(|row| holds(row.opsets)).collect();
            if working.is_empty() {
                if !rows.is_empty() {
                    verdict.stubs.insert(name.clone());
                }
                verdict.missing.insert(name);
                continue;
            }
            if let (true, Some(opset)) = (fitting.is_empty(), used.opset) {
                let all: BTreeSet<_> =
                    working.iter().filter_map(|row| row.opsets).map(|opsets| opsets.to_string()).collect();
                verdict
                    .outside_opsets
                    .insert(name.clone(), Outside { opset, supported: Vec::from_iter(all).join(", ") });
            }
            if working.iter().all(|row| !row.features.is_empty()) {
                verdict
                    .features
                    .entry(name.clone())
                    .or_default()
                    .extend(working[0].features.iter().map(String::as_str));
            }
            // One operator of the standard may be several of the runtime's, of which the model needs only some.
            for row in rows.iter().filter(|row| fitting.is_empty() || holds(row.opsets)) {
                let own = if rows.len() > 1 { format!("as {}: ", row.name) } else { String::new() };
                let stub = (row.status == Status::Stub).then(|| "it always fails".to_owned());
                let messages =
                    row.limitations.iter().filter(|message| holds(message.opsets)).map(ToString::to_string);
                for message in messages.chain(stub) {
                    let message = message.strip_prefix(&format!("{}: ", row.name)).unwrap_or(&message);
                    verdict.limitations.entry(name.clone()).or_default().insert(format!("{own}{message}"));
                }
                verdict.shared_limitations.extend(self.matrix.shared_by(row).map(ToString::to_string));
            }
            let is_onnx_extension = used.opset.is_some() && !used.domain.starts_with(ONNX_DOMAIN);
            if is_onnx_extension && working.iter().all(|row| row.domain.is_none()) {
                by_name.insert(name);
            }
        }
        verdict.notes = self.notes(graph, &verdict, by_name);
        verdict
    }

    /// The runtime's operators that stand for one of a model's.
    fn rows(&self, used: &Use) -> Vec<&Operator> {
        let named = |name: &str| {
            self.positions
                .get(&comparable_name(name))
                .into_iter()
                .flatten()
                .map(|&at| &self.matrix.operators[at])
        };
        // The runtime may spell a name in its own way, but the model may not.
        let is_onnx =
            used.opset.is_some() && used.name.starts_with(char::is_uppercase) && !used.name.contains('_');
        let in_domain = |row: &&Operator| match row.domain.as_deref() {
            None => true,
            Some("") => used.is_standard(),
            Some(domain) => domain == used.domain || used.domain.is_empty() && domain == "tflite",
        };
        // ONNX has no two names that differ only in case, but its `Add` isn't the `ADD` of TFLite.
        let rows: Vec<_> = named(&used.name)
            .filter(in_domain)
            .filter(|row| is_onnx || row.name_in_standard() == used.name)
            .collect();
        let whole = used.to_string();
        let qualified = named(&whole).filter(|row| !used.is_standard() && row.name_in_standard() == whole);
        let has_exact = rows.iter().any(|row| row.name_in_standard() == used.name);
        rows.into_iter()
            .filter(|row| !has_exact || row.name_in_standard() == used.name)
            .chain(qualified)
            .collect()
    }

    fn notes(&self, graph: &Graph, verdict: &Verdict<'_>, by_name: BTreeSet<String>) -> Vec<String> {
        let mut notes = Vec::new();
        if graph.opsets.is_empty() && graph.uses.len() > 2 && verdict.missing.len() == graph.operators().len()
        {
            notes.push("it has none of the model's operators, so it may be for another format".into());
        }
        if !graph.opsets.is_empty() && self.matrix.operators.iter().all(|row| row.opsets.is_none()) {
            notes.push("its registry states no opsets, so the model's aren't checked".into());
        }
        if !by_name.is_empty() {
            notes.push(format!(
                "its registry names no domains, so only the name matched for {}",
                Vec::from_iter(by_name).join(", ")
            ));
        }
        if !graph.functions.is_empty() {
            notes.push(format!(
                "the model has {}, judged by what they hold; inline them if the runtime doesn't",
                count(graph.functions.len(), "local function")
            ));
        }
        if graph.is_approximate {
            notes.push("the model's operators were read from its source text, and may be incomplete".into());
        }
        if !self.matrix.features.is_empty() {
            notes.push(format!(
                "all its operators need the Cargo feature {}",
                self.matrix.features.join(", ")
            ));
        }
        notes
    }
}

impl Verdict<'_> {
    /// Whether the model is refused.
    pub fn is_finding(&self, is_strict: bool) -> bool {
        !self.missing.is_empty() || is_strict && self.outside_opsets.len() + self.features.len() > 0
    }
}
