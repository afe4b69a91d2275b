//! Setting the fast path up from a `tokenizer.json` that it counts exactly. Any other is left to the library.

use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::added::{AddedTokens, Token};
use super::normalize::Normalizer;
use super::sentence::{DELIMITER, Metaspace, Prepend};
use super::split::Splitter;
use super::{Fast, WrittenModel};
use crate::guard::guarded;
use crate::steps::Steps;

impl Fast {
    /// Returns `None` for a tokenizer that has to be left to the library.
    pub(crate) fn load(file: &Steps, model: &WrittenModel<'_>) -> Option<Self> {
        // Later formats move steps to other keys.
        if !file.version.is_null() && file.version != "1.0" {
            return None;
        }

        let mut splitting = file.pre_tokenizers();
        let last = splitting.pop_if(|last| last["type"] == "ByteLevel" || last["type"] == "Metaspace");
        let normalizers = file.normalizers();
        let rewrites =
            |step: &&Value| matches!(step["type"].as_str(), Some("ByteLevel" | "Metaspace" | "Sequence"));
        if splitting.iter().chain(&normalizers).any(rewrites) {
            return None;
        }

        let byte_level = match last {
            Some(step) if step["type"] == "ByteLevel" => Some(step),
            _ => None,
        };
        let (model, sentence) = match (byte_level, last) {
            (Some(_), _) => (model.of_bytes()?, None),
            (None, Some(step)) => model.of_characters(Some(metaspace(step, splitting.is_empty())?))?,
            (None, None) => model.of_characters(None)?,
        };

        // The library would put the space before each word of an earlier step.
        let adds_prefix_space = match byte_level {
            Some(step) => step["add_prefix_space"].as_bool()?,
            None => false,
        };
        if adds_prefix_space && !splitting.is_empty() {
            return None;
        }

        let normalizer = Normalizer::of(library_with(&file.normalizer, &[])?);
        let (raw_tokens, normalized_tokens) = added_tokens(&file.added_tokens, &normalizer)?;
        let ends_with_gpt2 = byte_level.is_some_and(|step| step["use_regex"] != false);
        let splitter = splitter(&splitting, ends_with_gpt2)?;
        let frame_length = file.post_processors().into_iter().map(frame_length).sum::<Option<u64>>()?;

        Some(Self {
            raw_tokens,
            normalizer,
            normalized_tokens,
            adds_prefix_space,
            splitter,
            sentence,
            model,
            frame_length,
        })
    }
}

fn metaspace(step: &Value, is_only_step: bool) -> Option<Metaspace> {
    if step["replacement"].as_str()?.parse() != Ok(DELIMITER) {
        return None;
    }
    let prepend = match (step["prepend_scheme"].as_str(), step["add_prefix_space"].as_bool()) {
        (Some("always") | None, Some(true) | None) => Prepend::Always,
        (Some("first"), Some(true) | None) if is_only_step => Prepend::First,
        (Some("never"), _) => Prepend::Never,
        _ => return None,
    };
    Some(Metaspace { prepend, splits: step["split"] != false })
}

/// A splitter for some steps, followed by GPT-2's rule if the step `ByteLevel` applies it.
fn splitter(splitting: &[&Value], ends_with_gpt2: bool) -> Option<Splitter> {
    let pre_tokenizer =
        |steps: &[&Value]| Some(library_with(&Value::Null, steps)?.get_pre_tokenizer().clone());
    if !ends_with_gpt2 {
        return Some(Splitter::new(pre_tokenizer(splitting)?, None));
    }

    let pattern = json!({"Regex": bitcannon::regexes::GPT2});
    let gpt2 = json!({"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": false});
    let around_digits = match splitting {
        [only] if only["type"] == "Digits" && only["individual_digits"] == true => pre_tokenizer(&[&gpt2]),
        _ => None,
    };
    Some(Splitter::new(pre_tokenizer(&[splitting, &[&gpt2]].concat())?, around_digits))
}

/// A tokenizer of the library that has these steps, and no vocabulary to load.
fn library_with(normalizer: &Value, splitting: &[&Value]) -> Option<Tokenizer> {
    let pre_tokenizer = match splitting {
        [] => Value::Null,
        [only] => Value::clone(only),
        several => json!({"type": "Sequence", "pretokenizers": several}),
    };
    let model = json!({"type": "WordLevel", "vocab": {"": 0}, "unk_token": ""});
    let file = json!({"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model});

    let library = guarded(|| tokenizers::from_str(&file.to_string())).ok()?;
    if library.get_piece_normalizer().is_none() { Some(library) } else { None }
}

/// The tokens that are looked for before normalizing, and those after.
fn added_tokens(written: &[Value], normalizer: &Normalizer) -> Option<(AddedTokens, AddedTokens)> {
    let mut raw = Vec::new();
    let mut normalized = Vec::new();
    for token in written {
        let mut token = Token::deserialize(token).ok()?;
        if token.normalized {
            token.content = normalizer.apply(&token.content).ok()?.into_owned();
            normalized.push(token);
        } else {
            raw.push(token);
        }
    }
    Some((AddedTokens::new(raw)?, AddedTokens::new(normalized)?))
}

/// How many tokens a post-processor puts around one text.
fn frame_length(processor: &Value) -> Option<u64> {
    let tokens = |piece: &Value| match piece["SpecialToken"]["id"].as_str() {
        Some(name) => Some(processor["special_tokens"][name]["ids"].as_array()?.len() as u64),
        None => Some(0),
    };
    match processor["type"].as_str()? {
        "ByteLevel" => Some(0),
        "BertProcessing" | "RobertaProcessing" => Some(2),
        "TemplateProcessing" => processor["single"].as_array()?.iter().map(tokens).sum(),
        _ => None,
    }
}
