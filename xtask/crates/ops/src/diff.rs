//! The operators and limitations that differ between two matrices.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use opsheet_base::markdown::{code, codes, sentence, text};
use serde::Serialize;
use similar::TextDiff;

use crate::{Matrix, Operator, Status};

/// A message counts as reworded when it keeps more than this share of its words.
const MIN_SIMILARITY: f32 = 0.5;

/// How many of an operator's lost and new messages are compared with each other.
const MAX_COMPARED: usize = 100;

/// What differs. Operators are named as in `Gemm` and `com.microsoft::Gelu`.
#[derive(Debug, Default, Serialize)]
pub struct Difference {
    added: Vec<String>,
    removed: Vec<String>,
    changed: Vec<Changed>,
    limitations_added: Vec<Limitation>,
    limitations_removed: Vec<Limitation>,
    limitations_reworded: Vec<Limitation>,
}

#[derive(Debug, Serialize)]
struct Changed {
    operator: String,
    what: Fact,
    old: String,
    new: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Fact {
    Stub,
    Opsets,
    Types,
    Features,
    Platform,
}

/// A limitation of operators that both matrices have.
#[derive(Debug, Serialize)]
struct Limitation {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_text: Option<String>,
    operators: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    Added(String),
    Removed(String),
    Reworded { old: String, new: String },
}

impl Difference {
    /// Compares two matrices. A missing one has no operators.
    pub fn new(old: Option<&Matrix>, new: Option<&Matrix>) -> Self {
        let before = old.map(by_label).unwrap_or_default();
        let after = new.map(by_label).unwrap_or_default();
        let mut difference = Self {
            added: after.keys().filter(|name| !before.contains_key(*name)).cloned().collect(),
            removed: before.keys().filter(|name| !after.contains_key(*name)).cloned().collect(),
            ..Self::default()
        };
        let (Some(old), Some(new)) = (old, new) else { return difference };

        let mut edits = BTreeMap::<Edit, Vec<String>>::new();
        for (name, old_row) in &before {
            let Some(new_row) = after.get(name) else { continue };
            for what in [Fact::Stub, Fact::Opsets, Fact::Types, Fact::Features, Fact::Platform] {
                let change =
                    Changed { operator: name.clone(), what, old: what.of(old_row), new: what.of(new_row) };
                if change.old != change.new {
                    difference.changed.push(change);
                }
            }
            for edit in edits_between(&messages(old, old_row), &messages(new, new_row)) {
                edits.entry(edit).or_default().push(name.clone());
            }
        }

        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by(|(_, a), (_, b)| a.cmp(b));
        for (edit, operators) in edits {
            let (list, text, old_text) = match edit {
                Edit::Added(text) => (&mut difference.limitations_added, text, None),
                Edit::Removed(text) => (&mut difference.limitations_removed, text, None),
                Edit::Reworded { old, new } => (&mut difference.limitations_reworded, new, Some(old)),
            };
            list.push(Limitation { text, old_text, operators });
        }
        difference
    }

    /// Lists of Markdown items under their headings, for release notes.
    pub fn release_lists(&self) -> Vec<(&'static str, Vec<String>)> {
        let on_one_line = |names: &[String]| if names.is_empty() { Vec::new() } else { vec![codes(names)] };
        vec![
            ("Added", on_one_line(&self.added)),
            ("Removed", on_one_line(&self.removed)),
            ("Changed", self.changed.iter().map(Changed::to_markdown).collect()),
            ("Limitations lifted", self.limitations_removed.iter().map(Limitation::to_markdown).collect()),
            ("New limitations", self.limitations_added.iter().map(Limitation::to_markdown).collect()),
            ("Limitations reworded", self.limitations_reworded.iter().map(Limitation::to_markdown).collect()),
        ]
    }

