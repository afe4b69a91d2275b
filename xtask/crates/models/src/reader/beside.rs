//! Finds and checks the files that a model names: its shards and external data.
//!
//! They must be in the model's folder, so that a file can't make a loader read anything else on the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use opsheet_base::text::count;
use opsheet_base::{Error, Result, paths};
use serde::Deserialize;

use super::Reader;
use crate::formats;
use crate::input::{Input, damaged, within};
use crate::model::{Format, Model};
use crate::store::Store;

/// What one look-up in a store costs, in bytes of the budget.
const LOOKUP_COST: u64 = 4096;
/// The name of a shard or of an external data file.
///
/// Limit on models: refused.
const MAX_NAME_BYTES: usize = 4096;
/// A name with a larger total than this isn't taken for a shard's.
const MAX_SHARDS: u32 = 99_999;

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

/// The files that are named like `model-00001-of-00003.gguf`, and differ only in their own number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ShardSet<'n> {
    folder: &'n Path,
    stem: &'n str,
    width: usize,
    end: &'n str,
    total: u32,
}

impl Reader<'_> {
    pub(crate) fn check_external_data(&self, model: &mut Model, path: &Path) -> Result<()> {
        let external = std::mem::take(&mut model.external);
        let mut seen = BTreeSet::new();
        for (name, file) in self.locate_all(path, "external data file", external.keys())? {
            let size = self.data_size(&file).map_err(within(name))?;
            let wanted = external[name];
            if size < wanted {
                let lacking = wanted - size;
                let cause = format!(
                    "the external data file `{name}` is truncated: it lacks {lacking} of its {wanted} bytes"
                );
                return Err(Error::new(cause).help("download or copy it again"));
            }

            if seen.insert(self.store.identity(&file)) {
                model.size = model.size.saturating_add(size);
                model.files.push(name.clone());
            }
        }
        Ok(())
    }

    pub(crate) fn add_shards(&self, model: &mut Model, index: &Path) -> Result<()> {
        let weight_map = match serde_json::from_str(&self.json_text(index)?) {
            Ok(Index { weight_map }) if !weight_map.is_empty() => weight_map,
            Err(error) if !error.is_data() => {
                return Err(damaged(format_args!("the index of shards isn't valid JSON: {error}")));
            }
            // It is some other JSON that happens to have this key.
            _ => return Ok(()),
        };

        let shards: BTreeSet<_> = weight_map.values().collect();
        let mut seen = BTreeSet::new();
        for (name, file) in self.locate_all(index, "shard", shards.into_iter())? {
            // One file may be named in many ways.
            if seen.insert(self.store.identity(&file)) {
                let shard = self.shard(&file).map_err(within(name))?;
                let format = shard
                    .format
                    .ok_or_else(|| Error::new(format_args!("the shard `{name}` is of no known format")))?;
                model.format.get_or_insert(format);
                model.absorb(name, shard);
            }
        }
        model.evidence = format!("an index of {}", count(seen.len(), "shard"));

        // Tied weights of torch are one tensor under two names.
        let names: BTreeSet<_> = model.tensors.iter().map(|tensor| &tensor.name).collect();
        let absent: Vec<_> = weight_map.keys().filter(|name| !names.contains(name)).collect();
        if let (Some(first), Some(Format::Safetensors)) = (absent.first(), model.format) {
            let cause =
                format!("the shards lack {} of the index, such as `{first}`", count(absent.len(), "tensor"));
            return Err(Error::new(cause).help("download the index and all shards again, from one revision"));
        }
        Ok(())
    }

    /// Checks that one part of a split GGUF model has the others beside it.
    pub(crate) fn note_split(&self, mut model: Model, path: &Path) -> Result<Model> {
        if model.format == Some(Format::Gguf)
            && model.metadata.contains_key("split.count")
            && let Some(set @ ShardSet { total: 2.., .. }) = ShardSet::of(path)
        {
            set.check(self.store)?;
            model.warnings.push(format!("it is one of {} shards; their folder gives the totals", set.total));
        }
        Ok(model)
    }

    /// Returns the size of an external data file. Its content is arbitrary, but an LFS pointer or a web page is an
    /// error.
    fn data_size(&self, path: &Path) -> Result<u64> {
        let file = self.store.open(path)?;
        let head = Input::new(&*file.data, 0..file.size, &self.budget).peek(512)?;
        if head.is_ascii() {
            formats::other(&head, file.size, "")?;
        }
        Ok(file.size)
    }

    /// Returns the paths of the files that `referrer` names. A missing file is an error.
    fn locate_all<'n>(
        &self,
        referrer: &Path,
        noun: &str,
        names: impl Iterator<Item = &'n String>,
    ) -> Result<Vec<(&'n String, PathBuf)>> {
        let mut files = Vec::new();
        for name in names {
            // Each folder on the way is looked up.
            self.budget.spend(LOOKUP_COST * name.split(['/', '\\']).count() as u64 + name.len() as u64)?;
            files.push((name, self.locate(referrer, name)?));
        }

        check_none_missing(
            noun,
            files.iter().filter(|(_, file)| !self.store.exists(file)).map(|&(name, _)| name),
        )?;
        Ok(files)
    }

    fn locate(&self, referrer: &Path, name: &str) -> Result<PathBuf> {
        let is_plain = name.len() <= MAX_NAME_BYTES
            && Path::new(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            && !name.split('\\').any(|part| part == "..");
        let file = paths::folder(referrer).join(name);
        if is_plain && self.store.is_beside(&file, referrer) {
            return Ok(file);
        }

        let shown: String = name.chars().take(200).collect();
        let error = Error::new(format_args!("it names the file `{shown}`, which is outside its folder"));
        Err(error.help("don't load it unless you trust its source"))
    }
}

impl<'n> ShardSet<'n> {
    /// Returns the set that a file belongs to, if it is named like a shard.
    pub(crate) fn of(path: &'n Path) -> Option<Self> {
        let (before, end) = path.file_name()?.to_str()?.rsplit_once("-of-")?;
        let (stem, number) = before.rsplit_once('-')?;
        let total = end.split('.').next()?.parse().ok()?;
        if number.parse::<u32>().is_err() || total > MAX_SHARDS {
            return None;
        }

        Some(Self { folder: paths::folder(path), stem, width: number.len(), end, total })
    }

    /// Checks that every shard of the set exists.
    pub(crate) fn check(self, store: &dyn Store) -> Result<()> {
        let Self { folder, stem, width, end, total } = self;
        let name = |number: u32| format!("{stem}-{number:0width$}-of-{end}");
        let is_missing = |name: &String| !store.exists(&folder.join(name));

        // Some writers number their shards from 0.
        let last = if is_missing(&name(0)) { total } else { total.saturating_sub(1) };
        check_none_missing("shard", (1..=last).map(name).filter(is_missing))
    }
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
