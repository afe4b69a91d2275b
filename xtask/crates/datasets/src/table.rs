//! The table of datasets, as Markdown.

use std::ops::RangeInclusive;

use opsheet_base::markdown::{code, notice, table, text};
use opsheet_base::text::count;

use crate::lock::{Entry, Lock, Tokens};
use crate::registry::{Dataset, Registry};

const INPUTS: &str = "the registry or the data";
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A whole page, under a comment that names the `command` that regenerates it.
pub fn page(registry: &Registry, lock: &Lock, command: &str) -> String {
    let settings = &registry.settings;
    let mut blocks =
        vec![notice(command, INPUTS), format!("# {}", text(settings.title.as_deref().unwrap_or("Datasets")))];
    blocks.push(format!(
        "{}. Lengths are the mean and standard deviation of every row, in tokens of {}, with the chat template for chats.",
        count(registry.datasets.len(), "dataset"),
        code(&settings.tokenizer)
    ));
    blocks.extend(settings.description.as_deref().map(text));
    blocks.push(rows(registry, lock));
    blocks.join("\n\n")
}

/// The table alone, to stand inside a page of any language.
pub fn part(registry: &Registry, lock: &Lock, command: &str) -> String {
    format!("{}\n\n{}", notice(command, INPUTS), rows(registry, lock))
}

/// The code that a build script would write, as a file to commit.
///
/// # Errors
/// Only if the generator has a fault.
pub fn rust(registry: &Registry, lock: &Lock, command: &str) -> opsheet_base::Result<String> {
    opsheet_source::rust::generated_file(crate::build_script::code(registry, lock), command)
}

fn rows(registry: &Registry, lock: &Lock) -> String {
    let options = &registry.settings.table;
    let mut header = vec!["Dataset ID", "Subset Name", "Dataset Size", "Statistic (token)"];
    header.extend(options.percentiles.then_some("Percentiles (token)"));
    header.extend(options.histogram.then_some("Lengths (token)"));
    header.extend(["Tags", "HF Dataset ID"]);
    let cells = |dataset: &Dataset| {
        let (entry, list) = (lock.figures(dataset), |items: Vec<String>, separator| {
            Some(items.join(separator)).filter(|_| !items.is_empty())
        });
        let link = |hub: &str, id: &Option<String>| {
            id.as_ref().map(|id| format!("[{}](https://{hub}/datasets/{id})", text(id)))
        };
        let mut cells = vec![
            link("modelscope.cn", &dataset.modelscope)
                .or_else(|| (dataset.hf.as_deref() != Some(dataset.name())).then(|| text(dataset.name()))),
            list(dataset.subsets.iter().map(|subset| text(&subset.0.name)).collect(), "<br>"),
            entry.map(|entry| entry.rows.to_string()),
            entry
                .map(|Entry { tokens: Tokens { mean, std, min, max, .. }, .. }| {
                    format!("{mean:.1}±{std:.1}, min={min}, max={max}")
                })
                .or(dataset.huge.then(|| "huge dataset".into())),
        ];
        cells.extend(options.percentiles.then(|| {
            entry.map(|Entry { tokens: Tokens { p50, p90, p99, .. }, .. }| {
                format!("p50={p50}, p90={p90}, p99={p99}")
            })
        }));
        cells.extend(options.histogram.then(|| entry.and_then(|entry| sparkline(&entry.histogram))));
        cells.extend([
            list(dataset.tags.iter().map(|tag| text(tag)).collect(), ", "),
            link("huggingface.co", &dataset.hf),
        ]);
        cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".into())).collect()
    };
    table(&header, registry.datasets.iter().map(cells))
}

/// The lengths in one bin of a histogram.
pub fn bin(position: usize) -> RangeInclusive<u64> {
    let last = u64::MAX.unbounded_shr(64_u32.saturating_sub(position.try_into().unwrap_or(64)));
    last.div_ceil(2)..=last
}

/// A bar for each doubling of the length, between the bounds of the first and the last.
fn sparkline(histogram: &[u64]) -> Option<String> {
    let (first, most) = (histogram.iter().position(|&rows| rows > 0)?, u128::from(*histogram.iter().max()?));
    let bar = |&rows: &u64| {
        let height = usize::try_from((u128::from(rows) * BARS.len() as u128).div_ceil(most)).ok()?;
        BARS.get(height.checked_sub(1)?)
    };
    let bars: String = histogram[first..].iter().map(|rows| bar(rows).unwrap_or(&'·')).collect();
    Some(format!("{} {bars} {}", bin(first).start(), bin(histogram.len() - 1).end()))
}
