//! What the entry points for `build.rs` share.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::text::printable;
use crate::{Error, Result, causes, files};

/// Tells Cargo what `generate` read, or its error. `generate` returns the missing files that it is waiting for.
#[expect(clippy::print_stdout, reason = "standard output is how a build script talks to Cargo")]
pub fn run(generate: impl FnOnce() -> Result<Vec<PathBuf>>) {
    let (result, inputs) = files::record(generate);
    let awaited = match result {
        Ok(awaited) => awaited,
        Err(error) => {
            for line in error.to_string().lines() {
                println!("cargo::error={line}");
            }
            return;
        }
    };

    // Cargo watches all that is below a folder, so one that holds the build would never be fresh.
    let out = files::real(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()));
    let folders = inputs.listed.iter().filter(|folder| !out.starts_with(folder));
    for path in inputs.read.iter().chain(folders).chain(&awaited) {
        println!("cargo::rerun-if-changed={}", printable(&path.to_string_lossy()));
    }
}

/// Writes a file in `OUT_DIR`, unless it has this text already.
///
/// # Errors
/// Outside a build script, and when the file can't be written.
pub fn write(name: &str, text: &str) -> Result<()> {
    let Some(out) = env::var_os("OUT_DIR") else {
        return Err(Error::new("`OUT_DIR` isn't set").help("call this from build.rs"));
    };
    let path = Path::new(&out).join(name);
    if fs::read_to_string(&path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    fs::write(&path, text).map_err(|error| causes::unwritable(&error).in_file(&path))
}
