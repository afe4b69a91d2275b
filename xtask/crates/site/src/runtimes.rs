//! Runtimes side by side. A cell leads to the operator's row on its runtime's page.

use std::collections::BTreeMap;

use maud::{Markup, html};
use opsheet_base::text::{count, printable};
use opsheet_ops::internal::{Comparison, Row, Support};
use opsheet_ops::{Operator, Status};

use crate::filters::Filters;
use crate::frame::{Tone, shares};
use crate::operators::{anchor, file_name};
use crate::{Page, Runtime};

/// What the rows share.
struct Rows<'r> {
    runtimes: &'r [Runtime],
    /// The operators by their runtime's position and their name in the standard.
    operators: BTreeMap<(usize, &'r str), Vec<&'r Operator>>,
    filters: Filters,
}

/// One runtime alone has such a page if it has a standard.
pub(crate) fn page(runtimes: &[Runtime]) -> Option<Page> {
    if runtimes.len() < 2 && runtimes.iter().all(|runtime| runtime.matrix.coverage.is_none()) {
        return None;
    }
    let named: Vec<_> = runtimes.iter().map(|runtime| (&*runtime.name, &runtime.matrix)).collect();
    let comparison = Comparison::new(&named);
    let (standard, others) = comparison.groups();

    let summary = html! {
        (count(runtimes.len(), "runtime")) " and " (count(standard.len(), "operator"))
        @if let Some(name) = &comparison.standard { ", in all domains of " (printable(name)) }
        "."
    };
    let header = html! {
        p { (summary) " Missing includes stubs." }
        div.cards {
            @for (position, totals) in comparison.runtimes.iter().enumerate() {
                div.panel {
                    h2 { a href=(file_name(position)) { (printable(&runtimes[position].name)) } }
                    (shares(&[
                        (Tone::Good, "supported", totals.supported),
                        (Tone::Warn, "limited", totals.limited),
                        (Tone::Bad, "missing", totals.missing),
                    ]))
                }
            }
        }
    };

    let mut rows = Rows::new(runtimes);
    let main = html! {
        (rows.section("Operators", &standard))
        (rows.section("Extensions and deprecated operators", &others))
    };
    let content = rows.filters.content("Runtimes side by side", &header, "row", &main);
    Some(Page { file: "runtimes.html".into(), name: "Side by side".into(), summary, content })
}

impl<'r> Rows<'r> {
    fn new(runtimes: &'r [Runtime]) -> Self {
        let mut operators = BTreeMap::<_, Vec<_>>::new();
        for (position, runtime) in runtimes.iter().enumerate() {
            for operator in &runtime.matrix.operators {
                operators.entry((position, operator.name_in_standard())).or_default().push(operator);
            }
        }
        Self { runtimes, operators, filters: Filters::default() }
    }

    fn section(&mut self, title: &str, rows: &[&Row]) -> Markup {
        html! {
            @if !rows.is_empty() {
                section data-group {
                    h2 { (title) }
                    table.stacks {
                        thead { tr {
                            th.first scope="col" { "Operator" }
                            @for runtime in self.runtimes { th scope="col" { (printable(&runtime.name)) } }
                        } }
                        tbody { @for row in rows { (self.row(row)) "\n" } }
                    }
                }
            }
        }
    }

    fn row(&mut self, row: &Row) -> Markup {
        let mut values = Vec::new();
        for (runtime, support) in self.runtimes.iter().zip(&row.support) {
            values.push(("Support", format!("{} in {}", support.word(), runtime.name)));
        }
        if self.runtimes.len() > 1 {
            let spread = match row.support.iter().filter(|&&support| support == Support::Missing).count() {
                0 => "in all",
                lacking if lacking == self.runtimes.len() => "in none",
                _ => "in some",
            };
            values.push(("Runtimes", spread.to_owned()));
        }
        values.extend(row.domain.iter().map(|domain| ("Domain", domain.clone())));

        html! {
            tr data-item=(self.filters.item(values)) {
                th scope="row" {
                    span.name { (printable(&row.name)) }
                    @if let Some(domain) = row.other_domain() { " " small { (printable(domain)) } }
                }
                @for (position, runtime) in self.runtimes.iter().enumerate() {
                    td data-label=(printable(&runtime.name)) { (self.badge(row, position)) }
                }
            }
        }
    }

    fn badge(&self, row: &Row, position: usize) -> Markup {
        let support = row.support[position];
        let tone = match support {
            Support::Supported => Tone::Good,
            Support::Limited => Tone::Warn,
            Support::Missing => Tone::Bad,
        };

        // One without a domain may belong to any row. Of several, one with limits says why the cell is limited.
        let candidates = self.operators.get(&(position, &*row.name)).into_iter().flatten();
        let operator = candidates.min_by_key(|operator| {
            (operator.domain != row.domain, operator.domain.is_some(), operator.status == Status::Supported)
        });
        html! {
            @match operator {
                Some(operator) if support != Support::Missing => {
                    a class={ "badge " (tone.class()) } href={ (file_name(position)) "#" (anchor(operator)) } { (support.word()) }
                }
                _ => { span class={ "badge " (tone.class()) } { (support.word()) } }
            }
        }
    }
}
