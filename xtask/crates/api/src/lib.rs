//! The public names of Rust crates and Python packages, their snapshots, and their differences.
//!
//! This crate is internal to opsheet.

mod builds;
mod crates;
mod diff;
mod expand;
mod facts;
mod hidden;
mod index;
mod item;
mod outside;
pub mod python;
mod read;
mod rust;
mod settings;
mod signature;
mod snapshot;
mod unnamed;
mod workspace;

pub use builds::{Build, Readings};
pub use diff::{Bump, Change, Difference, Release, distinct, package_of, release_items};
pub use facts::Facts;
pub use item::{Access, Api, Deprecation, Gap, Item, Kind};
pub use read::read;
pub use settings::Settings;
pub use snapshot::is_snapshot;
pub use workspace::{find_library, libraries};
