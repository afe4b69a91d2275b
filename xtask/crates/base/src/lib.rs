//! What every part of opsheet needs: diagnostics, text and TOML input, Markdown, HTML, generated files and git.
//!
//! This crate is internal to opsheet. Only what `opsheet` and `opsheet-ops` re-export is stable.

pub mod build_script;
pub mod causes;
mod error;
#[cfg(feature = "generated")]
pub mod generated;
#[cfg(feature = "git")]
pub mod git;
pub mod html;
pub mod markdown;
pub mod paths;
#[cfg(feature = "generated")]
mod splice;
pub mod text;
pub mod toml_file;
pub mod version;

pub use error::{Error, Result};
