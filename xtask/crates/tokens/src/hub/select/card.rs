//! The configurations in the front matter of a dataset's README.

use opsheet_base::toml_file::OneOrMany;
use opsheet_base::{Error, Result};
use serde::Deserialize;
use serde_saphyr::DuplicateKeyPolicy;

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
    /// What a row of a text file is.
    pub(super) sample_by: Option<String>,
    #[serde(default)]
    default: bool,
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
}
