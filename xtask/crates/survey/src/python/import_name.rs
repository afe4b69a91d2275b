//! The name by which a package is imported. In a namespace package such as `google.protobuf`, it starts with folders
//! that have no `__init__.py`, so only the package's own imports show it.

use std::cmp::Reverse;
use std::path::Path;

use opsheet_base::{files, text};

/// The most names in a package's dotted name.
const MAX_NAMES: usize = 4;

/// The dotted name that the package's files import most often, or else that of its folder.
pub(super) fn of(folder: &Path) -> String {
    let mut candidates = Vec::<(String, usize)>::new();
    for parent in files::real(folder).ancestors().take(MAX_NAMES) {
        let name = parent.file_name().unwrap_or_default().to_string_lossy();
        let inner = candidates.last().map(|(inner, _)| format!(".{inner}")).unwrap_or_default();
        candidates.push((format!("{name}{inner}"), 0));
    }

    // A file that can't be read is reported when the package is.
    let paths = files::walk(folder, crate::is_project_folder).unwrap_or_default();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "py")) {
        for module in text::read_source(path).unwrap_or_default().lines().filter_map(imported_module) {
            for (name, count) in &mut candidates {
                let rest = module.strip_prefix(&**name);
                *count += usize::from(rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.')));
            }
        }
    }

    let commonest = candidates.into_iter().min_by_key(|(_, count)| Reverse(*count));
    commonest.map(|(name, _)| name).unwrap_or_default()
}

fn imported_module(line: &str) -> Option<&str> {
    let mut words = line.split_ascii_whitespace();
    if matches!(words.next()?, "from" | "import") { words.next() } else { None }
}
