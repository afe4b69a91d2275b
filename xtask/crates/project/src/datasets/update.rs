//! Measuring a registry's stale datasets, for `datasets update` and for `docs`.

mod remote;

use std::path::PathBuf;

use opsheet_base::generated::{self, Overwrite};
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result};
use opsheet_datasets::fingerprint::{KnownTokenizer, State};
use opsheet_datasets::local::Data;
use opsheet_datasets::lock::{Entry, Tokens};
use opsheet_datasets::registry::{Dataset, Hub, Registry};
use opsheet_tokens::{Columns, Input, Options, Statistics, Tally, Tokenizer};

use super::measure::hub_tokenizer;
use super::{Observer, Sheet, remarks, row_limit, summary};
use crate::{Project, docs};
use remote::{Clients, Remote};

/// What `datasets update` is asked for.
#[derive(Default)]
pub struct Update<'u> {
    /// The names or ids of the datasets. Without any, it is all.
    pub names: &'u [String],
    /// Whether to measure fresh ones too.
    pub force: bool,
    /// The hub for a dataset that is on both, instead of the registry's.
    pub hub: Option<Hub>,
}

/// The files of a dataset, ready to be measured.
struct Rows {
    /// Where they came from, as the lock file has it.
    source: String,
    /// Their digest, or the hub's commit.
    data: String,
    bytes: u64,
    groups: Vec<Group>,
}

/// Some files that have one column mapping.
struct Group {
    files: Vec<PathBuf>,
    columns: Vec<(String, String)>,
}

/// Measures what is stale, on hubs too, and saves after each dataset. Returns whether all could be measured.
///
/// # Errors
/// When a name is unknown, the tokenizer can't be had, or a file can't be written.
pub fn update(project: &Project, request: &Update<'_>, observer: &Observer) -> Result<bool> {
    let mut sheets = Sheet::require(project)?;
    let datasets: Vec<_> = sheets.iter().flat_map(|sheet| &sheet.registry.datasets).collect();
    if let Some(name) =
        request.names.iter().find(|name| !datasets.iter().any(|dataset| is_called(dataset, name)))
    {
        let error = Error::new(format_args!("there is no dataset `{name}`"));
        return Err(error.suggest(name, datasets.iter().map(|dataset| dataset.name())));
    }
    let total = datasets.len();

    let plan = |sheet: &Sheet| docs::plan(project, sheet.outputs(project)?, Overwrite::Own);
    let save = |sheet: &Sheet| generated::write(&plan(sheet)?);
    let is_wanted = |dataset: &Dataset| {
        request.names.is_empty() || request.names.iter().any(|name| is_called(dataset, name))
    };

    let mut is_complete = true;
    for sheet in &mut sheets {
        // A missing marker should show before hours of measuring.
        plan(sheet)?;
        sheet.migrate()?;
        is_complete &= sheet.refresh(is_wanted, request, observer, save)?;
        save(sheet)?;
    }
    (observer.report)(&Diagnostic::progress(count(total, "dataset")));
    Ok(is_complete)
}

fn is_called(dataset: &Dataset, name: &str) -> bool {
    [Some(dataset.name()), dataset.hf.as_deref(), dataset.modelscope.as_deref()].contains(&Some(name))
}

impl Sheet {
    /// Measures the stale datasets that are on this machine, and returns whether all could be.
    pub(crate) fn measure_local(&mut self, observer: &Observer) -> Result<bool> {
        self.refresh(Dataset::is_local, &Update::default(), observer, |_| Ok(()))
    }

    /// Calls `save` after each dataset. One that fails is reported, and keeps its figure.
    fn refresh(
        &mut self,
        is_wanted: impl Fn(&Dataset) -> bool,
        request: &Update<'_>,
        observer: &Observer,
        save: impl Fn(&Self) -> Result<()>,
    ) -> Result<bool> {
        let wanted: Vec<_> =
            self.registry.datasets.iter().filter(|dataset| !dataset.huge && is_wanted(dataset)).collect();
        if wanted.is_empty() {
            return Ok(true);
        }
        let job = Job::new(&self.registry, request, observer)?;
        self.lock.tokenizer.clone_from(&job.known.key);

        let mut failed = Vec::new();
        for dataset in wanted {
            match job.run(dataset, self.lock.datasets.get(dataset.name())) {
                Ok(None) => {}
                Ok(Some(entry)) => {
                    self.lock.datasets.insert(dataset.name().to_owned(), entry);
                    save(self)?;
                }
                Err(error) => {
                    (observer.report)(&error.context(format_args!("the dataset `{}`", dataset.name())));
                    failed.push(dataset.name());
                }
            }
        }

        if !failed.is_empty() {
            let line = format!(
                "{} failed, with any old figure kept: {}",
                count(failed.len(), "dataset"),
                failed.join(", ")
            );
            (observer.report)(&Diagnostic::progress(line));
        }
        Ok(failed.is_empty())
    }
}