    /// A section for each kind of change.
    pub fn to_markdown(&self) -> String {
        let names = |names: &[String]| names.iter().map(|name| code(name)).collect();
        let limitations = |list: &[Limitation]| list.iter().map(Limitation::to_markdown).collect();
        let lists: [(&str, Vec<String>); 6] = [
            ("Operators added", names(&self.added)),
            ("Operators removed", names(&self.removed)),
            ("Operators changed", self.changed.iter().map(Changed::to_markdown).collect()),
            ("Limitations added", limitations(&self.limitations_added)),
            ("Limitations removed", limitations(&self.limitations_removed)),
            ("Limitations reworded", limitations(&self.limitations_reworded)),
        ];

        let mut page = String::new();
        for (title, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            let gap = if page.is_empty() { "" } else { "\n" };
            let _ = writeln!(page, "{gap}## {title} ({})\n\n- {}", items.len(), items.join("\n- "));
        }
        if page.is_empty() { "No operator or limitation differs.\n".into() } else { page }
    }
}

impl Fact {
    fn of(self, operator: &Operator) -> String {
        match self {
            Self::Stub if operator.status == Status::Stub => "yes".into(),
            Self::Stub => "no".into(),
            Self::Opsets => operator.opsets.map_or_else(|| "any".into(), |opsets| opsets.to_string()),
            Self::Features if operator.features.is_empty() => "none".into(),
            Self::Features => operator.features.join(", "),
            Self::Types => {
                operator.types.as_ref().map_or_else(|| "not stated".into(), |types| types.join(", "))
            }
            Self::Platform => operator.platform.clone().unwrap_or_else(|| "any".into()),
        }
    }
}

impl Changed {
    fn to_markdown(&self) -> String {
        let values = format!("{}, was {}", text(&self.new), text(&self.old));
        let change = match self.what {
            Fact::Stub if self.new == "yes" => "now only a stub".to_owned(),
            Fact::Stub => "no longer a stub".to_owned(),
            Fact::Opsets => format!("opsets {values}"),
            Fact::Features => format!("features {values}"),
            Fact::Types => format!("types {values}"),
            Fact::Platform => format!("platform {values}"),
        };
        format!("{}: {change}", code(&self.operator))
    }
}

impl Limitation {
    fn to_markdown(&self) -> String {
        let before =
            self.old_text.as_ref().map(|old| format!("<br>was: {}", sentence(old))).unwrap_or_default();
        format!("{}: {}{before}", codes(&self.operators), sentence(&self.text))
    }
}

fn by_label(matrix: &Matrix) -> BTreeMap<String, &Operator> {
    let label = |operator: &Operator| match &operator.domain {
        Some(domain) if operator.domain != matrix.domain => format!("{domain}::{}", operator.name),
        _ => operator.name.clone(),
    };
    matrix.operators.iter().map(|operator| (label(operator), operator)).collect()
}

/// An operator's messages with the shared ones, since becoming shared isn't a change.
fn messages(matrix: &Matrix, operator: &Operator) -> BTreeSet<String> {
    operator.limitations.iter().chain(matrix.shared_by(operator)).map(ToString::to_string).collect()
}

/// Pairs each lost message with the new one that is most like it, if any is.
fn edits_between(old: &BTreeSet<String>, new: &BTreeSet<String>) -> Vec<Edit> {
    let mut lost: BTreeSet<_> = old.difference(new).collect();
    let mut gained: BTreeSet<_> = new.difference(old).collect();

    let mut candidates = Vec::new();
    for &old in lost.iter().take(MAX_COMPARED) {
        for &new in gained.iter().take(MAX_COMPARED) {
            candidates.push((TextDiff::from_lines(word_lines(old), word_lines(new)).ratio(), old, new));
        }
    }
    candidates.retain(|(similarity, ..)| *similarity > MIN_SIMILARITY);
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut edits = Vec::new();
    for (_, old, new) in candidates {
        if lost.contains(old) && gained.remove(new) {
            lost.remove(old);
            edits.push(Edit::Reworded { old: old.clone(), new: new.clone() });
        }
    }
    edits.extend(lost.into_iter().cloned().map(Edit::Removed));
    edits.extend(gained.into_iter().cloned().map(Edit::Added));
    edits
}

/// A message's words in lower case, one on each line.
fn word_lines(message: &str) -> String {
    let lower = message.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [word, "\n"]).collect()
}
