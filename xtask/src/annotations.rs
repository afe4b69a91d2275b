//! Findings as annotations, when the program runs under GitHub Actions.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::Result;
use opsheet_base::paths;

use crate::console;

/// The folder from which annotations name files, if there are to be any.
fn workspace() -> Option<PathBuf> {
    (env::var_os("GITHUB_ACTIONS")? == "true").then(|| {
        // The repository needn't be checked out at the top of `GITHUB_WORKSPACE`.
        crate::project::nearest_with(&[".git"]).unwrap_or_else(|| ".".into())
    })
}

/// Marks a file, or one line of it.
pub(crate) fn error(file: &Path, line: Option<usize>, title: &str, message: &str) -> Result<()> {
    let Some(top) = workspace() else { return Ok(()) };
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let (file, line) = (property(&paths::relative(file, &top)), line.unwrap_or(1));
    console::print(&format!("::error file={file},line={line},title={}::{}\n", property(title), data(message)))
}

/// Lines of a project's text, none of which the runner takes for a command.
pub(crate) fn inert(lines: String) -> String {
    if workspace().is_none() {
        return lines;
    }
    let token = RandomState::new().hash_one(&lines);
    format!("::stop-commands::{token:x}\n{lines}::{token:x}::\n")
}
