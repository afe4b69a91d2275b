//! Deciding whether a missing input was removed from the repository, or was never meant to be in it.

use std::path::{Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::{Result, files, paths};

use crate::local::{FileFilter, expand};
use crate::names::TOKENIZER;
use crate::registry::{Dataset, History, Registry};

/// Files that a registry names, and that aren't there.
struct MissingFiles {
    /// The absolute paths at or below which they would be.
    places: Vec<PathBuf>,
    /// Which of the files there are meant. Without a filter, all of them are.
    filter: Option<FileFilter>,
}

impl Registry {
    /// The first of a dataset's paths whose files are gone, though git had them when the figure with this digest was
    /// measured, or since.
    pub(crate) fn removed_path(&self, dataset: &Dataset, digest: &str) -> Result<Option<String>> {
        let history = self.history.get_or_init(|| self.read_history()).as_ref().map_err(Clone::clone)?;
        let Some(repository) = &history.repository else { return Ok(None) };

        for written in dataset.path.iter() {
            if let Some(missing) = MissingFiles::of(paths::folder(&self.path), written)?
                && missing.lacks_any(&history.former_files)
                && self.was_removed(repository, &missing, digest)?
            {
                return Ok(Some(written.clone()));
            }
        }
        Ok(None)
    }

    /// Whether the tokenizer with this digest was in the repository. Otherwise its name may be one on a hub.
    pub(crate) fn is_tokenizer_removed(&self, digest: &str) -> Result<bool> {
        let Ok(repository) = Repository::around(paths::folder(&self.path)) else { return Ok(false) };
        let path = files::real(&self.resolve(&self.settings.tokenizer));
        let place = if paths::has_extension(&path, "json") { path } else { path.join(TOKENIZER) };
        self.was_removed(&repository, &MissingFiles { places: vec![place], filter: None }, digest)
    }

    fn was_removed(&self, repository: &Repository, missing: &MissingFiles, digest: &str) -> Result<bool> {
        let Some(measured) = repository.commit_that_added(digest, &files::real(&self.lock_path())) else {
            return Ok(false);
        };
        Ok(missing.lacks_any(&repository.former_files(&missing.places, Some(&measured))?))
    }

    fn read_history(&self) -> Result<History> {
        let base = paths::folder(&self.path);
        let Ok(repository) = Repository::around(base) else { return Ok(History::default()) };

        // A path that can't be read is reported with its own dataset.
        let all_written = self.datasets.iter().flat_map(|dataset| dataset.path.iter());
        let all_missing = all_written.filter_map(|written| MissingFiles::of(base, written).ok()?);
        let places: Vec<_> = all_missing.flat_map(|missing| missing.places).collect();
        Ok(History { former_files: repository.former_files(&places, None)?, repository: Some(repository) })
    }
}

impl MissingFiles {
    fn of(base: &Path, written: &str) -> Result<Option<Self>> {
        let found = expand(base, Path::new(written))?;
        if found.is_empty() {
            let filter = FileFilter::new(base, Path::new(written))?;
            return Ok(Some(Self { places: vec![files::real(&filter.top)], filter: Some(filter) }));
        }

        let dangling_links = found.iter().filter(|path| !files::exists(path));
        let places: Vec<_> = dangling_links.map(|link| files::real(link)).collect();
        if places.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { places, filter: None }))
    }

    /// Whether any of the files that git once had is one of these, and no longer exists.
    fn lacks_any(&self, former_files: &[PathBuf]) -> bool {
        former_files.iter().any(|file| self.includes(file) && !files::exists(file))
    }

    fn includes(&self, file: &Path) -> bool {
        self.places.iter().any(|place| {
            let passes = |filter: &FileFilter| filter.includes(&paths::relative(file, place));
            file == place || file.starts_with(place) && self.filter.as_ref().is_none_or(passes)
        })
    }
}
