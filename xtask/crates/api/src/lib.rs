//! The public names of Rust crates and Python packages, their snapshots, and their differences.
//!
//! This crate is internal to opsheet.

mod diff;
mod expand;
mod index;
mod item;
pub mod python;
mod read;
mod rust;
mod settings;
mod signature;
mod snapshot;
mod unnamed;
mod workspace;

pub use diff::{Change, Difference};
pub use item::{Access, Api, Deprecation, Gap, Item, Kind};
pub use read::read;
pub use settings::Settings;
pub use snapshot::is_snapshot;
pub use workspace::{find_library, libraries};
