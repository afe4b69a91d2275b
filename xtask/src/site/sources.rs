//! Links to lines of source: on a code host if the project names one, and else in pages that copy the files.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use opsheet_base::git::Repository;
use opsheet_base::html::{Content, text};
use opsheet_base::{Error, Result, paths};

use super::frame::Site;
use crate::project::Project;

/// Of the copies, within the site.
pub(super) const FOLDER: &str = "source";

pub(super) struct Sources {
    /// The address with `{file}` and `{line}` still in it, and the folder from which it names files.
    host: Option<(String, PathBuf)>,
    /// Each file's page, unless it can't be read.
    copies: BTreeMap<PathBuf, Option<(String, Content)>>,
}

impl Sources {
    pub(super) fn new(project: &Project) -> Result<Self> {
        let host = |url: &String| {
            if !(url.starts_with("https://") || url.starts_with("http://")) || !url.contains("{file}") {
                let error = Error::new("`source_url` must start with `https://`, and hold `{file}`");
                return Err(error
                    .in_file(project.config_file())
                    .help("end it in `/blob/{commit}/{file}#L{line}`"));
            }
            let repository = Repository::around(&project.root);
            let commit = url.contains("{commit}").then(|| repository.clone()?.commit("HEAD")).transpose()?;
            let top = repository.map_or_else(|_| paths::real(&project.root), |repository| repository.top);
            Ok((url.replace("{commit}", commit.as_ref().map_or("", |commit| &commit.id)), top))
        };
        Ok(Self { host: project.site.source_url.as_ref().map(host).transpose()?, copies: BTreeMap::new() })
    }

    /// The address of a line, ready for an attribute. A built-in recipe has none.
    pub(super) fn link(&mut self, base: &Path, file: &str, line: usize) -> Option<String> {
        let path = Some(paths::real(&base.join(file))).filter(|path| path.is_file())?;
        // A submodule's files aren't at the repository's address.
        let is_within = |top: &Path| {
            path.ancestors().find(|&above| above == top || above.join(".git").exists()) == Some(top)
        };
        if let Some((url, top)) = self.host.as_ref().filter(|(_, top)| is_within(top)) {
            let file = encoded(&paths::relative(&path, top));
            return Some(text(&url.replace("{line}", &line.to_string()).replace("{file}", &file)));
        }
        let number = self.copies.len() + 1;
        let (page, _) =
            self.copies.entry(path).or_insert_with_key(|path| copy(path, file, number)).as_ref()?;
        Some(format!("{page}#L{line}"))
    }

    /// Each copy's name and text.
    pub(super) fn files(&self, site: &Site<'_>) -> Vec<(String, String)> {
        self.copies
            .values()
            .flatten()
            .map(|(page, content)| (page.clone(), site.frame(page, content)))
            .collect()
    }
}

fn copy(path: &Path, name: &str, number: usize) -> Option<(String, Content)> {
    let mut body =
        format!("<header><h1 class=\"name\">{}</h1></header>\n<main><ol class=\"source\">\n", text(name));
    for (line, number) in opsheet_base::text::read(path).ok()?.lines().zip(1..) {
        let parts: Vec<_> = line.split('\t').map(text).collect();
        let _ = writeln!(body, "<li id=\"L{number}\">{}</li>", parts.join("\t"));
    }
    let short = name
        .rsplit('/')
        .next()
        .unwrap_or(name)
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c));
    let page = format!("{FOLDER}/{number}-{}.html", short.take(64).collect::<String>());
    Some((page, Content { title: name.to_owned(), body: body + "</ol></main>\n", ..Content::default() }))
}

/// Text for a path or a fragment of an address.
pub(super) fn encoded(text: &str) -> String {
    text.bytes().fold(String::new(), |mut encoded, byte| {
        let _ = match byte {
            _ if byte.is_ascii_alphanumeric() || b"/-._:".contains(&byte) => {
                write!(encoded, "{}", char::from(byte))
            }
            _ => write!(encoded, "%{byte:02X}"),
        };
        encoded
    })
}
