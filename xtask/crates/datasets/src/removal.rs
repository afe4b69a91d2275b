//! Telling a figure's input that was removed from the repository from one that was never meant to be in it.

use std::path::{Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::{Result, files, paths};

use crate::local::{Choice, expand};
use crate::names::TOKENIZER;
use crate::registry::{Dataset, Registry};

/// Files that a registry names, and that aren't there.
struct Gap {
    /// The absolute paths at or below which they would be.
    places: Vec<PathBuf>,
    /// Which of the files there are meant. Without one, all are.
    choice: Option<Choice>,
}

/// What git says of all of a registry's missing data, since one question can take a walk through the whole history.
#[derive(Debug, Default)]
pub(crate) struct History {
    repository: Option<Repository>,
    former_files: Vec<PathBuf>,
}

impl Registry {
    /// The first of a dataset's paths whose files are gone, though git had them when the figure with this digest was
    /// measured, or since.
    pub(crate) fn removed_path(&self, dataset: &Dataset, digest: &str) -> Result<Option<String>> {
        let history = self.history.get_or_init(|| self.read_history()).as_ref().map_err(Clone::clone)?;
        let Some(repository) = &history.repository else { return Ok(None) };

        for written in dataset.path.iter() {
            if let Some(gap) = Gap::of(paths::folder(&self.path), written)?
                && gap.lacks_any(&history.former_files)
                && self.was_removed(repository, &gap, digest)?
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
        self.was_removed(&repository, &Gap { places: vec![place], choice: None }, digest)
    }

    fn was_removed(&self, repository: &Repository, gap: &Gap, digest: &str) -> Result<bool> {
        let Some(measured) = repository.commit_that_added(digest, &files::real(&self.lock_path())) else {
            return Ok(false);
        };
        Ok(gap.lacks_any(&repository.former_files(&gap.places, Some(&measured))?))
    }

    fn read_history(&self) -> Result<History> {
        let base = paths::folder(&self.path);
        let Ok(repository) = Repository::around(base) else { return Ok(History::default()) };

        // A path that can't be read is reported with its own dataset.
        let all_written = self.datasets.iter().flat_map(|dataset| dataset.path.iter());
        let gaps = all_written.filter_map(|written| Gap::of(base, written).ok()?);
        let places: Vec<_> = gaps.flat_map(|gap| gap.places).collect();
        Ok(History { former_files: repository.former_files(&places, None)?, repository: Some(repository) })
    }
}

impl Gap {
    fn of(base: &Path, written: &str) -> Result<Option<Self>> {
        let found = expand(base, Path::new(written))?;
        if found.is_empty() {
            let choice = Choice::new(base, Path::new(written))?;
            return Ok(Some(Self { places: vec![files::real(&choice.top)], choice: Some(choice) }));
        }

        let dangling_links = found.iter().filter(|path| !files::exists(path));
        let places: Vec<_> = dangling_links.map(|link| files::real(link)).collect();
        Ok((!places.is_empty()).then_some(Self { places, choice: None }))
    }

    fn lacks_any(&self, former_files: &[PathBuf]) -> bool {
        let is_meant = |file: &Path, place: &Path| {
            let is_taken = |choice: &Choice| choice.takes(&paths::relative(file, place));
            file == place || file.starts_with(place) && self.choice.as_ref().is_none_or(is_taken)
        };
        let mut meant =
            former_files.iter().filter(|file| self.places.iter().any(|place| is_meant(file, place)));
        meant.any(|file| !files::exists(file))
    }
}
