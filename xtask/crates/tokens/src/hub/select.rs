//! Which files of a repository hold a subset's splits: as its README says, or else by the usual names.

use std::collections::HashMap;
use std::path::Path;

use glob::{MatchOptions, Pattern};
use opsheet_base::toml_file::OneOrMany;
use opsheet_base::{Error, Result};
use opsheet_datasets::names::is_data;
use serde::Deserialize;

use super::Remote;

/// The words that stand for each split in a path.
const SPLITS: [&[&str]; 3] = [
    &["train", "training"],
    &["validation", "valid", "dev", "val"],
    &["test", "testing", "eval", "evaluation"],
];

#[derive(Default, Deserialize)]
struct Card {
    configs: Option<Vec<Config>>,
}

#[derive(Deserialize)]
struct Config {
    #[serde(rename = "config_name")]
    name: String,
    data_files: Option<OneOrMany<DataFiles>>,
    data_dir: Option<String>,
    #[serde(default)]
    default: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum DataFiles {
    Train(String),
    Split { split: String, path: OneOrMany<String> },
}

/// The files of some splits of a subset, or of the default one. `readme` is the dataset's card.
///
/// # Errors
/// When the subset or a split doesn't exist, or its files seem to be copies of each other.
pub fn select<'f>(
    files: &'f [Remote],
    readme: &str,
    subset: Option<&str>,
    splits: &[String],
) -> Result<Vec<&'f Remote>> {
    let configs = configs(readme)?;
    let config = (!configs.is_empty()).then(|| config(&configs, subset)).transpose()?;
    let folder = match config {
        Some(config) => config.data_dir.as_deref().map(|folder| format!("{}/", folder.trim_matches('/'))),
        None => subset
            .filter(|&name| name != "default" || files.iter().any(|file| file.path.starts_with("default/")))
            .map(|name| format!("{name}/")),
    };
    let inside = |file: &'f Remote| match (&folder, config) {
        (None, _) => Some(file.path.as_str()),
        (Some(folder), Some(_)) => file.path.strip_prefix(folder),
        (Some(folder), None) => {
            let is_named_so = file
                .path
                .rsplit('/')
                .next()?
                .strip_prefix(folder.trim_end_matches('/'))
                .is_some_and(|rest| rest.starts_with('.'));
            file.path
                .strip_prefix("data/")
                .unwrap_or(&file.path)
                .strip_prefix(folder)
                .or(is_named_so.then_some(""))
        }
    };
    let candidates: Vec<_> = files
        .iter()
        .filter(|file| is_data(&file.path))
        .filter_map(|file| Some((inside(file)?, file)))
        .collect();
    let mut chosen = Vec::new();
    for split in splits {
        let found = match config.and_then(|config| config.data_files.as_ref()) {
            Some(listed) => {
                declared(listed, split, files.iter().filter_map(|file| Some((inside(file)?, file))))?
            }
            None => without_copies(by_name(&candidates, split))?,
        };
        if found.is_empty() {
            let subset = subset.map(|name| format!(" of the subset `{name}`")).unwrap_or_default();
            let some: Vec<_> = files
                .iter()
                .map(|file| file.path.as_str())
                .filter(|path| !path.starts_with('.'))
                .take(8)
                .collect();
            return Err(Error::new(format_args!("no data file holds the split `{split}`{subset}")).help(
                format_args!(
                    "set `subsets` and `splits`, or name the files with `files`; the repository has {}",
                    some.join(", ")
                ),
            ));
        }
        chosen.extend(found);
    }
    chosen.sort();
    chosen.dedup();
    Ok(chosen)
}

/// The configurations in a README's front matter.
fn configs(readme: &str) -> Result<Vec<Config>> {
    let front = readme.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let Some((yaml, _)) = front.filter(|(yaml, _)| yaml.contains("\nconfigs:")) else {
        return Ok(Vec::new());
    };
    let card: Card = serde_saphyr::from_str(yaml).map_err(|error| {
        let cause = error.to_string();
        Error::new(format_args!(
            "the `configs` of its README can't be read: {}",
            cause.lines().next().unwrap_or_default()
        ))
        .help("name the files with `files`")
    })?;
    Ok(card.configs.unwrap_or_default())
}

fn config<'c>(configs: &'c [Config], subset: Option<&str>) -> Result<&'c Config> {
    let names = || configs.iter().map(|config| config.name.as_str());
    let wanted = subset.unwrap_or("default");
    let exact = configs.iter().find(|config| config.name == wanted);
    let default =
        || configs.iter().find(|config| wanted == "default" && (config.default || configs.len() == 1));
    exact.or_else(default).ok_or_else(|| {
        Error::new(format_args!("there is no subset `{wanted}`"))
            .help(format_args!(
                "set `subsets` to some of {}",
                names().take(30).collect::<Vec<_>>().join(", ")
            ))
            .suggest(wanted, names())
    })
}

