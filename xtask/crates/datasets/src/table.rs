//! The table of datasets, as Markdown.

use std::ops::RangeInclusive;

use opsheet_base::markdown::{code, notice, table, text};
use opsheet_base::text::count;

use crate::lock::{Entry, Lock, Spread};
use crate::registry::{Dataset, Registry};
use crate::statistics::Statistics;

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
    if registry.datasets.iter().any(|dataset| lock.carried(dataset).is_some()) {
        blocks.push("A figure that was carried over is another tool's, whose tokenizer and choice of rows may differ.".into());
    }
    blocks.extend(settings.description.as_deref().map(text));
    blocks.push(rows(registry, lock));
    blocks.join("\n\n")
}

/// The table alone, for use inside a page in any language.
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
    if options.percentiles {
        header.push("Percentiles (token)");
    }
    if options.histogram {
        header.push("Lengths (token)");
    }
    header.extend(["Tags", "HF Dataset ID"]);

    table(&header, registry.datasets.iter().map(|dataset| cells(dataset, registry, lock)))
}

fn cells(dataset: &Dataset, registry: &Registry, lock: &Lock) -> Vec<String> {
    let entry = lock.figures(dataset);
    let mut cells = vec![
        id_cell(dataset, registry),
        list(&dataset.subset_names(), "<br>"),
        size(dataset, lock),
        statistic(dataset, lock),
    ];
    if registry.settings.table.percentiles {
        cells.push(entry.map(|Entry { tokens: Statistics { p50, p90, p99, .. }, .. }| {
            format!("p50={p50}, p90={p90}, p99={p99}")
        }));
    }
    if registry.settings.table.histogram {
        cells.push(entry.and_then(|entry| sparkline(&entry.histogram)));
    }
    cells.push(list(&dataset.tags.iter().map(String::as_str).collect::<Vec<_>>(), ", "));
    cells.push(dataset.hf.as_ref().map(|id| link("huggingface.co", id)));

    cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".into())).collect()
}

/// The first cell, which is empty if it would only repeat the Hugging Face id.
fn id_cell(dataset: &Dataset, registry: &Registry) -> Option<String> {
    match &dataset.modelscope {
        Some(id) if registry.settings.table.names && id != dataset.name() => {
            Some(format!("{}<br>{}", text(dataset.name()), link("modelscope.cn", id)))
        }
        Some(id) => Some(link("modelscope.cn", id)),
        None if dataset.hf.as_deref() == Some(dataset.name()) => None,
        None => Some(text(dataset.name())),
    }
}

fn link(hub: &str, id: &str) -> String {
    format!("[{}](https://{hub}/datasets/{id})", text(id))
}

fn list(items: &[&str], separator: &str) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    let escaped: Vec<_> = items.iter().map(|item| text(item)).collect();
    Some(escaped.join(separator))
}

fn size(dataset: &Dataset, lock: &Lock) -> Option<String> {
    match (lock.figures(dataset), lock.carried(dataset).and_then(|carried| carried.rows)) {
        (Some(entry), _) if entry.skipped > 0 => {
            Some(format!("{} ({} skipped)", entry.size(), entry.skipped))
        }
        (Some(entry), _) => Some(entry.size().to_string()),
        (None, Some(rows)) => Some(rows.to_string()),
        (None, None) if dataset.huge => Some("huge dataset".into()),
        (None, None) => None,
    }
}

fn statistic(dataset: &Dataset, lock: &Lock) -> Option<String> {
    let Some(entry) = lock.figures(dataset) else {
        let spread =
            lock.carried(dataset)?.tokens.map_or_else(|| "-".to_owned(), |spread| spread.to_string());
        return Some(format!("{spread} (carried over)"));
    };

    let Statistics { mean, std, min, max, .. } = entry.tokens;
    let spread = Spread { mean, std, min, max };
    let marks = marks(entry);
    Some(if marks.is_empty() { spread.to_string() } else { format!("{spread} ({})", marks.join(", ")) })
}

/// The marks that say what a figure leaves out, apart from skipped rows.
pub fn marks(entry: &Entry) -> Vec<String> {
    let mut marks = Vec::new();
    if entry.is_outdated() {
        marks.push("stale".to_owned());
    }
    if entry.sampled_from.is_some() {
        marks.push(format!("sample of {}", entry.rows));
    }
    if entry.rows_with_media > 0 {
        marks.push("without media".to_owned());
    }
    if entry.rows_without_response > 0 && entry.rows_without_response == entry.rows {
        marks.push("prompts only".to_owned());
    }
    if entry.rows_with_dropped > 0 {
        marks.push("without what the template drops".to_owned());
    }
    marks
}

/// The lengths in one bin of a histogram.
pub fn bin(position: usize) -> RangeInclusive<u64> {
    let last = u64::MAX.unbounded_shr(64_u32.saturating_sub(position.try_into().unwrap_or(64)));
    last.div_ceil(2)..=last
}

/// A bar for each doubling of the length, between the bounds of the first and the last.
fn sparkline(histogram: &[u64]) -> Option<String> {
    let first = histogram.iter().position(|&rows| rows > 0)?;
    let most_rows = u128::from(*histogram.iter().max()?);

    let mut bars = String::new();
    for &rows in &histogram[first..] {
        let height = (u128::from(rows) * BARS.len() as u128).div_ceil(most_rows);
        bars.push(match usize::try_from(height) {
            Ok(height @ 1..) => BARS[height - 1],
            _ => '·',
        });
    }
    Some(format!("{} {bars} {}", bin(first).start(), bin(histogram.len() - 1).end()))
}
