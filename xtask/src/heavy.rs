//! Handing heavy work from the light build of `cargo xtask` to the whole tool.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{env, ffi::OsString, io};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{Outcome, console};

/// Builds the whole tool, and runs it with this program's arguments.
pub(crate) fn delegate(work: &str) -> Result<Outcome> {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml");
    ensure!(manifest.exists(), "{work} needs the whole tool: install opsheet with its default features");
    console::tell(format_args!(
        "{work} needs the whole tool, so it is built first. That takes some minutes, once."
    ));
    let (shell, cargo) = (Shell::new()?, env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let run =
        cmd!(shell, "{cargo} run --release --package opsheet --manifest-path {manifest} -- {arguments...}");
    // As a plain command it inherits standard input.
    let mut run = Command::from(run);
    // Cargo does the same in its turn, so that a wrapper's signals and status are the caller's to see.
    #[cfg(unix)]
    let status: io::Result<ExitStatus> = Err(std::os::unix::process::CommandExt::exec(&mut run));
    #[cfg(not(unix))]
    let status: io::Result<ExitStatus> = run.status();
    std::process::exit(status.context("can't run Cargo")?.code().unwrap_or(2))
}
