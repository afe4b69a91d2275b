//! A tokenizer's folder: `tokenizer.json` as it is written, and the chat template beside it.

mod config;
mod cuts;

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use opsheet_base::{Error, Result, causes, lfs, paths, text};
use opsheet_datasets::names::TOKENIZER;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tokenizers::{EncodeOptions, Token};

use crate::fast::{Fast, Scratch, WrittenModel};
use crate::guard::guarded;
use crate::steps::Steps;
use crate::template::ChatTemplate;
use cuts::Cuts;

/// A `tokenizer.json`, and each file that is downloaded with it.
///
/// Limit on datasets: refused.
pub(crate) const MAX_TOKENIZER_BYTES: u64 = 256 << 20;

/// A counter caches the counts of this many texts between turns, each of up to `MAX_KEPT_BYTES`.
const MAX_KEPT_TEXTS: usize = 256;
const MAX_KEPT_BYTES: usize = 4096;

/// A model's tokenizer and chat template.
pub struct Tokenizer {
    engine: Engine,
    cuts: Cuts,
    /// Plain text needs none, so a missing or broken one is an error only when a chat is met.
    template: Result<ChatTemplate>,
}

enum Engine {
    Fast(Box<Fast>),
    Library(Box<tokenizers::Tokenizer>),
}

/// One thread's use of a tokenizer.
pub struct Counter<'t> {
    tokenizer: &'t Tokenizer,
    scratch: Scratch,
    tokens: Vec<Token>,
    /// The counts of texts that were seen between turns.
    between: FxHashMap<Box<str>, u64>,
}

/// A `tokenizer.json`.
#[derive(Deserialize)]
struct File<'a> {
    #[serde(flatten)]
    steps: Steps,
    #[serde(borrow)]
    model: WrittenModel<'a>,
}

impl Tokenizer {
    /// Loads a folder, or a tokenizer file and what is beside it. `template` is a Jinja file to use instead of the model's.
    ///
    /// # Errors
    /// When the tokenizer or the given template can't be read.
    pub fn load(path: &Path, template: Option<&Path>) -> Result<Self> {
        let file = if path.is_dir() { path.join(TOKENIZER) } else { path.to_owned() };
        let bytes = read_tokenizer(&file)?;
        let json = text::decode(&file, &bytes)?;
        let folder = paths::folder(&file);
        let invalid =
            |cause: String| Error::new(format_args!("this isn't a tokenizer: {cause}")).in_file(&file);

        let (mut steps, model) = match serde_json::from_str(&json) {
            Ok(File { steps, model }) => (steps, Some(model)),
            Err(_) => (serde_json::from_str(&json).map_err(|error| invalid(error.to_string()))?, None),
        };
        let written_tokens = steps.added_tokens.len();
        steps.add_tokens(config::added_tokens(folder)?);

        let fast = model.and_then(|model| Fast::load(&steps, &model));
        let cuts = Cuts::of(&steps, fast.as_ref().is_some_and(Fast::ends_tokens_before_spaces));
        let engine = match fast {
            Some(fast) => Engine::Fast(fast.into()),
            None => Engine::Library(
                library(&json, &steps.added_tokens[written_tokens..]).map_err(invalid)?.into(),
            ),
        };

        match config::chat_template(folder, template) {
            Err(error) if template.is_some() => Err(error),
            template => Ok(Self { engine, cuts, template }),
        }
    }

    /// Whether opsheet's own code counts its tokens.
    pub fn is_fast(&self) -> bool {
        matches!(self.engine, Engine::Fast(_))
    }

    /// A counter, which keeps a cache of words.
    pub fn counter(&self) -> Counter<'_> {
        Counter {
            tokenizer: self,
            scratch: Scratch::default(),
            tokens: Vec::new(),
            between: FxHashMap::default(),
        }
    }

    pub(crate) fn template(&self) -> Result<&ChatTemplate> {
        self.template.as_ref().map_err(Clone::clone)
    }
}

