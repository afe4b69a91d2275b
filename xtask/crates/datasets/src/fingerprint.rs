//! The inputs of a figure, and whether they are still the ones in the lock file. Nothing here needs the network.

use std::fmt;
use std::path::{Path, PathBuf};

use opsheet_base::{Result, causes, files, paths};

use crate::digest;
use crate::local::Data;
use crate::lock::{Carried, Entry, Lock, TokenizerKey};
use crate::names::{TEMPLATE_FILES, TOKENIZER};
use crate::registry::{Dataset, Hub, Registry};

/// How a dataset's figure compares with its inputs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// Nothing that is known here has changed.
    Fresh,
    /// Its inputs are the same, but it was counted by older rules. Only `datasets update` measures it again.
    Outdated,
    /// This one of its paths isn't on this machine, so its data can't be compared. Nothing else has changed.
    Absent(String),
    /// The files of this path were removed from the repository.
    Removed(String),
    /// It is never measured.
    Huge,
    /// It can't be measured, since this code changes its rows.
    Preprocessed(String),
    /// Its figure is another tool's.
    Carried,
    /// It has no figure.
    Unmeasured,
    /// This input has changed.
    Stale(Input),
}

/// What a figure depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// The vocabulary and its rules.
    Tokenizer,
    /// The paths, or the id and revision.
    Source,
    /// The choice of subsets, splits and columns.
    Mapping,
    /// The chat template and special tokens.
    Template,
    /// The rows.
    Data,
}

/// What is known of a registry's tokenizer without the network.
#[derive(Debug, Clone, Default)]
pub struct KnownTokenizer {
    /// Its key, unless it has never been seen.
    pub key: Option<TokenizerKey>,

    /// The digest of the template in use.
    template: Option<String>,
    former: Option<FormerDigests>,
}

/// The digests that an older lock file may have for the vocabulary and for the template in use.
#[derive(Debug, Clone)]
struct FormerDigests {
    vocabulary: String,
    template: String,
}

/// Which of a file's two digests to use.
#[derive(Clone, Copy)]
enum DigestKind {
    Current,
    /// The digest that an older lock file may have.
    Former,
}

impl Registry {
    /// The tokenizer's folder or file, if the registry names one that is on this machine.
    pub fn local_tokenizer(&self) -> Option<PathBuf> {
        let path = self.resolve(&self.settings.tokenizer);
        if is_tokenizer(&path) { Some(path) } else { None }
    }

    /// Identifies the tokenizer by its local files. Without those it takes the lock file's record, if that has the same
    /// name and the tokenizer wasn't removed from the repository.
    ///
    /// # Errors
    /// When a local tokenizer or the registry's template can't be read.
    pub fn known_tokenizer(&self, lock: &Lock) -> Result<KnownTokenizer> {
        if let Some(path) = self.local_tokenizer()
            && let Some(key) = tokenizer_key(self.tokenizer_name(), &path, DigestKind::Current)?
        {
            return self
                .with_template(Some(key), tokenizer_key(self.tokenizer_name(), &path, DigestKind::Former)?);
        }

        let mut locked = lock.tokenizer.clone().filter(|key| key.name == self.tokenizer_name());
        if let Some(key) = &locked
            && self.local_tokenizer().is_none()
            && self.is_tokenizer_removed(&key.vocabulary)?
        {
            locked = None;
        }
        self.with_template(locked.clone(), locked)
    }

    /// Whether the tokenizer is local, but is only a Git LFS pointer or isn't checked out. The lock file's record of it
    /// is then used.
    ///
    /// # Errors
    /// When one of its files can't be read.
    pub fn has_pointer_as_tokenizer(&self) -> Result<bool> {
        let Some(path) = self.local_tokenizer() else { return Ok(false) };
        Ok(tokenizer_key(String::new(), &path, DigestKind::Current)?.is_none())
    }

    /// The registry's tokenizer, whose files are at `path`.
    ///
    /// # Errors
    /// When one of them can't be read.
    pub fn tokenizer_at(&self, path: &Path) -> Result<KnownTokenizer> {
        let key = |kind| tokenizer_key(self.tokenizer_name(), path, kind);
        self.with_template(key(DigestKind::Current)?, key(DigestKind::Former)?)
    }

    fn with_template(
        &self,
        key: Option<TokenizerKey>,
        former: Option<TokenizerKey>,
    ) -> Result<KnownTokenizer> {
        let file = self.settings.chat_template.as_ref().map(|file| self.resolve(file));
        let mut template = None;
        if let Some(key) = &key {
            template = Some(template_digest(key, file.as_deref(), DigestKind::Current)?);
        }

        let former = match former {
            Some(key) => {
                let template = template_digest(&key, file.as_deref(), DigestKind::Former)?;
                Some(FormerDigests { vocabulary: key.vocabulary, template })
            }
            None => None,
        };
        Ok(KnownTokenizer { key, template, former })
    }

