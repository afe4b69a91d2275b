//! The entry point for `build.rs`.

mod code;

use std::path::{Path, PathBuf};

use opsheet_base::Result;
use opsheet_base::build_script::{run, write};

use crate::analysis::Analysis;
use crate::{Options, Registry};
use code::Lines;

/// Reads a registry in a build script, and writes two files to `OUT_DIR`.
///
/// - `ops.rs`, for `include!`, has the table `OPERATORS`, its types, the function `operator`, and, if the
///   registry has a `[dispatch]` table, the function `dispatch`.
/// - `op_matrix.md` is the matrix, for `include_str!` in the crate's documentation.
///
/// The path is relative to the package. Cargo is told to run the script again when a file that was read changes,
/// and a mistake in the registry or the source fails the build with its place.
///
/// ```no_run
/// opsheet_ops::build("ops.toml");
/// ```
pub fn build(registry: impl AsRef<Path>) {
    run(|| generate(registry.as_ref()).map(|()| Vec::<PathBuf>::new()));
}

fn generate(registry: &Path) -> Result<()> {
    let registry = Registry::read(registry)?;
    let analysis = registry.analyse(&Options { root: Some(".".into()), ..Options::default() })?;
    let code = code::generate(&registry, &analysis, Path::new("."), Lines::Kept)?;
    write("ops.rs", &code.to_string())?;
    write("op_matrix.md", &analysis.matrix.to_markdown("cargo build"))
}

impl Analysis {
    /// The code of `ops.rs` as a file to commit, under a comment that names the `command` that regenerates it.
    ///
    /// # Errors
    /// When the registry's `[dispatch]` has a mistake.
    #[cfg(feature = "tool")]
    pub fn to_rust(&self, registry: &Registry, command: &str) -> Result<String> {
        let code = code::generate(registry, self, &self.package, Lines::Omitted)?;
        opsheet_source::rust::generated_file(code, command)
    }
}
