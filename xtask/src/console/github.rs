//! What the console does differently under GitHub Actions, whose runner takes some lines of a log for commands.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use opsheet_base::diagnostic::{Kind, Severity};
use opsheet_base::{Diagnostic, files, paths};

fn is_active() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The command that marks the place of an error or a warning.
pub(super) fn annotation(diagnostic: &Diagnostic) -> Option<String> {
    let file = diagnostic.file().filter(|_| is_active())?;
    let level = match diagnostic.severity() {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note | Severity::Progress => return None,
    };
    let title = if diagnostic.kind() == Kind::Stale { "Stale generated file" } else { "opsheet" };

    // The repository needn't be checked out at the top of `GITHUB_WORKSPACE`.
    let current = files::real(Path::new("."));
    let top = current.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&current);
    let file = data(&paths::relative(file, top)).replace(':', "%3A").replace(',', "%2C");
    let line = diagnostic.line().unwrap_or(1);
    Some(format!("::{level} file={file},line={line},title={title}::{}\n", data(&diagnostic.to_string())))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// Lines of a project's text, unchanged, between the commands that stop and resume the runner's reading.
pub(super) fn without_commands(lines: String) -> String {
    if !is_active() {
        return lines;
    }
    let token = RandomState::new().hash_one(&lines);
    format!("::stop-commands::{token:x}\n{lines}::{token:x}::\n")
}

/// The same for a message, which seldom needs it. A command starts a line with `::`, or has `##[` anywhere.
pub(super) fn defused(message: String) -> String {
    let looks_like_a_command =
        message.contains("##[") || message.lines().any(|line| line.trim_start().starts_with("::"));
    if looks_like_a_command { without_commands(message) } else { message }
}
