//! Measuring compilers by module and phase, keeping the runs, and finding what changed between them.
//!
//! This crate is internal to opsheet.

pub mod cargo;
pub mod cc;
pub mod compare;
pub mod config;
pub mod costs;
pub mod export;
pub mod history;
mod job;
pub mod leanir;
mod line;
mod log;
mod machine;
pub mod phases;
mod process;
pub mod report;
pub mod samples;
pub mod suite;
mod table;
mod trees;

pub use job::{Job, Measured};
pub use line::{Line, check_topic};
pub use log::{Log, OUTPUT_VARIABLE};
pub use process::{Exit, Invocation};
