//! `api`: listing a crate's public names, comparing two of its states, and the same for a Python package.

mod python;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use opsheet_api::{Bump, Change, Difference, Release, Settings};
use opsheet_base::Diagnostic;
use opsheet_project::api::{self, Apis, Detail};
use serde::Serialize;

use crate::flags::{self, FormatFlags, TextMarkdownOrJson};
use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet api list\n  opsheet api diff v1.2\n  opsheet api python torch --compare"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Lists the public items of a crate, a workspace or a Python package by reading its source. The text or JSON can
    /// be saved as a snapshot for `api diff`.
    #[command(after_help = "Examples:
  opsheet api list > api.txt
  opsheet api list candle-core@0.9.1 --features cuda --module quantized
  opsheet api list crates/macros --expand --format paths")]
    List {
        /// The folder, published package, git revision or snapshot to list [default: the package that contains the
        /// current folder].
        #[arg(value_name = "DIR|CRATE@VERSION")]
        source: Option<PathBuf>,
        #[command(flatten)]
        format: FormatFlags<ListFormat>,
        #[command(flatten)]
        read_flags: ReadFlags,
    },
    /// Compares two versions of an API, and lists the items that were added, removed and changed.
    #[command(after_help = "Examples:
  opsheet api diff v1.2 --deny breaking
  opsheet api diff safetensors@0.4.5 safetensors@0.8.0 --format md
  opsheet api diff peft@0.14.0 peft@0.15.0 --python
  opsheet api diff api.txt ../fork --json")]
    Diff {
        /// The baseline: a folder, a git revision or range, NAME@VERSION or a snapshot.
        old: PathBuf,
        /// The folder, revision, NAME@VERSION or snapshot to compare with it [default: the package that contains the
        /// current folder].
        new: Option<PathBuf>,
        #[command(flatten)]
        format: FormatFlags<TextMarkdownOrJson>,
        /// Exit with 1 if there is a change of these kinds, separated by commas. `breaking` is any change that may
        /// break a user's code or is undecided. `version` is a version number that rose less than the changes
        /// require.
        #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',')]
        deny: Vec<Deny>,
        /// Accept the breaking or undecided change at this path, so that `--deny` ignores it. Can be repeated.
        #[arg(long, value_name = "PATH")]
        accept: Vec<String>,
        #[command(flatten)]
        read_flags: ReadFlags,
    },
    /// Imports a Python package and saves its names, or compares two saved sets of names.
    Python(python::Args),
}

