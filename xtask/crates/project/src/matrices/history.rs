//! Matrices as they were at a revision, in a published version or in another folder, and what differs between two states.

use std::path::{Path, PathBuf};

use opsheet_base::diagnostic::Kind;
use opsheet_base::{Diagnostic, Result, paths};
use opsheet_ops::internal::Difference;
use opsheet_ops::{Matrix, Registry, Source};

use super::{Named, Runtime, Selection, one_source_for_several};
use crate::word::{self, Meaning, meanings};
use crate::{Project, Revision};

/// What differs in each matrix.
pub struct Differences {
    /// One for each matrix that either state has.
    pub matrices: Vec<Named<Difference>>,
    /// The matrices that couldn't be read at a revision.
    pub warnings: Vec<Diagnostic>,
}

/// Where the old or the new matrices of a comparison come from.
enum State {
    Present,
    Source(Source),
    Version(String),
    Revision(Revision),
}

impl Selection {
    /// Compares the chosen matrices in two states. Without a word for the new one, that is the source as it is now.
    ///
    /// # Errors
    /// When a word names nothing, or a state can't be read.
    pub fn differences(&self, old: &Path, new: Option<&Path>) -> Result<Differences> {
        let old = self.state(Some(old))?;
        let new = self.state(new)?;

        let mut warnings = Vec::new();
        let old = self.read_state(&old, &mut warnings)?;
        let new = self.read_state(&new, &mut warnings)?;
        Ok(Differences { matrices: differences(&old, &new), warnings })
    }

    /// Whether reading the state that a word names needs Python's parser.
    pub fn needs_more_than_rust(&self, word: Option<&Path>) -> bool {
        let is_needed =
            || self.runtimes().is_ok_and(|runtimes| runtimes.iter().any(Runtime::needs_more_than_rust));
        match self.state(word) {
            Ok(State::Revision(revision)) => {
                is_needed() || revision.read(|| Ok(is_needed())).unwrap_or(false)
            }
            _ => is_needed(),
        }
    }

    fn state(&self, word: Option<&Path>) -> Result<State> {
        let Some(word) = word else { return Ok(State::Present) };
        let repository = self.repository_folder();
        let here = Path::new(".");

        // A recipe's releases needn't be this repository's tags.
        let is_about_releases = self.recipe.is_some() && self.source.is_none();
        let is_version = meanings(word, here, None).any(|meaning| matches!(meaning, Meaning::Version(_)));
        let searched = if is_about_releases && is_version { None } else { Some(repository.as_path()) };

        let state = meanings(word, here, searched).find_map(|meaning| match meaning {
            Meaning::Folder(folder) => Some(State::Source(Source::Folder(folder))),
            Meaning::Published(published) => Some(State::Source(Source::Published(published.to_string()))),
            Meaning::Revision(revision) => Some(State::Revision(revision)),
            Meaning::Version(version) => Some(State::Version(version)),
            Meaning::Recipe { .. } | Meaning::File(_) => None,
        });
        state.ok_or_else(|| word::unknown(word, "folder or published version", &repository))
    }

    /// A folder in the repository whose revisions are meant.
    fn repository_folder(&self) -> PathBuf {
        match (&self.source, &self.registry) {
            (Some(source), _) if source.is_dir() => source.clone(),
            (_, Some(registry)) => paths::folder(registry).to_owned(),
            _ => ".".into(),
        }
    }

