//! Getting tokenizers, datasets and models from Hugging Face and ModelScope.
//!
//! The client is opsheet's own. hf-hub 1.0.0 doesn't know ModelScope, resume a download, check its content, give up on a
//! silent connection or honour `HF_HUB_OFFLINE`, and it would add 98 crates.

mod cache;
mod download;
mod http;
mod hugging_face;
mod model;
mod modelscope;
mod proxy;
mod select;

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use opsheet_base::paths::user_cache;
use opsheet_base::{Error, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use http::Client;
pub use hugging_face::HuggingFace;
pub use model::HubModel;
pub use modelscope::ModelScope;
pub use select::{FileRequest, Reading, Selection, in_parquet_copy, matching, select};

/// A function that is called with each wait and download as it happens.
pub type OnEvent = fn(Event<'_>);

/// Something to show to a user who is waiting.
#[derive(Clone, Copy)]
pub enum Event<'e> {
    /// A line of text.
    Line(&'e str),
    /// How far a download has got.
    Progress {
        /// The bytes that are there.
        done: u64,
        /// The file's size.
        size: u64,
    },
    /// The download has ended or failed.
    End,
}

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
    /// A hash that changes whenever its content does. It is empty if the hub gives none.
    pub hash: String,
    /// Whether a download can be checked against that.
    #[serde(default)]
    pub is_hash_of_content: bool,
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
    trimmed(&env::var(name).ok()?)
}

/// A text without the white space around it, unless nothing else is left.
fn trimmed(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(text.to_owned()) }
}

/// The path in the first of some variables that is set. As in the hubs' clients, `~` and `$NAME` in it are expanded.
fn path_variable(names: &[&str]) -> Option<PathBuf> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^~(/|$)|\$\{?((?-u:\w)+)\}?").expect("the pattern is valid"));
    let expand = |found: &regex::Captures<'_>| {
        let value = match found.get(2) {
            Some(name) => env::var(name.as_str()).ok(),
            None => env::home_dir().map(|home| format!("{}/", home.display())),
        };
        value.unwrap_or_else(|| found[0].to_owned())
    };

    let written = names.iter().copied().find_map(variable)?;
    Some(REFERENCE.replace_all(&written, expand).as_ref().into())
}

fn is_offline() -> bool {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().any(is_on)
}

/// Whether a variable is switched on, by the rule of `huggingface_hub`.
fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}
