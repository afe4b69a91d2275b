//! The lock file: each dataset's figures, and the inputs that they are true for.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::Path;

use opsheet_base::toml_file::{TomlFile, quoted};
use opsheet_base::{Result, files};
use serde::Deserialize;

use crate::registry::Dataset;

/// The newest format of lock files.
const VERSION: u32 = 2;

/// The rules by which rows are counted. Raise it when the same data gives other figures.
pub const RULES: u32 = 2;

/// The figures of a registry's datasets.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// The tokenizer as it was last seen, so that a check needn't have it.
    pub tokenizer: Option<TokenizerKey>,
    /// By the dataset's name.
    #[serde(default, rename = "dataset")]
    pub datasets: BTreeMap<String, Entry>,
    /// The figures that another tool measured, for datasets that have none of their own.
    #[serde(default)]
    pub carried: BTreeMap<String, Carried>,
}

/// What a published table says of a dataset.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Carried {
    /// The dataset's [selection](Dataset::selection) when the figures were carried over.
    pub selection: String,
    /// Its size.
    pub rows: Option<u64>,
    /// Its rows' lengths.
    pub tokens: Option<Spread>,
}

/// The statistics that every table shows.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Spread {
    pub mean: f64,
    pub std: f64,
    pub min: u64,
    pub max: u64,
}

/// What tells one tokenizer from another.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenizerKey {
    /// As the registry names it, with any revision.
    pub name: String,
    /// The digest of `tokenizer.json`.
    pub vocabulary: String,
    /// The digest of the model's chat templates and special tokens.
    pub template: String,
}

/// One dataset's figures.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Where the rows came from: the paths, or the hub, id and revision.
    pub source: String,
    /// The digest of the files, or the hub's commit.
    pub data: String,
    /// The size of the files.
    pub bytes: u64,
    /// The digest of the subsets, splits and columns.
    pub mapping: String,
    /// The digest of the tokenizer.
    pub tokenizer: String,
    /// The digest of the chat template.
    pub template: String,
    /// The rows that were counted.
    pub rows: u64,
    /// The rows that weren't.
    pub skipped: u64,
    /// The [`RULES`] under which they were. Format 1 has none.
    pub rules: Option<u32>,
    /// The digest of the local files with the formats that their names give them.
    pub formats: Option<String>,
    /// For a sample, how many rows it was drawn from.
    pub sampled_from: Option<u64>,
    /// The rows with images, audio or video, which count for nothing.
    #[serde(default)]
    pub rows_with_media: u64,
    /// The rows whose tools, calls or reasoning the template leaves out.
    #[serde(default)]
    pub rows_with_dropped: u64,
    /// Their lengths.
    pub tokens: Tokens,
    /// How many rows have 0 tokens, 1, 2 to 3, 4 to 7, and so on.
    pub histogram: Vec<u64>,
}

/// Statistics of the rows' lengths.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Tokens {
    pub total: u64,
    pub mean: f64,
    pub std: f64,
    pub min: u64,
    pub max: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
}

impl Lock {
    /// Reads a lock file. A missing one is empty.
    ///
    /// # Errors
    /// When it is damaged, or of a later format.
    pub fn read(path: &Path) -> Result<Self> {
        if !files::exists(path) {
            return Ok(Self::default());
        }
        let file = TomlFile::read(path)?;
        let remedy = "restore it from git, or remove the entry so that it is measured again";
        file.parse::<toml::Table>().map_err(|error| error.help(remedy))?;
        file.check_version(VERSION)?;
        file.parse().map_err(|error| error.help(remedy))
    }

    /// The figures to show for a dataset. One that is no longer measured may still have an entry.
    pub fn figures(&self, dataset: &Dataset) -> Option<&Entry> {
        self.datasets.get(dataset.name()).filter(|_| !dataset.huge && !dataset.lacks_rows())
    }

    /// The figures that were carried over for a dataset, unless it has its own or now stands for other rows.
    #[cfg(feature = "tool")]
    pub fn carried(&self, dataset: &Dataset) -> Option<&Carried> {
        let carried = self.carried.get(dataset.name())?;
        (self.figures(dataset).is_none() && carried.selection == dataset.selection()).then_some(carried)
    }

