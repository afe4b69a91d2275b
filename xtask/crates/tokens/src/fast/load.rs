//! Reading a `tokenizer.json` that the fast path counts exactly. Any other is left to the library.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::added::{Added, Token};
use super::bpe::Bpe;
use super::split::{Rule, Splitter};
use super::{Fast, nfc};
use crate::json::Json;

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const QWEN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<Token>,
    #[serde(default)]
    normalizer: Value,
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    #[serde(borrow)]
    model: Model<'a>,
}

#[derive(Deserialize)]
struct Model<'a> {
    r#type: Option<String>,
    dropout: Option<f32>,
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    #[serde(borrow)]
    vocab: FxHashMap<Piece<'a>, u32>,
    #[serde(borrow)]
    merges: Vec<Json<'a>>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::borrow::Borrow<str> for Piece<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Fast {
    pub(crate) fn load(json: &str) -> Option<Self> {
        let file: File<'_> = serde_json::from_str(json).ok()?;
        let is_nfc = match &steps(&file.normalizer, "normalizers")[..] {
            [] => false,
            [only] if only["type"] == "NFC" => true,
            _ => return None,
        };
        let (rule, adds_prefix_space) = rule(&steps(&file.pre_tokenizer, "pretokenizers"))?;
        let (mut normalized, raw): (Vec<_>, Vec<_>) =
            file.added_tokens.into_iter().partition(|token| token.normalized);
        for token in normalized.iter_mut().filter(|_| is_nfc) {
            token.content = nfc(&token.content).into_owned();
        }
        Some(Self {
            raw: Added::new(raw)?,
            normalized: Added::new(normalized)?,
            is_nfc,
            adds_prefix_space,
            splitter: Splitter::new(rule),
            bpe: bpe(&file.model)?,
            frame: steps(&file.post_processor, "processors").into_iter().map(frame).sum::<Option<u64>>()?,
        })
    }
}

/// How many tokens a post-processor puts around one text.
fn frame(processor: &Value) -> Option<u64> {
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

/// The steps of a sequence, or the only one.
pub(crate) fn steps<'v>(step: &'v Value, key: &str) -> Vec<&'v Value> {
    match step[key].as_array() {
        Some(all) => all.iter().collect(),
        None => Some(step).filter(|step| !step.is_null()).into_iter().collect(),
    }
}

/// The splitting rule, and whether a space is put before each text.
fn rule(steps: &[&Value]) -> Option<(Rule, bool)> {
    let (last, before) = steps.split_last().filter(|(last, _)| last["type"] == "ByteLevel")?;
    let (splits, adds_prefix_space) = (last["use_regex"] != false, last["add_prefix_space"].as_bool()?);
    let rule = match before {
        [] if splits => Rule::Gpt2,
        [_] if adds_prefix_space => return None,
        [digits] if splits && digits["type"] == "Digits" && digits["individual_digits"] == true => {
            Rule::Gpt2WithLoneDigits
        }
        [split]
            if !splits
                && split["type"] == "Split"
                && split["behavior"] == "Isolated"
                && split["invert"] == false =>
        {
            match split["pattern"]["Regex"].as_str()? {
                GPT2 => Rule::Gpt2,
                QWEN => Rule::Qwen,
                LLAMA3 => Rule::Llama3,
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((rule, adds_prefix_space))
}

fn bpe(model: &Model<'_>) -> Option<Bpe> {
    let characters = byte_characters();
    let id = |piece: &str| model.vocab.get(piece).copied();
    let bytes = characters.map(|character| id(character.encode_utf8(&mut [0; 4])));
    let is_plain = model.r#type.as_deref().is_none_or(|name| name == "BPE")
        && model.dropout.is_none_or(|share| share == 0.0)
        && [&model.continuing_subword_prefix, &model.end_of_word_suffix].into_iter().flatten().all(String::is_empty)
        // A byte that the vocabulary lacks must be dropped.
        && (!bytes.contains(&None) || (model.unk_token.is_none() && model.byte_fallback != Some(true)));
    let mut joined = String::new();
    let merges = model.merges.iter().map(|merge| {
        let (left, right) = match merge {
            Json::List(pair) if let [left, right] = &pair[..] => (left.text()?, right.text()?),
            other => other.text()?.split_once(' ').filter(|(_, right)| !right.contains(' '))?,
        };
        joined.clear();
        joined.extend([left, right]);
        Some((id(left)?, id(right)?, id(&joined)?))
    });
    let merges: Vec<_> = is_plain.then(|| merges.collect::<Option<_>>())??;
    let byte_of: FxHashMap<_, _> = characters.into_iter().zip(0..=u8::MAX).collect();
    let whole = model.vocab.keys().filter(|_| model.ignore_merges == Some(true));
    let whole =
        whole.filter_map(|piece| piece.0.chars().map(|character| byte_of.get(&character).copied()).collect());
    Bpe::new(&bytes, &merges, whole.collect())
}

/// The character that stands for each byte in a vocabulary: itself if it is visible, or else the next from U+0100.
fn byte_characters() -> [char; 256] {
    let mut spare = '\u{100}'..;
    let mut bytes = 0..=u8::MAX;
    std::array::from_fn(|_| match bytes.next() {
        Some(byte @ (b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF)) => char::from(byte),
        _ => spare.next().unwrap_or_default(),
    })
}
