//! Measuring a registry's stale datasets, for `datasets update` and for `docs`.

mod command;
mod remote;

use std::collections::HashSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use opsheet_base::generated::{self, Overwrite};
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result};
use opsheet_datasets::fingerprint::{KnownTokenizer, State};
use opsheet_datasets::local::Data;
use opsheet_datasets::lock::{Entry, RULES};
use opsheet_datasets::registry::{Dataset, Hub, Registry};
use opsheet_tokens::hub::Reading;
use opsheet_tokens::{Columns, Input, Layout, Options, Report, Sample, Tally, Tokenizer};

use super::measure::hub_tokenizer;
use super::{Measuring, Observer, Sheet, remarks, row_limit, summary};
use crate::{Project, outputs};
use remote::{Clients, Remote};

/// A dataset with more skipped rows is refused, unless the registry sets `max_skipped_percent`.
const MAX_SKIPPED_PERCENT: u8 = 25;
const SAMPLE_SEED: u64 = 42;
/// Saving rewrites every figure. So that it doesn't dominate, measuring goes on this many times as long as the last
/// save took.
const WORK_PER_SAVE: u32 = 20;

/// What `datasets update` is asked for.
#[derive(Default)]
pub struct Update<'u> {
    /// The names or ids of the datasets. An empty list means all of them.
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
    formats: Option<String>,
    groups: Vec<Group>,
    /// The temporary file with a command's rows, which is deleted when this is dropped.
    _command_output: Option<tempfile::TempPath>,
}

/// Some files that have one column mapping.
struct Group {
    files: Vec<PathBuf>,
    columns: Vec<(String, String)>,
    reading: Reading,
}

/// Measures what is stale, on hubs too, and saves after each dataset. Returns whether all could be measured.
///
/// # Errors
/// When a name is unknown, the tokenizer can't be had, or a file can't be written.
pub fn update(project: &Project, request: &Update<'_>, observer: &Observer) -> Result<bool> {
    let _locks = Sheet::lock_registries(project, observer.report);
    let mut sheets = Sheet::require(project)?;
    let datasets: Vec<_> = sheets.iter().flat_map(|sheet| &sheet.registry.datasets).collect();
    for name in request.names {
        if !datasets.iter().any(|dataset| has_name(dataset, name)) {
            let error = Error::new(format_args!("there is no dataset `{name}`"));
            return Err(error.suggest(name, datasets.iter().map(|dataset| dataset.name())));
        }
    }
    let total = datasets.len();

    let save = |sheet: &Sheet| {
        // A page isn't rewritten while it has a figure that the lock file lacks.
        let outputs = match sheet.check_nothing_is_lost(project, Measuring::Done) {
            Ok(()) => sheet.outputs(project)?,
            Err(_) => vec![sheet.lock_output(project)],
        };
        generated::write(&outputs::plan(project, outputs, Overwrite::Own)?)
    };

    let is_wanted = |dataset: &Dataset| {
        request.names.is_empty() || request.names.iter().any(|name| has_name(dataset, name))
    };

    let mut is_complete = true;
    for sheet in &mut sheets {
        // A missing marker should show before hours of measuring.
        sheet.check_nothing_is_lost(project, Measuring::Pending)?;
        outputs::plan(project, sheet.outputs(project)?, Overwrite::Own)?;

        sheet.migrate()?;
        is_complete &= sheet.refresh(is_wanted, request, observer, save)?;
        save(sheet)?;
        sheet.check_nothing_is_lost(project, Measuring::Done)?;
    }

    (observer.report)(&Diagnostic::progress(count(total, "dataset")));
    Ok(is_complete)
}

fn has_name(dataset: &Dataset, name: &str) -> bool {
    [Some(dataset.name()), dataset.hf.as_deref(), dataset.modelscope.as_deref()].contains(&Some(name))
}

impl Sheet {
    /// Measures the stale datasets that are on this machine, and returns whether all could be.
    pub(crate) fn measure_local(&mut self, observer: &Observer) -> Result<bool> {
        // Figures that only newer rules would change wait for `datasets update`.
        let mut outdated = HashSet::new();
        for (dataset, state) in self.registry.datasets.iter().zip(self.states()?) {
            if matches!(state, Ok(State::Outdated)) {
                outdated.insert(dataset.name().to_owned());
            }
        }
        let is_wanted = |dataset: &Dataset| dataset.is_local() && !outdated.contains(dataset.name());
        self.refresh(is_wanted, &Update::default(), observer, |_| Ok(()))
    }

