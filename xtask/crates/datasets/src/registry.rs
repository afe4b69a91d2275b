//! A registry: the TOML file that names a tokenizer and declares datasets, or says where Rust does.

#[cfg(feature = "tool")]
mod framework;
mod rust;
mod schema;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use opsheet_base::toml_file::{Spanned, TomlFile};
use opsheet_base::{Error, Result, paths};

pub use schema::{Columns, Dataset, Hub, Role, Settings, Subset};
use schema::{Framework, Override};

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
    /// What a framework declares, and the table leaves out.
    pub left_out: Vec<Error>,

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

/// Gives the first argument of each call of a function in a folder's Python modules, with its file and line.
#[cfg(feature = "tool")]
pub type ReadPython = fn(&Path, &str) -> Result<Vec<(serde_json::Value, PathBuf, usize)>>;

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

    /// Reads a registry file that may have a `[[framework]]`.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    #[cfg(feature = "tool")]
    pub fn read_with(path: &Path, python: ReadPython) -> Result<Self> {
        let file = TomlFile::read(path)?;
        Self::with_frameworks(&file, |entry, left_out| framework::read(&file, entry, python, left_out))
    }

    /// Whether reading a registry file needs Python's parser. One that can't be read is reported when it is used.
    pub fn needs_python(path: &Path) -> bool {
        let settings = TomlFile::read(path).and_then(|file| file.parse::<Settings>());
        settings.is_ok_and(|settings| settings.framework.iter().any(|entry| entry.get_ref().python.is_some()))
    }

    pub(crate) fn of(file: &TomlFile) -> Result<Self> {
        Self::with_frameworks(file, |entry, _| {
            let error = file.error(entry, "a build script can't read a `[[framework]]`");
            Err(error.help("let `docs` write a `.rs` output instead"))
        })
    }

    fn with_frameworks(
        file: &TomlFile,
        read: impl Fn(&Spanned<Framework>, &mut Vec<Error>) -> Result<Vec<Declared>>,
    ) -> Result<Self> {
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
        let mut left_out = Vec::new();
        for entry in &settings.framework {
            declared.extend(read(entry, &mut left_out)?);
        }
        check(&declared)?;

        let mut datasets: Vec<_> = declared.into_iter().map(|(dataset, ..)| dataset).collect();
        for entry in &settings.r#override {
            apply(entry.get_ref(), &mut datasets).map_err(|error| error.at(file.path(), file.line(entry)))?;
        }
        for dataset in &mut datasets {
            dataset.sample = dataset.sample.or(settings.sample);
        }
        datasets.sort_by_cached_key(|dataset| {
            let id = dataset.modelscope.as_deref().or(dataset.hf.as_deref()).unwrap_or(dataset.name());
            (id.to_owned(), dataset.name().to_owned())
        });
        Ok(Self {
            path: file.path().to_owned(),
            settings,
            datasets,
            left_out,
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

fn apply(keys: &Override, datasets: &mut [Dataset]) -> Result<()> {
    let Some(dataset) = datasets.iter_mut().find(|dataset| dataset.name() == keys.name) else {
        let error = Error::new(format_args!("there is no dataset `{}`", keys.name));
        return Err(error.suggest(&keys.name, datasets.iter().map(Dataset::name)));
    };

    dataset.command = keys.command.clone().or(dataset.command.take());
    dataset.encoding = keys.encoding.clone().or(dataset.encoding.take());
    dataset.sample = keys.sample.or(dataset.sample);
    dataset.huge = keys.huge.unwrap_or(dataset.huge);
    Ok(())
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
        !self.path.is_empty() && self.command.is_none()
    }

    /// Whether its files aren't the rows that are trained on, and no command gives those.
    pub fn lacks_rows(&self) -> bool {
        self.preprocessor.is_some() && self.command.is_none()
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

    /// Its subsets as a table shows them. On a hub, one without a name is `default`.
    pub fn subset_names(&self) -> Vec<&str> {
        if self.subsets.is_empty()
            && self.path.is_empty()
            && self.hf.as_ref().or(self.modelscope.as_ref()).is_some()
        {
            return vec!["default"];
        }
        self.subsets.iter().map(|subset| subset.0.name.as_str()).collect()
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
        if ids.peek().is_none() && self.path.is_empty() && self.command.is_none() {
            return Some("a dataset needs `hf`, `modelscope`, `path` or `command`".into());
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
            None if self.is_local() && !(self.files.is_empty() && self.splits.is_empty() && self.folder.is_none()) => {
"`files`, `folder` and `splits` choose among a hub's files; `path` names the local ones itself".into()
            }
            None if has_own_keys && (self.is_local() || !self.files.is_empty()) => {
                "with `path` or `files` a subset is only a label, and can't have `columns`".into()
            }
            None => return None,
        })
    }
}
