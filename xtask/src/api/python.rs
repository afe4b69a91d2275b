//! `api python`: saving a package's names before and after an upgrade, and comparing them.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use opsheet_api::python::{self, SnapshotFiles, Submodules};
use opsheet_base::Diagnostic;
use opsheet_base::text::count;
use opsheet_project::Project;

use super::{Counts, Deny, check_denied};
use crate::flags::{Force, FormatFlags, TextOrJson};
use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("step").required(true)),
    after_help = "Examples:
  opsheet api python torch --prev-version --all-submod --python old/bin/python
  opsheet api python torch --new-version --all-submod --python new/bin/python
  opsheet api python torch --compare --all-submod --deny removed"
)]
#[expect(clippy::struct_excessive_bools, reason = "they are the flags of PyTorch's script")]
pub(super) struct Args {
    /// The package's name, as written after `import`.
    package: String,
    /// Save the installed version's names as the baseline, in `prev_data_SUBMODULE.json` in the current folder.
    #[arg(long, group = "step")]
    prev_version: bool,
    /// Save the installed version's names as the new version, in `new_data_SUBMODULE.json`.
    #[arg(long, group = "step")]
    new_version: bool,
    /// Compare the saved files, and print the names that were added and removed. Nothing is imported.
    #[arg(long, group = "step")]
    compare: bool,
    /// Use this submodule instead of the package itself. Name it without the package, as in `nn.functional`. Can be
    /// repeated.
    #[arg(long, value_name = "NAME")]
    submod: Vec<String>,
    /// Use the package and the submodules that opsheet.toml lists for it. If none are listed, use every public
    /// submodule.
    #[arg(long, conflicts_with = "submod")]
    all_submod: bool,
    /// Search for submodules at most this many levels deep.
    #[arg(long, value_name = "N", requires = "all_submod", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..))]
    depth: u8,
    /// Also compare names that begin with `_`.
    #[arg(long)]
    show_all: bool,
    /// The Python interpreter to use [default: that of the active virtual or conda environment, or else the one on
    /// the PATH].
    #[arg(long, value_name = "PROGRAM")]
    python: Option<OsString>,
    #[command(flatten)]
    format: FormatFlags<TextOrJson>,
    /// Exit with 1 if there is a change of these kinds, separated by commas. Here `breaking` means the same as
    /// `removed`.
    #[arg(long, value_parser = deniable(), value_name = "KIND", value_delimiter = ',', conflicts_with_all = ["prev_version", "new_version"])]
    deny: Vec<Deny>,
    #[command(flatten)]
    force: Force,
}

/// Only names are compared, so nothing is ever `changed`, and what is breaking is what is removed.
fn deniable() -> impl TypedValueParser<Value = Deny> {
    PossibleValuesParser::new(["removed", "added", "breaking"])
        .try_map(|word| <Deny as clap::ValueEnum>::from_str(&word, false))
}

pub(super) fn run(args: &Args) -> Result<Outcome> {
    python::check_name(&args.package)?;
    let choice = args.choice()?;
    let snapshots = SnapshotFiles::both(Path::new("."), &args.package)?;
    if args.compare { compare(args, &snapshots, &choice) } else { save(args, snapshots, &choice) }
}

impl Args {
    fn choice(&self) -> Result<Submodules> {
        // The package itself is the submodule without a name.
        let mut listed = if self.submod.is_empty() { vec![String::new()] } else { self.submod.clone() };
        if self.all_submod {
            match Project::find()?.python_submodules(&self.package) {
                Some(submodules) => listed.extend_from_slice(submodules),
                None => return Ok(Submodules::Discovered(self.depth.into())),
            }
        }

        for name in listed.iter().filter(|name| !name.is_empty()) {
            python::check_name(name)?;
        }
        Ok(Submodules::Listed(listed))
    }

    /// Says how to name a submodule that wasn't found, if it was given with its package.
    fn note_prefix(&self, submodule: &str) {
        if let Some(inner) = submodule.strip_prefix(&format!("{}.", self.package)) {
            console::report(&Diagnostic::note(format_args!(
                "name a submodule without its package: `{inner}`, not `{submodule}`"
            )));
        }
    }
}

fn compare(args: &Args, snapshots: &[SnapshotFiles; 2], choice: &Submodules) -> Result<Outcome> {
    for submodule in args.submod.iter().filter(|name| !snapshots.iter().any(|snapshot| snapshot.has(name))) {
        args.note_prefix(submodule);
    }
    let report = python::compare(&args.package, snapshots, choice, args.show_all)?;
    console::print(&match args.format.get() {
        TextOrJson::Text => report.to_text(),
        TextOrJson::Json => console::json(&report)?,
    })?;

    let removed = report.removed.len();
    let counts = Counts { removed, added: report.added.len(), breaking: removed, ..Counts::default() };
    let outcome = check_denied(&args.deny, &counts);
    Ok(if report.findings.is_empty() { outcome } else { Outcome::Finding })
}

fn save(args: &Args, [previous, new]: [SnapshotFiles; 2], choice: &Submodules) -> Result<Outcome> {
    let expected = if args.new_version { previous.submodules() } else { [].into() };
    let mut snapshot = if args.new_version { new } else { previous };
    let saved =
        snapshot.import_and_save(args.python.as_deref(), choice, &expected, args.force.overwrite())?;

    for submodule in &saved.missing {
        args.note_prefix(submodule);
    }
    match args.format.get() {
        TextOrJson::Text => {
            console::print_lines(
                saved.findings.iter().map(|finding| format!("finding: {} {}", finding.path, finding.cause)),
            )?;
        }
        TextOrJson::Json => console::print(&console::json(&saved)?)?,
    }

    console::status(format_args!("saved {} of {}", count(saved.saved.len(), "module"), saved.origin));
    Ok(if saved.findings.is_empty() { Outcome::Success } else { Outcome::Finding })
}
