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
//! the whole tool builds it in the user's cache folder, once, and hands over.

mod annotations;
mod api;
mod bench;
mod changes;
mod commands;
mod console;
mod datasets;
mod docs;
mod heavy;
mod hook;
mod init;
mod inspect;
mod manual;
mod ops;
mod project;
mod revision;
mod site;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, FromArgMatches, Parser, Subcommand};

use commands::{Chosen, Cli, Outcome};

/// One of opsheet's commands with its arguments, as a subcommand of clap 4.
pub struct Command {
    name: String,
    chosen: Box<Chosen>,
}

/// Runs this program as `opsheet`.
pub fn main() -> ExitCode {
    #[cfg(feature = "full")]
    if let Some(ended) = bench::wrappers::stand_in() {
        return status(ended);
    }
    finish(Cli::parse().command.run(), env::args_os().skip(1))
}

/// Runs one command, given as the words that would follow `opsheet`, and returns its exit status.
///
/// Call it last: the process may be replaced by the whole tool.
pub fn run(words: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    match Cli::try_parse_from(std::iter::once("opsheet".into()).chain(words.iter().cloned())) {
        Ok(cli) => finish(cli.command.run_embedded(), words),
        Err(usage) => {
            let _ = usage.print();
            ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
        }
    }
}

impl Command {
    /// Runs it, and returns its exit status.
    ///
    /// It must have been parsed from this program's arguments, since the whole tool may be handed those from its name
    /// on. As for [`run`], call it last.
    pub fn run(self) -> ExitCode {
        finish(self.chosen.run_embedded(), own_words(&self.name, &env::args_os().skip(1).collect::<Vec<_>>()))
    }
}

/// The words from a command's name on. The xtask's own may be spelled alike, as in `bench bench` or `--profile bench bench`.
fn own_words(name: &str, words: &[OsString]) -> Vec<OsString> {
    let mut tails = (0..words.len()).filter(|&at| words[at] == name).map(|at| &words[at..]);
    let parses = |tail: &&[OsString]| Cli::try_parse_from([&["opsheet".into()], *tail].concat()).is_ok();
    tails.clone().find(parses).or_else(|| tails.next()).unwrap_or_default().to_vec()
}

fn finish(result: anyhow::Result<Outcome>, words: impl IntoIterator<Item = OsString>) -> ExitCode {
    status(result.or_else(|error| error.downcast::<heavy::Needed>()?.hand_over(words)))
}

fn status(result: anyhow::Result<Outcome>) -> ExitCode {
    let outcome = result.unwrap_or_else(|error| {
        console::tell(format_args!("error: {error:#}"));
        Outcome::Failure
    });
    ExitCode::from(outcome as u8)
}

impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let name = matches.subcommand_name().unwrap_or_default().to_owned();
        Ok(Self { name, chosen: Chosen::from_arg_matches(matches)?.into() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl Subcommand for Command {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        Chosen::augment_subcommands(command)
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Chosen::augment_subcommands_for_update(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Chosen::has_subcommand(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_tool_gets_none_of_the_xtasks_own_words() {
        let words = |line: &str| line.split(' ').map(OsString::from).collect::<Vec<_>>();
        assert_eq!(own_words("docs", &words("docs docs --check")), words("docs --check"));
        assert_eq!(own_words("inspect", &words("opsheet inspect inspect")), words("inspect inspect"));
    }
}
