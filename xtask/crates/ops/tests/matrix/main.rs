//! Small crates and registries, read through the public interface.

mod assumptions;
mod branches;
mod calls;
mod comments;
mod conditions;
mod coverage;
#[cfg(feature = "cpp")]
mod cpp;
mod errors;
mod input;
mod instances;
mod layout;
mod machinery;
mod messages;
#[cfg(feature = "python")]
mod opaque;
mod opsets;
mod page;
mod properties;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "python")]
mod python_tables;
#[cfg(feature = "python")]
mod python_values;
mod registry;
mod rules;
#[cfg(feature = "python")]
mod spellings;
#[cfg(feature = "python")]
mod twins;

use std::fmt::Write;
use std::fs;

use opsheet_ops::{Error, Matrix, Message, Operator, Options, Registry, Status};
use tempfile::TempDir;

/// A registry for a `match` on `node.op_type` in `run`.
const MATCH: &str = "[[rule]]\nmatch = 'node.op_type'\nfunction = 'run'\n";

/// A folder with `ops.toml` and a crate. A line `//- path` in the source starts another file than `src/lib.rs`.
fn project(registry: &str, source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ops.toml"), registry).unwrap();
    for file in format!("src/lib.rs\n{source}").split("//- ") {
        let (name, text) = file.split_once('\n').unwrap();
        let path = folder.path().join(name.trim());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn read(folder: &TempDir) -> Result<Matrix, Error> {
    let mut options = Options::default();
    options.all = true;
    Registry::read(folder.path().join("ops.toml"))?.matrix(&options)
}

#[track_caller]
fn matrix(registry: &str, source: &str) -> Matrix {
    read(&project(registry, source)).unwrap_or_else(|error| panic!("{error}"))
}

/// Compares the matrix, as a line for each operator and shared message.
#[track_caller]
fn check(registry: &str, source: &str, expected: &[&str]) {
    let matrix = matrix(registry, source);
    let rows = matrix.operators.iter().map(|row| row_line(&matrix, row));
    let shared = matrix.shared.iter().map(|entry| format!("shared: {}", words(&entry.message)));
    assert_eq!(rows.chain(shared).collect::<Vec<_>>(), expected);
}

fn row_line(matrix: &Matrix, row: &Operator) -> String {
    let mut line = row.name.clone();
    if let Some(domain) = &row.domain
        && row.domain != matrix.domain
    {
        write!(line, " [{domain}]").unwrap();
    }
    if let Some(opsets) = row.opsets {
        write!(line, " [{opsets}]").unwrap();
    }
    if !row.features.is_empty() {
        write!(line, " [{}]", row.features.join(" and ")).unwrap();
    }
    if row.status == Status::Stub {
        line.push_str(" [stub]");
    }

    let messages = messages(row);
    if messages.is_empty() { line } else { format!("{line}: {}", messages.join(" | ")) }
}

/// Checks the messages of a lone operator whose code is the function `op`.
#[track_caller]
fn check_op(registry: &str, source: &str, expected: &[&str]) {
    let registry = format!("{registry}\n[[operator]]\nname = 'Op'\nhandler = 'op'");
    let row = matrix(&registry, source).operators.remove(0);
    assert_eq!(messages(&row), expected);
}

fn messages(row: &Operator) -> Vec<String> {
    let sorted = |messages: &[Message]| {
        let mut all: Vec<_> = messages.iter().map(|message| (message.kind, words(message))).collect();
        all.sort();
        all.into_iter()
    };
    let others = sorted(&row.other_messages).map(|(kind, words)| format!("({kind}) {words}"));
    sorted(&row.limitations).map(|(_, words)| words).chain(others).collect()
}

/// The source's words, with the accepted values and the opsets.
fn words(message: &Message) -> String {
    let mut words = message.text.clone();
    if !message.accepted.is_empty() {
        write!(words, " (accepted: {})", message.accepted.join(", ")).unwrap();
    }
    if let Some(opsets) = message.opsets {
        write!(words, " (opsets {opsets})").unwrap();
    }
    words
}

/// Checks that reading fails with an error that has each of the parts.
#[track_caller]
fn check_error(registry: &str, source: &str, parts: &[&str]) {
    let error = read(&project(registry, source)).expect_err("it should fail").to_string().replace('\\', "/");
    for part in parts {
        assert!(error.contains(part), "`{part}` isn't in: {error}");
    }
}
