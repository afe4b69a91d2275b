//! What every part of opsheet needs: diagnostics, files and their text, TOML, Markdown, generated files and git.
//!
//! This crate is internal to opsheet, and knows nothing of operators, datasets or models.

#[cfg(feature = "tool")]
pub mod atomic;
pub mod build_script;
pub mod causes;
pub mod diagnostic;
mod display;
mod excerpt;
pub mod files;
#[cfg(feature = "tool")]
pub mod generated;
#[cfg(feature = "tool")]
pub mod git;
mod lexical;
pub mod lfs;
pub mod markdown;
pub mod paths;
pub mod program;
#[cfg(feature = "tool")]
mod splice;
pub mod text;
pub mod toml_file;
pub mod version;
mod wildcard;

pub use diagnostic::{Diagnostic, Error, Result};
pub use wildcard::Wildcard;
