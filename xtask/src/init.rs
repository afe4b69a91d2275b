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
pub(crate) struct Args {
    /// The project's root.
    #[arg(default_value = ".", value_name = "DIR")]
    root: PathBuf,
    /// Take this one of the places that are listed, and ask nothing.
    #[arg(long, value_name = "N")]
    pick: Option<NonZero<usize>>,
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