    fn read_state(&self, state: &State, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Named<Matrix>>> {
        let runtimes = self.runtimes()?;
        if let State::Source(source) = state
            && runtimes.len() > 1
        {
            return self.read_checkout(source)?.ok_or_else(|| one_source_for_several(&runtimes));
        }

        let read = |runtimes: Vec<Runtime>| {
            runtimes.into_iter().map(|runtime| self.read_in(runtime, state)).collect()
        };
        let State::Revision(revision) = state else { return read(runtimes) };
        if self.registry.is_none() && self.recipe.is_none() {
            return project_matrices(&Project::require()?, revision, self, warnings);
        }

        for runtime in &runtimes {
            supply(revision, &runtime.registry);
        }
        revision.read(|| read(self.runtimes()?))
    }

    /// Reads the matrices of another checkout of the project. Returns `None` if the source isn't one.
    fn read_checkout(&self, source: &Source) -> Result<Option<Vec<Named<Matrix>>>> {
        let Source::Folder(folder) = source else { return Ok(None) };
        let mut matrices = Vec::new();
        for mut runtime in Project::at(folder.clone())?.runtimes()? {
            self.apply(&mut runtime);
            matrices.push(runtime.read()?);
        }
        Ok(if matrices.is_empty() { None } else { Some(matrices) })
    }

    fn read_in(&self, mut runtime: Runtime, state: &State) -> Result<Named<Matrix>> {
        match state {
            State::Source(source) => runtime.options.source = Some(source.clone()),
            State::Version(version) => runtime.options.source = Some(runtime.registry.release(version)?),
            // A recipe would read its own release, and not the checkout around.
            State::Present | State::Revision(_) if self.recipe.is_some() && self.source.is_none() => {
                runtime.options.source = Some(Source::Folder(".".into()));
            }
            State::Present | State::Revision(_) => {}
        }
        runtime.read()
    }
}

/// A project's matrices at a revision. Operators may be older than their registry, so today's registries are tried for
/// the matrices that it didn't have yet.
pub(crate) fn project_matrices(
    present: &Project,
    revision: &Revision,
    selection: &Selection,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Named<Matrix>>> {
    let read = |mut runtime: Runtime| {
        selection.apply(&mut runtime);
        runtime.read()
    };

    let mut matrices: Vec<_> =
        revision.read(|| Project::at(present.root.clone())?.runtimes()?.into_iter().map(read).collect())?;

    // If the revision has as many matrices as the work tree, a different name only means that a registry has moved.
    if matrices.len() >= present.config.ops.len() {
        return Ok(matrices);
    }

    for config in &*present.config.ops {
        if matrices.iter().any(|matrix| matrix.name == config.name()) {
            continue;
        }
        supply(revision, &present.runtime(config)?.registry);
        match revision.read(|| read(present.runtime(config)?)) {
            Ok(matrix) => matrices.push(matrix),
            Err(error) if error.kind() == Kind::Unavailable => return Err(error),
            Err(error) => {
                let context = format!(
                    "all operators count as new, since there was no {} and today's doesn't fit",
                    config.name()
                );
                warnings.push(error.at_most_warning().context(context));
            }
        }
    }
    Ok(matrices)
}

/// Lets a revision see the work tree's files of a registry, where it lacks them.
fn supply(revision: &Revision, registry: &Registry) {
    for file in registry.with_dependencies().iter().flat_map(Registry::files) {
        revision.supply(&file);
    }
}

/// Pairs the matrices of two states by name, and compares them. If both states have as many left over, their
/// registries have moved, and they are paired in order.
pub(crate) fn differences(old: &[Named<Matrix>], new: &[Named<Matrix>]) -> Vec<Named<Difference>> {
    let mut unpaired: Vec<_> = old.iter().map(Some).collect();
    let mut partners = Vec::new();
    for matrix in new {
        let same_name = unpaired.iter_mut().find(|slot| slot.is_some_and(|old| old.name == matrix.name));
        partners.push(same_name.and_then(Option::take));
    }

    if old.len() == new.len() {
        for partner in partners.iter_mut().filter(|partner| partner.is_none()) {
            *partner = unpaired.iter_mut().find_map(Option::take);
        }
    }

    let mut results = Vec::new();
    for (matrix, partner) in new.iter().zip(partners) {
        let value = Difference::new(partner.map(|old| &old.value), Some(&matrix.value));
        results.push(Named { name: matrix.name.clone(), value });
    }

    for removed in unpaired.into_iter().flatten() {
        results
            .push(Named { name: removed.name.clone(), value: Difference::new(Some(&removed.value), None) });
    }
    results
}
