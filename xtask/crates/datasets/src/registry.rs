//! A registry: the TOML file that names a tokenizer and declares datasets, or says where Rust does.

mod rust;
mod schema;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Error, Result, paths};

pub use schema::{Columns, Dataset, Hub, Role, Settings, Subset};

/// The newest format of registry files.
const VERSION: u32 = 1;

/// A registry, read and checked.
#[derive(Debug)]
pub struct Registry {
    /// The file.
    pub path: PathBuf,
    /// Its top-level keys.
    pub settings: Settings,
    /// The datasets, in the order of the table.
    pub datasets: Vec<Dataset>,

    #[cfg(feature = "tool")]
    pub(crate) history: std::sync::OnceLock<Result<crate::removal::History>>,
}

/// One subset, with what it takes from its dataset filled in.
#[derive(Debug)]
pub struct Part<'d> {
    /// Its name on the hub, unless it is the default one.
    pub subset: Option<&'d str>,
    /// Its splits.
    pub splits: Vec<String>,
    /// Its column mapping, as pairs of role and column.
    pub columns: Vec<(String, String)>,
}

/// A dataset, and the file and line that declare it.
type Declared = (Dataset, PathBuf, usize);

/// The JSON Schema of a registry file.
#[cfg(feature = "schema")]
pub fn json_schema() -> schemars::Schema {
    opsheet_base::toml_file::schema_of::<Settings>()
}

impl Registry {
    /// Reads a registry file.
    ///
    /// # Errors
    /// When it, or the Rust that it names, can't be read or has a mistake.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(&TomlFile::read(path)?)
    }

    pub(crate) fn of(file: &TomlFile) -> Result<Self> {
        file.check_version(VERSION)?;
        let mut settings: Settings = file.parse()?;
        let written = std::mem::take(&mut settings.dataset).into_iter();
        let mut declared: Vec<Declared> = written
            .map(|entry| (file.line(&entry), entry))
            .map(|(line, entry)| (entry.into_inner(), file.path().to_owned(), line))
            .collect();

        for entry in &settings.rust {
            declared.extend(rust::read(file, entry)?);
        }
        check(&declared)?;
        let mut datasets: Vec<_> = declared.into_iter().map(|(dataset, ..)| dataset).collect();
        datasets.sort_by_cached_key(|dataset| {
            let id = dataset.modelscope.as_deref().or(dataset.hf.as_deref()).unwrap_or(dataset.name());
            (id.to_owned(), dataset.name().to_owned())
        });
        Ok(Self {
            path: file.path().to_owned(),
            settings,
            datasets,
            #[cfg(feature = "tool")]
            history: std::sync::OnceLock::new(),
        })
    }

    /// A path that the registry gives, from the current folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        paths::clean(&paths::folder(&self.path).join(path))
    }

    /// The file that holds its figures.
    pub fn lock_path(&self) -> PathBuf {
        self.path.with_extension("lock")
    }
}

fn check(declared: &[Declared]) -> Result<()> {
    let mut seen = HashMap::new();
    for (dataset, file, line) in declared {
        if let Some(mistake) = dataset.mistake() {
            return Err(Error::new(mistake).at(file, *line));
        }
        if let Some((first_file, first_line)) = seen.insert(dataset.name(), (file, line)) {
            let cause = format!(
                "the dataset `{}` appears twice: here and at {}:{first_line}",
                dataset.name(),
                first_file.display()
            );
            return Err(Error::new(cause).at(file, *line).help("give one of them another `name`"));
        }
    }
    Ok(())
}

impl Dataset {
    /// What the lock file and the command line call it: its name, or else an id or its first path.
    pub fn name(&self) -> &str {
        let mut names = [&self.name, &self.modelscope, &self.hf].into_iter().flatten().chain(&*self.path);
        names.next().map_or("", String::as_str)
    }

    /// Whether it is measured from local files. Ids beside those only give the table its links.
    pub fn is_local(&self) -> bool {
        !self.path.is_empty()
    }

    /// Its id and revision on one hub.
    pub fn on(&self, hub: Hub) -> Option<(&str, Option<&str>)> {
        match hub {
            Hub::HuggingFace => Some((self.hf.as_deref()?, self.revision.as_deref())),
            Hub::ModelScope => {
                let shared = self.revision.as_deref().filter(|_| self.hf.is_none());
                Some((self.modelscope.as_deref()?, self.modelscope_revision.as_deref().or(shared)))
            }
        }
    }

    /// Its subsets, which are measured together.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let part = |subset: Option<&'_ Subset>| {
            let splits = subset.map(|own| &own.splits).filter(|own| !own.is_empty()).unwrap_or(&self.splits);
            let mut columns = self.columns.clone();
            columns.extend(subset.into_iter().flat_map(|own| own.columns.clone()));
            let pairs = columns
                .iter()
                .flat_map(|(role, names)| names.iter().map(|name| (role.key().to_owned(), name.clone())));
            (if splits.is_empty() { vec!["train".to_owned()] } else { splits.to_vec() }, pairs.collect())
        };
        let subsets =
            self.subsets.iter().map(|subset| Some(&subset.0)).chain(self.subsets.is_empty().then_some(None));
        let each = subsets.map(|subset| {
            let (splits, columns) = part(subset);
            Part { subset: subset.map(|own| own.subset.as_deref().unwrap_or(&own.name)), splits, columns }
        });
        each.collect()
    }

    fn mistake(&self) -> Option<String> {
        let mut ids = [&self.hf, &self.modelscope].into_iter().flatten().peekable();
        if ids.peek().is_none() && !self.is_local() {
            return Some("a dataset needs `hf`, `modelscope` or `path`".into());
        }
        if let Some(id) = ids.find(|id| !crate::names::is_hub_id(id)) {
            return Some(format!("`{id}` isn't a hub id, such as `owner/name`"));
        }
        let mut names: Vec<_> = self.subsets.iter().map(|subset| &subset.0.name).collect();
        names.sort();
        let has_own_keys = self.subsets.iter().any(|subset| !subset.0.columns.is_empty());
        Some(match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => format!("the subset `{}` appears twice", pair[0]),
            None if self.name().trim().is_empty() || self.path.iter().any(|path| path.trim().is_empty()) => {
                "a dataset's `name` or `path` can't be empty".into()
            }
            None if self.is_local() && !(self.files.is_empty() && self.splits.is_empty()) => {
                "`files` and `splits` choose among a hub's files; `path` names the local ones itself".into()
            }
            None if has_own_keys && (self.is_local() || !self.files.is_empty()) => {
                "with `path` or `files` a subset is only a label, and can't have `columns`".into()
            }
            None => return None,
        })
    }
}
