//! What the entry points for `build.rs` share.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::text::printable;
use crate::{Error, Result, causes};

/// Tells Cargo the files that `generate` read, or its error.
#[expect(clippy::print_stdout, reason = "standard output is how a build script talks to Cargo")]
pub fn run(generate: impl FnOnce() -> Result<Vec<PathBuf>>) {
    let lines: Vec<_> = match generate() {
        Ok(files) => files
            .iter()
            .map(|file| format!("rerun-if-changed={}", printable(&file.to_string_lossy())))
            .collect(),
        Err(error) => error.to_string().lines().map(|line| format!("error={line}")).collect(),
    };
    for line in lines {
        println!("cargo::{line}");
    }
}

/// Writes a file in `OUT_DIR`, unless it has this text already.
///
/// # Errors
/// Outside a build script, and when the file can't be written.
pub fn write(name: &str, text: &str) -> Result<()> {
    let out = env::var_os("OUT_DIR")
        .ok_or_else(|| Error::new("`OUT_DIR` isn't set").help("call this from build.rs"))?;
    let path = Path::new(&out).join(name);
    if fs::read_to_string(&path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    fs::write(&path, text).map_err(|error| causes::unwritable(&error).in_file(&path))
}
