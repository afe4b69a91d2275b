//! Wrapping gcc, clang or llc, as `CC` or as a compiler launcher.

mod call;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::{env, io};

use opsheet_base::{Diagnostic, Result, files, git, paths};

use crate::details::time_trace;
use crate::metric::part;
use crate::phases::PhaseReader;
use crate::{Invocation, Job, Measured, Meter};
use call::{Call, Compiler};

/// Launchers that may skip the compiler and print its stored output, or compile in a server.
const CACHES: [&str; 3] = ["buildcache", "ccache", "sccache"];
/// Parts of the paths of the test programs that `configure`, `cmake` and `meson` compile.
const PROBES: &[&str] =
    &["/conftest.", "/CMakeScratch/", "/CMakeTmp/", "/CompilerId", "CompilerABI.", "/meson-private/"];
/// By default clang leaves out events below 500 µs, and so most instances of a small template.
const TIME_TRACE: [&str; 2] = ["-ftime-trace", "-ftime-trace-granularity=50"];

/// How to measure a compiler's calls.
#[derive(Debug, Clone, Copy)]
pub struct Options<'o> {
    /// The folder from which sources are named. By default it is their repository's, or else the current one.
    pub root: Option<&'o Path>,
    /// Whether to ask for the times of phases, templates and headers.
    pub phases: bool,
    /// Whether to record the sections and functions of what is written.
    pub symbols: bool,
    /// How to measure the cost.
    pub meter: Meter,
}

/// Runs a compiler's command line, and measures it if it compiles or links something.
///
/// # Errors
/// As [`Job::measure`].
pub fn measure(given: &[OsString], options: Options<'_>) -> Result<Measured> {
    let words = without_cache(given);
    let call = Call::parse(words);
    let Some(subject) = subject(&call, options.root) else { return Ok(pass_through(given)) };

    let mut job = Job { topic: format!("build/{subject}"), meter: options.meter, ..Job::default() };
    job.command = Invocation::new(words);
    // The compiler may be a link to ccache.
    job.command.set("CCACHE_DISABLE", "1");

    let has_clock = options.meter == Meter::Clock;
    let mut added_trace = None;
    let mut existing_trace = None;
    if options.phases
        && has_clock
        && !call.sources.is_empty()
        && let Some((position, compiler)) = call.compiler
    {
        let mut flags = Vec::new();
        job.phase_reader = Some(ask_for_phases(&call, compiler, &mut flags));

        if compiler == Compiler::Clang
            && call.trace().is_none()
            && let Some(file) = call.usual_trace()
        {
            if file.exists() {
                existing_trace = Some(file);
            } else {
                added_trace = Some(file);
                flags.extend(TIME_TRACE);
            }
        }

        // At the end, the flags might follow a `--`, after which every word is an input.
        job.command.words.splice(position + 1..=position, flags.into_iter().map(OsString::from));
    }

    let mut measured = job.measure()?;
    if let Some(file) = existing_trace {
        let cause =
            format!("templates and headers are left out, since clang would overwrite `{}`", file.display());
        measured.remarks.push(Diagnostic::note(cause));
    }

    if measured.is_success() {
        add_outputs(&mut measured, &job.topic, &call, options.symbols);
        let trace = added_trace.clone().or_else(|| call.trace());
        if has_clock
            && let Some(file) = trace
            && file.exists()
        {
            add_trace(&mut measured, &job.topic, &file, options.root);
        }
    }

    if let Some(file) = added_trace {
        let _ = fs::remove_file(file);
    }
    Ok(measured)
}

/// Hands this process over to a compiler.
pub fn pass_through(words: &[OsString]) -> Measured {
    Measured::pass_through(&Invocation::new(words))
}

/// Whether a program's name, such as `clang++-18`, is that of a compiler whose phases can be read.
pub fn is_compiler(program: &str) -> bool {
    Compiler::named(program).is_some()
}

