//! One registry with its figures, and the files that show them.

use opsheet_base::diagnostic::Kind;
use opsheet_base::generated::{Output, Part};
use opsheet_base::markdown::is_generated_page;
use opsheet_base::{Diagnostic, Error, Result, paths};
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::lock::{Entry, Lock};
use opsheet_datasets::registry::{Dataset, Registry};
use opsheet_datasets::table;
use opsheet_source::rust::is_generated_file;

use crate::Project;
use crate::config::{DATASETS_OUTPUTS, DatasetsConfig, Format, OutputConfig};
use crate::project::DEFAULT_DATASETS;

/// A dataset registry and its lock file.
pub struct Sheet {
    /// The datasets.
    pub registry: Registry,
    /// Their figures.
    pub lock: Lock,
    outputs: Vec<OutputConfig>,
}

impl Sheet {
    /// The project's registries.
    ///
    /// # Errors
    /// When one, or its lock file, can't be read.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        project.config.datasets.iter().map(|config| Self::read(project, config)).collect()
    }

    /// The same, for a command that needs one.
    ///
    /// # Errors
    /// Also when there is none.
    pub fn require(project: &Project) -> Result<Vec<Self>> {
        if project.config.datasets.is_empty() {
            return Err(Error::new(format_args!("the project has no {DEFAULT_DATASETS}"))
                .help("write one, or convert another tool's with `datasets import`"));
        }
        Self::all(project)
    }

    /// The figures of datasets that the registry no longer has are dropped, but a renamed one keeps its figure.
    fn read(project: &Project, config: &DatasetsConfig) -> Result<Self> {
        let registry = Registry::read(&project.path(config.registry()))?;
        let mut lock = Lock::read(&registry.lock_path())?;

        let mut unclaimed = std::mem::take(&mut lock.datasets);
        lock.datasets =
            registry.datasets.iter().filter_map(|dataset| unclaimed.remove_entry(dataset.name())).collect();
        for dataset in &registry.datasets {
            let is_same =
                |entry: &&Entry| dataset.has_source(&entry.source) && dataset.mapping() == entry.mapping;
            if let Some(entry) = unclaimed.values().find(is_same) {
                lock.datasets.entry(dataset.name().to_owned()).or_insert_with(|| entry.clone());
            }
        }
        Ok(Self { registry, lock, outputs: config.outputs() })
    }

    /// How each dataset's figure compares with its inputs. Data that can't be read is that dataset's error alone.
    pub(crate) fn states(&self) -> Result<Vec<Result<State>>> {
        let tokenizer = self.registry.known_tokenizer(&self.lock)?;
        let state = |dataset: &Dataset| {
            self.registry.state(dataset, self.lock.datasets.get(dataset.name()), &tokenizer)
        };
        Ok(self.registry.datasets.iter().map(state).collect())
    }

    /// Whether some local dataset is stale, and measuring it could help.
    pub fn needs_measuring(&self) -> bool {
        let states = self.states().unwrap_or_default();
        let mut pairs = self.registry.datasets.iter().zip(states);
        pairs.any(|(dataset, state)| {
            dataset.is_local() && matches!(state, Ok(State::Stale(_) | State::Unmeasured))
        })
    }

    /// An error for each figure that is stale, and a note for each that can't be checked.
    ///
    /// # Errors
    /// When the tokenizer or the template can't be read.
    pub fn check(&self, project: &Project) -> Result<Vec<Diagnostic>> {
        let update = format!("{} datasets update", project.program());
        let stale =
            |cause: String| Diagnostic::new(cause).with_kind(Kind::Stale).in_file(&self.registry.path);
        let mut diagnostics = Vec::new();
        let mut unmeasured = 0;

        for (dataset, state) in self.registry.datasets.iter().zip(self.states()?) {
            let name = dataset.name();
            let command = if dataset.is_local() { &project.command } else { &update };
            diagnostics.push(match state {
                Ok(State::Fresh | State::Huge) => continue,
                Ok(State::Unmeasured) if !dataset.is_local() => {
                    unmeasured += 1;
                    continue;
                }
                Ok(State::Unmeasured) => stale(format!("`{name}` has no figure; run `{command}`")),
                Ok(State::Stale(input)) => stale(format!("the figure of `{name}`, whose {input} changed; run `{command}`")),
                Ok(State::Removed(path)) => stale(format!("the figure of `{name}`, whose data at `{path}` was removed"))
                    .help("correct the path, or remove the dataset. If the data is now kept outside git, add it to .gitignore"),
                Ok(State::Absent(path)) => {
                    Diagnostic::note(format_args!("`{path}` isn't on this machine, so the figure of `{name}` is kept unchecked"))
                }
                Err(error) => error.with_excerpt().context(format_args!("the dataset `{name}`")),
            });
        }

        if unmeasured > 0 {
            let cause =
                format!("no figure yet for {unmeasured} of the datasets on hubs; `{update}` measures them");
            diagnostics.push(Diagnostic::note(cause));
        }
        if self.registry.has_pointer_as_tokenizer()? {
            diagnostics.push(Diagnostic::note(
                "the tokenizer is only a Git LFS pointer or isn't checked out, so it is taken to be unchanged",
            ));
        }
        Ok(diagnostics)
    }

    /// Gives the fresh figures today's digests. Only writing does, so that an older lock file passes the check as it is.
    pub(crate) fn migrate(&mut self) -> Result<()> {
        let tokenizer = self.registry.known_tokenizer(&self.lock)?;
        for dataset in &self.registry.datasets {
            let Some(entry) = self.lock.datasets.get_mut(dataset.name()) else { continue };
            if let Ok(Some(migrated)) = self.registry.migrated(dataset, entry, &tokenizer)
                && migrated != *entry
            {
                *entry = migrated;
                self.lock.tokenizer.clone_from(&tokenizer.key);
            }
        }
        Ok(())
    }

    /// The pages and the lock file.
    pub(crate) fn outputs(&self, project: &Project) -> Result<Vec<Output>> {
        let Self { registry, lock, .. } = self;
        let command = &project.command;
        let mut outputs = Vec::new();
        for config in &self.outputs {
            let (part, text) = match (config.format(), config.marker.clone()) {
                (Some(Format::Markdown), Some(marker)) => {
                    (Part::Marked(marker), table::part(registry, lock, command))
                }
                (Some(Format::Markdown), None) => {
                    (Part::Whole(is_generated_page), table::page(registry, lock, command))
                }
                (Some(Format::Rust), _) => {
                    (Part::Whole(is_generated_file), table::rust(registry, lock, command)?)
                }
                (Some(Format::Csv) | None, _) => {
                    return Err(config.refused(DATASETS_OUTPUTS));
                }
            };
            outputs.push(Output { path: config.path.clone(), part, text });
        }

        let path = paths::relative(&registry.lock_path(), &project.root).into();
        outputs.push(Output { path, part: Part::Whole(Lock::is_lock), text: lock.to_toml() });
        Ok(outputs)
    }
}
