//! rustc's `-Ztime-passes -Ztime-passes-format=json`, and its messages about the files that it wrote.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Readings, Verdict};

#[derive(Deserialize)]
struct Pass {
    pass: String,
    time: f64,
}

#[derive(Deserialize)]
struct Artifact {
    artifact: PathBuf,
    emit: String,
}

pub(super) fn read(line: &str, readings: &mut Readings) -> Verdict {
    if let Some(Ok(Pass { pass, time })) = line.strip_prefix("time: ").map(serde_json::from_str) {
        // The total is the wall clock again.
        if pass != "total" {
            readings.add(&pass, time);
        }
        return Verdict::Yes;
    }
    if line.contains("\"artifact\"")
        && let Ok(Artifact { artifact, emit }) = serde_json::from_str(line)
    {
        if emit == "dep-info" {
            readings.dependency_file = Some(artifact);
        } else {
            readings.artifacts.push(artifact);
        }
    }
    Verdict::No
}
