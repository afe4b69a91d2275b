//! The values that a standard allows where its schemas don't say, from tables that are kept by hand.

use std::sync::LazyLock;

use opsheet_base::Wildcard;
use opsheet_engine::{Cube, Port, Set, Side, Term, Word};

const ONNX_TEXT: &str = include_str!("../../standards/onnx-values.txt");
const TORCH_TEXT: &str = include_str!("../../standards/torch-values.txt");

pub(crate) static ONNX: LazyLock<Table> = LazyLock::new(|| Table::parse(ONNX_TEXT));
pub(crate) static TORCH: LazyLock<Table> = LazyLock::new(|| Table::parse(TORCH_TEXT));

/// What a line of a table is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fact {
    Value,
    Required,
    Type,
    Item,
    Rank,
    Neutral,
    Harmless,
    Shaping,
    Tied,
    Demand,
}

#[derive(Default)]
pub(crate) struct Table {
    lines: Vec<Line>,
    /// The combinations that no valid node has, each with its operators.
    forbidden: Vec<(Cube, Vec<Wildcard>)>,
}

struct Line {
    fact: Fact,
    names: Vec<Wildcard>,
    operators: Vec<Wildcard>,
    /// The opset from which it no longer holds.
    before: Option<u32>,
    /// The valid values, or `None` if they depend on more than the table can say.
    values: Option<Set>,
    /// The words among them, as [`plain`] spells them.
    words: Vec<String>,
}

impl Table {
    /// The valid values of an attribute or input that goes by one of some names, if they are known.
    pub(crate) fn values(&self, fact: Fact, operator: &str, names: &[&str]) -> Option<&Set> {
        self.values_in(u32::MAX, fact, operator, names)
    }

    /// The valid values in one opset.
    pub(crate) fn values_in(&self, opset: u32, fact: Fact, operator: &str, names: &[&str]) -> Option<&Set> {
        let fits = |line: &&Line| {
            line.fact == fact
                && line.before.is_none_or(|before| opset < before)
                && names.iter().any(|name| Wildcard::any(&line.names, name))
                && Wildcard::any(&line.operators, operator)
        };
        self.lines.iter().find(fits)?.values.as_ref()
    }

    /// The valid words for each of an operator's attributes that is one of several words, as [`plain`] spells them.
    pub(crate) fn choices(&self, operator: &str) -> Vec<&[String]> {
        let mut seen = Vec::new();
        let mut found = Vec::new();
        for line in &self.lines {
            let name = line.names[0].text();
            let is_current = matches!(line.fact, Fact::Value | Fact::Item) && line.before.is_none();
            if !is_current || seen.contains(&name) || !Wildcard::any(&line.operators, operator) {
                continue;
            }
            seen.push(name);

            if line.words.len() > 1 {
                found.push(&line.words[..]);
            }
        }
        found
    }

    /// Whether it says anything of this kind about an operator.
    pub(crate) fn has(&self, fact: Fact, operator: &str) -> bool {
        self.lines.iter().any(|line| line.fact == fact && Wildcard::any(&line.operators, operator))
    }

    /// The combinations that no valid node of an operator has.
    pub(crate) fn forbidden(&self, operator: &str) -> impl Iterator<Item = &Cube> {
        let fitting = self.forbidden.iter().filter(move |(_, operators)| Wildcard::any(operators, operator));
        fitting.map(|(combination, _)| combination)
    }

    fn parse(text: &str) -> Self {
        let mut table = Self::default();
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            match words[..] {
                ["never", tests, operators] => {
                    if let Some(cube) = combination(tests) {
                        table.forbidden.push((cube, globs(operators)));
                    }
                }
                [fact, names, operators, ref valid @ ..] => {
                    let Some(fact) = Fact::named(fact) else { continue };
                    let (operators, before) = operators.split_once('<').unwrap_or((operators, ""));
                    let values = union(valid.iter().copied());
                    let words = values.iter().flat_map(Set::listed).filter_map(|word| match word {
                        Word::Text(text) => Some(plain(text)),
                        _ => None,
                    });
                    table.lines.push(Line {
                        words: words.collect(),
                        fact,
                        names: globs(names),
                        operators: globs(operators),
                        before: before.parse().ok(),
                        values,
                    });
                }
                _ => {}
            }
        }
        table
    }
}

impl Fact {
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "value" => Self::Value,
            "required" => Self::Required,
            "type" => Self::Type,
            "item" => Self::Item,
            "rank" => Self::Rank,
            "neutral" => Self::Neutral,
            "harmless" => Self::Harmless,
            "shaping" => Self::Shaping,
            "tied" => Self::Tied,
            "demand" => Self::Demand,
            _ => return None,
        })
    }
}

/// A word without what differs between `SAME_UPPER` and `SameUpper`, or between `3-D` and `3d`.
pub(crate) fn plain(word: &str) -> String {
    let mut word = word.to_lowercase();
    word.retain(|character| character != '_' && character != '-');
    word
}

fn globs(list: &str) -> Vec<Wildcard> {
    list.split(',').map(|glob| glob.to_owned().into()).collect()
}

/// Reads tests such as `rank=3,num_heads=0|absent`.
fn combination(tests: &str) -> Option<Cube> {
    let mut cube = Cube::new();
    for test in tests.split(',') {
        let (name, words) = test.split_once('=')?;
        let term = match name {
            "rank" => Term::Rank(Port::input(0)),
            "inputs" => Term::Count(Side::Input),
            _ => Term::Attribute(name.into()),
        };
        cube.push((term, union(words.split('|'))?));
    }
    Some(cube)
}

fn union<'w>(mut words: impl Iterator<Item = &'w str>) -> Option<Set> {
    words.try_fold(Set::default(), |earlier, word| Some(earlier.or(&values(word)?)))
}

fn values(word: &str) -> Option<Set> {
    let (first, last) = word.split_once(['-', '+']).unwrap_or((word, word));
    match (word, first.parse()) {
        ("unknown", _) => None,
        ("any", _) => Some(Set::range(None, None)),
        ("given", _) => Some(Set::of([Word::Absent]).complement()),
        ("absent", _) => Some(Set::of([Word::Absent])),
        (_, Ok(first)) => Some(Set::range(Some(first), last.parse().ok())),
        (_, Err(_)) => Some(Set::of([Word::Text(word.into())])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Standard;

    #[test]
    fn every_line_is_read_and_names_something_of_the_standard() {
        for (table, text) in [(&ONNX, ONNX_TEXT), (&TORCH, TORCH_TEXT)] {
            let written = text.lines().filter(|line| line.starts_with(char::is_alphabetic)).count();
            assert_eq!(table.lines.len() + table.forbidden.len(), written);
        }

        let standard = Standard::onnx();
        for line in ONNX.lines.iter().filter(|line| line.fact != Fact::Demand) {
            for name in line.names.iter().filter(|name| name.text().parse::<usize>().is_err()) {
                let operators =
                    standard.operators().filter(|operator| Wildcard::any(&line.operators, &operator.name));
                let is_there =
                    operators.flat_map(super::super::StandardOperator::signatures).any(|signature| {
                        let attributes = signature.attributes.iter().map(|attribute| attribute.name);
                        attributes
                            .chain(signature.inputs.iter().map(|input| input.name))
                            .any(|known| name.matches(known))
                    });
                assert!(is_there, "{}", name.text());
            }
        }
    }
}