fn without_cache(words: &[OsString]) -> &[OsString] {
    let is_cache = |word: &OsString| {
        Path::new(word).file_stem().is_some_and(|name| CACHES.iter().any(|cache| name == *cache))
    };
    match words {
        [first, second, ..] if is_cache(first) && !second.as_encoded_bytes().starts_with(b"-") => &words[1..],
        _ => words,
    }
}

/// Adds the flags for a report of phases, unless the command line has them, and returns its reader.
fn ask_for_phases(call: &Call, compiler: Compiler, flags: &mut Vec<&str>) -> PhaseReader {
    let flag = if compiler == Compiler::Llc { "-time-passes" } else { "-ftime-report" };
    let is_asked = call.has(|word| word.trim_start_matches('-') == &flag[1..]);
    if !is_asked {
        flags.push(flag);
    }

    // Its messages now go through a pipe, where it would leave out their colours.
    if compiler != Compiler::Llc
        && io::stderr().is_terminal()
        && env::var_os("TERM").is_some_and(|name| name != "dumb")
        && env::var_os("NO_COLOR").is_none()
        && !call.has(|word| word.starts_with("-f") && word.contains("color"))
    {
        flags.push("-fdiagnostics-color=always");
    }
    PhaseReader::gcc_or_llvm().hiding(!is_asked)
}

fn add_outputs(measured: &mut Measured, topic: &str, call: &Call, with_symbols: bool) {
    for file in call.outputs().iter().filter(|file| file.is_file()) {
        measured.add_output(topic, file);
        if with_symbols {
            measured.add_symbols(topic, file);
        }
    }
}

fn add_trace(measured: &mut Measured, topic: &str, file: &Path, root: Option<&Path>) {
    let header_name = |path: &str| {
        let name = stable_name(Path::new(path), root);
        // A system's header is no part of the project.
        if name.starts_with("..") {
            files::real(Path::new(path)).to_string_lossy().into_owned()
        } else {
            name
        }
    };
    let read =
        || -> io::Result<_> { Ok(time_trace::lines(BufReader::new(File::open(file)?), topic, header_name)?) };
    match read() {
        Ok(lines) => measured.lines.extend(lines),
        Err(error) => {
            let note = Diagnostic::note(format_args!("templates and headers are left out: {error}"));
            measured.remarks.push(note.in_file(file));
        }
    }
}

/// The part of the topic after `build/`, or `None` for a query or a build system's probe.
fn subject(call: &Call, root: Option<&Path>) -> Option<String> {
    const MAX_NAMED_FILES: usize = 3;

    let (kind, files) = match (&call.sources[..], &call.output) {
        ([], Some(output)) if call.has_other_inputs => ("link", std::slice::from_ref(output)),
        ([], _) => return None,
        (sources, _) => ("module", sources),
    };
    let is_probe = |file: &PathBuf| {
        let path = files::real(file).to_string_lossy().replace('\\', "/");
        PROBES.iter().any(|probe| path.contains(probe)) || path.ends_with("/conftest")
    };
    if call.is_query() || files.iter().chain(&call.output).any(is_probe) {
        return None;
    }

    let mut names: Vec<_> = files.iter().take(MAX_NAMED_FILES).map(|file| stable_name(file, root)).collect();
    if files.len() > MAX_NAMED_FILES {
        names.push(format!("{} more", files.len() - MAX_NAMED_FILES));
    }
    let tool = if call.is_llc() { "llc" } else { "cc" };
    Some(format!("{kind}/{tool}/{}", part(&names.join("+"))))
}

/// A file's name, which is the same from whichever folder the compiler is called.
fn stable_name(file: &Path, root: Option<&Path>) -> String {
    let real = files::real(file);
    let repository = || git::top_above(real.parent()?);
    paths::relative(&real, &files::real(root.or_else(repository).unwrap_or(Path::new("."))))
}