fn declared<'f>(
    listed: &[DataFiles],
    wanted: &str,
    files: impl Iterator<Item = (&'f str, &'f Remote)>,
) -> Result<Vec<&'f Remote>> {
    let patterns = listed.iter().flat_map(|entry| match entry {
        DataFiles::Train(path) if wanted == "train" => std::slice::from_ref(path),
        DataFiles::Split { split, path } if split == wanted => path,
        _ => &[],
    });
    let patterns = patterns.map(|text| pattern(text)).collect::<Result<Vec<_>>>()?;
    Ok(files
        .filter(|(path, _)| patterns.iter().any(|pattern| matches(pattern, path)))
        .map(|(_, file)| file)
        .collect())
}

fn pattern(text: &str) -> Result<Pattern> {
    // Cards write `**.parquet` for any depth.
    let glob = text.trim_start_matches("./").replace("**.", "**/*.");
    Pattern::new(&glob)
        .map_err(|error| Error::new(format_args!("`{text}` isn't a file pattern: {}", error.msg)))
}

fn matches(pattern: &Pattern, path: &str) -> bool {
    pattern.matches_with(
        path,
        MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: true,
            ..MatchOptions::new()
        },
    )
}

/// The files that any of the patterns matches.
///
/// # Errors
/// When a pattern is invalid or matches nothing.
pub fn matching<'f>(files: &'f [Remote], patterns: &[String]) -> Result<Vec<&'f Remote>> {
    let compiled = patterns.iter().map(|text| pattern(text)).collect::<Result<Vec<_>>>()?;
    // A pattern for a whole folder means its data files.
    let is_meant = |pattern: &Pattern, path: &str| {
        matches(pattern, path) && (!pattern.as_str().ends_with('*') || is_data(path))
    };
    if let Some(unused) =
        compiled.iter().find(|pattern| !files.iter().any(|file| is_meant(pattern, &file.path)))
    {
        return Err(Error::new(format_args!("no data file of the repository matches `{unused}`")));
    }
    Ok(files.iter().filter(|file| compiled.iter().any(|pattern| is_meant(pattern, &file.path))).collect())
}

/// The files whose folder names the split, or else whose name does. If no path names any split, all are for training.
fn by_name<'f>(files: &[(&str, &'f Remote)], split: &str) -> Vec<&'f Remote> {
    // What `push_to_hub` writes spells each split out, so that `train_sft` isn't part of `train`.
    let pushed = || files.iter().filter_map(|&(path, file)| Some((pushed_split(path)?, file)));
    if pushed().any(|(name, _)| name == split) {
        return pushed().filter(|&(name, _)| name == split).map(|(_, file)| file).collect();
    }
    let own = [split];
    let words = SPLITS.into_iter().find(|words| words.contains(&split)).unwrap_or(&own);
    let all: Vec<_> = SPLITS.concat().into_iter().chain(own).collect();
    for in_folder in [true, false] {
        let has = |path: &str, words: &[&str]| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            words.iter().any(|word| has_word(if in_folder { folder } else { name }, word))
        };
        if files.iter().any(|(path, _)| has(path, &all)) {
            return files.iter().filter(|(path, _)| has(path, words)).map(|&(_, file)| file).collect();
        }
    }
    files.iter().filter(|_| split == "train").map(|&(_, file)| file).collect()
}

/// The split in a name such as `train-00000-of-00002.parquet`.
fn pushed_split(path: &str) -> Option<&str> {
    let (split, index) = path.rsplit('/').next()?.split_once("-of-")?.0.rsplit_once('-')?;
    (index.len() == 5 && index.bytes().all(|byte| byte.is_ascii_digit())).then_some(split)
}

/// Leaves out the notes and licences beside tables, and refuses `train.csv` beside `train.jsonl`, whose rows would
/// probably be counted twice.
fn without_copies(mut files: Vec<&Remote>) -> Result<Vec<&Remote>> {
    let is_text = |file: &&Remote| Path::new(&file.path).extension().is_some_and(|end| end == "txt");
    if !files.iter().all(is_text) {
        files.retain(|file| !is_text(file));
    }
    let mut stems = HashMap::new();
    for file in &files {
        let mut stem = Path::new(&file.path).with_extension("");
        // A packed file has two extensions.
        if stem.to_str().is_some_and(is_data) {
            stem.set_extension("");
        }
        if let Some(other) = stems.insert(stem, &file.path) {
            let cause = format!("`{other}` and `{}` may be the same rows in two formats", file.path);
            return Err(Error::new(cause).help("name the files to count with `files`"));
        }
    }
    Ok(files)
}

fn has_word(text: &str, word: &str) -> bool {
    let is_gap = |c: Option<char>| c.is_none_or(|c| "-._ /".contains(c) || c.is_ascii_digit());
    text.match_indices(word).any(|(at, _)| {
        is_gap(text[..at].chars().next_back()) && is_gap(text[at + word.len()..].chars().next())
    })
}
