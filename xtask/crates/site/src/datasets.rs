//! The datasets, each with its figures and the histogram of its rows' lengths.

use maud::{Markup, html};
use opsheet_base::text::{count, printable};
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::lock::{Carried, Entry};
use opsheet_datasets::registry::Dataset;
use opsheet_datasets::statistics::Statistics;
use opsheet_datasets::table::{bin, marks};

use crate::filters::Filters;
use crate::frame::paragraph;
use crate::{Datasets, Page};

pub(crate) fn page(registries: &[Datasets<'_>]) -> Option<Page> {
    if registries.is_empty() {
        return None;
    }

    let mut datasets = 0;
    let mut rows = 0;
    for Datasets { registry, lock, .. } in registries {
        datasets += registry.datasets.len();
        let entries = registry.datasets.iter().filter_map(|dataset| lock.figures(dataset));
        rows += entries.map(|entry| u128::from(entry.rows)).sum::<u128>();
    }
    let summary = html! { (count(datasets, "dataset")) ", with " (grouped(rows)) " measured rows." };

    let mut filters = Filters::default();
    let main = html! { @for registry in registries { (section(registry, &mut filters)) } };
    let content = filters.content("Datasets", &html! { p { (summary) } }, "dataset", &main);
    Some(Page { file: "datasets.html".into(), name: "Datasets".into(), summary, content })
}

fn section(Datasets { registry, lock, states }: &Datasets<'_>, filters: &mut Filters) -> Markup {
    let settings = &registry.settings;
    html! {
        section data-group {
            h2 { (printable(settings.title.as_deref().unwrap_or("Lengths of rows"))) }
            (paragraph(settings.description.as_deref()))
            p.dim {
                "Lengths are in tokens of " span.name { (printable(&settings.tokenizer)) }
                ", with the chat template for chats. The number after ± is the standard deviation, and p90 is the length that "
                "90% of the rows stay within. Each bar is for twice the lengths of the one before."
            }
            div.cards {
                @for (dataset, state) in registry.datasets.iter().zip(states) {
                    @let tags = dataset.tags.iter().map(|tag| ("Tag", tag.clone())).collect();
                    article.panel data-item=(filters.item(tags)) {
                        (about(dataset))
                        (remark(state))
                        @if let Some(entry) = lock.figures(dataset) { (figures(entry)) }
                        @if let Some(figures) = lock.carried(dataset) { (carried(figures)) }
                    }
                }
            }
        }
    }
}

fn about(dataset: &Dataset) -> Markup {
    let hubs = [
        ("Hugging Face", "huggingface.co", &dataset.hf),
        ("ModelScope", "modelscope.cn", &dataset.modelscope),
    ];
    let subsets: Vec<_> = dataset.subsets.iter().map(|subset| &*subset.0.name).collect();
    html! {
        h3.name { (printable(dataset.name())) }
        p {
            @for tag in &*dataset.tags { span.badge.dim { (printable(tag)) } " " }
            @for (hub, host, id) in hubs {
                @if let Some(id) = id { a href={ "https://" (host) "/datasets/" (id) } { (hub) } " " }
            }
            @if !subsets.is_empty() { span.dim { "Subsets: " (printable(&subsets.join(", "))) } }
        }
    }
}

fn remark(state: &State) -> Markup {
    match state {
        State::Huge => html! { p.dim { "A huge dataset, which isn't measured." } },
        State::Preprocessed(name) => {
            html! { p.dim { "Not measured, since " (printable(name)) " changes its rows." } }
        }
        State::Carried => html! { p.dim { "These figures were carried over from another tool's table." } },
        State::Unmeasured => html! { p.dim { "Not measured yet." } },
        State::Outdated => html! { p.warn { "These figures are stale: they were counted by older rules." } },
        State::Stale(input) => html! { p.warn { "These figures are stale: its " (input) " changed." } },
        State::Removed(_) => html! { p.warn { "These figures are stale: its data was removed." } },
        State::Fresh | State::Absent(_) => html! {},
    }
}

fn figures(entry: &Entry) -> Markup {
    let Statistics { total, mean, std, min, max, p50, p90, p99 } = entry.tokens;
    let mut pairs = vec![
        ("Rows", grouped(entry.size())),
        ("Tokens in all", grouped(total)),
        ("Tokens a row", format!("{mean:.1} ± {std:.1}")),
        ("Median", grouped(p50)),
        ("p90", grouped(p90)),
        ("p99", grouped(p99)),
        ("Range", format!("{}–{}", grouped(min), grouped(max))),
    ];
    if entry.skipped > 0 {
        pairs.push(("Skipped", grouped(entry.skipped)));
    }
    html! {
        dl { @for (name, value) in pairs { div { dt { (name) } dd { (value) } } } }
        @let marks = marks(entry);
        @if !marks.is_empty() { p.dim { "The figures are: " (marks.join(", ")) "." } }
        (histogram(&entry.histogram))
    }
}

fn carried(Carried { rows, tokens, .. }: &Carried) -> Markup {
    html! {
        dl {
            @if let Some(rows) = *rows { div { dt { "Rows" } dd { (grouped(rows)) } } }
            @if let Some(spread) = tokens { div { dt { "Tokens a row" } dd { (spread) } } }
        }
    }
}

/// A row for each bin, from the first that has any. Its text says what its bar shows.
fn histogram(bins: &[u64]) -> Markup {
    let largest = u128::from(bins.iter().copied().max().unwrap_or_default().max(1));
    html! {
        table.histogram {
            thead { tr { th.number scope="col" { "Length" } td {} th.number scope="col" { "Rows" } } }
            tbody {
                @for (position, &rows) in bins.iter().enumerate().skip_while(|(_, rows)| **rows == 0) {
                    @let (first, last) = bin(position).into_inner();
                    tr {
                        th.number scope="row" { (grouped(first)) @if first != last { "–" (grouped(last)) } }
                        td { div.bar { @if rows > 0 { div style={ "width: " (u128::from(rows) * 100 / largest) "%" } {} } } }
                        td.number { (grouped(rows)) }
                    }
                }
            }
        }
    }
}

/// `1,234,567`.
fn grouped(number: impl Into<u128>) -> String {
    match number.into() {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped(large / 1000), large % 1000),
    }
}
