//! A training framework's dataset registry.
//!
//! In a build script, [`build`] turns `datasets.toml` into typed constants. The modules behind the feature `tool`
//! are internal to opsheet.

mod build_script;
#[cfg(feature = "tool")]
mod digest;
#[cfg(feature = "tool")]
#[doc(hidden)]
pub mod fingerprint;
#[cfg(feature = "tool")]
mod framework;
#[cfg(feature = "tool")]
#[doc(hidden)]
pub mod import;
#[cfg(feature = "tool")]
#[doc(hidden)]
pub mod local;
#[doc(hidden)]
pub mod lock;
#[doc(hidden)]
pub mod names;
#[doc(hidden)]
pub mod registry;
#[cfg(feature = "tool")]
mod removal;
#[doc(hidden)]
pub mod statistics;
#[cfg(feature = "tool")]
#[doc(hidden)]
pub mod table;

pub use build_script::build;
