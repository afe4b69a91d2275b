//! Measuring each crate of a Cargo build.
//!
//! Cargo calls this program in place of rustc, and each call appends its figures to a file. They get their final names
//! once the build has succeeded.

mod rustc;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use opsheet_base::{Diagnostic, Error, Result, files, paths};
use serde::{Deserialize, Serialize};

use crate::metric::{INSTRUCTIONS, SETTINGS, combine, split};
use crate::process::Valgrind;
use crate::system::{lock_and_empty, this_program};
use crate::{Invocation, Job, Line, Measured, Meter};
pub use rustc::{is_called_by_cargo, measure_rustc};

/// The environment variable that passes [`WrapperSettings`] to each rustc wrapper, as JSON.
const SETTINGS_VARIABLE: &str = "OPSHEET_BENCH_CARGO";

/// The subcommands that are known to take `--target-dir`.
const WITH_TARGET_DIR: &[&str] =
    &["b", "bench", "build", "c", "check", "clippy", "d", "doc", "install", "r", "run", "rustc", "t", "test"];

/// What to measure of each crate.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command")]
pub struct Options {
    /// The times of rustc's passes.
    pub phases: bool,
    /// The sizes of LLVM IR and MIR.
    pub ir: bool,
    /// The sections and functions of the programs and libraries of the packages that were asked for.
    pub symbols: bool,
    /// Instructions under valgrind, instead of times.
    pub cachegrind: bool,
}

/// What each rustc wrapper is told.
#[derive(Serialize, Deserialize)]
struct WrapperSettings {
    figures_file: PathBuf,
    options: Options,
}

/// The figures of one compilation. The package's topic isn't part of the metrics' names yet.
#[derive(Serialize, Deserialize)]
struct CrateFigures {
    package: String,
    version: String,
    lines: Vec<Line>,
}

/// Runs a job whose words are Cargo's arguments.
///
/// # Errors
/// When its target folder can't be prepared, or the figures can't be read back.
pub fn measure(mut job: Job, mut options: Options) -> Result<Measured> {
    let arguments = job.command.words.clone();
    // Only rustup's proxy takes a `+toolchain`.
    let cargo = match env::var_os("CARGO") {
        Some(cargo) if toolchain(&arguments).is_none() => cargo,
        _ => "cargo".into(),
    };
    job.command.words.insert(0, cargo);

    // Cargo's own instructions depend on how long it waits, so the whole is the sum of the crates.
    options.cachegrind = Meter::new(options.cachegrind) == Meter::Valgrind;
    if options.cachegrind {
        Valgrind::check(&job.command)?;
        options.phases = false;
        job.meter = Meter::Nothing;
    }

    let scratch = paths::scratch()?;
    let lock = if option_value(&arguments, "--target-dir").is_none() {
        Some(use_empty_target(&mut job, scratch.path())?)
    } else {
        None
    };

    let settings = WrapperSettings { figures_file: scratch.path().join("notes.jsonl"), options };
    job.command.set("RUSTC_WRAPPER", this_program()?);
    job.command.set(
        SETTINGS_VARIABLE,
        serde_json::to_string(&settings)
            .map_err(|error| Error::new(error).in_file(&settings.figures_file))?,
    );

    let mut measured = job.measure()?;
    drop(lock);
    if !measured.is_success() {
        return Ok(measured);
    }

    let crates = named_lines(&read_figures(&settings.figures_file)?, &job.topic);
    if crates.is_empty() {
        measured.remarks.push(Diagnostic::note(
            "Cargo compiled nothing, so there are figures only for the whole command",
        ));
    }
    if options.ir && arguments.iter().take(2).any(|word| word == "check" || word == "clippy") {
        measured.remarks.push(Diagnostic::note("a check generates no code, so there is no IR"));
    }
    measured.remarks.extend(other_wrapper_note());

    if options.cachegrind {
        let counts = crates.iter().filter(|line| split(&line.metric).1 == INSTRUCTIONS);
        let total = counts.fold(0.0, |total, line| total + line.value);
        measured.lines.insert(0, Line::count(&job.topic, INSTRUCTIONS, total));
    }
    for (name, is_on) in [("phases", options.phases), ("ir", options.ir)] {
        if is_on {
            measured.lines.push(Line::count(&format!("{}{SETTINGS}", job.topic), name, 1.0));
        }
    }
    measured.lines.extend(crates);
    Ok(measured)
}

