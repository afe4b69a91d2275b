//! Standing before gcc, clang or llc, as `CC` or as a compiler launcher.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::{env, fs};

use opsheet_base::{Result, files, paths};

use crate::line::part;
use crate::phases::Tap;
use crate::{Invocation, Job, Measured};

const SOURCES: &[&str] = &[
    "C", "bc", "c", "c++", "cc", "cpp", "cu", "cxx", "f", "f90", "F", "F90", "i", "ii", "ll", "m", "mm",
    "cppm",
];
const OTHER_INPUTS: &[&str] = &["S", "a", "o", "obj", "s"];
/// With these nothing is compiled.
const QUERIES: &[&str] = &["-###", "--help", "--version", "-E", "-M", "-MM", "-dumpversion"];
/// The options whose value is the next word and may be named like a source.
const WITH_VALUE: &[&str] = &["-MF", "-MQ", "-MT", "-Xclang", "-imacros", "-include", "-o", "-x"];
/// What is in the paths of the trial programs of `configure`, `cmake` and `meson`.
const PROBES: &[&str] =
    &["/conftest.", "/CMakeScratch/", "/CMakeTmp/", "/CompilerId", "CompilerABI.", "/meson-private/"];

/// How to measure a compiler's calls.
#[derive(Debug, Clone, Copy)]
pub struct Options<'o> {
    /// The folder from which sources are named. By default it is their repository's, or else the current one.
    pub root: Option<&'o Path>,
    /// Whether to ask for the times of phases.
    pub phases: bool,
}

/// Runs a compiler's command line, and measures it if it compiles or links something.
///
/// # Errors
/// As [`Job::measure`].
pub fn measure(words: &[OsString], options: Options<'_>) -> Result<Measured> {
    let (mut command, call) = (Invocation::new(words), Call::parse(words));
    let Some(subject) = call.subject(options.root) else { return Ok(Measured::pass_through(&command)) };
    let flag = call.timing_flag().filter(|_| options.phases && !call.sources.is_empty());
    let is_asked = flag.is_some_and(|flag| call.has(|word| word.trim_start_matches('-') == &flag[1..]));
    command.words.extend(flag.filter(|_| !is_asked).map(OsString::from));
    // Its messages now go through a pipe, where it would leave out their colours.
    if flag == Some("-ftime-report")
        && std::io::stderr().is_terminal()
        && env::var_os("TERM").is_some_and(|name| name != "dumb")
        && env::var_os("NO_COLOR").is_none()
        && !call.has(|word| word.starts_with("-f") && word.contains("color"))
    {
        command.words.push("-fdiagnostics-color=always".into());
    }
    let (topic, tap) = (format!("build/{subject}"), flag.map(|_| Tap::gcc_or_llvm().hiding(!is_asked)));
    let mut measured = Job { command, topic: topic.clone(), tap, ..Job::default() }.measure()?;
    for file in call.outputs() {
        if measured.is_success() && file.is_file() {
            measured.add_output(&topic, &file);
        }
    }
    Ok(measured)
}

/// Hands this process over to a compiler.
pub fn pass_through(words: &[OsString]) -> Measured {
    Measured::pass_through(&Invocation::new(words))
}

/// Whether a program's name, such as `clang++-18`, is that of a compiler whose phases can be read.
pub fn is_compiler(program: &str) -> bool {
    timing_flag(program).is_some()
}

/// What a command line says.
#[derive(Default)]
struct Call {
    /// With the files that `@` names written out.
    words: Vec<String>,
    sources: Vec<PathBuf>,
    has_other_inputs: bool,
    output: Option<PathBuf>,
}

