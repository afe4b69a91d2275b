//! Comparing the operator names read from Python source with those that its table has at run time.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Write;

use opsheet_base::text::{count, printable};
use opsheet_base::{Error, Result, files, program};
use serde::Serialize;
use xshell::cmd;

use crate::matrices::{Named, Runtime};

const PROGRAM: &str = include_str!("verify/table.py");

/// The differences between the names that were read and the imported table.
#[derive(Serialize)]
pub struct Verification {
    /// How many names the table has when it runs.
    imported: usize,
    /// The names in the imported table that weren't read from the source.
    missed: Vec<String>,
    /// The names that were read from the source, but aren't in the imported table.
    absent: Vec<String>,
}

impl Verification {
    /// Imports the table, and each module that registers an operator.
    ///
    /// # Errors
    /// When the registry isn't for Python or doesn't say where its table is, or the import fails.
    pub fn new(runtime: &Runtime, python: &OsStr, table: Option<&str>) -> Result<Named<Self>> {
        if !runtime.registry.is_python() {
            return Err(Error::new(format_args!(
                "{} isn't for Python, so there is nothing to import",
                runtime.name
            )));
        }

        let table = match table.or(runtime.registry.table()) {
            Some(table) if table.contains(':') => table,
            _ => {
                let error =
                    Error::new(format_args!("{} doesn't say where Python has its table", runtime.name));
                return Err(error.help(
            "give MODULE:EXPRESSION, such as `converter.registry:OPS`, as `--table` or as `table` in `[source]`",
        ));
            }
        };

        let analysis = runtime.registry.analyse(&runtime.options)?;
        let read = analysis.registered_names();
        let places = analysis.matrix.operators.iter().filter_map(|operator| operator.file.as_ref());
        let places = places.chain(analysis.matrix.unread.iter().map(|place| &place.file));
        let files: BTreeSet<_> = places.map(|file| files::real(&analysis.base.join(file))).collect();
        let folder = files::real(analysis.folder());
        let request = serde_json::json!({ "table": table, "folder": folder, "files": files, "names": read });

        let shell = program::shell()?;
        let answer = program::text(cmd!(shell, "{python} -B -c {PROGRAM}").stdin(request.to_string()))
            .and_then(|answer| serde_json::from_str(&answer).map_err(Error::new));
        let imported: BTreeSet<String> = answer.map_err(|error| {
            error.map_cause(|cause| format!("can't import `{table}` with `{}`: {cause}", python.display()))
        })?;

        let value = Self {
            imported: imported.len(),
            missed: imported.iter().filter(|name| !read.contains(name.as_str())).cloned().collect(),
            absent: read.into_iter().filter(|name| !imported.contains(*name)).map(str::to_owned).collect(),
        };
        Ok(Named { name: runtime.name.clone(), value })
    }

    /// Whether they differ.
    pub fn is_finding(&self) -> bool {
        !self.missed.is_empty() || !self.absent.is_empty()
    }

    /// The result for a terminal.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (title, names) in
            [("In the table, but not read", &self.missed), ("Read, but not in the table", &self.absent)]
        {
            if !names.is_empty() {
                let _ = writeln!(text, "{title} ({})", names.len());
            }
            for name in names {
                let _ = writeln!(text, "  {}", printable(name));
            }
        }

        let verdict = if self.is_finding() { "" } else { ", just those that were read" };
        format!("{text}The imported table has {}{verdict}.\n", count(self.imported, "name"))
    }
}
