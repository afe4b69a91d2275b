//! Whether a runtime accepts a model.
//!
//! [`infer()`] works out what each node takes and gives. A [`Judge`] then evaluates a runtime's limits on those nodes. A
//! fact that can't be worked out stays unknown, and never leads to a refusal.
//!
//! This crate is internal to opsheet.

pub mod cache;
mod facts;
mod infer;
mod judge;
mod listing;
mod partitions;
mod step;
mod value;
mod verdict;

pub use infer::{infer, networks};
pub use judge::Judge;
pub use listing::{ListedNode, ListedValue};
pub use step::Step;
pub use verdict::{Fallback, Finding, Outcome, Outside, Verdict};
