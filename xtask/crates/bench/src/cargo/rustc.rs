//! This program as Cargo's `RUSTC_WRAPPER`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use opsheet_base::{Error, Result};

use super::{Note, ORDER, Order};
use crate::details::{MOST_FUNCTIONS, MOST_OF_A_DEPENDENCY, ir};
use crate::metric::part;
use crate::phases::Tap;
use crate::{Invocation, Job, Log, Measured, Meter};

/// Lets a stable rustc take `-Z`.
const BOOTSTRAP: &str = "RUSTC_BOOTSTRAP";

/// Whether this process is within a build that is being measured.
pub fn is_called_by_cargo() -> bool {
    env::var_os(ORDER).is_some()
}

/// Runs `[WORKSPACE_WRAPPER] RUSTC ARGUMENTS...`, and notes its figures if it compiles a crate.
///
/// # Errors
/// When they can't be noted.
pub fn measure_rustc(words: &[OsString]) -> Result<Measured> {
    let mut command = Invocation::new(words);
    let call = Call::new(words);
    // Cargo's own questions and the probes of build scripts have no `--json`, and must see rustc as it is.
    let Some(name) =
        call.values("--crate-name").next().filter(|_| call.has("--json") && !call.has("--print"))
    else {
        return Ok(Measured::pass_through(&command));
    };
    let Order { notes, options } = serde_json::from_str(&env::var(ORDER).unwrap_or_default())
        .map_err(|error| Error::new(format_args!("`{ORDER}` is opsheet's own, and is damaged: {error}")))?;
    let log = Log::open(&notes)?;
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
    let tap = Some(Tap::rustc().hiding(options.phases || !is_timed));
    let job = Job {
        command,
        topic: call.target(name),
        tap,
        meter: Meter::new(options.cachegrind),
        ..Job::default()
    };
    let mut measured = job.measure()?;
    if !measured.is_success() {
        return Ok(measured);
    }

    if let Some(file) = measured.dependency_file.as_ref().filter(|_| is_bootstrapped) {
        restore_bootstrap(file).map_err(|error| Error::new(error).in_file(file))?;
    }
    add_files(&mut measured, &job.topic, options.symbols)?;

    let package = part(&env::var("CARGO_PKG_NAME").unwrap_or_else(|_| name.to_owned()));
    let version = env::var("CARGO_PKG_VERSION").unwrap_or_default();
    log.append(&[Note { package, version, lines: std::mem::take(&mut measured.lines) }])?;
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
    let most = if is_downloaded { MOST_OF_A_DEPENDENCY } else { MOST_FUNCTIONS };
    let functions = ir::lines(&written, topic, most);
    measured
        .lines
        .extend(functions.map_err(|error| Error::new(format_args!("can't read the LLVM IR: {error}")))?);

    let is_linked = |file: &&PathBuf| {
        let extension = file.extension().and_then(|extension| extension.to_str());
        extension
            .is_none_or(|extension| ["a", "dll", "dylib", "exe", "lib", "rlib", "so"].contains(&extension))
    };
    // A library of several crate types has the same code in each file.
    if let Some(file) = written.iter().find(is_linked).filter(|_| symbols && is_asked_for) {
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
    let version = Invocation::new(programs.take(2).cloned().chain(["-V".into()])).ask().unwrap_or_default();
    version.contains("-nightly") || version.contains("-dev")
}

/// A command line, with the files that `@` names written out.
struct Call(Vec<String>);

impl Call {
    fn new(words: &[OsString]) -> Self {
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            match word.strip_prefix('@').filter(|file| Path::new(file).is_file()).map(fs::read_to_string) {
                Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
                _ => vec![word.into_owned()],
            }
        };
        Self(words.iter().flat_map(expand).collect())
    }

    fn values<'c>(&'c self, option: &'c str) -> impl Iterator<Item = &'c str> {
        self.0.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(option)? {
            "" => self.0.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    fn has(&self, option: &str) -> bool {
        self.values(option).next().is_some()
    }

    /// Which of its package's targets this is. Every build script has the same name, and a library and a program may.
    fn target(&self, name: &str) -> String {
        let is = |wanted: &str| self.values("--crate-type").any(|kind| kind == wanted);
        let is_test =
            self.0.iter().any(|word| word == "--test") || self.values("--cfg").any(|set| set == "test");
        let is_example = self.values("--out-dir").any(|folder| Path::new(folder).ends_with("examples"));
        match () {
            () if is_example => format!("example/{name}"),
            () if is_test && env::var_os("CARGO_BIN_NAME").is_some() => format!("bin-test/{name}"),
            () if is_test => format!("test/{name}"),
            () if is("bin") && name.starts_with("build_script_") => "build-script".into(),
            () if is("bin") => format!("bin/{name}"),
            () if is("proc-macro") => "proc-macro".into(),
            () => "lib".into(),
        }
    }
}
