//! Which files may be a project's inputs or outputs. The hook finds them in a note, and so starts no program of ours
//! for a commit that has none.

use std::path::{Path, PathBuf};

use anyhow::Result;
use opsheet_base::git::literal;
use opsheet_base::{generated, paths};

use super::Place;
use crate::project::Project;

/// The note, among git's own files. Its first line is the digest of the [`DEFINING`] files, and the others are pathspecs.
pub(super) const NOTE: &str = "opsheet-watched";
/// The files that decide which others count.
pub(super) const DEFINING: [&str; 2] = ["*.toml", ".gitmodules"];

pub(super) struct Watched {
    /// The pathspecs of what the check reads.
    pub(super) read: Vec<String>,
    /// The submodules, of which git stages only the commit.
    submodules: Vec<String>,
}

/// Works the files out from the staged configuration, and writes the note.
pub(super) fn note(place: &Place) -> Result<Watched> {
    let (staged, scratch) = (place.repository.staged()?, paths::scratch()?);
    let (defining, top) = (DEFINING.map(str::to_owned), paths::real(scratch.path()));
    staged.copy(&defining, &top)?;
    let from_top = |path: &Path| paths::relative(path, &top);
    // What can't be read here is for the check to report.
    let (endings, named) = Project::at(top.join(&place.folder))
        .and_then(|project| inputs(&project))
        .unwrap_or_else(|_| (Vec::new(), vec![top.clone()]));
    let mut read: Vec<_> = DEFINING.iter().chain(&endings).map(|&spec| spec.to_owned()).collect();
    // A path may lead through a link, and then that counts, and what it leads to.
    let links =
        named.iter().flat_map(|path| path.ancestors()).filter(|above| above.is_symlink()).map(from_top);
    for name in named.iter().flat_map(|path| [from_top(path), from_top(&paths::real(path))]).chain(links) {
        let name = if name.contains(char::is_control) { "" } else { &name };
        read.extend((!Path::new(name).starts_with("..")).then(|| literal(name)));
    }
    read.sort();
    read.dedup();
    let submodules = staged.submodules()?.iter().map(|name| literal(&name.to_string_lossy())).collect();
    let watched = Watched { read, submodules };
    let text = format!("{}\n{}\n", staged.digest(&defining)?, watched.all().join("\n"));
    let file = place.repository.own_path(&format!("opsheet/{}", place.name(NOTE)))?;
    if std::fs::read_to_string(&file).ok().as_ref() != Some(&text) {
        generated::replace(&file, &text)?;
    }
    Ok(watched)
}

impl Watched {
    pub(super) fn all(&self) -> Vec<String> {
        [&self.read[..], &self.submodules].concat()
    }
}

/// Patterns for kinds of file, and single files and folders. Source counts wherever it is, since `#[path]`, an import
/// or a dependency may lead anywhere.
fn inputs(project: &Project) -> opsheet_base::Result<(Vec<&'static str>, Vec<PathBuf>)> {
    const RUST: [&str; 2] = ["*.rs", "*Cargo.lock"];
    let (mut endings, mut named) = (Vec::new(), Vec::new());
    let mut outputs: Vec<_> = project.reference.iter().cloned().collect();
    for config in &project.matrices {
        let (registry, options) = project.registry(config)?;
        endings.extend(if registry.is_python() { &["*.py"][..] } else { &RUST });
        // `include!` and `#[path]` take files of any name.
        named.extend(
            registry
                .source_folder(&options)
                .filter(|_| !registry.is_python())
                .map(|folder| folder.join("src")),
        );
        named.extend(registry.files());
        outputs.extend(config.outputs().into_iter().map(|output| output.path));
    }
    for config in &project.apis {
        endings.extend(RUST);
        // A build script may read anything.
        endings.extend(config.settings().expand.then_some("."));
        named.push(project.path(&config.path).join("src"));
        outputs.push(config.output.clone());
    }
    for config in &project.datasets {
        let registry = opsheet_datasets::registry::Registry::read(&project.path(config.registry()))?;
        let data = registry.datasets.iter().flat_map(|dataset| &*dataset.path).map(|path| before_glob(path));
        named.extend(data.map(|path| registry.resolve(path)));
        // The files beside a tokenizer count too.
        let tokenizer = registry.resolve(&registry.settings.tokenizer);
        let is_file = tokenizer.extension().is_some_and(|extension| extension == "json");
        named.push(if is_file { paths::folder(&tokenizer).to_owned() } else { tokenizer });
        named.extend(registry.settings.chat_template.iter().map(|file| registry.resolve(file)));
        named.extend([registry.lock_path(), registry.path]);
        outputs.extend(config.outputs().into_iter().map(|output| output.path));
    }
    named.extend(outputs.iter().map(|path| project.path(path)));
    Ok((endings, named))
}

/// The folder in which a glob looks, or a plain path as it is.
fn before_glob(path: &str) -> &str {
    path.find(['*', '?', '[']).map_or(path, |at| &path[..path[..at].rfind('/').unwrap_or(0)])
}
