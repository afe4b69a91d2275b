//! `bench`: its arguments, which the light build knows too.

#[cfg(feature = "bench")]
mod history;
#[cfg(feature = "bench")]
mod progress;
#[cfg(feature = "bench")]
mod results;
#[cfg(feature = "bench")]
mod suite;
#[cfg(feature = "bench")]
pub(crate) mod wrappers;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

use crate::flags::{Force, FormatFlags, TextMarkdownOrJson, TextOrJson};

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:\n  opsheet bench\n  opsheet bench parser --repeats 20\n  opsheet bench --against main --markdown\n  opsheet bench --range v1.0..main"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    suite: SuiteArgs,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Measures any command, and appends its figures to a file.
    Wrap(WrapArgs),
    /// Measures each crate of a Cargo build.
    Cargo(CargoArgs),
    /// Wraps gcc, clang or llc, and records each compilation and its phases.
    Cc(CcArgs),
    /// Stands in for Lean's leanir, and appends to the file that `WRAPPER_OUT` names.
    Leanir(LeanirArgs),
    /// Lists the regressions and improvements between two sets of runs, and exits with 1 if there is a regression.
    Compare(CompareArgs),
    /// Lists the commits at which metrics changed, over all recorded runs.
    History(HistoryArgs),
    /// Finds the commit at which a metric changed, and the function behind it.
    Bisect(BisectArgs),
    /// Writes the history as one HTML page that needs no server.
    Report(ReportArgs),
    /// Prints measurements in another tool's format.
    Export(ExportArgs),
}

#[derive(clap::Args)]
struct SuiteArgs {
    /// Only these benchmarks: a name, a part of one, or a glob.
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Measure this revision too, interleaved and in a temporary work tree, and compare.
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Measure the commits of this range that lack a run, each with today's benchmarks, and list its steps.
    #[arg(long, value_name = "OLD..NEW", conflicts_with_all = ["against", "markdown"])]
    range: Option<String>,
    /// Measure each benchmark this many times.
    #[arg(long, value_name = "N")]
    repeats: Option<NonZero<u16>>,
    /// Run each benchmark this many times first.
    #[arg(long, value_name = "N")]
    warmup: Option<u16>,
    /// Print the benchmarks' names, and run nothing.
    #[arg(long, conflicts_with_all = ["against", "range", "json", "format"])]
    list: bool,
    #[command(flatten)]
    results: ResultsArgs,
    #[command(flatten)]
    verdict: VerdictArgs,
}

