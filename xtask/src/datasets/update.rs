//! Measuring a registry's stale datasets, for `datasets update` and for `docs`.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use opsheet_base::text::{self, count, printable};
use opsheet_base::{Error, generated};
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::lock::{Entry, TokenizerKey, Tokens};
use opsheet_datasets::registry::{Dataset, Hub, Registry};
use opsheet_tokens::hub::{self, HuggingFace, Listing, ModelScope};
use opsheet_tokens::{Columns, Input, Options, Statistics, Tally, Tokenizer};

use super::sheet::Sheet;
use super::{HubName, UpdateArgs, progress, report};
use crate::project::Project;
use crate::{Outcome, console};

/// Which datasets to measure.
#[derive(Default)]
pub(super) struct Scope<'s> {
    /// None for all.
    names: &'s [String],
    force: bool,
    /// The preferred hub, or nothing for local data alone.
    hub: Option<Hub>,
}

pub(super) fn run(args: &UpdateArgs) -> Result<Outcome> {
    let project = Project::require()?;
    let mut sheets = Sheet::all_or_error(&project)?;
    let all = || sheets.iter().flat_map(|sheet| &sheet.registry.datasets);
    if let Some(name) = args.names.iter().find(|name| !all().any(|dataset| is_called(dataset, name))) {
        return Err(Error::new(format_args!("there is no dataset `{name}`"))
            .suggest(name, all().map(Dataset::name))
            .into());
    }
    let (total, mut outcome) = (all().count(), Outcome::Success);
    for sheet in &mut sheets {
        let save =
            |sheet: &Sheet| Ok(generated::write(&generated::plan(&project.root, sheet.outputs(&project)?)?)?);
        // A missing marker should show before hours of measuring.
        generated::plan(&project.root, sheet.outputs(&project)?)?;
        let hub = args.hub.map_or(sheet.registry.settings.hub, |name| {
            if matches!(name, HubName::Modelscope) { Hub::ModelScope } else { Hub::HuggingFace }
        });
        outcome = outcome.max(refresh(
            sheet,
            &Scope { names: &args.names, force: args.force, hub: Some(hub) },
            save,
        )?);
        save(sheet)?;
    }
    console::tell(count(total, "dataset"));
    Ok(outcome)
}

/// Measures what is stale, and calls `save` after each dataset. One that fails is reported, and keeps its figure.
pub(super) fn refresh(
    sheet: &mut Sheet,
    scope: &Scope<'_>,
    save: impl Fn(&Sheet) -> Result<()>,
) -> Result<Outcome> {
    let is_wanted = |dataset: &&Dataset| {
        !dataset.huge
            && (dataset.is_local() || scope.hub.is_some())
            && (scope.names.is_empty() || scope.names.iter().any(|name| is_called(dataset, name)))
    };
    let wanted: Vec<_> = sheet.registry.datasets.iter().filter(is_wanted).cloned().collect();
    if wanted.is_empty() {
        return Ok(Outcome::Success);
    }
    let settings = &sheet.registry.settings;
    let path = match sheet.registry.local_tokenizer() {
        Some(path) => path,
        None => super::measure::hub_tokenizer(&settings.tokenizer, settings.tokenizer_revision.as_deref())?,
    };
    let template = settings.chat_template.as_ref().map(|file| sheet.registry.resolve(file));
    let (tokenizer, key) =
        (Tokenizer::load(&path, template.as_deref())?, sheet.registry.tokenizer_key(&path)?);
    sheet.lock.tokenizer = Some(key.clone());
    let (mut failed, clients) = (Vec::new(), Clients::default());
    for dataset in &wanted {
        let job = Job {
            registry: &sheet.registry,
            dataset,
            old: sheet.lock.datasets.get(dataset.name()),
            tokenizer: &tokenizer,
            key: &key,
            clients: &clients,
        };
        match job.run(scope) {
            Ok(None) => {}
            Ok(Some(entry)) => {
                sheet.lock.datasets.insert(dataset.name().to_owned(), entry);
                save(sheet)?;
            }
            Err(error) => {
                console::tell(format_args!("error: the dataset `{}`: {error}", printable(dataset.name())));
                failed.push(dataset.name());
            }
        }
    }
    if failed.is_empty() {
        return Ok(Outcome::Success);
    }
    console::tell(printable(&format!(
        "{} failed, with any old figure kept: {}",
        count(failed.len(), "dataset"),
        failed.join(", ")
    )));
    Ok(Outcome::Failure)
}

fn is_called(dataset: &Dataset, name: &str) -> bool {
    [Some(dataset.name()), dataset.hf.as_deref(), dataset.modelscope.as_deref()].contains(&Some(name))
}

/// One dataset to bring up to date.
struct Job<'j> {
    registry: &'j Registry,
    dataset: &'j Dataset,
    old: Option<&'j Entry>,
    tokenizer: &'j Tokenizer,
    key: &'j TokenizerKey,
    clients: &'j Clients,
}

/// A client for each hub, made when it is first needed and kept for its connections.
#[derive(Default)]
struct Clients([OnceCell<Result<Box<dyn hub::Hub>, Error>>; 2]);

