//! An operator's limitations and notes, as a matrix and a comparison list them.

use maud::{Markup, html};
use opsheet_base::text::{count, printable};
use opsheet_ops::{Kind, Message, Operator};

use crate::Runtime;
use crate::frame::sentence;
use crate::sources::Copies;

/// Lists the messages of one runtime.
pub(crate) struct Messages<'m, 'c> {
    pub(crate) runtime: &'c Runtime,
    pub(crate) copies: &'m mut Copies<'c>,
}

impl Messages<'_, '_> {
    /// Lists an operator's own messages and notes, followed by those that it shares with many others, folded.
    pub(crate) fn of(&mut self, operator: &Operator) -> Markup {
        let messages: Vec<_> = operator.limitations.iter().chain(&operator.other_messages).collect();
        let is_same = |first: &&Message, second: &&Message| {
            first.kind == second.kind && first.to_string() == second.to_string()
        };
        let mut items: Vec<_> = messages.chunk_by(is_same).map(|checks| self.message(checks)).collect();

        if operator.incomplete {
            items.push(html! { strong { "Incomplete: not all of its code could be read." } });
        }
        items.extend(operator.notes.iter().map(|note| html! { span.dim { "Note: " (sentence(note)) } }));

        let shared: Vec<_> = self.runtime.matrix.shared_by(operator).collect();
        if !shared.is_empty() {
            items.push(html! {
                details.shared {
                    summary.dim { (count(shared.len(), "shared message")) }
                    ul {
                        @for message in shared {
                            li { (sentence(&message.to_string().replace("{operator}", &operator.name))) (self.place(message)) }
                        }
                    }
                }
            });
        }

        html! { @if !items.is_empty() { ul { @for item in items { li { (item) } } } } }
    }

    /// The sentence that several checks share, with the place and the condition of each.
    pub(crate) fn message(&mut self, checks: &[&Message]) -> Markup {
        let first = checks[0];
        let conditions = checks.iter().filter_map(|check| check.condition.as_ref());
        let cases: Vec<_> = conditions.flat_map(opsheet_ops::Condition::lines).collect();

        html! {
            @if first.kind != Kind::Limitation { span.dim { (first.kind) ":" } " " }
            @if first.ignored.is_some() {
                span.badge.bad title="The node gets no error, and may give a wrong result" { "ignored" } " "
            }
            bdi { (sentence(&first.to_string())) }
            @for check in checks { (self.place(check)) }
            @if !cases.is_empty() {
                " "
                details.condition {
                    summary.dim { "when" }
                    ul { @for case in cases { li { (sentence(&case)) } } }
                }
            }
        }
    }

    /// The file and line of a message. A message from a built-in recipe has none.
    fn place(&mut self, message: &Message) -> Markup {
        html! {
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
}
