//! Importing a package, and saving its names as the previous or the new version.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use opsheet_base::Result;
use opsheet_base::generated::Overwrite;
use serde::Serialize;

use super::{Fault, SnapshotFiles, Submodules, dotted, import};

/// The result of saving a package's names.
#[derive(Debug, Default, Serialize)]
pub struct Saved {
    /// The modules that couldn't be saved.
    pub findings: Vec<Unsaved>,
    /// The dotted names of those that were.
    pub saved: Vec<String>,
    /// The submodules that aren't there.
    #[serde(skip)]
    pub missing: Vec<String>,
    /// The package, with its version and place.
    #[serde(skip)]
    pub origin: String,
}

/// A module that has no names to save.
#[derive(Debug, Serialize)]
pub struct Unsaved {
    /// Why it couldn't be imported.
    pub cause: String,
    /// Its dotted name.
    pub path: String,
}

impl SnapshotFiles {
    /// Saves the chosen submodules. The `expected` ones are asked for too, so that one that has vanished is noticed.
    ///
    /// # Errors
    /// When the package can't be imported, or a file can't be written.
    pub fn import_and_save(
        &mut self,
        python: Option<&OsStr>,
        choice: &Submodules,
        expected: &BTreeSet<String>,
        overwrite: Overwrite,
    ) -> Result<Saved> {
        let package = self.package().to_owned();
        let (wanted, depth) = match choice {
            Submodules::Listed(listed) => (listed.clone(), 0),
            Submodules::Discovered(depth) => {
                (expected.union(&self.submodules()).cloned().chain([String::new()]).collect(), *depth)
            }
        };

        let mut imported = match import(python, &package, &wanted, depth) {
            Ok(imported) => imported,
            Err(error) => return self.mark_stale(&wanted).and(Err(error)),
        };
        imported.submodules.retain(|name, _| depth > 0 || wanted.contains(name));
        self.save(&imported, depth, overwrite)?;

        let mut result = Saved {
            origin: format!("{package} {}", imported.origin).trim_end().to_owned(),
            ..Saved::default()
        };
        for (submodule, names) in &imported.submodules {
            let path = dotted(&package, submodule);
            match names {
                Ok(_) => result.saved.push(path),
                Err(Fault::Missing) if depth > 0 && !expected.contains(submodule) => {}
                Err(Fault::Missing) => {
                    result.missing.push(submodule.clone());
                    result.findings.push(Unsaved { path, cause: "isn't there".to_owned() });
                }
                Err(Fault::Error(cause)) => {
                    result.findings.push(Unsaved { path, cause: format!("fails to import: {cause}") });
                }
            }
        }
        Ok(result)
    }
}
