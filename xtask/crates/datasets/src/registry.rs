//! A registry: the TOML file that names a tokenizer and declares datasets, or says where Rust does.

mod rust;
mod schema;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use opsheet_base::toml_file::{Spanned, TomlFile};
use opsheet_base::{Error, Result, paths};

pub(crate) use schema::Framework;
use schema::Override;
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
    /// What a framework declares, and the table leaves out.
    pub left_out: Vec<Error>,

    #[cfg(feature = "tool")]
    pub(crate) history: std::sync::OnceLock<Result<History>>,
}

/// What git knows of all of a registry's missing data. It is read once, since one query may walk the whole history.
#[cfg(feature = "tool")]
#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) repository: Option<opsheet_base::git::Repository>,
    /// The files that git once had where data is now missing.
    pub(crate) former_files: Vec<PathBuf>,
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
pub(crate) struct Declared {
    pub(crate) dataset: Dataset,
    pub(crate) file: PathBuf,
    pub(crate) line: usize,
}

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

    /// Whether reading a registry file needs Python's parser. An unreadable file is reported later, when it is used.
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

    pub(crate) fn with_frameworks(
        file: &TomlFile,
        read_framework: impl Fn(&Spanned<Framework>, &mut Vec<Error>) -> Result<Vec<Declared>>,
    ) -> Result<Self> {
        file.check_version(VERSION)?;
        let mut settings: Settings = file.parse()?;

        let mut declared = Vec::new();
        for entry in std::mem::take(&mut settings.dataset) {
            let line = file.line(&entry);
            declared.push(Declared { dataset: entry.into_inner(), file: file.path().to_owned(), line });
        }
        for entry in &settings.rust {
            declared.extend(rust::read(file, entry)?);
        }
        let mut left_out = Vec::new();
        for entry in &settings.framework {
            declared.extend(read_framework(entry, &mut left_out)?);
        }
        check_declarations(&declared)?;

        let mut datasets: Vec<_> = declared.into_iter().map(|declared| declared.dataset).collect();
        for entry in &settings.r#override {
            apply_override(entry.get_ref(), &mut datasets)
                .map_err(|error| error.at(file.path(), file.line(entry)))?;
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

    /// Makes a path that the registry gives relative to the current folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        paths::clean(&paths::folder(&self.path).join(path))
    }

    /// The file that holds its figures.
    pub fn lock_path(&self) -> PathBuf {
        self.path.with_extension("lock")
    }
}

fn apply_override(keys: &Override, datasets: &mut [Dataset]) -> Result<()> {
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

fn check_declarations(declared: &[Declared]) -> Result<()> {
    let mut seen = HashMap::new();
    for Declared { dataset, file, line } in declared {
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
    pub fn needs_command(&self) -> bool {
        self.preprocessor.is_some() && self.command.is_none()
    }

    /// Its id and revision on one hub.
    pub fn on(&self, hub: Hub) -> Option<(&str, Option<&str>)> {
        match hub {
            Hub::HuggingFace => Some((self.hf.as_deref()?, self.revision.as_deref())),
            Hub::ModelScope => {
                // `revision` is for ModelScope only if the dataset has no id on Hugging Face.
                let shared = if self.hf.is_none() { self.revision.as_deref() } else { None };
                Some((self.modelscope.as_deref()?, self.modelscope_revision.as_deref().or(shared)))
            }
        }
    }

    /// Its subsets as a table shows them. On a hub, one without a name is `default`.
    pub fn subset_names(&self) -> Vec<&str> {
        if self.subsets.is_empty() && self.path.is_empty() && self.has_hub_id() {
            return vec!["default"];
        }
        self.subsets.iter().map(|subset| subset.0.name.as_str()).collect()
    }

    /// Its subsets, which are measured together.
    pub fn parts(&self) -> Vec<Part<'_>> {
        if self.subsets.is_empty() {
            return vec![self.part(None)];
        }
        self.subsets.iter().map(|subset| self.part(Some(&subset.0))).collect()
    }

    fn part<'d>(&self, subset: Option<&'d Subset>) -> Part<'d> {
        let splits = match subset {
            Some(subset) if !subset.splits.is_empty() => subset.splits.to_vec(),
            _ if !self.splits.is_empty() => self.splits.to_vec(),
            _ => vec!["train".to_owned()],
        };

        let mut mapping = self.columns.clone();
        if let Some(subset) = subset {
            mapping.extend(subset.columns.clone());
        }
        let mut columns = Vec::new();
        for (role, names) in &mapping {
            columns.extend(names.iter().map(|name| (role.key().to_owned(), name.clone())));
        }

        let name_on_hub = subset.map(|subset| subset.subset.as_deref().unwrap_or(&subset.name));
        Part { subset: name_on_hub, splits, columns }
    }

    /// Describes the first thing that is wrong with its keys.
    fn mistake(&self) -> Option<String> {
        if !self.has_hub_id() && self.path.is_empty() && self.command.is_none() {
            return Some("a dataset needs `hf`, `modelscope`, `path` or `command`".into());
        }
        for id in [&self.hf, &self.modelscope].into_iter().flatten() {
            if !crate::names::is_hub_id(id) {
                return Some(format!("`{id}` isn't a hub id, such as `owner/name`"));
            }
        }

        let mut names: Vec<_> = self.subsets.iter().map(|subset| &subset.0.name).collect();
        names.sort();
        if let Some([name, _]) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Some(format!("the subset `{name}` appears twice"));
        }
        if self.name().trim().is_empty() || self.path.iter().any(|path| path.trim().is_empty()) {
            return Some("a dataset's `name` or `path` can't be empty".into());
        }

        let chooses_hub_files = !self.files.is_empty() || !self.splits.is_empty() || self.folder.is_some();
        if self.is_local() && chooses_hub_files {
            let mistake = "`files`, `folder` and `splits` choose among a hub's files; `path` names the local ones itself";
            return Some(mistake.into());
        }
        let subsets_have_columns = self.subsets.iter().any(|subset| !subset.0.columns.is_empty());
        if subsets_have_columns && (self.is_local() || !self.files.is_empty()) {
            return Some("with `path` or `files` a subset is only a label, and can't have `columns`".into());
        }
        None
    }

    fn has_hub_id(&self) -> bool {
        self.hf.is_some() || self.modelscope.is_some()
    }
}
