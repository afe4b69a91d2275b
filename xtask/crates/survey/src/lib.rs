//! Looks through a project for the places that have the shape of a registry: many names, each with some code.
//!
//! It doesn't judge which names are operators. This crate is internal to opsheet.

mod python;
mod rust;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::Error;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

/// With fewer names a place isn't a registry.
const MIN_NAMES: usize = 3;
/// How many folders down packages are looked for.
const MAX_DEPTH: usize = 6;
/// Folders that hold no project's own product.
const PASSED_OVER: [&str; 15] = [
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

/// A Rust crate or a Python package.
#[derive(Debug)]
pub struct Package {
    /// A crate's folder, or the one from which Python imports.
    pub folder: PathBuf,
    /// Its name. Python files that are in no package have none.
    pub name: Option<String>,
    /// Whether it is Python.
    pub is_python: bool,
    /// Its places that might be a registry.
    pub leads: Vec<Lead>,
    /// What its errors are made by, as `call` of a `[[message]]` takes it.
    pub carriers: BTreeSet<String>,
}

/// One place, or all that are written alike, with the rule that would read it.
#[derive(Debug, Clone, Default)]
pub struct Lead {
    /// The rule's kind, such as `match` or `decorator`.
    pub kind: &'static str,
    /// What the rule names: what is matched on, or called.
    pub subject: String,
    /// Its other keys, each with its values.
    pub keys: Vec<(&'static str, Vec<String>)>,
    /// The names.
    pub names: BTreeSet<String>,
    /// How many of them have code of their own, and not only a constant.
    pub with_code: usize,
    /// The names whose code the rule's templates don't find.
    pub without_code: Vec<String>,
    /// The one method by which its Python classes are run, if they agree in that.
    pub run_method: Option<String>,
    /// The last names of the code that it registers.
    handlers: BTreeSet<String>,
    /// The files that it stands in, as a rule's `file` names them.
    pub files: BTreeSet<String>,
    /// The function that holds all of it, if one does.
    pub function: Option<String>,
    /// Whether a macro wrote it, so that the macro's call is likelier to be the registry.
    pub is_generated: bool,
    /// Its first line in the first of its files.
    pub line: usize,
}

/// Reads every package in and below a folder.
pub fn survey(top: &Path) -> Survey {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_foreign =
            name.starts_with('.') || PASSED_OVER.contains(&&*name) || is_environment(entry.path());
        entry.depth() == 0 || entry.file_type().is_dir() && !is_foreign
    };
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

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists()
}

impl Lead {
    /// Takes in another place that the same rule reads.
    fn join(&mut self, other: Self) {
        let is_new = other.names.iter().any(|name| !self.names.contains(name));
        self.with_code += if is_new { other.with_code } else { 0 };
        if other.files.first() < self.files.first() {
            self.line = other.line;
        }
        self.is_generated |= other.is_generated;
        self.names.extend(other.names);
        self.handlers.extend(other.handlers);
        self.files.extend(other.files);
        self.without_code.extend(other.without_code);
        self.function.take_if(|own| Some(&*own) != other.function.as_ref());
        for (key, values) in other.keys {
            match self.keys.iter_mut().find(|(own, _)| *own == key) {
                Some((_, own)) if key == "pattern" => own.extend(values),
                Some(_) => {}
                None => self.keys.push((key, values)),
            }
        }
    }
}

/// Joins the places of one rule: in each function, in each file, and in the whole package. Which of these is the registry
/// can't be told here.
fn gather(mut places: Vec<Lead>) -> Vec<Lead> {
    places.sort_by(|a, b| {
        (a.kind, &a.subject, &a.files, &a.function).cmp(&(b.kind, &b.subject, &b.files, &b.function))
    });
    let joined = |group: &[Lead]| {
        let mut all = group[0].clone();
        group[1..].iter().for_each(|place| all.join(place.clone()));
        all.keys
            .iter_mut()
            .filter(|(key, _)| *key == "pattern")
            .for_each(|(_, patterns)| rank(patterns, group[0].kind));
        all
    };
    let mut leads = Vec::new();
    for alike in places.chunk_by(|a, b| (a.kind, &a.subject) == (b.kind, &b.subject)) {
        let in_files = alike.chunk_by(|a, b| a.files == b.files);
        let in_functions = alike.chunk_by(|a, b| (&a.files, &a.function) == (&b.files, &b.function));
        // Far apart, tests of the same value are seldom one dispatcher.
        let wider = std::iter::once(alike).chain(in_files).filter(|_| alike[0].kind != "match");
        let mut groups: Vec<_> = wider.chain(in_functions).collect();
        groups.sort_by_key(|group| (group.as_ptr(), std::cmp::Reverse(group.len())));
        groups.dedup_by_key(|group| (group.as_ptr(), group.len()));
        leads.extend(groups.into_iter().map(joined).filter(|lead| lead.names.len() >= MIN_NAMES));
    }
    leads
}

/// Leaves each pattern once, the commonest first. A function takes one shape of arguments, whatever they look like.
fn rank(patterns: &mut Vec<String>, kind: &str) {
    patterns.sort();
    let mut alike: Vec<_> = patterns.chunk_by(String::eq).collect();
    alike.sort_by_key(|same| std::cmp::Reverse(same.len()));
    *patterns = alike
        .into_iter()
        .take(if kind == "call" { 1 } else { usize::MAX })
        .map(|same| same[0].clone())
        .collect();
}

/// Whether a text could be an operator's name, as `Conv`, `aten::add_` and `nn.relu` could.
fn is_name(text: &str) -> bool {
    (1..=80).contains(&text.len())
        && text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_:.-".contains(c))
}
