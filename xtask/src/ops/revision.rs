//! A matrix as it was at a git revision, in a published version or in another folder. The work tree isn't touched.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use opsheet_base::git::Repository;
use opsheet_base::paths;
use opsheet_ops::{Matrix, Options, Registry, Source};

use super::{Args, first_of};
use crate::project::Project;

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
    let is_published = |word: &str| {
        is_version(word) && (word.contains('@') || args.recipe.is_some() && args.source.is_none())
    };
    let commit =
        Repository::around(&folder).and_then(|repository| Ok((repository.commit(word)?, repository)));
    match commit {
        Ok((commit, repository)) if !is_published(word) => {
            let scratch = tempfile::Builder::new()
                .prefix("opsheet-")
                .tempdir()
                .context("can't make a temporary folder")?;
            let top = paths::real(scratch.path()).join(&commit.id[..7]);
            let _checkout = repository.check_out(Some(&commit.id), &top)?;
            let then = |path: &Path| {
                paths::real(path)
                    .strip_prefix(&repository.top)
                    .map_or_else(|_| path.to_owned(), |inside| top.join(inside))
            };
            let read = at(args, registry, options, &top, &then)
                .and_then(|(registry, options)| Ok(registry.matrix(&options)?));
            read.map_err(|error| {
                anyhow::anyhow!(format!("{error:#}").replace(&format!("{}/", top.display()), ""))
            })
            .with_context(|| format!("at `{}`", opsheet_base::text::printable(word)))
        }
        Err(error) if !is_version(word) && !Path::new(word).is_dir() => Err(error.into()),
        _ => {
            options.source = Some(if is_version(word) && !word.contains('@') && !Path::new(word).is_dir() {
                registry.release(word)?
            } else {
                Source::new(word)
            });
            Ok(registry.matrix(&options)?)
        }
    }
}

/// `1.2.3` or `name@1.2.3`.
fn is_version(word: &str) -> bool {
    let version = word.split_once('@').map_or(word, |(_, version)| version);
    version.starts_with(|c: char| c.is_ascii_digit()) && (version.contains('.') || word.contains('@'))
}

/// The registry and its source in a checkout. One that the revision doesn't have yet is the present one.
fn at(
    args: &Args,
    registry: Registry,
    mut options: Options,
    top: &Path,
    then: &dyn Fn(&Path) -> PathBuf,
) -> Result<(Registry, Options)> {
    let is_inside = |path: &Path| paths::real(path).starts_with(top);
    let supply = |file: &Path| -> Result<()> {
        let old = then(file);
        if file.is_file() && old.symlink_metadata().is_err() {
            ensure!(
                is_inside(&old),
                "the way to {} is a link that leads out of the revision",
                file.display()
            );
            fs::create_dir_all(paths::folder(&old))
                .and_then(|()| fs::copy(file, &old))
                .context("can't copy the registry to a work tree")?;
        }
        Ok(())
    };
    let source = options.source.take().map(|source| {
        if let Source::Folder(folder) = source { Source::Folder(then(&folder)) } else { source }
    });
    let (registry, mut options) = match (&args.registry, &args.recipe, Project::find()) {
        (_, Some(_), _) => (registry, options),
        (Some(file), ..) => supply(file).and_then(|()| Ok((Registry::read(then(file))?, options)))?,
        (.., project) => {
            let project = project?.ok_or_else(Project::missing)?;
            project.matrix_files().iter().try_for_each(|file| supply(file))?;
            first_of(&Project::open(then(&project.root))?)?
        }
    };
    options.source = source.or(options.source);
    // An absolute path or a link may lead back to the source as it stands.
    if let Some(folder) = registry.source_folder(&options).filter(|folder| !is_inside(folder)) {
        let old = then(&folder);
        ensure!(is_inside(&old), "the source is outside the repository; give its checkout with `--source`");
        options.source = Some(Source::Folder(old));
    }
    Ok((registry, options))
}