fn read_tokenizer(file: &Path) -> Result<Vec<u8>> {
    let read = || {
        let metadata = fs::metadata(file)?;
        if !metadata.is_file() || metadata.len() > MAX_TOKENIZER_BYTES {
            return Err(io::Error::other(format!(
                "it isn't a file of at most {} MiB",
                MAX_TOKENIZER_BYTES >> 20
            )));
        }
        fs::read(file)
    };
    let bytes = read().map_err(|error| {
        Error::new(format_args!("can't read the tokenizer: {error}"))
            .in_file(file)
            .help("transformers' `save_pretrained` writes a tokenizer.json")
    })?;

    if lfs::is_pointer(&bytes) {
        return Err(causes::lfs_pointer().in_file(file));
    }
    Ok(bytes)
}

/// The library's tokenizer for a file, with more added tokens.
fn library(json: &str, more_tokens: &[Value]) -> Result<tokenizers::Tokenizer, String> {
    if more_tokens.is_empty() {
        return guarded(|| tokenizers::from_str(json));
    }

    let mut file: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let vocabulary = &file["model"]["vocab"];
    let size = vocabulary.as_object().map(serde_json::Map::len).or(vocabulary.as_array().map(Vec::len));

    let mut tokens = file["added_tokens"].as_array().cloned().unwrap_or_default();
    for mut token in more_tokens.iter().cloned() {
        token["id"] = (size.unwrap_or(0) + tokens.len()).into();
        tokens.push(token);
    }
    file["added_tokens"] = tokens.into();
    guarded(|| tokenizers::from_str(&file.to_string()))
}

impl Counter<'_> {
    /// The number of tokens in a text, with those that the tokenizer puts around it if `is_framed`.
    ///
    /// # Errors
    /// With the library's reason, when it can't encode the text.
    pub fn count(&mut self, text: &str, is_framed: bool) -> Result<u64, String> {
        match &self.tokenizer.engine {
            Engine::Fast(fast) => guarded(|| fast.count(text, is_framed, &mut self.scratch)),
            Engine::Library(library) => {
                let options = EncodeOptions::default()
                    .with_add_special_tokens(is_framed)
                    .without_padding()
                    .without_truncation();
                self.tokens.clear();
                guarded(|| library.encode_into(text, &options, &mut self.tokens))?;
                Ok(self.tokens.len() as u64)
            }
        }
    }

    /// The tokens of a text without a frame, and those of some parts of it by themselves. The parts are in order.
    pub(crate) fn count_with_parts(
        &mut self,
        text: &str,
        parts: &[Range<usize>],
    ) -> Result<(u64, Vec<u64>), String> {
        let mut total = 0;
        let mut offset = 0;
        let mut counts = Vec::with_capacity(parts.len());
        for part in parts {
            let Some(inner) = self.tokenizer.cuts.outermost(text, part.clone()) else {
                counts.push(self.count(&text[part.clone()], false)?);
                continue;
            };

            // What lies between two cuts counts the same in the part and in the whole, so it is counted once.
            let shared = self.count(&text[inner.clone()], false)?;
            let ends = self.count(&text[part.start..inner.start], false)?
                + self.count(&text[inner.end..part.end], false)?;
            counts.push(shared + ends);
            total += self.count_between(&text[offset..inner.start])? + shared;
            offset = inner.end;
        }
        Ok((total + self.count_between(&text[offset..])?, counts))
    }

    /// What lies between two parts is mostly a template's own text, which is the same in every row.
    fn count_between(&mut self, text: &str) -> Result<u64, String> {
        if let Some(&known) = self.between.get(text) {
            return Ok(known);
        }

        let count = self.count(text, false)?;
        if text.len() <= MAX_KEPT_BYTES {
            if self.between.len() == MAX_KEPT_TEXTS {
                self.between.clear();
            }
            self.between.insert(text.into(), count);
        }
        Ok(count)
    }
}
