//! Running another program for its output.

use std::env;
use std::ffi::OsString;

use xshell::{Cmd, Shell};

use crate::{Error, Result};

/// How git, Cargo, rustc and pip start the line that says why they failed.
const LABELS: [&str; 3] = ["fatal: ", "error: ", "ERROR: "];

/// A shell in the current folder.
///
/// # Errors
/// When that folder is gone.
pub fn shell() -> Result<Shell> {
    Shell::new().map_err(Error::new)
}

/// The Cargo that started this program, or else the one on the `PATH`.
pub fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

/// Runs a command to its end, and returns its standard output.
///
/// # Errors
/// When it can't start or fails. The cause is the program's own reason, for the caller to put in context.
pub fn output(command: Cmd<'_>) -> Result<Vec<u8>> {
    let output = command.quiet().ignore_status().output().map_err(Error::new)?;
    if output.status.success() {
        return Ok(output.stdout);
    }

    let stderr = String::from_utf8_lossy(&output.stderr);
    let labelled = stderr.lines().find_map(|line| LABELS.iter().find_map(|label| line.strip_prefix(label)));
    match labelled.or(stderr.trim().lines().last()) {
        Some(reason) => Err(Error::new(reason)),
        None => Err(Error::new(format_args!("it ended with {}", output.status))),
    }
}

/// The same for a command that prints text, which loses the line end after its last line.
///
/// # Errors
/// As for [`output`].
pub fn text(command: Cmd<'_>) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).trim_end_matches(['\r', '\n']).to_owned())
}
