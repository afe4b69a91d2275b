//! A dataset registry with its lock file: checking its figures, and generating the files that show them.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::Path;

use opsheet_base::diagnostic::Kind;
use opsheet_base::generated::{Output, Part};
use opsheet_base::markdown::is_generated_page;
use opsheet_base::text::{self, count};
use opsheet_base::{Diagnostic, Error, Result, files, paths};
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::local::Data;
use opsheet_datasets::lock::{Entry, Lock};
use opsheet_datasets::registry::{Dataset, Registry};
use opsheet_datasets::{import, table};
#[cfg(feature = "full")]
use opsheet_ops::internal::declarations as read_python;
use opsheet_source::rust::is_generated_file;

use crate::Project;
use crate::config::{DATASETS_OUTPUTS, DatasetsConfig, Format, OutputConfig};
use crate::defaults::DEFAULT_DATASETS;

const REMOVED_DATA_HELP: &str =
    "correct the path, or remove the dataset. If the data is now kept outside git, add it to .gitignore";

/// A dataset registry and its lock file.
pub struct Sheet {
    /// The datasets.
    pub registry: Registry,
    /// Their figures.
    pub lock: Lock,
    outputs: Vec<OutputConfig>,
}

/// Whether local datasets that lack a figure will still be measured before a page is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measuring {
    Pending,
    Done,
}

