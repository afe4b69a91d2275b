//! Datasets that ms-swift or LLaMA-Factory declares, read from where it does.

use std::collections::HashSet;

use opsheet_base::toml_file::{Spanned, TomlFile};
use opsheet_base::{Error, Result, paths};

use super::schema::Framework;
use super::{Declared, ReadPython};
use crate::import::{self, Converted};

pub(super) fn read(
    registry: &TomlFile,
    entry: &Spanned<Framework>,
    python: ReadPython,
    left_out: &mut Vec<Error>,
) -> Result<Vec<Declared>> {
    let base = paths::folder(registry.path());
    let Framework { json, python: folder } = entry.get_ref();

    let mut all = Vec::new();
    if let Some(file) = json.as_ref().map(|file| paths::clean(&base.join(file))) {
        all.extend(import::of_json(&file, base)?.into_iter().map(|converted| (converted, file.clone(), 1)));
    }
    if let Some(folder) = folder {
        for (call, file, line) in python(&paths::clean(&base.join(folder)), "register_dataset")? {
            let converted = import::of_call(call, &file, base).map_err(|error| error.at(&file, line))?;
            all.push((converted, file, line));
        }
    }
    if all.is_empty() {
        return Err(registry
            .error(entry, "this `[[framework]]` finds no dataset")
            .help("check `json` and `python`"));
    }

    let mut declared = Vec::new();
    let mut names = HashSet::new();
    for (Converted { name, dataset, .. }, file, line) in all {
        match dataset {
            Ok(mut dataset) => {
                // ms-swift tells two datasets apart by either id.
                if !names.insert(name.clone()) {
                    dataset.name = Some(format!("{name} ({})", dataset.hf.as_deref().unwrap_or("-")));
                }
                declared.push((dataset, file, line));
            }
            Err(cause) => {
                left_out.push(Error::new(format_args!("`{name}` is left out: {cause}")).in_file(file));
            }
        }
    }
    Ok(declared)
}