    fn tokenizer_name(&self) -> String {
        match &self.settings.tokenizer_revision {
            Some(revision) => format!("{}@{revision}", self.settings.tokenizer),
            None => self.settings.tokenizer.clone(),
        }
    }

    /// A local dataset's files.
    ///
    /// # Errors
    /// When they can't be read.
    pub fn data(&self, dataset: &Dataset) -> Result<Data> {
        Data::find(paths::folder(&self.path), &dataset.path)
    }

    /// Compares a dataset's figure with its inputs. Whether a hub's branch has moved isn't checked here.
    ///
    /// # Errors
    /// When local data can't be read.
    pub fn state(
        &self,
        dataset: &Dataset,
        entry: Option<&Entry>,
        tokenizer: &KnownTokenizer,
    ) -> Result<State> {
        self.compare(dataset, entry, tokenizer).map(|(state, _)| state)
    }

    /// A fresh figure with today's digests, which differ from an older lock file's for some files with CRLF.
    ///
    /// # Errors
    /// As for [`state`](Self::state).
    pub fn migrated(
        &self,
        dataset: &Dataset,
        entry: &Entry,
        tokenizer: &KnownTokenizer,
    ) -> Result<Option<Entry>> {
        self.compare(dataset, Some(entry), tokenizer).map(|(_, fresh)| fresh)
    }

    /// Returns the state of a figure and, unless an input has changed, its entry with the current kind of digests.
    fn compare(
        &self,
        dataset: &Dataset,
        entry: Option<&Entry>,
        tokenizer: &KnownTokenizer,
    ) -> Result<(State, Option<Entry>)> {
        let stale = |input| Ok((State::Stale(input), None));
        if dataset.huge {
            return Ok((State::Huge, None));
        }
        if let Some(name) = dataset.preprocessor.as_ref()
            && dataset.needs_command()
        {
            return Ok((State::Preprocessed(name.clone()), None));
        }
        let Some(entry) = entry else { return Ok((State::Unmeasured, None)) };
        let (Some((vocabulary, template)), Some(former)) = (tokenizer.digests(), &tokenizer.former) else {
            return stale(Input::Tokenizer);
        };

        if entry.tokenizer != vocabulary && entry.tokenizer != former.vocabulary {
            return stale(Input::Tokenizer);
        }
        if !dataset.has_source(&entry.source) {
            return stale(Input::Source);
        }
        if entry.mapping != dataset.mapping() {
            return stale(Input::Mapping);
        }
        if entry.template != template && entry.template != former.template {
            return stale(Input::Template);
        }

        let fresh =
            Entry { tokenizer: vocabulary.to_owned(), template: template.to_owned(), ..entry.clone() };
        let unchanged = if entry.is_outdated() { State::Outdated } else { State::Fresh };
        if !dataset.is_local() {
            return Ok((unchanged, Some(fresh)));
        }

        let files = match self.data(dataset)? {
            Data::Present(files) => files,
            Data::Absent(path) => {
                return Ok(match self.removed_path(dataset, &entry.data)? {
                    Some(removed) => (State::Removed(removed), None),
                    None => (State::Absent(path), Some(fresh)),
                });
            }
        };
        if entry.formats.as_ref().is_some_and(|formats| *formats != files.formats()) {
            return stale(Input::Data);
        }
        if entry.data != files.digest() && entry.data != files.former_digest() {
            return stale(Input::Data);
        }
        Ok((unchanged, Some(Entry { data: files.digest(), bytes: files.bytes(), ..fresh })))
    }
}

impl Lock {
    /// The figures that were carried over for a dataset, unless it has been measured or its subsets or splits changed.
    pub fn carried(&self, dataset: &Dataset) -> Option<&Carried> {
        let carried = self.carried.get(dataset.name())?;
        if self.figures(dataset).is_some() || carried.selection != dataset.selection() {
            return None;
        }
        Some(carried)
    }
}

impl KnownTokenizer {
    /// The digests of the vocabulary and of the template in use, as a figure records them.
    pub fn digests(&self) -> Option<(&str, &str)> {
        Some((&self.key.as_ref()?.vocabulary, self.template.as_ref()?))
    }
}

