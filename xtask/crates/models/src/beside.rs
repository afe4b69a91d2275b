//! The files that a model names: shards and external data. None may lie outside its folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use opsheet_base::causes::unreadable;
use opsheet_base::text::count;
use opsheet_base::{Error, Result, files, paths, text};
use serde::Deserialize;

use crate::input::{Budget, damaged, not_a_model, within};
use crate::model::{Format, Model};

/// What asking the file system about a name is taken to cost.
const LOOKUP: u64 = 4096;

/// The length of a regular file. A pipe or a device is never opened, since that could wait for ever.
pub(crate) fn size(path: &Path) -> Result<u64> {
    match path.metadata() {
        Ok(file) if file.is_file() => Ok(file.len()),
        Ok(_) => Err(not_a_model("this isn't a regular file, but a pipe, a device or a folder")
            .help("save the model to a file")),
        Err(error) if error.kind() == ErrorKind::NotFound && path.is_symlink() => {
            Err(not_a_model("this is a link to a file that isn't there")
                .help("download the model again, or copy it with its links' targets"))
        }
        Err(error) => Err(unreadable(&error)),
    }
}

/// Checks a model's external data, and counts the shards of an index in.
pub(crate) fn complete(model: &mut Model, path: &Path, budget: &Budget) -> Result<()> {
    let (external, mut seen) = (std::mem::take(&mut model.external), BTreeSet::new());
    for (name, file) in locate_all(path, "external data file", external.keys(), budget)? {
        let (size, wanted) = (size(&file).map_err(within(name))?, external[name]);
        check_stand_in(&file, size).map_err(within(name))?;
        if size < wanted {
            return Err(Error::new(format_args!(
                "the external data file `{name}` is truncated: it lacks {} of its {wanted} bytes",
                wanted - size
            ))
            .help("download or copy it again"));
        }
        if seen.insert(files::real(&file)) {
            model.size = model.size.saturating_add(size);
            model.files.push(name.clone());
        }
    }
    if model.is_index { index(model, path, budget) } else { Ok(()) }
}

/// Data may start with any bytes, but not as a pointer or a page does.
fn check_stand_in(file: &Path, size: u64) -> Result<()> {
    let mut head = Vec::new();
    File::open(file)
        .and_then(|file| file.take(512).read_to_end(&mut head))
        .map_err(|error| unreadable(&error))?;
    if head.is_ascii() { crate::formats::other(&head, size, "").map(drop) } else { Ok(()) }
}

fn index(model: &mut Model, path: &Path, budget: &Budget) -> Result<()> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let json = text::read(path)?;
    budget.spend_on_json(json.as_bytes())?;
    let map = match serde_json::from_str(&json) {
        Ok(Index { weight_map }) if !weight_map.is_empty() => weight_map,
        Err(error) if !error.is_data() => {
            return Err(damaged(format_args!("the index of shards isn't valid JSON: {error}")));
        }
        // Some other JSON with such a key.
        _ => return Ok(()),
    };
    let (shards, mut seen): (BTreeSet<_>, _) = (map.values().collect(), BTreeSet::new());
    for (name, file) in locate_all(path, "shard", shards.into_iter(), budget)? {
        // One file may be named in many ways.
        if seen.insert(files::real(&file)) {
            let shard = crate::read_file(&file, false, budget).map_err(within(name))?;
            let format = shard
                .format
                .ok_or_else(|| Error::new(format_args!("the shard `{name}` is of no known format")))?;
            model.format.get_or_insert(format);
            model.absorb(name, shard);
        }
    }
    model.evidence = format!("an index of {}", count(seen.len(), "shard"));
    let names: BTreeSet<_> = model.tensors.iter().map(|tensor| &tensor.name).collect();
    let absent: Vec<_> = map.keys().filter(|name| !names.contains(name)).collect();
    // Tied weights of torch are one tensor under two names.
    if let Some(first) = absent.first().filter(|_| model.format == Some(Format::Safetensors)) {
        return Err(Error::new(format_args!(
            "the shards lack {} of the index, such as `{first}`",
            count(absent.len(), "tensor")
        ))
        .help("download the index and all shards again, from one revision"));
    }
    Ok(())
}

