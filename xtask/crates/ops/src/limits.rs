//! All that a verdict needs to know of a runtime, as plain data that can be cached.
//!
//! Unlike a [`Matrix`](crate::Matrix), it keeps each operator's own condition for a shared message, and it has the checks
//! of every kind. A node that surely meets one is refused, whatever its words say.

use opsheet_base::Result;
use opsheet_engine::NAME_MARK;
use serde::{Deserialize, Serialize};

use crate::check::{Check, LoadedTypes, SourcePlace};
use crate::condition::Case;
use crate::draft::{Draft, Finding, Verdict, cargo_features};
use crate::read::{Detail, Reading};
use crate::registry::{Folding, ModelFormat};
use crate::{Kind, Opsets, Options, Registry, assemble};

/// What a runtime's source says that it refuses.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Limits {
    /// The name and version of what was read.
    pub release: Option<String>,
    /// The format of its models, if the registry says.
    pub format: Option<ModelFormat>,
    /// What it computes before it asks whether an input is a constant, if the registry says.
    pub folds: Option<Folding>,
    /// Whether it never looks at a branch that it doesn't take.
    pub skips_branches: bool,
    /// Whether it never looks at a node that no output needs.
    pub skips_unused_nodes: bool,
    /// Whether it runs local functions, if the registry says.
    pub local_functions: Option<bool>,
    /// The operators that its loader removes.
    pub removes: Vec<String>,
    /// Globs of the operators that run as those by which the standard defines them, where no kernel takes them.
    pub expands: Vec<String>,
    /// Whether it leaves the nodes that it refuses to the CPU.
    pub falls_back: bool,
    /// The ways in which it is set up, if there are several. A check's `platform` may name one.
    pub variants: Vec<String>,
    /// The element types that it loads.
    pub types: Option<LoadedTypes>,
    /// The Cargo features that all of its operators need, and that aren't on by default.
    pub features: Vec<String>,
    /// Its operators.
    pub operators: Vec<OperatorLimits>,
}

/// One operator of a runtime.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OperatorLimits {
    /// The name as the runtime spells it.
    pub name: String,
    /// The name as a model spells it.
    pub standard_name: String,
    /// Its domain.
    pub domain: Option<String>,
    /// The number of spatial axes, if the runtime has an operator for each.
    pub spatial_axes: Option<i64>,
    /// Whether it always fails.
    pub is_stub: bool,
    /// Whether some of its code wasn't read.
    pub is_incomplete: bool,
    /// The opsets that it accepts.
    pub opsets: Option<Opsets>,
    /// The Cargo features that it needs.
    pub features: Vec<String>,
    /// Those of them that aren't on by default.
    pub extra_features: Vec<String>,
    /// The platforms for which it is compiled, unless it is for all.
    pub platform: Option<String>,
    /// Where it is registered.
    pub place: Option<SourcePlace>,
    /// Its checks, in the order in which a node meets them.
    pub checks: Vec<Check>,
}

impl Registry {
    /// Reads the source for verdicts on models.
    ///
    /// # Errors
    /// As for [`matrix`](Self::matrix).
    #[doc(hidden)]
    pub fn limits(&self, options: &Options) -> Result<Limits> {
        let (reading, _) = self.reading(options, &[], Detail::Verdicts)?;
        let is_shared = assemble::sharing(&reading.drafts);
        let operators = reading.drafts.iter().map(|draft| operator(draft, &reading, &is_shared)).collect();

        let mut variants = Vec::new();
        if self.schema.variant.len() > 1 {
            variants.extend(self.schema.variant.iter().map(|variant| variant.get_ref().name.clone()));
        }

        Ok(Limits {
            release: reading.release.clone(),
            format: self.model_format(),
            folds: self.schema.models.folds,
            skips_branches: self.schema.models.skips_branches,
            skips_unused_nodes: self.schema.models.skips_unused_nodes,
            local_functions: self.schema.models.local_functions,
            removes: self.schema.models.removes.to_vec(),
            expands: self.schema.models.expands.to_vec(),
            falls_back: self.schema.models.falls_back,
            variants,
            types: reading.types.clone(),
            features: extra_features(&reading.features, &reading),
            operators,
        })
    }
}

fn operator(draft: &Draft, reading: &Reading, is_shared: &dyn Fn(&Finding) -> bool) -> OperatorLimits {
    let standard_name = draft.standard_name.clone().unwrap_or_else(|| draft.name.clone());
    let checks = draft.findings.iter().filter_map(|finding| check(finding, draft, is_shared(finding)));

    OperatorLimits {
        name: draft.name.clone(),
        spatial_axes: draft.spatial_axes(&standard_name),
        standard_name,
        domain: draft.domain.clone(),
        is_stub: draft.stub == Some(true),
        is_incomplete: draft.is_incomplete,
        opsets: draft.opsets,
        features: cargo_features(&draft.features),
        extra_features: extra_features(&draft.features, reading),
        platform: assemble::platform(&reading.features, draft),
        place: draft.place.clone().map(|(file, line)| SourcePlace { file, line }),
        checks: checks.chain(draft.note_checks.iter().cloned()).collect(),
    }
}

fn check(finding: &Finding, draft: &Draft, is_shared: bool) -> Option<Check> {
    let message = &finding.traced.message;
    let mut cases = match &message.condition {
        Some(condition) => condition.any_of.clone(),
        // A limitation that the registry states has no condition, so any node may meet it.
        None => vec![Case { opaque: true, ..Case::default() }],
    };

    // The operator works, so code that always fails is never run. Only a limitation may be the reason why it doesn't.
    if draft.stub == Some(false) || message.kind != Kind::Limitation {
        for case in cases.iter_mut().filter(|case| case.all_of.is_empty()) {
            case.opaque = true;
        }
    }
    if message.kind != Kind::Limitation {
        cases.retain(|case| !case.opaque);
    }
    if cases.is_empty() {
        return None;
    }

    Some(Check {
        sentence: message.sentence.replace(NAME_MARK, &draft.source_name),
        is_limit: !matches!(message.kind, Kind::Validation | Kind::Invariant),
        lacks_kernel: matches!(finding.verdict, Verdict::Stated(Kind::Type)),
        is_shared,
        cases,
        opaque_test: message.condition.as_ref().and_then(|condition| condition.opaque_test.clone()),
        ignored: message.ignored.clone(),
        platform: message.platform.clone(),
        place: SourcePlace { file: message.file.clone(), line: message.line },
    })
}

fn extra_features(demands: &[String], reading: &Reading) -> Vec<String> {
    let mut features = cargo_features(demands);
    features.retain(|demand| !demand.split(" or ").any(|feature| reading.default_features.contains(feature)));
    features
}
