//! A project as a whole: its settings, its generated files and their inputs, the commit check, its revisions, and
//! whatever joins two of opsheet's other crates.
//!
//! This crate is internal to opsheet. It returns data and diagnostics, and never prints.

pub mod api;
#[cfg(feature = "bench")]
pub mod bench;
pub mod builds;
pub mod changes;
mod config;
pub mod datasets;
mod defaults;
pub mod docs;
pub mod hook;
#[cfg(feature = "full")]
pub mod init;
pub mod matrices;
#[cfg(feature = "full")]
pub mod models;
mod outputs;
mod project;
mod revision;
#[cfg(feature = "schema")]
pub mod schema;
#[cfg(feature = "site")]
pub mod site;
pub mod standard;
#[cfg(feature = "full")]
pub mod verdict;
pub mod verify;
mod word;

pub use project::Project;
use revision::Revision;
pub use revision::comparison_ends;
