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
    /// The root folder of the project.
    #[arg(default_value = ".", value_name = "DIR")]
    root: PathBuf,
    /// Choose these entries from the list of tables found. Each gets a registry and a page. Without this, `init` asks
    /// on a terminal, and otherwise chooses the first.
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pick: Vec<NonZero<usize>>,
    /// Choose every table in the list.
    #[arg(long, conflicts_with_all = ["pick", "recipe"])]
    all: bool,
    /// Put markers around a hand-written table of operators in the README or docs, so that `docs` replaces it with
    /// the matrix.
    #[arg(long, conflicts_with = "print")]
    markers: bool,
    /// Use this built-in registry for the project's source instead of searching. `ms-swift` and `llama-factory` write
    /// a dataset registry.
    #[arg(long, value_name = "NAME", conflicts_with = "pick")]
    recipe: Option<String>,
    /// Print the registry instead of writing any file.
    #[arg(long, conflicts_with = "xtask")]
    print: bool,
    /// Also add an xtask crate and a Cargo alias, so that `cargo xtask docs` works without installing opsheet.
    #[arg(long)]
    xtask: bool,
    /// Where the xtask gets opsheet: a git URL with an optional `#REV`, a folder or a version [default: where this
    /// program was installed from].
    #[arg(long, value_name = "GIT_URL|DIR|VERSION", requires = "xtask")]
    from: Option<String>,
}
