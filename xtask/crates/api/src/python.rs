//! A Python package's API: read from its source, or else imported and kept in the files of `namespace_check.py`.

mod compare;
mod diff;
mod files;
mod import;
mod layout;
#[cfg(feature = "python")]
mod listing;
mod parameters;
mod save;

use std::collections::BTreeMap;

use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize};

pub use compare::{Name, Report, compare};
pub(crate) use diff::{difference, kinds};
pub use files::SnapshotFiles;
use import::import;
pub(crate) use layout::read;
pub use layout::{has_package, is_project};
pub use save::{Saved, Unsaved};

/// The submodules that discovery leaves out, besides those that begin with `_`.
const NOT_API: [&str; 4] = ["conftest", "setup", "test", "tests"];

/// Which submodules to look at. The package itself is the empty name.
#[derive(Debug, Clone)]
pub enum Submodules {
    /// These, by their dotted names inside the package.
    Listed(Vec<String>),
    /// The public ones, to this depth.
    Discovered(usize),
}

/// The result of importing a package.
#[derive(Debug, Default)]
pub struct Imported {
    /// Its version and file, as far as it has them.
    pub origin: String,
    /// Each submodule's sorted names, or why it has none.
    pub submodules: BTreeMap<String, Result<Vec<String>, Fault>>,
}

/// Why a submodule has no names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// The package doesn't have it.
    Missing,
    /// Importing it fails with this.
    Error(String),
}

/// Joins a package and a submodule, which may be empty, with a dot.
pub fn dotted(package: &str, submodule: &str) -> String {
    if submodule.is_empty() { package.to_owned() } else { format!("{package}.{submodule}") }
}

/// Checks a module's name, which becomes part of a file's.
///
/// # Errors
/// When it isn't identifiers joined by dots.
pub fn check_name(name: &str) -> Result<()> {
    let is_part = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
    if name.split('.').all(is_part) {
        return Ok(());
    }
    Err(Error::new(format_args!("`{name}` isn't the name of a Python module"))
        .help("give the name that `import` takes, such as `sklearn` or `nn.functional`"))
}
