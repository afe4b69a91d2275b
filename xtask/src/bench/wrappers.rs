//! `bench wrap`, `cargo`, `cc` and `leanir`: each runs a command, appends its lines, and ends as the command did.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use opsheet_base::Error;
use opsheet_bench::phases::Tap;
use opsheet_bench::{Artifact, Invocation, Job, Log, Measured, Meter, OUTPUT_VARIABLE, check_topic};

use super::{CargoArgs, CcArgs, WrapArgs};
use crate::{Action, Outcome, console};

/// Runs as a wrapper if this program was started in a compiler's place: by a link named `leanir` or like `opsheet-gcc`,
/// by the Cargo of `bench cargo`, or by `bench` for one command.
pub(crate) fn stand_in() -> Option<Result<Outcome>> {
    let words: Vec<_> = env::args_os().collect();
    let (program, arguments) = words.split_first()?;
    if let Some(result) = shortcut(arguments) {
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
    if let Some(compiler) = name.strip_prefix("opsheet-").filter(|name| opsheet_bench::cc::is_compiler(name))
    {
        let command = std::iter::once(compiler.into()).chain(arguments.iter().cloned()).collect();
        return Some(cc(&CcArgs { command, ..CcArgs::default() }));
    }
    // A build script or a test may use opsheet itself.
    let is_own = |word: &str| word.starts_with('-') || word == "help" || Action::has_subcommand(word);
    (opsheet_bench::cargo::is_called_by_cargo() && !arguments.first()?.to_str().is_some_and(is_own))
        .then(|| end(&opsheet_bench::cargo::measure_rustc(arguments)?, None))
}

/// A wrapper starts for every file of a build, and the parser of all commands takes a tenth of that time to make. Whatever
/// a wrapper's own parser refuses, such as `--help`, is left to that one.
fn shortcut(arguments: &[OsString]) -> Option<Result<Outcome>> {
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
    let tap =
        args.phases.as_deref().map(Tap::pattern).or(args.reader.as_deref().map(Tap::compiler)).transpose()?;
    let log = required(args.output.as_deref())?;
    let job = Job {
        command: Invocation::new(&args.command),
        topic: args.topic.clone(),
        artifacts: args.artifact.iter().map(Artifact::from).collect(),
        symbols: args.symbols,
        tap,
        meter: Meter::new(args.cachegrind),
    };
    end(&job.measure()?, Some(&log))
}

pub(super) fn cargo(args: &CargoArgs) -> Result<Outcome> {
    check_topic(&args.topic)?;
    let log = required(args.output.as_deref())?;
    let job = Job { command: Invocation::new(&args.arguments), topic: args.topic.clone(), ..Job::default() };
    let options = opsheet_bench::cargo::Options {
        phases: args.phases,
        ir: args.ir,
        symbols: args.symbols,
        cachegrind: args.cachegrind,
    };
    end(&opsheet_bench::cargo::measure(job, options)?, Some(&log))
}

pub(super) fn cc(args: &CcArgs) -> Result<Outcome> {
    // A build that is configured with the launcher must work when nobody measures.
    let Some(output) = output(args.output.as_deref()) else {
        return end(&opsheet_bench::cc::pass_through(&args.command), None);
    };
    let log = Log::open(&output)?;
    let options = opsheet_bench::cc::Options {
        root: args.root.as_deref(),
        phases: !args.no_phases,
        symbols: args.symbols,
        meter: Meter::new(args.cachegrind),
    };
    end(&opsheet_bench::cc::measure(&args.command, options)?, Some(&log))
}

pub(super) fn leanir(arguments: &[OsString]) -> Result<Outcome> {
    let unset = || {
        Error::new(format_args!("`{OUTPUT_VARIABLE}` isn't set"))
            .help("name the JSONL file to append to in it")
    };
    let log = Log::open(&output(None).ok_or_else(unset)?)?;
    end(&opsheet_bench::leanir::measure(arguments)?, Some(&log))
}

fn output(given: Option<&Path>) -> Option<PathBuf> {
    given
        .map(Path::to_owned)
        .or_else(|| env::var_os(OUTPUT_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from))
}

fn required(given: Option<&Path>) -> opsheet_base::Result<Log> {
    Log::open(&output(given).ok_or_else(|| {
        Error::new("there is no file to append to")
            .help(format_args!("give `--output FILE`, or set `{OUTPUT_VARIABLE}`"))
    })?)
}

/// Returns only with an error.
fn end(measured: &Measured, log: Option<&Log>) -> Result<Outcome> {
    measured.remarks.iter().for_each(console::report);
    if let Some(log) = log
        && !measured.lines.is_empty()
    {
        // What is true of every command on this machine is said only with the first.
        let is_first = log.append(&measured.lines)?;
        if is_first {
            measured.limit.iter().for_each(console::report);
        }
    }
    std::process::exit(measured.exit.imitate())
}
