//! Searches a project for tables that map names to code, and works out the rules that read each table.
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

/// A table with fewer names isn't taken for a registry.
const MIN_NAMES: usize = 3;

/// How many folders down packages are searched for. Deeper ones aren't found.
const MAX_DEPTH: usize = 6;
/// A longer text isn't taken for an operator's name.
const MAX_NAME_BYTES: usize = 80;
/// Folders that hold tests, examples, build output or other projects' code.
const SKIPPED_FOLDERS: [&str; 16] = [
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
    /// The packages that were found.
    pub packages: Vec<Package>,
    /// The reasons why some code couldn't be read.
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
    /// The calls that make its errors, in the form of `call` in a `[[message]]`.
    pub error_constructors: BTreeSet<String>,
    /// The calls that report a limit, and aren't seen to fail.
    pub refusals: Vec<Refusal>,
    /// The operators that some function singles out, as a loader does with `Constant`.
    pub special_cases: Vec<SpecialCase>,
}

/// A test of a node's operator, in a function that tests for only a few.
#[derive(Debug)]
pub struct SpecialCase {
    /// The operator.
    pub name: String,
    /// The file, as a rule's `file` names it.
    pub file: String,
    /// The line of the test.
    pub line: usize,
}

/// A function such as `warn_unsupported`.
#[derive(Debug)]
pub struct Refusal {
    /// The function, in the form of `call` in a `[[message]]`.
    pub call: String,
    /// What it is given first.
    pub argument: Argument,
}

/// What a [`Refusal`] is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    /// The name of an attribute that isn't supported.
    Name,
    /// A message that says what isn't supported.
    Limit,
    /// Any warning, so that only its words tell whether it states a limit.
    Warning,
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
    let is_searched = |entry: &DirEntry| {
        entry.depth() == 0 || entry.file_type().is_dir() && is_project_folder(entry.path())
    };

    let walk =
        WalkDir::new(top).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().filter_entry(is_searched);
    let folders: Vec<_> = walk.flatten().map(DirEntry::into_path).collect();

    let mut results: Vec<_> = folders.par_iter().flat_map_iter(|folder| read_folder(folder, top)).collect();
    if !is_python_package(top) {
        results.extend(python::read_scripts(top));
    }
    results.extend(cpp::read(top));

    let mut survey = Survey::default();
    for result in results {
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

/// Reads the crate and the Python package whose root is this folder, each with its problems.
fn read_folder(folder: &Path, top: &Path) -> Vec<Result<(Package, Vec<Error>), Error>> {
    let mut results = Vec::new();
    if folder.join("Cargo.toml").exists() {
        results.extend(rust::read(folder));
    }

    // A subpackage is read with the package around it.
    let mut parents = folder.ancestors().skip(1).take_while(|parent| parent.starts_with(top));
    if is_python_package(folder) && (folder == top || !parents.any(is_python_package)) {
        results.push(python::read_package(folder));
    }
    results
}

fn is_python_package(folder: &Path) -> bool {
    folder.join("__init__.py").exists()
}

fn is_project_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_environment = || folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists();
    !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name) && !is_environment()
}

/// Whether a comment at the top of a file says that a program wrote it.
fn is_generated(text: &str) -> bool {
    const MARKS: [&str; 5] =
        ["@generated", "auto-generated", "autogenerated", "automatically generated", "is generated by"];
    let comments = text.lines().take(5).filter(|line| line.starts_with("//") || line.starts_with("# "));
    comments.map(str::to_lowercase).any(|line| MARKS.iter().any(|mark| line.contains(mark)))
}

/// Whether a text could be an operator's name, as `Conv`, `aten::add_` and `nn.relu` could.
fn is_name(text: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&text.len())
        && text.starts_with(|character: char| character.is_alphabetic() || character == '_')
        && text.chars().all(|character| character.is_alphanumeric() || "_:.-".contains(character))
}