/// Checks that one part of a split GGUF model has the others beside it.
pub(crate) fn note_split(mut model: Model, path: &Path) -> Result<Model> {
    if model.format == Some(Format::Gguf)
        && model.metadata.contains_key("split.count")
        && let Some(set @ Numbered { total: 2.., .. }) = Numbered::of(path)
    {
        set.check()?;
        model.warnings.push(format!("it is one of {} shards; their folder gives the totals", set.total));
    }
    Ok(model)
}

/// The files that are named like `model-00001-of-00003.gguf`, and differ only in their own number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Numbered<'n> {
    folder: &'n Path,
    stem: &'n str,
    width: usize,
    end: &'n str,
    total: u32,
}

impl<'n> Numbered<'n> {
    pub(crate) fn of(path: &'n Path) -> Option<Self> {
        let (before, end) = path.file_name()?.to_str()?.rsplit_once("-of-")?;
        let (stem, own) = before.rsplit_once('-').filter(|(_, own)| own.parse::<u32>().is_ok())?;
        let total = end.split('.').next()?.parse().ok().filter(|&total| total < 100_000)?;
        Some(Self { folder: paths::folder(path), stem, width: own.len(), end, total })
    }

    /// Checks that all are there.
    pub(crate) fn check(self) -> Result<()> {
        let Self { folder, stem, width, end, total } = self;
        let name = |number: u32| format!("{stem}-{number:0width$}-of-{end}");
        // Some count from 0.
        let names = (1..total + u32::from(!folder.join(name(0)).exists())).map(name);
        check_none_missing("shard", names.filter(|name| !folder.join(name).exists()))
    }
}

/// The files that `from` names, which must all be there.
fn locate_all<'n>(
    from: &Path,
    noun: &str,
    names: impl Iterator<Item = &'n String>,
    budget: &Budget,
) -> Result<Vec<(&'n String, PathBuf)>> {
    let mut files = Vec::new();
    for name in names {
        // Each folder on the way is looked up.
        budget.spend(LOOKUP * name.split(['/', '\\']).count() as u64 + name.len() as u64)?;
        files.push((name, locate(from, name)?));
    }
    check_none_missing(noun, files.iter().filter(|(_, file)| !file.exists()).map(|&(name, _)| name))?;
    Ok(files)
}

fn check_none_missing(noun: &str, missing: impl Iterator<Item = impl Display>) -> Result<()> {
    let missing: Vec<_> = missing.map(|name| format!("`{name}`")).collect();
    let listed = match missing.len() {
        0 => return Ok(()),
        1 => format!("the {noun} {} is", missing[0]),
        2..=5 => format!("the {noun}s {} are", missing.join(", ")),
        all => format!("{all} {noun}s, the first of them {}, are", missing[0]),
    };
    Err(Error::new(format_args!("{listed} missing"))
        .help("download the rest of the model into the same folder"))
}

/// The file that `from` names. A link may lead into the folder where `from` really is, as all do in Hugging Face's cache.
fn locate(from: &Path, name: &str) -> Result<PathBuf> {
    let is_plain =
        Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let file = paths::folder(from).join(name);
    let stays_inside = || {
        let real = files::real(&file);
        real.starts_with(files::real(paths::folder(from)))
            || real.starts_with(paths::folder(&files::real(from)))
    };
    if name.len() <= 4096 && is_plain && !name.split('\\').any(|part| part == "..") && stays_inside() {
        return Ok(file);
    }
    Err(Error::new(format_args!(
        "it names the file `{}`, which is outside its folder",
        name.chars().take(200).collect::<String>()
    ))
    .help("don't load it unless you trust its source"))
}