impl Dataset {
    /// Where its rows come from, with this hub, as the lock file has it.
    pub fn source(&self, hub: Hub) -> Option<String> {
        if let Some(command) = &self.command {
            return Some(format!("command:{command}"));
        }
        if self.is_local() {
            return Some(format!("path:{}", self.path.join(", ")));
        }

        let (id, revision) = self.on(hub)?;
        let revision = revision.map(|revision| format!("@{revision}")).unwrap_or_default();
        let prefix = if hub == Hub::HuggingFace { "hf" } else { "modelscope" };
        Some(format!("{prefix}:{id}{revision}"))
    }

    /// Whether this is its source with either hub.
    pub fn has_source(&self, source: &str) -> bool {
        [Hub::HuggingFace, Hub::ModelScope].into_iter().any(|hub| self.source(hub).as_deref() == Some(source))
    }

    /// The digest of its subsets and splits, which are what a published table's figure is about, and of `huge`.
    pub fn selection(&self) -> String {
        let mut parts: Vec<_> = self
            .parts()
            .iter()
            .map(|part| serde_json::json!([part.subset, part.splits]).to_string())
            .collect();
        parts.sort();
        digest::of_bytes(parts.concat() + if self.huge { "huge" } else { "" })
    }

    /// The digest of what chooses its files and columns.
    pub fn mapping(&self) -> String {
        let are_subsets_labels = self.is_local() || !self.files.is_empty();
        let mut parts = Vec::new();
        for part in self.parts() {
            let subset = if are_subsets_labels { None } else { part.subset };
            parts.push(serde_json::json!([subset, part.splits, part.columns]).to_string());
        }
        parts.sort();
        parts.dedup();

        let mut keys = vec![serde_json::json!(parts), serde_json::json!(*self.files)];
        // Without these keys, the digest is that of a lock file of format 1.
        if self.folder.is_some() || self.encoding.is_some() || self.sample.is_some() {
            keys.push(serde_json::json!([self.folder, self.encoding, self.sample]));
        }
        if let Some(field) = &self.field {
            keys.push(field.as_str().into());
        }
        digest::of_bytes(serde_json::Value::from(keys).to_string())
    }
}

/// The digests of a tokenizer's vocabulary and of the template in use, by which shards show that they agree.
///
/// # Errors
/// When one of the files can't be read.
pub fn tokenizer_digests(path: &Path, template: Option<&Path>) -> Result<(String, String)> {
    let key = tokenizer_key(String::new(), path, DigestKind::Current)?
        .ok_or_else(|| causes::lfs_pointer().in_file(path))?;
    let template = template_digest(&key, template, DigestKind::Current)?;
    Ok((key.vocabulary, template))
}

/// The key of a tokenizer whose folder or file is at `path`, unless the content of one of its files isn't here.
fn tokenizer_key(name: String, path: &Path, kind: DigestKind) -> Result<Option<TokenizerKey>> {
    let file = if files::is_folder(path) { path.join(TOKENIZER) } else { path.to_owned() };
    if files::lacks_content(&file) {
        return Ok(None);
    }
    let Some(vocabulary) = file_digest(&file, kind)? else { return Ok(None) };

    let mut templates = String::new();
    for template_file in TEMPLATE_FILES.map(|name| paths::folder(&file).join(name)) {
        if files::exists(&template_file) {
            let Some(digest) = file_digest(&template_file, kind)? else { return Ok(None) };
            templates += &digest;
        } else {
            templates.push('-');
        }
    }
    Ok(Some(TokenizerKey { name, vocabulary, template: digest::of_bytes(templates) }))
}

/// The digest of a tokenizer's template, with the file that replaces it if there is one.
fn template_digest(tokenizer: &TokenizerKey, file: Option<&Path>, kind: DigestKind) -> Result<String> {
    let Some(file) = file else { return Ok(tokenizer.template.clone()) };
    let replacement = file_digest(file, kind)?.ok_or_else(|| causes::lfs_pointer().in_file(file))?;
    Ok(digest::of_bytes(replacement + &tokenizer.template))
}

fn file_digest(path: &Path, kind: DigestKind) -> Result<Option<String>> {
    let Some(content) = digest::of_file(path)? else { return Ok(None) };
    let digest = match kind {
        DigestKind::Current => content.digest,
        DigestKind::Former => content.former_digest,
    };
    Ok(Some(format!("{digest:032x}")))
}

/// Whether a path is a tokenizer's file or folder on this machine.
pub(crate) fn is_tokenizer(path: &Path) -> bool {
    files::is_file(path) || files::exists(&path.join(TOKENIZER))
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tokenizer => "tokenizer",
            Self::Source => "source",
            Self::Mapping => "subsets, splits or columns",
            Self::Template => "chat template",
            Self::Data => "data",
        })
    }
}
