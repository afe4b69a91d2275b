//! What describes the program itself: shell completions, the schemas of its files, and the reference of its commands.

use std::fmt::Write;

use anyhow::Result;
use clap::{Arg, Command, Id, ValueEnum};
use clap_complete::Shell;
use opsheet_base::markdown::{code, notice, table};

use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet completions bash > ~/.local/share/bash-completion/completions/opsheet
  opsheet completions zsh > ~/.zfunc/_opsheet
  opsheet completions fish > ~/.config/fish/completions/opsheet.fish")]
pub(crate) struct CompletionsArgs {
    /// The shell to generate completions for.
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsheet schema ops > ops/ops.schema.json")]
pub(crate) struct SchemaArgs {
    /// The kind of TOML file, named without its extension.
    file: SchemaFile,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum SchemaFile {
    Opsheet,
    Ops,
    Datasets,
    Bench,
}

pub(crate) fn completions(args: &CompletionsArgs, mut top: Command) -> Result<Outcome> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut top, "opsheet", &mut script);
    console::print(&String::from_utf8(script)?)?;
    Ok(Outcome::Success)
}

pub(crate) fn schema(args: &SchemaArgs) -> Result<Outcome> {
    console::print(args.file.schema())?;
    Ok(Outcome::Success)
}

impl SchemaFile {
    pub(crate) fn schema(self) -> &'static str {
        match self {
            Self::Opsheet => include_str!("../schemas/opsheet.json"),
            Self::Ops => include_str!("../schemas/ops.json"),
            Self::Datasets => include_str!("../schemas/datasets.json"),
            Self::Bench => include_str!("../schemas/bench.json"),
        }
    }
}

/// Every command's help as one Markdown page, under a comment that names the `command` that regenerates it.
pub(crate) fn reference(mut top: Command, command: &str) -> String {
    top.build();
    let mut page = format!("{}\n\n# Command-line reference\n", notice(command, "the help in the source"));
    describe(&mut top, 0, &[], &mut page);
    page
}

/// Appends the section of a command and those of its subcommands. The help is already Markdown, so it isn't escaped.
fn describe(command: &mut Command, depth: usize, inherited: &[Id], page: &mut String) {
    let usage = command.render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let name = command.get_bin_name().unwrap_or("opsheet");
    let about = command.get_about().cloned();
    let heading = "#".repeat(depth.max(1) + 1);
    let _ = writeln!(page, "\n{heading} `{name}`\n\n{}.\n", about.unwrap_or_default());
    let _ = writeln!(page, "```text\n{}\n```", usage.join("\n"));

    // A global flag is described once, where it is declared.
    let is_declared_here = |argument: &&Arg| {
        !["help", "version"].contains(&argument.get_id().as_str()) && !inherited.contains(argument.get_id())
    };

    let rows: Vec<_> = command.get_arguments().filter(is_declared_here).map(row).collect();
    if !rows.is_empty() {
        let _ = write!(page, "\n{}", table(&["Argument", "Meaning"], rows));
    }

    for paragraph in command.get_after_help().map(ToString::to_string).unwrap_or_default().split("\n\n") {
        let _ = match paragraph.split_once(":\n  ") {
            Some((_, examples)) => writeln!(page, "\n```sh\n{}\n```", examples.replace("\n  ", "\n")),
            None => writeln!(page, "\n{paragraph}"),
        };
    }

    let globals: Vec<_> = command
        .get_arguments()
        .filter(|argument| argument.is_global_set())
        .map(|argument| argument.get_id().clone())
        .collect();
    for subcommand in command.get_subcommands_mut().filter(|subcommand| subcommand.get_name() != "help") {
        describe(subcommand, depth + 1, &globals, page);
    }
}

fn row(argument: &Arg) -> Vec<String> {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut meaning = format!("{}.", argument.get_help().cloned().unwrap_or_default());
    if argument.get_action().takes_values() {
        let values: Vec<_> =
            argument.get_possible_values().iter().map(|value| code(value.get_name())).collect();
        if !values.is_empty() {
            let _ = write!(meaning, " One of {}.", values.join(", "));
        }
        if let [default] = argument.get_default_values() {
            let _ = write!(meaning, " By default {}.", code(&default.to_string_lossy()));
        }
    }
    [format!("`{short}{argument}`"), meaning].map(|cell| cell.replace('|', "\\|")).into()
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::Cli;

    fn check(command: &Command) {
        let name = command.get_bin_name().unwrap_or("opsheet");
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.starts_with("Example") && help.contains(name), "`{name}` has no example");
        for line in help.lines().filter_map(|line| line.strip_prefix("  opsheet ")) {
            let words = shlex::split(line).unwrap().into_iter().take_while(|word| !word.starts_with('>'));
            let parsed = Cli::try_parse_from(std::iter::once("opsheet".to_owned()).chain(words));
            assert!(parsed.is_ok(), "`{line}` is bad usage");
        }

        for argument in command.get_arguments() {
            assert!(argument.get_help().is_some(), "`{argument}` of `{name}` has no help");
        }
        command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help").for_each(check);
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let mut top = Cli::command();
        top.build();
        check(&top);
    }
}
