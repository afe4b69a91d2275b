//! What a model is, beyond its format. To add a tag, write a function and put it in [`CHECKS`].

mod families;
mod inversion;
mod lora;

use std::collections::BTreeMap;

use crate::folder::{CONFIG, PIPELINE};
use crate::model::Model;
pub use inversion::Inversion;
pub use lora::Lora;

const CHECKS: &[fn(&Model, &mut Findings)] = &[format, pipeline, transformers, lora::check, inversion::check];

/// What the checks have found.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// Each tag, and its evidence.
    pub(crate) tags: BTreeMap<&'static str, String>,
    pub(crate) lora: Option<Lora>,
    pub(crate) inversion: Option<Inversion>,
    /// Warnings about what the model might be, where the evidence is too weak for a tag.
    pub(crate) doubts: Vec<String>,
}

pub(crate) fn run(model: &Model) -> Findings {
    let mut findings = Findings::default();
    for check in CHECKS {
        check(model, &mut findings);
    }
    findings
}

fn format(model: &Model, findings: &mut Findings) {
    if let Some(format) = model.format {
        findings.tags.insert(format.tag(), model.evidence.clone());
    }
}

fn pipeline(model: &Model, findings: &mut Findings) {
    if let Some(config) = model.configs.get(PIPELINE) {
        let class = config["_class_name"].as_str().unwrap_or("pipeline");
        findings.tags.insert("model:diffusion", format!("`{PIPELINE}` describes a {class}"));
    }
}

fn transformers(model: &Model, findings: &mut Findings) {
    let Some(config) = model.configs.get(CONFIG) else { return };
    if config.get("_diffusers_version").is_some() || model.configs.contains_key(PIPELINE) {
        return;
    }

    let name = match (config["model_type"].as_str(), config["architectures"][0].as_str()) {
        (Some(model_type), _) => model_type,
        // A software package has `architectures` too, but in lower case, such as `amd64`.
        (None, Some(class)) if class.starts_with(char::is_uppercase) => class,
        _ => return,
    };
    findings.tags.insert("model:transformers", format!("`{CONFIG}` names the architecture `{name}`"));
}
