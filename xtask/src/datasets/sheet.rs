//! One registry with its figures, and the files that show them.

use anyhow::Result;
use opsheet_base::generated::{Output, Part};
use opsheet_base::text::printable;
use opsheet_base::{Error, paths};
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::lock::{Entry, Lock};
use opsheet_datasets::registry::Registry;
use opsheet_datasets::table;

use crate::project::{DEFAULT_DATASETS, OutputConfig, Project};
use crate::{Outcome, console};

pub(crate) struct Sheet {
    pub(crate) registry: Registry,
    pub(crate) lock: Lock,
    pages: Vec<OutputConfig>,
}

/// How a registry's figures stand.
pub(crate) struct Check {
    /// Whether some local dataset needs measuring.
    pub(crate) has_local_work: bool,
    /// What there is to say of the figures that are stale or unchecked, ready for a terminal.
    remarks: Vec<String>,
    outcome: Outcome,
}

impl Check {
    /// Names the figures that are stale or unchecked, and returns how the check ends.
    pub(crate) fn tell(&self) -> Outcome {
        self.remarks.iter().for_each(console::tell);
        self.outcome
    }

    /// The remarks that make it fail.
    pub(crate) fn faults(&self) -> impl Iterator<Item = &str> {
        self.remarks.iter().map(String::as_str).filter(|remark| !remark.starts_with("note:"))
    }
}

impl Sheet {
    /// The project's registries. The figures of datasets that they no longer have are dropped.
    pub(crate) fn all(project: &Project) -> Result<Vec<Self>> {
        let each = project.datasets.iter().map(|config| {
            let registry = Registry::read(&project.path(config.registry()))?;
            let mut lock = Lock::read(&registry.lock_path())?;
            let mut old = std::mem::take(&mut lock.datasets);
            lock.datasets =
                registry.datasets.iter().filter_map(|dataset| old.remove_entry(dataset.name())).collect();
            // A dataset that was renamed keeps its figure.
            for dataset in &registry.datasets {
                let is_same =
                    |entry: &&Entry| dataset.has_source(&entry.source) && dataset.mapping() == entry.mapping;
                if let Some(entry) = old.values().find(is_same) {
                    lock.datasets.entry(dataset.name().to_owned()).or_insert_with(|| entry.clone());
                }
            }
            Ok(Self { lock, registry, pages: config.outputs() })
        });
        each.collect()
    }

    pub(crate) fn all_or_error(project: &Project) -> Result<Vec<Self>> {
        if project.datasets.is_empty() {
            return Err(Error::new(format_args!("the project has no {DEFAULT_DATASETS}"))
                .help("write one, or convert another tool's with `datasets import`")
                .into());
        }
        Self::all(project)
    }

    /// Compares each figure's inputs with the lock file. Data that can't be read is that dataset's error alone.
    pub(crate) fn check(&self, project: &Project) -> Result<Check> {
        use Outcome::{Failure, Finding, Success};
        let mut check = Check { has_local_work: false, remarks: Vec::new(), outcome: Success };
        let (tokenizer, mut unmeasured) = (self.registry.known_tokenizer(&self.lock)?, 0);
        let docs = printable(&project.command);
        let update = format!("{} datasets update", printable(project.program()));
        for dataset in &self.registry.datasets {
            let state =
                self.registry.state(dataset, self.lock.datasets.get(dataset.name()), tokenizer.as_ref());
            let (name, remedy) =
                (printable(dataset.name()), if dataset.is_local() { &*docs } else { &update });
            let (remark, outcome) = match state {
                Ok(State::Fresh | State::Huge) => continue,
                Ok(State::Unmeasured) if !dataset.is_local() => {
                    unmeasured += 1;
                    continue;
                }
                Ok(State::Absent(path)) => (
                    format!(
                        "note: `{}` isn't on this machine, so the figure of `{name}` is kept unchecked",
                        printable(&path)
                    ),
                    Success,
                ),
                Ok(State::Unmeasured) => (format!("stale: `{name}` has no figure; run `{remedy}`"), Finding),
                Ok(State::Stale(input)) => {
                    (format!("stale: the figure of `{name}`, whose {input} changed; run `{remedy}`"), Finding)
                }
                Err(error) => (format!("error: the dataset `{name}`: {error}"), Failure),
            };
            check.has_local_work |= dataset.is_local() && outcome == Finding;
            check.remarks.push(remark);
            check.outcome = check.outcome.max(outcome);
        }
        check.remarks.extend((unmeasured > 0).then(|| {
            format!("note: no figure yet for {unmeasured} of the datasets on hubs; `{update}` measures them")
        }));
        Ok(check)
    }

    fn lock_output(&self, project: &Project) -> Output {
        Output {
            path: paths::relative(&self.registry.lock_path(), &project.root).into(),
            part: Part::Whole,
            text: self.lock.to_toml(),
        }
    }

    /// The lock file and the pages.
    pub(crate) fn outputs(&self, project: &Project) -> Result<Vec<Output>> {
        let pages = self.pages.iter().map(|config| {
            let part = config.markdown_part().ok_or_else(|| {
                Error::new("a table of datasets is written to a `.md` file").in_file(&config.path)
            })?;
            let render = if config.marker.is_some() { table::part } else { table::page };
            Ok(Output {
                path: config.path.clone(),
                part,
                text: render(&self.registry, &self.lock, &project.command),
            })
        });
        pages.chain([Ok(self.lock_output(project))]).collect()
    }
}
