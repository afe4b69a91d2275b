//! Printing under GitHub Actions, whose runner interprets some lines of a log as workflow commands.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use opsheet_base::diagnostic::{Kind, Severity};
use opsheet_base::{Diagnostic, files, git, paths};

fn is_active() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The command that shows an error or a warning, at its place if it has one.
pub(super) fn annotation(diagnostic: &Diagnostic) -> Option<String> {
    if !is_active() {
        return None;
    }
    let level = match diagnostic.severity() {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note | Severity::Progress => return None,
    };
    let title = if diagnostic.kind() == Kind::Stale { "Stale generated file" } else { "opsheet" };

    let place = match diagnostic.file() {
        Some(file) => format!("file={},line={},", from_top(file), diagnostic.line().unwrap_or(1)),
        None => String::new(),
    };
    Some(format!("::{level} {place}title={title}::{}\n", escape(&diagnostic.to_string())))
}

/// A file's escaped path from the top of its repository, which needn't be checked out at the top of
/// `GITHUB_WORKSPACE`.
fn from_top(file: &Path) -> String {
    let current = files::real(Path::new("."));
    let top = git::top_above(&current).unwrap_or(&current);
    escape(&paths::relative(file, top)).replace(':', "%3A").replace(',', "%2C")
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// Wraps a project's text in `stop-commands`, so that the runner interprets none of it.
pub(super) fn without_commands(lines: String) -> String {
    if !is_active() {
        return lines;
    }
    let token = RandomState::new().hash_one(&lines);
    format!("::stop-commands::{token:x}\n{lines}::{token:x}::\n")
}

/// Does the same for a message, but only if it could hold a command: a line that starts with `::`, or `##[` anywhere.
pub(super) fn without_commands_if_needed(message: String) -> String {
    let looks_like_a_command =
        message.contains("##[") || message.lines().any(|line| line.trim_start().starts_with("::"));
    if looks_like_a_command { without_commands(message) } else { message }
}
