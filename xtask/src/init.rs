//! `init`: its arguments, which the light build knows too.

#[cfg(feature = "full")]
mod run;

use std::num::NonZero;
use std::path::PathBuf;

#[cfg(feature = "full")]
pub(crate) use run::run;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet init
  opsheet init --pick 2 --print
  opsheet init --xtask --from ../opsheet")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Args {
    /// The project's root.
    #[arg(default_value = ".", value_name = "DIR")]
    root: PathBuf,
    /// Take these of the places that are listed, and ask nothing. Each gets a registry and a page.
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pick: Vec<NonZero<usize>>,
    /// Take all of them.
    #[arg(long, conflicts_with_all = ["pick", "recipe"])]
    all: bool,
    /// Put markers around the table that the README or the docs keep by hand, so that `docs` writes the matrix there.
    #[arg(long, conflicts_with = "print")]
    markers: bool,
    /// Write this built-in registry, for the project's own source, instead of looking for one. `ms-swift` and `llama-factory` are for datasets.
    #[arg(long, value_name = "NAME", conflicts_with = "pick")]
    recipe: Option<String>,
    /// Print the registry, and write nothing.
    #[arg(long, conflicts_with = "xtask")]
    print: bool,
    /// Also add an xtask crate and the alias, so that `cargo xtask docs` needs no installed opsheet.
    #[arg(long)]
    xtask: bool,
    /// Where the xtask gets opsheet [default: where this program was installed from].
    #[arg(long, value_name = "GIT_URL|DIR|VERSION", requires = "xtask")]
    from: Option<String>,
}
