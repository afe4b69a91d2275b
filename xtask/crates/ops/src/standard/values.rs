//! The values that ONNX allows where its schemas don't say, from a table that is kept by hand.

use std::sync::LazyLock;

use opsheet_base::Wildcard;
use opsheet_engine::{Set, Word};

const TABLE: &str = include_str!("../../standards/onnx-values.txt");

/// What a line of the table is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fact {
    Value,
    Type,
    Item,
    Rank,
    Neutral,
    Harmless,
}

struct Line {
    fact: Fact,
    names: Vec<Wildcard>,
    operators: Vec<Wildcard>,
    /// Nothing if they depend on more than the table can say.
    values: Option<Set>,
}

static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| TABLE.lines().filter_map(parse).collect());

/// The valid values of an attribute or input that goes by one of some names, if they are known.
pub(crate) fn of(fact: Fact, operator: &str, names: &[&str]) -> Option<&'static Set> {
    let fits = |line: &&Line| {
        line.fact == fact
            && names.iter().any(|name| Wildcard::any(&line.names, name))
            && Wildcard::any(&line.operators, operator)
    };
    LINES.iter().find(fits)?.values.as_ref()
}

fn parse(line: &str) -> Option<Line> {
    let mut words = line.split_whitespace();
    let fact = match words.next()? {
        "value" => Fact::Value,
        "type" => Fact::Type,
        "item" => Fact::Item,
        "rank" => Fact::Rank,
        "neutral" => Fact::Neutral,
        "harmless" => Fact::Harmless,
        _ => return None,
    };
    let mut globs = || Some(words.next()?.split(',').map(|glob| glob.to_owned().into()).collect());
    let names = globs()?;
    let operators = globs()?;
    let values = words.try_fold(Set::default(), |earlier, word| Some(earlier.or(&values(word)?)));
    Some(Line { fact, names, operators, values })
}

fn values(word: &str) -> Option<Set> {
    let (first, last) = word.split_once(['-', '+']).unwrap_or((word, word));
    match (word, first.parse()) {
        ("unknown", _) => None,
        ("any", _) => Some(Set::range(None, None)),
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
        assert_eq!(LINES.len(), TABLE.lines().filter(|line| line.starts_with(char::is_alphabetic)).count());

        let standard = Standard::onnx();
        for line in &*LINES {
            for name in line.names.iter().filter(|name| name.text().parse::<usize>().is_err()) {
                let operators =
                    standard.operators().filter(|operator| Wildcard::any(&line.operators, &operator.name));
                let is_there =
                    operators.flat_map(super::super::StandardOperator::signatures).any(|signature| {
                        let attributes = signature.attributes.iter().map(|attribute| attribute.name);
                        attributes
                            .chain(signature.inputs.iter().map(|input| input.name))
                            .any(|own| name.matches(own))
                    });
                assert!(is_there, "{}", name.text());
            }
        }
    }
}
