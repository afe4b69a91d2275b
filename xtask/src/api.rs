//! `api`: listing a crate's public names, comparing two of its states, and the same for a Python package.

mod python;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use opsheet_api::{Bump, Change, Difference, Release, Settings};
use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::Kind;
use opsheet_base::text::count;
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
    /// Lists the public items of a crate, a workspace or a Python package, from its source. The text and the JSON are snapshots.
    #[command(after_help = "Examples:
  opsheet api list > api.txt
  opsheet api list candle-core@0.9.1 --features cuda --module quantized
  opsheet api list crates/macros --expand --format paths")]
    List {
        /// A folder, a published crate, a git revision or a snapshot [default: the package around the current folder].
        #[arg(value_name = "DIR|CRATE@VERSION")]
        source: Option<PathBuf>,
        #[command(flatten)]
        format: FormatFlags<ListFormat>,
        #[command(flatten)]
        build: Build,
    },
    /// Lists the items that were added, removed and changed.
    #[command(after_help = "Examples:
  opsheet api diff v1.2 --deny breaking
  opsheet api diff safetensors@0.4.5 safetensors@0.8.0 --format md
  opsheet api diff peft@0.14.0 peft@0.15.0 --python
  opsheet api diff api.txt ../fork --json")]
    Diff {
        /// A folder, a git revision or range, NAME@VERSION or a snapshot.
        old: PathBuf,
        /// The same [default: the package around the current folder].
        new: Option<PathBuf>,
        #[command(flatten)]
        format: FormatFlags<TextMarkdownOrJson>,
        /// Exit with 1 if there is a change of this kind.
        #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',')]
        deny: Vec<Deny>,
        /// Let the breaking or undecided change at this path through.
        #[arg(long, value_name = "PATH")]
        accept: Vec<String>,
        #[command(flatten)]
        build: Build,
    },
    /// Saves or compares the names of a Python package, which it imports.
    Python(python::Args),
}

/// The flags that say what is read.
#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are Cargo's flags")]
struct Build {
    /// Read this package of the workspace.
    #[arg(short, long, value_name = "NAME")]
    package: Vec<String>,
    /// Read every library of the workspace that may be published.
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// Turn these features on, separated by commas or spaces.
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn every feature on.
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off.
    #[arg(long)]
    no_default_features: bool,
    /// Read the source as for this target, which needn't be installed [default: the host's].
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Set this option, as a build script would.
    #[arg(long, value_name = "NAME[=VALUE]")]
    cfg: Vec<String>,
    /// Keep only this module, and what is in it.
    #[arg(long, value_name = "PATH")]
    module: Vec<String>,
    /// Add the hidden and private names.
    #[arg(long)]
    show_all: bool,
    /// Read the compiler's expansion. This builds the dependencies, and runs build scripts and macros.
    #[arg(long)]
    expand: bool,
    /// Read Python packages: published wheels, or those beside a Cargo manifest.
    #[arg(long, conflicts_with_all = ["workspace", "features", "all_features", "no_default_features", "target", "cfg", "expand"])]
    python: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum ListFormat {
    /// A line for each item, with its signature.
    #[default]
    Text,
    /// The paths of module-level items alone.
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
    /// Whatever may stop a user's code from working, or is undecided.
    Breaking,
    /// A version that didn't rise by as much as the changes need.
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
            Command::List { source, build, .. } => build.python || api::need_python(&[source.as_deref()]),
            Command::Diff { old, new, build, .. } => {
                build.python || api::need_python(&[Some(old), new.as_deref()])
            }
            Command::Python(_) => false,
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    match &args.command {
        Command::List { source, format, build } => list(source.as_deref(), format.get(), build),
        Command::Diff { old, new, format, deny, accept, build } => {
            let (old, new) = opsheet_project::sides(old, new.as_deref())?;
            diff(api::read([Some(&old), new.as_deref()], build.settings())?, format.get(), deny, accept)
        }
        Command::Python(args) => python::run(args),
    }
}

fn list(source: Option<&Path>, format: ListFormat, build: &Build) -> Result<Outcome> {
    let Apis { apis: [mut api], warnings, .. } = api::read([source], build.settings())?;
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
    mut sides: Apis<2>,
    format: TextMarkdownOrJson,
    deny: &[Deny],
    accepted: &[String],
) -> Result<Outcome> {
    let difference = sides.compare(accepted)?;
    let Apis { apis: [old, new], warnings, .. } = &sides;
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

    let open = |changes: &[Change]| changes.iter().filter(|change| !change.accepted).count();
    let breaking: Vec<_> =
        difference.all().into_iter().filter(|change| change.breaking && !change.accepted).collect();
    let undecided = breaking.iter().filter(|change| change.undecided).count();
    let counts = Counts {
        removed: open(&difference.removed),
        changed: open(&difference.changed),
        added: open(&difference.added),
        breaking: breaking.len() - undecided,
        undecided,
        versions: if deny.contains(&Deny::Version) { short_releases(&releases)? } else { 0 },
    };
    Ok(gate(deny, &counts))
}

/// Names each release whose version rose too little, and counts them.
fn short_releases(releases: &[Release]) -> Result<usize> {
    let mut short = 0;
    for Release { name, needs, old, new, enough } in releases {
        let (Some(old), Some(new), Some(enough)) = (old, new, enough) else {
            let error = Diagnostic::new(format_args!("the versions of `{name}` aren't known"));
            return Err(error
                .help(
                    "`--deny version` needs a manifest with a version on each side, and a snapshot has none",
                )
                .into());
        };
        if !enough {
            console::report(&Diagnostic::note(format_args!(
                "`{name}` goes from {old} to {new}, but needs {needs} release"
            )));
            short += 1;
        }
    }
    Ok(short)
}

/// Says what is denied.
fn gate(deny: &[Deny], counts: &Counts) -> Outcome {
    let kinds = [
        (Deny::Removed, counts.removed, "removed item"),
        (Deny::Changed, counts.changed, "changed item"),
        (Deny::Added, counts.added, "added item"),
        (Deny::Breaking, counts.breaking, "breaking change"),
        (Deny::Breaking, counts.undecided, "undecided change"),
        (Deny::Version, counts.versions, "insufficient version"),
    ];
    let mut denied = Vec::new();
    for (kind, number, noun) in kinds {
        if number > 0 && deny.contains(&kind) {
            denied.push(count(number, noun));
        }
    }

    if denied.is_empty() {
        return Outcome::Success;
    }
    console::report(&Diagnostic::new(denied.join(", ")).with_kind(Kind::Denied));
    Outcome::Finding
}

impl Build {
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
