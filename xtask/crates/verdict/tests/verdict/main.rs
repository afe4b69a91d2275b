//! Small models and small runtimes, through the crate's public edge.

mod inference;
mod judging;
mod notation;
mod properties;