/// What the datasets of one registry are measured with.
struct Job<'j> {
    registry: &'j Registry,
    request: &'j Update<'j>,
    observer: &'j Observer,
    tokenizer: Tokenizer,
    known: KnownTokenizer,
    clients: Clients,
}

impl<'j> Job<'j> {
    fn new(registry: &'j Registry, request: &'j Update<'j>, observer: &'j Observer) -> Result<Self> {
        let settings = &registry.settings;
        let path = match registry.local_tokenizer() {
            Some(path) => path,
            None => hub_tokenizer(&settings.tokenizer, settings.tokenizer_revision.as_deref(), observer)?,
        };
        let template = settings.chat_template.as_ref().map(|file| registry.resolve(file));
        let tokenizer = Tokenizer::load(&path, template.as_deref())?;
        let known = registry.tokenizer_at(&path)?;
        Ok(Self { registry, request, observer, tokenizer, known, clients: Clients::new(observer.download) })
    }

    /// A dataset's new figure, unless the old one is still true.
    fn run(&self, dataset: &Dataset, old: Option<&Entry>) -> Result<Option<Entry>> {
        let state = self.registry.state(dataset, old, &self.known)?;
        let is_fresh = !self.request.force && matches!(state, State::Fresh | State::Absent(_));

        let rows = if dataset.is_local() {
            if is_fresh {
                return Ok(None);
            }
            self.local_rows(dataset)?
        } else {
            let remote =
                Remote::find(dataset, self.request.hub.unwrap_or(self.registry.settings.hub), &self.clients)?;
            if is_fresh && old.is_some_and(|old| remote.is_source_of(old)) {
                return Ok(None);
            }
            remote.download()?
        };
        self.measure(dataset, rows).map(Some)
    }

    fn local_rows(&self, dataset: &Dataset) -> Result<Rows> {
        let files = match self.registry.data(dataset)? {
            Data::Present(files) => files,
            Data::Absent(path) => {
                return Err(Error::new(format_args!("no data file is at `{path}`"))
                    .in_file(&self.registry.path)
                    .help("correct the path, or get the data; a Git LFS pointer isn't it"));
            }
        };
        Ok(Rows {
            source: dataset.source(Hub::default()).unwrap_or_default(),
            data: files.digest(),
            bytes: files.bytes(),
            groups: vec![Group { files: files.paths, columns: dataset.parts().swap_remove(0).columns }],
        })
    }

    fn measure(&self, dataset: &Dataset, rows: Rows) -> Result<Entry> {
        let Some((tokenizer, template)) = self.known.digests() else {
            return Err(opsheet_base::causes::lfs_pointer()
                .in_file(self.registry.resolve(&self.registry.settings.tokenizer)));
        };

        let mut total_tally = Tally::default();
        for Group { files, columns } in rows.groups {
            let max_row_bytes = row_limit(self.registry.settings.max_row_mib);
            let options = Options { columns: Columns::new(&columns)?, max_row_bytes, ..Options::default() };
            let inputs: Vec<_> = files.into_iter().map(Input::File).collect();
            let tally = (self.observer.measure)(&inputs, &self.tokenizer, &options)?;
            // A subset without one usable row would otherwise only make the dataset smaller.
            tally.report(None)?;
            total_tally.join(tally);
        }

        let report = total_tally.report(None)?;
        (self.observer.report)(&Diagnostic::progress(format_args!(
            "measured {}: {}",
            dataset.name(),
            summary(&report)
        )));
        remarks(&report).iter().for_each(self.observer.report);

        let Statistics { total, mean, std, min, max, p50, p90, p99 } = report.tokens;
        Ok(Entry {
            source: rows.source,
            data: rows.data,
            bytes: rows.bytes,
            mapping: dataset.mapping(),
            tokenizer: tokenizer.to_owned(),
            template: template.to_owned(),
            rows: report.rows,
            skipped: report.skipped,
            tokens: Tokens { total, mean, std, min, max, p50, p90, p99 },
            histogram: report.histogram,
        })
    }
}
