//! The configurations in the front matter of a dataset's README.

use opsheet_base::toml_file::OneOrMany;
use opsheet_base::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_saphyr::DuplicateKeyPolicy;

use crate::{Format, TableOptions};

/// The options of the library's readers that change the rows, and that opsheet has no equal of.
const UNFOLLOWED: &str = "columns comment converters decimal dialect doublequote escapechar filters index_col keep_linebreaks \
    lineterminator nrows quotechar skipfooter skipinitialspace usecols";
/// `csv.QUOTE_NONE`.
const NO_QUOTING: u64 = 3;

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
    /// The options of the reader, and what only describes the data.
    #[serde(flatten)]
    others: Map<String, Value>,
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

/// The configuration of a subset, or of the default one. Nothing if the card has none at all.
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
    let Some((yaml, _)) = front.filter(|(yaml, _)| yaml.contains("\nconfigs:")) else {
        return Ok(Vec::new());
    };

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
        let each = self.data_files.as_ref()?.iter().flat_map(|entry| match entry {
            DataFiles::Train(path) if wanted == "train" => std::slice::from_ref(path),
            DataFiles::Split { split, path } if split == wanted => path,
            _ => &[],
        });
        Some(each.collect())
    }

    pub(super) fn reading(&self) -> Result<Reading> {
        let is_set = |key: &&str| {
            let default = if *key == "doublequote" { Value::Bool(true) } else { Value::Bool(false) };
            self.others.get(*key).is_some_and(|value| !value.is_null() && *value != default)
        };
        if let Some(key) = UNFOLLOWED.split_whitespace().find(is_set) {
            return Err(unfollowed(key));
        }

        let format = match self.option::<String>(&["sample_by"])?.as_deref() {
            Some("document") => Some(Format::Documents),
            Some("paragraph") => Some(Format::Paragraphs),
            _ => None,
        };
        Ok(Reading {
            format,
            encoding: self.option(&["encoding"])?,
            field: self.option(&["field"])?,
            table: self.table()?,
        })
    }

    /// The options mean what they do to pandas' `read_csv`.
    fn table(&self) -> Result<Option<TableOptions>> {
        let keys = ["column_names", "delimiter", "header", "names", "quoting", "sep", "skiprows"];
        if !keys.iter().any(|key| self.others.contains_key(*key)) {
            return Ok(None);
        }

        let separator = match self.option::<String>(&["delimiter", "sep"])?.as_deref() {
            None => None,
            Some(r"\t") => Some(b'\t'),
            Some(text) if let [byte] = *text.as_bytes() => Some(byte),
            Some(_) => return Err(unfollowed("sep")),
        };
        let names: Option<Vec<String>> = self.option(&["column_names", "names"])?;
        let above_header = match self.others.get("header") {
            Some(Value::Null) if names.is_none() => return Err(unfollowed("header")),
            Some(Value::String(word)) if word == "infer" => None,
            _ => self.option::<usize>(&["header"])?,
        };

        // Names take the place of a header that the file has too.
        let header_lines = above_header.map_or(0, |lines| lines.saturating_add(names.is_some().into()));
        Ok(Some(TableOptions {
            separator,
            skipped_lines: self.option(&["skiprows"])?.unwrap_or(0_usize).saturating_add(header_lines),
            names,
            has_quotes: self.option(&["quoting"])? != Some(NO_QUOTING),
        }))
    }

    /// The value of the first of some keys that is set.
    fn option<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<Option<T>> {
        for key in keys {
            if let Some(value) = self.others.get(*key).filter(|value| !value.is_null()) {
                return T::deserialize(value).map(Some).map_err(|_| unfollowed(key));
            }
        }
        Ok(None)
    }
}

fn unfollowed(key: &str) -> Error {
    Error::new(format_args!("its README sets the option `{key}` in a way that opsheet can't follow"))
        .help("name the files with `files` to read them without it, or give a `command` that prints the rows as JSONL")
}
