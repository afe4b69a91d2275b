//! One runtime's operator matrix.

use maud::{Markup, html};
use opsheet_base::text::{count, printable};
use opsheet_ops::{Coverage, Kind, Matrix, Message, Operator, Section, Status};

use crate::filters::Filters;
use crate::frame::{Tone, paragraph, shares};
use crate::sources::{Copies, encode_path};
use crate::{Page, Runtime};

/// What the rows of one page share.
struct Rows<'r, 'c> {
    runtime: &'c Runtime,
    has_opsets: bool,
    filters: Filters,
    copies: &'r mut Copies<'c>,
}

/// The page of the runtime at a position.
pub(crate) fn page<'c>(runtimes: &'c [Runtime], position: usize, copies: &mut Copies<'c>) -> Page {
    let runtime = &runtimes[position];
    let matrix = &runtime.matrix;
    let has_opsets = matrix.operators.iter().any(|operator| operator.opsets.is_some());
    let mut rows = Rows { runtime, has_opsets, filters: Filters::default(), copies };

    let main = html! {
        @for section in &matrix.sections { (rows.section(section)) }
        @if !matrix.shared.is_empty() { (rows.shared()) }
        @if let Some(coverage) = &matrix.coverage { (missing(coverage)) }
    };
    let summary = summary(matrix);
    let header = html! {
        (paragraph(matrix.description.as_deref()))
        @if !matrix.features.is_empty() {
            p { "All need the feature " (printable(&matrix.features.join(" and "))) "." }
        }
        (summary)
        p.dim { "Limitations are read from the source's asserts and errors. An empty cell is no promise that every model runs." }
    };

    let name = if runtimes.len() == 1 { "Operators" } else { &runtime.name };
    let content = rows.filters.content(&matrix.title, &header, "operator", &main);
    Page { file: file_name(position), name: name.to_owned(), summary, content }
}

/// The page of the runtime at a position.
pub(crate) fn file_name(position: usize) -> String {
    if position == 0 { "operators.html".into() } else { format!("operators-{}.html", position + 1) }
}

/// The name of an operator's row in an address.
pub(crate) fn anchor(operator: &Operator) -> String {
    match &operator.domain {
        Some(domain) => encode_path(&format!("{domain}/{}", operator.name)),
        None => encode_path(&operator.name),
    }
}

impl Rows<'_, '_> {
    fn section(&mut self, section: &Section) -> Markup {
        let operators =
            self.runtime.matrix.operators.iter().filter(|operator| operator.section == section.title);
        html! {
            section data-group {
                h2 { (printable(&section.title)) }
                (paragraph(section.description.as_deref()))
                table.stacks {
                    thead { tr {
                        th.first scope="col" { "Operator" }
                        th.short scope="col" { "Status" }
                        @if self.has_opsets { th.short scope="col" { "Opsets" } }
                        th scope="col" { "Limitations" }
                    } }
                    tbody { @for operator in operators { (self.row(operator)) "\n" } }
                }
            }
        }
    }

    fn row(&mut self, operator: &Operator) -> Markup {
        let matrix = &self.runtime.matrix;
        let mut values = vec![("Status", operator.status.to_string()), ("Section", operator.section.clone())];
        values.extend(operator.domain.iter().map(|domain| ("Domain", domain.clone())));
        values.extend(operator.features.iter().map(|feature| ("Feature", feature.clone())));

        let mut remarks: Vec<_> = operator.standard_name.iter().map(|name| format!("for {name}")).collect();
        if operator.domain != matrix.domain {
            remarks.extend(operator.domain.clone());
        }
        remarks.extend(operator.features.iter().map(|feature| format!("feature {feature}")));

        let file = operator.file.as_ref().and_then(|file| self.runtime.files.get(file));
        let address = file.zip(operator.line).and_then(|(file, line)| self.copies.address(file, line));
        html! {
            tr id=(anchor(operator)) data-item=(self.filters.item(values)) {
                th scope="row" {
                    span.name {
                        @if let Some(address) = address {
                            a href=(address) { (printable(&operator.name)) }
                        } @else {
                            (printable(&operator.name))
                        }
                    }
                    @for remark in remarks { " " small { (printable(&remark)) } }
                }
                td.short { span class={ "badge " (tone(operator.status).class()) } { (operator.status) } }
                @if self.has_opsets {
                    td.short data-label="Opsets" { @if let Some(opsets) = operator.opsets { (opsets) } }
                }
                td.long { (self.limitations(operator)) }
            }
        }
    }

    fn limitations(&mut self, operator: &Operator) -> Markup {
        let messages = operator.limitations.iter().chain(&operator.other_messages);
        let mut items: Vec<_> = messages.map(|message| self.message(message)).collect();
        items.extend(operator.notes.iter().map(|note| html! { span.dim { "Note: " (printable(note)) } }));

        let shared = self.runtime.matrix.shared_by(operator).count();
        if shared > 0 {
            items.push(html! { a.place href="#shared-messages" { (count(shared, "shared message")) } });
        }
        html! { @if !items.is_empty() { ul { @for item in items { li { (item) } } } } }
    }

    /// A message with its place. One from a built-in recipe has none.
    fn message(&mut self, message: &Message) -> Markup {
        html! {
            @if message.kind != Kind::Limitation { span.dim { (message.kind) ":" } " " }
            bdi { (printable(&message.to_string())) }
            @if let Some(file) = self.runtime.files.get(&message.file) {
                " "
                @let name = printable(&file.name);
                @if let Some(address) = self.copies.address(file, message.line) {
                    a.place href=(address) title=(name) { (name.rsplit('/').next().unwrap_or(&name)) ":" (message.line) }
                } @else {
                    span.place.dim { (name) ":" (message.line) }
                }
            }
        }
    }

    fn shared(&mut self) -> Markup {
        html! {
            section #shared-messages {
                h2 { "Shared messages" }
                ul {
                    @for entry in &self.runtime.matrix.shared {
                        @let names: Vec<_> = entry.operators.iter().map(|operator| &*operator.name).collect();
                        li {
                            (self.message(&entry.message))
                            details {
                                summary.dim { (count(names.len(), "operator")) }
                                p.name { (printable(&names.join(", "))) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn missing(coverage: &Coverage) -> Markup {
    html! {
        @for domain in coverage.domains.iter().filter(|domain| !domain.missing.is_empty()) {
            section data-aside {
                h2 {
                    "Missing from " (printable(&coverage.standard))
                    @if let Some(name) = &domain.domain { " (" (printable(name)) ")" }
                }
                p.name { (printable(&domain.missing.join(", "))) }
            }
        }
    }
}

fn summary(matrix: &Matrix) -> Markup {
    let share = |status, word| {
        (tone(status), word, matrix.operators.iter().filter(|operator| operator.status == status).count())
    };
    html! {
        (shares(&[share(Status::Supported, "supported"), share(Status::Limited, "limited"), share(Status::Stub, "only a stub")]))
        @if let Some(coverage) = &matrix.coverage {
            @if let Some(first) = coverage.domains.first() {
                p {
                    "It has " (first.covered) " of the " (first.total) " operators of " (printable(&coverage.standard))
                    @if let Some(domain) = &first.domain { " in " (printable(domain)) }
                    "."
                }
            }
        }
    }
}

fn tone(status: Status) -> Tone {
    match status {
        Status::Supported => Tone::Good,
        Status::Limited => Tone::Warn,
        _ => Tone::Bad,
    }
}
