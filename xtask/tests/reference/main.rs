//! The parts of the manual that are derived from the code: TOML keys with their schemas, JSON keys, and input limits.
//!
//! `UPDATE_REFERENCE=1 cargo test -p opsheet --test reference` writes them again.

mod items;
mod json;
mod keys;
mod limits;
mod links;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use opsheet_base::generated::{self, Output, Overwrite, Part};
use regex::Regex;
use walkdir::WalkDir;

#[test]
fn generated_parts_of_the_manual_match_the_code() {
    let root = root();
    let manual = Manual::read(&root);
    let items = items::read(&root);

    let mut outputs = keys::outputs(&manual);
    outputs.extend(json::outputs(&manual, &items));
    outputs.extend(limits::outputs(&manual, &items));

    let planned = generated::plan(&root, outputs, Overwrite::Own).unwrap();
    if env::var_os("UPDATE_REFERENCE").is_some() {
        return generated::write(&planned).unwrap();
    }
    let stale: Vec<_> = planned.iter().filter(|file| file.is_stale()).map(|file| &file.name).collect();
    assert!(stale.is_empty(), "{stale:?} are stale; run this test with UPDATE_REFERENCE=1");
}

/// The repository. Cargo runs a test in the folder of its package.
fn root() -> PathBuf {
    env::current_dir().unwrap().parent().unwrap().to_owned()
}

/// The files with an extension below a folder, in order.
fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// The places in the manual that take a generated block.
struct Manual {
    page_by_marker: BTreeMap<String, PathBuf>,
}

impl Manual {
    fn read(root: &Path) -> Self {
        let begin = Regex::new(r"(?m)^<!-- opsheet:begin (\S+) -->").unwrap();
        let mut page_by_marker = BTreeMap::new();
        for page in files_in(&root.join("docs"), "md") {
            for marker in begin.captures_iter(&fs::read_to_string(&page).unwrap()) {
                page_by_marker.insert(marker[1].to_owned(), page.clone());
            }
        }
        Self { page_by_marker }
    }

    /// What follows a prefix in each marker that has it.
    fn markers_after<'m>(&'m self, prefix: &'m str) -> impl Iterator<Item = &'m str> {
        self.page_by_marker.keys().filter_map(move |marker| marker.strip_prefix(prefix))
    }

    fn block(&self, marker: &str, text: String) -> Output {
        let Some(page) = self.page_by_marker.get(marker) else {
            panic!("no page of the manual has the markers `{marker}`");
        };
        Output { path: page.clone(), part: Part::Marked(marker.to_owned()), text }
    }
}
