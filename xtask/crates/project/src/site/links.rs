//! Choosing where a site's links to source lines lead. No file is copied unless the project asks for that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result, files, paths, text};
use opsheet_ops::internal::Analysis;
use opsheet_site::{Link, SourceFile, encode_path};

use crate::Project;

/// What follows a repository's address on each host, to show a line.
const HOSTS: [(&str, &str); 7] = [
    ("bitbucket.org", "src/{commit}/{file}#lines-{line}"),
    ("codeberg.org", "src/commit/{commit}/{file}#L{line}"),
    ("git.sr.ht", "tree/{commit}/item/{file}#L{line}"),
    ("gitee.com", "blob/{commit}/{file}#L{line}"),
    ("github.com", "blob/{commit}/{file}#L{line}"),
    ("gitlab.com", "-/blob/{commit}/{file}#L{line}"),
    ("huggingface.co", "blob/{commit}/{file}#L{line}"),
];

pub(super) struct Links {
    host: Option<Host>,
    copies_source: bool,
    /// The files that would have an address, but for changes that aren't committed.
    uncommitted: BTreeSet<PathBuf>,
}

/// A site that shows the project's repository.
struct Host {
    /// The address, with `{file}` and `{line}` still in it.
    address: String,
    /// The folder from which it names files.
    top: PathBuf,
    /// If the address names a commit, the files that are the same in the work tree.
    committed: Option<BTreeSet<PathBuf>>,
}

impl Links {
    pub(super) fn new(project: &Project) -> Result<Self> {
        let config = &project.config.site;
        let repository = Repository::around(&project.root);
        let host = if let Some(address) = &config.source_url {
            if !(address.starts_with("https://") || address.starts_with("http://"))
                || !address.contains("{file}")
            {
                return Err(Error::new("`source_url` must start with `https://`, and hold `{file}`")
                    .in_file(project.config_file())
                    .help("end it in `/blob/{commit}/{file}#L{line}`"));
            }
            Some(Host::new(address, repository, project)?)
        } else {
            Host::of_remote(repository, project)
        };
        Ok(Self { host, copies_source: config.copy_source, uncommitted: BTreeSet::new() })
    }

    /// The source files that a matrix refers to, with their links. A built-in recipe isn't a file, and is left out.
    pub(super) fn of(&mut self, analysis: &Analysis) -> BTreeMap<String, SourceFile> {
        let matrix = &analysis.matrix;
        let mut names: BTreeSet<_> = matrix.shared.iter().map(|shared| &shared.message.file).collect();
        for operator in &matrix.operators {
            names.extend(&operator.file);
            names.extend(
                operator.limitations.iter().chain(&operator.other_messages).map(|message| &message.file),
            );
        }

        let mut source_files = BTreeMap::new();
        for name in names {
            let path = analysis.base.join(name);
            if path.is_file() {
                let file = SourceFile {
                    name: paths::portable(&path, &analysis.base),
                    link: self.link(&files::real(&path)),
                };
                source_files.insert(name.clone(), file);
            }
        }
        source_files
    }

    fn link(&mut self, path: &Path) -> Link {
        if let Some(host) = &self.host
            && let Some(name) = host.name_of(path)
        {
            if host.committed.as_ref().is_none_or(|committed| committed.contains(Path::new(&name))) {
                return Link::Host(host.address.replace("{file}", &encode_path(&name)));
            }
            self.uncommitted.insert(path.to_owned());
        }
        if self.copies_source { text::read_source(path).map_or(Link::None, Link::Copy) } else { Link::None }
    }

    /// Says which files lack their links, and why.
    pub(super) fn notes(&self) -> Vec<Diagnostic> {
        let Some(first) = self.uncommitted.first() else { return Vec::new() };

        let files = count(self.uncommitted.len(), "file");
        let cause = format!(
            "the host isn't linked to for {files} with uncommitted changes, such as `{}`",
            paths::shown(first).display()
        );
        vec![Diagnostic::note(cause).help("build the site from a clean work tree")]
    }
}

impl Host {
    /// The host of the repository's remote, if it is a known one.
    fn of_remote(repository: Result<Repository>, project: &Project) -> Option<Self> {
        let url = repository.as_ref().ok()?.remote_url()?;
        Self::new(&address_of(&url)?, repository, project).ok()
    }

    fn new(address: &str, repository: Result<Repository>, project: &Project) -> Result<Self> {
        if !address.contains("{commit}") {
            let top = repository.map_or_else(|_| files::real(&project.root), |repository| repository.top);
            return Ok(Self { address: address.to_owned(), top, committed: None });
        }

        let repository = repository?;
        let address = address.replace("{commit}", &repository.commit("HEAD")?.id);
        let mut committed = BTreeSet::from_iter(repository.tracked()?);
        for changed in repository.changes()? {
            committed.remove(&changed);
        }
        Ok(Self { address, top: repository.top, committed: Some(committed) })
    }

    /// A file's path in the repository. A submodule's files and downloads aren't at its address.
    fn name_of(&self, path: &Path) -> Option<String> {
        let nearest_top =
            path.ancestors().find(|&ancestor| ancestor == self.top || ancestor.join(".git").exists())?;
        if nearest_top != self.top || files::external_folder(path).is_some() {
            return None;
        }
        Some(paths::relative(path, &self.top))
    }
}

/// The address of lines in the repository at a remote's URL, if its host is known. A user name or token in it is dropped.
fn address_of(remote: &str) -> Option<String> {
    let (authority, path) = match remote.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => remote.split_once(':')?,
    };

    let host = authority.rsplit('@').next()?.split(':').next()?.to_lowercase();
    let host =
        ["www.", "ssh.", "altssh."].iter().find_map(|prefix| host.strip_prefix(prefix)).unwrap_or(&host);
    let (host, line) = HOSTS.iter().find(|(known, _)| *known == host)?;

    let path = path.split(['?', '#']).next()?.trim_matches('/');
    Some(format!("https://{host}/{}/{line}", path.strip_suffix(".git").unwrap_or(path)))
}

#[cfg(test)]
mod tests {
    use super::address_of;

    #[test]
    fn a_known_host_gives_an_address_without_credentials() {
        let github = Some("https://github.com/me/rt/blob/{commit}/{file}#L{line}");
        let cases = [
            ("git@github.com:me/rt.git", github),
            ("https://x-access-token:secret@github.com/me/rt", github),
            ("ssh://git@ssh.github.com:443/me/rt.git/", github),
            ("https://gitlab.com/a/b/c.git", Some("https://gitlab.com/a/b/c/-/blob/{commit}/{file}#L{line}")),
            ("https://github.com.example.com/me/rt", None),
            ("git@git.example.com:me/rt.git", None),
            ("/srv/git/rt.git", None),
        ];
        for (remote, address) in cases {
            assert_eq!(address_of(remote).as_deref(), address, "{remote}");
        }
    }
}
