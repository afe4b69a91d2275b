//! The causes of errors that several crates report, so that all use the same words.

use std::fmt::Display;
use std::io;

use crate::Error;
use crate::diagnostic::Kind;

/// A file can't be read.
pub fn unreadable(error: &io::Error) -> Error {
    Error::new(format_args!("can't read the file: {error}"))
}

/// A file of data or settings is in an encoding that isn't read.
pub fn not_utf8() -> Error {
    Error::new("the encoding isn't UTF-8, and no byte order mark names another")
        .with_kind(Kind::Encoding)
        .help("save the file as UTF-8")
}

/// A file is only a pointer of Git LFS.
pub fn lfs_pointer() -> Error {
    Error::new("this is a Git LFS pointer, and not the file")
        .with_kind(Kind::WrongFormat)
        .help("run `git lfs pull`")
}

/// A file can't be written.
pub fn unwritable(error: &io::Error) -> Error {
    Error::new(format_args!("can't write the file: {error}"))
}

/// A file is of a format that this release doesn't know.
pub(crate) fn unknown_version(version: u32, newest: u32) -> Error {
    Error::new(format_args!("format version {version} is unknown; the newest is {newest}"))
        .help("upgrade opsheet")
}

/// What an error of `serde_json` says, without the line and column at its end.
pub fn json(error: &impl Display) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
}

/// What an error of `regex` says of a `pattern`, without the drawing above it.
pub fn regex(pattern: &str, error: &impl Display) -> String {
    let text = error.to_string();
    let reason = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("`{pattern}` isn't a regular expression: {reason}")
}
