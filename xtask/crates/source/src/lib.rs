//! A source tree as modules, with names resolved.
//!
//! This crate is internal to opsheet. Only what `opsheet` and `opsheet-ops` re-export is stable.

pub mod cargo;
#[cfg(feature = "cpp")]
pub mod cpp;
#[cfg(feature = "python")]
pub mod python;
pub mod rust;
#[cfg(any(feature = "cpp", feature = "python"))]
mod stack;
