//! The crate at its public edge. `corpus/` holds tiny files from the formats' own libraries, and what those read back.

mod adapters;
mod build;
mod corpus;
mod folders;
mod hostile;
mod mutations;
mod quantized;

use std::path::{Path, PathBuf};

use opsheet_base::Result;
use opsheet_models::Report;
use serde_json::Value;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(sample(name)).unwrap()
}

#[track_caller]
fn json(report: Result<Report>) -> Value {
    serde_json::to_value(report.unwrap()).unwrap()
}

/// Checks an error's cause and remedy.
#[track_caller]
fn refused(report: Result<Report>, part: &str) {
    let error = report.expect_err(part).to_string();
    assert!(error.contains(part), "`{part}` isn't in: {error}");
}
