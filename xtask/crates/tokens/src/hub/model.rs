//! A model's repository on Hugging Face, whose files can be read in parts.

use std::ops::Range;
use std::path::PathBuf;

use opsheet_base::Result;

use super::{HuggingFace, Listing, Remote, cache};

const KIND: &str = "models";

/// One model at one commit.
pub struct HubModel {
    hub: HuggingFace,
    id: String,
    listing: Listing,
}

impl HubModel {
    /// Lists a model, at its main branch unless a revision is given.
    ///
    /// # Errors
    /// When the hub refuses, can't be reached, or answers wrongly.
    pub fn new(hub: HuggingFace, id: &str, revision: Option<&str>) -> Result<Self> {
        Ok(Self { listing: hub.list_repository(KIND, id, revision)?, hub, id: id.to_owned() })
    }

    /// Its files, sorted by their paths.
    pub fn files(&self) -> &[Remote] {
        &self.listing.files
    }

    /// Where the cache has a file whole, if it does.
    pub fn cached(&self, file: &Remote) -> Option<PathBuf> {
        let (_, path) = self.hub.locate(KIND, &self.id, &self.listing, file).ok()?;
        if path.metadata().ok()?.len() == file.size { Some(path) } else { None }
    }

    /// Puts a file in the cache.
    ///
    /// # Errors
    /// When it can't be downloaded or written.
    pub fn download(&self, file: &Remote) -> Result<PathBuf> {
        self.hub.fetch(KIND, &self.id, &self.listing, file)
    }

    /// Some bytes of a file.
    ///
    /// # Errors
    /// When they can't be downloaded.
    pub fn read(&self, file: &Remote, part: Range<u64>) -> Result<Vec<u8>> {
        if self.hub.is_offline {
            return Err(cache::offline(&file.path));
        }
        let (url, _) = self.hub.locate(KIND, &self.id, &self.listing, file)?;
        self.hub.client.part(&url, &part)
    }
}
