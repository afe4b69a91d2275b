//! The inputs of a figure, and whether they are still the ones in the lock file. Nothing here needs the network.

use std::path::{Path, PathBuf};

use opsheet_base::{Result, paths};

use crate::local::{Files, digest, file_digest};
use crate::lock::{Entry, Lock, TokenizerKey};
use crate::registry::{Dataset, Hub, Registry};

/// The files beside `tokenizer.json` that decide how a chat is rendered.
const TEMPLATE_FILES: [&str; 5] = [
    "additional_chat_templates/tool_use.jinja",
    "chat_template.jinja",
    "chat_template.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
];

/// How a dataset's figure stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// Nothing that is known here has changed.
    Fresh,
    /// This one of its paths isn't on this machine, so its data can't be compared. Nothing else has changed.
    Absent(String),
    /// It is never measured.
    Huge,
    /// It has no figure.
    Unmeasured,
    /// This input has changed.
    Stale(&'static str),
}

impl Registry {
    /// The tokenizer's folder or file, if the registry names one that is on this machine.
    pub fn local_tokenizer(&self) -> Option<PathBuf> {
        Some(self.resolve(&self.settings.tokenizer)).filter(|path| is_tokenizer(path))
    }

    /// The key of the registry's tokenizer, whose files are at `path`.
    ///
    /// # Errors
    /// When one of them can't be read.
    pub fn tokenizer_key(&self, path: &Path) -> Result<TokenizerKey> {
        tokenizer_key(self.tokenizer_name(), path)
    }

    /// The tokenizer's key from its files, or else from the lock file if that is about the same one.
    ///
    /// # Errors
    /// When a local tokenizer can't be read.
    pub fn known_tokenizer(&self, lock: &Lock) -> Result<Option<TokenizerKey>> {
        if let Some(path) = self.local_tokenizer() {
            return self.tokenizer_key(&path).map(Some);
        }
        Ok(lock.tokenizer.clone().filter(|key| key.name == self.tokenizer_name()))
    }

    fn tokenizer_name(&self) -> String {
        let revision = self
            .settings
            .tokenizer_revision
            .as_ref()
            .map(|revision| format!("@{revision}"))
            .unwrap_or_default();
        format!("{}{revision}", self.settings.tokenizer)
    }

    /// The digest of the template in force.
    ///
    /// # Errors
    /// When the registry's own template can't be read.
    pub fn template_digest(&self, tokenizer: &TokenizerKey) -> Result<String> {
        with_template(
            tokenizer,
            self.settings.chat_template.as_ref().map(|file| self.resolve(file)).as_deref(),
        )
    }

    /// A local dataset's files, or the first of its paths that isn't on this machine.
    ///
    /// # Errors
    /// When they can't be read.
    pub fn files<'d>(&self, dataset: &'d Dataset) -> Result<Result<Files, &'d str>> {
        Files::find(paths::folder(&self.path), &dataset.path)
    }

    /// How a dataset's figure stands. Whether a hub's branch has moved can't be told here.
    ///
    /// # Errors
    /// When local data or the template can't be read.
    pub fn state(
        &self,
        dataset: &Dataset,
        entry: Option<&Entry>,
        tokenizer: Option<&TokenizerKey>,
    ) -> Result<State> {
        let Some(entry) = entry.filter(|_| !dataset.huge) else {
            return Ok(if dataset.huge { State::Huge } else { State::Unmeasured });
        };
        let Some(tokenizer) = tokenizer.filter(|key| key.vocabulary == entry.tokenizer) else {
            return Ok(State::Stale("tokenizer"));
        };
        let changes = [
            ("source", !dataset.has_source(&entry.source)),
            ("subsets, splits or columns", dataset.mapping() != entry.mapping),
            ("chat template", self.template_digest(tokenizer)? != entry.template),
        ];
        if let Some((input, _)) = changes.into_iter().find(|&(_, is_changed)| is_changed) {
            return Ok(State::Stale(input));
        }
        Ok(match dataset.is_local().then(|| self.files(dataset)).transpose()? {
            Some(Err(path)) => State::Absent(path.to_owned()),
            Some(Ok(files)) if files.bytes != entry.bytes || files.digest()? != entry.data => {
                State::Stale("data")
            }
            _ => State::Fresh,
        })
    }
}

impl Dataset {
    /// Where its rows come from, with this hub, as the lock file has it.
    pub fn source(&self, hub: Hub) -> Option<String> {
        if self.is_local() {
            return Some(format!("path:{}", self.path.join(", ")));
        }
        let (id, revision) = self.on(hub)?;
        let revision = revision.map(|revision| format!("@{revision}")).unwrap_or_default();
        Some(format!("{}:{id}{revision}", if hub == Hub::HuggingFace { "hf" } else { "modelscope" }))
    }

    /// Whether this is its source with either hub.
    pub fn has_source(&self, source: &str) -> bool {
        [Hub::HuggingFace, Hub::ModelScope].into_iter().any(|hub| self.source(hub).as_deref() == Some(source))
    }

    /// The digest of what chooses its files and columns.
    pub fn mapping(&self) -> String {
        let is_labelled = self.is_local() || !self.files.is_empty();
        let parts = self.parts().into_iter().map(|part| {
            serde_json::json!([part.subset.filter(|_| !is_labelled), part.splits, part.columns]).to_string()
        });
        let mut parts: Vec<_> = parts.collect();
        parts.sort();
        parts.dedup();
        digest(serde_json::json!([parts, *self.files]).to_string())
    }
}

/// The key of a tokenizer whose folder or file is at `path`.
///
/// # Errors
/// When one of its files can't be read.
pub fn tokenizer_key(name: String, path: &Path) -> Result<TokenizerKey> {
    let file = if path.is_dir() { path.join("tokenizer.json") } else { path.to_owned() };
    let beside = TEMPLATE_FILES.map(|name| paths::folder(&file).join(name));
    let digests =
        beside.iter().map(|path| if path.exists() { file_digest(path) } else { Ok("-".to_owned()) });
    Ok(TokenizerKey {
        name,
        template: digest(digests.collect::<Result<String>>()?),
        vocabulary: file_digest(&file)?,
    })
}

/// The digest of a tokenizer's template, with the file that replaces it if there is one.
///
/// # Errors
/// When that can't be read.
pub fn with_template(tokenizer: &TokenizerKey, file: Option<&Path>) -> Result<String> {
    file.map_or_else(
        || Ok(tokenizer.template.clone()),
        |file| Ok(digest(file_digest(file)? + &tokenizer.template)),
    )
}

/// Whether a path is a tokenizer's file or folder on this machine.
pub(crate) fn is_tokenizer(path: &Path) -> bool {
    path.is_file() || path.join("tokenizer.json").exists()
}
