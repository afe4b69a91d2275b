//! A tokenizer's folder: `tokenizer.json` as it is written, and the chat template beside it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use opsheet_base::{Error, Result, causes, lfs, paths, text};
use opsheet_datasets::names::TOKENIZER;
use serde_json::Value;

use crate::fast::{Fast, Scratch};
use crate::guard::guarded;
use crate::template::ChatTemplate;

pub(crate) const MAX_TOKENIZER_BYTES: u64 = 256 << 20;

/// What counts tokens.
pub struct Tokenizer {
    engine: Engine,
    /// Plain text needs none, so a missing or broken one is an error only when a chat is met.
    template: Result<ChatTemplate>,
}

enum Engine {
    Fast(Box<Fast>),
    Library(Box<tokenizers::Tokenizer>),
}

/// One thread's use of a tokenizer.
pub struct Counter<'t> {
    engine: &'t Engine,
    scratch: Scratch,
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
        let engine = Engine::of(text::decode(&file, &bytes)?.as_bytes());
        let engine = engine
            .map_err(|cause| Error::new(format_args!("this isn't a tokenizer: {cause}")).in_file(&file))?;
        match chat_template(paths::folder(&file), template) {
            Err(error) if template.is_some() => Err(error),
            template => Ok(Self { engine, template }),
        }
    }

    /// Whether it is a byte-level BPE that is counted without the tokenizers library.
    pub fn is_fast(&self) -> bool {
        matches!(self.engine, Engine::Fast(_))
    }

    /// A counter, which keeps a cache of words.
    pub fn counter(&self) -> Counter<'_> {
        Counter { engine: &self.engine, scratch: Scratch::default() }
    }

    pub(crate) fn template(&self) -> Result<&ChatTemplate> {
        self.template.as_ref().map_err(Clone::clone)
    }
}

impl Engine {
    fn of(json: &[u8]) -> Result<Self, String> {
        if let Some(fast) = Fast::load(json) {
            return Ok(Self::Fast(Box::new(fast)));
        }
        guarded(|| -> tokenizers::Result<_> {
            let mut library = tokenizers::Tokenizer::from_bytes(json)?;
            library.with_padding(None).with_truncation(None)?;
            Ok(Self::Library(Box::new(library)))
        })
    }
}

impl Counter<'_> {
    /// The number of tokens in a text, with those that the tokenizer puts around it if `is_framed`.
    ///
    /// # Errors
    /// With the library's reason, when it can't encode the text.
    pub fn count(&mut self, text: &str, is_framed: bool) -> Result<u64, String> {
        match self.engine {
            Engine::Fast(fast) => Ok(fast.count(text, is_framed, &mut self.scratch)),
            Engine::Library(library) => {
                guarded(|| library.encode_fast(text, is_framed)).map(|tokens| tokens.len() as u64)
            }
        }
    }
}

/// The template from the first place that has one, as transformers looks for it.
fn chat_template(folder: &Path, given: Option<&Path>) -> Result<ChatTemplate> {
    let (config_file, processor_file) =
        (folder.join("tokenizer_config.json"), folder.join("chat_template.json"));
    let (config, older) = (json(&config_file)?, json(&folder.join("special_tokens_map.json"))?);
    let entries = [&older, &config].into_iter().filter_map(Value::as_object).flatten();
    let tokens = entries.filter(|(name, _)| name.ends_with("_token"));
    let tokens = tokens.filter_map(|(name, token)| {
        Some((name.clone(), token.as_str().or(token["content"].as_str())?.to_owned()))
    });

    let own = folder.join("chat_template.jinja");
    let files = match given {
        Some(file) => vec![("default", file.to_owned())],
        None => [("default", own), ("tool_use", folder.join("additional_chat_templates/tool_use.jinja"))]
            .into_iter()
            .filter(|(_, file)| file.exists())
            .collect(),
    };
    let (file, sources): (PathBuf, _) = if let Some((_, first)) = files.first() {
        let each = files.iter().map(|(name, file)| Ok(((*name).to_owned(), text::read(file)?)));
        (first.clone(), each.collect::<Result<_>>()?)
    } else if config["chat_template"].is_null() {
        (processor_file.clone(), named(&json(&processor_file)?["chat_template"]))
    } else {
        (config_file, named(&config["chat_template"]))
    };
    if sources.is_empty() {
        return Err(Error::new("the rows are chats, but the tokenizer has no chat template")
            .help("use an instruction-tuned model's tokenizer, give `--chat-template FILE`, or count one column with `--column text=NAME`"));
    }
    ChatTemplate::new(&file, sources, tokens.collect())
}

/// One template, or those of a list that are ever used.
fn named(templates: &Value) -> Vec<(String, String)> {
    let listed = templates
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| Some((entry["name"].as_str()?, entry["template"].as_str()?)));
    let all = templates.as_str().map(|only| ("default", only)).into_iter().chain(listed);
    all.filter(|(name, _)| ["default", "tool_use"].contains(name))
        .map(|(name, source)| (name.to_owned(), source.to_owned()))
        .collect()
}

/// Null if the file doesn't exist.
fn json(file: &Path) -> Result<Value> {
    if !file.exists() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&text::read(file)?)
        .map_err(|error| Error::new(format_args!("this isn't valid JSON: {error}")).in_file(file))
}
