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
    /// Runs any command, and appends its measurements to a JSONL file.
    Wrap(WrapArgs),
    /// Measures each crate of a Cargo build.
    Cargo(CargoArgs),
    /// Wraps gcc, clang or llc, and records each compilation with its phases.
    Cc(CcArgs),
    /// Wraps Lean's leanir, and appends its measurements to the file that `WRAPPER_OUT` names.
    Leanir(LeanirArgs),
    /// Lists the regressions and improvements between two sets of runs, and exits with 1 if there is a regression.
    Compare(CompareArgs),
    /// Lists the commits at which metrics changed, over all recorded runs.
    History(HistoryArgs),
    /// Finds the commit that changed a metric, and the function responsible.
    Bisect(BisectArgs),
    /// Writes the history of measurements as one HTML page that needs no server.
    Report(ReportArgs),
    /// Prints measurements in another tool's format.
    Export(ExportArgs),
}

#[derive(clap::Args)]
struct SuiteArgs {
    /// Run only these benchmarks, each given as a name, part of a name, or a glob [default: all].
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Also measure this revision as a baseline, and compare with it. It is checked out in a temporary work tree, and
    /// the runs are interleaved.
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Run the current benchmarks on each commit of this range that has no recorded run, and list the commits at
    /// which metrics changed.
    #[arg(long, value_name = "OLD..NEW", conflicts_with_all = ["against", "markdown"])]
    range: Option<String>,
    /// Measure each benchmark this many times, instead of `repeats` in bench.toml.
    #[arg(long, value_name = "N")]
    repeats: Option<NonZero<u16>>,
    /// Run each benchmark this many times before measuring, instead of `warmup` in bench.toml.
    #[arg(long, value_name = "N")]
    warmup: Option<u16>,
    /// Print the names of the benchmarks without running them.
    #[arg(long, conflicts_with_all = ["against", "range", "json", "format"])]
    list: bool,
    #[command(flatten)]
    results: ResultsArgs,
    #[command(flatten)]
    verdict: VerdictArgs,
}

