//! Measuring each crate of a Cargo build. Cargo calls this program in rustc's place, which notes its figures in a
//! file; when the build has succeeded, they get their names.

mod rustc;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use opsheet_base::{Diagnostic, Error, Result, files, paths};
use serde::{Deserialize, Serialize};

use crate::job::{emptied, this_program};
use crate::metric::{INSTRUCTIONS, SETTINGS, combine, split};
use crate::process::Valgrind;
use crate::{Invocation, Job, Line, Measured, Meter};
pub use rustc::{is_called_by_cargo, measure_rustc};

/// Holds an [`Order`] as JSON.
const ORDER: &str = "OPSHEET_BENCH_CARGO";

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
struct Order {
    notes: PathBuf,
    options: Options,
}

/// One compilation's figures, whose metrics go on from the package's topic.
#[derive(Serialize, Deserialize)]
struct Note {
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
    let has_toolchain = toolchain(&arguments).is_some();
    let cargo = env::var_os("CARGO").filter(|_| !has_toolchain).unwrap_or_else(|| "cargo".into());
    job.command.words.insert(0, cargo);

    // Cargo's own instructions depend on how long it waits, so the whole is the sum of the crates.
    options.cachegrind = Meter::new(options.cachegrind) == Meter::Valgrind;
    if options.cachegrind {
        Valgrind::check(&job.command)?;
        options.phases = false;
        job.meter = Meter::Nothing;
    }

    let scratch = paths::scratch()?;
    let lock = if value(&arguments, "--target-dir").is_none() {
        Some(use_empty_target(&mut job, scratch.path())?)
    } else {
        None
    };
    let order = Order { notes: scratch.path().join("notes.jsonl"), options };
    job.command.set("RUSTC_WRAPPER", this_program()?);
    job.command
        .set(ORDER, serde_json::to_string(&order).map_err(|error| Error::new(error).in_file(&order.notes))?);

    let mut measured = job.measure()?;
    drop(lock);
    if !measured.is_success() {
        return Ok(measured);
    }

    let crates = named(&read(&order.notes)?, &job.topic);
    if crates.is_empty() {
        measured.remarks.push(Diagnostic::note(
            "Cargo compiled nothing, so there are figures only for the whole command",
        ));
    }
    if options.ir && arguments.iter().take(2).any(|word| word == "check" || word == "clippy") {
        measured.remarks.push(Diagnostic::note("a check generates no code, so there is no IR"));
    }
    measured.remarks.extend(hidden_work());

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

/// Sends a build to an empty folder, since a fresh crate gives no figures. Its path stays the same, since files embed it.
/// Returns the lock on that folder.
fn use_empty_target(job: &mut Job, scratch: &Path) -> Result<File> {
    let command = &mut job.command;
    let usual = folders(command);
    let folder = usual.as_ref().map_or(scratch, |usual| &usual.target_directory).join("opsheet-bench");
    let lock = emptied(&folder)?;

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
        if let Ok(inside) =
            files::real(&command.resolve(&artifact.path)).strip_prefix(files::real(&target_directory))
        {
            artifact.path = folder.join(inside);
        }
    }
    Ok(lock)
}

fn toolchain(arguments: &[OsString]) -> Option<&OsString> {
    arguments.first().filter(|word| word.as_encoded_bytes().starts_with(b"+"))
}

/// The value of an option that stands before any `--`.
fn value(words: &[OsString], option: &str) -> Option<OsString> {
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

/// Where a command of Cargo would build. Nothing outside a package, where it either needs no folder or says so itself.
pub(crate) fn folders(cargo: &Invocation) -> Option<Folders> {
    let (program, arguments) = cargo.words.split_first()?;
    let mut metadata = cargo.with_words([program].into_iter().chain(toolchain(arguments)));
    metadata.words.extend(["metadata", "--no-deps", "--format-version=1"].map(OsString::from));
    if let Some(path) = value(arguments, "--manifest-path") {
        metadata.words.extend(["--manifest-path".into(), path]);
    }
    serde_json::from_str(&metadata.ask()?).ok()
}

/// What there is to say of other wrappers.
fn hidden_work() -> Option<Diagnostic> {
    let named = |variable: &str| env::var(variable).ok().filter(|program| !program.is_empty());
    if named("RUSTC_WORKSPACE_WRAPPER").is_some_and(|program| program.contains("sccache")) {
        return Some(Diagnostic::note(
            "sccache compiles in its server, so the figures of the workspace's crates are too low",
        ));
    }
    let replaced = named("RUSTC_WRAPPER").or_else(|| named("CARGO_BUILD_RUSTC_WRAPPER"))?;
    Some(Diagnostic::note(format_args!(
        "the wrapper `{replaced}` wasn't used, since it could hide rustc's work"
    )))
}

fn read(file: &Path) -> Result<Vec<Note>> {
    let read = || -> io::Result<_> {
        let bytes = if file.exists() { fs::read(file)? } else { Vec::new() };
        Ok(serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>()?)
    };
    read().map_err(|error| Error::new(format_args!("can't read the crates' figures: {error}")).in_file(file))
}

/// A package's name has its version only if the build has several, so that an upgrade shows as a change. A crate that
/// is compiled twice, as for the host and the target, has the sums and the higher peak.
fn named(notes: &[Note], topic: &str) -> Vec<Line> {
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for note in notes {
        versions.entry(&note.package).or_default().insert(&note.version);
    }
    let mut lines = BTreeMap::<String, Line>::new();
    for Note { package, version, lines: noted } in notes {
        let version = if versions[package].len() > 1 { format!("@{version}") } else { String::new() };
        for line in noted {
            let metric = format!("{topic}/crate/{package}{version}/{}", line.metric);
            let all =
                lines.entry(metric.clone()).or_insert_with(|| Line { metric, value: 0.0, ..line.clone() });
            all.value = combine(&line.metric, all.value, line.value);
        }
    }
    lines.into_values().collect()
}
