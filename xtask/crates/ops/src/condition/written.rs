//! Converts a test to and from its form in JSON.

use opsheet_engine::{ANY_AXIS, Port, Set, Side, Term, Word};
use serde::{Deserialize, Serialize};

/// What a test is about.
#[derive(Serialize, Deserialize)]
struct Subject {
    fact: Fact,
    #[serde(skip_serializing_if = "Option::is_none")]
    attribute: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "given")]
    input: Option<Index>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "given")]
    output: Option<Index>,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<Box<[Subject; 2]>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Test {
    #[serde(flatten)]
    subject: Subject,
    #[serde(skip_serializing_if = "Option::is_none")]
    is: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#in: Option<Vec<Item>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_in: Option<Vec<Item>>,
}

/// The position of an input or output, or nothing for any one.
type Index = Option<usize>;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fact {
    Name,
    Domain,
    Opset,
    Value,
    Length,
    Item,
    SomeItem,
    Inputs,
    Outputs,
    Present,
    Constant,
    Type,
    Rank,
    Extent,
    Size,
    Static,
    Difference,
}

/// One value, or a range of integers.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Item {
    Absent,
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Item>),
    Range {
        #[serde(skip_serializing_if = "Option::is_none")]
        min: Option<i64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        max: Option<i64>,
    },
}

impl From<super::Test> for Test {
    fn from(super::Test(term, set): super::Test) -> Self {
        let values = match &term {
            Term::Any(_, items) => Some(items.clone()),
            _ if term.is_flag() => None,
            _ if term.is_count() || term == Term::Opset => Some(set.and(&Set::range(Some(0), None))),
            _ => Some(set.clone()),
        };

        let (included, excluded) = match values {
            Some(values) if values.has_unlisted() => (None, Some(items(&values.complement()))),
            Some(values) => (Some(items(&values)), None),
            None => (None, None),
        };

        Self {
            subject: Subject::of(&term),
            is: if term.is_flag() { Some(set.contains(&Word::Integer(1))) } else { None },
            r#in: included,
            not_in: excluded,
        }
    }
}

impl TryFrom<Test> for super::Test {
    type Error = &'static str;

    fn try_from(test: Test) -> Result<Self, Self::Error> {
        let values = match &test.not_in {
            Some(others) => set(others).complement(),
            None => set(test.r#in.as_deref().unwrap_or_default()),
        };
        let term = test.subject.term(&values).ok_or("a test lacks what its fact is about")?;

        Ok(match test.is {
            Some(true) => Self(term, Set::truth()),
            Some(false) => Self(term, Set::truth().complement()),
            None => Self(term, values),
        })
    }
}

impl Subject {
    fn of(term: &Term) -> Self {
        let index = |side| match term.port() {
            Some(port) if port.side == side => Some(port.index),
            _ => None,
        };
        Self {
            fact: fact(term),
            attribute: term.attribute().map(ToString::to_string),
            input: index(Side::Input),
            output: index(Side::Output),
            position: match term {
                Term::Item(_, position) | Term::Extent(_, position) if *position != ANY_AXIS => {
                    Some(*position)
                }
                _ => None,
            },
            of: if let Term::Difference(terms) = term {
                Some(terms.each_ref().map(Self::of).into())
            } else {
                None
            },
        }
    }

    /// Rebuilds the term. `values` are the values that its test lists.
    fn term(&self, values: &Set) -> Option<Term> {
        let attribute = self.attribute.as_deref().map(Into::into);
        let input = self.input.map(|index| Port { side: Side::Input, index });
        let port = input.or(self.output.map(|index| Port { side: Side::Output, index }));

        Some(match self.fact {
            Fact::Name => Term::Name,
            Fact::Domain => Term::Domain,
            Fact::Opset => Term::Opset,
            Fact::Value => Term::Attribute(attribute?),
            Fact::Length => Term::Length(attribute?),
            Fact::Item => Term::Item(attribute?, self.position?),
            Fact::SomeItem => Term::Any(attribute?, values.clone()),
            Fact::Inputs => Term::Count(Side::Input),
            Fact::Outputs => Term::Count(Side::Output),
            Fact::Present => Term::Present(port?),
            Fact::Constant => Term::Constant(port?),
            Fact::Type => Term::DataType(port?),
            Fact::Rank => Term::Rank(port?),
            Fact::Extent => Term::Extent(port?, self.position.unwrap_or(ANY_AXIS)),
            Fact::Size => Term::Size(port?),
            Fact::Static => Term::Static(port?),
            Fact::Difference => {
                let [first, second] = &**self.of.as_ref()?;
                Term::Difference([first.term(values)?, second.term(values)?].into())
            }
        })
    }
}

/// Distinguishes `null` from a key that is left out.
fn given<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Index>, D::Error> {
    Index::deserialize(deserializer).map(Some)
}

fn fact(term: &Term) -> Fact {
    match term {
        Term::Name => Fact::Name,
        Term::Domain => Fact::Domain,
        Term::Opset => Fact::Opset,
        Term::Attribute(_) => Fact::Value,
        Term::Length(_) => Fact::Length,
        Term::Item(..) => Fact::Item,
        Term::Each(_) | Term::Any(..) => Fact::SomeItem,
        Term::Count(Side::Input) => Fact::Inputs,
        Term::Count(Side::Output) => Fact::Outputs,
        Term::Present(_) => Fact::Present,
        Term::Constant(_) => Fact::Constant,
        Term::DataType(_) => Fact::Type,
        Term::Rank(_) => Fact::Rank,
        Term::Extent(..) => Fact::Extent,
        Term::Size(_) => Fact::Size,
        Term::Static(_) => Fact::Static,
        Term::Difference(_) => Fact::Difference,
    }
}

/// The ranges and words of a set that has no unlisted ones.
fn items(set: &Set) -> Vec<Item> {
    let ranges = set.ranges().into_iter().map(|(min, max)| match min {
        Some(only) if min == max => Item::Integer(only),
        _ => Item::Range { min, max },
    });
    ranges.chain(set.listed().iter().map(item)).collect()
}

fn item(word: &Word) -> Item {
    match word {
        Word::Absent => Item::Absent,
        Word::Integer(number) => Item::Integer(*number),
        Word::Float(number) => Item::Float(number.parse().unwrap_or(f64::NAN)),
        Word::Text(text) => Item::Text(text.to_string()),
        Word::List(words) => Item::List(words.iter().map(item).collect()),
    }
}

fn set(items: &[Item]) -> Set {
    let mut set = Set::of(items.iter().filter_map(word));
    for item in items {
        if let Item::Range { min, max } = item {
            set = set.or(&Set::range(*min, *max));
        }
    }
    set
}

fn word(item: &Item) -> Option<Word> {
    Some(match item {
        Item::Absent => Word::Absent,
        Item::Integer(number) => Word::Integer(*number),
        Item::Float(number) => Word::Float(number.to_string().into()),
        Item::Text(text) => Word::Text(text.as_str().into()),
        Item::List(items) => Word::List(items.iter().filter_map(word).collect()),
        Item::Range { .. } => return None,
    })
}
