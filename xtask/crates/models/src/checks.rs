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
    /// What might be so, and gets no tag.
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
    findings.tags.extend(model.format.map(|format| (format.tag(), model.evidence.clone())));
}

fn pipeline(model: &Model, findings: &mut Findings) {
    if let Some(config) = model.configs.get(PIPELINE) {
        let class = config["_class_name"].as_str().unwrap_or("pipeline");
        findings.tags.insert("model:diffusion", format!("`{PIPELINE}` describes a {class}"));
    }
}

fn transformers(model: &Model, findings: &mut Findings) {
    let Some(config) = model.configs.get(CONFIG).filter(|config| config.get("_diffusers_version").is_none())
    else {
        return;
    };
    let named =
        [&config["model_type"], &config["architectures"][0]].into_iter().find_map(serde_json::Value::as_str);
    // A package has `architectures` too, such as `amd64`.
    let named = named.filter(|name| config["model_type"].is_string() || name.starts_with(char::is_uppercase));
    if let Some(name) = named.filter(|_| !model.configs.contains_key(PIPELINE)) {
        findings.tags.insert("model:transformers", format!("`{CONFIG}` names the architecture `{name}`"));
    }
}
