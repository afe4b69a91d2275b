//! Measuring each crate of a Cargo build. Cargo calls this program in rustc's place, which notes its figures in a
//! file; when the build has succeeded, they get their names.

mod ir;
mod rustc;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use opsheet_base::{Diagnostic, Error, Result, files, paths};
use serde::{Deserialize, Serialize};

use crate::job::{emptied, this_program};
use crate::line::{MAXRSS, SETTINGS, split};
use crate::{Invocation, Job, Line, Measured};
pub use rustc::{is_called_by_cargo, measure_rustc};

/// Holds an [`Order`] as JSON.
const ORDER: &str = "OPSHEET_BENCH_CARGO";

/// The subcommands that are known to take `--target-dir`.
const WITH_TARGET_DIR: &[&str] =
    &["b", "bench", "build", "c", "check", "clippy", "d", "doc", "install", "r", "run", "rustc", "t", "test"];

/// What to measure besides each crate's cost and files. Both change the build.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Options {
    /// The times of rustc's passes.
    pub phases: bool,
    /// The sizes of LLVM IR and MIR.
    pub ir: bool,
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
pub fn measure(job: Job, options: Options) -> Result<Measured> {
    let (arguments, topic) = (&job.command, job.topic.clone());
    let (scratch, words) = (paths::scratch()?, &arguments.words);
    let order = Order { notes: scratch.path().join("notes.jsonl"), options };
    // Only rustup's proxy takes a `+toolchain`.
    let toolchain = words.first().filter(|word| word.as_encoded_bytes().starts_with(b"+"));
    let cargo = env::var_os("CARGO").filter(|_| toolchain.is_none()).unwrap_or_else(|| "cargo".into());
    let mut command = arguments.with_words(std::iter::once(&cargo).chain(words));
    let (mut lock, mut artifacts) = (None, job.artifacts.clone());
    if value(words, "--target-dir").is_none() {
        let usual = folders(&arguments.with_words(std::iter::once(&cargo).chain(toolchain)), words);
        let own =
            usual.as_ref().map_or(scratch.path(), |usual| &usual.target_directory).join("opsheet-bench");
        // A fresh crate gives no figures. The path stays the same, since files embed it.
        lock = Some(emptied(&own)?);
        // A variable would reach the Cargo that a build script runs, which would then wait for this one's lock.
        let at =
            1 + words.iter().take_while(|word| matches!(word.as_encoded_bytes(), [b'+' | b'-', ..])).count();
        if command.words.get(at).is_some_and(|word| WITH_TARGET_DIR.iter().any(|known| word == known)) {
            command.words.splice(at + 1..=at, ["--target-dir".into(), own.clone().into()]);
        } else {
            command.set("CARGO_TARGET_DIR", &own);
        }
        if let Some(Folders { target_directory: usual, build_directory }) = usual {
            if build_directory.is_some_and(|folder| folder != usual) {
                command.set("CARGO_BUILD_BUILD_DIR", &own);
            }
            for artifact in &mut artifacts {
                if let Ok(inside) =
                    files::real(&command.resolve(&*artifact)).strip_prefix(files::real(&usual))
                {
                    *artifact = own.join(inside);
                }
            }
        }
    }
    command.set("RUSTC_WRAPPER", this_program()?);
    command
        .set(ORDER, serde_json::to_string(&order).map_err(|error| Error::new(error).in_file(&order.notes))?);
    let mut measured = Job { command, artifacts, ..job }.measure()?;
    drop(lock);
    if !measured.is_success() {
        return Ok(measured);
    }
    let notes = read(&order.notes)?;
    if notes.is_empty() {
        measured.remarks.push(Diagnostic::note(
            "Cargo compiled nothing, so there are figures only for the whole command",
        ));
    }
    if options.ir && words.iter().take(2).any(|word| word == "check" || word == "clippy") {
        measured.remarks.push(Diagnostic::note("a check generates no code, so there is no IR"));
    }
    measured.remarks.extend(hidden_work());
    let settings = [("phases", options.phases), ("ir", options.ir)].into_iter().filter(|&(_, is_on)| is_on);
    measured.lines.extend(settings.map(|(name, _)| Line::count(&format!("{topic}{SETTINGS}"), name, 1.0)));
    measured.lines.extend(named(&notes, &topic));
    Ok(measured)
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
struct Folders {
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

/// Nothing outside a package, where Cargo either needs none or says so itself.
fn folders(cargo: &Invocation, words: &[OsString]) -> Option<Folders> {
    let mut metadata = cargo.clone();
    metadata.words.extend(["metadata", "--no-deps", "--format-version=1"].map(OsString::from));
    metadata.words.extend(
        value(words, "--manifest-path").into_iter().flat_map(|path| ["--manifest-path".into(), path]),
    );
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
    for Note { package, version, lines: own } in notes {
        let version = if versions[package].len() > 1 { format!("@{version}") } else { String::new() };
        for line in own {
            let metric = format!("{topic}/crate/{package}{version}/{}", line.metric);
            let all =
                lines.entry(metric.clone()).or_insert_with(|| Line { metric, value: 0.0, ..line.clone() });
            all.value = if split(&line.metric).1 == MAXRSS {
                all.value.max(line.value)
            } else {
                all.value + line.value
            };
        }
    }
    lines.into_values().collect()
}
