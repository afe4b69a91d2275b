//! The snapshot files of one version: `prev_data_SUBMODULE.json` for each submodule's names, and `prev_data.json` for
//! everything else.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::generated::{self, Destination, Output, Overwrite, Part};
use opsheet_base::version::Header;
use opsheet_base::{Error, Result, paths, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Fault, Imported, NOT_API};
use crate::json::json_error;

/// The newest format of `prev_data.json` and `new_data.json`.
const VERSION: u32 = 1;

/// The snapshots of the previous or the new version, in a folder.
pub struct SnapshotFiles {
    folder: PathBuf,
    /// `prev` or `new`.
    prefix: &'static str,
    record: Record,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    /// The format of the record.
    version: u32,
    /// The package. Snapshots of another one are refused, so use a folder for each.
    package: String,
    /// How many levels of submodules were discovered, or 0.
    ///
    /// To this depth, a public submodule that has neither a file nor a fault didn't exist.
    depth: usize,
    /// By submodule: `"missing"`, or an object with the `error` of its import.
    faults: BTreeMap<String, Fault>,
    /// The submodules that a failed save was to replace.
    ///
    /// What is kept of them may be another version's.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    stale: BTreeSet<String>,
}

impl SnapshotFiles {
    /// Opens the snapshots of the previous and the new version.
    ///
    /// # Errors
    /// When a record is damaged or of a later format, or is another package's.
    pub fn both(folder: &Path, package: &str) -> Result<[Self; 2]> {
        Ok([Self::open(folder, package, "prev")?, Self::open(folder, package, "new")?])
    }

    fn open(folder: &Path, package: &str, prefix: &'static str) -> Result<Self> {
        let record = Record { version: VERSION, package: package.to_owned(), ..Record::default() };
        let mut side = Self { folder: folder.to_owned(), prefix, record };
        let path = side.folder.join(side.record_name());
        if path.exists() {
            let text = text::read(&path)?;
            let what = "opsheet's record of the submodules";
            json::<Header>(&path, &text, what)?.check(&path, VERSION)?;
            side.record = json(&path, &text, what)?;
        }

        if side.record.package.is_empty() {
            package.clone_into(&mut side.record.package);
        }
        if side.record.package != package {
            let cause =
                format!("the snapshots here are of `{}`, and not of `{package}`", side.record.package);
            return Err(Error::new(cause).in_file(path).help("use a folder for each package"));
        }
        Ok(side)
    }

    pub(super) fn package(&self) -> &str {
        &self.record.package
    }

