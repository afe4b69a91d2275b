//! Exact token statistics of datasets: readers, layouts, chat templates, counting, and the hubs.
//!
//! This crate is internal to opsheet, and the only one that is slow to compile.

mod fast;
mod guard;
pub mod hub;
mod json;
mod layout;
mod measure;
mod options;
mod python;
mod read;
mod shard;
mod steps;
mod tally;
mod template;
mod tokenizer;

pub use guard::is_guarded;
pub use layout::Columns;
pub use measure::measure;
pub use options::{Format, Options, Sample, TableOptions};
pub use read::{Input, encoding};
pub use shard::{Shard, ShardResult};
pub use tally::{Cut, Figures, Layout, Place, Report, Skipped, Statistics, Tally};
pub use tokenizer::{Counter, Tokenizer};
