//! Getting tokenizers, datasets and models from Hugging Face and ModelScope.

mod cache;
mod http;
mod hugging_face;
mod model;
mod modelscope;
mod select;

use std::env;
use std::path::PathBuf;

use opsheet_base::paths::user_cache;
use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize};

use http::Client;
pub use hugging_face::HuggingFace;
pub use model::HubModel;
pub use modelscope::ModelScope;
pub use select::{matching, select};

/// Told of waits and downloads as they happen.
pub type Tell = fn(&str);

/// A dataset's files at one revision.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listing {
    /// The commit, or where the hub has none a digest of the files.
    pub commit: String,
    /// The files, sorted.
    pub files: Vec<Remote>,
}

/// A file on a hub.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remote {
    /// Its path in the repository.
    pub path: String,
    /// Its size in bytes.
    pub size: u64,
    /// The hub's hash of its content, or nothing.
    pub hash: String,
}

/// What both hubs do for datasets.
pub trait Hub {
    /// The files of a dataset, at its main branch unless a revision is given.
    ///
    /// # Errors
    /// When the hub refuses, can't be reached, or answers wrongly.
    fn list(&self, id: &str, revision: Option<&str>) -> Result<Listing>;

    /// The place of a listed file in the cache, to which it is downloaded unless it is there.
    ///
    /// # Errors
    /// As for [`list`](Self::list), and when the cache can't be written.
    fn download(&self, id: &str, revision: Option<&str>, listing: &Listing, file: &Remote)
    -> Result<PathBuf>;

    /// The revision at which the hub keeps its own Parquet copy of the main branch.
    fn parquet_revision(&self) -> Option<&'static str> {
        None
    }
}

fn check_id(id: &str) -> Result<()> {
    if opsheet_datasets::names::is_hub_id(id) {
        Ok(())
    } else {
        Err(Error::new(format_args!("`{id}` isn't a hub id, such as `owner/name`")))
    }
}

/// A variable's value, unless it is empty.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// As `huggingface_hub` reads its switches.
fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}