#[derive(clap::Args)]
struct ResultsArgs {
    /// The folder of recorded runs [default: bench/results].
    #[arg(long = "results", id = "results", value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
struct VerdictArgs {
    #[command(flatten)]
    thresholds: ThresholdArgs,
    /// Print every row of long lists.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: FormatFlags<TextMarkdownOrJson>,
    /// The same as `--format md`, which suits a pull request.
    #[arg(long, conflicts_with_all = ["json", "format"])]
    markdown: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
struct ThresholdArgs {
    /// Report only changes above this, for the metrics that match; `*` is any text.
    #[arg(long, value_name = "[PATTERN=]PERCENT")]
    threshold: Vec<String>,
    /// Take these metrics to have no noise, so that one run is enough.
    #[arg(long, value_name = "PATTERN")]
    exact: Vec<String>,
    /// Take a rise of these metrics for an improvement.
    #[arg(long, value_name = "PATTERN")]
    higher_is_better: Vec<String>,
    /// Compare only these metrics. Among fewer, smaller changes show.
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Leave these metrics out.
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<String>,
}

#[derive(clap::Args)]
#[command(after_help = r"Examples:
  opsheet bench wrap --output run.jsonl --topic parser --artifact parser.o -- gcc -c parser.c
  opsheet bench wrap --output run.jsonl --topic train --phases '^(\w+) took (\S+)' -- ./train")]
struct WrapArgs {
    /// The JSONL file to append to, instead of the one in `WRAPPER_OUT`.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What the metrics' names start with.
    #[arg(long)]
    topic: String,
    /// Record the bytes of this file or folder, under its extension.
    #[arg(long, value_name = "PATH")]
    artifact: Vec<PathBuf>,
    /// Also record the sections and functions of each artifact.
    #[arg(long, requires = "artifact")]
    symbols: bool,
    /// Read phases from the output, by groups for the phase, the time and optionally its unit.
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    phases: Option<String>,
    /// Read phases from the report of clang, gcc, lean, llc, mlir or rustc, which the command asks for.
    #[arg(long, value_name = "COMPILER", conflicts_with = "phases")]
    reader: Option<String>,
    /// Count instructions under valgrind, which needs no hardware counters, and take no times.
    #[arg(long, conflicts_with_all = ["phases", "reader"])]
    cachegrind: bool,
    /// The program and its arguments.
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet bench cargo --output run.jsonl -- build --release
  opsheet bench cargo --output run.jsonl --phases --ir -- build -p parser")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
struct CargoArgs {
    /// The JSONL file to append to, instead of the one in `WRAPPER_OUT`.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What the metrics' names start with.
    #[arg(long, default_value = "build")]
    topic: String,
    /// Also record the times of rustc's passes.
    #[arg(long)]
    phases: bool,
    /// Also record the sizes of LLVM IR and MIR, and of each function. This changes the code that rustc generates.
    #[arg(long)]
    ir: bool,
    /// Also record the sections and functions of the packages that Cargo is asked to build.
    #[arg(long)]
    symbols: bool,
    /// Count each crate's instructions under valgrind, and take no times.
    #[arg(long, conflicts_with = "phases")]
    cachegrind: bool,
    /// Cargo's arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "CARGO_ARGS")]
    arguments: Vec<OsString>,
}

#[derive(Default, clap::Args)]
#[command(after_help = r#"Examples:
  WRAPPER_OUT=$PWD/run.jsonl make CC="opsheet bench cc gcc"
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER="opsheet;bench;cc""#)]
struct CcArgs {
    /// The JSONL file to append to, instead of the one in `WRAPPER_OUT`. Without one nothing is measured.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Name the sources from this folder, instead of their repository's top.
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Don't ask the compiler for its phases, templates and headers, which costs it some time.
    #[arg(long)]
    no_phases: bool,
    /// Also record the sections and functions of each file that it writes.
    #[arg(long)]
    symbols: bool,
    /// Count instructions under valgrind, and take no times.
    #[arg(long)]
    cachegrind: bool,
    /// The compiler and its arguments.
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  WRAPPER_OUT=run.jsonl opsheet bench leanir setup.json Demo.ir Demo.c")]
struct LeanirArgs {
    /// SETUP IR C [FLAGS...], as leanir takes them.
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet bench compare
  opsheet bench compare v1.2 latest --markdown
  opsheet bench compare old/ new/ --threshold '*//maxrss=5%'")]
struct CompareArgs {
    /// A JSONL file, a folder with one for each run, a recorded run or revision, `latest` or `previous`.
    #[arg(default_value = "previous")]
    old: PathBuf,
    /// The same.
    #[arg(default_value = "latest")]
    new: PathBuf,
    #[command(flatten)]
    results: ResultsArgs,
    #[command(flatten)]
    verdict: VerdictArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet bench history\n  opsheet bench history main --only '*//task-clock' --json"
)]
struct HistoryArgs {
    /// The revision whose first parents are followed.
    #[arg(value_name = "REV")]
    tip: Option<String>,
    #[command(flatten)]
    results: ResultsArgs,
    /// Print every step.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: FormatFlags<TextOrJson>,
    #[command(flatten)]
    thresholds: ThresholdArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet bench bisect v1.0 --metric '*//bytes .rlib'
  opsheet bench bisect v1.0 v1.1 --metric 'parser//task-clock' --json")]
struct BisectArgs {
    /// A revision before the step.
    good: String,
    /// A revision after it.
    #[arg(default_value = "HEAD")]
    bad: String,
    /// The metric's whole name; `*` is any text. Of several, the one that changed most is followed.
    #[arg(long, value_name = "PATTERN")]
    metric: String,
    /// The most repeats with which two commits are compared, if the metric is noisy.
    #[arg(long, value_name = "N", default_value = "40", value_parser = clap::value_parser!(u16).range(3..))]
    max_repeats: u16,
    /// Run the benchmark this many times before measuring a commit.
    #[arg(long, value_name = "N")]
    warmup: Option<u16>,
    #[command(flatten)]
    results: ResultsArgs,
    /// Print every row of the commit's comparison.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: FormatFlags<TextOrJson>,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet bench report\n  opsheet bench report v1/ v2/ v3/ --output history.html"
)]
struct ReportArgs {
    /// Files or folders, oldest first, instead of the recorded runs.
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The page [default: report.html, in the folder of results if no PATH is given].
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    results: ResultsArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet bench export --all\n  opsheet bench export run.jsonl --format bencher"
)]
struct ExportArgs {
    /// The measurements, named as for `bench compare`.
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// What to print.
    #[arg(long, value_enum, default_value = "csv")]
    format: ExportFormat,
    /// Print every recorded commit, as CSV.
    #[arg(long, conflicts_with = "run")]
    all: bool,
    /// Write this file, whole or not at all, instead of printing.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    results: ResultsArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ExportFormat {
    Csv,
    Bencher,
    GithubActionBenchmark,
}

impl Args {
    pub(crate) fn writes_a_page(&self) -> bool {
        matches!(self.command, Some(Command::Report(_)))
    }
}

#[cfg(feature = "bench")]
pub(crate) fn run(args: &Args) -> anyhow::Result<crate::Outcome> {
    match &args.command {
        None => suite::run(&args.suite),
        Some(Command::Wrap(args)) => wrappers::wrap(args),
        Some(Command::Cargo(args)) => wrappers::cargo(args),
        Some(Command::Cc(args)) => wrappers::cc(args),
        Some(Command::Leanir(args)) => wrappers::leanir(&args.arguments),
        Some(Command::Compare(args)) => results::compare(args),
        Some(Command::History(args)) => history::list(args),
        Some(Command::Bisect(args)) => history::bisect(args),
        #[cfg(feature = "site")]
        Some(Command::Report(args)) => results::report(args),
        #[cfg(not(feature = "site"))]
        Some(Command::Report(_)) => Err(crate::handover::not_in_this_build()),
        Some(Command::Export(args)) => results::export(args),
    }
}
