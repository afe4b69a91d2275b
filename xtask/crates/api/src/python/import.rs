//! Asking an interpreter for a package's names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use opsheet_base::{Error, Result, paths};
use serde::Deserialize;

use super::{Fault, Imported, NOT_API};

const PROGRAM: &str = include_str!("names.py");
/// The most submodules that may end the interpreter. It is started again after each.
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
    let [request, answers, said] =
        ["request.json", "answers.jsonl", "stderr"].map(|name| scratch.path().join(name));
    let mut fatal = BTreeMap::new();
    loop {
        let asked = serde_json::json!({ "package": package, "wanted": wanted, "depth": depth, "not_api": NOT_API, "fatal": fatal.keys().collect::<Vec<_>>() });
        let run = || -> io::Result<_> {
            fs::write(&request, asked.to_string())?;
            fs::write(&answers, "")?;
            let mut command = Command::new(&python);
            command.args(["-B", "-c", PROGRAM]).args([&request, &answers]);
            // Files and not pipes, which a process that an import has started would keep open.
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(&said)?).status()
        };
        let status = run().map_err(|error| {
            Error::new(format_args!("can't run `{shown}`: {error}"))
                .help("name an interpreter with `--python`")
        })?;
        let (mut imported, unfinished) = read(&answers);
        if let Some(submodule) = unfinished {
            let last = String::from_utf8_lossy(&fs::read(&said).unwrap_or_default())
                .trim_end()
                .lines()
                .last()
                .map(|line| format!(": {line}"));
            let fault = Fault::Error(format!("the interpreter ended ({status}){}", last.unwrap_or_default()));
            if submodule.is_empty() {
                imported.submodules.insert(submodule, Err(fault));
            } else if fatal.len() < MAX_CRASHES {
                fatal.insert(submodule, Err(fault));
                continue;
            } else {
                let cause = format!(
                    "more than {MAX_CRASHES} submodules of `{package}` end the interpreter when they are imported"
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

/// The answers, and the submodule at which they break off, if they do.
fn read(answers: &Path) -> (Imported, Option<String>) {
    let (mut imported, mut unfinished) = (Imported::default(), Some(String::new()));
    let text = fs::read_to_string(answers).unwrap_or_default();
    for Answer { submodule, names, origin, error, missing, done } in
        text.lines().flat_map(serde_json::from_str)
    {
        unfinished =
            (!(done || submodule.is_empty() && (missing || error.is_some()))).then(|| submodule.clone());
        imported.origin = origin.unwrap_or(imported.origin);
        let fault = error.map(Fault::Error).or(missing.then_some(Fault::Missing));
        imported.submodules.extend(names.map(Ok).or(fault.map(Err)).map(|result| (submodule, result)));
    }
    (imported, unfinished)
}

fn active() -> OsString {
    let places: &[&str] = if cfg!(windows) { &["Scripts/python.exe", "python.exe"] } else { &["bin/python"] };
    let folders = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os)
        .filter(|folder| !folder.is_empty());
    let mut programs =
        folders.flat_map(|folder| places.iter().map(move |place| PathBuf::from(&folder).join(place)));
    programs
        .find(|program| program.exists())
        .map_or_else(|| if cfg!(windows) { "python" } else { "python3" }.into(), Into::into)
}
