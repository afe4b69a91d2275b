//! This program as Cargo's `RUSTC_WRAPPER`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use opsheet_base::{Error, Result};

use super::{CrateFigures, SETTINGS_VARIABLE, WrapperSettings};
use crate::details::{MAX_DEPENDENCY_FUNCTIONS, MAX_FUNCTIONS, ir};
use crate::metric::part;
use crate::phases::PhaseReader;
use crate::{Invocation, Job, Log, Measured, Meter};

/// Lets a stable rustc take `-Z`.
const BOOTSTRAP: &str = "RUSTC_BOOTSTRAP";

/// Whether this process is within a build that is being measured.
pub fn is_called_by_cargo() -> bool {
    env::var_os(SETTINGS_VARIABLE).is_some()
}

/// Runs `[WORKSPACE_WRAPPER] RUSTC ARGUMENTS...`, and notes its figures if it compiles a crate.
///
/// # Errors
/// When they can't be noted.
pub fn measure_rustc(words: &[OsString]) -> Result<Measured> {
    let mut command = Invocation::new(words);
    let call = Call::new(words);

    // Cargo's own queries and the probes of build scripts have no `--json`, and must see rustc as it is.
    let is_compilation = call.has("--json") && !call.has("--print");
    let name = match call.values("--crate-name").next() {
        Some(name) if is_compilation => name,
        _ => return Ok(Measured::pass_through(&command)),
    };
    let WrapperSettings { figures_file, options } =
        serde_json::from_str(&env::var(SETTINGS_VARIABLE).unwrap_or_default()).map_err(|error| {
            Error::new(format_args!(
                "`{SETTINGS_VARIABLE}` is reserved for opsheet, and has an invalid value: {error}"
            ))
        })?;
    let log = Log::open(&figures_file)?;

    let is_bootstrapped = options.phases && !allows_unstable(words, name);
    if options.phases {
        command.words.extend(["-Ztime-passes", "-Ztime-passes-format=json"].map(OsString::from));
    }
    if is_bootstrapped {
        // The crate itself gets no unstable features from this.
        command.set(BOOTSTRAP, "1");
        command.words.push("-Zallow-features=".into());
    }
    // `cargo check` makes no code, and its dependencies lack what that needs.
    if options.ir && call.values("--emit").any(|kinds| kinds.split(',').any(|kind| kind == "link")) {
        command.words.push("--emit=llvm-ir,mir".into());
    }

    // Cargo would store the times, and show them again in every later build.
    let is_timed = call.0.iter().any(|word| word.trim_start_matches("-Z") == "time-passes");
    let phase_reader = Some(PhaseReader::rustc().hiding(options.phases || !is_timed));
    let job = Job {
        command,
        topic: call.target(name),
        phase_reader,
        meter: Meter::new(options.cachegrind),
        ..Job::default()
    };

    let mut measured = job.measure()?;
    if !measured.is_success() {
        return Ok(measured);
    }

    if is_bootstrapped && let Some(file) = &measured.dependency_file {
        restore_bootstrap(file).map_err(|error| Error::new(error).in_file(file))?;
    }
    add_files(&mut measured, &job.topic, options.symbols)?;

    let package = part(&env::var("CARGO_PKG_NAME").unwrap_or_else(|_| name.to_owned()));
    let version = env::var("CARGO_PKG_VERSION").unwrap_or_default();
    log.append(&[CrateFigures { package, version, lines: std::mem::take(&mut measured.lines) }])?;
    Ok(measured)
}