impl Call {
    fn parse(words: &[OsString]) -> Self {
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            let file = word.strip_prefix('@').filter(|file| Path::new(file).is_file());
            file.and_then(|file| shlex::split(&fs::read_to_string(file).ok()?))
                .unwrap_or_else(|| vec![word.into()])
        };
        let mut call = Self { words: words.iter().flat_map(expand).collect(), ..Self::default() };
        let (mut language, is_llc) = (None, call.is_llc());
        // llc has options such as `-optimize-regalloc`, and clang has `-objcmt-atomic-property`.
        let is_output = |joined: &str| {
            joined.contains('.')
                || if is_llc {
                    joined.starts_with('=')
                } else {
                    !joined.is_empty() && !joined.starts_with("bj")
                }
        };
        for (before, word) in call.words.iter().zip(call.words.iter().skip(1)) {
            let extension = Path::new(word).extension().and_then(|end| end.to_str()).unwrap_or_default();
            match (before.as_str(), word.strip_prefix("-o")) {
                ("-o", _) => call.output = Some(word.into()),
                ("-x", _) => language = Some(word),
                (option, _) if WITH_VALUE.contains(&option) => {}
                (_, Some(joined)) if is_output(joined) => {
                    call.output = Some(joined.trim_start_matches('=').into());
                }
                _ if word.starts_with('-') => {}
                _ if SOURCES.contains(&extension) => call.sources.push(word.into()),
                // A header that is precompiled.
                _ if language.is_some_and(|name| name.ends_with("-header")) && extension.starts_with('h') => {
                    call.sources.push(word.into());
                }
                _ => call.has_other_inputs |= OTHER_INPUTS.contains(&extension),
            }
        }
        call
    }

    fn has(&self, test: impl Fn(&str) -> bool) -> bool {
        self.words.iter().any(|word| test(word))
    }

    /// The topic after `build/`. Nothing for a query or a probe.
    fn subject(&self, root: Option<&Path>) -> Option<String> {
        let tool = if self.is_llc() { "llc" } else { "cc" };
        let (kind, files) = match (&self.sources[..], &self.output) {
            ([], Some(output)) if self.has_other_inputs => ("link", std::slice::from_ref(output)),
            ([], _) => return None,
            (sources, _) => ("module", sources),
        };
        let is_probe = |file: &PathBuf| {
            let path = files::real(file).to_string_lossy().replace('\\', "/");
            PROBES.iter().any(|probe| path.contains(probe)) || path.ends_with("/conftest")
        };
        if self.has(|word| QUERIES.contains(&word)) || files.iter().chain(&self.output).any(is_probe) {
            return None;
        }
        let mut names: Vec<_> = files.iter().take(3).map(|file| name(file, root)).collect();
        names.extend((files.len() > 3).then(|| format!("{} more", files.len() - 3)));
        Some(format!("{kind}/{tool}/{}", part(&names.join("+"))))
    }

    /// The option that asks for phases, if the compiler is one that has it. A launcher such as `ccache` may come first.
    fn timing_flag(&self) -> Option<&'static str> {
        self.words.iter().take(2).take_while(|word| !word.starts_with('-')).find_map(|word| timing_flag(word))
    }

    fn is_llc(&self) -> bool {
        self.timing_flag() == Some("-time-passes")
    }

    /// Whether llc is to write this kind of file.
    fn has_file_type(&self, kind: &str) -> bool {
        self.words.iter().enumerate().any(|(at, word)| {
            match word.trim_start_matches('-').strip_prefix("filetype") {
                Some("") => self.words.get(at + 1).is_some_and(|next| next == kind),
                joined => joined.and_then(|joined| joined.strip_prefix('=')) == Some(kind),
            }
        })
    }

    /// A wrong guess would record a file that an earlier command left.
    fn outputs(&self) -> Vec<PathBuf> {
        let extension = match &self.output {
            _ if self.has(|word| word == "-fsyntax-only") || self.has_file_type("null") => return Vec::new(),
            Some(output) => return vec![output.clone()],
            None if self.is_llc() => {
                let extension = if self.has_file_type("obj") { "o" } else { "s" };
                return self.sources.iter().map(|source| source.with_extension(extension)).collect();
            }
            None => match ["-S", "-c", "-emit-llvm"].map(|flag| self.has(|word| word == flag)) {
                [true, _, true] => "ll",
                [true, ..] => "s",
                [_, true, true] => "bc",
                [_, true, _] => "o",
                _ => return vec!["a.out".into()],
            },
        };
        self.sources
            .iter()
            .filter_map(|source| Some(Path::new(source.file_name()?).with_extension(extension)))
            .collect()
    }
}

fn timing_flag(program: &str) -> Option<&'static str> {
    let mut names = Path::new(program).file_name()?.to_str()?.split('-');
    names.find_map(|name| match name.trim_end_matches(".exe") {
        "llc" => Some("-time-passes"),
        "c++" | "cc" | "clang" | "clang++" | "g++" | "gcc" | "gfortran" => Some("-ftime-report"),
        _ => None,
    })
}

/// A file's name, which is the same from whichever folder the compiler is called.
fn name(file: &Path, root: Option<&Path>) -> String {
    let real = files::real(file);
    let repository = || real.ancestors().skip(1).find(|folder| folder.join(".git").exists());
    paths::relative(&real, &files::real(root.or_else(repository).unwrap_or(Path::new("."))))
}
