//! Deciding, before any work, which build of the tool a command needs, and handing over to it.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use opsheet_project::builds::{Build, Builder};

use crate::console::{self, Verbosity};
use crate::{Action, Outcome};

pub(crate) const THIS_BUILD: Build = if cfg!(feature = "full") {
    Build::Whole
} else if cfg!(feature = "site") {
    Build::Site
} else if cfg!(feature = "bench") {
    Build::Bench
} else {
    Build::Light
};

/// Whose `main` is running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Host {
    Opsheet,
    /// A project's xtask, which parses the arguments itself.
    Xtask,
}

/// The build to hand a command over to, or `None` if the running build can do it.
pub(crate) fn other_build(action: &Action, running: Build, host: Host) -> Option<Build> {
    // `bench` starts the running program again as a compiler wrapper, and an xtask would reject those arguments.
    let needs_own_program = host == Host::Xtask && matches!(action, Action::Bench(_));
    if running == Build::Whole && !needs_own_program {
        return None;
    }
    let needed = needed_build(action);
    if needed > running || needs_own_program { Some(needed) } else { None }
}

/// The smallest build that can run a command. Only settings and lock files are read, and errors in them are left for
/// the command to report.
fn needed_build(action: &Action) -> Build {
    let whole_if = |is_needed, otherwise| if is_needed { Build::Whole } else { otherwise };
    match action {
        Action::Completions(_) | Action::Schema(_) => Build::Light,
        Action::Api(command) => whole_if(command.args.needs_whole_tool(), Build::Light),
        Action::Docs(command) => whole_if(command.args.needs_whole_tool(), Build::Light),
        Action::Hook(command) => whole_if(command.args.needs_whole_tool(), Build::Light),
        Action::Ops(command) => whole_if(command.args.needs_whole_tool(), Build::Light),
        Action::Datasets(command) => whole_if(command.args.needs_whole_tool(), Build::Light),
        Action::Changes(command) => whole_if(command.args.needs_whole_tool(), Build::Light),
        Action::Bench(command) if command.args.writes_a_page() => Build::Site,
        Action::Bench(_) => Build::Bench,
        Action::Site(command) => whole_if(command.args.needs_whole_tool(), Build::Site),
        Action::Init(_) | Action::Inspect(_) => Build::Whole,
    }
}

/// Builds the tool, and runs it with the command's words. It returns only with an error.
pub(crate) fn run(build: Build, words: impl IntoIterator<Item = OsString>) -> Result<Outcome> {
    let builder = Builder::new(build, Path::new(env!("CARGO_MANIFEST_DIR")))?;
    builder.announcement().iter().for_each(console::report);
    let program = builder.run(console::verbosity() == Verbosity::Quiet)?;
    console::detail(format_args!("running {}", program.display()));

    let mut command = Command::new(program);
    command.args(words);
    // The process is replaced, so that the caller sees a wrapper's signals and exit status.
    #[cfg(unix)]
    let status: std::io::Result<std::process::ExitStatus> =
        Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let status = command.status();
    std::process::exit(status.context("can't run the tool that was built")?.code().unwrap_or(2))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn decide(line: &str, running: Build, host: Host) -> Option<Build> {
        let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
        other_build(&crate::parse(&words).unwrap().action, running, host)
    }

    #[track_caller]
    fn check(cases: &[(&str, Option<Build>)]) {
        for &(line, expected) in cases {
            assert_eq!(decide(line, Build::Light, Host::Opsheet), expected, "`{line}`");
            assert_eq!(decide(line, Build::Whole, Host::Opsheet), None, "`{line}` in the whole tool");
        }
    }

    fn git(arguments: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
        assert!(git.env("GIT_CONFIG_GLOBAL", "/dev/null").status().unwrap().success());
    }

    /// This is a single test because it changes the current folder.
    #[test]
    fn the_build_follows_from_the_command_and_the_project() {
        const WHOLE: Option<Build> = Some(Build::Whole);
        let project = tempfile::tempdir().unwrap();
        std::env::set_current_dir(&project).unwrap();
        git("init --quiet");
        fs::create_dir("ops").unwrap();
        fs::create_dir("datasets").unwrap();

        fs::write("ops/ops.toml", "[[rule]]\nmatch = 'name'").unwrap();
        check(&[
            ("docs", None),
            ("ops", None),
            ("api list", None),
            ("datasets import list.json", None),
            ("ops compare rten wonnx", None),
            ("ops recipes tinynn", None),
            ("bench", Some(Build::Bench)),
            ("bench compare", Some(Build::Bench)),
            ("bench report", Some(Build::Site)),
            ("site rten", Some(Build::Site)),
            ("site tinynn", WHOLE),
            ("ops --recipe coremltools", WHOLE),
            ("ops compare rten onnx2torch", WHOLE),
            ("datasets update", WHOLE),
            ("init", WHOLE),
            ("inspect model.onnx", WHOLE),
        ]);
        assert_eq!(decide("bench", Build::Whole, Host::Xtask), Some(Build::Bench));
        assert_eq!(decide("inspect model.onnx", Build::Whole, Host::Xtask), None);

        // Only writing measures.
        fs::write("datasets/datasets.toml", "tokenizer = 'gpt2'\n[[dataset]]\npath = 'rows.txt'").unwrap();
        check(&[("docs", WHOLE), ("docs --check", None), ("datasets", None)]);

        // Python may be in a dependency's registry, and only in the index or at a revision.
        fs::write("ops/ops.toml", "[[rule]]\nmatch = 'name'\n[[dependency]]\ncrate = 'a'\nrecipe = 'tinynn'")
            .unwrap();
        check(&[("docs --check", WHOLE), ("ops explain Add", WHOLE), ("hook run", None)]);
        git("add --all");
        git("commit --quiet --message python");
        fs::write("ops/ops.toml", "[[rule]]\nmatch = 'name'").unwrap();
        check(&[
            ("ops", None),
            ("hook run", WHOLE),
            ("hook uninstall", None),
            ("ops diff HEAD", WHOLE),
            ("changes HEAD", WHOLE),
        ]);
    }
}
