//! Looks through a project for its tables from names to code, and for the rules that read each.
//!
//! This crate is internal to opsheet.

mod cpp;
mod python;
mod rank;
mod rust;
mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::Error;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

pub use table::{Rule, Table, key, overlap};

/// With fewer names a place isn't a registry.
const MIN_NAMES: usize = 3;
/// How many folders down packages are looked for.
const MAX_DEPTH: usize = 6;
/// Folders that hold no project's own product.
const PASSED_OVER: [&str; 16] = [
    "3rd_party",
    "3rdparty",
    "benches",
    "build",
    "dist",
    "docs",
    "examples",
    "fuzz",
    "node_modules",
    "site-packages",
    "target",
    "test",
    "tests",
    "third_party",
    "vendor",
    "xtask",
];

/// What a project has.
#[derive(Debug, Default)]
pub struct Survey {
    /// Its packages, by folder.
    pub packages: Vec<Package>,
    /// Why some couldn't be read.
    pub problems: Vec<Error>,
}

/// A Rust crate, a Python package, or all of the C and C++.
#[derive(Debug)]
pub struct Package {
    /// A crate's folder, or the one from which Python imports.
    pub folder: PathBuf,
    /// Its name. Python files that are in no package have none.
    pub name: Option<String>,
    /// What it is written in.
    pub language: Language,
    /// Its tables that might be a registry of operators.
    pub tables: Vec<Table>,
    /// What its errors are made by, as `call` of a `[[message]]` takes it.
    pub carriers: BTreeSet<String>,
}

/// What a package is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the languages'")]
pub enum Language {
    Rust,
    Python,
    Cpp,
}

/// Reads every package in and below a folder.
pub fn survey(top: &Path) -> Survey {
    let is_own =
        |entry: &DirEntry| entry.depth() == 0 || entry.file_type().is_dir() && is_own_folder(entry.path());
    let walk = WalkDir::new(top).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().filter_entry(is_own);
    let folders: Vec<_> = walk.flatten().map(DirEntry::into_path).collect();
    let is_python = |folder: &Path| folder.join("__init__.py").exists();
    let read = folders.par_iter().flat_map_iter(|folder| {
        let is_outermost = folder == top
            || !folder.ancestors().skip(1).take_while(|above| above.starts_with(top)).any(is_python);
        let rust = folder.join("Cargo.toml").exists().then(|| rust::read(folder));
        let python = (is_python(folder) && is_outermost).then(|| python::read_package(folder));
        rust.into_iter().flatten().chain(python)
    });
    let mut read: Vec<_> = read.collect();
    read.extend((!is_python(top)).then(|| python::read_scripts(top)).flatten());
    read.extend(cpp::read(top));

    let mut survey = Survey::default();
    for result in read {
        match result {
            Ok((package, problems)) => {
                survey.packages.push(package);
                survey.problems.extend(problems);
            }
            Err(problem) => survey.problems.push(problem),
        }
    }
    survey
}

fn is_own_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_environment = || folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists();
    !name.starts_with('.') && !PASSED_OVER.contains(&&*name) && !is_environment()
}

/// Whether a text could be an operator's name, as `Conv`, `aten::add_` and `nn.relu` could.
fn is_name(text: &str) -> bool {
    (1..=80).contains(&text.len())
        && text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_:.-".contains(c))
}
