//! A matrix as it was at a git revision, in a published version or in another folder. The work tree isn't touched.

use std::path::Path;

use anyhow::{Result, ensure};
use opsheet_base::paths;
use opsheet_ops::{Matrix, Options, Registry, Source};

use super::{Args, first_of};
use crate::project::Project;
use crate::revision::{Past, Revision};

/// Without a word it is the source as it stands.
pub(super) fn matrix(args: &Args, word: Option<&str>) -> Result<Matrix> {
    let (registry, mut options) = args.registry()?;
    // A recipe would read its own release, and not the checkout around.
    if args.recipe.is_some() && options.source.is_none() && word.is_none_or(|word| !is_version(word)) {
        options.source = Some(Source::Folder(".".into()));
    }
    let Some(word) = word else { return Ok(registry.matrix(&options)?) };
    let folder = match &options.source {
        Some(Source::Folder(folder)) => folder.clone(),
        _ => args.registry.as_deref().map_or(Path::new("."), paths::folder).to_owned(),
    };
    let is_published =
        is_version(word) && (word.contains('@') || args.recipe.is_some() && args.source.is_none());
    let is_folder = Path::new(word).is_dir();
    options.source = Some(match Revision::find(&folder, word) {
        Ok(revision) if !is_published => {
            let past = revision.check_out()?;
            return past.explain(
                at(args, registry, options, &past)
                    .and_then(|(registry, options)| Ok(registry.matrix(&options)?)),
            );
        }
        Err(error) if !is_version(word) && !is_folder => return Err(error.into()),
        _ if is_version(word) && !word.contains('@') && !is_folder => registry.release(word)?,
        _ => Source::new(word),
    });
    Ok(registry.matrix(&options)?)
}

/// `1.2.3` or `name@1.2.3`.
fn is_version(word: &str) -> bool {
    let version = word.split_once('@').map_or(word, |(_, version)| version);
    version.starts_with(|c: char| c.is_ascii_digit()) && (version.contains('.') || word.contains('@'))
}

/// The registry and its source in a checkout. One that the revision doesn't have yet is the present one.
fn at(args: &Args, registry: Registry, mut options: Options, past: &Past) -> Result<(Registry, Options)> {
    let source = options.source.take().map(|source| {
        if let Source::Folder(folder) = source { Source::Folder(past.place(&folder)) } else { source }
    });
    let (registry, mut options) = match (&args.registry, &args.recipe) {
        (_, Some(_)) => (registry, options),
        (Some(file), None) => {
            past.supply(file).and_then(|()| Ok((Registry::read(past.place(file))?, options)))?
        }
        (None, None) => {
            let project = Project::require()?;
            project.matrix_files().iter().try_for_each(|file| past.supply(file))?;
            first_of(&Project::open(past.place(&project.root))?)?
        }
    };
    options.source = source.or(options.source);
    // An absolute path or a link may lead back to the source as it stands.
    if let Some(folder) = registry.source_folder(&options).filter(|folder| !past.holds(folder)) {
        let old = past.place(&folder);
        ensure!(past.holds(&old), "the source is outside the repository; give its checkout with `--source`");
        options.source = Some(Source::Folder(old));
    }
    Ok((registry, options))
}
