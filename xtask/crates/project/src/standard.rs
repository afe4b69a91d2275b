//! The list of ONNX's operators, from an installed onnx.

use std::ffi::OsStr;

use opsheet_base::{Result, program, text};
use xshell::cmd;

const PROGRAM: &str = include_str!("standard/list.py");

/// The list as the onnx package of an interpreter has it.
///
/// # Errors
/// When the interpreter doesn't run, or has no onnx.
pub fn from_python(python: &OsStr) -> Result<String> {
    // It runs isolated, so that a folder named `onnx` here isn't taken for the package.
    let shell = program::shell()?;
    let list = program::text(cmd!(shell, "{python} -I -c {PROGRAM}")).map_err(|error| {
        error.map_cause(|cause| format!("can't list onnx's operators with `{}`: {cause}", python.display()))
    })?;
    Ok(format!("{}\n", text::normalize(&list)))
}
