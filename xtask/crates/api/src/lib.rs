//! The public names of Rust crates and Python packages, their snapshots, and their differences.
//!
//! This crate is internal to opsheet.

mod api;
mod builds;
mod changes;
mod crates;
mod diff;
mod expand;
mod facts;
mod follow;
mod hidden;
mod index;
mod item;
mod json;
mod outside;
mod prelude;
pub mod python;
mod read;
mod rust;
mod settings;
mod signature;
mod snapshot;
mod unnamed;
mod workspace;

pub use api::Api;
pub use builds::{Build, ComparedCrates};
pub use changes::{Change, Difference, package_of};
pub use diff::{Bump, Release, distinct, release_items};
pub use facts::Facts;
pub use item::{Access, Deprecation, Gap, Item, Kind};
pub use read::read;
pub use settings::Settings;
pub use snapshot::is_snapshot;
pub use workspace::{find_library, libraries};
