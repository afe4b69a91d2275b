//! Asking an interpreter for a package's names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs, io};

use opsheet_base::{Error, Result, paths};
use serde::Deserialize;

use super::{Fault, Imported, NOT_API};

const PROGRAM: &str = include_str!("names.py");
/// Submodules whose import crashes the interpreter, in `api python`.
///
/// The interpreter is started again after each.
///
/// Limit on APIs: refused.
const MAX_CRASHES: usize = 20;

/// One line that the program writes. With only a submodule, it says that this one is being imported.
#[derive(Deserialize)]
struct Answer {
    submodule: String,
    names: Option<Vec<String>>,
    origin: Option<String>,
    error: Option<String>,
    #[serde(default)]
    missing: bool,
    #[serde(default)]
    done: bool,
}

/// Imports a package with the `wanted` submodules, and those that are public to a `depth`. Without an interpreter,
/// it is the active environment's.
///
/// # Errors
/// When the interpreter doesn't run, or the package itself can't be imported.
pub(super) fn import(
    python: Option<&OsStr>,
    package: &str,
    wanted: &[String],
    depth: usize,
) -> Result<Imported> {
    let python = python.map_or_else(active, OsStr::to_owned);
    let shown = python.to_string_lossy();
    let scratch = paths::scratch()?;
    let answers = scratch.path().join("answers.jsonl");
    let stderr = scratch.path().join("stderr");

    let mut fatal = BTreeMap::new();
    loop {
        let request = serde_json::json!({
            "package": package,
            "wanted": wanted,
            "depth": depth,
            "not_api": NOT_API,
            "fatal": fatal.keys().collect::<Vec<_>>(),
        });
        let status = run(&python, &request, &answers, &stderr).map_err(|error| {
            Error::new(format_args!("can't run `{shown}`: {error}"))
                .help("name an interpreter with `--python`")
        })?;

        let (mut imported, unfinished) = read(&answers);
        if let Some(submodule) = unfinished {
            let fault = crash(status, &stderr);
            if submodule.is_empty() {
                imported.submodules.insert(submodule, Err(fault));
            } else if fatal.len() < MAX_CRASHES {
                fatal.insert(submodule, Err(fault));
                continue;
            } else {
                let cause = format!(
                    "more than {MAX_CRASHES} submodules of `{package}` crash the interpreter when they are imported"
                );
                return Err(Error::new(cause).help("list the submodules in opsheet.toml"));
            }
        }
        let failed = |cause: &str| Error::new(format_args!("`{shown}` can't import `{package}`: {cause}"));
        return match imported.submodules.get("") {
            Some(Err(Fault::Error(cause))) => Err(failed(cause)),
            Some(Err(Fault::Missing)) | None => Err(failed("it isn't installed")
                .help("activate its environment, or name an interpreter with `--python`")),
            Some(Ok(_)) => {
                imported.submodules.extend(fatal);
                Ok(imported)
            }
        };
    }
}

/// Runs the program once. The request is written beside the file for the answers.
fn run(python: &OsStr, request: &serde_json::Value, answers: &Path, stderr: &Path) -> io::Result<ExitStatus> {
    let request_file = answers.with_file_name("request.json");
    fs::write(&request_file, request.to_string())?;
    fs::write(answers, "")?;

    let mut command = Command::new(python);
    command.args(["-B", "-c", PROGRAM]).arg(request_file).arg(answers);
    // Pipes won't do, since a process that an import has started would keep them open.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(stderr)?).status()
}

/// Describes a crash, with the last line of standard error.
fn crash(status: ExitStatus, stderr: &Path) -> Fault {
    let bytes = fs::read(stderr).unwrap_or_default();
    Fault::Error(match String::from_utf8_lossy(&bytes).trim_end().lines().last() {
        Some(line) => format!("the interpreter ended ({status}): {line}"),
        None => format!("the interpreter ended ({status})"),
    })
}

/// Reads the answers, and returns the submodule at which they break off, if they do.
fn read(answers: &Path) -> (Imported, Option<String>) {
    let mut imported = Imported::default();
    let mut unfinished = Some(String::new());
    let text = fs::read_to_string(answers).unwrap_or_default();

    for answer in text.lines().flat_map(serde_json::from_str::<Answer>) {
        let Answer { submodule, names, origin, error, missing, done } = answer;
        let has_package_failed = submodule.is_empty() && (missing || error.is_some());
        unfinished = if done || has_package_failed { None } else { Some(submodule.clone()) };
        if let Some(origin) = origin {
            imported.origin = origin;
        }

        let result = match (names, error) {
            (Some(names), _) => Ok(names),
            (None, Some(error)) => Err(Fault::Error(error)),
            (None, None) if missing => Err(Fault::Missing),
            (None, None) => continue,
        };
        imported.submodules.insert(submodule, result);
    }
    (imported, unfinished)
}

/// The interpreter of the active virtual or conda environment, or else the one on the `PATH`.
fn active() -> OsString {
    let places: &[&str] = if cfg!(windows) { &["Scripts/python.exe", "python.exe"] } else { &["bin/python"] };
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        let folder = env::var_os(variable).unwrap_or_default();
        if folder.is_empty() {
            continue;
        }
        for place in places {
            let program = PathBuf::from(&folder).join(place);
            if program.exists() {
                return program.into();
            }
        }
    }
    if cfg!(windows) { "python" } else { "python3" }.into()
}
