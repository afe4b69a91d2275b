//! Finds the operators and limitations that differ between two matrices.

mod limits;

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Matrix, Message, Operator, Status};
use limits::{Edit, Effect};
use opsheet_base::markdown::{code, codes, sentence, text};
use serde::Serialize;

const NOT_STATED: &str = "not stated";
/// The name under which a change to the whole runtime appears.
const ALL_OPERATORS: &str = "*";
/// Opsets are compared up to this one. Losing only later opsets doesn't count as breaking.
const LAST_OPSET: u32 = 256;

/// Lists of Markdown items under their headings.
type Lists = Vec<(&'static str, Vec<String>)>;

/// What differs. Operators are named as in `Gemm` and `com.microsoft::Gelu`.
#[derive(Debug, Default, Serialize)]
pub struct Difference {
    /// The names of the operators that were added.
    added: Vec<String>,
    /// The names of the operators that were removed.
    removed: Vec<String>,
    /// Changes to an `operator`, or to `*` for the whole runtime: `what` changed (`stub`, `opsets`, `types`, `features` or `platform`), its `old` and `new` values, and whether that is `breaking`.
    changed: Vec<Changed>,
    /// Limitations whose condition only the new version has. Each item in this list and the next five has `text`, `operators`, and `old_text` if the sentence changed.
    limitations_added: Vec<Limitation>,
    /// Limitations whose condition only the old version has.
    limitations_removed: Vec<Limitation>,
    /// Limitations that now refuse a node that ran before.
    limitations_narrowed: Vec<Limitation>,
    /// Limitations that now refuse fewer nodes, and no new ones.
    limitations_widened: Vec<Limitation>,
    /// Limitations with the same condition and a different sentence.
    limitations_reworded: Vec<Limitation>,
    /// Limitations whose check changed in a way that isn't modelled, or is now reached by other data types.
    limitations_undecided: Vec<Limitation>,
}

#[derive(Debug, Serialize)]
struct Changed {
    operator: String,
    what: Fact,
    old: String,
    new: String,
    /// Whether a node that ran may no longer.
    breaking: bool,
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

        difference.changed = runtime_changes(old, new);

        let mut edits = BTreeMap::<Edit, Vec<String>>::new();
        for (name, old_row) in &before {
            let Some(new_row) = after.get(name) else { continue };
            for what in [Fact::Stub, Fact::Opsets, Fact::Types, Fact::Features, Fact::Platform] {
                let change = Changed {
                    operator: name.clone(),
                    what,
                    old: what.of(old_row),
                    new: what.of(new_row),
                    breaking: what.is_lost(old_row, new_row),
                };
                if change.old != change.new {
                    difference.changed.push(change);
                }
            }

            for edit in limits::edits(&messages(old, old_row), &messages(new, new_row)) {
                edits.entry(edit).or_default().push(name.clone());
            }
        }

        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by(|(_, left), (_, right)| left.cmp(right));
        for (Edit { effect, text, old_text }, operators) in edits {
            let list = match effect {
                Effect::Added => &mut difference.limitations_added,
                Effect::Narrowed => &mut difference.limitations_narrowed,
                Effect::Widened => &mut difference.limitations_widened,
                Effect::Lifted => &mut difference.limitations_removed,
                Effect::Reworded => &mut difference.limitations_reworded,
                Effect::Undecided => &mut difference.limitations_undecided,
            };
            list.push(Limitation { text, old_text, operators });
        }
        difference
    }

    /// How many operators were added.
    pub fn additions(&self) -> usize {
        self.added.len()
    }

    /// How many operators were removed.
    pub fn removals(&self) -> usize {
        self.removed.len()
    }

    /// How many changes make an operator refuse more: new and narrowed limitations, and lost types and opsets.
    pub fn narrowings(&self) -> usize {
        let losses = self.changed.iter().filter(|change| change.breaking).count();
        self.limitations_added.len() + self.limitations_narrowed.len() + losses
    }

    /// How many changes may make an operator refuse more.
    pub fn undecided(&self) -> usize {
        self.limitations_undecided.len()
    }

    /// How many changes make an operator refuse less.
    pub fn widenings(&self) -> usize {
        self.limitations_removed.len() + self.limitations_widened.len()
    }

    /// Two groups of lists for release notes: the changes that may stop a model from running, and the rest.
    pub fn release_lists(&self) -> [Lists; 2] {
        let on_one_line = |names: &[String]| if names.is_empty() { Vec::new() } else { vec![codes(names)] };
        let limitations = |list: &[Limitation]| list.iter().map(Limitation::to_markdown).collect();
        let breaking = vec![
            ("Operators removed", on_one_line(&self.removed)),
            ("Operators that take less", self.changes(true)),
            ("Limitations narrowed", limitations(&self.limitations_narrowed)),
            ("New limitations", limitations(&self.limitations_added)),
        ];
        let others = vec![
            ("Added", on_one_line(&self.added)),
            ("Changed", self.changes(false)),
            ("Limitations lifted", limitations(&self.limitations_removed)),
            ("Limitations widened", limitations(&self.limitations_widened)),
            ("Limitations whose check changed", limitations(&self.limitations_undecided)),
            ("Limitations reworded", limitations(&self.limitations_reworded)),
        ];
        [breaking, others]
    }

    /// Operators that changed alike share an item.
    fn changes(&self, breaking: bool) -> Vec<String> {
        let mut operators = BTreeMap::<_, Vec<_>>::new();
        for change in self.changed.iter().filter(|change| change.breaking == breaking) {
            operators.entry(change.phrase()).or_default().push(change.operator.clone());
        }

        let mut items: Vec<_> =
            operators.iter().map(|(phrase, names)| format!("{}: {phrase}", codes(names))).collect();
        items.sort();
        items
    }

    /// A section for each kind of change.
    pub fn to_markdown(&self) -> String {
        let names = |names: &[String]| names.iter().map(|name| code(name)).collect();
        let limitations = |list: &[Limitation]| list.iter().map(Limitation::to_markdown).collect();
        let lists: [(&str, Vec<String>); 9] = [
            ("Operators added", names(&self.added)),
            ("Operators removed", names(&self.removed)),
            ("Operators changed", [self.changes(true), self.changes(false)].concat()),
            ("Limitations added", limitations(&self.limitations_added)),
            ("Limitations narrowed", limitations(&self.limitations_narrowed)),
            ("Limitations widened", limitations(&self.limitations_widened)),
            ("Limitations removed", limitations(&self.limitations_removed)),
            ("Limitations whose check changed", limitations(&self.limitations_undecided)),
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
    fn is_lost(self, old: &Operator, new: &Operator) -> bool {
        let has_opset =
            |operator: &Operator, opset| operator.opsets.is_none_or(|opsets| opsets.contains(opset));
        match self {
            Self::Stub => new.status == Status::Stub,
            Self::Opsets => (1..=LAST_OPSET).any(|opset| has_opset(old, opset) && !has_opset(new, opset)),
            Self::Types => loses_types(old.types.as_deref(), new.types.as_deref()),
            Self::Features => has_others(&new.features, &old.features),
            Self::Platform => new.platform.is_some(),
        }
    }

    fn of(self, operator: &Operator) -> String {
        match self {
            Self::Stub if operator.status == Status::Stub => "yes".into(),
            Self::Stub => "no".into(),
            Self::Opsets => operator.opsets.map_or_else(|| "any".into(), |opsets| opsets.to_string()),
            Self::Features => shown_features(&operator.features),
            Self::Types => shown_types(operator.types.as_deref()),
            Self::Platform => operator.platform.clone().unwrap_or_else(|| "any".into()),
        }
    }
}

impl Changed {
    fn phrase(&self) -> String {
        let values = format!("{}, was {}", text(&self.new), text(&self.old));
        match self.what {
            Fact::Stub if self.new == "yes" => "now only a stub".to_owned(),
            Fact::Stub => "no longer a stub".to_owned(),
            Fact::Opsets if self.new == "any" => format!("no longer limited to opsets {}", text(&self.old)),
            Fact::Opsets if self.old == "any" => format!("now limited to opsets {}", text(&self.new)),
            Fact::Opsets => format!("opsets {values}"),
            Fact::Features if self.new == "none" => {
                format!("no longer needs the feature {}", text(&self.old))
            }
            Fact::Features if self.old == "none" => format!("now needs the feature {}", text(&self.new)),
            Fact::Features => format!("features {values}"),
            Fact::Types if self.old == NOT_STATED || self.new == NOT_STATED => {
                format!("types {values}")
            }
            Fact::Types => self.types_gained_and_lost(),
            Fact::Platform => format!("platform {values}"),
        }
    }

    fn types_gained_and_lost(&self) -> String {
        let mut phrases = Vec::new();
        for (verb, types, others) in [("loses", &self.old, &self.new), ("gains", &self.new, &self.old)] {
            let only: Vec<_> =
                types.split(", ").filter(|name| !others.split(", ").any(|other| other == *name)).collect();
            if !only.is_empty() {
                phrases.push(format!("{verb} {}", text(&only.join(", "))));
            }
        }
        phrases.join(" and ")
    }
}

impl Limitation {
    fn to_markdown(&self) -> String {
        let before =
            self.old_text.as_ref().map(|old| format!("<br>was: {}", sentence(old))).unwrap_or_default();
        format!("{}: {}{before}", codes(&self.operators), sentence(&self.text))
    }
}

/// The changes to the types that the runtime loads, and to the features that all operators need.
fn runtime_changes(old: &Matrix, new: &Matrix) -> Vec<Changed> {
    let types = Changed {
        operator: ALL_OPERATORS.to_owned(),
        what: Fact::Types,
        old: shown_types(old.types.as_deref()),
        new: shown_types(new.types.as_deref()),
        breaking: loses_types(old.types.as_deref(), new.types.as_deref()),
    };
    let features = Changed {
        operator: ALL_OPERATORS.to_owned(),
        what: Fact::Features,
        old: shown_features(&old.features),
        new: shown_features(&new.features),
        breaking: has_others(&new.features, &old.features),
    };
    [types, features].into_iter().filter(|change| change.old != change.new).collect()
}

/// Code that stated no types may have taken any, so a first list counts as a loss.
fn loses_types(old: Option<&[String]>, new: Option<&[String]>) -> bool {
    let Some(new) = new else { return false };
    old.is_none_or(|old| has_others(old, new))
}

fn has_others(names: &[String], known: &[String]) -> bool {
    names.iter().any(|name| !known.contains(name))
}

fn shown_types(types: Option<&[String]>) -> String {
    types.map_or_else(|| NOT_STATED.into(), |types| types.join(", "))
}

fn shown_features(features: &[String]) -> String {
    if features.is_empty() { "none".into() } else { features.join(", ") }
}

fn by_label(matrix: &Matrix) -> BTreeMap<String, &Operator> {
    let label = |operator: &Operator| match &operator.domain {
        Some(domain) if operator.domain != matrix.domain => format!("{domain}::{}", operator.name),
        _ => operator.name.clone(),
    };
    matrix.operators.iter().map(|operator| (label(operator), operator)).collect()
}

/// An operator's messages with the shared ones, since becoming shared isn't a change.
fn messages<'m>(matrix: &'m Matrix, operator: &'m Operator) -> Vec<&'m Message> {
    operator.limitations.iter().chain(matrix.shared_by(operator)).collect()
}
