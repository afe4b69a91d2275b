//! One runtime's operator matrix.

use maud::{Markup, html};
use opsheet_base::text::{count, printable};
use opsheet_ops::{Coverage, Matrix, Operator, Section, Status};

use crate::filters::Filters;
use crate::frame::{Tone, paragraph, shares};
use crate::messages::Messages;
use crate::sources::{Copies, encode_path};
use crate::{Page, Runtime};

/// A runtime's name is cut to this length in the name of its page.
const MAX_STEM_BYTES: usize = 64;

/// What the rows of one page share.
struct Rows<'r, 'c> {
    runtime: &'c Runtime,
    has_opsets: bool,
    has_types: bool,
    filters: Filters,
    messages: Messages<'r, 'c>,
}

/// The page of the runtime at a position.
pub(crate) fn page<'c>(runtimes: &'c [Runtime], position: usize, copies: &mut Copies<'c>) -> Page {
    let runtime = &runtimes[position];
    let matrix = &runtime.matrix;
    let has_opsets = matrix.operators.iter().any(|operator| operator.opsets.is_some());
    let has_types = matrix.operators.iter().any(|operator| operator.types.is_some());
    let mut rows = Rows {
        runtime,
        has_opsets,
        has_types,
        filters: Filters::default(),
        messages: Messages { runtime, copies },
    };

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
        @if let Some(types) = &matrix.types { p { "It loads tensors of " (types.join(", ")) "." } }
        @if !matrix.converted_types.is_empty() {
            @let pairs: Vec<_> = matrix.converted_types.iter().map(|(from, to)| format!("{from} as {to}")).collect();
            p { "It computes " (pairs.join(", ")) "." }
        }
        p.dim {
            "This page lists what the source states. An empty cell is no promise that every model runs."
        }
    };

    let name = if runtimes.len() == 1 { "Operators" } else { &runtime.name };
    let content = rows.filters.content(&matrix.title, &header, "operator", &main);
    Page { file: file_name(runtimes, position), name: name.to_owned(), summary, content }
}

/// The page of the runtime at a position. It is named after the runtime, so that its address outlasts a change of the others.
pub(crate) fn file_name(runtimes: &[Runtime], position: usize) -> String {
    if position == 0 && runtimes[0].is_of_project {
        return "operators.html".into();
    }

    let wanted = file_stem(&runtimes[position]);
    let earlier_runtimes = &runtimes[usize::from(runtimes[0].is_of_project)..position];
    match earlier_runtimes.iter().filter(|other| file_stem(other) == wanted).count() {
        0 => format!("operators-{wanted}.html"),
        earlier => format!("operators-{wanted}_{}.html", earlier + 1),
    }
}

fn file_stem(runtime: &Runtime) -> String {
    let words = runtime.name.split(|character: char| !character.is_ascii_alphanumeric() && character != '.');
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
    stem.truncate(MAX_STEM_BYTES);
    stem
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
                        @if self.has_types { th scope="col" { "Types" } }
                        th scope="col" { "Limitations" }
                    } }
                    tbody { @for operator in operators { (self.row(operator)) "\n" } }
                }
            }
        }
    }

    fn row(&mut self, operator: &Operator) -> Markup {
        let matrix = &self.runtime.matrix;
        let values = filter_values(operator);
        let remarks = remarks(operator, matrix);

        let file = operator.file.as_ref().and_then(|file| self.runtime.files.get(file));
        let address =
            file.zip(operator.line).and_then(|(file, line)| self.messages.copies.address(file, line));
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
                    @if let Some(link) = &operator.link { " " small { a href=(link) { "specification" } } }
                }
                td.short { (tone(operator.status).badge(&operator.status.to_string())) }
                @if self.has_opsets {
                    td.short data-label="Opsets" { @if let Some(opsets) = operator.opsets { (opsets) } }
                }
                @if self.has_types {
                    @if let Some(types) = &operator.types { td data-label="Types" { (types.join(", ")) } } @else { td {} }
                }
                td.long { (self.messages.of(operator)) }
            }
        }
    }

    fn shared(&mut self) -> Markup {
        html! {
            section #shared-messages data-group {
                h2 { "Shared messages" }
                ul {
                    @for entry in &self.runtime.matrix.shared {
                        @let names: Vec<_> = entry.operators.iter().map(|operator| &*operator.name).collect();
                        li data-aside {
                            (self.messages.message(&[&entry.message]))
                            details.shared {
                                summary.dim { (count(names.len(), "operator")) }
                                p { code { (printable(&names.join(", "))) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The values by which the page's filters select an operator.
fn filter_values(operator: &Operator) -> Vec<(&'static str, String)> {
    let mut values = vec![("Status", operator.status.to_string()), ("Section", operator.section.clone())];
    if let Some(domain) = &operator.domain {
        values.push(("Domain", domain.clone()));
    }
    values.extend(operator.features.iter().map(|feature| ("Feature", feature.clone())));
    values.extend(operator.types.iter().flatten().map(|name| ("Type", name.clone())));
    for message in &operator.limitations {
        if let Some(ignored) = &message.ignored {
            values.push(("Ignores", ignored.clone()));
        }
    }
    values
}

/// The small print after an operator's name.
fn remarks(operator: &Operator, matrix: &Matrix) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(name) = &operator.standard_name {
        remarks.push(format!("for {name}"));
    }
    if operator.domain != matrix.domain {
        remarks.extend(operator.domain.clone());
    }
    remarks.extend(operator.features.iter().map(|feature| format!("feature {feature}")));
    remarks.extend(operator.platform.iter().map(|platform| format!("only on {platform}")));
    remarks.extend(operator.columns.iter().map(|(title, cell)| format!("{title}: {cell}")));
    remarks
}

fn missing(coverage: &Coverage) -> Markup {
    html! {
        @for domain in coverage.domains.iter().filter(|domain| !domain.missing.is_empty()) {
            section.missing data-group {
                h2 {
                    "Missing from " (printable(&coverage.standard))
                    @if let Some(name) = &domain.domain { " (" (printable(name)) ")" }
                }
                p { @for name in &domain.missing { span.name data-aside { (printable(name)) } " " } }
            }
        }
    }
}

fn summary(matrix: &Matrix) -> Markup {
    let share = |status, word| {
        (tone(status), word, matrix.operators.iter().filter(|operator| operator.status == status).count())
    };
    html! {
        (release(matrix))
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

/// The version that a page describes.
pub(crate) fn release(matrix: &Matrix) -> Markup {
    html! { p.dim.release { (printable(matrix.release.as_deref().unwrap_or("The source states no version."))) } }
}

fn tone(status: Status) -> Tone {
    match status {
        Status::Supported => Tone::Good,
        Status::Limited => Tone::Warn,
        _ => Tone::Bad,
    }
}
