//! `datasets`, and the dataset pages of `docs`. The tokenizer gives a token for each ASCII character.

mod frameworks;
mod hubs;
mod import;
mod lock;
mod measure;
mod rust;

use serde_json::json;

use crate::Project;

const CONFIG: &str = r#"{"chat_template": "{% for m in messages %}{{ m.content }}{% endfor %}"}"#;

fn tokenizer() -> String {
    let vocab: serde_json::Map<_, _> =
        ('!'..='~').chain(['Ġ']).zip(0..).map(|(byte, id): (char, u32)| (byte.into(), id.into())).collect();
    let split = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    json!({"pre_tokenizer": split, "model": {"type": "BPE", "vocab": vocab, "merges": []}}).to_string()
}

/// A project with the tokenizer in `model/`.
fn with_model() -> Project {
    let project = Project::empty();
    project.write("model/tokenizer.json", tokenizer()).write("model/tokenizer_config.json", CONFIG);
    project
}

fn rows(texts: &[&str]) -> String {
    texts.iter().map(|text| json!({"text": text}).to_string() + "\n").collect()
}
