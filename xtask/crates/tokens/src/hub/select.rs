//! Which files of a repository hold a subset's splits. They are those that `datasets.load_dataset` takes.

mod card;

use std::collections::{BTreeMap, BTreeSet};

use glob::{MatchOptions, Pattern};
use opsheet_base::{Error, Result};
use opsheet_datasets::names::{data_extension, is_data};

use super::Remote;
pub use card::Reading;

/// The words that name each split in a path.
const SPLITS: [&[&str]; 3] = [
    &["train", "training"],
    &["validation", "valid", "dev", "val"],
    &["test", "testing", "eval", "evaluation"],
];
/// The names that the library never takes for data.
const NOT_DATA: [&str; 5] =
    ["config.json", "dataset_dict.json", "dataset_info.json", "dataset_infos.json", "dummy_data.zip"];
/// The extensions that each of its readers takes. Of two with as many files, it prefers the later.
const READERS: [&[&str]; 6] =
    [&["tar", "tgz"], &["txt"], &["csv", "tsv"], &["json", "jsonl", "ndjson"], &["arrow"], &["parquet"]];

/// A part of a dataset.
#[derive(Clone, Copy)]
pub struct FileRequest<'w> {
    /// Its subset, unless that is the default one.
    pub subset: Option<&'w str>,
    /// The folder that it is in, as `data_dir` names it.
    pub folder: Option<&'w str>,
    /// Its splits.
    pub splits: &'w [String],
}

/// The files of such a part.
pub struct Selection<'f> {
    /// The files, sorted.
    pub files: Vec<&'f Remote>,
    /// How to read them, where the card says.
    pub reading: Reading,
}

/// A file, with its path inside the subset's folder.
type Candidate<'f> = (&'f str, &'f Remote);

/// Finds the files of a part of a dataset. `readme` is the dataset's card.
///
/// # Errors
/// When the subset or a split doesn't exist.
pub fn select<'f>(files: &'f [Remote], readme: &str, wanted: FileRequest<'_>) -> Result<Selection<'f>> {
    // A folder that the user names takes the place of the card.
    let config = if wanted.folder.is_some() && wanted.subset.is_none() {
        None
    } else {
        card::config(readme, wanted.subset)?
    };
    let folder = wanted.folder.or(config.as_ref().and_then(|config| config.data_dir.as_deref()));
    let has_default_folder = files.iter().any(|file| file.path.starts_with("default/"));
    // Only without a card and a folder is a subset looked for by its name.
    let subset = match wanted.subset {
        Some("default") if !has_default_folder => None,
        _ if config.is_some() || folder.is_some() => None,
        name => name,
    };

    let mut candidates = Vec::new();
    for file in files.iter().filter(|file| may_be_data(&file.path)) {
        let inside = match subset {
            Some(name) => in_subset(&file.path, name),
            None => in_folder(&file.path, folder.unwrap_or_default()),
        };
        if let Some(path) = inside {
            candidates.push((path, file));
        }
    }

    let mut selected = BTreeSet::new();
    for split in wanted.splits {
        let found = match config.as_ref().and_then(|config| config.patterns(split)) {
            Some(patterns) => declared(&candidates, &patterns)?,
            None => by_name(&candidates, split),
        };
        if found.is_empty() {
            return Err(no_split(files, wanted.subset, split));
        }
        selected.extend(of_one_reader(found));
    }

    let reading = config.map(card::Config::reading).transpose()?.unwrap_or_default();
    Ok(Selection { files: selected.into_iter().collect(), reading })
}

/// Finds the files of a part in the hub's own Parquet copy, which has a folder `SUBSET/SPLIT` for each.
///
/// # Errors
/// Also when the copy has only a part of the rows.
pub fn in_parquet_copy<'f>(files: &'f [Remote], wanted: FileRequest<'_>) -> Result<Selection<'f>> {
    let folders = |file: &'f Remote| file.path.rsplit_once('/')?.0.split_once('/');
    let names: BTreeSet<_> = files.iter().filter_map(folders).map(|(subset, _)| subset).collect();
    let subset = match (wanted.subset.unwrap_or("default"), names.first()) {
        (name, _) if names.contains(name) => name,
        ("default", Some(only)) if names.len() == 1 => only,
        (name, _) => return Err(no_subset(name, names.into_iter().collect())),
    };

    let mut selected = BTreeSet::new();
    for split in wanted.splits {
        let files_of = |split: &str| -> Vec<_> {
            files.iter().filter(|file| folders(file) == Some((subset, split))).collect()
        };
        if !files_of(&format!("partial-{split}")).is_empty() {
            let error = Error::new("the hub's Parquet copy has only a part of the rows");
            return Err(error.help("set `huge = true`"));
        }

        let found = files_of(split);
        if found.is_empty() {
            return Err(no_split(files, wanted.subset, split));
        }
        selected.extend(found);
    }
    Ok(Selection { files: selected.into_iter().collect(), reading: Reading::default() })
}