/// Sends a build to an empty folder, since an up-to-date crate gives no figures, and returns the lock on that folder.
/// The path is the same in every run, since compilers write it into their output.
fn use_empty_target(job: &mut Job, scratch: &Path) -> Result<File> {
    let command = &mut job.command;
    let usual = folders(command);
    let folder = usual.as_ref().map_or(scratch, |usual| &usual.target_directory).join("opsheet-bench");
    let lock = lock_and_empty(&folder)?;

    // A variable would reach the Cargo that a build script runs, which would then wait for this one's lock.
    let is_option = |word: &&OsString| matches!(word.as_encoded_bytes(), [b'+' | b'-', ..]);
    let subcommand = 1 + command.words.iter().skip(1).take_while(is_option).count();
    if command.words.get(subcommand).is_some_and(|word| WITH_TARGET_DIR.iter().any(|known| word == known)) {
        command.words.splice(subcommand + 1..=subcommand, ["--target-dir".into(), folder.clone().into()]);
    } else {
        command.set("CARGO_TARGET_DIR", &folder);
    }

    let Some(Folders { target_directory, build_directory }) = usual else { return Ok(lock) };
    if build_directory.is_some_and(|build_directory| build_directory != target_directory) {
        command.set("CARGO_BUILD_BUILD_DIR", &folder);
    }

    for artifact in &mut job.artifacts {
        let real_path = files::real(&command.resolve(&artifact.path));
        if let Ok(inside) = real_path.strip_prefix(files::real(&target_directory)) {
            artifact.path = folder.join(inside);
        }
    }
    Ok(lock)
}

fn toolchain(arguments: &[OsString]) -> Option<&OsString> {
    arguments.first().filter(|word| word.as_encoded_bytes().starts_with(b"+"))
}

/// The value of an option that appears before any `--`.
fn option_value(words: &[OsString], option: &str) -> Option<OsString> {
    let mut words = words.iter().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        match word.to_str().and_then(|word| word.strip_prefix(option)) {
            Some("") => return words.next().cloned(),
            Some(rest) if rest.starts_with('=') => return Some(rest[1..].into()),
            _ => {}
        }
    }
    None
}

#[derive(Deserialize)]
pub(crate) struct Folders {
    pub(crate) target_directory: PathBuf,
    pub(crate) build_directory: Option<PathBuf>,
}

/// Where a Cargo command would build. Outside a package this is `None`: the command then needs no folder, or reports
/// the error itself.
pub(crate) fn folders(cargo: &Invocation) -> Option<Folders> {
    let (program, arguments) = cargo.words.split_first()?;
    let mut metadata = cargo.with_words([program].into_iter().chain(toolchain(arguments)));
    metadata.words.extend(["metadata", "--no-deps", "--format-version=1"].map(OsString::from));
    if let Some(path) = option_value(arguments, "--manifest-path") {
        metadata.words.extend(["--manifest-path".into(), path]);
    }
    serde_json::from_str(&metadata.output()?).ok()
}

/// A note about another rustc wrapper, if one was replaced or distorts the figures.
fn other_wrapper_note() -> Option<Diagnostic> {
    if program_in("RUSTC_WORKSPACE_WRAPPER").is_some_and(|program| program.contains("sccache")) {
        return Some(Diagnostic::note(
            "sccache compiles in its server, so the figures of the workspace's crates are too low",
        ));
    }

    let replaced = program_in("RUSTC_WRAPPER").or_else(|| program_in("CARGO_BUILD_RUSTC_WRAPPER"))?;
    Some(Diagnostic::note(format_args!(
        "the wrapper `{replaced}` wasn't used, since it could hide rustc's work"
    )))
}

fn program_in(variable: &str) -> Option<String> {
    let program = env::var(variable).ok()?;
    if program.is_empty() { None } else { Some(program) }
}

fn read_figures(file: &Path) -> Result<Vec<CrateFigures>> {
    let read = || -> io::Result<_> {
        let bytes = if file.exists() { fs::read(file)? } else { Vec::new() };
        Ok(serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>()?)
    };
    read().map_err(|error| Error::new(format_args!("can't read the crates' figures: {error}")).in_file(file))
}

/// Puts the package's topic before each metric.
///
/// A package's name has its version only if the build has several, so that an upgrade shows as a change. A crate that
/// is compiled twice, as for the host and the target, gets the sum of its costs and the higher peak of memory.
fn named_lines(compilations: &[CrateFigures], topic: &str) -> Vec<Line> {
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for figures in compilations {
        versions.entry(&figures.package).or_default().insert(&figures.version);
    }

    let mut by_metric = BTreeMap::<String, Line>::new();
    for CrateFigures { package, version, lines } in compilations {
        let suffix = if versions[package].len() > 1 { format!("@{version}") } else { String::new() };
        for line in lines {
            let metric = format!("{topic}/crate/{package}{suffix}/{}", line.metric);
            let total = by_metric.entry(metric.clone()).or_insert_with(|| Line {
                metric,
                value: 0.0,
                ..line.clone()
            });
            total.value = combine(&line.metric, total.value, line.value);
        }
    }
    by_metric.into_values().collect()
}