#[derive(clap::Args)]
struct ResultsArgs {
    /// The folder of recorded runs [default: `results` in bench.toml, or else bench/results].
    #[arg(long = "results", id = "results", value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
struct VerdictArgs {
    #[command(flatten)]
    thresholds: ThresholdArgs,
    /// Print long lists in full.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: FormatFlags<TextMarkdownOrJson>,
    /// Print Markdown, which suits a pull request. This is short for `--format md`.
    #[arg(long, conflicts_with_all = ["json", "format"])]
    markdown: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
struct ThresholdArgs {
    /// Report only changes larger than this percentage. A pattern limits it to the matching metrics: it must match
    /// the whole name, and `*` matches any text. Can be repeated.
    #[arg(long, value_name = "[PATTERN=]PERCENT")]
    threshold: Vec<String>,
    /// Treat the matching metrics as free of noise, so that one run is enough to compare them. Can be repeated.
    #[arg(long, value_name = "PATTERN")]
    exact: Vec<String>,
    /// Treat an increase in the matching metrics as an improvement. Can be repeated.
    #[arg(long, value_name = "PATTERN")]
    higher_is_better: Vec<String>,
    /// Compare only the matching metrics. With fewer metrics, smaller changes can be detected. Can be repeated.
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Ignore the matching metrics. Can be repeated.
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<String>,
}

#[derive(clap::Args)]
#[command(after_help = r"Examples:
  opsheet bench wrap --output run.jsonl --topic parser --artifact parser.o -- gcc -c parser.c
  opsheet bench wrap --output run.jsonl --topic train --phases '^(\w+) took (\S+)' -- ./train")]
struct WrapArgs {
    /// Append the measurements to this JSONL file [default: `WRAPPER_OUT`].
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The prefix of the metrics' names.
    #[arg(long)]
    topic: String,
    /// Record the size of this file or folder. The metric is named after its extension, or after its name if it has
    /// none. Can be repeated.
    #[arg(long, value_name = "PATH")]
    artifact: Vec<PathBuf>,
    /// Also record the sizes of each artifact's sections and functions.
    #[arg(long, requires = "artifact")]
    symbols: bool,
    /// Read phase times from standard output and error with this regular expression. Its groups are `phase`, `time`
    /// and optionally `unit`, by name or in that order. A time is in seconds unless it ends in ns, us, ms or min.
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    phases: Option<String>,
    /// Read phase times from the timing report of clang, gcc, lean, llc, mlir or rustc. The command itself must turn
    /// that report on.
    #[arg(long, value_name = "COMPILER", conflicts_with = "phases")]
    reader: Option<String>,
    /// Count instructions with valgrind instead of measuring times. This needs no hardware counters.
    #[arg(long, conflicts_with_all = ["phases", "reader"])]
    cachegrind: bool,
    /// The program to run, and its arguments.
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet bench cargo --output run.jsonl -- build --release
  opsheet bench cargo --output run.jsonl --phases --ir -- build -p parser")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
struct CargoArgs {
    /// Append the measurements to this JSONL file [default: `WRAPPER_OUT`].
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The prefix of the metrics' names.
    #[arg(long, default_value = "build")]
    topic: String,
    /// Also record the times of rustc's passes. This sets `RUSTC_BOOTSTRAP`, which changes the bytes of an rlib.
    #[arg(long)]
    phases: bool,
    /// Also record the sizes of LLVM IR and MIR, and the IR of each module and function. This changes how rustc
    /// generates code, and so its times.
    #[arg(long)]
    ir: bool,
    /// Also record the sizes of the sections and functions of the packages that Cargo is asked to build.
    #[arg(long)]
    symbols: bool,
    /// Count each crate's instructions with valgrind instead of measuring times.
    #[arg(long, conflicts_with = "phases")]
    cachegrind: bool,
    /// The arguments for Cargo, such as `build --release`.
    #[arg(required = true, trailing_var_arg = true, value_name = "CARGO_ARGS")]
    arguments: Vec<OsString>,
}

#[derive(Default, clap::Args)]
#[command(after_help = r#"Examples:
  WRAPPER_OUT=$PWD/run.jsonl make CC="opsheet bench cc gcc"
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER="opsheet;bench;cc""#)]
struct CcArgs {
    /// Append the measurements to this JSONL file [default: `WRAPPER_OUT`]. If neither is set, the compiler runs
    /// without being measured.
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Name source files relative to this folder [default: the top of their repository].
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Don't ask the compiler to report on phases, templates and headers. Those reports slow it down a little.
    #[arg(long)]
    no_phases: bool,
    /// Also record the sizes of the sections and functions in each output file.
    #[arg(long)]
    symbols: bool,
    /// Count instructions with valgrind instead of measuring times.
    #[arg(long)]
    cachegrind: bool,
    /// The compiler and its arguments.
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  WRAPPER_OUT=run.jsonl opsheet bench leanir setup.json Demo.ir Demo.c")]
struct LeanirArgs {
    /// The arguments for leanir: SETUP IR C [FLAGS...].
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet bench compare
  opsheet bench compare v1.2 latest --markdown
  opsheet bench compare old/ new/ --threshold '*//maxrss=5%'")]
struct CompareArgs {
    /// The baseline: a JSONL file, a folder with one file for each run, a recorded run or revision, `latest` or
    /// `previous`.
    #[arg(default_value = "previous")]
    old: PathBuf,
    /// The measurements to compare with the baseline, named in the same way.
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
    /// Follow the first parents of this revision [default: HEAD].
    #[arg(value_name = "REV")]
    tip: Option<String>,
    #[command(flatten)]
    results: ResultsArgs,
    /// Print every change instead of shortening the list.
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
    /// A revision from before the metric changed.
    good: String,
    /// A revision from after the metric changed.
    #[arg(default_value = "HEAD")]
    bad: String,
    /// The whole name of the metric, in which `*` matches any text. If several match, the one that changed most is
    /// used.
    #[arg(long, value_name = "PATTERN")]
    metric: String,
    /// Repeat a noisy measurement at most this many times when comparing two commits.
    #[arg(long, value_name = "N", default_value = "40", value_parser = clap::value_parser!(u16).range(3..))]
    max_repeats: u16,
    /// Run the benchmark this many times before measuring a commit.
    #[arg(long, value_name = "N")]
    warmup: Option<u16>,
    #[command(flatten)]
    results: ResultsArgs,
    /// Print the comparison for the commit in full.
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
    /// JSONL files or folders to show, oldest first [default: the recorded runs].
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the page to this file [default: report.html, in the folder of recorded runs unless a PATH is given].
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
    /// The measurements to export: a JSONL file, a folder, a recorded run or revision, `latest` or `previous`.
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// The format to export to.
    #[arg(long, value_enum, default_value = "csv")]
    format: ExportFormat,
    /// Export every recorded commit. This works only with CSV.
    #[arg(long, conflicts_with = "run")]
    all: bool,
    /// Write to this file atomically instead of printing.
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
        Some(Command::Report(_)) => Err(crate::outcome::not_in_this_build()),
        Some(Command::Export(args)) => results::export(args),
    }
}