    /// Whether a text is a lock file, though perhaps without its first comment.
    pub fn is_lock(text: &str) -> bool {
        text.lines().any(|line| line.starts_with("# Generated by opsheet.") || line.starts_with("version"))
    }

    /// The file's text, in the oldest format that holds it.
    pub fn to_toml(&self) -> String {
        let needs_newest =
            !self.carried.is_empty() || self.datasets.values().any(|entry| !entry.newer_keys().is_empty());
        let mut text =
            "# Generated by opsheet. Do not edit: `datasets update` measures what has changed.\n".to_owned();
        let _ = writeln!(text, "version = {}", if needs_newest { VERSION } else { 1 });

        if let Some(TokenizerKey { name, vocabulary, template }) = &self.tokenizer {
            text += "\n[tokenizer]\n";
            add_texts(&mut text, &[("name", name), ("vocabulary", vocabulary), ("template", template)]);
        }
        for (name, entry) in &self.datasets {
            let _ = writeln!(text, "\n[dataset.{}]", quoted(name));
            entry.add_to(&mut text);
        }
        for (name, Carried { selection, rows, tokens }) in &self.carried {
            let _ = writeln!(text, "\n[carried.{}]", quoted(name));
            add_texts(&mut text, &[("selection", selection)]);
            if let Some(rows) = rows {
                let _ = writeln!(text, "rows = {rows}");
            }
            if let Some(Spread { mean, std, min, max }) = tokens {
                let _ =
                    writeln!(text, "tokens = {{ mean = {mean:?}, std = {std:?}, min = {min}, max = {max} }}");
            }
        }
        text
    }
}

impl Entry {
    /// All of its rows, also where only a sample was counted.
    pub fn size(&self) -> u64 {
        self.sampled_from.unwrap_or(self.rows)
    }

    /// Whether it was counted by older rules.
    pub fn is_outdated(&self) -> bool {
        self.rules != Some(RULES)
    }

    fn add_to(&self, text: &mut String) {
        let Self { source, data, bytes, mapping, tokenizer, template, rows, skipped, histogram, .. } = self;
        let Tokens { total, mean, std, min, max, p50, p90, p99 } = self.tokens;

        add_texts(
            text,
            &[
                ("source", source),
                ("data", data),
                ("mapping", mapping),
                ("tokenizer", tokenizer),
                ("template", template),
            ],
        );
        let _ = writeln!(text, "{}bytes = {bytes}\nrows = {rows}\nskipped = {skipped}", self.newer_keys());
        let _ = writeln!(
            text,
            "tokens = {{ total = {total}, mean = {mean:?}, std = {std:?}, min = {min}, max = {max}, p50 = {p50}, p90 = {p90}, p99 = {p99} }}"
        );
        let _ = writeln!(text, "histogram = {histogram:?}");
    }

    /// The lines of the keys that format 1 lacks.
    fn newer_keys(&self) -> String {
        let mut text = String::new();
        if let Some(formats) = &self.formats {
            add_texts(&mut text, &[("formats", formats)]);
        }
        if let Some(rules) = self.rules {
            let _ = writeln!(text, "rules = {rules}");
        }
        if let Some(rows) = self.sampled_from {
            let _ = writeln!(text, "sampled_from = {rows}");
        }
        if self.rows_with_media > 0 {
            let _ = writeln!(text, "rows_with_media = {}", self.rows_with_media);
        }
        if self.rows_with_dropped > 0 {
            let _ = writeln!(text, "rows_with_dropped = {}", self.rows_with_dropped);
        }
        text
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean, std, min, max } = self;
        write!(f, "{mean:.1}±{std:.1}, min={min}, max={max}")
    }
}

fn add_texts(text: &mut String, pairs: &[(&str, &String)]) {
    for (key, value) in pairs {
        let _ = writeln!(text, "{key} = {}", quoted(value));
    }
}
