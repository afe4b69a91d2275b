//! `bench wrap`, `cargo`, `cc` and `leanir`: each runs a command, appends its lines, and ends as the command did.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use opsheet_base::Error;
use opsheet_bench::phases::PhaseReader;
use opsheet_bench::{Artifact, Invocation, Job, Log, Measured, Meter, OUTPUT_VARIABLE, check_topic};

use super::{CargoArgs, CcArgs, WrapArgs};
use crate::{Outcome, console};

/// Runs as a wrapper if this program was started in a compiler's place: by a link named `leanir` or like `opsheet-gcc`,
/// by the Cargo of `bench cargo`, or by `bench` for one command.
pub(crate) fn run_if_wrapper(is_subcommand: fn(&str) -> bool) -> Option<Result<Outcome>> {
    let words: Vec<_> = env::args_os().collect();
    let (program, arguments) = words.split_first()?;
    if let Some(result) = run_with_small_parser(arguments) {
        return Some(result);
    }

    if let [flag, order] = arguments
        && flag == opsheet_bench::suite::HELPER_FLAG
    {
        return Some(
            opsheet_bench::suite::serve(Path::new(order)).map(|()| Outcome::Success).map_err(Into::into),
        );
    }

    let name = Path::new(program).file_name()?.to_str()?.trim_end_matches(env::consts::EXE_SUFFIX);
    if name == "leanir" {
        return Some(leanir(arguments));
    }

    if let Some(compiler) = name.strip_prefix("opsheet-")
        && opsheet_bench::cc::is_compiler(compiler)
    {
        let command = std::iter::once(compiler.into()).chain(arguments.iter().cloned()).collect();
        return Some(cc(&CcArgs { command, ..CcArgs::default() }));
    }

    if !opsheet_bench::cargo::is_called_by_cargo() {
        return None;
    }

    // A build script or a test may itself run opsheet during `bench cargo`.
    if let Some(word) = arguments.first()?.to_str()
        && (word.starts_with('-') || word == "help" || is_subcommand(word))
    {
        return None;
    }
    Some(rustc(arguments))
}

/// Runs `bench wrap` or `bench cc` without building the parser of all commands. A wrapper starts for every file of a
/// build, and that parser would take a tenth of its time. Arguments that the small parser rejects, such as `--help`,
/// are left to the full one.
fn run_with_small_parser(arguments: &[OsString]) -> Option<Result<Outcome>> {
    fn parse<A: Args>(words: &[OsString]) -> Option<A> {
        let matches = A::augment_args(clap::Command::new("")).try_get_matches_from(words).ok()?;
        A::from_arg_matches(&matches).ok()
    }

    match arguments {
        [first, second, ..] if first == "bench" && second == "wrap" => Some(wrap(&parse(&arguments[1..])?)),
        [first, second, ..] if first == "bench" && second == "cc" => Some(cc(&parse(&arguments[1..])?)),
        _ => None,
    }
}

pub(super) fn wrap(args: &WrapArgs) -> Result<Outcome> {
    check_topic(&args.topic)?;
    let phase_reader = args
        .phases
        .as_deref()
        .map(PhaseReader::pattern)
        .or(args.reader.as_deref().map(PhaseReader::compiler))
        .transpose()?;
    let log = open_required_log(args.output.as_deref())?;
    let job = Job {
        command: Invocation::new(&args.command),
        topic: args.topic.clone(),
        artifacts: args.artifact.iter().map(Artifact::from).collect(),
        symbols: args.symbols,
        phase_reader,
        meter: Meter::new(args.cachegrind),
    };
    record_and_exit(&job.measure()?, Some(&log))
}

pub(super) fn cargo(args: &CargoArgs) -> Result<Outcome> {
    check_topic(&args.topic)?;
    let log = open_required_log(args.output.as_deref())?;
    let job = Job { command: Invocation::new(&args.arguments), topic: args.topic.clone(), ..Job::default() };
    let options = opsheet_bench::cargo::Options {
        phases: args.phases,
        ir: args.ir,
        symbols: args.symbols,
        cachegrind: args.cachegrind,
    };
    record_and_exit(&opsheet_bench::cargo::measure(job, options)?, Some(&log))
}

pub(super) fn cc(args: &CcArgs) -> Result<Outcome> {
    // A build that is configured with the launcher must work when nobody measures.
    let Some(output) = output_path(args.output.as_deref()) else {
        return record_and_exit(&opsheet_bench::cc::pass_through(&args.command), None);
    };

    let log = Log::open(&output)?;
    let options = opsheet_bench::cc::Options {
        root: args.root.as_deref(),
        phases: !args.no_phases,
        symbols: args.symbols,
        meter: Meter::new(args.cachegrind),
    };
    record_and_exit(&opsheet_bench::cc::measure(&args.command, options)?, Some(&log))
}

pub(super) fn leanir(arguments: &[OsString]) -> Result<Outcome> {
    let Some(path) = output_path(None) else {
        let error = Error::new(format_args!("`{OUTPUT_VARIABLE}` isn't set"));
        return Err(error.help("name the JSONL file to append to in it").into());
    };

    let log = Log::open(&path)?;
    record_and_exit(&opsheet_bench::leanir::measure(arguments)?, Some(&log))
}

fn rustc(arguments: &[OsString]) -> Result<Outcome> {
    record_and_exit(&opsheet_bench::cargo::measure_rustc(arguments)?, None)
}

/// The file that `--output` names, or else the environment.
fn output_path(flag: Option<&Path>) -> Option<PathBuf> {
    if let Some(path) = flag {
        return Some(path.to_owned());
    }

    let path = env::var_os(OUTPUT_VARIABLE)?;
    if path.is_empty() { None } else { Some(path.into()) }
}

fn open_required_log(flag: Option<&Path>) -> opsheet_base::Result<Log> {
    let Some(path) = output_path(flag) else {
        return Err(Error::new("there is no file to append to")
            .help(format_args!("give `--output FILE`, or set `{OUTPUT_VARIABLE}`")));
    };
    Log::open(&path)
}

/// Appends the measurements, and exits as the command did. It returns only with an error.
fn record_and_exit(measured: &Measured, log: Option<&Log>) -> Result<Outcome> {
    measured.remarks.iter().for_each(console::report);
    if let Some(log) = log
        && !measured.lines.is_empty()
    {
        // A limitation of this machine applies to every command, so it is reported only with the first.
        let is_first = log.append(&measured.lines)?;
        if is_first {
            measured.limit.iter().for_each(console::report);
        }
    }
    std::process::exit(measured.exit.propagate())
}