    /// The submodules that have a file or a fault.
    pub fn submodules(&self) -> BTreeSet<String> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let inner = name.strip_prefix(self.prefix)?.strip_prefix("_data_")?.strip_suffix(".json")?;
            let is_submodule = inner.is_empty() || super::check_name(inner).is_ok();
            if is_submodule { Some(inner.to_owned()) } else { None }
        });
        names.chain(self.record.faults.keys().cloned()).collect()
    }

    /// Writes the files, and removes the older ones of submodules that now have no names. `depth` is how far the
    /// public ones were discovered, or 0 to leave that as it was.
    ///
    /// # Errors
    /// When a file can't be written or removed.
    pub(super) fn save(&mut self, imported: &Imported, depth: usize, overwrite: Overwrite) -> Result<()> {
        if depth > 0 {
            self.record.depth = depth;
        }
        let mut outputs = Vec::new();
        let mut add = |name: String, json: serde_json::Result<String>| {
            outputs.push(Output {
                path: name.into(),
                part: Part::Whole(is_snapshot),
                text: json.map_err(Error::new)? + "\n",
            });
            Ok::<_, Error>(())
        };

        for (submodule, result) in &imported.submodules {
            self.record.faults.remove(submodule);
            self.record.stale.remove(submodule);
            match result {
                Ok(names) => add(self.file_name(submodule), serde_json::to_string(names))?,
                Err(fault) => drop(self.record.faults.insert(submodule.clone(), fault.clone())),
            }
        }
        add(self.record_name(), serde_json::to_string_pretty(&self.record))?;
        generated::write(&generated::plan(&self.folder, outputs, overwrite)?)?;

        let faulty = imported.submodules.iter().filter(|(_, result)| result.is_err());
        for path in faulty.map(|(submodule, _)| self.path(submodule)).filter(|path| path.exists()) {
            Destination::claim(&path, is_snapshot, overwrite)?;
            fs::remove_file(&path).map_err(|error| {
                Error::new(format_args!("can't remove the outdated snapshot: {error}")).in_file(path)
            })?;
        }
        Ok(())
    }

    /// Records that saving these submodules failed. Their files stay, but aren't compared until they are saved again.
    ///
    /// # Errors
    /// When the record can't be written.
    pub(super) fn mark_stale(&self, wanted: &[String]) -> Result<()> {
        let mut record = self.record.clone();
        record.stale.extend(self.submodules().into_iter().filter(|name| wanted.contains(name)));
        if record.stale == self.record.stale {
            return Ok(());
        }

        // A name that doesn't import may be mistyped, so it doesn't claim the folder.
        if !self.folder.join(self.record_name()).exists() {
            record.package.clear();
        }
        let text = serde_json::to_string_pretty(&record).map_err(Error::new)? + "\n";
        let output = Output { path: self.record_name().into(), part: Part::Whole(is_snapshot), text };
        generated::write(&generated::plan(&self.folder, vec![output], Overwrite::Own)?)?;
        Ok(())
    }

    /// Whether a submodule has a file of names.
    pub fn has(&self, submodule: &str) -> bool {
        self.path(submodule).exists()
    }

    /// A submodule's names or its fault, if either was saved.
    pub(super) fn load(&self, submodule: &str) -> Result<Option<Result<BTreeSet<String>, Fault>>> {
        if self.record.stale.contains(submodule) {
            return Err(self.unusable(submodule, "the snapshot is stale, since the last save failed"));
        }
        let path = self.path(submodule);
        if path.exists() {
            return Ok(Some(Ok(json(&path, &text::read(&path)?, "a JSON array of names")?)));
        }

        // What is inside a submodule shares its fate.
        let mut outward = std::iter::successors(Some(submodule), |name| Some(name.rsplit_once('.')?.0));
        if let Some(fault) = outward.find_map(|name| self.record.faults.get(name)) {
            return Ok(Some(Err(fault.clone())));
        }

        let was_sought = !submodule.is_empty()
            && submodule.split('.').count() <= self.record.depth
            && !submodule.split('.').any(|part| part.starts_with('_') || NOT_API.contains(&part));
        if was_sought { Ok(Some(Err(Fault::Missing))) } else { Ok(None) }
    }

    /// The error for a submodule of which nothing was saved.
    pub(super) fn lacks(&self, submodule: &str) -> Error {
        self.unusable(submodule, "the snapshot is missing")
    }

    fn unusable(&self, submodule: &str, cause: &str) -> Error {
        let flag = if submodule.is_empty() { String::new() } else { format!(" --submod {submodule}") };
        Error::new(cause).in_file(self.path(submodule)).help(format_args!(
            "with that version installed, run `opsheet api python {} --{}-version{flag}`",
            self.record.package, self.prefix
        ))
    }

    fn path(&self, submodule: &str) -> PathBuf {
        paths::clean(&self.folder.join(self.file_name(submodule)))
    }

    fn file_name(&self, submodule: &str) -> String {
        format!("{}_data_{submodule}.json", self.prefix)
    }

    fn record_name(&self) -> String {
        format!("{}_data.json", self.prefix)
    }
}

/// Whether a text is a list of names, or the record beside such lists.
fn is_snapshot(text: &str) -> bool {
    serde_json::from_str::<Vec<String>>(text).is_ok() || serde_json::from_str::<Record>(text).is_ok()
}

fn json<T: DeserializeOwned>(path: &Path, text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        json_error(path, &error)
            .map_cause(|cause| format!("this isn't {what}: {cause}"))
            .help("remove it, and save that version again")
    })
}