/// The flags that say what is read.
#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are Cargo's flags")]
struct ReadFlags {
    /// Read this package of the workspace, even if it has `publish = false`. Can be repeated.
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
    /// Read every library of the workspace, except those with `publish = false`.
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// Enable these features, separated by commas or spaces.
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Enable all features.
    #[arg(long)]
    all_features: bool,
    /// Don't enable the default features.
    #[arg(long)]
    no_default_features: bool,
    /// Evaluate `cfg` for this target, which needn't be installed [default: the host].
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Set this `cfg` option, as a build script would. Can be repeated.
    #[arg(long, value_name = "NAME[=VALUE]")]
    cfg: Vec<String>,
    /// Include only this module and its contents. The crate's name may be left out of the path. Can be repeated.
    #[arg(long, value_name = "PATH")]
    module: Vec<String>,
    /// Include hidden and private items, marked `#[doc(hidden)]` and `#[private]`.
    #[arg(long)]
    show_all: bool,
    /// Read the compiler's macro expansion instead of the source. This builds the dependencies, and runs their build
    /// scripts and macros.
    #[arg(long)]
    expand: bool,
    /// Read Python instead of Rust. This is needed for a published wheel, and for a folder that also has a
    /// Cargo.toml.
    #[arg(long, conflicts_with_all = ["workspace", "features", "all_features", "no_default_features", "target", "cfg", "expand"])]
    python: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum ListFormat {
    /// A line for each item, with its signature.
    #[default]
    Text,
    /// Only the paths of module-level items.
    Paths,
    Json,
}

impl flags::Format for ListFormat {
    const JSON: Self = Self::Json;
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Deny {
    Removed,
    Changed,
    Added,
    Breaking,
    Version,
}

/// How many changes there are of each kind that can be denied.
#[derive(Default)]
struct Counts {
    removed: usize,
    changed: usize,
    added: usize,
    breaking: usize,
    undecided: usize,
    versions: usize,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Report<'r> {
    #[serde(flatten)]
    difference: &'r Difference,
    bump: Bump,
    releases: &'r [Release],
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        match &self.command {
            Command::List { source, read_flags, .. } => {
                read_flags.python || api::need_python(&[source.as_deref()])
            }
            Command::Diff { old, new, read_flags, .. } => {
                read_flags.python || api::need_python(&[Some(old), new.as_deref()])
            }
            Command::Python(_) => false,
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    match &args.command {
        Command::List { source, format, read_flags } => list(source.as_deref(), format.get(), read_flags),
        Command::Diff { old, new, format, deny, accept, read_flags } => {
            let (old, new) = opsheet_project::comparison_ends(old, new.as_deref())?;
            diff(api::read([Some(&old), new.as_deref()], read_flags.settings())?, format.get(), deny, accept)
        }
        Command::Python(args) => python::run(args),
    }
}

fn list(source: Option<&Path>, format: ListFormat, read_flags: &ReadFlags) -> Result<Outcome> {
    let Apis { apis: [mut api], warnings, .. } = api::read([source], read_flags.settings())?;
    warnings.iter().for_each(console::report);
    api.narrow();

    console::print(&match format {
        ListFormat::Text => api.to_text(None),
        ListFormat::Paths => console::lines_of(api.paths()),
        ListFormat::Json => console::json(&api.to_json())?,
    })?;

    api::gaps(&api, Detail::Places, "`--expand`").iter().for_each(console::report);
    Ok(Outcome::Success)
}

fn diff(
    mut apis: Apis<2>,
    format: TextMarkdownOrJson,
    deny: &[Deny],
    accepted: &[String],
) -> Result<Outcome> {
    let difference = apis.compare(accepted)?;
    let Apis { apis: [old, new], warnings, .. } = &apis;
    warnings.iter().for_each(console::report);
    let releases = difference.releases(old, new);

    console::print(&match format {
        TextMarkdownOrJson::Text => difference.to_text(),
        TextMarkdownOrJson::Md => difference.to_markdown(),
        TextMarkdownOrJson::Json => {
            console::json(&Report { difference: &difference, bump: difference.bump(), releases: &releases })?
        }
    })?;

    let with_gaps = if new.gaps.is_empty() && !old.gaps.is_empty() { old } else { new };
    api::gaps(with_gaps, Detail::Causes, "`--expand`").iter().for_each(console::report);

    let unaccepted = |changes: &[Change]| changes.iter().filter(|change| !change.accepted).count();
    let breaking: Vec<_> =
        difference.all().into_iter().filter(|change| change.breaking && !change.accepted).collect();
    let undecided = breaking.iter().filter(|change| change.undecided).count();
    let counts = Counts {
        removed: unaccepted(&difference.removed),
        changed: unaccepted(&difference.changed),
        added: unaccepted(&difference.added),
        breaking: breaking.len() - undecided,
        undecided,
        versions: if deny.contains(&Deny::Version) { report_insufficient_versions(&releases)? } else { 0 },
    };
    Ok(check_denied(deny, &counts))
}

/// Names each release whose version rose too little, and counts them.
fn report_insufficient_versions(releases: &[Release]) -> Result<usize> {
    let mut insufficient = 0;
    for Release { name, needs, old, new, enough } in releases {
        let (Some(old), Some(new), Some(enough)) = (old, new, enough) else {
            let error = Diagnostic::new(format_args!("the versions of `{name}` aren't known"));
            let help =
                "`--deny version` needs a manifest with a version for both APIs, and a snapshot has none";
            return Err(error.help(help).into());
        };
        if !enough {
            console::report(&Diagnostic::note(format_args!(
                "`{name}` goes from {old} to {new}, but needs {needs} release"
            )));
            insufficient += 1;
        }
    }
    Ok(insufficient)
}

fn check_denied(deny: &[Deny], counts: &Counts) -> Outcome {
    let kinds = [
        (Deny::Removed, counts.removed, "removed item"),
        (Deny::Changed, counts.changed, "changed item"),
        (Deny::Added, counts.added, "added item"),
        (Deny::Breaking, counts.breaking, "breaking change"),
        (Deny::Breaking, counts.undecided, "undecided change"),
        (Deny::Version, counts.versions, "insufficient version"),
    ];
    crate::deny::check(&kinds, |kind| deny.contains(&kind))
}

impl ReadFlags {
    fn settings(&self) -> Settings {
        let features = self.features.iter().flat_map(|list| list.split([',', ' ']));
        Settings {
            packages: self.package.clone(),
            workspace: self.workspace,
            features: features.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            target: self.target.clone(),
            cfg: self.cfg.clone(),
            modules: self.module.clone(),
            show_all: self.show_all,
            expand: self.expand,
            python: self.python,
        }
    }
}
