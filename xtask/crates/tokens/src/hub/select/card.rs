//! The configurations in the front matter of a dataset's README.

use std::collections::BTreeMap;

use opsheet_base::toml_file::OneOrMany;
use opsheet_base::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::DuplicateKeyPolicy;

use crate::{Format, TableOptions};

/// The options of the library's readers that change the rows, and that opsheet doesn't implement.
const UNSUPPORTED_OPTIONS: &str = "columns comment converters decimal dialect doublequote escapechar filters index_col keep_linebreaks \
    lineterminator na_values nrows quotechar skipfooter skipinitialspace usecols";
/// `csv.QUOTE_NONE`.
const NO_QUOTING: usize = 3;

#[derive(Deserialize)]
struct Card {
    configs: Option<Vec<Config>>,
}

#[derive(Deserialize)]
pub(super) struct Config {
    #[serde(rename = "config_name")]
    name: String,
    data_files: Option<OneOrMany<DataFiles>>,
    pub(super) data_dir: Option<String>,
    #[serde(default)]
    default: bool,
    sample_by: Option<String>,
    encoding: Option<String>,
    field: Option<String>,
    #[serde(alias = "delimiter")]
    sep: Option<String>,
    #[serde(alias = "names")]
    column_names: Option<Vec<String>>,
    /// The options that take values of several types, and what only describes the data.
    #[serde(flatten)]
    others: BTreeMap<String, Setting>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Setting {
    Null(()),
    Flag(bool),
    Number(usize),
    Text(String),
    Other(IgnoredAny),
}

/// How a subset's files are read, where the card says.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reading {
    /// What a row of a text file is.
    pub format: Option<Format>,
    /// The label of the files' encoding.
    pub encoding: Option<String>,
    /// The key under which a JSON object has the rows.
    pub field: Option<String>,
    /// How its tables are written.
    pub table: Option<TableOptions>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum DataFiles {
    Train(String),
    Split { split: String, path: OneOrMany<String> },
}

/// The configuration of a subset, or of the default one. Returns `None` if the card has no configurations.
pub(super) fn config(readme: &str, subset: Option<&str>) -> Result<Option<Config>> {
    let mut configs = configs(readme)?;
    let wanted = subset.unwrap_or("default");
    let is_default = |config: &Config| wanted == "default" && (config.default || configs.len() == 1);
    let exact = configs.iter().position(|config| config.name == wanted);

    match exact.or_else(|| configs.iter().position(is_default)) {
        Some(position) => Ok(Some(configs.swap_remove(position))),
        None if configs.is_empty() => Ok(None),
        None => Err(super::no_subset(wanted, configs.iter().map(|config| config.name.as_str()).collect())),
    }
}

fn configs(readme: &str) -> Result<Vec<Config>> {
    let front = readme.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let Some((yaml, _)) = front else { return Ok(Vec::new()) };
    if !yaml.contains("\nconfigs:") {
        return Ok(Vec::new());
    }

    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    let card: Card = serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        Error::new(format_args!("the `configs` of its README can't be read: {cause}"))
            .help("name the files with `files`")
    })?;
    Ok(card.configs.unwrap_or_default())
}

impl Config {
    /// The patterns of a split's files, if it lists files at all.
    pub(super) fn patterns(&self, wanted: &str) -> Option<Vec<&String>> {
        let patterns = self.data_files.as_ref()?.iter().flat_map(|entry| match entry {
            DataFiles::Train(path) if wanted == "train" => std::slice::from_ref(path),
            DataFiles::Split { split, path } if split == wanted => path,
            _ => &[],
        });
        Some(patterns.collect())
    }

    pub(super) fn reading(self) -> Result<Reading> {
        let is_set = |key: &&str| match self.others.get(*key) {
            None | Some(Setting::Null(())) => false,
            Some(&Setting::Flag(is_on)) => is_on != (*key == "doublequote"),
            Some(_) => true,
        };
        if let Some(key) = UNSUPPORTED_OPTIONS.split_whitespace().find(is_set) {
            return Err(unsupported(key));
        }

        let format = match self.sample_by.as_deref() {
            Some("document") => Some(Format::Documents),
            Some("paragraph") => Some(Format::Paragraphs),
            _ => None,
        };
        Ok(Reading { format, table: self.table()?, encoding: self.encoding, field: self.field })
    }

    /// The options mean what they do to pandas' `read_csv`.
    fn table(&self) -> Result<Option<TableOptions>> {
        let names = self.column_names.clone();
        let has_more = ["header", "quoting", "skiprows"].iter().any(|key| self.others.contains_key(*key));
        if names.is_none() && self.sep.is_none() && !has_more {
            return Ok(None);
        }

        let separator = match self.sep.as_deref() {
            None => None,
            Some(r"\t") => Some(b'\t'),
            Some(text) if text.len() == 1 => Some(text.as_bytes()[0]),
            Some(_) => return Err(unsupported("sep")),
        };
        let above_header = match self.others.get("header") {
            Some(Setting::Null(())) if names.is_none() => return Err(unsupported("header")),
            Some(Setting::Text(word)) if word == "infer" => None,
            _ => self.number("header")?,
        };

        Ok(Some(TableOptions {
            separator,
            skipped_lines: self.number("skiprows")?.unwrap_or(0),
            // Names take the place of a header that the file has too.
            skipped_rows: above_header.map_or(0, |rows| rows.saturating_add(names.is_some().into())),
            names,
            has_quotes: self.number("quoting")? != Some(NO_QUOTING),
        }))
    }

    fn number(&self, key: &str) -> Result<Option<usize>> {
        match self.others.get(key) {
            None | Some(Setting::Null(())) => Ok(None),
            Some(&Setting::Number(number)) => Ok(Some(number)),
            Some(_) => Err(unsupported(key)),
        }
    }
}

fn unsupported(key: &str) -> Error {
    Error::new(format_args!("its README sets the option `{key}` in a way that opsheet can't follow"))
        .help("name the files with `files` to read them without it, or give a `command` that prints the rows as JSONL")
}