impl Clients {
    fn of(&self, hub: Hub) -> Result<&dyn hub::Hub, Error> {
        let client = self.0[hub as usize].get_or_init(|| match hub {
            Hub::HuggingFace => Ok(Box::new(HuggingFace::new(progress::tell)?)),
            Hub::ModelScope => Ok(Box::new(ModelScope::new(progress::tell)?)),
        });
        client.as_deref().map_err(Clone::clone)
    }
}

/// Some files, and their column mapping.
type Group = (Vec<PathBuf>, Vec<(String, String)>);

impl Job<'_> {
    /// The new figure, unless the old one stands.
    fn run(&self, scope: &Scope<'_>) -> Result<Option<Entry>, Error> {
        let state = self.registry.state(self.dataset, self.old, Some(self.key))?;
        let is_fresh = !scope.force && matches!(state, State::Fresh | State::Absent(_));
        let preferred = scope.hub.unwrap_or_default();
        let hubs = [preferred, Hub::HuggingFace, Hub::ModelScope];
        let (hub, source) =
            hubs.into_iter().find_map(|hub| Some((hub, self.dataset.source(hub)?))).unwrap_or_default();
        let (data, bytes, groups) = match self.dataset.on(hub).filter(|_| !self.dataset.is_local()) {
            None if is_fresh => return Ok(None),
            None => {
                let files = self.registry.files(self.dataset)?.map_err(|path| {
                    Error::new(format_args!("no data file is at `{path}`"))
                        .in_file(&self.registry.path)
                        .help("correct the path, or get the data; a Git LFS pointer isn't it")
                })?;
                (
                    files.digest()?,
                    files.bytes,
                    vec![(files.paths, self.dataset.parts().swap_remove(0).columns)],
                )
            }
            Some((id, revision)) => {
                let client = self.clients.of(hub)?;
                let (mut revision, mut listing) = (revision, client.list(id, revision)?);
                // A repository with a loading script has its rows only in the hub's own copy.
                let script = format!("{}.py", id.rsplit('/').next().unwrap_or(id));
                let has_script = listing.files.iter().any(|file| file.path == script);
                if has_script
                    && self.dataset.files.is_empty()
                    && revision.is_none()
                    && client.parquet_revision().is_some()
                {
                    revision = client.parquet_revision();
                    listing = client.list(id, revision)?;
                }
                if is_fresh && self.old.is_some_and(|old| old.source == source && old.data == listing.commit)
                {
                    return Ok(None);
                }
                let (bytes, groups) = self.download(client, id, revision, &listing)?;
                (listing.commit, bytes, groups)
            }
        };
        let report = self.measure(groups)?.report(None)?;
        console::tell(printable(&format!("measured {}: {}", self.dataset.name(), report::summary(&report))));
        report::tell_remarks(&report);
        let Statistics { total, mean, std, min, max, p50, p90, p99 } = report.tokens;
        Ok(Some(Entry {
            source,
            data,
            bytes,
            mapping: self.dataset.mapping(),
            tokenizer: self.key.vocabulary.clone(),
            template: self.registry.template_digest(self.key)?,
            rows: report.rows,
            skipped: report.skipped,
            tokens: Tokens { total, mean, std, min, max, p50, p90, p99 },
            histogram: report.histogram,
        }))
    }

    /// The files of each subset, and their total size. A file of several subsets is taken once.
    fn download(
        &self,
        client: &dyn hub::Hub,
        id: &str,
        revision: Option<&str>,
        listing: &Listing,
    ) -> Result<(u64, Vec<Group>), Error> {
        let fetch = |file| client.download(id, revision, listing, file);
        let readme =
            listing.files.iter().find(|file| file.path == "README.md" && self.dataset.files.is_empty());
        let readme = readme.map(|file| text::read(&fetch(file)?)).transpose()?.unwrap_or_default();
        let (mut chosen, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
        for part in self.dataset.parts() {
            let mut files = match &*self.dataset.files {
                [] => hub::select(&listing.files, &readme, part.subset, &part.splits)?,
                patterns => hub::matching(&listing.files, patterns)?,
            };
            if revision.is_some()
                && revision == client.parquet_revision()
                && files.iter().any(|file| file.path.contains("/partial-"))
            {
                return Err(Error::new("the hub's Parquet copy has only a part of the rows")
                    .help("set `huge = true`"));
            }
            files.retain(|&file| seen.insert(file));
            chosen.push((files, part.columns));
        }
        let groups = chosen.into_iter().filter(|(files, _)| !files.is_empty());
        let groups = groups.map(|(files, columns)| {
            Ok((files.into_iter().map(fetch).collect::<Result<_, Error>>()?, columns))
        });
        Ok((
            seen.iter().fold(0, |total, file| file.size.saturating_add(total)),
            groups.collect::<Result<_, Error>>()?,
        ))
    }

    fn measure(&self, groups: Vec<Group>) -> Result<Tally, Error> {
        let mut all = Tally::default();
        for (files, columns) in groups {
            let options = Options {
                columns: Columns::new(&columns)?,
                ..super::measure::limited(self.registry.settings.max_row_mib)
            };
            let tally = progress::measure(
                &files.into_iter().map(Input::File).collect::<Vec<_>>(),
                self.tokenizer,
                &options,
            )?;
            // A subset without one usable row would otherwise only make the dataset smaller.
            tally.report(None)?;
            all.join(tally);
        }
        Ok(all)
    }
}
