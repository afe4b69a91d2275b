//! The datasets, each with its figures and the histogram of its rows' lengths.

use std::fmt::Write;

use anyhow::Result;
use opsheet_base::html::text;
use opsheet_base::text::count;
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::lock::{Entry, Tokens};
use opsheet_datasets::registry::Dataset;
use opsheet_datasets::table::bin;

use super::frame::{Filters, Page, paragraph};
use crate::datasets::sheet::Sheet;

pub(super) fn page(sheets: &[Sheet]) -> Result<Option<Page>> {
    let (mut filters, mut main) = (Filters::default(), String::new());
    for sheet @ Sheet { registry, lock, .. } in sheets {
        let (settings, tokenizer) = (&registry.settings, registry.known_tokenizer(lock)?);
        let _ = write!(
            main,
            "<section data-group><h2>{}</h2>\n{}<p class=\"dim\">Lengths are in tokens of <span class=\"name\">{}</span>, with the \
             chat template for chats. Each bar is for twice the lengths of the one before.</p>\n<div class=\"cards\">\n",
            text(settings.title.as_deref().unwrap_or("Lengths of rows")),
            paragraph(settings.description.as_deref()),
            text(&settings.tokenizer)
        );
        for dataset in &registry.datasets {
            let entry = sheet.lock.figures(dataset);
            let remark = match registry.state(dataset, entry, tokenizer.as_ref())? {
                State::Huge => "<p class=\"dim\">A huge dataset, which isn't measured.</p>".to_owned(),
                State::Unmeasured => "<p class=\"dim\">Not measured yet.</p>".to_owned(),
                State::Stale(input) => {
                    format!("<p class=\"warn\">These figures are stale: its {input} changed.</p>")
                }
                State::Fresh | State::Absent(_) => String::new(),
            };
            let item = filters.item(dataset.tags.iter().map(|tag| ("Tag", tag.clone())));
            let figures = entry.map(figures).unwrap_or_default();
            let _ = writeln!(
                main,
                "<article class=\"panel\"{item}>{}{remark}{figures}</article>",
                about(dataset)
            );
        }
        main += "</div></section>\n";
    }
    let all = sheets.iter().map(|sheet| sheet.registry.datasets.len()).sum::<usize>();
    let rows = sheets
        .iter()
        .flat_map(|sheet| sheet.registry.datasets.iter().filter_map(|dataset| sheet.lock.figures(dataset)))
        .map(|entry| u128::from(entry.rows))
        .sum::<u128>();
    let summary = format!("{}, with {} measured rows.", count(all, "dataset"), grouped(rows));
    let content = filters.content("Datasets", &paragraph(Some(&summary)), "dataset", &main);
    Ok((!sheets.is_empty()).then(|| Page {
        file: "datasets.html".into(),
        name: "Datasets".into(),
        summary,
        content,
    }))
}

fn about(dataset: &Dataset) -> String {
    let hubs = [
        ("Hugging Face", "huggingface.co", &dataset.hf),
        ("ModelScope", "modelscope.cn", &dataset.modelscope),
    ];
    let links = hubs.into_iter().filter_map(|(hub, host, id)| {
        Some(format!("<a href=\"https://{host}/datasets/{}\">{hub}</a>", text(id.as_ref()?)))
    });
    let subsets: Vec<_> = dataset.subsets.iter().map(|subset| &*subset.0.name).collect();
    let subsets = (!subsets.is_empty())
        .then(|| format!("<span class=\"dim\">Subsets: {}</span>", text(&subsets.join(", "))));
    let tags = dataset.tags.iter().map(|tag| format!("<span class=\"badge dim\">{}</span>", text(tag)));
    format!(
        "<h3 class=\"name\">{}</h3><p>{}</p>",
        text(dataset.name()),
        tags.chain(links).chain(subsets).collect::<Vec<_>>().join(" ")
    )
}

fn figures(entry: &Entry) -> String {
    let Tokens { total, mean, std, min, max, p50, p90, p99 } = entry.tokens;
    let counts = [("Rows", entry.rows), ("Tokens", total), ("Median", p50), ("p90", p90), ("p99", p99)];
    let mut pairs: Vec<_> = counts.into_iter().map(|(name, number)| (name, grouped(number))).collect();
    pairs.insert(2, ("Mean", format!("{mean:.1} ± {std:.1}")));
    pairs.push(("Range", format!("{}–{}", grouped(min), grouped(max))));
    pairs.extend((entry.skipped > 0).then(|| ("Skipped", grouped(entry.skipped))));
    let list = pairs.iter().fold(String::new(), |list, (name, value)| {
        format!("{list}<div><dt>{name}</dt><dd>{value}</dd></div>")
    });
    format!("<dl>{list}</dl>{}", histogram(&entry.histogram))
}

/// A row for each bin, from the first that has any. Its text says what its bar shows.
fn histogram(bins: &[u64]) -> String {
    let most = u128::from(bins.iter().copied().max().unwrap_or_default().max(1));
    let rows = bins.iter().enumerate().skip_while(|(_, rows)| **rows == 0).fold(String::new(), |table, (at, &rows)| {
        let (first, last) = bin(at).into_inner();
        let lengths = if first == last { grouped(first) } else { format!("{}–{}", grouped(first), grouped(last)) };
        let bar = if rows == 0 { String::new() } else { format!("<div style=\"width: {}%\"></div>", u128::from(rows) * 100 / most) };
        format!(
            "{table}<tr><th scope=\"row\" class=\"number\">{lengths}</th><td><div class=\"bar\">{bar}</div></td><td class=\"number\">{}</td></tr>",
            grouped(rows)
        )
    });
    format!(
        "<table class=\"histogram\"><thead><tr><th scope=\"col\" class=\"number\">Tokens</th><td></td>\
         <th scope=\"col\" class=\"number\">Rows</th></tr></thead><tbody>{rows}</tbody></table>"
    )
}

/// `1,234,567`.
fn grouped(number: impl Into<u128>) -> String {
    match number.into() {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped(large / 1000), large % 1000),
    }
}
