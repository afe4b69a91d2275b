//! `ops diff`: the operators and limitations that differ between two matrices.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use opsheet_base::markdown::{code, codes, text};
use opsheet_ops::{Matrix, Operator, Status};
use serde::Serialize;
use similar::TextDiff;

use crate::changes::Lists;

/// The share of their words that two messages have in common if one is the other reworded.
const ALIKE: f32 = 0.5;

/// Operators are named as in `Gemm` and `com.microsoft::Gelu`.
#[derive(Default, Serialize)]
pub(crate) struct Difference {
    added: Vec<String>,
    removed: Vec<String>,
    changed: Vec<Changed>,
    limitations_added: Vec<Limitation>,
    limitations_removed: Vec<Limitation>,
    limitations_reworded: Vec<Limitation>,
}

#[derive(Serialize)]
struct Changed {
    operator: String,
    /// `stub`, `opsets` or `features`.
    what: &'static str,
    old: String,
    new: String,
}

/// Of operators that both sides have.
#[derive(Serialize)]
struct Limitation {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_text: Option<String>,
    operators: Vec<String>,
}

impl Difference {
    pub(crate) fn new(old: &Matrix, new: &Matrix) -> Self {
        let [before, after] = [old, new].map(|matrix| {
            matrix.operators.iter().map(|row| (label(matrix, row), row)).collect::<BTreeMap<_, _>>()
        });
        let only = |a: &BTreeMap<String, _>, b: &BTreeMap<String, _>| {
            a.keys().filter(|name| !b.contains_key(*name)).cloned().collect()
        };
        let mut found =
            Self { added: only(&after, &before), removed: only(&before, &after), ..Self::default() };
        let mut messages = BTreeMap::<_, Vec<String>>::new();
        for (name, was, is) in before.iter().filter_map(|(name, was)| Some((name, was, after.get(name)?))) {
            let changes = facts(was).into_iter().zip(facts(is)).filter(|(was, is)| was != is);
            found.changed.extend(changes.map(|((what, old), (_, new))| Changed {
                operator: name.clone(),
                what,
                old,
                new,
            }));
            // A message is no change for becoming a shared one.
            let [was, is] = [(old, was), (new, is)].map(|(matrix, row)| {
                row.limitations
                    .iter()
                    .chain(matrix.shared_by(row))
                    .map(ToString::to_string)
                    .collect::<BTreeSet<_>>()
            });
            for pair in paired(was.difference(&is).collect(), is.difference(&was).collect()) {
                messages.entry(pair).or_default().push(name.clone());
            }
        }
        for (pair, operators) in messages {
            match pair {
                (None, Some(text)) => {
                    found.limitations_added.push(Limitation { text, old_text: None, operators });
                }
                (Some(text), None) => {
                    found.limitations_removed.push(Limitation { text, old_text: None, operators });
                }
                (old_text, text) => found.limitations_reworded.push(Limitation {
                    text: text.unwrap_or_default(),
                    old_text,
                    operators,
                }),
            }
        }
        for list in
            [&mut found.limitations_added, &mut found.limitations_removed, &mut found.limitations_reworded]
        {
            list.sort_by(|a, b| a.operators.cmp(&b.operators));
        }
        found
    }

    /// The same where a side may have no matrix.
    pub(crate) fn between(old: Option<&Matrix>, new: Option<&Matrix>) -> Self {
        let names = |matrix: Option<&Matrix>| {
            let labels =
                matrix.into_iter().flat_map(|matrix| matrix.operators.iter().map(|row| label(matrix, row)));
            labels.collect::<BTreeSet<_>>().into_iter().collect()
        };
        match old.zip(new) {
            Some((old, new)) => Self::new(old, new),
            None => Self { added: names(new), removed: names(old), ..Self::default() },
        }
    }

