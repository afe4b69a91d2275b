//! Runtimes side by side. A cell unfolds to the operator's types and limitations.

use std::collections::BTreeMap;

use maud::{Markup, html};
use opsheet_base::text::{count, printable};
use opsheet_ops::Operator;
use opsheet_ops::internal::{Comparison, Row, Support};

use crate::filters::Filters;
use crate::frame::{Tone, shares};
use crate::messages::Messages;
use crate::operators::{anchor, file_name, release};
use crate::sources::Copies;
use crate::{Page, Runtime};

/// What the rows share.
struct Rows<'m, 'r> {
    runtimes: &'r [Runtime],
    /// The operators by their runtime's position and their name in the standard.
    operators: BTreeMap<(usize, &'r str), Vec<&'r Operator>>,
    filters: Filters,
    copies: &'m mut Copies<'r>,
}

/// The comparison page. A single runtime gets one only if it has a standard to be compared with.
pub(crate) fn page<'r>(runtimes: &'r [Runtime], copies: &mut Copies<'r>) -> Option<Page> {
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
                    @let runtime = &runtimes[position];
                    h2 { a href=(file_name(runtimes, position)) { (printable(&runtime.name)) } }
                    (release(&runtime.matrix))
                    (shares(&[
                        (Tone::Good, "supported", totals.supported),
                        (Tone::Warn, "limited", totals.limited),
                        (Tone::Bad, "missing", totals.missing),
                    ]))
                    @let uncounted = runtime.matrix.operators.len().saturating_sub(totals.supported + totals.limited);
                    @if uncounted > 0 {
                        p.dim {
                            "Its own page counts " (uncounted)
                            " more: extensions, deprecated operators, stubs, or several for one row."
                        }
                    }
                }
            }
        }
    };

    let mut rows = Rows::new(runtimes, copies);
    let main = html! {
        (rows.section("Operators", &standard))
        (rows.section("Extensions and deprecated operators", &others))
    };
    let content = rows.filters.content("Runtimes side by side", &header, "row", &main);
    Some(Page { file: "runtimes.html".into(), name: "Side by side".into(), summary, content })
}

impl<'m, 'r> Rows<'m, 'r> {
    fn new(runtimes: &'r [Runtime], copies: &'m mut Copies<'r>) -> Self {
        let mut operators = BTreeMap::<_, Vec<_>>::new();
        for (position, runtime) in runtimes.iter().enumerate() {
            for operator in &runtime.matrix.operators {
                operators.entry((position, operator.name_in_standard())).or_default().push(operator);
            }
        }
        Self { runtimes, operators, filters: Filters::default(), copies }
    }

    fn section(&mut self, title: &str, rows: &[&Row]) -> Markup {
        html! {
            @if !rows.is_empty() {
                section data-group {
                    h2 { (title) }
                    table.stacks.comparison {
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
                    td data-label=(printable(&runtime.name)) { (self.cell(row, position)) }
                }
            }
        }
    }

    fn cell(&mut self, row: &Row, position: usize) -> Markup {
        let support = row.support[position];
        let tone = match support {
            Support::Supported => Tone::Good,
            Support::Limited => Tone::Warn,
            Support::Missing => Tone::Bad,
        };

        if support == Support::Missing {
            return tone.badge(support.word());
        }

        // An operator without a domain may belong to any row, so the nearest match by domain is shown.
        let candidates = self.operators.get(&(position, &*row.name)).map_or(&[][..], Vec::as_slice);
        let distance = |operator: &Operator| (operator.domain != row.domain, operator.domain.is_some());
        let nearest = candidates.iter().map(|operator| distance(operator)).min();
        let operators = candidates.iter().filter(|operator| Some(distance(operator)) == nearest);

        let mut messages = Messages { runtime: &self.runtimes[position], copies: self.copies };
        html! {
            details {
                summary { (tone.badge(support.word())) }
                @for operator in operators {
                    p {
                        a.place href={ (file_name(self.runtimes, position)) "#" (anchor(operator)) } { (printable(&operator.name)) }
                        @if let Some(opsets) = operator.opsets { span.dim { ", opsets " (opsets) } }
                        @if let Some(types) = &operator.types { span.dim { ": " (types.join(", ")) } }
                    }
                    (messages.of(operator))
                }
            }
        }
    }
}
