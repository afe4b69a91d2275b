//! The steps of a `tokenizer.json` around its model: added tokens, normalizers, pre-tokenizers and post-processors.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

/// All of a `tokenizer.json` that matters for counting, except the model.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Steps {
    pub(crate) version: Value,
    pub(crate) added_tokens: Vec<Value>,
    pub(crate) normalizer: Value,
    pre_tokenizer: Value,
    post_processor: Value,
}

impl Steps {
    pub(crate) fn normalizers(&self) -> Vec<&Value> {
        flatten(&self.normalizer, "normalizers")
    }

    pub(crate) fn pre_tokenizers(&self) -> Vec<&Value> {
        flatten(&self.pre_tokenizer, "pretokenizers")
    }

    pub(crate) fn post_processors(&self) -> Vec<&Value> {
        flatten(&self.post_processor, "processors")
    }

    /// Adds those of some tokens that the file lacks.
    pub(crate) fn add_tokens(&mut self, tokens: Vec<Value>) {
        let mut known: HashSet<_> =
            self.added_tokens.iter().map(|token| token["content"].to_string()).collect();
        for token in tokens {
            if token["content"] != "" && known.insert(token["content"].to_string()) {
                self.added_tokens.push(token);
            }
        }
    }
}

/// The steps of a sequence, or the only one.
fn flatten<'v>(step: &'v Value, key: &str) -> Vec<&'v Value> {
    match step[key].as_array() {
        Some(all) => all.iter().collect(),
        None if step.is_null() => Vec::new(),
        None => vec![step],
    }
}
