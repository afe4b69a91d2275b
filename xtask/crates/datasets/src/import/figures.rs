//! The figures in a table that another tool published.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::lock::{Carried, Spread};
use crate::registry::{Dataset, Registry};

/// What a page says of a registry's datasets.
#[derive(Default)]
pub struct Published {
    /// The figures, by the dataset's name.
    pub figures: BTreeMap<String, Carried>,
    /// The datasets whose row lists other subsets than the registry does, each with the row's line.
    pub of_other_subsets: BTreeMap<String, usize>,
    /// The rows that have a figure and match no dataset, each with its line.
    pub unmatched: Vec<(usize, String)>,
}

/// The cells that matter, by their places in ms-swift's table and in opsheet's.
struct Row {
    first: String,
    subsets: Vec<String>,
    hf: String,
    rows: Option<u64>,
    tokens: Option<Spread>,
}

/// Reads the rows of every table of datasets in a page of Markdown, whatever the language of its header.
pub fn published(page: &str, registry: &Registry) -> Published {
    let by_id = datasets_by_id(registry);

    let mut published = Published::default();
    for (line, number) in page.lines().zip(1..) {
        let Some(row) = Row::parse(line) else { continue };
        let id = if row.first == "-" { &row.hf } else { &row.first };
        let mut candidates = by_id.get(id.as_str()).cloned().unwrap_or_default();
        candidates.retain(|dataset| !published.figures.contains_key(dataset.name()));

        // Rows that look the same are matched with the remaining datasets in order.
        match candidates.into_iter().min_by_key(|dataset| row.differences(dataset)) {
            Some(dataset) if !row.has_subsets_of(dataset) => {
                published.of_other_subsets.insert(dataset.name().to_owned(), number);
            }
            Some(dataset) => {
                published.of_other_subsets.remove(dataset.name());
                let figure = Carried { selection: dataset.selection(), rows: row.rows, tokens: row.tokens };
                published.figures.insert(dataset.name().to_owned(), figure);
            }
            None => published.unmatched.push((number, id.clone())),
        }
    }
    published
}

/// The datasets that have each name or hub id.
fn datasets_by_id(registry: &Registry) -> HashMap<&str, Vec<&Dataset>> {
    let mut by_id = HashMap::<_, Vec<_>>::new();
    for dataset in &registry.datasets {
        let ids = [Some(dataset.name()), dataset.modelscope.as_deref(), dataset.hf.as_deref()];
        let distinct_ids: BTreeSet<_> = ids.into_iter().flatten().collect();
        for id in distinct_ids {
            by_id.entry(id).or_default().push(dataset);
        }
    }
    by_id
}

impl Row {
    /// Returns `None` for a line that has no figure.
    fn parse(line: &str) -> Option<Self> {
        let inner = line.trim().strip_prefix('|')?.trim_end_matches('|').replace("\\|", "\0");
        let cells: Vec<_> = inner.split('|').map(cell_text).collect();
        let [first, subsets, size, statistic, .., hf] = &cells[..] else { return None };

        let rows = size.split(' ').next()?.replace(',', "").parse().ok();
        let tokens = parse_spread(statistic);
        if rows.is_none() && tokens.is_none() {
            return None;
        }
        Some(Self {
            first: first.split("<br>").next()?.to_owned(),
            subsets: subsets.split("<br>").map(str::to_owned).collect(),
            hf: hf.clone(),
            rows,
            tokens,
        })
    }

    /// Whether the ModelScope id, the Hugging Face id and the subsets differ. The best match sorts first.
    fn differences(&self, dataset: &Dataset) -> (bool, bool, bool) {
        let shown_first = dataset.modelscope.as_deref().unwrap_or("-");
        (
            shown_first != self.first,
            dataset.hf.as_deref().unwrap_or("-") != self.hf,
            !self.has_subsets_of(dataset),
        )
    }

    fn has_subsets_of(&self, dataset: &Dataset) -> bool {
        named_subsets(self.subsets.iter().map(String::as_str)) == named_subsets(dataset.subset_names())
    }
}

/// Drops the subset without a name, which tables show in three ways.
fn named_subsets<'a>(subsets: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    subsets.into_iter().map(str::trim).filter(|name| !["", "-", "default"].contains(name)).collect()
}

/// A cell's text, without a link's address or escapes.
fn cell_text(cell: &str) -> String {
    let cell = cell.trim();
    let text = cell.strip_prefix('[').and_then(|link| link.split_once("](")).map_or(cell, |(text, _)| text);
    text.replace('\\', "").replace('\0', "|")
}

/// Parses a cell such as `157.2±93.2, min=27, max=1009`.
fn parse_spread(text: &str) -> Option<Spread> {
    let (mean, rest) = text.split_once('±')?;
    let (std, rest) = rest.split_once(", min=")?;
    let (min, rest) = rest.split_once(", max=")?;
    let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());

    Some(Spread {
        mean: number(mean)?,
        std: number(std)?,
        min: min.parse().ok()?,
        max: rest.split(' ').next()?.parse().ok()?,
    })
}
