//! Reading datasets from where ms-swift or LLaMA-Factory declares them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use opsheet_base::toml_file::{Spanned, TomlFile};
use opsheet_base::{Error, Result, paths};

use crate::import::{self, Converted};
use crate::registry::{Declared, Framework, Registry};

/// Gives the first argument of each call of a function in a folder's Python modules, with its file and line.
type ReadPython = fn(&Path, &str) -> Result<Vec<(serde_json::Value, PathBuf, usize)>>;

impl Registry {
    /// Reads a registry file that may have a `[[framework]]`.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_with(path: &Path, read_python: ReadPython) -> Result<Self> {
        let file = TomlFile::read(path)?;
        Self::with_frameworks(&file, |entry, left_out| read(&file, entry, read_python, left_out))
    }
}

fn read(
    registry: &TomlFile,
    entry: &Spanned<Framework>,
    read_python: ReadPython,
    left_out: &mut Vec<Error>,
) -> Result<Vec<Declared>> {
    let found = convert_all(entry.get_ref(), paths::folder(registry.path()), read_python)?;
    if found.is_empty() {
        let error = registry.error(entry, "this `[[framework]]` finds no dataset");
        return Err(error.help("check `json` and `python`"));
    }

    let mut declared = Vec::new();
    let mut names = HashSet::new();
    for (Converted { name, dataset, .. }, file, line) in found {
        match dataset {
            Ok(mut dataset) => {
                // In ms-swift, two datasets may share one id and differ in the other.
                if !names.insert(name.clone()) {
                    dataset.name = Some(format!("{name} ({})", dataset.hf.as_deref().unwrap_or("-")));
                }
                declared.push(Declared { dataset, file, line });
            }
            Err(cause) => {
                left_out.push(Error::new(format_args!("`{name}` is left out: {cause}")).in_file(file));
            }
        }
    }
    Ok(declared)
}

/// The datasets of the JSON file and then those of the Python modules, each with its file and line.
fn convert_all(
    framework: &Framework,
    base: &Path,
    read_python: ReadPython,
) -> Result<Vec<(Converted, PathBuf, usize)>> {
    let mut found = Vec::new();
    if let Some(json) = &framework.json {
        let file = paths::clean(&base.join(json));
        for converted in import::of_json(&file, base)? {
            found.push((converted, file.clone(), 1));
        }
    }

    if let Some(folder) = &framework.python {
        for (call, file, line) in read_python(&paths::clean(&base.join(folder)), "register_dataset")? {
            let converted = import::of_call(call, &file, base).map_err(|error| error.at(&file, line))?;
            found.push((converted, file, line));
        }
    }
    Ok(found)
}
