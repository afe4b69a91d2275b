//! What runtimes say of some models, as one page that can be attached to a bug report.

use maud::{Markup, html};
use opsheet_base::text::printable;

use crate::frame::{self, Content, Tone, sentence};

/// One model.
pub struct Model {
    /// As the user named it.
    pub path: String,
    /// What it is, as lines of printable text.
    pub facts: String,
    /// One for each runtime.
    pub answers: Vec<Answer>,
}

/// One runtime's verdict.
pub struct Answer {
    /// Its name and release.
    pub runtime: String,
    /// The verdict in a word.
    pub word: String,
    /// Its colour.
    pub tone: Tone,
    /// What holds for the verdict as a whole.
    pub remarks: Vec<String>,
    /// Its findings, the worst first.
    pub findings: Vec<Finding>,
}

/// One limit, and the nodes that meet it.
pub struct Finding {
    /// Such as `refused` or `unchecked`.
    pub word: &'static str,
    /// Its colour.
    pub tone: Tone,
    /// The nodes' operator.
    pub operator: String,
    /// The limit.
    pub reason: String,
    /// The nodes, the remedy and the place in the source.
    pub details: Vec<String>,
}

/// A page in one file.
pub fn page(models: &[Model]) -> String {
    let title = if let [only] = models { &only.path } else { "Models" };
    let body = html! {
        main {
            @for model in models {
                h1.name { (printable(&model.path)) }
                @for answer in &model.answers { (section(answer)) }
                h2 { "The model" }
                div.scroll.panel tabindex="0" { pre.name { (model.facts.trim_end()) } }
            }
            p.dim {
                "opsheet " (env!("CARGO_PKG_VERSION"))
                " judged this from each runtime's source, and didn't run the model."
            }
        }
    };
    frame::page(&Content::new(title, body), &html! {})
}

fn section(answer: &Answer) -> Markup {
    html! {
        section {
            h2 { (printable(&answer.runtime)) " " (answer.tone.badge(&answer.word)) }
            @for remark in &answer.remarks { p { (sentence(remark)) } }
            @if !answer.findings.is_empty() {
                table.stacks {
                    thead { tr {
                        th.first scope="col" { "Operator" }
                        th.short scope="col" { "Finding" }
                        th scope="col" { "Reason" }
                    } }
                    tbody { @for finding in &answer.findings { (row(finding)) } }
                }
            }
        }
    }
}

fn row(finding: &Finding) -> Markup {
    html! {
        tr {
            th scope="row" { span.name { (printable(&finding.operator)) } }
            td.short { (finding.tone.badge(finding.word)) }
            td.long {
                bdi { (sentence(&finding.reason)) }
                ul.dim { @for detail in &finding.details { li { (sentence(detail)) } } }
            }
        }
    }
}