    /// For release notes, in which a message's wording is no news.
    pub(crate) fn release_lists(&self) -> Lists {
        let [added, removed, changed, imposed, lifted, _] = self.items();
        let inline = |names: Vec<String>| Vec::from_iter((!names.is_empty()).then(|| names.join(", ")));
        vec![
            ("Added", inline(added)),
            ("Removed", inline(removed)),
            ("Changed", changed),
            ("Limitations lifted", lifted),
            ("New limitations", imposed),
        ]
    }

    pub(crate) fn markdown(&self) -> String {
        let titles = [
            "Operators added",
            "Operators removed",
            "Operators changed",
            "Limitations added",
            "Limitations removed",
            "Limitations reworded",
        ];
        let mut page = String::new();
        for (title, items) in titles.into_iter().zip(self.items()).filter(|(_, items)| !items.is_empty()) {
            let gap = if page.is_empty() { "" } else { "\n" };
            let _ = writeln!(page, "{gap}## {title} ({})\n\n- {}", items.len(), items.join("\n- "));
        }
        if page.is_empty() { "No operator or limitation differs.\n".into() } else { page }
    }

    /// Each list's items as Markdown, in the order of the fields.
    fn items(&self) -> [Vec<String>; 6] {
        let limitations = |list: &[Limitation]| {
            let item = |one: &Limitation| {
                let before =
                    one.old_text.as_ref().map(|old| format!("<br>was: {}", text(old))).unwrap_or_default();
                format!("{}: {}{before}", codes(&one.operators), text(&one.text))
            };
            list.iter().map(item).collect::<Vec<_>>()
        };
        let changed = |one: &Changed| match (one.what, one.new.as_str()) {
            ("stub", "yes") => format!("{}: now only a stub", code(&one.operator)),
            ("stub", _) => format!("{}: no longer a stub", code(&one.operator)),
            _ => format!("{}: {} {}, was {}", code(&one.operator), one.what, text(&one.new), text(&one.old)),
        };
        [
            self.added.iter().map(|name| code(name)).collect(),
            self.removed.iter().map(|name| code(name)).collect(),
            self.changed.iter().map(changed).collect(),
            limitations(&self.limitations_added),
            limitations(&self.limitations_removed),
            limitations(&self.limitations_reworded),
        ]
    }
}

fn label(matrix: &Matrix, row: &Operator) -> String {
    match row.domain.as_ref().filter(|_| row.domain != matrix.domain) {
        Some(domain) => format!("{domain}::{}", row.name),
        None => row.name.clone(),
    }
}

fn facts(row: &Operator) -> [(&'static str, String); 3] {
    [
        ("stub", if row.status == Status::Stub { "yes" } else { "no" }.into()),
        ("opsets", row.opsets.map_or_else(|| "any".into(), |opsets| opsets.to_string())),
        ("features", if row.features.is_empty() { "none".into() } else { row.features.join(", ") }),
    ]
}

/// Each message that went or came, with the one that is most like it on the other side, if any is.
fn paired(mut gone: Vec<&String>, mut came: Vec<&String>) -> Vec<(Option<String>, Option<String>)> {
    let words = |text: &str| {
        text.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
            + "\n"
    };
    let mut candidates: Vec<_> = gone
        .iter()
        .take(100)
        .flat_map(|&old| came.iter().take(100).map(move |&new| (old, new)))
        .map(|(old, new)| (TextDiff::from_lines(words(old), words(new)).ratio(), old, new))
        .collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pairs = Vec::new();
    for (_, old, new) in candidates.into_iter().take_while(|one| one.0 > ALIKE) {
        if gone.contains(&old) && came.contains(&new) {
            gone.retain(|&other| other != old);
            came.retain(|&other| other != new);
            pairs.push((Some(old.clone()), Some(new.clone())));
        }
    }
    pairs.extend(
        gone.into_iter()
            .map(|old| (Some(old.clone()), None))
            .chain(came.into_iter().map(|new| (None, Some(new.clone())))),
    );
    pairs
}
