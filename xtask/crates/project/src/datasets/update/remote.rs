//! Choosing the files that hold a dataset's rows on a hub, and downloading them.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use opsheet_base::{Error, Result, text};
use opsheet_datasets::lock::Entry;
use opsheet_datasets::registry::{Dataset, Hub};
use opsheet_tokens::hub::{self, FileRequest, HuggingFace, Listing, ModelScope, OnEvent, Reading, Selection};

use super::{Group, Rows};

/// A client for each hub, made when it is first needed and kept for its connections.
pub(super) struct Clients {
    on_event: OnEvent,
    hugging_face: OnceCell<Result<HuggingFace>>,
    modelscope: OnceCell<Result<ModelScope>>,
}

/// A dataset's repository at one revision.
pub(super) struct Remote<'r> {
    dataset: &'r Dataset,
    client: &'r dyn hub::Hub,
    source: String,
    id: &'r str,
    revision: Option<&'r str>,
    listing: Listing,
}

impl Clients {
    pub(super) fn new(on_event: OnEvent) -> Self {
        Self { on_event, hugging_face: OnceCell::new(), modelscope: OnceCell::new() }
    }

    fn get(&self, hub: Hub) -> Result<&dyn hub::Hub> {
        match hub {
            Hub::HuggingFace => {
                let client = self.hugging_face.get_or_init(|| HuggingFace::new(self.on_event));
                Ok(client.as_ref().map_err(Clone::clone)?)
            }
            Hub::ModelScope => {
                let client = self.modelscope.get_or_init(|| ModelScope::new(self.on_event));
                Ok(client.as_ref().map_err(Clone::clone)?)
            }
        }
    }
}

impl<'r> Remote<'r> {
    /// Lists a dataset's files on the preferred hub, or else on the one that has it.
    pub(super) fn find(dataset: &'r Dataset, preferred: Hub, clients: &'r Clients) -> Result<Self> {
        let mut hubs = [preferred, Hub::HuggingFace, Hub::ModelScope].into_iter();
        let (hub, (id, mut revision)) = hubs
            .find_map(|hub| Some((hub, dataset.on(hub)?)))
            .ok_or_else(|| Error::new("it is on no hub"))?;
        let client = clients.get(hub)?;
        let mut listing = client.list(id, revision)?;

        // A repository with a loading script has its rows only in the hub's own copy.
        let script = format!("{}.py", id.rsplit('/').next().unwrap_or(id));
        let has_script = listing.files.iter().any(|file| file.path == script);
        if has_script && dataset.files.is_empty() && revision.is_none() && client.parquet_revision().is_some()
        {
            revision = client.parquet_revision();
            listing = client.list(id, revision)?;
        }
        Ok(Self { dataset, client, source: dataset.source(hub).unwrap_or_default(), id, revision, listing })
    }

    /// Whether a figure was measured from this commit.
    pub(super) fn is_source_of(&self, entry: &Entry) -> bool {
        entry.source == self.source && entry.data == self.listing.commit
    }

    /// Downloads the files of each subset. A file that belongs to several subsets counts once.
    pub(super) fn download(self) -> Result<Rows> {
        let fetch = |file| self.client.download(self.id, self.revision, &self.listing, file);
        let readme = match self.listing.files.iter().find(|file| file.path == "README.md") {
            Some(file) if self.dataset.files.is_empty() => text::read(&fetch(file)?)?,
            _ => String::new(),
        };
        let is_parquet_copy = self.revision.is_some() && self.revision == self.client.parquet_revision();

        // All files are selected before any is downloaded, so that a mistake is reported at once.
        let mut selections = Vec::new();
        let mut seen = BTreeSet::new();
        for part in self.dataset.parts() {
            let wanted = FileRequest {
                subset: part.subset,
                folder: self.dataset.folder.as_deref(),
                splits: &part.splits,
            };
            let Selection { mut files, reading } = match &*self.dataset.files {
                [] if is_parquet_copy => hub::in_parquet_copy(&self.listing.files, wanted)?,
                [] => hub::select(&self.listing.files, &readme, wanted)?,
                patterns => Selection {
                    files: hub::matching(&self.listing.files, patterns)?,
                    reading: Reading::default(),
                },
            };
            files.retain(|&file| seen.insert(file));
            selections.push((files, part.columns, reading));
        }

        let mut groups = Vec::<Group>::new();
        for (files, columns, reading) in selections.into_iter().filter(|(files, ..)| !files.is_empty()) {
            let files: Vec<_> = files.into_iter().map(fetch).collect::<Result<_>>()?;
            // Subsets that are read alike are one group, so that a sample is drawn from all of their rows evenly.
            match groups.iter_mut().find(|group| {
                group.columns == columns && group.reading == reading && self.dataset.sample.is_some()
            }) {
                Some(group) => group.files.extend(files),
                None => groups.push(Group { files, columns, reading }),
            }
        }

        let bytes = seen.iter().fold(0, |total, file| file.size.saturating_add(total));
        Ok(Rows {
            source: self.source.clone(),
            data: self.listing.commit.clone(),
            bytes,
            formats: None,
            groups,
            _command_output: None,
        })
    }
}
