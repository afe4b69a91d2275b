//! The search for models below a folder.

use std::path::{Path, PathBuf};

use opsheet_base::Error;
use walkdir::DirEntry;

use crate::folder::{CONFIGS, is_weights};
use crate::model::{Format, extension};
use crate::store::{unlisted, walk};

/// A path below a folder that may be a model.
#[derive(Debug)]
pub struct SearchResult {
    /// The path, which starts with the folder that was searched.
    pub path: PathBuf,
    /// Whether it is named like a model. Otherwise it is only of interest if its content is one.
    pub has_model_name: bool,
    /// Why it can't be searched, if it is a folder.
    pub error: Option<Error>,
}

/// Each file, and each folder with a configuration, in order. Hidden entries and links to folders are left out.
pub fn search(folder: &Path) -> impl Iterator<Item = SearchResult> + use<> {
    walk(folder, usize::MAX).filter_map(|entry| match entry {
        Ok(entry) if entry.path().is_dir() && !is_model_folder(&entry) => None,
        Ok(entry) => {
            let path = entry.into_path();
            let extension = extension(&path);
            let has_model_name = path.is_dir()
                || is_weights(&path)
                || extension == "pkl"
                || Format::claimed_by(&extension).is_some();
            Some(SearchResult { path, has_model_name, error: None })
        }
        Err(error) => {
            let path = error.path().map(Path::to_owned).unwrap_or_default();
            Some(SearchResult { error: Some(unlisted(&error).in_file(&path)), path, has_model_name: true })
        }
    })
}

/// Many things besides models have a `config.json`, so a model's folder must have weights too.
fn is_model_folder(entry: &DirEntry) -> bool {
    let is_followed = entry.depth() == 0 || !entry.path_is_symlink();
    let is_configured = CONFIGS.iter().any(|name| entry.path().join(name).exists());

    is_followed && is_configured && walk(entry.path(), 2).flatten().any(|inner| is_weights(inner.path()))
}