fn no_subset(wanted: &str, names: Vec<&str>) -> Error {
    Error::new(format_args!("there is no subset `{wanted}`"))
        .help(format_args!("set `subsets` to some of {}", names[..names.len().min(30)].join(", ")))
        .suggest(wanted, names)
}

fn no_split(files: &[Remote], subset: Option<&str>, split: &str) -> Error {
    let subset = subset.map(|name| format!(" of the subset `{name}`")).unwrap_or_default();
    let examples: Vec<_> =
        files.iter().map(|file| file.path.as_str()).filter(|path| !path.starts_with('.')).take(8).collect();

    Error::new(format_args!("no data file holds the split `{split}`{subset}")).help(format_args!(
        "set `subsets` and `splits`, or name the files with `files`; the repository has {}",
        examples.join(", ")
    ))
}

fn may_be_data(path: &str) -> bool {
    let is_hidden = path.split('/').any(|part| part.starts_with('.') || part.starts_with("__"));
    !is_hidden
        && data_extension(path).is_some()
        && !NOT_DATA.contains(&path.rsplit('/').next().unwrap_or(path))
}

fn in_folder<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let mut parts = folder.split('/').filter(|part| !["", "."].contains(part));
    parts.try_fold(path, |rest, part| rest.strip_prefix(part)?.strip_prefix('/'))
}

/// Without a card, as on ModelScope, a subset is a folder or a file of its name.
fn in_subset<'p>(path: &'p str, subset: &str) -> Option<&'p str> {
    let has_subset_name =
        path.rsplit('/').next()?.strip_prefix(subset).is_some_and(|rest| rest.starts_with('.'));
    let inside = in_folder(path.strip_prefix("data/").unwrap_or(path), subset);

    inside.or(if has_subset_name { Some("") } else { None })
}

fn declared<'f>(candidates: &[Candidate<'f>], patterns: &[&String]) -> Result<Vec<&'f Remote>> {
    let patterns = patterns.iter().map(|text| pattern(text)).collect::<Result<Vec<_>>>()?;
    Ok(files_where(candidates, |path| patterns.iter().any(|pattern| matches(pattern, path))))
}

fn files_where<'f>(candidates: &[Candidate<'f>], test: impl Fn(&str) -> bool) -> Vec<&'f Remote> {
    candidates.iter().filter(|(path, _)| test(path)).map(|&(_, file)| file).collect()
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

/// The files that `push_to_hub` wrote for the split, or else whose folder names it, or else whose name does. If no path
/// names any split, all are for training.
fn by_name<'f>(candidates: &[Candidate<'f>], split: &str) -> Vec<&'f Remote> {
    if candidates.iter().any(|(path, _)| pushed_split(path).is_some()) {
        return files_where(candidates, |path| pushed_split(path) == Some(split));
    }

    let name_alone = [split];
    let words = SPLITS.into_iter().find(|words| words.contains(&split)).unwrap_or(&name_alone);
    let all_words: Vec<_> = SPLITS.concat().into_iter().chain(name_alone).collect();
    for is_folder in [true, false] {
        let has = |path: &str, words: &[&str]| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            words.iter().any(|word| has_word(if is_folder { folder } else { name }, word))
        };
        if candidates.iter().any(|(path, _)| has(path, &all_words)) {
            return files_where(candidates, |path| has(path, words));
        }
    }
    files_where(candidates, |_| split == "train")
}

/// The split in a path such as `data/train-00000-of-00002.parquet`.
fn pushed_split(path: &str) -> Option<&str> {
    let name = path.strip_prefix("data/").filter(|name| !name.contains('/'))?;
    let (split, index) = name.split_once("-of-")?.0.rsplit_once('-')?;

    if index.len() == 5 && index.bytes().all(|byte| byte.is_ascii_digit()) { Some(split) } else { None }
}

/// The files for the reader of the commonest extension, and any zips.
fn of_one_reader(mut files: Vec<&Remote>) -> Vec<&Remote> {
    let reader = |extension: &str| READERS.iter().position(|extensions| extensions.contains(&extension));
    let mut counts = BTreeMap::<_, usize>::new();
    for extension in files.iter().filter_map(|file| data_extension(&file.path)) {
        *counts.entry(extension).or_default() += 1;
    }

    let commonest =
        counts.into_iter().filter_map(|(extension, count)| Some((count, reader(extension)?))).max();
    files.retain(|file| {
        let file_reader = data_extension(&file.path).and_then(reader);
        file_reader.is_none() || file_reader == commonest.map(|(_, reader)| reader)
    });
    files
}

fn has_word(text: &str, word: &str) -> bool {
    let is_separator = |character: char| "-._ /".contains(character) || character.is_ascii_digit();
    text.match_indices(word).any(|(start, _)| {
        let before = text[..start].chars().next_back();
        let after = text[start + word.len()..].chars().next();
        before.is_none_or(is_separator) && after.is_none_or(is_separator)
    })
}
