//! Measurements in the formats of other tools. Each value is the median of the repeats.

use std::collections::BTreeMap;

use opsheet_base::text::csv_cell;
use opsheet_base::{Error, Result};
use serde::Serialize;

use crate::line::whole_if_possible;
use crate::metric::{detail, split};
use crate::samples::{Samples, Series};

const CSV_HEADER: [&str; 10] =
    ["run", "commit", "dirty", "time", "metric", "unit", "median", "min", "max", "repeats"];

#[derive(Serialize)]
struct Number(#[serde(serialize_with = "whole_if_possible")] f64);

/// Whether a text starts as an export in one of these formats does, when it is indented.
pub fn is_export(text: &str) -> bool {
    let starts_with = |lines: &[&str]| {
        text.lines().count() >= lines.len()
            && text.lines().zip(lines).all(|(line, start)| line.starts_with(start))
    };
    starts_with(&[&CSV_HEADER.join(",")])
        || starts_with(&["{", "  \"", "    \"", "      \"value\": "])
        || starts_with(&["[", "  {", "    \"name\": ", "    \"unit\": ", "    \"value\": "])
}

/// A row for each metric of each point.
///
/// # Errors
/// Only if the writer has a fault.
pub fn csv<'s>(points: impl IntoIterator<Item = &'s Samples>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(CSV_HEADER).map_err(Error::new)?;

    let cell = |text: &str| csv_cell([text]);
    for samples in points {
        let run_cells = match samples.runs.last() {
            Some(run) => {
                [&run.id, run.commit.as_deref().unwrap_or_default(), &run.dirty.to_string(), &run.time]
                    .map(cell)
            }
            None => [&samples.label, "", "", ""].map(cell),
        };

        for (metric, series) in samples.sorted() {
            let [min, median, max] = series.spread().map(|value| value.to_string());
            let unit = cell(series.unit.as_deref().unwrap_or_default());
            let figures = [cell(metric), unit, median, min, max, series.values.len().to_string()];
            writer.write_record(run_cells.iter().chain(&figures)).map_err(Error::new)?;
        }
    }
    String::from_utf8(writer.into_inner().map_err(Error::new)?).map_err(Error::new)
}

/// Exports version 0 of the Bencher Metric Format, which its JSON adapter also reads for a project on version 1. A
/// topic is a benchmark, and the smallest and largest values are its bounds.
///
/// # Errors
/// When two metrics would get one name.
pub fn bencher(samples: &Samples) -> Result<impl Serialize> {
    #[derive(Serialize)]
    struct Metric {
        value: Number,
        #[serde(skip_serializing_if = "Option::is_none")]
        lower_value: Option<Number>,
        #[serde(skip_serializing_if = "Option::is_none")]
        upper_value: Option<Number>,
    }

    let mut benchmarks = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (metric, series) in tracked(samples) {
        let (topic, measure) = split(metric);
        let [min, median, max] = series.spread();
        let mut entry = Metric { value: Number(median), lower_value: None, upper_value: None };
        if min < max {
            entry.lower_value = Some(Number(min));
            entry.upper_value = Some(Number(max));
        }

        let measure = if measure.is_empty() { "value" } else { measure };
        if benchmarks.entry(topic).or_default().insert(measure, entry).is_some() {
            return Err(Error::new(format_args!("`{metric}` and `{topic}` would have one name for Bencher")));
        }
    }
    Ok(benchmarks)
}

/// For github-action-benchmark's tool `customSmallerIsBetter`.
pub fn github_action_benchmark(samples: &Samples) -> impl Serialize {
    #[derive(Serialize)]
    struct Entry<'s> {
        name: &'s str,
        unit: &'s str,
        value: Number,
        #[serde(skip_serializing_if = "Option::is_none")]
        range: Option<String>,
    }

    let entries = tracked(samples).map(|(name, series)| {
        let [min, median, max] = series.spread();
        let unit = series.unit.as_deref().unwrap_or("count");
        let range = if min < max { Some(format!("{min} to {max}")) } else { None };
        Entry { name, unit, value: Number(median), range }
    });
    entries.collect::<Vec<_>>()
}

/// The metrics without functions, templates and headers, each of which a service would chart and alert on.
fn tracked(samples: &Samples) -> impl Iterator<Item = (&str, &Series)> {
    samples.sorted().into_iter().filter(|(metric, _)| detail(metric).is_none())
}
