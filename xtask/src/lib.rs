//! opsheet's commands, for a project's own xtask.
//!
//! With clap, flatten [`Command`] into your commands, or nest it under a name. With another parser, hand the remaining
//! words to [`run`]. An xtask that has no commands of its own only calls [`main`].
//!
//! ```no_run
#![doc = include_str!("../examples/embedded.rs")]
//! ```
//!
//! Depend on it with `default-features = false`, which compiles quickly and needs no C compiler. A command that needs
//! more of the tool builds that in the user's cache folder, once, and hands over.

mod api;
mod bench;
mod changes;
mod commands;
mod console;
mod datasets;
mod deny;
mod docs;
mod flags;
mod handover;
mod hook;
mod init;
mod inspect;
mod manual;
mod ops;
mod outcome;
mod site;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, FromArgMatches, Parser, Subcommand};

use commands::{Action, Cli};
use handover::Host;
use outcome::Outcome;

/// One of opsheet's commands with its arguments, as a subcommand of clap 4.
pub struct Command {
    name: String,
    action: Box<Action>,
}

/// Runs this program as `opsheet`.
pub fn main() -> ExitCode {
    #[cfg(feature = "bench")]
    if let Some(result) = bench::wrappers::run_if_wrapper(Action::has_subcommand) {
        return exit_code(result);
    }
    start(&Cli::parse().action, Host::Opsheet, env::args_os().skip(1))
}

/// Runs one command, given as the words that would follow `opsheet`, and returns its exit status.
///
/// Call it last: the process may be replaced by a larger build of the tool.
pub fn run(words: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    match parse(&words) {
        Ok(cli) => start(&cli.action, Host::Xtask, words),
        Err(usage) => {
            let _ = usage.print();
            ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
        }
    }
}

impl Command {
    /// Runs the command, and returns its exit status.
    ///
    /// The command must have been parsed from this program's arguments, since those from its name on may be passed to
    /// a larger build of the tool. As with [`run`], call it last.
    pub fn run(self) -> ExitCode {
        let words: Vec<_> = env::args_os().skip(1).collect();
        start(&self.action, Host::Xtask, command_words(&self.name, &words).to_vec())
    }
}

/// Runs a command here, or hands its `words` to the build that has it.
fn start(action: &Action, host: Host, words: impl IntoIterator<Item = OsString>) -> ExitCode {
    console::configure(action.verbosity(), action.annotation_stream());
    let decide_and_run = || match handover::other_build(action, handover::THIS_BUILD, host) {
        Some(build) => handover::run(build, words),
        None => action.run(),
    };
    if !action.reads_source() {
        return exit_code(decide_and_run());
    }
    exit_code(opsheet_base::git::with_all_files(decide_and_run).unwrap_or_else(|error| Err(error.into())))
}

fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(std::iter::once(&"opsheet".into()).chain(words))
}

/// The arguments from a command's name on. The xtask's own arguments may contain the same word, as in `bench bench`
/// or `--profile bench bench`, so the first position that parses wins.
fn command_words<'w>(name: &str, words: &'w [OsString]) -> &'w [OsString] {
    let mut tails = (0..words.len()).filter(|&start| words[start] == name).map(|start| &words[start..]);
    tails.clone().find(|tail| parse(tail).is_ok()).or_else(|| tails.next()).unwrap_or_default()
}

fn exit_code(result: anyhow::Result<Outcome>) -> ExitCode {
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) => {
            let diagnostic =
                error.downcast().unwrap_or_else(|other| opsheet_base::Error::new(format_args!("{other:#}")));
            console::report(&diagnostic);
            Outcome::Failure
        }
    };
    ExitCode::from(outcome as u8)
}

impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let name = matches.subcommand_name().unwrap_or_default().to_owned();
        Ok(Self { name, action: Action::from_arg_matches(matches)?.into() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Subcommand for Command {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        Action::augment_subcommands(command)
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Action::augment_subcommands_for_update(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Action::has_subcommand(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::console::Verbosity;

    #[test]
    fn a_larger_build_gets_none_of_the_xtasks_command_words() {
        let words = |line: &str| line.split(' ').map(OsString::from).collect::<Vec<_>>();
        assert_eq!(command_words("docs", &words("docs docs --check")), words("docs --check"));
        assert_eq!(command_words("inspect", &words("opsheet inspect inspect")), words("inspect inspect"));
    }

    #[test]
    fn an_xtask_keeps_its_own_global_flags() {
        #[derive(Parser)]
        struct Xtask {
            #[command(subcommand)]
            command: Command,
            #[arg(short, long, global = true, action = clap::ArgAction::Count)]
            verbose: u8,
        }

        let xtask = Xtask::parse_from(["xtask", "docs", "-vv", "-q"]);
        assert_eq!(xtask.verbose, 2);
        assert_eq!(xtask.command.action.verbosity(), Verbosity::Quiet);
    }
}
