//! The flags that several commands have.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use opsheet_base::generated::Overwrite;

use crate::console::Verbosity;

/// The ids of `-q` and `-v`. The prefix keeps them apart from an xtask's own flags.
const QUIET: &str = "opsheet-quiet";
const VERBOSE: &str = "opsheet-verbose";

/// The forms of a command's result, of which one is JSON.
pub(crate) trait Format: ValueEnum + Default + Copy + Send + Sync + 'static {
    const JSON: Self;
}

#[derive(Args)]
pub(crate) struct FormatFlags<F: Format> {
    /// Print the result in this format.
    #[arg(long, value_enum, default_value = default_name::<F>())]
    format: F,
    /// Print JSON. This is short for `--format json`.
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum TextOrJson {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum TextMarkdownOrJson {
    #[default]
    Text,
    Md,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum TextJsonOrHtml {
    #[default]
    Text,
    Json,
    Html,
}

#[derive(Args)]
pub(crate) struct Force {
    /// Replace an existing file even if opsheet didn't write it.
    #[arg(long)]
    force: bool,
}

impl<F: Format> FormatFlags<F> {
    pub(crate) fn get(&self) -> F {
        if self.json { F::JSON } else { self.format }
    }
}

/// clap's `default_value_t` keeps its text in a static, which all instances of a generic type would share.
fn default_name<F: Format>() -> String {
    F::default().to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl Format for TextOrJson {
    const JSON: Self = Self::Json;
}

impl Format for TextMarkdownOrJson {
    const JSON: Self = Self::Json;
}

impl Format for TextJsonOrHtml {
    const JSON: Self = Self::Json;
}

impl Force {
    pub(crate) fn overwrite(&self) -> Overwrite {
        if self.force { Overwrite::Any } else { Overwrite::Own }
    }
}

/// This isn't derived, since a flag must be left out if an xtask already has a global one with the same name.
impl Args for Verbosity {
    fn augment_args(mut command: Command) -> Command {
        let flags = [
            (QUIET, 'q', "quiet", "Print only results, warnings and errors"),
            (VERBOSE, 'v', "verbose", "Also list the source files and settings that were read"),
        ];
        for (id, short, long, help) in flags {
            let is_taken = command
                .get_arguments()
                .any(|other| other.get_short() == Some(short) || other.get_long() == Some(long));
            if !is_taken {
                let flag = Arg::new(id).short(short).long(long).help(help).action(ArgAction::SetTrue);
                command = command.arg(flag.global(true).help_heading("Global options"));
            }
        }
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Verbosity {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_set = |id| matches!(matches.try_get_one(id), Ok(Some(true)));
        Ok(if is_set(QUIET) {
            Self::Quiet
        } else if is_set(VERBOSE) {
            Self::Verbose
        } else {
            Self::Normal
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
