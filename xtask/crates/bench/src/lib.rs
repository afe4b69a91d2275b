//! Measuring compilers by module and phase, keeping the runs, and finding what changed between them.
//!
//! This crate is internal to opsheet.

pub mod bisect;
pub mod cargo;
pub mod cc;
pub mod compare;
pub mod config;
pub mod costs;
mod details;
pub mod export;
pub mod history;
mod job;
mod jsonl;
pub mod leanir;
mod line;
mod log;
mod machine;
mod metric;
pub mod phases;
mod process;
pub mod range;
pub mod report;
mod run;
pub mod samples;
pub mod steps;
pub mod suite;
mod system;
mod table;
pub mod timeline;

pub use job::{Artifact, Job, Measured, Meter};
pub use line::Line;
pub use log::{Log, OUTPUT_VARIABLE};
pub use metric::check_topic;
pub use process::{Exit, Invocation, caught_signal as interruption};
pub use run::Run;