    /// Measures the wanted datasets, and calls `save` in between. A dataset that fails is reported, and keeps its old
    /// figure.
    fn refresh(
        &mut self,
        is_wanted: impl Fn(&Dataset) -> bool,
        request: &Update<'_>,
        observer: &Observer,
        save: impl Fn(&Self) -> Result<()>,
    ) -> Result<bool> {
        // A figure that was carried over is measured again only on request.
        let is_requested = request.force || !request.names.is_empty();
        let mut wanted: Vec<_> =
            self.registry.datasets.iter().filter(|dataset| !dataset.huge && is_wanted(dataset)).collect();
        wanted.retain(|dataset| is_requested || self.lock.carried(dataset).is_none());
        wanted.retain(|dataset| !request.names.is_empty() || !dataset.needs_command());
        if wanted.is_empty() {
            return Ok(true);
        }

        let job = Job::new(&self.registry, request, observer)?;
        self.lock.tokenizer.clone_from(&job.known_tokenizer.key);

        let mut failed = Vec::new();
        let mut next_save = Instant::now();
        for dataset in wanted {
            match job.run(dataset, self.lock.datasets.get(dataset.name())) {
                Ok(None) => {}
                Ok(Some(entry)) => {
                    self.lock.datasets.insert(dataset.name().to_owned(), entry);
                    self.lock.carried.remove(dataset.name());
                    let start = Instant::now();
                    // What a hub or a command gave is saved at once, since the next one may take hours.
                    if start >= next_save || !dataset.is_local() {
                        save(self)?;
                        next_save = Instant::now() + start.elapsed() * WORK_PER_SAVE;
                    }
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
    known_tokenizer: KnownTokenizer,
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
        let known_tokenizer = registry.tokenizer_at(&path)?;
        Ok(Self {
            registry,
            request,
            observer,
            tokenizer,
            known_tokenizer,
            clients: Clients::new(observer.download),
        })
    }

    /// Measures a dataset. Returns `None` if its old figure is still fresh.
    fn run(&self, dataset: &Dataset, old: Option<&Entry>) -> Result<Option<Entry>> {
        let state = self.registry.state(dataset, old, &self.known_tokenizer)?;
        let is_fresh = !self.request.force && matches!(state, State::Fresh | State::Absent(_));

        if let State::Preprocessed(name) = state {
            return Err(Error::new(format_args!(
                "its rows are changed by {name}, which opsheet can't follow"
            ))
            .help("give it a `command` that prints its rows as JSONL"));
        }

        let rows = if is_fresh && (dataset.is_local() || dataset.command.is_some()) {
            return Ok(None);
        } else if let Some(line) = &dataset.command {
            command::rows(self.registry, dataset, line)?
        } else if dataset.is_local() {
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
            formats: Some(files.formats()),
            groups: vec![Group {
                files: files.paths,
                columns: dataset.parts().swap_remove(0).columns,
                reading: Reading::default(),
            }],
            _command_output: None,
        })
    }

    fn measure(&self, dataset: &Dataset, rows: Rows) -> Result<Entry> {
        let Some((tokenizer, template)) = self.known_tokenizer.digests() else {
            return Err(opsheet_base::causes::lfs_pointer()
                .in_file(self.registry.resolve(&self.registry.settings.tokenizer)));
        };

        let report = self.count(dataset, &rows.groups)?;
        (self.observer.report)(&Diagnostic::progress(format_args!(
            "measured {}: {}",
            dataset.name(),
            summary(&report)
        )));

        remarks(&report).iter().for_each(self.observer.report);
        self.check_skipped(&report)?;

        let layouts_with_dropped = report.layouts.iter().filter(|layout| layout.has_dropped);
        let rows_with_dropped = layouts_with_dropped.map(|layout| layout.rows).sum();
        let unanswered = report.layouts.iter().filter(|layout| layout.name == Layout::QUERY_ALONE);
        let rows_without_response = unanswered.map(|layout| layout.rows).sum();
        Ok(Entry {
            source: rows.source,
            data: rows.data,
            bytes: rows.bytes,
            mapping: dataset.mapping(),
            tokenizer: tokenizer.to_owned(),
            template: template.to_owned(),
            rows: report.rows,
            skipped: report.skipped,
            rules: Some(RULES),
            formats: rows.formats,
            sampled_from: report.sampled_from,
            rows_with_media: report.rows_with_media,
            rows_without_response,
            rows_with_dropped,
            tokens: report.tokens,
            histogram: report.histogram,
        })
    }

    fn count(&self, dataset: &Dataset, groups: &[Group]) -> Result<Report> {
        let size = dataset.sample.and_then(|rows| NonZero::try_from(rows).ok());
        if size.is_some() && groups.len() > 1 {
            return Err(Error::new(
                "a sample can't be drawn evenly from subsets that have different `columns`",
            )
            .help("leave `sample` out, or make each subset a dataset"));
        }

        let mut total = Tally::default();
        for Group { files, columns, reading } in groups {
            let encoding = dataset.encoding.as_deref().or(reading.encoding.as_deref());
            let options = Options {
                columns: Columns::new(columns)?,
                format: reading.format,
                encoding: encoding.map(opsheet_tokens::encoding).transpose()?,
                field: dataset.field.clone().or_else(|| reading.field.clone()),
                table: reading.table.clone(),
                max_row_bytes: row_limit(self.registry.settings.max_row_mib),
                sample: size.map(|rows| Sample { rows, seed: SAMPLE_SEED }),
                ..Options::default()
            };

            let inputs: Vec<_> = files.iter().cloned().map(Input::File).collect();
            let tally = (self.observer.measure)(&inputs, &self.tokenizer, &options)?;
            // A subset without one usable row would otherwise only make the dataset smaller.
            tally.report(None)?;
            total.join(tally);
        }
        total.report(None)
    }

    fn check_skipped(&self, report: &Report) -> Result<()> {
        let limit = self.registry.settings.max_skipped_percent.unwrap_or(MAX_SKIPPED_PERCENT);
        let total = report.rows + report.skipped;
        if u128::from(report.skipped) * 100 <= u128::from(total) * u128::from(limit) {
            return Ok(());
        }

        Err(Error::new(format_args!(
            "{} of its {total} rows are skipped, which is more than {limit}%",
            report.skipped
        ))
        .help("fix the rows or the column mapping, or raise `max_skipped_percent`"))
    }
}