impl Sheet {
    /// The project's registries.
    ///
    /// # Errors
    /// When one, or its lock file, can't be read.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        project.config.datasets.iter().map(|config| Self::read(project, config)).collect()
    }

    /// Waits until no other process is changing the project's figures, and keeps others waiting until the result is dropped.
    /// Where the file system has no locks, it doesn't wait.
    pub fn lock_registries(project: &Project, report: fn(&Diagnostic)) -> Vec<File> {
        // All processes lock in the same order, so that they can't deadlock.
        let mut paths = Vec::new();
        for config in &*project.config.datasets {
            paths.push(files::real(&project.path(config.registry())));
        }

        paths.sort();
        paths.dedup();

        let registries: Vec<_> = paths.iter().filter_map(|path| open_to_lock(path).ok()).collect();
        for registry in &registries {
            if matches!(registry.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
                report(&Diagnostic::progress("waiting for another run that measures these datasets"));
                let _ = registry.lock();
            }
        }
        registries
    }

    /// The same as [`all`](Self::all), for a command that needs one.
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

    /// Reads a registry and its lock file. The figures of datasets that the registry no longer has are dropped, but a
    /// renamed dataset keeps its figure.
    fn read(project: &Project, config: &DatasetsConfig) -> Result<Self> {
        let registry = Registry::read_with(&project.path(config.registry()), read_python)?;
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

        let names: HashSet<_> = registry.datasets.iter().map(Dataset::name).collect();
        lock.carried.retain(|name, _| names.contains(name.as_str()));

        Ok(Self { registry, lock, outputs: config.outputs() })
    }

    /// How each dataset's figure compares with its inputs. Data that can't be read is that dataset's error alone.
    pub(crate) fn states(&self) -> Result<Vec<Result<State>>> {
        let tokenizer = self.registry.known_tokenizer(&self.lock)?;
        let state = |dataset: &Dataset| {
            if self.lock.carried(dataset).is_some() {
                return Ok(State::Carried);
            }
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
        let mut diagnostics: Vec<_> =
            self.registry.left_out.iter().cloned().map(Diagnostic::at_most_warning).collect();
        let mut unmeasured = 0;
        let mut preprocessed = Vec::new();
        let mut outdated = 0;

        for (dataset, state) in self.registry.datasets.iter().zip(self.states()?) {
            let name = dataset.name();
            let command = if dataset.is_local() { &project.command } else { &update };
            match state {
                Ok(State::Fresh | State::Huge | State::Carried) => {}
                Ok(State::Outdated) => outdated += 1,
                Ok(State::Preprocessed(_)) => preprocessed.push(name),
                Ok(State::Unmeasured) if !dataset.is_local() => unmeasured += 1,
                Ok(State::Unmeasured) => {
                    diagnostics.push(stale(format!("`{name}` has no figure; run `{command}`")));
                }
                Ok(State::Stale(input)) => {
                    let cause = format!("the figure of `{name}`, whose {input} changed; run `{command}`");
                    diagnostics.push(stale(cause));
                }
                Ok(State::Removed(path)) => {
                    let cause = format!("the figure of `{name}`, whose data at `{path}` was removed");
                    diagnostics.push(stale(cause).help(REMOVED_DATA_HELP));
                }
                Ok(State::Absent(path)) => diagnostics.push(Diagnostic::note(format_args!(
                    "`{path}` isn't on this machine, so the figure of `{name}` is kept unchecked"
                ))),
                Err(error) => {
                    diagnostics.push(error.with_excerpt().context(format_args!("the dataset `{name}`")));
                }
            }
        }

        if outdated > 0 {
            diagnostics.push(Diagnostic::warning(format_args!(
                "older rules counted {outdated} of the datasets, whose figures are marked as stale; run `{update}`"
            )));
        }

        if unmeasured > 0 {
            let cause =
                format!("no figure yet for {unmeasured} of the datasets on hubs; `{update}` measures them");
            diagnostics.push(Diagnostic::note(cause));
        }

        if !preprocessed.is_empty() {
            let cause = format!(
                "no figure for {} of the datasets, whose rows are changed by code; give each a `command`: {}",
                preprocessed.len(),
                preprocessed.join(", ")
            );
            diagnostics.push(Diagnostic::note(cause));
        }

        if self.registry.has_pointer_as_tokenizer()? {
            diagnostics.push(Diagnostic::note(
                "the tokenizer is only a Git LFS pointer or isn't checked out, so it is taken to be unchanged",
            ));
        }
        Ok(diagnostics)
    }

    /// Updates the digests of fresh figures to the current scheme. Only commands that write do this, so that an older
    /// lock file still passes the check.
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

    /// Refuses to replace a page that shows figures which the lock file lacks, since they may have taken hours to
    /// measure.
    pub(crate) fn check_nothing_is_lost(&self, project: &Project, measuring: Measuring) -> Result<()> {
        let mut pages = self.outputs.iter().filter(|output| output.format() == Some(Format::Markdown));
        pages.try_for_each(|output| self.check_page(project, output, measuring))
    }

    fn check_page(&self, project: &Project, output: &OutputConfig, measuring: Measuring) -> Result<()> {
        let path = project.path(&output.path);
        if !files::is_file(&path) {
            return Ok(());
        }
        let Ok(page) = text::read(&path) else { return Ok(()) };

        let replaced = match &output.marker {
            Some(marker) => between_markers(&page, marker),
            None => Some(page.as_str()),
        };

        let published = import::published(replaced.unwrap_or_default(), &self.registry);
        let is_lost = |dataset: &&Dataset| {
            let is_kept = self.lock.figures(dataset).is_some() || self.lock.carried(dataset).is_some();
            let will_be_measured = || {
                measuring == Measuring::Pending
                    && dataset.is_local()
                    && !dataset.needs_command()
                    && matches!(self.registry.data(dataset), Ok(Data::Present(_)))
            };
            let name = dataset.name();
            let is_shown =
                published.figures.contains_key(name) || published.of_other_subsets.contains_key(name);
            is_shown && !is_kept && !dataset.huge && !will_be_measured()
        };

        let lost: Vec<_> = self.registry.datasets.iter().filter(is_lost).map(Dataset::name).collect();
        let Some(first) = lost.first() else { return Ok(()) };

        let program = project.program();
        let cause = format!(
            "this page has the figures of {}, which the lock file lacks; the first is `{first}`",
            count(lost.len(), "dataset")
        );
        Err(Error::new(cause).in_file(&path).help(format_args!(
            "`{program} datasets import --figures {}` carries them over. If a dataset's subsets or splits have \
             changed, measure it with `{program} datasets update NAME`, or delete its row",
            path.display()
        )))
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

        outputs.push(self.lock_output(project));
        Ok(outputs)
    }

    pub(crate) fn lock_output(&self, project: &Project) -> Output {
        let path = paths::relative(&self.registry.lock_path(), &project.root).into();
        Output { path, part: Part::Whole(Lock::is_lock), text: self.lock.to_toml() }
    }
}

fn between_markers<'p>(page: &'p str, marker: &str) -> Option<&'p str> {
    let after_begin = page.split(&format!("opsheet:begin {marker} ")).nth(1)?;
    after_begin.split("opsheet:end").next()
}

/// Opens the file whose lock guards a registry. On Windows a locked file can't be read, not even by the same process,
/// so a temporary file is locked instead.
fn open_to_lock(registry: &Path) -> io::Result<File> {
    if !cfg!(windows) {
        return File::open(registry);
    }
    let name = format!("opsheet-{:x}.turn", BuildHasherDefault::<DefaultHasher>::new().hash_one(registry));
    File::options().create(true).truncate(false).write(true).open(std::env::temp_dir().join(name))
}

#[cfg(not(feature = "full"))]
fn read_python<T>(folder: &Path, _: &str) -> Result<T> {
    Err(Error::new("reading Python isn't in this build of opsheet").in_file(folder))
}
