//! `api`: listing a crate's public names, comparing two of its states, and the same for a Python package.

mod python;
mod side;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use opsheet_api::{Api, Difference, Gap, SNAPSHOT_START, Settings};
use opsheet_base::generated::{Output, Part};
use opsheet_base::text::{count, printable};

use crate::project::{ApiConfig, Project};
use crate::{Outcome, console};
use side::Side;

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
    /// Lists the public items of a crate or workspace, without compiling it. The text and the JSON are snapshots.
    #[command(after_help = "Examples:
  opsheet api list > api.txt
  opsheet api list candle-core@0.9.1 --features cuda --module quantized
  opsheet api list crates/macros --expand --format paths")]
    List {
        /// A folder, a published crate, a git revision or a snapshot [default: the package around the current folder].
        #[arg(value_name = "DIR|CRATE@VERSION")]
        source: Option<PathBuf>,
        /// How to print the result.
        #[arg(long, value_enum, default_value = "text")]
        format: ListFormat,
        /// The same as `--format json`.
        #[arg(long, conflicts_with = "format")]
        json: bool,
        #[command(flatten)]
        build: Build,
    },
    /// Lists the items that were added, removed and changed.
    #[command(after_help = "Examples:
  opsheet api diff v1.2 --deny breaking
  opsheet api diff safetensors@0.4.5 safetensors@0.8.0 --format md
  opsheet api diff api.txt ../fork --json")]
    Diff {
        /// A folder, a git revision, CRATE@VERSION or a snapshot.
        old: PathBuf,
        /// The same [default: the package around the current folder].
        new: Option<PathBuf>,
        /// How to print the result.
        #[arg(long, value_enum, default_value = "text")]
        format: DiffFormat,
        /// The same as `--format json`.
        #[arg(long, conflicts_with = "format")]
        json: bool,
        /// Exit with 1 if there is a change of this kind.
        #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',')]
        deny: Vec<Deny>,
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
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    /// A line for each item, with its signature.
    Text,
    /// The paths of module-level items alone.
    Paths,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum DiffFormat {
    Text,
    #[value(alias = "markdown")]
    Md,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Deny {
    Removed,
    Changed,
    Added,
    /// Whatever may stop a user's code from working.
    Breaking,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    match &args.command {
        Command::List { source, format, json, build } => {
            let [mut api] = side::read([Side::new(source.as_deref())?], build.settings())?;
            api.narrow();
            console::print(&match if *json { ListFormat::Json } else { *format } {
                ListFormat::Text => api.to_text(None),
                ListFormat::Paths => {
                    api.paths().iter().flat_map(|path| [printable(path), "\n".into()]).collect()
                }
                ListFormat::Json => console::json(&api.to_json())?,
            })?;
            tell_gaps(&api, true, "`--expand`");
            Ok(Outcome::Success)
        }
        Command::Diff { old, new, format, json, deny, build } => {
            let [old, new] =
                side::read([Side::new(Some(old))?, Side::new(new.as_deref())?], build.settings())?;
            let found = Difference::new(&old, &new);
            console::print(&match if *json { DiffFormat::Json } else { *format } {
                DiffFormat::Text => found.to_text(),
                DiffFormat::Md => found.to_markdown(),
                DiffFormat::Json => console::json(&found)?,
            })?;
            tell_gaps(
                if new.gaps.is_empty() && !old.gaps.is_empty() { &old } else { &new },
                false,
                "`--expand`",
            );
            let breaking = found.all().iter().filter(|change| change.breaking).count();
            Ok(gate(deny, [found.removed.len(), found.changed.len(), found.added.len(), breaking]))
        }
        Command::Python(args) => python::run(args),
    }
}

/// Says what is denied, given how many changes there are of each kind in the order of [`Deny`].
fn gate(deny: &[Deny], counts: [usize; 4]) -> Outcome {
    let words = ["removed item", "changed item", "added item", "breaking change"];
    let kinds = Deny::value_variants().iter().zip(words).zip(counts);
    let denied: Vec<_> = kinds
        .filter(|((kind, _), found)| *found > 0 && deny.contains(kind))
        .map(|((_, word), found)| count(found, word))
        .collect();
    if denied.is_empty() {
        return Outcome::Success;
    }
    console::tell(format_args!("denied: {}", denied.join(", ")));
    Outcome::Finding
}

/// Says what may be missing from a listing, with or without the places. `switch` is what asks for the expansion.
pub(crate) fn tell_gaps(api: &Api, with_places: bool, switch: &str) {
    if !api.unpublished.is_empty() {
        console::tell(format_args!(
            "note: left out since they aren't published, unless named with `--package`: {}",
            printable(&api.unpublished.join(", "))
        ));
    }
    if api.gaps.is_empty() {
        return;
    }
    let remedy = format!("{switch} reads the compiler's expansion");
    if !with_places {
        let causes: std::collections::BTreeSet<_> =
            api.gaps.iter().map(|gap| printable(&gap.cause)).collect();
        return console::tell(format_args!(
            "note: {} may hide names; {remedy}",
            Vec::from_iter(causes).join(", ")
        ));
    }
    console::tell(format_args!("note: these may hide names; {remedy}"));
    for Gap { cause, file, line, count } in &api.gaps {
        let place = line.map_or_else(|| format!("which {file} may set"), |line| format!("at {file}:{line}"));
        let more = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        console::tell(printable(&format!("  {cause} {place}{more}")));
    }
}

/// A snapshot that a project keeps, and how many items it has.
pub(crate) fn kept(project: &Project, config: &ApiConfig) -> Result<(Output, usize)> {
    let mut api = configured(project, config)?;
    api.narrow();
    let text = api.to_text(Some(&project.command));
    Ok((
        Output { path: config.output.clone(), part: Part::WholeStartingWith(SNAPSHOT_START), text },
        api.items.len(),
    ))
}

/// The API that an entry of the project describes, once all that the entry names has been found.
pub(crate) fn configured(project: &Project, config: &ApiConfig) -> Result<Api> {
    let settings = config.settings();
    let api = opsheet_api::read(&project.path(&config.path), &settings)?;
    Api::check_names(&settings, &[&api]).map_err(|error| error.in_file(project.config_file()))?;
    Ok(api)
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
        }
    }
}