/// Adds the sizes of the files that rustc wrote, and what is in them.
fn add_files(measured: &mut Measured, topic: &str, symbols: bool) -> Result<()> {
    let mut written = std::mem::take(&mut measured.written);
    written.sort();
    written.dedup();
    for file in &written {
        // rustc also names the temporary files that it has removed since.
        measured.add_output(topic, file);
    }

    let is_asked_for = env::var_os("CARGO_PRIMARY_PACKAGE").is_some() && topic != "build-script";
    // A path dependency is the project's own code too, and only what Cargo downloads has its lints capped.
    let is_downloaded = env::args_os().any(|word| word == "--cap-lints");
    let limit = if is_downloaded { MAX_DEPENDENCY_FUNCTIONS } else { MAX_FUNCTIONS };
    let functions = ir::lines(&written, topic, limit)
        .map_err(|error| Error::new(format_args!("can't read the LLVM IR: {error}")))?;
    measured.lines.extend(functions);

    let is_linked = |file: &&PathBuf| {
        let extension = file.extension().and_then(|extension| extension.to_str());
        extension
            .is_none_or(|extension| ["a", "dll", "dylib", "exe", "lib", "rlib", "so"].contains(&extension))
    };
    // A library of several crate types has the same code in each file.
    if symbols
        && is_asked_for
        && let Some(file) = written.iter().find(is_linked)
    {
        measured.add_symbols(topic, file);
    }
    Ok(())
}

/// rustc lists the value of each variable that a crate reads, and Cargo builds the crate again if its own differs.
fn restore_bootstrap(dependency_file: &Path) -> io::Result<()> {
    let text = fs::read_to_string(dependency_file)?;
    let listed = format!("# env-dep:{BOOTSTRAP}=1\n");
    if !text.contains(&listed) {
        return Ok(());
    }
    let value = env::var(BOOTSTRAP).map(|value| format!("={value}")).unwrap_or_default();
    fs::write(dependency_file, text.replace(&listed, &format!("# env-dep:{BOOTSTRAP}{value}\n")))
}

/// Whether `-Z` works already, so that the crate may be using unstable features.
fn allows_unstable(words: &[OsString], name: &str) -> bool {
    if env::var(BOOTSTRAP)
        .is_ok_and(|crates| crates.split(',').any(|allowed| allowed == "1" || allowed == name))
    {
        return true;
    }
    let programs = words.iter().take_while(|word| !matches!(word.as_encoded_bytes(), [b'-' | b'@', ..]));
    let version =
        Invocation::new(programs.take(2).cloned().chain(["-V".into()])).output().unwrap_or_default();
    version.contains("-nightly") || version.contains("-dev")
}

/// A command line of rustc, with each `@file` replaced by the file's lines.
struct Call(Vec<String>);

impl Call {
    fn new(words: &[OsString]) -> Self {
        let mut expanded = Vec::new();
        for word in words {
            let word = word.to_string_lossy();
            if let Some(file) = word.strip_prefix('@')
                && Path::new(file).is_file()
                && let Ok(text) = fs::read_to_string(file)
            {
                expanded.extend(text.lines().map(str::to_owned));
            } else {
                expanded.push(word.into_owned());
            }
        }
        Self(expanded)
    }

    fn values<'c>(&'c self, option: &'c str) -> impl Iterator<Item = &'c str> {
        self.0.iter().enumerate().filter_map(move |(position, word)| match word.strip_prefix(option)? {
            "" => self.0.get(position + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    fn has(&self, option: &str) -> bool {
        self.values(option).next().is_some()
    }

    /// Which of its package's targets is compiled. The crate's name doesn't say: all build scripts share one, and a
    /// library and a program may too.
    fn target(&self, name: &str) -> String {
        let has_type = |wanted: &str| self.values("--crate-type").any(|kind| kind == wanted);
        let is_test =
            self.0.iter().any(|word| word == "--test") || self.values("--cfg").any(|set| set == "test");
        let is_example = self.values("--out-dir").any(|folder| Path::new(folder).ends_with("examples"));

        if is_example {
            format!("example/{name}")
        } else if is_test && env::var_os("CARGO_BIN_NAME").is_some() {
            format!("bin-test/{name}")
        } else if is_test {
            format!("test/{name}")
        } else if has_type("bin") && name.starts_with("build_script_") {
            "build-script".into()
        } else if has_type("bin") {
            format!("bin/{name}")
        } else if has_type("proc-macro") {
            "proc-macro".into()
        } else {
            "lib".into()
        }
    }
}
