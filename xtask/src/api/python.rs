//! `api python`: saving a package's names before and after an upgrade, and comparing them.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use opsheet_api::python::{self, Choice, Fault, Side, dotted};
use opsheet_base::text::{count, printable};
use serde_json::json;

use super::{Deny, gate};
use crate::project::Project;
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
    /// The name that `import` takes.
    package: String,
    /// Save the installed version's names as the previous ones, in the current folder.
    #[arg(long, group = "step")]
    prev_version: bool,
    /// Save them as the new ones.
    #[arg(long, group = "step")]
    new_version: bool,
    /// Print the names that were added and removed. Nothing is imported.
    #[arg(long, group = "step")]
    compare: bool,
    /// Look at this submodule, such as `nn.functional`, instead of the package itself.
    #[arg(long, value_name = "NAME")]
    submod: Vec<String>,
    /// Look at the submodules that opsheet.toml lists, or else at every public one.
    #[arg(long, conflicts_with = "submod")]
    all_submod: bool,
    /// Discover submodules only this many levels down.
    #[arg(long, value_name = "N", requires = "all_submod", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..))]
    depth: u8,
    /// Compare the names that begin with `_` too.
    #[arg(long)]
    show_all: bool,
    /// The interpreter [default: the active environment's].
    #[arg(long, value_name = "PROGRAM")]
    python: Option<OsString>,
    /// Print the result as JSON.
    #[arg(long)]
    json: bool,
    /// Exit with 1 if there is a change of this kind.
    #[arg(long, value_parser = deniable(), value_name = "KIND", value_delimiter = ',', conflicts_with_all = ["prev_version", "new_version"])]
    deny: Vec<Deny>,
}

/// Only names are compared, so nothing is ever `changed`, and what is breaking is what is removed.
fn deniable() -> impl TypedValueParser<Value = Deny> {
    PossibleValuesParser::new(["removed", "added", "breaking"])
        .try_map(|word| <Deny as clap::ValueEnum>::from_str(&word, false))
}

pub(super) fn run(args: &Args) -> Result<Outcome> {
    python::check_name(&args.package)?;
    let choice = match args.all_submod.then(|| Project::python_submodules(&args.package)).transpose()? {
        Some(Some(listed)) => Choice::Listed([vec![String::new()], listed].concat()),
        Some(None) => Choice::Discovered(args.depth.into()),
        None if args.submod.is_empty() => Choice::Listed(vec![String::new()]),
        None => Choice::Listed(args.submod.clone()),
    };
    if let Choice::Listed(listed) = &choice {
        listed.iter().filter(|name| !name.is_empty()).try_for_each(|name| python::check_name(name))?;
    }
    let sides = Side::both(Path::new("."), &args.package)?;
    if !args.compare {
        return save(args, sides, &choice);
    }
    for submodule in args.submod.iter().filter(|name| !sides.iter().any(|side| side.has(name))) {
        tell_of_prefix(&args.package, submodule);
    }
    let report = python::compare(&args.package, &sides, &choice, args.show_all)?;
    console::print(&if args.json { console::json(&report)? } else { report.to_text() })?;
    let denied = gate(&args.deny, [report.removed.len(), 0, report.added.len(), report.removed.len()]);
    Ok(if report.findings.is_empty() { denied } else { Outcome::Finding })
}

fn save(args: &Args, [prev, new]: [Side; 2], choice: &Choice) -> Result<Outcome> {
    let expected = if args.new_version { prev.submodules() } else { [].into() };
    let mut side = if args.new_version { new } else { prev };
    let (wanted, depth) = match choice {
        Choice::Listed(listed) => (listed.clone(), 0),
        // Those that were saved before are asked for too, so that one that has vanished is noticed.
        Choice::Discovered(depth) => {
            (expected.union(&side.submodules()).cloned().chain([String::new()]).collect(), *depth)
        }
    };
    let mut imported = python::import(args.python.as_deref(), &args.package, &wanted, depth)
        .or_else(|error| side.mark_stale(&wanted).and(Err(error)))?;
    imported.submodules.retain(|name, _| depth > 0 || wanted.contains(name));
    side.save(&imported, depth)?;
    let (mut saved, mut findings) = (Vec::new(), Vec::new());
    for (submodule, result) in &imported.submodules {
        let path = dotted(&args.package, submodule);
        match result {
            Ok(_) => saved.push(path),
            Err(Fault::Missing) if depth > 0 && !expected.contains(submodule) => {}
            Err(Fault::Missing) => {
                tell_of_prefix(&args.package, submodule);
                findings.push((path, "isn't there".to_owned()));
            }
            Err(Fault::Error(cause)) => findings.push((path, format!("fails to import: {cause}"))),
        }
    }
    let origin = format!("{} {}", args.package, imported.origin);
    console::print(&if args.json {
        let findings: Vec<_> =
            findings.iter().map(|(path, cause)| json!({ "path": path, "cause": cause })).collect();
        console::json(&json!({ "saved": saved, "findings": findings }))?
    } else {
        findings
            .iter()
            .flat_map(|(path, cause)| {
                [printable(&format!("finding: {path} {cause}")).into_owned(), "\n".into()]
            })
            .collect()
    })?;
    console::tell(format_args!("saved {} of {}", count(saved.len(), "module"), printable(origin.trim_end())));
    Ok(if findings.is_empty() { Outcome::Success } else { Outcome::Finding })
}

/// Says how to name a submodule that wasn't found, if it was given with its package.
fn tell_of_prefix(package: &str, submodule: &str) {
    if let Some(inner) = submodule.strip_prefix(package).and_then(|rest| rest.strip_prefix('.')) {
        console::tell(format_args!(
            "help: name a submodule without its package: `{inner}`, not `{submodule}`"
        ));
    }
}
