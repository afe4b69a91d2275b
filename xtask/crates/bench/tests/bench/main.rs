//! The crate at its public edge: reports of phases, measurement files, comparisons and `bench.toml`.

mod compare;
mod config;
mod phases;
mod samples;

use std::fmt::Write;
use std::path::Path;

use opsheet_bench::samples::Samples;

/// A metric's name, its unit, and its value in each run.
type Metric<'m> = (&'m str, &'m str, &'m [f64]);

fn side(metrics: &[Metric<'_>]) -> Samples {
    let mut samples = Samples::new("side");
    for run in 0..metrics.iter().map(|(.., values)| values.len()).max().unwrap() {
        let mut text = String::new();
        for (metric, unit, values) in metrics.iter().filter(|(.., values)| run < values.len()) {
            writeln!(text, "{}", serde_json::json!({ "metric": metric, "value": values[run], "unit": unit }))
                .unwrap();
        }
        samples.add(Path::new("run.jsonl"), text.as_bytes()).unwrap();
    }
    samples
}
