//! The files that a model names: shards and external data. None may lie outside its folder.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use opsheet_base::text::count;
use opsheet_base::{Error, Result, paths, text};
use serde::Deserialize;

use crate::input::{damaged, unreadable};
use crate::model::{Format, Model};

/// Of all the files of one model.
const MAX_TENSORS: usize = 1_000_000;

/// The length of a regular file. A pipe or a device is never opened, since that could wait for ever.
pub(crate) fn size(path: &Path) -> Result<u64> {
    match path.metadata() {
        Ok(file) if file.is_file() => Ok(file.len()),
        Ok(_) => Err(Error::new("this is no regular file, but a pipe, a device or a folder")
            .help("save the model to a file")),
        Err(error) if error.kind() == ErrorKind::NotFound && path.is_symlink() => {
            Err(Error::new("this is a link to a file that isn't there")
                .help("download the model again, or copy it with its links' targets"))
        }
        Err(error) => Err(unreadable(&error)),
    }
}

/// Checks a model's external data, and counts the shards of an index in.
pub(crate) fn complete(model: &mut Model, path: &Path) -> Result<()> {
    let external = std::mem::take(&mut model.external);
    check_present(path, "external data file", external.keys())?;
    for (name, wanted) in external {
        let size = size(&locate(path, &name)?).map_err(within(&name))?;
        if size < wanted {
            return Err(Error::new(format_args!(
                "the external data file `{name}` is truncated: it lacks {} of its {wanted} bytes",
                wanted - size
            ))
            .help("download or copy it again; in a git checkout, run `git lfs pull`"));
        }
        model.size = model.size.saturating_add(size);
        model.files.push(name);
    }
    if model.format == Some(Format::Gguf) && model.metadata.contains_key("split.count") {
        let others = check_numbered(path)?;
        model.warnings.extend(
            (others > 1).then(|| format!("it is one of {others} shards; their folder gives the totals")),
        );
    }
    if model.is_index { index(model, path) } else { Ok(()) }
}

fn index(model: &mut Model, path: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let map = match serde_json::from_str(&text::read(path)?) {
        Ok(Index { weight_map }) if !weight_map.is_empty() => weight_map,
        Err(error) if !error.is_data() => {
            return Err(damaged(format_args!("the index of shards is no JSON: {error}")));
        }
        // Some other JSON with such a key.
        _ => return Ok(()),
    };
    let (shards, mut seen): (BTreeSet<_>, _) = (map.values().collect(), BTreeSet::new());
    check_present(path, "shard", shards.iter().copied())?;
    for name in shards {
        let file = locate(path, name)?;
        // One file may be named in many ways.
        if seen.insert(paths::real(&file)) {
            let shard = crate::read_file(&file, false).map_err(within(name))?;
            let format = shard
                .format
                .ok_or_else(|| Error::new(format_args!("the shard `{name}` is of no known format")))?;
            model.format.get_or_insert(format);
            add(model, name, shard)?;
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

/// Counts one more file in.
pub(crate) fn add(model: &mut Model, name: &str, part: Model) -> Result<()> {
    model.absorb(name, part);
    if model.tensors.len() > MAX_TENSORS {
        return Err(Error::new(format_args!("its files are past the limit of {MAX_TENSORS} tensors")));
    }
    Ok(())
}

/// Checks that a file named like `model-00001-of-00003.gguf` has the others beside it. Returns how many there are.
pub(crate) fn check_numbered(path: &Path) -> Result<u32> {
    let numbered = || {
        let (before, after) = path.file_name()?.to_str()?.rsplit_once("-of-")?;
        let (stem, own) = before.rsplit_once('-')?;
        let total: u32 = after.split('.').next().filter(|total| total.len() <= 6)?.parse().ok()?;
        let name = |number: u32| format!("{stem}-{number:0width$}-of-{after}", width = own.len());
        // Some count from 0.
        let is_from_zero = path.with_file_name(name(0)).exists();
        own.parse::<u32>()
            .ok()
            .map(|_| (total, (1..total + u32::from(!is_from_zero)).map(name).collect::<Vec<_>>()))
    };
    numbered().map_or(Ok(1), |(total, names)| check_present(path, "shard", names.iter()).map(|()| total))
}

fn check_present<'n>(path: &Path, noun: &str, names: impl Iterator<Item = &'n String>) -> Result<()> {
    let mut missing = Vec::new();
    for name in names {
        if !locate(path, name)?.exists() {
            missing.push(format!("`{name}`"));
        }
    }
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
        let real = paths::real(&file);
        real.starts_with(paths::real(paths::folder(from)))
            || real.starts_with(paths::folder(&paths::real(from)))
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

/// Names the part of a model that an error is about.
pub(crate) fn within(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.map_cause(|cause| format!("in `{name}`: {cause}"))
}
