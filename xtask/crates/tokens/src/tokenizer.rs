//! A tokenizer's folder: `tokenizer.json` as it is written, and the chat template beside it.

mod config;
mod cuts;
mod library;

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use opsheet_base::{Error, Result, causes, lfs, paths, text};
use opsheet_datasets::names::TOKENIZER;
use serde::Deserialize;
use serde_json::Value;

use crate::fast::{Fast, Scratch};
use crate::guard::guarded;
use crate::template::ChatTemplate;
use cuts::Cuts;
use library::Pieces;

pub(crate) const MAX_TOKENIZER_BYTES: u64 = 256 << 20;

/// What counts tokens.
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
    pieces: Pieces,
}

/// All of a `tokenizer.json` but its vocabulary.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    added_tokens: Vec<Value>,
    normalizer: Value,
    pre_tokenizer: Value,
}

impl Tokenizer {
    /// Loads a folder, or a tokenizer file and what is beside it. `template` is a Jinja file to use instead of the model's.
    ///
    /// # Errors
    /// When the tokenizer or the given template can't be read.
    pub fn load(path: &Path, template: Option<&Path>) -> Result<Self> {
        let file = if path.is_dir() { path.join(TOKENIZER) } else { path.to_owned() };
        let read = || match fs::metadata(&file)? {
            metadata if metadata.is_file() && metadata.len() <= MAX_TOKENIZER_BYTES => fs::read(&file),
            _ => {
                Err(io::Error::other(format!("it isn't a file of at most {} MiB", MAX_TOKENIZER_BYTES >> 20)))
            }
        };
        let bytes = read().map_err(|error| {
            Error::new(format_args!("can't read the tokenizer: {error}"))
                .in_file(&file)
                .help("transformers' `save_pretrained` writes a tokenizer.json")
        })?;
        if lfs::is_pointer(&bytes) {
            return Err(causes::lfs_pointer().in_file(&file));
        }
        let json = text::decode(&file, &bytes)?;
        let folder = paths::folder(&file);
        let invalid =
            |cause: String| Error::new(format_args!("this isn't a tokenizer: {cause}")).in_file(&file);

        let mut outline: Outline = serde_json::from_str(&json).map_err(|error| invalid(error.to_string()))?;
        let json = match outline.add_tokens(config::added_tokens(folder)?, &json) {
            Ok(changed) => changed.map_or(json, Into::into),
            Err(error) => return Err(invalid(error.to_string())),
        };
        let engine = Engine::of(&json).map_err(invalid)?;
        let cuts = Cuts::of(&outline, matches!(engine, Engine::Fast(_)));

        match config::chat_template(folder, template) {
            Err(error) if template.is_some() => Err(error),
            template => Ok(Self { engine, cuts, template }),
        }
    }

    /// Whether it is a byte-level BPE that is counted without the tokenizers library.
    pub fn is_fast(&self) -> bool {
        matches!(self.engine, Engine::Fast(_))
    }

    /// A counter, which keeps a cache of words.
    pub fn counter(&self) -> Counter<'_> {
        Counter { tokenizer: self, scratch: Scratch::default(), pieces: Pieces::default() }
    }

    pub(crate) fn template(&self) -> Result<&ChatTemplate> {
        self.template.as_ref().map_err(Clone::clone)
    }
}

impl Outline {
    /// Adds the tokens that it lacks, and returns the file's new text if there are any.
    fn add_tokens(&mut self, mut tokens: Vec<Value>, json: &str) -> serde_json::Result<Option<String>> {
        let mut known: std::collections::HashSet<_> =
            self.added_tokens.iter().map(|token| token["content"].to_string()).collect();
        tokens.retain(|token| token["content"] != "" && known.insert(token["content"].to_string()));
        if tokens.is_empty() {
            return Ok(None);
        }

        let mut file: Value = serde_json::from_str(json)?;
        let vocabulary = &file["model"]["vocab"];
        let size = vocabulary.as_object().map(serde_json::Map::len).or(vocabulary.as_array().map(Vec::len));
        for mut token in tokens {
            token["id"] = (size.unwrap_or(0) + self.added_tokens.len()).into();
            self.added_tokens.push(token);
        }
        if let Some(file) = file.as_object_mut() {
            file.insert("added_tokens".into(), self.added_tokens.clone().into());
        }
        Ok(Some(file.to_string()))
    }
}

impl Engine {
    fn of(json: &str) -> Result<Self, String> {
        match Fast::load(json) {
            Some(fast) => Ok(Self::Fast(Box::new(fast))),
            None => guarded(|| tokenizers::from_str(json)).map(|library| Self::Library(Box::new(library))),
        }
    }
}

impl Counter<'_> {
    /// The number of tokens in a text, with those that the tokenizer puts around it if `is_framed`.
    ///
    /// # Errors
    /// With the library's reason, when it can't encode the text.
    pub fn count(&mut self, text: &str, is_framed: bool) -> Result<u64, String> {
        match &self.tokenizer.engine {
            Engine::Fast(fast) => Ok(fast.count(text, is_framed, &mut self.scratch)),
            Engine::Library(library) => self.pieces.count(library, &self.tokenizer.cuts, text, is_framed),
        }
    }

    /// The tokens of a text without a frame, and those of some parts of it by themselves. The parts are in order.
    pub(crate) fn count_with_parts(
        &mut self,
        text: &str,
        parts: &[Range<usize>],
    ) -> Result<(u64, Vec<u64>), String> {
        let mut total = 0;
        let mut done = 0;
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
            total += self.count(&text[done..inner.start], false)? + shared;
            done = inner.end;
        }
        Ok((total + self.count(&text[done..], false)?, counts))
    }
}
